"""What the function table says, once it is read. api/README.md explains the terms."""

from dataclasses import dataclass
from enum import Enum


class TableError(Exception):
    """A mistake in one of the tables."""


class Mode(Enum):
    IN = "in"
    OUT = "out"
    INOUT = "inout"
    KEPT = "kept"
    FREED = "freed"


class Form(Enum):
    BLOCKING = "blocking"
    NONBLOCKING = "nonblocking"
    PERSISTENT = "persistent"


@dataclass(frozen=True)
class Kind:
    c: str | None = None
    large: str | None = None
    convert: str = "plain"
    address: bool = False
    first: bool = False
    reserved: bool = False
    cleared: bool = False
    row: int | None = None
    name: str = ""


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Kind
    mode: Mode = Mode.IN
    deferred: bool = False
    parts: tuple[str, ...] = ()
    length: str | None = None  # None for a scalar, and empty if only the front function knows it.
    declared: bool = True  # False if this form of the function lacks the parameter.
    passed: bool = True  # False if the front function lacks it.

    @property
    def is_scalar(self) -> bool:
        return self.length is None and not self.kind.address

    @property
    def is_result(self) -> bool:
        """Whether the front function returns the value, for the entry point to store."""
        return self.is_scalar and self.mode in (Mode.OUT, Mode.INOUT)


@dataclass(frozen=True)
class Function:
    """One C function: an entry of the table in one form, with ordinary or large counts."""

    name: str
    front: str
    parameters: tuple[Parameter, ...]
    returns: Kind | None = None  # None for an error code.
    variadic: bool = False
    anytime: bool = False
    endpoint: bool = False
    query: bool = False
    shortcut: bool = False
    entry: str = "Entry"
    form: Form | None = None
    large: bool = False
    synonym: str | None = None
    aliases: tuple[str, ...] = ()  # Further names, in one ABI.
