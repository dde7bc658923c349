#!/usr/bin/env python3
"""Compares the default collective algorithms with the best of Tutti's, in simulated time.

It prints the points at which the default is too slow, and a Markdown table with a row for each
operation. The exit status is 1 if there is such a point. docs/collectives.md describes the method.
"""

import argparse
import hashlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

SOURCE = Path(__file__).resolve().with_suffix(".c")
BUILD = SOURCE.parents[1] / "build"

FLAT_ALGORITHMS = {
    "barrier": ("dissemination",),
    "bcast": ("tree", "knomial", "split", "doubling", "chain"),
    "gather": ("tree", "direct"),
    "scatter": ("tree", "direct"),
    "allgather": ("bruck", "doubling", "ring"),
    "alltoall": ("bruck", "direct"),
    "reduce": ("tree", "halving", "split"),
    "allreduce": ("doubling", "halving", "split"),
    "reduce_scatter": ("halving", "direct"),
    "scan": ("doubling", "direct", "chain"),
}
# In these, every rank has a block for every rank.
ALL_BLOCKS = ("allgather", "alltoall", "reduce_scatter")
DEFAULT = "auto"
HIERARCHICAL = "hierarchical"
SELECTORS = ("ompi", "mpich")
ELEMENT_BYTES = 8
MEBIBYTE = 1 << 20

# As in Tutti, computing and reading the clock are free, and up to 64 KiB leave at once.
SMPI_SETTINGS = (
    "smpi/simulate-computation:no",
    "smpi/wtime:0",
    "smpi/async-small-thresh:65537",
    "smpi/send-is-detached-thresh:65537",
    "smpi/privatization:no",
)


class Case(NamedTuple):
    family: str
    size: int


def even_sides(hosts: int, count: int) -> list[int]:
    """At most `count` factors of `hosts`, as even as they come."""
    sides = []
    for left in range(count, 0, -1):
        side = next(n for n in range(1, hosts + 1) if hosts % n == 0 and n**left >= hosts)
        sides.append(side)
        hosts //= side
    return [side for side in sides if side > 1]


def listed(numbers: Iterable[int]) -> str:
    return ",".join(map(str, numbers))


