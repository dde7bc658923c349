#!/usr/bin/env python3
"""Takes every figure of docs/performance.md and of the README, and writes them into those pages.

The samples of each part are kept in the folder "figures" of the build, so that parts can be taken
again one by one. The pages are written once all parts are there. It needs what applications.py
and instructions.py need, and Matplotlib.
"""

import argparse
import pickle
import re
import statistics
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from applications import Times, application_table, applications, time_applications
from libraries import (
    BENCH,
    TUTTI,
    Layout,
    RunError,
    add_library_options,
    build,
    execute,
    find_libraries,
)
from samples import (
    Job,
    Medians,
    collect,
    full_table,
    library_names,
    markdown,
    medians_of,
    show_figure,
    show_ratio,
    show_size,
    time_ratios,
)
from sweep import BY_HAND, DRAWN, datatype_table, draw, read_sweep, size_table

PAGES = [BENCH.parent / "docs/performance.md", BENCH.parent / "README.md"]
PLOT = BENCH.parent / "docs/performance.svg"
PROGRAM_ROUNDS = 5

SWEPT = [*DRAWN, "stream", "exchange", "reduce", "iallreduce", "allgather", "gather", "scatter"]
SIZES = ",".join(str(8 << doubling) for doubling in range(20))
DATATYPES = ["column", "rows", "subarray", "indexed", "structs"]
DATATYPE_SIZES = "16,32,64,128,256,512,1KiB,4KiB,16KiB,64KiB,256KiB,1MiB"
PATTERN_TIME = ["--milliseconds", "10"]

JOBS = {
    "patterns": Job(["patterns"], Layout(2), 7, PATTERN_TIME),
    "multiple": Job(["patterns"], Layout(2), 5, [*PATTERN_TIME, "--multiple"]),
    "alloc-mem": Job(["patterns"], Layout(2), 5, [*PATTERN_TIME, "--alloc-mem"]),
    "crowded": Job(["patterns"], Layout(8), 3, ["--milliseconds", "40"]),
    "threads": Job(["threads-own-comm", "threads-one-comm"], Layout(1, has_threads=True), 3),
    "sweep": Job(SWEPT, Layout(2), 5, ["--milliseconds", "5", "--sizes", SIZES]),
    "datatypes": Job(
        [name + way for name in DATATYPES for way in ("", BY_HAND)],
        Layout(2),
        5,
        ["--milliseconds", "5", "--sizes", DATATYPE_SIZES],
    ),
    "others": Job(
        ["barrier", "match-posted", "comm-split", "launch", "idle-memory"],
        Layout(2),
        3,
        [*PATTERN_TIME, "--queues", "1000"],
    ),
}
PARTS = [*JOBS, "programs", "instructions", "large-node"]
SCRIPTS = {"instructions": "instructions.py", "large-node": "large_node.py"}
SUMMED_UP = {
    "patterns": "Steps of applications, 2 ranks",
    "multiple": "The same under `MPI_THREAD_MULTIPLE`",
    "alloc-mem": "The same on memory from `MPI_Alloc_mem`",
    "crowded": "The same with 8 ranks on the 2 cores",
    "sweep": "Single operations from 8 B to 4 MiB, 2 ranks",
}


def summary_table(parts: dict[str, Medians]) -> str:
    rows = []
    for part, title in SUMMED_UP.items():
        ratios = time_ratios(parts[part])
        worst = min(ratios, key=ratios.__getitem__)
        middles = statistics.median(ratios.values()), statistics.geometric_mean(ratios.values())
        lowest = f"{ratios[worst]:.2f}, {worst}"
        rows.append([title, str(len(ratios)), *map(show_ratio, middles), lowest])
    return markdown(["Cases", "Timings", "Median", "Geometric mean", "Lowest"], "lrrrl", rows)


def count_spells(medians: Medians) -> str:
    seen = Counter(spell for spells in medians.values() for spell in spells)
    return (
        f"Of the {len(medians)} timings on two ranks, {seen['near']} were compared in near spells"
        f" and {seen['far']} in far ones."
    )


