"""Reads api/fortran, and says which functions Fortran has and how their parameters look."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..model import Function, Parameter, TableError
from ..table import parse_kinds, read_chapter, read_functions, read_kinds

Table = Mapping[str, Any]


@dataclass(frozen=True)
class Form:
    """How a parameter is declared in Fortran, and passed on to C."""

    type: str
    shape: str | None = None
    c: str = "int"
    argument: str | None = None
    handle: str | None = None
    choice: bool = False
    cptr: bool = False
    intent: bool = True
    f08: Table | None = None

    def in_f08(self) -> "Form":
        return replace(self, **(self.f08 or {}))


@dataclass(frozen=True)
class Argument:
    parameter: Parameter
    form: Form
    c_type: str

    @property
    def name(self) -> str:
        # C avoids the name of one of its library's functions.
        return "index" if self.parameter.name == "indx" else self.parameter.name


@dataclass(frozen=True)
class Binding:
    table: Table
    forms: Mapping[str, Form]
    functions: Sequence[Function]
    callbacks: Sequence[Function]

    def is_in(self, function: Function, set_name: str) -> bool:
        name = plain_name(function).removeprefix("MPI_")
        return bool(re.fullmatch(self.table["functions"][set_name], name, re.VERBOSE))

    def in_f08(self, function: Function) -> bool:
        """A large form that Fortran cannot tell from the ordinary one is left out."""
        if self.is_in(function, "not_in_f08"):
            return False
        return not function.large or any(
            p.kind.large and p.kind.c != "MPI_Aint" for p in function.parameters
        )

    def arguments(self, function: Function, f08: bool, is_callback: bool = False) -> list[Argument]:
        chosen = self.table["callback_parameters"] if is_callback else {}
        arguments = []
        for parameter in (p for p in function.parameters if p.declared):
            c_type = (function.large and parameter.kind.large) or parameter.kind.c or ""
            keys = [chosen.get(parameter.name), parameter.kind.name]
            keys.append("procedure" if "_function" in c_type else c_type)
            form = next((self.forms[key] for key in keys if key in self.forms), None)
            if form is None:
                raise TableError(f"{function.name}: Fortran has no form for {parameter.name}")
            arguments.append(Argument(parameter, form.in_f08() if f08 else form, c_type))
        return arguments

    def result(self, function: Function) -> Form | None:
        """Of a function in Fortran's sense. The others are subroutines."""
        c_type = function.returns.c if function.returns else None
        return self.forms[c_type] if c_type and c_type != "void" else None

    def f08_name(self, function: Function) -> str:
        """The standard's name for the specific procedure."""
        has_buffer = any(argument.form.choice for argument in self.arguments(function, f08=True))
        return function.name + ("_f08ts" if has_buffer else "_f08")


def plain_name(function: Function) -> str:
    return function.name.removesuffix("_c") if function.large else function.name


def read_forms(table: Table) -> dict[str, Form]:
    keys_of = dict(table["forms"])
    for handle in table["handles"]:
        in_f08 = {"type": f"type(MPI_{handle})"}
        keys_of[f"MPI_{handle}"] = {"type": "integer", "f08": in_f08, "handle": handle}

    def resolved(name: str) -> dict[str, Any]:
        keys = dict(keys_of[name])
        return {**(resolved(keys.pop("like")) if "like" in keys else {}), **keys}

    return {name: Form(**resolved(name)) for name in keys_of}


def read_binding(api: Path, abi: Table) -> Binding:
    table = tomllib.loads((api / "fortran" / "forms.toml").read_text())
    common = read_kinds(api / "kinds.toml")
    chapters = sorted(path.stem for path in (api / "functions").glob("*.api"))
    in_c = [function for name in chapters for function in read_chapter(api, name, common)]
    kinds = {p.kind.name: p.kind for function in in_c for p in function.parameters}
    kinds |= common | parse_kinds(table["kinds"])
    own = read_functions(api / "fortran" / "functions.api", kinds)
    functions = {function.name: function for function in [*in_c, *own]}
    for name, target in abi.get("aliases", {}).items():
        if name in functions and target == f"{name}_c":
            functions[name] = replace(functions.pop(target), name=name)
        elif target in functions:
            functions[target] = replace(
                functions[target], aliases=(*functions[target].aliases, name)
            )

    everything = Binding(table, read_forms(table), [], [])
    callbacks = read_functions(api / "callbacks.api", common)
    return replace(
        everything,
        functions=[f for f in functions.values() if not everything.is_in(f, "absent")],
        callbacks=[f for f in callbacks if not everything.is_in(f, "absent")],
    )
