"""What a cell or a row of a table is, whether it comes from text or from a spreadsheet."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from string import ascii_lowercase
from typing import TYPE_CHECKING, NamedTuple

from .._core import tables

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MISSING = frozenset(
    [
        *("", "NA", "N/A", "n/a", "na", "NULL", "null", "<NA>", "\\N", ".", "?", "*"),
        *("#N/A", "#NULL!", "#DIV/0!", "#NUM!", "#VALUE!", "#REF!", "#NAME?"),  # spreadsheets and SPSS
        *(f".{letter}" for letter in ascii_lowercase),  # Stata
    ]
)
COMMENT_MARKS = ("#", "//", "!")
# The header of an OTU table starts like a comment.
OTU_HEADER = "#otu id"
# A header or a first row of numbers is looked for in this many lines.
MOST_TITLES = 50

# The one grammar of numbers: `number(cell, decimal)` is the value, NaN for "nan", or else None.
number = tables.number


def either_number(cell: str) -> float | None:
    """A cell's value with either decimal mark."""
    return number(cell, "," if "," in cell else ".")


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with either decimal mark."""
    value = either_number(cell)
    return value is not None and value == value


def starts_like_comment(text: str) -> bool:
    """Whether a line, or its first cell, has a comment's mark."""
    return text.startswith(COMMENT_MARKS) and text[: len(OTU_HEADER)].lower() != OTU_HEADER


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number nor a missing value."""
    return cell not in MISSING and either_number(cell) is None


class Row(NamedTuple):
    """A row's cells without the empty ones at its end, and the line on which it ends."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class Dialect:
    """How cells are written. A space as the separator stands for any run of blanks."""

    separator: str
    decimal: str
    # The words that stand for a missing value.
    missing: frozenset[str]
    # Whether rows that start with a comment mark are comments. None leaves it to each row's look.
    comments: bool | None


class Cells(NamedTuple):
    """Rows of any lengths, laid end to end. `values` is NaN where a cell is missing or a word."""

    values: NDArray[np.float64]
    lengths: NDArray[np.int64]
    lines: NDArray[np.int64]
    # Each row's first cell as written, with a NUL after it.
    first_cells: str
    # The places in `values` that hold a word, and that word's place in `words`.
    word_places: NDArray[np.int64]
    word_codes: NDArray[np.int64]
    words: list[str]

    def first(self) -> list[str]:
        """Each row's first cell, as written."""
        return self.first_cells.split("\0")[:-1]

    def last(self, count: int) -> list[str]:
        """The first cells of the last rows."""
        return self.first_cells.rsplit("\0", count + 1)[-count - 1 : -1]

    def starts(self) -> NDArray[np.int64]:
        """The place in `values` of each row's first cell."""
        starts: NDArray[np.int64] = self.lengths.cumsum() - self.lengths
        return starts

    def without_thousands_marks(self, decimal: str) -> Cells:
        """With the words as numbers in which the other mark, a blank or an apostrophe parts the thousands."""
        import numpy as np

        mark = re.compile(f"[{',' if decimal == '.' else '.'}\\s'\u2019]")
        grouped = re.compile(rf"[-+\u2212]?[1-9]\d{{0,2}}({mark.pattern}\d{{3}})+([{decimal}]\d+)?")
        numbers = [
            number(mark.sub("", word), decimal) if grouped.fullmatch(word) else None for word in self.words
        ]
        self.values[self.word_places] = np.array(numbers, dtype=float)[self.word_codes]
        stay = np.isnan(self.values[self.word_places])
        return self._replace(word_places=self.word_places[stay], word_codes=self.word_codes[stay])

    def without(self, rows: Sequence[int]) -> Cells:
        """The cells of the other rows."""
        import numpy as np

        if not rows:
            return self
        kept = np.ones(len(self.lengths), dtype=bool)
        kept[list(rows)] = False
        first = "".join(f"{cell}\0" for cell, keep in zip(self.first(), kept.tolist(), strict=True) if keep)
        row_of_word = np.searchsorted(self.starts(), self.word_places, side="right") - 1
        removed_before = np.cumsum(np.where(kept, 0, self.lengths))
        places = (self.word_places - removed_before[row_of_word])[kept[row_of_word]]
        values, codes = self.values[kept.repeat(self.lengths)], self.word_codes[kept[row_of_word]]
        return Cells(values, self.lengths[kept], self.lines[kept], first, places, codes, self.words)


class Table(ABC):
    """Rows of cells, of which it is not yet known which are titles, names or data."""

    dialect: Dialect

    @abstractmethod
    def rows(self, skip: int = 0) -> Iterator[Row]:
        """The rows that are not empty, after the first `skip` lines, as text."""

    @abstractmethod
    def cells(self, skip: int, width: int, margin: int = 0) -> Cells:
        """The rows that are not empty, after the first `skip` lines, as numbers and words.

        Each loses up to `margin` empty cells at its start, and then the empty cells past `width`.
        """

    @abstractmethod
    def ends_in_text(self, row: Row) -> bool:
        """Whether a row's last cell is marked as text, whatever it looks like."""

    @abstractmethod
    def ends_in_gap(self, row: Row) -> bool:
        """Whether an empty cell follows the row's last one."""

    def is_comment(self, row: Row) -> bool:
        """Whether a row is a comment."""
        return row.cells[0].startswith(COMMENT_MARKS) and self._is_comment(
            row.cells[0], any(map(is_number, row.cells))
        )

    def comments(self, cells: Cells) -> list[int]:
        """The positions of the rows that are comments."""
        import numpy as np

        first_cells = "\0" + cells.first_cells
        if not any("\0" + mark in first_cells for mark in COMMENT_MARKS):
            return []
        has_numbers = np.logical_or.reduceat(~np.isnan(cells.values), cells.starts()).tolist()
        return [row for row, first in enumerate(cells.first()) if self._is_comment(first, has_numbers[row])]

    def _is_comment(self, first: str, has_numbers: bool) -> bool:
        """By their look, ``# 1,0.5`` and ``#note`` are comments, and ``#1,0.5`` and ``#N/A,0.5`` are data."""
        if not starts_like_comment(first) or first in self.dialect.missing:
            return False
        if self.dialect.comments is not None:
            return self.dialect.comments
        return first == "#" or first.startswith(("# ", "//")) or not has_numbers

    def uncommented(self, row: Row) -> list[str]:
        """A comment's cells, for a header that is written as one."""
        first = row.cells[0].lstrip("#/! ")
        return [first, *row.cells[1:]] if first or self.dialect.separator != " " else row.cells[1:]
