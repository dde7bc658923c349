"""Writes mpi.h from an ABI's types and constants and the function table. The result is C89."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from .abi import Table, members, objects
from .model import Function
from .prototypes import prototype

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
/* Fortran's statuses, which have C's layout. The pointers are null with no Fortran binding. */
typedef MPI_Status MPI_F08_status;
extern MPI_Fint* MPI_F_STATUS_IGNORE;
extern MPI_Fint* MPI_F_STATUSES_IGNORE;
extern MPI_F08_status* MPI_F08_STATUS_IGNORE;
extern MPI_F08_status* MPI_F08_STATUSES_IGNORE;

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
    lines += [f"extern int {item.symbol}[];" for item in objects(abi)]
    for title, group in abi["constants"].items():
        lines += [f"\n/* {title} */", *constants(group)]
    lines.append("\n/* Callbacks */")
    for callback in callbacks:
        lines.append(prototype(callback, qualifiers="typedef ") + ";")
        if callback.synonym:
            lines.append(f"typedef {callback.name} {callback.synonym};")
    lines += abi.get("declarations", [])
    for chapter, functions in chapters.items():
        lines.append(f"\n/* Functions: {chapter.replace('_', ' ')} */")
        named = [replace(f, name=name) for f in functions for name in (f.name, *f.aliases)]
        lines += [prototype(f, prefix) + ";" for f in named for prefix in ("", "P")]
    return "\n".join([*lines, CLOSING])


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
        c_type = value.get("type", c_type)
        if "object" in value:
            return f"(({c_type})(void*){value['object']})"
        return expression(value["value"], c_type)
    if c_type:
        return f"(({c_type}){value:#x})"
    return f"({value})" if value < 0 else str(value)
