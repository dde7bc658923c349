"""Reads the table of one ABI. api/README.md explains the terms."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .model import Function

Table = Mapping[str, Any]


@dataclass(frozen=True)
class Object:
    """An exported array of int, whose address is a predefined handle."""

    symbol: str
    c_type: str
    number: int
    length: int


def read_abi(api: Path, name: str) -> Table:
    return tomllib.loads((api / "abi" / f"{name}.toml").read_text())


def members(group: Table) -> Table:
    return {name: value for name, value in group.items() if name.startswith("MPI_")}


def number_of(value: int | Table) -> int:
    return value if isinstance(value, int) else int(value["value"])


def handle_groups(abi: Table) -> dict[str, Table]:
    """By the type of their handles."""
    return {group["type"]: group for group in abi["constants"].values() if "type" in group}


def objects(abi: Table) -> Iterator[Object]:
    groups = handle_groups(abi)
    for group in abi["constants"].values():
        for value in members(group).values():
            if isinstance(value, dict) and "object" in value:
                c_type = value.get("type") or group["type"]
                length = groups[c_type]["object_bytes"] // 4
                yield Object(value["object"], c_type, value["value"], length)


def with_aliases(functions: Sequence[Function], abi: Table) -> list[Function]:
    """An alias takes the place of the function that has its name, if one has."""
    aliases: Mapping[str, str] = abi.get("aliases", {})
    return [
        replace(f, aliases=tuple(name for name, target in aliases.items() if target == f.name))
        for f in functions
        if f.name not in aliases
    ]
