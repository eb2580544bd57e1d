"""Whether a table's first column names its rows: one rule for every format."""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError

_UNNAMED = re.compile(r"(Unnamed: \d+(\.\d+)?|\.\.\.\d+|__index_level_\d+__)?")
_IDENTIFIER = re.compile(
    r"(sample|subject|patient|participant|respondent|gene|probe|row|case|cell|entrez|record|obs|#?otu)?"
    r"[ _.]?id|sample|subject|gene|name|index|row[ _.]?names?|entrez(gene)?",
    re.IGNORECASE,
)
# Whole numbers in the first column are compared with this many columns.
COMPARED_COLUMNS = 50


def is_unnamed(name: object) -> bool:
    """Whether a column's name is empty, or one that pandas or R made up for a column without one."""
    return isinstance(name, str) and _UNNAMED.fullmatch(name) is not None


def is_identifier(name: object) -> bool:
    """Whether a column's name is one like ``id`` or ``sample``."""
    return _IDENTIFIER.fullmatch(str(name)) is not None


def fractional(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """For each column, whether it has a number that is not whole."""
    return np.asarray((np.isfinite(values) & (values != np.rint(values))).any(axis=0))


def are_row_names(
    name: object,
    numbers: NDArray[np.float64],
    *,
    is_text: bool,
    is_distinct: Callable[[], bool],
    transpose: bool,
) -> bool:
    """Whether the first column names the rows. It is an error if its numbers leave a doubt.

    `name` is its header, or None if the file has none. `numbers` are the first columns, with NaN for text.
    """
    if numbers.shape[1] < 2:
        return False
    if is_unnamed(name):
        return True
    if is_text:
        return transpose or is_distinct()
    column, others = numbers[:, 0], numbers[:, 1:]
    if not ((column == np.rint(column)).all() and np.unique(column).size == column.size):
        return False
    if name is not None and is_identifier(name):
        return True
    if name == "X" and (column == np.arange(1, len(column) + 1)).all():
        return True  # R's name for row numbers that it has written and read back
    if (name is not None and not transpose) or column.size < 3:
        return False
    steps = np.diff(column)
    if (steps == 1).all() or (name is not None and fractional(others).all()):
        return True
    if (steps > 0).all() or fractional(others).all() or column.min() > np.nanmax(others, initial=0):
        raise DataError(
            "the first column holds distinct whole numbers, which may be names or data; say which with "
            "row_names=True or row_names=False"
        )
    return False


def note_on_row_names(name: object, transpose: bool) -> list[str]:
    """What to report of a first column that was taken for names without being asked. An empty header asks."""
    if name == "":
        return []
    column = "The first column" if name is None else f"The column {name!r}"
    return [f"{column} of the file was taken for the names of the {'variables' if transpose else 'rows'}."]
