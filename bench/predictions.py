#!/usr/bin/env python3
"""Compares predicted with real times on two ranks, and prints a Markdown table.

For shared memory and then for TCP, it calibrates, and runs each program for real and simulated in
turn, so that a change in the machine's speed meets both alike. A time is the one that the program
prints for its main loop. Nothing else should run meanwhile.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

BUILD = Path(__file__).resolve().parents[1] / "build"
# One machine plays two hosts, which talk over its loopback interface.
TWO_HOSTS = ("--host", "a,b", "--launcher", "fork", "--interface", "lo", "--provider", "tcp")
LONGEST_RUN = 120


class Program(NamedTuple):
    command: tuple[str, ...]
    character: str
    threads: int = 1


PROGRAMS = (
    Program(("heat", "300", "12000"), "Halos"),
    Program(("poisson", "96", "100"), "Small allreduces"),
    Program(("spectral", "256", "400"), "Large all-to-alls"),
    Program(("queens", "15"), "Polls with `MPI_Iprobe`"),
    Program(("nbody", "512", "1500"), "Uneven OpenMP loops", threads=2),
)


class Setup(NamedTuple):
    name: str
    calibrate: tuple[str, ...]
    run: tuple[str, ...]
    per_node: int


SETUPS = {
    "memory": Setup("Memory", (), ("--host", "localhost:2"), 2),
    "tcp": Setup("TCP", (*TWO_HOSTS, "--one-per-node", "--nodes", "2"), TWO_HOSTS, 1),
}


def output_of(command: list[str], threads: int = 1) -> str:
    # A thread that spins between loops would take the core of another rank's.
    variables = {"OMP_NUM_THREADS": str(threads), "OMP_WAIT_POLICY": "passive"}
    done = subprocess.run(
        command, env=os.environ | variables, text=True, capture_output=True, timeout=LONGEST_RUN
    )
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def seconds_of(command: list[str], threads: int) -> float:
    output = output_of(command, threads)
    found = re.search(r" in ([0-9.]+) s$", output, re.MULTILINE)
    if not found or ": correct" not in output:
        raise SystemExit(f"{' '.join(command)} printed no time, or no right result:\n{output}")
    return float(found[1])


def calibrate(tutti: str, setup: Setup, path: Path) -> None:
    """Its report goes to standard error."""
    if subprocess.run([tutti, "calibrate", "-o", path, *setup.calibrate]).returncode != 0:
        raise SystemExit(1)
    if setup.per_node == 1:
        # Each of the two hosts found all the cores of the machine that they share.
        halved = re.sub(
            r'core="(\d+)"', lambda cores: f'core="{max(int(cores[1]) // 2, 1)}"', path.read_text()
        )
        path.write_text(halved)


def describe(times: list[float]) -> str:
    return f"{statistics.median(times):.3f} s ({min(times):.3f} to {max(times):.3f})"


def compare(build: Path, setup: Setup, platform: Path, program: Program, rounds: int) -> str:
    tutti = str(build / "bin/tutti")
    command = ["-n", "2", str(build / "examples" / program.command[0]), *program.command[1:]]
    machine = ["--platform", str(platform), "--per-node", str(setup.per_node)]
    real: list[float] = []
    predicted: list[float] = []
    for _ in range(rounds):
        real.append(seconds_of([tutti, "run", *setup.run, *command], program.threads))
        predicted.append(seconds_of([tutti, "sim", *machine, *command], program.threads))
    error = statistics.median(predicted) / statistics.median(real) - 1
    cells = (f"`{' '.join(program.command)}`", program.character, setup.name)
    return f"| {' | '.join(cells)} | {describe(real)} | {describe(predicted)} | {error:+.0%} |"


def main() -> None:
    names = [program.command[0] for program in PROGRAMS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=BUILD, help="Tutti's build folder")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--programs", nargs="+", choices=names, default=names)
    parser.add_argument("--over", nargs="+", choices=SETUPS, default=list(SETUPS))
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for the calibrated platforms")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")

    print("| Program | Character | Over | Real | Predicted | Error |")
    print("|---|---|---|--:|--:|--:|", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder: Path = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for name in options.over:
            platform = folder / f"{name}.xml"
            calibrate(str(options.build / "bin/tutti"), SETUPS[name], platform)
            for program in PROGRAMS:
                if program.command[0] in options.programs:
                    print(compare(options.build, SETUPS[name], platform, program, options.rounds))
                    sys.stdout.flush()


if __name__ == "__main__":
    main()
