"""Writes what a generator makes."""

import sys
from collections.abc import Callable
from pathlib import Path

from .model import TableError


def write_output(path: Path, generate: Callable[[], str]) -> int:
    """Returns the exit status."""
    try:
        text = generate()
    except TableError as error:
        print(error, file=sys.stderr)
        return 1
    path.parent.mkdir(parents=True, exist_ok=True)
    # An output that keeps its date is not compiled again.
    if not path.exists() or path.read_text() != text:
        path.write_text(text)
    return 0