def pattern_table(parts: dict[str, Medians]) -> str:
    medians = parts["patterns"]
    ratios = {part: time_ratios(parts[part]) for part in SUMMED_UP}
    rows = []
    for case in dict.fromkeys(row.case for row in medians):
        sizes = sorted(
            (row for row in medians if row.case == case), key=lambda row: int(row.size.split()[0])
        )
        figures = next(iter(medians[sizes[0]].values()))
        best_peer = min(figure for name, figure in figures.items() if name != TUTTI)
        cells = [
            f"`{case}`",
            show_size(sizes[0].size),
            *map(show_figure, (best_peer, figures[TUTTI])),
        ]
        for part in ("patterns", "crowded"):
            cells.append(" / ".join(show_ratio(ratios[part].get(row)) or "?" for row in sizes))
        for part in ("multiple", "alloc-mem"):
            found = [ratios[part][row] for row in sizes if row in ratios[part]]
            cells.append(show_ratio(statistics.geometric_mean(found) if found else None))
        rows.append(cells)
    heads = [
        "Case",
        "Size",
        "Best peer",
        TUTTI,
        "2 ranks",
        "8 ranks",
        "Multiple",
        "`MPI_Alloc_mem`",
    ]
    return markdown(heads, "lrrrll", rows) + "\n\n" + count_spells(medians)


def thread_table(medians: Medians) -> str:
    names = library_names(medians)
    rows = [
        [
            f"`{row.case}`",
            row.size,
            *[show_figure(1 / figures[name] if name in figures else None) for name in names],
        ]
        for row, spells in medians.items()
        for figures in spells.values()
    ]
    return markdown(["Case", "Size", *names], "l", rows)


def write_pages(parts: dict[str, Medians], programs: Times, counts: dict[str, str]) -> None:
    sweep, spell = read_sweep(full_table(parts["sweep"]).splitlines())
    datatypes, datatype_spell = read_sweep(full_table(parts["datatypes"]).splitlines())
    blocks = {
        "summary": summary_table(parts),
        "programs": application_table(programs),
        "patterns": pattern_table(parts),
        "threads": thread_table(parts["threads"]),
        "sweep": f"{size_table(sweep)}\n\nThe plot and the table are from {spell} spells.",
        "datatypes": f"{datatype_table(datatypes)}\n\nThese are from {datatype_spell} spells.",
        "others": full_table(parts["others"]),
        **{part: table.strip() for part, table in counts.items()},
    }
    block = re.compile(r"(<!-- figures: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
    for page in PAGES:
        page.write_text(
            block.sub(lambda old: f"{old[1]}\n{blocks[old[2]]}\n\n{old[3]}", page.read_text())
        )
    draw(sweep, DRAWN, PLOT)
    print(f"{blocks['summary']}\n\n{blocks['programs']}")


def take(options: argparse.Namespace, folder: Path) -> None:
    chosen = options.parts or PARTS
    libraries = find_libraries(options) if set(chosen) & set(JOBS) else []
    programs = [(library, build(library, folder)) for library in libraries]
    for part in chosen:
        start = time.monotonic()
        taken: object
        if part in JOBS:
            job = replace(JOBS[part], rounds=options.rounds or JOBS[part].rounds)
            taken = collect(programs, job)
        elif part == "programs":
            rounds = options.rounds or PROGRAM_ROUNDS
            taken = time_applications(applications(), options.tutti, 2, rounds)
        else:
            taken = execute([f"{BENCH}/{SCRIPTS[part]}", "--build", str(options.tutti)], {}, 600)
        (folder / f"{part}.pickle").write_bytes(pickle.dumps(taken))
        print(f"{part} took {time.monotonic() - start:.0f} s", file=sys.stderr)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)} (default: all)")
    add_library_options(parser)
    parser.add_argument("--rounds", type=int, help="instead of each part's own")
    options = parser.parse_intermixed_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    folder = options.tutti / "figures"
    folder.mkdir(exist_ok=True)
    try:
        take(options, folder)
    except RunError as error:
        print(f"manual.py: {error}", file=sys.stderr)
        return 1
    kept = {path.stem: pickle.loads(path.read_bytes()) for path in folder.glob("*.pickle")}
    if missing := [part for part in PARTS if part not in kept]:
        print(f"The pages stay as they are until these are taken: {' '.join(missing)}")
        return 0
    parts = {part: medians_of(kept[part]) for part in JOBS}
    if short := [part for part in JOBS if len(parts[part]) < len(kept[part])]:
        print(f"manual.py: take these again: {' '.join(short)}", file=sys.stderr)
        return 1
    write_pages(parts, kept["programs"], {part: kept[part] for part in SCRIPTS})
    return 0


if __name__ == "__main__":
    sys.exit(main())
