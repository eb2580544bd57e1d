"""Delimited text: how its cells are written, its first rows, and all its numbers."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from .._core import tables
from ..errors import DataError
from ..runtime import Job

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MISSING = ("", "NA", "N/A", "n/a", "na", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", ".", "?", "*")
COMMENT_MARKS = ("#", "//", "!")

_SEPARATORS = "\t;,|"
_NUMBER = re.compile(
    r"[-+\u2212]?(?:(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)", re.I
)
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
# The dialect is judged from the start of the first lines.
_SAMPLE_LINES, _SAMPLE_WIDTH = 100, 200


class Row(NamedTuple):
    """A row's cells without the empty ones at its end, and the line on which it ends."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class Dialect:
    """How cells are written. A space as the separator stands for any run of blanks."""

    separator: str
    decimal: str
    missing: tuple[str, ...] = MISSING


class Cells(NamedTuple):
    """Rows of any lengths, laid end to end. `values` is NaN where a cell is missing or a word."""

    values: NDArray[np.float64]
    lengths: NDArray[np.int64]
    lines: NDArray[np.int64]
    first_cells: str
    word_places: NDArray[np.int64]
    word_codes: NDArray[np.int64]
    words: list[str]

    def first(self) -> list[str]:
        """Each row's first cell, as written."""
        return self.first_cells.split("\0")[:-1]

    def last(self) -> str:
        """The last row's first cell."""
        return self.first_cells[self.first_cells.rfind("\0", 0, -1) + 1 : -1]

    def without_last_row(self) -> Cells:
        end = len(self.values) - int(self.lengths[-1])
        kept, first = self.word_places < end, self.first_cells[: -len(self.last()) - 1]
        rows = self.values[:end], self.lengths[:-1], self.lines[:-1], first
        return Cells(*rows, self.word_places[kept], self.word_codes[kept], self.words)


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with either decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number nor a missing value."""
    return cell not in MISSING and not is_number(cell)


def is_comment(row: Row) -> bool:
    """Whether a row is a comment. ``#1,0.5`` and ``#N/A,0.5`` are data."""
    first = row.cells[0]
    if first == "#" or first.startswith(("# ", "//")):
        return True
    return first.startswith(COMMENT_MARKS) and not any(map(is_number, row.cells))


def uncommented(row: Row, table: Delimited) -> list[str]:
    """A comment's cells, for a header that is written as one."""
    first = row.cells[0].lstrip("#/! ")
    return [first, *row.cells[1:]] if first or table.dialect.separator != " " else row.cells[1:]


class Delimited:
    """Delimited text, whose separator and decimal mark are found unless they are given."""

    def __init__(self, text: str, separator: str | None = None, decimal: str | None = None) -> None:
        if separator is not None and not (len(separator) == 1 and separator.isascii()):
            raise DataError(f"the separator must be one ASCII character, not {separator!r}")
        if decimal not in (None, ".", ","):
            raise DataError(f"the decimal mark must be '.' or ',', not {decimal!r}")
        lines = (line[:_SAMPLE_WIDTH] for line in _lines(text) if line.strip())
        sample = list(islice((line for line in lines if not line.startswith(COMMENT_MARKS)), _SAMPLE_LINES))
        separator = separator or _separator(sample)
        self.text = text.replace("\t", " ") if separator == " " else text
        self.dialect = Dialect(separator, decimal or _decimal_mark(_split_all(sample, separator), separator))

    def rows(self, skip: int = 0, *, trim: bool = True) -> Iterator[Row]:
        """The rows that are not empty, after the first `skip` lines. Cells lose outer blanks if `trim`."""
        lines = islice(_lines(self.text), skip, None)
        reader = csv.reader(lines, delimiter=self.dialect.separator, skipinitialspace=True)
        try:
            for cells in reader:
                if trim:
                    cells = list(map(str.strip, cells))
                while cells and not cells[-1].strip():
                    cells.pop()
                if cells:
                    yield Row(skip + reader.line_num, cells)
        except csv.Error as cause:
            raise DataError(f"line {skip + reader.line_num}: {cause}; is a quote left open?") from None

    def line(self, number: int) -> str:
        """A line as it is written, without the spaces at its end."""
        return next(islice(_lines(self.text), number - 1, None)).rstrip(" \n")

    def cells(self, skip: int, width: int) -> Cells:
        """All rows after `skip` lines, without comments, empty rows, and empty cells past `width`."""
        with Job(()) as job:
            return Cells(*tables.split(job, self.text, skip, self.dialect, width))


def _lines(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def _split_all(lines: list[str], separator: str) -> list[list[str]]:
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    rows = (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines)
    return [[cell.strip() for cell in row] for row in rows]


def _separator(lines: list[str]) -> str:
    """The mark that splits most lines and frees the most numbers; blanks if numbers are still left joined."""
    splits = {mark: _split_all(lines, mark) for mark in _SEPARATORS if any(mark in line for line in lines)}
    marks = [mark for mark, rows in splits.items() if 2 * sum(len(row) > 1 for row in rows) >= len(rows)]
    if not marks:
        return " " if any(len(line.split()) > 1 for line in lines[-1:]) else ","
    best = (
        marks[0]
        if len(marks) == 1
        else max(marks, key=lambda mark: sum(is_number(cell) for row in splits[mark][-20:] for cell in row))
    )
    if best == ";":
        return best
    blank_parted = (cell.split() for row in splits[best] for cell in row if " " in cell)
    return " " if any(all(map(is_number, parts)) for parts in blank_parted) else best


def _decimal_mark(rows: list[list[str]], separator: str) -> str:
    if not any("," in cell for row in rows for cell in row):
        return "."
    numbers = [cell for row in rows for cell in row if ("," in cell or "." in cell) and is_number(cell)]
    commas = [cell for cell in numbers if "," in cell]
    undecided = separator != ";" and all(map(_THOUSANDS.fullmatch, commas))
    return "," if 2 * len(commas) > len(numbers) and not undecided else "."
