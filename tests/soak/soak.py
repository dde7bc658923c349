"""Runs random legal MPI programs, and fails at the first wrong result, hang, report or leak."""

import argparse
import itertools
import os
import random
import shlex
import sys
import time
from collections import Counter
from pathlib import Path

from jobs import job_of
from watching import Watch


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument("minutes", nargs="?", type=float, help="start jobs for this long")
    length.add_argument("--jobs", type=int, help="run this many jobs")
    parser.add_argument("--first", type=int, help="the first job's number; by default a random one")
    parser.add_argument("--brief", action="store_true", help="run small jobs")
    parser.add_argument(
        "--cores", type=float, help="rest between jobs, to use only so many cores on average"
    )
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder")
    arguments = parser.parse_args()
    for name in ("minutes", "jobs", "cores"):
        if (value := getattr(arguments, name)) is not None and not value > 0:
            parser.error(f"{name} must be above 0")
    if not (arguments.build / "tests/soak/soak_program").exists():
        parser.error(f"{arguments.build} has no soak_program; run scripts/build --tests")
    return arguments


def processor_seconds() -> float:
    return sum(os.times()[:4])


def main() -> int:
    arguments = parse_arguments()
    first = random.randrange(10**6) if arguments.first is None else arguments.first
    tally: Counter[str] = Counter()
    start = time.monotonic()
    for number in itertools.islice(itertools.count(first), arguments.jobs):
        if arguments.cores:
            time.sleep(max(0, processor_seconds() / arguments.cores - (time.monotonic() - start)))
        if tally and arguments.minutes and time.monotonic() - start > 60 * arguments.minutes:
            break
        job = job_of(number, arguments.brief)
        print(job, flush=True)
        tally.update(jobs=1, steps=job.steps * job.rounds)
        command = job.command(arguments.build)
        if faults := Watch(command, random.Random(number), tally).run():
            replay = f"scripts/soak --first {number} --jobs 1" + " --brief" * arguments.brief
            print(f"soak: job {number} failed", *faults, sep="\n", file=sys.stderr)
            print(f"To replay it:\n  {replay}", file=sys.stderr)
            print(f"or, with no rank stopped:\n  {shlex.join(command)}", file=sys.stderr)
            return 1
    seconds = time.monotonic() - start
    counts = ", ".join(f"{count} {name}" for name, count in tally.items())
    print(f"soak: passed in {seconds:.0f} s on {processor_seconds() / seconds:.2f} cores: {counts}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
