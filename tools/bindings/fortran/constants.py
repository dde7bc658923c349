"""Declares an ABI's constants in Fortran, and writes mpif.h.

Every statement fits columns 7 to 72 of one line, and so is valid in fixed and in free form.
"""

from collections.abc import Iterator

from .binding import Binding, Form, Table

OPENING = [
    "! Tutti's mpif.h, generated from the tables in its api/ folder.",
    "! It is valid in fixed and in free form.",
]
KINDS = {"MPI_ADDRESS_KIND": 8, "MPI_COUNT_KIND": 8, "MPI_OFFSET_KIND": 8, "MPI_INTEGER_KIND": 4}


def flattened(abi: Table) -> dict[str, tuple[str, int]]:
    """The C type and the value of each constant."""
    constants: dict[str, tuple[str, int]] = {}
    for group in abi["constants"].values():
        for name, value in group.items():
            if not name.startswith("MPI_") or name.startswith("MPI_T_"):
                continue
            if isinstance(value, str):
                constants[name] = constants[value]
            elif isinstance(value, int):
                constants[name] = (group.get("type", "int"), value)
            else:
                constants[name] = (value["type"], value["value"])
    return constants


def numbers(abi: Table) -> Iterator[str]:
    """The constants that are the same in all three bindings."""
    for name, value in KINDS.items():
        yield f"integer, parameter :: {name} = {value}"
    for name, (c_type, value) in flattened(abi).items():
        if c_type == "MPI_Offset":
            yield f"integer(kind=8), parameter :: {name} = {value}"
        elif name == "MPI_F_STATUS_SIZE":
            yield f"integer, parameter :: MPI_STATUS_SIZE = {value}"
        elif name.startswith("MPI_F_"):
            yield f"integer, parameter :: {name.replace('_F_', '_')} = {value + 1}"
        elif c_type == "int":
            # C's limits on strings count the final zero.
            yield f"integer, parameter :: {name} = {value - name.startswith('MPI_MAX_')}"


def own_constants(binding: Binding, abi: Table, f08: bool) -> Iterator[str]:
    """The constants and variables in which mpi_f08 differs from the other two."""
    for name in ("MPI_SUBARRAYS_SUPPORTED", "MPI_ASYNC_PROTECTS_NONBLOCKING"):
        yield f"logical, parameter :: {name} = .{str(f08).lower()}."
    for name, (c_type, value) in flattened(abi).items():
        if c_type in binding.forms and binding.forms[c_type].handle:
            if f08:
                yield f"type({c_type}), parameter :: {name} = {c_type}({value})"
            else:
                yield f"integer, parameter :: {name} = {value}"
    for name, keys in binding.table["sentinels"].items():
        form = Form(**keys).in_f08() if f08 else Form(**keys)
        yield f"{form.type} {name}{form.shape or ''}"
        yield f"common /{name.lower().replace('mpi_', 'mpi_fortran_')}/ {name}"
    known = {callback.name for callback in binding.callbacks}
    for name, callback in binding.table["callbacks"].items():
        if f08 and callback in known:
            yield f"procedure({callback}) :: {name}"
        elif not f08 and not callback.endswith("_c"):
            yield f"external {name}"


def include_file(binding: Binding, abi: Table) -> str:
    statements = [*numbers(abi), *own_constants(binding, abi, f08=False)]
    for function in binding.functions:
        if result := binding.result(function):
            statements.append(f"{result.type} {function.name}, P{function.name}")
            statements.append(f"external {function.name}, P{function.name}")
    return "\n".join([*OPENING, *(f"      {statement}" for statement in statements), ""])
