"""Writes mpi.h from an ABI's types and constants and the function table. The result is C89."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .model import Function
from .prototypes import prototype

Table = Mapping[str, Any]

OPENING = """\
/* Tutti's MPI header, generated from the tables in its api/ folder. It declares the functions that
 * the library has, and every type and constant of the ABI. */
#ifndef TUTTI_MPI_H
#define TUTTI_MPI_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
"""
CLOSING = """
#ifdef __cplusplus
}
#endif

#endif
"""


def header(
    abi: Table, callbacks: Sequence[Function], chapters: Mapping[str, Sequence[Function]]
) -> str:
    lines = [OPENING]
    lines += [f"typedef {c_type} {name};" for name, c_type in abi["types"].items()]
    for title, group in abi["constants"].items():
        lines += [f"\n/* {title} */", *constants(group)]
    lines.append("\n/* Callbacks */")
    for callback in callbacks:
        lines.append(prototype(callback, qualifiers="typedef ") + ";")
        if callback.synonym:
            lines.append(f"typedef {callback.name} {callback.synonym};")
    for chapter, functions in chapters.items():
        lines.append(f"\n/* Functions: {chapter.replace('_', ' ')} */")
        lines += [prototype(f, prefix) + ";" for f in functions for prefix in ("", "P")]
    return "\n".join([*lines, CLOSING])


def members(group: Table) -> Table:
    return {name: value for name, value in group.items() if name.startswith("MPI_")}


def constants(group: Table) -> Iterator[str]:
    values = members(group)
    if "enum" in group:
        listed = ",\n".join(f"  {name} = {value}" for name, value in values.items())
        yield f"typedef enum {group['enum']} {{\n{listed}\n}} {group['enum']};"
        return
    for name, value in values.items():
        yield f"#define {name} {expression(value, group.get('type'))}"


def expression(value: int | str | Table, c_type: str | None) -> str:
    if isinstance(value, str):
        return value
    if not isinstance(value, int):
        return expression(value["value"], value["type"])
    if c_type:
        return f"(({c_type}){value:#x})"
    return f"({value})" if value < 0 else str(value)
