#!/usr/bin/env python3
"""Sums up a table that `compare` printed for many sizes, and draws time against size.

For each case it gives Tutti's mean and lowest ratio to the best peer, and the size at which Tutti
is most out of order: its time there over its best time at any larger size. It also sets each
derived datatype beside packing by hand. Drawing needs Matplotlib.
"""

import argparse
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from libraries import TUTTI

BY_HAND = "-by-hand"
UNITS = {"B": 1, "KiB": 1 << 10, "MiB": 1 << 20}

# Microseconds by size, for each library, for each case.
Curve = dict[int, float]
Sweep = dict[str, dict[str, Curve]]


def read_sweep(lines: Iterable[str]) -> Sweep:
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line[0] == "|"]
    sweep: Sweep = defaultdict(lambda: defaultdict(dict))
    for case, size, _, *figures in rows[2:]:
        number, _, unit = size.replace(",", "").partition(" ")
        if unit not in UNITS or int(number) == 0:
            continue
        for library, figure in zip(rows[0][3:-1], figures, strict=False):
            if figure:
                sweep[case][library][int(number) * UNITS[unit]] = float(figure.replace(",", ""))
    return sweep


def show_size(size: int) -> str:
    unit = max((unit for unit in UNITS if size % UNITS[unit] == 0), key=UNITS.__getitem__)
    return f"{size // UNITS[unit]:,} {unit}"


def show_at(ratios: Curve, size: int) -> str:
    return f"{ratios[size]:.2f} at {show_size(size)}"


def show_ratios(own: Curve, rivals: list[Curve]) -> str:
    """Two cells: the mean and the lowest of the best rival's time over ours."""
    ratios = {
        size: min(times) / time
        for size, time in own.items()
        if (times := [rival[size] for rival in rivals if size in rival])
    }
    if not ratios:
        return " | "
    lowest = min(ratios, key=ratios.__getitem__)
    return f"{statistics.geometric_mean(ratios.values()):.2f} | {show_at(ratios, lowest)}"


def show_disorder(own: Curve) -> str:
    ratios = {
        size: time / min(larger)
        for size, time in own.items()
        if (larger := [other for other_size, other in own.items() if other_size > size])
    }
    return show_at(ratios, max(ratios, key=ratios.__getitem__)) if ratios else ""


def print_summary(sweep: Sweep) -> None:
    print("| Case | Mean ratio | Lowest ratio | Most out of order |\n|---|--:|--:|--:|")
    for case, curves in sweep.items():
        if not case.endswith(BY_HAND):
            peers = [curve for library, curve in curves.items() if library != TUTTI]
            own = curves[TUTTI]
            print(f"| {case} | {show_ratios(own, peers)} | {show_disorder(own)} |")
    if typed := [case for case in sweep if case + BY_HAND in sweep]:
        print("\n| Datatype | By hand over Tutti's type: mean | Lowest |\n|---|--:|--:|")
    for case in typed:
        print(f"| {case} | {show_ratios(sweep[case][TUTTI], [sweep[case + BY_HAND][TUTTI]])} |")


def draw(sweep: Sweep, cases: list[str], path: Path) -> None:
    import matplotlib.pyplot as pyplot

    # Text stays text, and equal figures give an equal file.
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tutti"})
    figure, panels = pyplot.subplots(
        1, len(cases), figsize=(3.2 * len(cases), 3.6), sharey=True, squeeze=False, layout="tight"
    )
    for case, panel in zip(cases, panels[0], strict=True):
        for library, curve in sweep[case].items():
            style = {"color": "black", "linewidth": 2} if library == TUTTI else {"linewidth": 1}
            panel.loglog(*zip(*sorted(curve.items()), strict=True), label=library, **style)
        ticks = [8, 1 << 10, 64 << 10, 4 << 20]
        panel.set_xticks(ticks, [show_size(size) for size in ticks])
        panel.yaxis.set_major_formatter("{x:g}")
        panel.minorticks_off()
        panel.grid(alpha=0.3)
        panel.set_title(case)
    panels[0][0].set_ylabel("µs")
    panels[0][0].legend()
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=argparse.FileType(), help="what `compare` printed, or -")
    parser.add_argument("--plot", type=Path, metavar="FILE.svg")
    parser.add_argument("--cases", default="pingpong,bcast,allreduce,alltoall", help="to draw")
    options = parser.parse_args()
    sweep = read_sweep(options.table)
    if not sweep:
        parser.error("the table has no row with a size")
    print_summary(sweep)
    if options.plot:
        cases = options.cases.split(",")
        if missing := [case for case in cases if case not in sweep]:
            parser.error(f"the table has no case {missing[0]}")
        draw(sweep, cases, options.plot)
    return 0


if __name__ == "__main__":
    sys.exit(main())
