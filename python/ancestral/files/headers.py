"""Where a table starts, and which of its outer rows and columns are not data."""

import re
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError
from .delimited import Delimited, Row, is_comment, is_number, is_word, uncommented

# The layout is judged from this many cells, so that a wide table is not split twice. A row of words
# counts as a short one, and no row as shorter.
_HEAD_CELLS, _CELLS_PER_ROW = 6_000, 100
_UNNAMED = re.compile(r"(Unnamed: \d+(\.\d+)?|\.\.\.\d+|__index_level_\d+__)?")
_IDENTIFIER = re.compile(
    r"(?i:(sample|subject|patient|participant|gene|probe|row|case|cell|entrez|record|obs)?[ _.]?id"
    r"|sample|subject|gene|name|index|row[ _.]?names?|entrez(gene)?)"
)
_TOTAL = re.compile(r"(grand |column )?(?:totals?|sum|(mean|average)):?", re.I)


class Start(NamedTuple):
    """A table's first row, the line before it, the columns in use, and whether it is a header, if known."""

    row: Row
    before: int
    width: int
    header: bool | None


def is_unnamed(name: object) -> bool:
    """Whether a column's name is empty, or one that pandas or R made up for a column without one."""
    return isinstance(name, str) and _UNNAMED.fullmatch(name) is not None


