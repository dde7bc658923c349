"""Writes the functions that Fortran calls.

Each is one call of a C function. The arguments are converted by the classes of src/fortran, whose
destructors store the outputs. mpi_f08 shares the function, unless it passes a buffer's descriptor.
"""

from collections.abc import Iterator, Sequence

from ..model import Function, Mode, TableError
from .binding import Argument, Binding

OPENING = """\
// Generated from the tables in api/.
#include "fortran/arguments.hpp"
#include "fortran/attributes.hpp"
#include "fortran/callbacks.hpp"
#include "fortran/calls.hpp"
#include "fortran/names.hpp"
#include "fortran/sections.hpp"

namespace tutti::fortran {
extern "C" {
"""
CLOSING = """\
}  // extern "C"
}  // namespace tutti::fortran
"""
ERROR_OWNERS = {"Comm", "File", "Session", "Win"}
BLOCK_FINDERS = {"data": "equal_blocks", "blocks": "varying_blocks", "typed_blocks": "typed_blocks"}


def source(binding: Binding, unsupported: Sequence[str], with_f08: bool) -> str:
    lines = [OPENING]
    for function in binding.functions:
        in_f08 = with_f08 and binding.in_f08(function)
        is_twin = function.large and function.name.endswith("_c")
        if is_twin and not in_f08:
            continue
        arguments = binding.arguments(function, f08=False)
        lines += definition(binding, function, symbol(function.name), arguments)
        if not is_twin:
            names = [function.name, *function.aliases]
            if any(argument.form.cptr for argument in arguments):
                names.append(f"{function.name}_cptr")
            lines += [spellings(symbol(function.name), name) for name in names]
        if in_f08:
            lines += f08_entry(binding, function)
        lines.append("")
    for name, count in binding.table["unsupported"].items():
        if name in unsupported:
            lines += refusal(name, count)
    return "\n".join([*lines, CLOSING])


def refusal(name: str, argument_count: int) -> Iterator[str]:
    """The C function warns and returns an error, whatever its arguments."""
    yield f"int {name}();"
    yield f"void {symbol(name)}({'void*, ' * argument_count}int* ierror) {{"
    yield f"  report(ierror, {name}());"
    yield "}"
    yield spellings(symbol(name), name)


def spellings(target: str, name: str) -> str:
    return f"TUTTI_FORTRAN_NAMES({target}, {name.lower()}, {name.upper()});"


def symbol(name: str) -> str:
    return f"fortran_{name.lower()}"


def f08_entry(binding: Binding, function: Function) -> Iterator[str]:
    arguments = binding.arguments(function, f08=True)
    conversions = [argument.form.argument for argument in binding.arguments(function, f08=False)]
    name = binding.f08_name(function)
    target = symbol(name)
    if any(argument.form.choice for argument in arguments):
        yield f"void {target}({', '.join(parameters(function, arguments, descriptors=True))}) {{"
        yield from (f"  {line}" for line in section_body(binding, function, arguments))
        yield "}"
    elif conversions != [argument.form.argument for argument in arguments]:
        yield from definition(binding, function, target, arguments)
    else:
        target = symbol(function.name)
    yield spellings(target, name)


def parameters(function: Function, arguments: Sequence[Argument], descriptors: bool) -> list[str]:
    """The lengths of strings follow all the declared arguments."""
    declared = [
        f"{'const Descriptor' if descriptors and a.form.choice else a.form.c}* {a.name}"
        for a in arguments
    ]
    lengths = [f"std::size_t {a.name}_length" for a in arguments if a.form.c == "char"]
    return [*declared, *([] if function.returns else ["int* ierror"]), *lengths]


def definition(
    binding: Binding, function: Function, name: str, arguments: Sequence[Argument]
) -> Iterator[str]:
    called = function.front if function.front.startswith("fortran::") else function.name
    call = f"{called}({', '.join(conversion(binding, function, a) for a in arguments)})"
    result = binding.result(function)
    declared = ", ".join(parameters(function, arguments, descriptors=False))
    yield f"{result.c if result else 'void'} {name}({declared}) {{"
    if function.returns:
        yield f"  return {call};" if result else f"  {call};"
    else:
        yield f"  report(ierror, {call});"
    yield "}"


