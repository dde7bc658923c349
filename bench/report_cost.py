#!/usr/bin/env python3
"""Times a job as it is, with --report, with --trace and with --check, and prints a Markdown table.

The four take turns, so that a change in the machine's speed meets them alike. The times are those
of the whole command, with the writing of the file. A cost is the median over the rounds of how much
longer a run took than the plain one of its round.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

BUILD = Path(__file__).resolve().parents[1] / "build"
FLAGS = ("", "--report", "--trace", "--check")


class Timing(NamedTuple):
    wall: float
    cpu: float


def time_command(command: list[str]) -> Timing:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise SystemExit(f"this ended with status {process.returncode}: {' '.join(command)}")
    return Timing(time.perf_counter() - start, usage.ru_utime + usage.ru_stime)


def words_for(flag: str, folder: str) -> list[str]:
    if flag in ("--report", "--trace"):
        return [flag, f"{folder}/{flag[2:]}"]
    return [flag] if flag else []


def describe_cost(times: list[float], plain: list[float]) -> str:
    costs = [100 * (one / other - 1) for one, other in zip(times, plain, strict=True)]
    low, middle, high = statistics.quantiles(costs, method="inclusive")
    return f"{statistics.median(times):.3f} s | {middle:+.1f}% ({low:+.1f} to {high:+.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=BUILD, help="Tutti's build folder")
    parser.add_argument("-n", default="2", metavar="RANKS")
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("program", nargs=argparse.REMAINDER, help="by default the heat example")
    options = parser.parse_args()
    if options.rounds < 2:
        parser.error("--rounds must be 2 or more")
    launcher = [str(options.build / "bin/mpiexec"), "-n", options.n]
    program = options.program or [str(options.build / "examples/heat")]

    timings: dict[str, list[Timing]] = {flag: [] for flag in FLAGS}
    with tempfile.TemporaryDirectory() as folder:
        for turn in range(options.rounds):
            for flag in FLAGS[turn % len(FLAGS) :] + FLAGS[: turn % len(FLAGS)]:
                timings[flag].append(time_command(launcher + words_for(flag, folder) + program))

    print("| Flag | Wall time | Cost (quartiles) | CPU time | Cost (quartiles) |")
    print("|---|--:|--:|--:|--:|")
    for flag, runs in timings.items():
        wall = describe_cost([run.wall for run in runs], [run.wall for run in timings[""]])
        cpu = describe_cost([run.cpu for run in runs], [run.cpu for run in timings[""]])
        print(f"| {flag or 'none'} | {wall} | {cpu} |")


if __name__ == "__main__":
    main()
