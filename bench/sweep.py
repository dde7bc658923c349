#!/usr/bin/env python3
"""Sums up a table that `compare` printed for many sizes, and draws time against size.

For each case it gives Tutti's ratios to the best peer, and the size at which Tutti is most out of
order: its time there over its best time at any larger size. It also sets each derived datatype
beside packing by hand. Of the two kinds of spell, it takes the one with more rows. Drawing needs
Matplotlib.
"""

import argparse
import statistics
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from libraries import TUTTI
from samples import markdown

BY_HAND = "-by-hand"
DRAWN = ["pingpong", "bcast", "allreduce", "alltoall"]
UNITS = {"B": 1, "KiB": 1 << 10, "MiB": 1 << 20}

# Microseconds by size, for each library, for each case.
Curve = dict[int, float]
Sweep = dict[str, dict[str, Curve]]


def read_sweep(lines: Iterable[str]) -> tuple[Sweep, str]:
    """Also returns the kind of spell, if the table tells them apart."""
    cells = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line[:1] == "|"]
    rows = [dict(zip(cells[0], row, strict=True)) for row in cells[2:]]
    spells = Counter(row.get("Spell", "") for row in rows)
    spell = max(spells, key=spells.__getitem__, default="")
    sweep: Sweep = defaultdict(lambda: defaultdict(dict))
    for row in rows:
        number, _, unit = row["Size"].replace(",", "").partition(" ")
        if unit not in UNITS or int(number) == 0 or row.get("Spell", "") != spell:
            continue
        for head, figure in row.items():
            if figure and head not in ("Case", "Size", "Unit", "Spell", "Ratio"):
                sweep[row["Case"]][head][int(number) * UNITS[unit]] = float(figure.replace(",", ""))
    return sweep, spell


def show_size(size: int) -> str:
    unit = max((unit for unit in UNITS if size % UNITS[unit] == 0), key=UNITS.__getitem__)
    return f"{size // UNITS[unit]:,} {unit}"


def show_at(ratios: Curve, size: int) -> str:
    return f"{ratios[size]:.2f} at {show_size(size)}"


def show_ratios(own: Curve, rivals: list[Curve]) -> list[str]:
    """The median, the geometric mean and the lowest of the best rival's time over ours."""
    ratios = {
        size: min(times) / time
        for size, time in own.items()
        if (times := [rival[size] for rival in rivals if size in rival])
    }
    if not ratios:
        return [""] * 3
    lowest = min(ratios, key=ratios.__getitem__)
    middles = statistics.median(ratios.values()), statistics.geometric_mean(ratios.values())
    return [*[f"{middle:.2f}" for middle in middles], show_at(ratios, lowest)]


def show_disorder(own: Curve) -> str:
    ratios = {
        size: time / min(larger)
        for size, time in own.items()
        if (larger := [other for other_size, other in own.items() if other_size > size])
    }
    return show_at(ratios, max(ratios, key=ratios.__getitem__)) if ratios else ""


def show_against_peers(curves: dict[str, Curve]) -> list[str]:
    return show_ratios(curves[TUTTI], [curve for name, curve in curves.items() if name != TUTTI])


def size_table(sweep: Sweep) -> str:
    rows = [
        [f"`{case}`", *show_against_peers(curves), show_disorder(curves[TUTTI])]
        for case, curves in sweep.items()
        if not case.endswith(BY_HAND)
    ]
    return markdown(["Case", "Median", "Geometric mean", "Lowest", "Most out of order"], "l", rows)


def datatype_table(sweep: Sweep) -> str:
    rows = [
        [
            f"`{case}`",
            *show_ratios(curves[TUTTI], [sweep[case + BY_HAND][TUTTI]]),
            *show_against_peers(curves)[::2],
        ]
        for case, curves in sweep.items()
        if case + BY_HAND in sweep
    ]
    heads = ["By hand: median", "Geometric mean", "Lowest", "Best peer: median", "Lowest"]
    return markdown(["Datatype", *heads], "l", rows) if rows else ""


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
    parser.add_argument("--cases", default=",".join(DRAWN), help="to draw")
    options = parser.parse_args()
    sweep, _ = read_sweep(options.table)
    if not sweep:
        parser.error("the table has no row with a size")
    print(f"{size_table(sweep)}\n\n{datatype_table(sweep)}".strip())
    if options.plot:
        cases = options.cases.split(",")
        if missing := [case for case in cases if case not in sweep]:
            parser.error(f"the table has no case {missing[0]}")
        draw(sweep, cases, options.plot)
    return 0


if __name__ == "__main__":
    sys.exit(main())