def find_start(table: Delimited, skip: int | None, header: bool | None) -> Start:
    """The first row after `skip` lines, or by default after any comments and titles."""
    rows = _head(table, skip or 0)
    body = [row for row in rows if not is_comment(row)]
    if not body:
        raise DataError("it holds no table")
    width = max(len(row.cells) for row in body[len(body) // 2 :])
    at = 0
    while skip is None and at + 1 < len(body) and _is_title(body[at], body[at + 1 :], width):
        at += 1
    first = body[at]
    above = rows[rows.index(first) - 1] if rows[0] is not first else None
    if header is None:
        header = _is_header(first, body[at + 1 :]) or _only_one_quoted(table, first, body[at + 1 :]) or None
    if (
        above
        and header is not False
        and any(map(is_number, first.cells))
        and not _heads_numbers(first, body[at + 1 :])
    ):
        names = uncommented(above, table)
        if is_comment(above) and len(names) == width:  # as numpy.savetxt writes a header
            return Start(Row(above.line, names), above.line - 1, width, True)
        if not is_comment(above) and any(map(is_number, above.cells)):
            raise DataError(f"line {above.line} may be a title or an incomplete row; say which with skip=")
    before = above.line if above else skip or 0
    return Start(first, before, max(width, len(first.cells)), header)


def _head(table: Delimited, skip: int) -> list[Row]:
    rows: list[Row] = []
    cells = 0
    for row in table.rows(skip):
        rows.append(row)
        if not is_comment(row):
            numeric = any(map(is_number, islice(row.cells, _CELLS_PER_ROW)))
            cells += max(len(row.cells) * numeric, _CELLS_PER_ROW)
            if cells > _HEAD_CELLS and len(rows) > 2:
                break
    return rows


def _is_title(row: Row, below: list[Row], width: int) -> bool:
    """Whether a row stands above the table, and is not its header or first observation."""
    filled = [cell for cell in row.cells if cell]
    if is_word(filled[0]) and len(filled) < width - 1 and len(filled) <= max(2, width // 2):
        return True
    if len(filled) == width or (len(filled) == width - 1 > 2):
        return False
    return not any(map(is_number, below[0].cells)) and _heads_numbers(below[0], below[1:])


def _under(column: int, below: list[Row]) -> list[str]:
    return [row.cells[column] for row in below if column < len(row.cells)]


def _heads_numbers(row: Row, below: list[Row]) -> bool:
    """Whether a row has a word above a column of numbers."""
    columns = (_under(j, below) for j, cell in enumerate(row.cells) if is_word(cell))
    return any(any(map(is_number, under)) and not any(map(is_word, under)) for under in columns)


def _is_header(first: Row, below: list[Row]) -> bool | None:
    """Whether the first row's words make it a header. None leaves that to its numbers."""
    words = list(filter(is_word, first.cells))
    numbers = list(filter(is_number, first.cells)) if len(words) < len(first.cells) else []
    if not words or _IDENTIFIER.fullmatch(first.cells[0]):
        return bool(words) or None
    if not numbers:
        if all(cell in _under(j, below) for j, cell in enumerate(first.cells)):
            raise _doubt(first.line)
        return True
    if not _heads_numbers(first, below):
        return None
    if sum(not number.isdigit() for number in numbers) > len(words):
        raise _doubt(first.line)
    return True


def _only_one_quoted(table: Delimited, first: Row, below: list[Row]) -> bool:
    """R and pandas put quotes around names, also those that look like numbers, and none around numbers."""
    return (
        bool(below)
        and is_number(first.cells[-1])
        and "," not in first.cells[-1]
        and [table.line(row.line).endswith('"') for row in (first, below[0])] == [True, False]
        and is_number(below[0].cells[-1])
    )


def _doubt(line: int) -> DataError:
    return DataError(f"line {line} may hold names or data; say which with header=True or header=False")


def numbers_are_names(row: NDArray[np.float64], below: NDArray[np.float64], line: int) -> bool:
    """Whether a first row of numbers is a header. It is an error if the rows below leave a doubt."""
    known = np.isfinite(row) & np.isfinite(below).any(axis=0)
    row, below = row[known], below[:, known]
    if not row.size:
        return False
    low, high = np.nanmin(below, axis=0), np.nanmax(below, axis=0)
    reach = np.maximum(high - low, (high.max() - low.min()) / len(below))
    strange = (row < low - 3 * reach) | (row > high + 3 * reach)
    whole = bool((row == np.rint(row)).all())
    steps = np.diff(row)
    counts = row.size > 1 and (steps == 1).all()
    distinct = np.unique(row).size == row.size
    if whole and distinct and fractional(below).all() and (strange.all() or (counts and row[0] == 0)):
        return True
    ordered = row.size > 4 and ((steps > 0).all() or (steps < 0).all())
    if counts or ordered or strange.mean() >= 0.5 or (whole and fractional(below).mean() >= 0.5):
        raise _doubt(line)
    return False


def fractional(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """For each column, whether it has a number that is not whole."""
    return np.asarray((np.isfinite(values) & (values != np.rint(values))).any(axis=0))


def numbers_are_row_names(name: object, values: NDArray[np.float64], *, transpose: bool) -> bool:
    """Whether a numeric first column names the rows. `name` is its header, or None if the file has none."""
    column = values[:, 0]
    if not ((column == np.rint(column)).all() and np.unique(column).size == column.size):
        return False
    if name is not None and _IDENTIFIER.fullmatch(str(name)):
        return True
    if name == "X" and (column == np.arange(1, len(column) + 1)).all():
        return True  # R's name for row numbers that it has written and read back
    if (name is not None and not transpose) or values.shape[1] < 2 or column.size < 3:
        return False
    steps = np.diff(column)
    if (steps == 1).all() or (name is not None and fractional(values[:, 1:]).all()):
        return True
    if (
        (steps > 0).all()
        or fractional(values[:, 1:]).all()
        or column.min() > np.nanmax(values[:, 1:], initial=0)
    ):
        raise DataError(
            "the first column holds distinct whole numbers, which may be names or data; say which with "
            "row_names=True or row_names=False"
        )
    return False


def is_total(label: str, values: NDArray[np.float64]) -> bool:
    """Whether the last row is the sum or the mean of the others, and its first cell, `label`, says so."""
    if not (named := _TOTAL.fullmatch(label)) or len(values) < 3:
        return False
    known = np.isfinite(values[-1]) & np.isfinite(values[:-1]).any(axis=0)
    above, last = values[:-1, known], values[-1, known]
    expected = (np.nanmean if named[2] else np.nansum)(above, axis=0)
    rounding = 0.01 * np.nanmax(abs(above), axis=0, initial=0) + 0.001 * abs(expected)
    return bool(known.any() and (abs(last - expected) <= rounding).all())
