"""Generates mpif.h (.h), the modules (.f90), or the entry points for Fortran (.cpp)."""

import argparse
import sys
import tomllib
from pathlib import Path

from ..output import write_output
from .binding import read_binding
from .constants import include_file
from .entry_points import source
from .modules import modules


def generate(api: Path, abi: str, output: Path) -> str:
    constants = tomllib.loads((api / "abi" / f"{abi}.toml").read_text())
    binding = read_binding(api, constants)
    if output.suffix == ".cpp":
        return source(binding, constants.get("unsupported", []), with_f08=abi == "standard")
    if output.suffix == ".f90":
        return modules(binding, constants)
    return include_file(binding, constants)


def main() -> int:
    parser = argparse.ArgumentParser(prog="bindings.fortran", description=__doc__)
    parser.add_argument("--api", type=Path, required=True, help="the folder of the tables")
    parser.add_argument("--abi", required=True, help="the name of a table in API/abi")
    parser.add_argument("--output", type=Path, required=True, help="a .h, .f90 or .cpp file")
    arguments = parser.parse_args()
    return write_output(
        arguments.output, lambda: generate(arguments.api, arguments.abi, arguments.output)
    )


if __name__ == "__main__":
    sys.exit(main())
