"""Keeping users' text from being run by a spreadsheet."""

import re
from typing import TypeVar

_Cell = TypeVar("_Cell")

# A spreadsheet would run such text as a formula, unless it is a plain number. An apostrophe keeps it text.
_FORMULA = re.compile(r"'*+\s*+(?:[=@]|[-+](?![0-9.]*+\Z))")


def guarded(cell: _Cell) -> _Cell | str:
    """A cell that a spreadsheet will show as it is."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    """The inverse of `guarded`."""
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell
