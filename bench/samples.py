"""Runs the benchmark on several libraries in turn, and sums up what they print."""

import statistics
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from libraries import TUTTI, Layout, Library, RunError, run_job

LAUNCH = "launch"
IDLE_MEMORY = "idle-memory"
SPAWN = "spawn"
# These take a job of their own.
WHOLE_JOBS = (LAUNCH, SPAWN, IDLE_MEMORY)
IDLE_RANKS = 64
LAUNCHES_PER_ROUND = 3
ANY_SPELL = ""
MOST_EXTRA_ROUNDS = 5


class Row(NamedTuple):
    case: str
    size: str
    unit: str

    def __str__(self) -> str:
        return f"{self.case} {show_size(self.size)}".strip()


@dataclass
class Job:
    """No cases stands for all. The flags go to the benchmark."""

    cases: Sequence[str]
    layout: Layout
    rounds: int
    flags: Sequence[str] = field(default_factory=list)
    limit: int = 300

    def includes(self, case: str) -> bool:
        return not self.cases or case in self.cases


# By row and spell.
Figures = dict[tuple[Row, str], float]
# By row, spell and library.
Samples = dict[Row, dict[str, dict[str, list[float]]]]
Medians = dict[Row, dict[str, dict[str, float]]]


def parse_figures(output: str | None) -> Figures:
    lines = (line.split("\t") for line in (output or "").splitlines())
    return {
        (Row(line[0], line[1], line[3]), line[4] if line[4:] else ANY_SPELL): float(line[2])
        for line in lines
        if len(line) in (4, 5)
    }


def time_cases(library: Library, program: Path, job: Job) -> Figures:
    cases = [case for case in job.cases if case not in WHOLE_JOBS]
    if job.cases and not cases:
        return {}
    command = [str(program), *cases, *job.flags]
    if job.layout.has_spells:
        command += ["--spells", f"{program}.spells"]
    return parse_figures(run_job(library, command, job.layout, job.limit))


def time_launch(library: Library, program: Path, job: Job) -> Figures:
    if not job.includes(LAUNCH):
        return {}
    milliseconds = []
    for _ in range(LAUNCHES_PER_ROUND):
        start = time.perf_counter()
        if run_job(library, [str(program), LAUNCH], job.layout, job.limit) is None:
            return {}
        milliseconds.append(1e3 * (time.perf_counter() - start))
    row = Row(LAUNCH, f"{job.layout.ranks} ranks", "ms")
    return {(row, ANY_SPELL): statistics.median(milliseconds)}


def weigh_idle_rank(library: Library, program: Path, job: Job) -> Figures:
    if job.layout.network or not job.includes(IDLE_MEMORY):
        return {}
    command = [str(program), IDLE_MEMORY]
    return parse_figures(run_job(library, command, Layout(IDLE_RANKS), job.limit))


def time_spawn(library: Library, program: Path, job: Job) -> Figures:
    if SPAWN not in job.cases:
        return {}
    layout = replace(job.layout, spawns=True)
    return parse_figures(run_job(library, [str(program), SPAWN], layout, job.limit))


def lagging(samples: Samples, least: int) -> set[str]:
    """The libraries that keep some row from having `least` rounds of all in one kind of spell."""
    names: set[str] = set()
    for spells in samples.values():
        present = {name for by_library in spells.values() for name in by_library}
        short_of = [
            {name for name in present if len(by_library.get(name, [])) < least}
            for spell, by_library in spells.items()
            if spell != ANY_SPELL
        ]
        names |= min(short_of, key=len, default=set())
    return names