def conversion(binding: Binding, function: Function, argument: Argument) -> str:
    form, parameter, name = argument.form, argument.parameter, argument.name
    length = length_of(binding, function, argument)
    if form.argument:
        return form.argument.format(
            name=name,
            length=length,
            characters=f"Characters{{{name}, {name}_length}}",
            written=str(parameter.mode is not Mode.IN).lower(),
            c=argument.c_type,
        )
    is_value = parameter.is_scalar and parameter.mode is Mode.IN
    if not form.handle:
        return f"*{name}" if is_value else name
    if is_value:
        return f"{form.handle}::to_c(*{name})"
    if parameter.mode is Mode.OUT and parameter.length is None:
        return f"NewHandle<{form.handle}>({name})"
    return f"Handles<{form.handle}>({name}, {length})"


def length_of(binding: Binding, function: Function, argument: Argument) -> str:
    length = argument.parameter.length
    if length is None:
        return "1"
    if length:
        return length if length.startswith("MPI_") else f"*{length}"
    return str(binding.table["lengths"].get(function.front, {}).get(argument.name))


def section_body(
    binding: Binding, function: Function, arguments: Sequence[Argument]
) -> Iterator[str]:
    """Finds an address for each descriptor, and calls the function that takes addresses."""
    buffers = [argument for argument in arguments if argument.form.choice]
    if binding.is_in(function, "first_element"):
        addresses = {buffer.name: f"{buffer.name}->first" for buffer in buffers}
    else:
        addresses = {buffer.name: f"{buffer.name}_address" for buffer in buffers}
        yield f"Sections sections({section_use(binding, function)});"
        for buffer in buffers:
            yield f"void* {buffer.name}_address = {section_address(binding, function, buffer)};"
        owner = next((a for a in arguments if a.form.handle in ERROR_OWNERS), None)
        raised = f"<{owner.form.handle}>(*{owner.name})" if owner else "()"
        yield f"if (sections.failed()) return report(ierror, sections.raise{raised});"
    names = [text.split()[-1] for text in parameters(function, arguments, descriptors=True)]
    yield f"{symbol(function.name)}({', '.join(addresses.get(name, name) for name in names)});"


def section_use(binding: Binding, function: Function) -> str:
    if binding.is_in(function, "never_copied"):
        return "Use::indefinitely"
    if not any(p.name == "request" for p in function.parameters):
        return "Use::until_return"
    is_persistent = function.name.removesuffix("_c").endswith("_init")
    return f"Use::{'at_each_start' if is_persistent else 'until_completion'}, request"


def section_address(binding: Binding, function: Function, buffer: Argument) -> str:
    """The blocks of a buffer are worked out only if C cannot take it as it is."""
    name = buffer.name
    if binding.is_in(function, "lasting_element"):
        is_kept = buffer.parameter.mode is Mode.OUT or buffer.name == "location"
        return f"sections.first_element(*{name})" if is_kept else f"{name}->first"
    written = entry_for(binding, "written", function, buffer)
    written = written or str(buffer.parameter.mode is not Mode.IN).lower()
    if buffer.parameter.kind.name == "data" and binding.is_in(function, "described"):
        parts = ", ".join(buffer.parameter.parts)
        indirect = f"describe(*{name}, {written}, {may_split(function)}, {parts})"
    else:
        indirect = f"copy(*{name}, {written}, {blocks_of(binding, function, buffer)})"
    return f"sections.is_direct(*{name}) ? {name}->first : sections.{indirect}"


def entry_for(binding: Binding, table: str, function: Function, buffer: Argument) -> str:
    return str(binding.table[table].get(function.front, {}).get(buffer.name, ""))


def may_split(function: Function) -> str:
    """Whether the call moves bytes, and makes nothing of the numbers in them."""
    names = {parameter.name for parameter in function.parameters}
    return "is_native(*fh)" if "fh" in names else str("op" not in names).lower()


def blocks_of(binding: Binding, function: Function, buffer: Argument) -> str:
    if blocks := entry_for(binding, "blocks", function, buffer):
        return blocks
    kind = buffer.parameter.kind.name
    if kind not in BLOCK_FINDERS:
        raise TableError(f"{function.name}: [blocks] has no entry for {buffer.name}")
    peers = entry_for(binding, "peers", function, buffer) or "one_if(true)"
    return f"{BLOCK_FINDERS[kind]}({peers}, {', '.join(buffer.parameter.parts)})"
