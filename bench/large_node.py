#!/usr/bin/env python3
"""Counts what a rank's work and memory come to as one host's ranks grow, in a Markdown table.

A small machine cannot time hundreds of ranks, but it can count. Rank 0 runs under Callgrind, whose
cache is emptied before each operation, so its misses are the lines of data that are touched. Ranks
sleep instead of spinning, and the least of a few repetitions is taken, as waiting adds to the
counts. Memory is that of the average rank in a second run, after the operation and those above it.
"""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build"
CACHE = f"{4 << 20},16,64"
HEADINGS = (
    "Operation",
    "Ranks",
    "Instructions",
    "Cache lines",
    "Resident, KiB",
    "Page tables, KiB",
    "Address space, KiB",
)


def launch(build: Path, *arguments: str) -> list[list[str]]:
    command = [str(build / "bin/mpiexec"), "--spin-microseconds", "0", "--yield-microseconds", "0"]
    done = subprocess.run([*command, *arguments], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"this failed: {' '.join(done.args)}\n{done.stderr}")
    return [line.split("\t") for line in done.stdout.splitlines()]


def read_dump(path: Path) -> tuple[int, int]:
    """The instructions and the misses of data."""
    lines = dict(line.partition(": ")[::2] for line in path.read_text().splitlines())
    events = dict(zip(lines["events"].split(), map(int, lines["totals"].split()), strict=False))
    return events["Ir"], events.get("D1mr", 0) + events.get("D1mw", 0)


def count(build: Path, program: str, ranks: int) -> list[tuple[int, int]]:
    with tempfile.TemporaryDirectory() as folder:
        tool = [
            "valgrind",
            "--tool=callgrind",
            "--cache-sim=yes",
            f"--D1={CACHE}",
            f"--LL={CACHE}",
            "--toggle-collect=counted",
            "--dump-after=counted",
            f"--callgrind-out-file={folder}/dump",
        ]
        cases = launch(
            build, "-n", "1", *tool, program, "counted", ":", "-n", f"{ranks - 1}", program
        )
        paths = sorted(Path(folder).glob("dump.*"), key=lambda path: int(path.suffix[1:]))
        dumps = [read_dump(path) for path in paths]
    repetitions = len(dumps) // len(cases)
    return [min(dumps[first : first + repetitions]) for first in range(0, len(dumps), repetitions)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=BUILD, help="Tutti's build folder")
    parser.add_argument("--ranks", type=int, nargs="+", default=[16, 128, 512])
    options = parser.parse_args()
    program = str(options.build / "bench/large_node")
    if not Path(program).exists():
        parser.error(f"there is no {program}; run scripts/build")
    if shutil.which("valgrind") is None:
        parser.error("valgrind is not installed")
    if min(options.ranks) < 2:
        parser.error("it takes at least 2 ranks")
    rows: dict[str, list[list[int]]] = {}
    for ranks in options.ranks:
        memory = launch(options.build, "-n", f"{ranks}", program)
        for (name, *kibibytes), work in zip(
            memory, count(options.build, program, ranks), strict=True
        ):
            rows.setdefault(name, []).append([ranks, *work, *map(int, kibibytes)])
    print(f"| {' | '.join(HEADINGS)} |\n|---|{'--:|' * (len(HEADINGS) - 1)}")
    for name, table in rows.items():
        for figures in table:
            print(f"| {name} | {' | '.join(f'{figure:,}' for figure in figures)} |")


if __name__ == "__main__":
    main()
