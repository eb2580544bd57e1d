"""Square and triangular tables, whose rows and columns are the same variables."""

import re
from collections import Counter
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError, listing
from ..runtime import afford
from .access import FilePath, load_array, read_text, suffix
from .cells import MOST_TITLES, Cells, Row, Table, is_number, is_word
from .delimited import Delimited
from .workbooks import Sheet, is_workbook

# Tetrad lets knowledge follow a covariance matrix, after this line.
KNOWLEDGE_LINE = re.compile(r"^[^\S\n]*/knowledge\b(.*)", re.MULTILINE | re.IGNORECASE)


class Square(NamedTuple):
    """A matrix, its variables' names, and the sample size that stood above it."""

    matrix: NDArray[np.float64]
    names: list[str] | None
    n: int | None
    # The cell above the names of the rows.
    corner: str = ""


def read_square(path: FilePath, encoding: str = "utf-8", sheet: str | int | None = None) -> Square:
    """The matrix in a file. A triangle is mirrored."""
    if suffix(path) == ".npy":
        return Square(load_array(path), None, None)
    table = Sheet(path, sheet) if is_workbook(path) else _without_knowledge(read_text(path, encoding))
    return _named_alike(table) or _read_any_layout(table)


def states_sample_size(start: str) -> bool:
    """Whether a text starts as Tetrad's covariances do: a sample size, names, then a first row."""
    table = Delimited(start, " ")
    rows = list(islice((row for row in table.rows() if not table.is_comment(row)), 3))
    if rows and rows[0].cells[0].lower() == "/covariance":
        return True
    if len(rows) < 3 or not _is_count(rows[0]):
        return False
    return (
        is_word(rows[1].cells[0])
        and len(rows[2].cells) in (1, len(rows[1].cells))
        and is_number(rows[2].cells[0])
    )


def _without_knowledge(text: str) -> Delimited:
    found = KNOWLEDGE_LINE.search(text) if "/" in text else None
    return Delimited(text[: found.start()] if found else text)


def _body(table: Table, skip: int) -> Cells:
    cells = table.cells(skip, 0)
    return cells.without(table.comments(cells))


def _named_alike(table: Table) -> Square | None:
    """A full square whose rows repeat its header, after a corner. Its names may then look like anything."""
    rows = list(islice(table.rows(), 2))
    if len(rows) < 2 or is_number(rows[0].cells[0]) or rows[0].cells[1:2] != rows[1].cells[:1]:
        return None
    (corner, *names), cells = rows[0].cells, _body(table, rows[0].line)
    if cells.first() != names or (cells.lengths != len(names) + 1).any():
        return None
    matrix = cells.values.reshape(len(names), -1)[:, 1:]
    return None if np.isnan(matrix).any() else Square(matrix, _names(names, None, len(names)), None, corner)


def _read_any_layout(table: Table) -> Square:
    above, first = _rows_above(table)
    n = next((int(row.cells[0]) for row in above if _is_count(row)), None)
    cells = _body(table, above[-1].line if above else 0)
    header = above[-1].cells if above and not _is_count(above[-1]) else None
    if header and table.is_comment(above[-1]):
        header = table.uncommented(above[-1])
        if len(header) != len(first.cells):
            header = None
    numbers_in_first = sum(map(is_number, first.cells))
    if 1 < numbers_in_first == len(cells.lines) - 1 and not (header and len(header) >= numbers_in_first):
        # One row more than a square has: the first is a header of numbers.
        header, cells = first.cells, _body(table, first.line)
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


def _is_prose(table: Table, row: Row) -> bool:
    numbers = sum(map(is_number, row.cells))
    return table.is_comment(row) or not numbers or sum(map(is_word, row.cells[1:])) > numbers


def _rows_above(table: Table) -> tuple[list[Row], Row]:
    """The titles, the sample size and a header of words; and the first row of numbers."""
    above: list[Row] = []
    rows = chain(islice(table.rows(), MOST_TITLES), [Row(0, ["0", "0"])])
    for row, following in pairwise(rows):
        starts_triangle = len(following.cells) == 2 and not _is_prose(table, following)
        is_size = _is_count(row) and not starts_triangle and not any(map(_is_count, above))
        if not (is_size or _is_prose(table, row)):
            plain = [row for row in above if not table.is_comment(row)]
            return plain if plain and len(plain[-1].cells) > 1 else above, row
        above.append(row)
    raise DataError("it holds no matrix")


def _labels_and_numbers(cells: Cells) -> tuple[list[str] | None, NDArray[np.float64], NDArray[np.int64]]:
    """The rows' names, all numbers in order, and how many each row has."""
    if not cells.lengths.size:
        raise DataError("it holds no matrix")
    starts = cells.starts()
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