def collect(programs: Sequence[tuple[Library, Path]], job: Job) -> Samples:
    """Libraries take turns, so that a slow spell of the machine does not fall on one of them."""
    samples: Samples = {}

    def add(
        measure: Callable[[Library, Path, Job], Figures], library: Library, program: Path
    ) -> None:
        try:
            figures = measure(library, program, job)
        except RunError as error:
            if library.name == TUTTI:
                raise
            print(f"{library.name} misses a round: {error}", file=sys.stderr)
            return
        for (row, spell), figure in figures.items():
            by_library = samples.setdefault(row, {}).setdefault(spell, {})
            by_library.setdefault(library.name, []).append(figure)

    # Memory hardly varies, and takes the peers long, so it is measured once.
    for measurement in [time_cases, time_launch, time_spawn] * job.rounds + [weigh_idle_rank]:
        for library, program in programs:
            add(measurement, library, program)
    for library, program in [*programs] * MOST_EXTRA_ROUNDS:
        if library.name in lagging(samples, min(3, (job.rounds + 1) // 2)):
            add(time_cases, library, program)
    return samples


def medians_of(samples: Samples) -> Medians:
    """Keeps the spells that every library has seen, in two rounds or more if there are such."""
    medians: Medians = {}
    for row, spells in samples.items():
        names = {name for by_library in spells.values() for name in by_library}
        rounds = {
            spell: min(len(by_library.get(name, [])) for name in names)
            for spell, by_library in spells.items()
        }
        least = min(2, max(rounds.values()))
        if least == 0:
            continue
        medians[row] = {
            spell: {name: statistics.median(each) for name, each in spells[spell].items()}
            for spell in sorted(spells, reverse=True)
            if rounds[spell] >= least
        }
    if left_out := [str(row) for row in samples if row not in medians]:
        print(f"Left out, with no spell in common: {', '.join(left_out)}", file=sys.stderr)
    return medians


def ratio_of(figures: dict[str, float]) -> float | None:
    """The best peer's figure over Tutti's."""
    peers = [figure for name, figure in figures.items() if name != TUTTI]
    return min(peers) / figures[TUTTI] if peers and TUTTI in figures else None


def time_ratios(medians: Medians) -> dict[Row, float]:
    """Of the rows in µs. One that has both kinds of spell counts with their geometric mean."""
    return {
        row: statistics.geometric_mean(ratios)
        for row, spells in medians.items()
        if row.unit == "us" and (ratios := list(filter(None, map(ratio_of, spells.values()))))
    }


def show_size(size: str) -> str:
    number, _, unit = size.partition(" ")
    if unit != "B":
        return size
    for shift, name in ((20, "MiB"), (10, "KiB")):
        if int(number) > 0 and int(number) % (1 << shift) == 0:
            return f"{int(number) >> shift} {name}"
    return f"{int(number):,} B"


def show_figure(figure: float | None) -> str:
    if figure is None:
        return ""
    return f"{figure:,.0f}" if figure >= 99.95 else f"{figure:#.3g}"


def show_ratio(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.2f}"


def markdown(heads: Sequence[str], alignments: str, rows: Iterable[Sequence[str]]) -> str:
    """`alignments` has an l or an r for each of the first columns. The others are to the right."""
    rules = ["---" if side == "l" else "--:" for side in alignments.ljust(len(heads), "r")]
    lines = ["| " + " | ".join(cells) + " |" for cells in [heads, *rows]]
    return "\n".join([lines[0], "|" + "|".join(rules) + "|", *lines[1:]])


def library_names(medians: Medians) -> list[str]:
    names = {name for spells in medians.values() for each in spells.values() for name in each}
    return [*sorted(names - {TUTTI}), TUTTI]


def full_table(medians: Medians) -> str:
    names = library_names(medians)
    has_spells = any(spell != ANY_SPELL for spells in medians.values() for spell in spells)
    rows = [
        [
            *[row.case, show_size(row.size), row.unit.replace("us", "µs"), *[spell] * has_spells],
            *[show_figure(figures.get(name)) for name in names],
            show_ratio(ratio_of(figures)),
        ]
        for row in sorted(medians, key=lambda row: row.case in WHOLE_JOBS)
        for spell, figures in medians[row].items()
    ]
    heads = ["Case", "Size", "Unit", *["Spell"] * has_spells, *names, "Ratio"]
    return markdown(heads, "lrl" + "l" * has_spells, rows)
