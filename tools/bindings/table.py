"""Reads the function table, and expands each entry into the C functions that it stands for."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from .model import Form, Function, Kind, Mode, Parameter, TableError

Kinds = Mapping[str, Kind]

ENTRY = re.compile(r"(?P<name>MPI_\w+)\((?P<parameters>.*)\)(?P<options>[^()]*)")
PARAMETER = re.compile(
    r"(?P<name>\w+)"
    r"(: ((?P<mode>out|inout|kept|freed) )?(?P<kind>\w+)(?P<deferred>\?)?"
    r"(\((?P<parts>[\w, ]+)\)|\[(?P<length>\w*)\])?)?"
)
COMMA_OUTSIDE_PARENTHESES = re.compile(r", (?![^(]*\))")
OPTIONS = {
    *("anytime", "collective", "endpoint", "front", "nonblocking"),
    *("persistent", "query", "returns", "shortcut", "synonym"),
}


def read_kinds(path: Path) -> dict[str, Kind]:
    return parse_kinds(tomllib.loads(path.read_text()))


def parse_kinds(table: Mapping[str, Any]) -> dict[str, Kind]:
    return {name: Kind(name=name, **keys) for name, keys in table.items()}


def read_chapter(api: Path, name: str, kinds: Kinds) -> list[Function]:
    """The functions of a chapter, which may have kinds of its own and a class to convert them."""
    functions, additions = api / "functions" / f"{name}.api", api / "kinds" / f"{name}.toml"
    if not additions.exists():
        return read_functions(functions, kinds)
    own = tomllib.loads(additions.read_text())
    kinds = {**kinds, **parse_kinds(own["kinds"])}
    return [replace(function, entry=own["entry"]) for function in read_functions(functions, kinds)]


def read_functions(path: Path, kinds: Kinds) -> list[Function]:
    functions: list[Function] = []
    for line, entry in entries(path.read_text()):
        try:
            functions += expand(entry, kinds)
        except TableError as error:
            raise TableError(f"{path}:{line}: {error}") from None
    return functions


def entries(text: str) -> Iterator[tuple[int, str]]:
    """Each entry on one line, with the number of the line that it starts on."""
    for match in re.finditer(r"^[^#\s].*(\n +\S.*)*", text, re.MULTILINE):
        yield text.count("\n", 0, match.start()) + 1, " ".join(match[0].split())


def expand(entry: str, kinds: Kinds) -> list[Function]:
    """The functions of one entry: every form, each followed by its `_c` twin if it has one."""
    function, options = parse_entry(entry, kinds)
    return [twin for form in forms(function, options, kinds) for twin in twins(form)]


def parse_entry(entry: str, kinds: Kinds) -> tuple[Function, dict[str, str]]:
    match = ENTRY.fullmatch(entry)
    if not match:
        raise TableError("an entry is MPI_Name(parameters) followed by options")
    options = {key: value for key, _, value in (o.partition("=") for o in match["options"].split())}
    if unknown := sorted(options.keys() - OPTIONS):
        raise TableError(f"there is no option '{unknown[0]}'")
    texts = COMMA_OUTSIDE_PARENTHESES.split(match["parameters"]) if match["parameters"] else []
    parameters = [parse_parameter(text, kinds) for text in texts if text != "..."]
    function = Function(
        name=match["name"],
        front=options.get("front", match["name"].removeprefix("MPI_").lower()),
        parameters=without_absorbed(parameters),
        returns=find_kind(options["returns"], kinds) if "returns" in options else None,
        variadic="..." in texts,
        anytime="anytime" in options,
        endpoint="endpoint" in options or "collective" in options,
        query="query" in options,
        shortcut="shortcut" in options,
        synonym=options.get("synonym"),
    )
    return function, options


def parse_parameter(text: str, kinds: Kinds) -> Parameter:
    match = PARAMETER.fullmatch(text)
    if not match:
        raise TableError(f"cannot read the parameter '{text}'")
    return Parameter(
        name=match["name"],
        kind=find_kind(match["kind"] or match["name"], kinds),
        mode=Mode(match["mode"] or "in"),
        deferred=bool(match["deferred"]),
        parts=tuple(match["parts"].split(", ")) if match["parts"] else (),
        length=match["length"],
    )


def find_kind(name: str, kinds: Kinds) -> Kind:
    if name not in kinds:
        raise TableError(f"there is no kind '{name}'")
    return kinds[name]


def without_absorbed(parameters: list[Parameter]) -> tuple[Parameter, ...]:
    """Marks the parameters that reach the front function as a part or the length of another."""
    absorbed = {part for p in parameters for part in p.parts}
    absorbed |= {p.length for p in parameters if p.length and not p.length.startswith("MPI_")}
    if missing := sorted(absorbed - {p.name for p in parameters}):
        raise TableError(f"there is no parameter '{missing[0]}'")
    return tuple(replace(p, passed=p.name not in absorbed) for p in parameters)


def forms(function: Function, options: Mapping[str, str], kinds: Kinds) -> Iterator[Function]:
    collective = "collective" in options
    if not collective and "nonblocking" not in options:
        yield function
        return
    yield replace(function, form=Form.BLOCKING)
    shared = [replace(p, declared=p.kind != kinds["status"]) for p in function.parameters]
    request = Parameter("request", kinds["request"], Mode.OUT)
    name = options.get("nonblocking") or "MPI_I" + function.name.removeprefix("MPI_").lower()
    yield replace(function, name=name, form=Form.NONBLOCKING, parameters=(*shared, request))
    if collective:
        shared.append(Parameter("info", kinds["hints"], passed=False))
    if collective or "persistent" in options:
        name = f"{function.name}_init"
        yield replace(function, name=name, form=Form.PERSISTENT, parameters=(*shared, request))


def twins(function: Function) -> Iterator[Function]:
    ordinary = (replace(p, declared=p.declared and bool(p.kind.c)) for p in function.parameters)
    yield replace(function, parameters=tuple(ordinary))
    if any(p.kind.large for p in function.parameters):
        yield replace(function, name=f"{function.name}_c", large=True, synonym=None)
