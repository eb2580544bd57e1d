"""Keeping users' text from being run by a spreadsheet."""

import re
from typing import TypeVar

_Cell = TypeVar("_Cell")

# A spreadsheet would run such text as a formula, unless it is a plain number. An apostrophe keeps it text.
_FORMULA = re.compile(r"'*+\s*+(?:[=@]|[-+](?![0-9.]*+\Z))")
# The labels of an edge table are read by this narrower rule, as release 0.1.0 wrote them, unless the table
# says otherwise. It leaves out a sign before a plain word, so there ``'-dose`` keeps its apostrophe.
_OPERATION = re.compile(r"'*+\s*+(?:[=@]|[-+].*[(|!*+])", re.DOTALL)


def guarded(cell: _Cell) -> _Cell | str:
    """A cell that a spreadsheet will show as it is."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    """The inverse of `guarded`."""
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def is_signed_word(text: str) -> bool:
    """Whether the text is one like ``-dose`` or ``'-dose``, on which the two rules differ."""
    return _FORMULA.match(text) is not None and _OPERATION.match(text) is None
