"""Writes the library's entry points.

An entry point converts each argument with the method of front::Entry that its kind names, calls
the front function, and stores the results. Every check and decision is in those C++ functions.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from .model import Form, Function, Kind, Mode, Parameter
from .prototypes import prototype

OPENING = """\
// Generated from the tables in api/.
#include "abi/{abi}.hpp"
#include "abi/process.hpp"
#include "front/entry.hpp"
{includes}

namespace tutti::abi {{

using front::Named;
using Abi = {traits};

// NOLINTBEGIN(readability-static-accessed-through-instance): only some conversions need the call.
#pragma GCC visibility push(default)
extern "C" {{
"""
CLOSING = """\
}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-static-accessed-through-instance)
}  // namespace tutti::abi
"""
CALLER = Parameter("caller", Kind(name="caller", c="const void*"))


def source(abi: str, chapters: Mapping[str, Sequence[Function]]) -> str:
    extended = [name for name, functions in chapters.items() if functions[0].entry != "Entry"]
    headers = [*(f"abi/{name}" for name in extended), *(f"front/{name}" for name in chapters)]
    includes = "\n".join(f'#include "{header}.hpp"' for header in headers)
    opening = OPENING.format(abi=abi, traits=abi.capitalize(), includes=includes)
    definitions = [definition(f) for functions in chapters.values() for f in functions]
    return "\n".join([opening, *definitions, CLOSING])


def definition(function: Function) -> str:
    body = direct_body(function) if function.returns else checked_body(function)
    lines = []
    if method := shortcut(function):
        # Apart, so that the shortcut shares no stack frame or registers with it.
        parameters = (*function.parameters, CALLER)
        general = replace(function, name=function.name.lower(), parameters=parameters)
        lines += braced(prototype(general, "general_", "[[gnu::noinline]] static "), body)
        lines += braced(prototype(function, "P", "[[gnu::flatten]] "), quick_body(function, method))
    else:
        lines += braced(prototype(function, "P"), body)
    alias = f'__attribute__((weak, alias("P{function.name}")))'
    for name in (function.name, *function.aliases, *(f"P{name}" for name in function.aliases)):
        lines.append(f"{prototype(replace(function, name=name))} {alias};")
    return "\n".join([*lines, ""])


def braced(head: str, body: Iterator[str]) -> list[str]:
    return [f"{head} {{", *(f"  {line}" for line in body), "}"]


def quick_body(function: Function, method: str) -> Iterator[str]:
    names = ", ".join(p.name for p in function.parameters if p.declared)
    yield "return front::by_shortcut<Abi>("
    yield f'    current_rank.load(std::memory_order_acquire), "{function.name}",'
    yield f"    [&](auto& shortcut) {{ return shortcut.{method}({names}); }},"
    general = f"general_{function.name.lower()}"
    yield f"    [&](const void* caller) {{ return {general}({names}, caller); }});"


def direct_body(function: Function) -> Iterator[str]:
    """A function that returns a value has no way to report an error, and so no checks."""
    yield f"return {function.front}({', '.join(p.name for p in function.parameters)});"


def checked_body(function: Function) -> Iterator[str]:
    yield "front::Holdings holdings;"
    yield f'front::{function.entry}<Abi> call(this_rank(), "{function.name}", holdings);'
    yield "try {"
    if shortcut(function):
        yield "  call.set_caller(caller);"
    yield f"  call.{way_in(function)};"
    for statement in (*conversions(function), *invocation(function)):
        yield f"  {statement}"
    yield "  return MPI_SUCCESS;"
    yield "} catch (...) {"
    for parameter in function.parameters:
        if parameter.kind.cleared and parameter.is_scalar and parameter.mode is Mode.OUT:
            name, convert = parameter.name, parameter.kind.convert
            yield f"  if ({name} != nullptr) call.write_{convert}({name}, nullptr);"
    yield "  return call.failed();"
    yield "}"


def shortcut(function: Function) -> str | None:
    """The method of front::Shortcut for this form of the function, if it has one."""
    if not function.shortcut:
        return None
    if function.form in (None, Form.BLOCKING):
        return function.front
    has_one = function.form is Form.NONBLOCKING and function.front in ("send", "recv")
    return f"i{function.front}" if has_one else None


def way_in(function: Function) -> str:
    """The method of front::Entry that takes the call's lock, with its arguments."""
    if function.anytime:
        return "enter_anytime()"
    if not function.endpoint and not function.query:
        return "enter()"
    for parameter in function.parameters:
        handle, name = parameter.kind.c, parameter.name
        if function.query and handle in ("MPI_Comm", "MPI_Datatype"):
            return f"enter_to_query_{handle.removeprefix('MPI_').lower()}({name})"
        if handle == "MPI_Comm":
            return f"enter_with_comm({name})"
        if handle == "MPI_Win":
            # A request may be the last to hold its window, which has to die under all locks.
            has_request = any(p.kind.c == "MPI_Request" for p in function.parameters)
            return "enter()" if has_request else "enter_with_window()"
        if handle == "MPI_Message":
            return f"enter_with_message({name})"
        if handle == "MPI_Request":
            is_value = parameter.kind.name == "request_value"
            return f"enter_with_requests({'&' * is_value}{name}, {parameter.length or 1})"
    raise ValueError(f"{function.name} has no handle that names an endpoint")


def conversions(function: Function) -> Iterator[str]:
    parts = {part for p in function.parameters for part in p.parts}
    lengths = {p.length for p in function.parameters}
    own = [p for p in function.parameters if p.declared and p.name not in parts]
    # The communicator comes first, so that its handler hears of the other arguments' faults.
    for parameter in sorted(own, key=lambda p: (not p.kind.first, p.length is not None)):
        if parameter.is_scalar and parameter.mode is Mode.OUT:
            yield f"front::require_address({named(parameter.name)});"
            if parameter.kind.reserved:
                yield f"call.reserve_{parameter.kind.convert}();"
        elif parameter.passed or parameter.name in lengths:
            yield f"auto&& {parameter.name}_read = {conversion(parameter)};"
        else:
            yield f"{conversion(parameter)};"


def conversion(parameter: Parameter) -> str:
    arguments = [named(name) for name in (parameter.name, *parameter.parts)]
    if parameter.is_scalar and parameter.mode is not Mode.IN:
        arguments[0] = f"front::pointee({arguments[0]})"
    if length := parameter.length:
        arguments.append(length if length.startswith("MPI_") else f"{length}_read")
    verb = "defer" if parameter.deferred else "read"
    suffix = "" if parameter.length is None else "_array"
    return f"call.{verb}_{parameter.kind.convert}{suffix}({', '.join(arguments)})"


def invocation(function: Function) -> Iterator[str]:
    arguments = ["call", *([f"front::Form::{function.form.value}"] if function.form else [])]
    for parameter in function.parameters:
        if parameter.passed and not (parameter.is_scalar and parameter.mode is Mode.OUT):
            arguments.append(f"{parameter.name}_read" if parameter.declared else "{}")
    call = f"front::{function.front}({', '.join(arguments)});"
    results = [f"{p.name}_result" for p in function.parameters if p.is_result]
    if len(results) > 1:
        yield f"auto&& [{', '.join(results)}] = {call}"
    else:
        yield f"auto&& {results[0]} = {call}" if results else call
    for parameter in function.parameters:
        if parameter.declared and (parameter.is_result or parameter.mode is Mode.FREED):
            value = f"{parameter.name}_result" if parameter.is_result else "nullptr"
            yield f"call.write_{parameter.kind.convert}({parameter.name}, {value});"


def named(name: str) -> str:
    return f'Named{{{name}, "{name}"}}'
