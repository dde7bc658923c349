"""Writes the modules mpi and mpi_f08. They hold no code but the comparisons of handles."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ..model import Function, Mode
from .binding import Argument, Binding, Table, plain_name
from .constants import flattened, numbers, own_constants

INTENTS = {Mode.IN: "in", Mode.OUT: "out", Mode.INOUT: "inout", Mode.FREED: "inout"}
COMPARISONS = {"equal": "==", "differ": "/="}
IMPORTED = re.compile(r"(?<=\()(?:MPI_\w+|c_ptr)")
HEAD = [
    "use, intrinsic :: iso_c_binding, only: c_ptr",
    "use tutti_mpi_types",
    "implicit none",
    "private :: c_ptr",
]


def modules(binding: Binding, abi: Table) -> str:
    lines = ["! Generated from the tables in api/."]
    lines += block("module tutti_mpi_types", shared_types(binding, abi))
    lines += block("module mpi", integer_module(binding, abi))
    lines += block("module mpi_f08", f08_module(binding, abi))
    return "\n".join(map(continued, lines)) + "\n"


def continued(line: str) -> str:
    return " &\n".join(textwrap.wrap(line, 98, subsequent_indent=" " * 8))


def block(opening: str, body: Iterable[str], word: str | None = None) -> list[str]:
    return [opening, *(f"  {line}" for line in body), f"end {word or opening.split()[0]}"]


def shared_types(binding: Binding, abi: Table) -> Iterator[str]:
    handles = [f"MPI_{handle}" for handle in binding.table["handles"]]
    yield "implicit none"
    yield from numbers(abi)
    for handle in handles:
        yield from block(f"type, bind(C) :: {handle}", ["integer :: MPI_VAL"], "type")
    fields = ["integer :: MPI_SOURCE, MPI_TAG, MPI_ERROR"]
    fields.append(f"integer, private :: internal({flattened(abi)['MPI_F_STATUS_SIZE'][1] - 3})")
    yield from block("type, bind(C) :: MPI_Status", fields, "type")
    for word, operator in COMPARISONS.items():
        names = ", ".join(f"{handle}_{word}" for handle in handles)
        yield f"private :: {names}"
        yield from block(f"interface operator({operator})", [f"module procedure {names}"])
    yield "contains"
    for word, operator in COMPARISONS.items():
        for handle in handles:
            name = f"{handle}_{word}"
            body = [
                f"type({handle}), intent(in) :: a, b",
                f"{name} = a%MPI_VAL {operator} b%MPI_VAL",
            ]
            yield from block(f"elemental logical function {name}(a, b)", body, "function")


def integer_module(binding: Binding, abi: Table) -> Iterator[str]:
    yield from HEAD
    yield from own_constants(binding, abi, f08=False)
    for function in (f for f in binding.functions if not f.large):
        arguments = binding.arguments(function, f08=False)
        with_cptr = [replace(a, form=a.form.in_f08()) if a.form.cptr else a for a in arguments]
        for name in (function.name, f"P{function.name}"):
            bodies = procedure(binding, function, name, arguments, f08=False)
            if with_cptr == arguments:
                yield from block("interface", bodies)
            else:
                bodies += procedure(binding, function, f"{name}_cptr", with_cptr, f08=False)
                yield from block(f"interface {name}", bodies)


def f08_module(binding: Binding, abi: Table) -> Iterator[str]:
    yield from HEAD
    for callback in binding.callbacks:
        yield from block("abstract interface", callback_interface(binding, callback), "interface")
    yield from own_constants(binding, abi, f08=True)
    generics = defaultdict(list)
    for function in filter(binding.in_f08, binding.functions):
        name = function.name if binding.is_in(function, "large_by_name") else plain_name(function)
        generics[name].append(function)
    for name, functions in generics.items():
        for prefix in ("", "P"):
            bodies = []
            for function in functions:
                specific = prefix + binding.f08_name(function)
                arguments = binding.arguments(function, f08=True)
                bodies += procedure(binding, function, specific, arguments, f08=True)
            yield from block(f"interface {prefix}{name}", bodies)


def procedure(
    binding: Binding, function: Function, name: str, arguments: Sequence[Argument], f08: bool
) -> list[str]:
    names = [argument.name for argument in arguments]
    lines = [line for argument in arguments for line in declaration(argument, f08)]
    if result := binding.result(function):
        return interface_body("function", name, names, [*lines, f"{result.type} :: {name}"])
    if not function.returns:
        names.append("ierror")
        lines.append("integer, optional, intent(out) :: ierror" if f08 else "integer :: ierror")
    return interface_body("subroutine", name, names, lines)


def callback_interface(binding: Binding, callback: Function) -> list[str]:
    """The standard gives a callback's arguments no intent."""
    arguments = binding.arguments(callback, f08=True, is_callback=True)
    types = {argument.name: argument.form.type for argument in arguments}
    if not callback.returns:
        types["ierror"] = "integer"
    lines = [f"{type_name} :: {name}" for name, type_name in types.items()]
    return interface_body("subroutine", callback.name, list(types), lines)


def interface_body(word: str, name: str, names: Sequence[str], lines: Sequence[str]) -> list[str]:
    imported = sorted({found for line in lines for found in IMPORTED.findall(line)})
    imports = [f"import :: {', '.join(imported)}"] if imported else []
    return block(f"{word} {name}({', '.join(names)})", [*imports, *lines])


def declaration(argument: Argument, f08: bool) -> Iterator[str]:
    form, parameter = argument.form, argument.parameter
    attributes = [form.type.format(callback=argument.c_type.removesuffix("*"))]
    shape = form.shape if form.shape is not None else "" if parameter.length is None else "(*)"
    intent = INTENTS.get(parameter.mode) if form.intent else None
    # An output that is left alone must keep its value, in a buffer and in an older program.
    if intent == "in" or (intent and f08 and not form.choice):
        attributes.append(f"intent({intent})")
    if form.choice:
        # With `target`, the compiler knows that the library may keep the address.
        attributes += ["target", "asynchronous"] if f08 else ["target"]
        shape = "(..)" if f08 else "(*)"
        if not f08:
            yield f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {argument.name}"
    yield f"{', '.join(attributes)} :: {argument.name}{shape}"
