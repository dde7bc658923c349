"""Generates an ABI's mpi.h, its handles (.hpp), other symbols (.c), or some entry points (.cpp)."""

import argparse
import sys
from pathlib import Path

from .abi import read_abi, with_aliases
from .entry_points import source
from .handles import handle_lists
from .header import header
from .output import write_output
from .symbols import symbols
from .table import read_chapter, read_functions, read_kinds


def generate(api: Path, abi: str, output: Path, tables: list[str]) -> str:
    kinds = read_kinds(api / "kinds.toml")
    constants = read_abi(api, abi)
    chapters = {name: with_aliases(read_chapter(api, name, kinds), constants) for name in tables}
    if output.suffix == ".cpp":
        return source(abi, chapters)
    if output.suffix == ".c":
        return symbols(constants)
    if output.suffix == ".hpp":
        return handle_lists(constants)
    return header(constants, read_functions(api / "callbacks.api", kinds), chapters)


def main() -> int:
    parser = argparse.ArgumentParser(prog="bindings", description=__doc__)
    parser.add_argument("--api", type=Path, required=True, help="the folder of the tables")
    parser.add_argument("--abi", required=True, help="the name of a table in API/abi")
    parser.add_argument("--output", type=Path, required=True, help="a .h, .hpp, .c or .cpp file")
    parser.add_argument("chapters", nargs="*", help="the names of tables in API/functions")
    arguments = parser.parse_args()
    return write_output(
        arguments.output,
        lambda: generate(arguments.api, arguments.abi, arguments.output, arguments.chapters),
    )


if __name__ == "__main__":
    sys.exit(main())
