"""Square and triangular tables, whose rows and columns are the same variables."""

import re
from collections import Counter
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError, listing
from ..runtime import afford
from .access import FilePath, suffix
from .delimited import Cells, Delimited, Row, is_comment, is_number, is_word, uncommented
from .tables import load_array
from .workbooks import table_text

_MOST_TITLES = 50


class Square(NamedTuple):
    """A matrix, its variables' names, and the sample size that stood above it."""

    matrix: NDArray[np.float64]
    names: list[str] | None
    n: int | None


def read_square(path: FilePath, encoding: str = "utf-8", sheet: str | int | None = None) -> Square:
    """The matrix in a file. A triangle is mirrored."""
    if suffix(path) == ".npy":
        return Square(load_array(path), None, None)
    table = Delimited(table_text(path, encoding, sheet))
    above, first = _rows_above(table)
    n = next((int(row.cells[0]) for row in above if _is_count(row)), None)
    cells = table.cells(above[-1].line if above else 0, 0)
    header = above[-1].cells if above and not _is_count(above[-1]) else None
    if header and is_comment(above[-1]):
        header = (
            uncommented(above[-1], table) if len(uncommented(above[-1], table)) == len(first.cells) else None
        )
    numbered = sum(map(is_number, first.cells))
    if 1 < numbered == len(cells.lines) - 1 and not (header and len(header) >= numbered):
        header, cells = first.cells, table.cells(first.line, 0)
    labels, numbers, counts = _labels_and_numbers(cells)
    if (
        header
        and len(header) - len(counts) in (0, 1)
        and counts.max() == len(counts) + 1
        and counts.min() > 1
    ):
        # Each row has one number too many, which is its name or its position.
        numbers, counts = np.delete(numbers, np.cumsum(counts) - counts), counts - 1
        header = header[-len(counts) :]
        labels = cells.first() if set(cells.first()) == set(header) else None
    if n is not None and header and len(header) == 1:
        header = header[0].split()  # Tetrad parts names at any blanks
    matrix = _filled(numbers, counts, cells)
    names = _names(header, labels, len(matrix))
    if names and labels and names != labels:
        if (counts != len(matrix)).any():
            raise DataError("the rows of a triangle must be in the order of its columns")
        place = {label: row for row, label in enumerate(labels)}
        matrix = matrix[[place[name] for name in names]]
    return Square(matrix, names, n)


def _is_count(row: Row) -> bool:
    return len(row.cells) == 1 and re.fullmatch("[0-9]{1,18}", row.cells[0]) is not None


def _is_prose(row: Row) -> bool:
    numbers = sum(map(is_number, row.cells))
    return is_comment(row) or not numbers or sum(map(is_word, row.cells[1:])) > numbers


def _rows_above(table: Delimited) -> tuple[list[Row], Row]:
    """The titles, the sample size and a header of words; and the first row of numbers."""
    above: list[Row] = []
    rows = chain(islice(table.rows(), _MOST_TITLES), [Row(0, ["0", "0"])])
    for row, following in pairwise(rows):
        starts_triangle = len(following.cells) == 2 and not _is_prose(following)
        is_size = _is_count(row) and not starts_triangle and not any(map(_is_count, above))
        if not (is_size or _is_prose(row)):
            plain = [row for row in above if not is_comment(row)]
            return plain if plain and len(plain[-1].cells) > 1 else above, row
        above.append(row)
    raise DataError("it holds no matrix")


def _labels_and_numbers(cells: Cells) -> tuple[list[str] | None, NDArray[np.float64], NDArray[np.int64]]:
    """The rows' names, all numbers in order, and how many each row has."""
    if not cells.lengths.size:
        raise DataError("it holds no matrix")
    starts = np.cumsum(cells.lengths) - cells.lengths
    labeled = np.isin(starts, cells.word_places)
    stray = np.flatnonzero(~np.isin(cells.word_places, starts))
    if stray.size or 0 < 2 * labeled.sum() < len(starts):
        at = stray[0] if stray.size else 0
        line = cells.lines[np.searchsorted(starts, cells.word_places[at], side="right") - 1]
        raise DataError(
            f"line {line} has {cells.words[cells.word_codes[at]][:60]!r} where a number should be"
        )
    present = ~np.isnan(cells.values)
    if labeled.any():
        present[starts] = False
    counts = np.add.reduceat(present, starts, dtype=np.int64)
    return cells.first() if labeled.any() else None, cells.values[present], counts


def _filled(numbers: NDArray[np.float64], counts: NDArray[np.int64], cells: Cells) -> NDArray[np.float64]:
    p = len(counts)
    shapes = [np.full(p, p), np.arange(1, p + 1), np.arange(p, 0, -1)]
    nearest = max(range(3), key=lambda shape: (counts == shapes[shape]).sum())
    if (wrong := np.flatnonzero(counts != shapes[nearest])).size:
        raise DataError(
            f"line {cells.lines[wrong[0]]} has {counts[wrong[0]]} numbers, not {shapes[nearest][wrong[0]]}; "
            f"its {p} rows must make a square, or a triangle with its diagonal"
        )
    if nearest == 0:
        return numbers.reshape(p, p)
    afford(9 * p * p, "the matrix", "use fewer variables")
    triangle = np.tri(p, dtype=bool) if nearest == 1 else np.tri(p, dtype=bool).T
    matrix = np.empty((p, p))
    matrix[triangle] = matrix.T[triangle] = numbers
    return matrix


def _names(header: list[str] | None, labels: list[str] | None, p: int) -> list[str] | None:
    if header and len(header) == p + 1 and (labels or not header[0]):
        header = header[1:]
    if header and len(header) != p:
        if len(header) > 1 and not labels:
            raise DataError(f"it has {len(header)} names for {p} rows")
        header = None  # a title
    if header and labels and set(header) != set(labels):
        raise DataError(f"{listing(sorted(set(header) ^ set(labels)))} name a row or a column, but not both")
    names = header or labels
    if repeated := [name for name, count in Counter(names or ()).items() if count > 1]:
        raise DataError(f"more than one variable is named {listing(repeated)}")
    return names
