#!/usr/bin/env python3
"""Checks that no layer of src/ includes upward, and that the core stays apart from the system.

No folders may include each other either, at any depth. A folder's own files count apart from those
of its subfolders.

The core runs unchanged on a real machine, in the simulator and as thousands of fibers in one
process, so it may include no system header and no mpi.h, and hold no mutable global.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

# What each layer may include, besides whatever those may.
CORE: dict[str, list[str]] = {
    "base": [],
    "replay": ["base"],
    "platform": ["base"],
    "diagnosis": ["platform"],
    "shm": ["platform"],
    "datatype": ["base"],
    "op": ["datatype"],
    "group": ["base"],
    "machine": ["base"],
    "placement": ["machine"],
    "transport": ["shm", "datatype"],
    "message": ["transport"],
    "collective": ["message", "op", "group"],
    "comm": ["collective", "placement"],
    "rma": ["comm"],
    "io": ["comm"],
    "check": ["comm", "replay"],
    "runtime": ["rma", "io", "check", "diagnosis"],
}
LAYERS: dict[str, list[str]] = CORE | {
    "front": ["runtime"],
    "abi": ["front"],
    "os": ["base"],
    "host": ["os", "diagnosis", "replay"],
    "profile": ["host", "placement"],
    "launch": ["profile"],
    "sim": ["launch", "collective"],
    "library": ["abi", "host", "sim"],
    "cli": ["sim"],
    # These two make public MPI calls alone.
    "fortran": [],
    "team": [],
}

# Beyond C++'s own headers, which have no suffix, the core may include only these.
CORE_LIBRARIES = re.compile(
    r"(fmt|hwy|sanitizer)/.*|\w*intrin\.h|arm_neon\.h|pugixml\.hpp|valgrind/memcheck\.h"
)
# C++'s own ways to threads, signals, files and the time of day.
SYSTEM_FACILITIES = re.compile(
    "barrier|condition_variable|csignal|ctime|filesystem|fstream|future|iostream|latch|semaphore"
    "|thread"
)
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)[>"]')

WRITABLE_SECTION = re.compile(r"\.t?(data|bss)(?!\.rel\.ro)")
# The compiler's own: references for exception handling, and a sanitizer's records.
COMPILER_SYMBOL = re.compile(r"DW\.ref\.|__(odr_)?asan|__unnamed_")
# GCC 12 puts a constant in a writable section if its template arguments are deduced.
DEDUCED_CONSTANT = re.compile(r"constexpr std::\w+ (\w+)")


def reachable(layer: str) -> set[str]:
    return {layer}.union(*map(reachable, LAYERS[layer]))


def objection(layer: str, header: str, quoted: bool) -> str | None:
    """Why `layer` may not include `header`, if it may not."""
    folder = header.partition("/")[0]
    if ".." in Path(header).parts:
        return "name headers from src/, so that their layer shows"
    if folder in LAYERS and "/" in header:
        return None if folder in reachable(layer) else f"{layer} may not depend on {folder}"
    if layer not in CORE or CORE_LIBRARIES.fullmatch(header):
        return None
    if Path(header).name == "mpi.h":
        return "the core serves every ABI, so it may not see mpi.h"
    if quoted and not header.endswith(".h"):
        return "name headers from src/, so that their layer shows"
    if "." in header or SYSTEM_FACILITIES.fullmatch(header):
        return "the core reaches the system only through platform/"
    return None


def source_files(sources: Path) -> list[Path]:
    suffixes = {".c", ".cpp", ".h", ".hpp", ".inc"}
    return sorted(path for path in sources.rglob("*") if path.suffix in suffixes)


def includes_of(path: Path) -> Iterator[tuple[int, str, bool]]:
    """The line, the header, and whether that is in quotes."""
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if include := INCLUDE.match(line):
            yield number, include[2], include[1] == '"'


def check_includes(sources: Path) -> Iterator[str]:
    for path in source_files(sources):
        layer = path.relative_to(sources).parts[0]
        if layer not in LAYERS:
            yield f"{path}: {layer} is not a layer; see the table in {Path(__file__).name}"
            continue
        for number, header, quoted in includes_of(path):
            if reason := objection(layer, header, quoted):
                yield f"{path}:{number}: includes {header}: {reason}"


def folder_graph(sources: Path) -> dict[Path, dict[Path, str]]:
    """For each folder, the others that it includes, with the first place where it does."""
    graph: dict[Path, dict[Path, str]] = {}
    for path in source_files(sources):
        edges = graph.setdefault(path.parent, {})
        for number, header, quoted in includes_of(path):
            # The compiler looks beside the file first.
            beside = path.parent / header
            target = beside if quoted and beside.is_file() else sources / header
            if target.is_file() and target.parent != path.parent:
                edges.setdefault(target.parent, f"{path}:{number}: includes {header}")
    return graph


def check_cycles(sources: Path) -> Iterator[str]:
    graph = folder_graph(sources)
    while True:
        try:
            TopologicalSorter(graph).prepare()
            return
        except CycleError as error:
            cycle = error.args[1][::-1]
        names = " -> ".join(str(folder.relative_to(sources)) for folder in cycle)
        places = [graph[one].pop(other) for one, other in pairwise(cycle)]
        yield "\n  ".join([f"folders include each other: {names}", *places])


def mutable_globals(archive: Path) -> Iterator[str]:
    """The variables in writable sections, function statics and thread-local ones among them."""
    command = ["nm", "--format=sysv", "--demangle", "--defined-only", str(archive)]
    listing = subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout
    for line in listing.splitlines():
        # NAME|VALUE|CLASS|TYPE|SIZE|LINE|SECTION, where only the name can hold a bar.
        name, *columns = line.rsplit("|", 6)
        if columns and WRITABLE_SECTION.match(columns[-1]) and not COMPILER_SYMBOL.match(name):
            yield name.strip()


def check_globals(sources: Path, build: Path) -> Iterator[str]:
    code = "".join(path.read_text(encoding="utf-8") for path in source_files(sources))
    constants = set(DEDUCED_CONSTANT.findall(code))
    archives = [path for layer in CORE for path in build.glob(f"src/{layer}/**/libtutti_*.a")]
    if not archives:
        yield f"{build}: holds no archive of a core layer; build first"
    for archive in archives:
        for name in mutable_globals(archive):
            if name.rpartition("::")[2] not in constants:
                yield f"{archive}: {name} is a mutable global; state belongs in the Rank"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sources", type=Path, default=Path(__file__).resolve().parents[1] / "src")
    parser.add_argument("--build", type=Path, help="a build folder to search for mutable globals")
    arguments = parser.parse_args()
    if not arguments.sources.is_dir():
        parser.error(f"{arguments.sources} is not a folder")
    faults = [*check_includes(arguments.sources), *check_cycles(arguments.sources)]
    if arguments.build:
        faults += check_globals(arguments.sources, arguments.build)
    print("\n".join(faults) or "The layers are in order.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