@dataclass(frozen=True)
class Job:
    topology: str
    ranks: int
    per_node: int
    bandwidth: str
    latency: str

    def __str__(self) -> str:
        return f"{self.topology}, {self.ranks} ranks, {self.per_node} a node"

    @property
    def hosts(self) -> int:
        return -(-self.ranks // self.per_node)

    def platform(self) -> str:
        """In SimGrid's XML, with the links and loopbacks of Tutti's shorthands."""
        hosts = max(self.hosts, 2)
        if self.topology == "torus":
            kind, parameters = "TORUS", listed(even_sides(hosts, 3))
        else:
            children = even_sides(hosts, 2 if hosts <= 256 else 3)
            rows = (children, [1, *children[:-1]], [1] * len(children))
            kind, parameters = "FAT_TREE", ";".join([str(len(children)), *map(listed, rows)])
        return f"""<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="all" prefix="node-" suffix="" radical="0-{hosts - 1}" speed="1Gf"
           core="{self.per_node}" bw="{self.bandwidth}" lat="{self.latency}"
           loopback_bw="10GBps" loopback_lat="0.2us"
           topology="{kind}" topo_parameters="{parameters}"/>
</platform>
"""


class Point(NamedTuple):
    job: Job
    case: Case
    seconds: dict[str, float]  # By algorithm or selector.

    @property
    def best(self) -> str:
        forced = (name for name in self.seconds if name not in (DEFAULT, *SELECTORS))
        return min(forced, key=self.seconds.__getitem__, default=DEFAULT)

    def ratio(self, other: str) -> float:
        return self.seconds[DEFAULT] / self.seconds[other]

    def __str__(self) -> str:
        times = ", ".join(f"{name} {1e6 * time:.1f}" for name, time in self.seconds.items())
        what = f"{self.case.family} of {self.case.size} bytes"
        return f"{self.ratio(self.best):.2f}  {what}, {self.job}: {times} µs"


def output_of(command: Sequence[object], **variables: str) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{done.stderr}status {done.returncode} from: {' '.join(words)}")
    return done.stdout


class Bench:
    """Runs simulations, and keeps their results.

    The default and the hierarchical algorithms make choices, so their times hold for one build of
    the library. The others are kept until the file of the cache is deleted.
    """

    def __init__(self, build: Path, cache: Path | None, folder: Path) -> None:
        self.build = build
        self.cache = cache
        self.folder = folder
        self.known: dict[str, float] = {}
        if cache and cache.exists():
            self.known = json.loads(cache.read_text())
        binaries = (build / name for name in ("lib/libmpi_abi.so", "bin/tutti"))
        self.version = hashlib.sha256(b"".join(map(Path.read_bytes, binaries))).hexdigest()[:12]

    def key(self, job: Job, case: Case, name: str) -> str:
        version = self.version if name in (DEFAULT, HIERARCHICAL) else "any"
        return " ".join(map(str, (*vars(job).values(), *case, name, version)))

    def measure(self, job: Job, names: dict[Case, str]) -> dict[Case, float]:
        """In one simulation, so all cases of a family have the same algorithm or selector."""
        missing = [case for case in names if self.key(job, case, names[case]) not in self.known]
        if missing:
            arguments = [f"{case.family}:{case.size}" for case in missing]
            platform = self.folder / "platform.xml"
            platform.write_text(job.platform())
            if names[missing[0]] in SELECTORS:
                output = self.run_smpi(job, platform, names[missing[0]], arguments)
            else:
                forced = {f"{case.family}={names[case]}" for case in missing}
                output = self.run_tutti(job, platform, ",".join(forced), arguments)
            for case, line in zip(missing, output.split(), strict=True):
                self.known[self.key(job, case, names[case])] = float(line)
            if self.cache:
                self.cache.write_text(json.dumps(self.known, indent=0))
        return {case: self.known[self.key(job, case, name)] for case, name in names.items()}

    def run_tutti(self, job: Job, platform: Path, forced: str, arguments: list[str]) -> str:
        flags = ("-n", job.ranks, "--platform", platform, "--compute", "off")
        program = self.build / "bench/algorithms"
        command = (self.build / "bin/tutti", "sim", *flags, program, *arguments)
        return output_of(command, TUTTI_ALGORITHMS=forced)

    def run_smpi(self, job: Job, platform: Path, selector: str, arguments: list[str]) -> str:
        program, hostfile = self.folder / "algorithms", self.folder / "hosts"
        if not program.exists():
            output_of(("smpicc", "-O2", SOURCE, "-o", program))
        hostfile.write_text("".join(f"node-{rank // job.per_node}\n" for rank in range(job.ranks)))
        settings = [f"--cfg={one}" for one in (*SMPI_SETTINGS, f"smpi/coll-selector:{selector}")]
        flags = ("-np", job.ranks, "-platform", platform, "-hostfile", hostfile)
        return output_of(("smpirun", *flags, *settings, program, *arguments))


def cases_of(job: Job, options: argparse.Namespace) -> Iterator[Case]:
    # The many ranks get every fourth size.
    sizes = options.sizes or [8 << bit for bit in range(0, 21, 2 if job.ranks <= 512 else 4)]
    for family in options.families:
        blocks = job.ranks**2 if family in ALL_BLOCKS else job.ranks
        for size in [0] if family == "barrier" else sizes:
            if blocks * size <= options.mebibytes * MEBIBYTE:
                yield Case(family, size)


def messages_of(job: Job, case: Case, algorithm: str) -> int:
    """Roughly, for the algorithms in which that grows with the square of the ranks."""
    if case.family in ("reduce", "allreduce") and algorithm == "split":
        return job.ranks * min(job.ranks, case.size // ELEMENT_BYTES)
    if case.family == "scan" and algorithm == "direct":
        return job.ranks**2 // 2
    return job.ranks**2 if case.family in ALL_BLOCKS and algorithm in ("ring", "direct") else 0


def simulations_of(job: Job, options: argparse.Namespace) -> Iterator[dict[Case, str]]:
    """Flat algorithms share theirs. They stay apart from the rest, whose steps they would force."""
    cases = list(cases_of(job, options))
    yield dict.fromkeys(cases, DEFAULT)
    if 1 < job.hosts < job.ranks:
        yield {case: HIERARCHICAL for case in cases if case.family != "scan"}
    for index in range(max(map(len, FLAT_ALGORITHMS.values()))):
        yield {
            case: name
            for case in cases
            for name in FLAT_ALGORITHMS[case.family][index : index + 1]
            if messages_of(job, case, name) <= options.messages
        }
    for selector in SELECTORS if job.ranks <= options.smpi else ():
        yield dict.fromkeys(cases, selector)


def points_of(job: Job, bench: Bench, options: argparse.Namespace) -> list[Point]:
    points = {case: Point(job, case, {}) for case in cases_of(job, options)}
    for names in simulations_of(job, options):
        for case, seconds in bench.measure(job, names).items():
            points[case].seconds[names[case]] = seconds
    return list(points.values())


def row_of(title: str, points: list[Point], options: argparse.Namespace) -> list[str]:
    # The default may be better than any algorithm that was cheap enough to force.
    ratios = [max(point.ratio(point.best), 1) for point in points]
    row = [title, str(len(ratios)), str(sum(ratio > options.limit for ratio in ratios))]
    row += [f"{statistics.geometric_mean(ratios):.3f}", f"{max(ratios):.2f}"]
    for selector in SELECTORS if options.smpi else ():
        ratios = [point.ratio(selector) for point in points if selector in point.seconds]
        if ratios:
            losses = sum(ratio > options.limit for ratio in ratios)
            mean = statistics.geometric_mean(ratios)
            row.append(f"{mean:.2f}, {max(ratios):.2f}, {losses} of {len(ratios)}")
    return row


def print_table(points: list[Point], options: argparse.Namespace) -> None:
    titles = ["Operation", "Points", f"Over {options.limit}", "Default / best, mean", "Worst"]
    if any(SELECTORS[0] in point.seconds for point in points):
        titles += [f"Default / `{name}`: mean, worst, over {options.limit}" for name in SELECTORS]
    rows = [titles, ["---"] + ["--:"] * (len(titles) - 1)]
    for family in options.families:
        if of_family := [point for point in points if point.case.family == family]:
            rows.append(row_of(f"`{family}`", of_family, options))
    for row in (*rows, row_of("All", points, options)):
        print(f"| {' | '.join(row)} |")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    topologies, families = ["fattree", "torus"], list(FLAT_ALGORITHMS)
    add("--build", type=Path, default=BUILD, help="Tutti's build folder")
    add("--ranks", type=int, nargs="+", default=[16, 48, 64, 100, 256, 1024, 4096], help="counts")
    add("--per-node", type=int, nargs="+", default=[1, 16], help="ranks on each host")
    add("--topologies", nargs="+", choices=topologies, default=topologies, help="of the network")
    add("--bandwidth", default="10GBps", help="of a link")
    add("--latency", default="1us", help="of a link")
    add("--families", nargs="+", choices=families, default=families, metavar="NAME", help="timed")
    add("--sizes", type=int, nargs="+", help="bytes of a block or vector, if not 8, 32, 128, ...")
    add("--mebibytes", type=int, default=128, help="the most data of all ranks in a call")
    add("--messages", type=int, default=300_000, help="the most that a forced algorithm may send")
    add("--smpi", type=int, default=0, metavar="RANKS", help="also run SMPI, up to so many ranks")
    add("--limit", type=float, default=1.15, help="the highest default / best that passes")
    add("--no-cache", action="store_true", help="leave algorithms.json in the build folder alone")
    add("--all", action="store_true", help="print every point")
    options = parser.parse_args()
    if min(options.ranks) < 2 or min(options.per_node) < 1:
        parser.error("a job needs 2 ranks or more, and a node 1 or more")
    if any(size <= 0 or size % ELEMENT_BYTES for size in options.sizes or ()):
        parser.error(f"sizes must be positive multiples of {ELEMENT_BYTES}")
    return options


def main() -> None:
    options = parse_options()
    jobs = [
        Job(topology, ranks, per_node, options.bandwidth, options.latency)
        for ranks in options.ranks
        for per_node in options.per_node
        for topology in options.topologies
    ]
    points: list[Point] = []
    with tempfile.TemporaryDirectory() as folder:
        cache = None if options.no_cache else options.build / "algorithms.json"
        bench = Bench(options.build, cache, Path(folder))
        for job in jobs:
            for point in points_of(job, bench, options):
                points.append(point)
                if options.all or point.ratio(point.best) > options.limit:
                    print(point, flush=True)
    if not points:
        raise SystemExit("no size is within --mebibytes")
    print_table(points, options)
    sys.exit(any(point.ratio(point.best) > options.limit for point in points))


if __name__ == "__main__":
    main()
