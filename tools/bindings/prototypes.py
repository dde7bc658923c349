"""Spells functions in C."""

from .model import Function, Mode, Parameter

LINE_LENGTH = 100


def declaration(parameter: Parameter, large: bool) -> str:
    kind, name = parameter.kind, parameter.name
    c_type = (large and kind.large) or kind.c
    const = "const " if parameter.mode is Mode.IN else ""
    if kind.row:  # C does not convert int(*)[3] to const int(*)[3].
        return f"{c_type} {name}[][{kind.row}]"
    if parameter.length is not None:
        return f"{const}{c_type} {name}[]"
    if kind.address or parameter.mode is not Mode.IN:
        return f"{const}{c_type}* {name}"
    return f"{c_type} {name}"


def prototype(function: Function, prefix: str = "", qualifiers: str = "") -> str:
    """As in `int PMPI_Barrier(MPI_Comm comm)`, broken between parameters if it is long."""
    declared = [declaration(p, function.large) for p in function.parameters if p.declared]
    first, *others = [*declared, *["..."] * function.variadic] or ["void"]
    returned = function.returns.c if function.returns else "int"
    lines = [f"{qualifiers}{returned} {prefix}{function.name}({first}"]
    for text in others:
        if len(f"{lines[-1]}, {text});") > LINE_LENGTH:
            lines[-1] += ","
            lines.append(f"    {text}")
        else:
            lines[-1] += f", {text}"
    return "\n".join(lines) + ")"
