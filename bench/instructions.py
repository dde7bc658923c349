#!/usr/bin/env python3
"""Counts the instructions of small operations with Callgrind, and prints a Markdown table.

One rank talks to itself through its ring, so nothing waits, and the counts do not vary with the
machine's load. Each is the difference between a long run and a short one.
"""

import argparse
import re
import shutil
import subprocess
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build"
SHORT, LONG = 10_000, 60_000
LEVELS: list[list[str]] = [[], ["multiple"]]


def count(program: Path, case: str, repetitions: int, level: list[str]) -> int:
    tool = ["valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null"]
    command = [*tool, str(program), case, str(repetitions), *level]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    total = re.search(r"Collected : (\d+)", done.stderr)
    if done.returncode != 0 or total is None:
        raise SystemExit(f"this failed: {' '.join(command)}\n{done.stderr}")
    return int(total[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=BUILD, help="Tutti's build folder")
    program = parser.parse_args().build / "bench/small_calls"
    if not program.exists():
        parser.error(f"there is no {program}; run scripts/build")
    if shutil.which("valgrind") is None:
        parser.error("valgrind is not installed")
    print("| Operation, on 8 bytes | Instructions | With `MPI_THREAD_MULTIPLE` |\n|---|--:|--:|")
    for case in subprocess.check_output([program], text=True).split():
        added = [
            count(program, case, LONG, level) - count(program, case, SHORT, level)
            for level in LEVELS
        ]
        print(f"| `{case}` |", *(f"{each / (LONG - SHORT):,.0f} |" for each in added))


if __name__ == "__main__":
    main()
