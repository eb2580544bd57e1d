"""Delimited text as a frame of observations."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError
from ..labels import Label
from . import headers
from .delimited import Delimited, is_number

if TYPE_CHECKING:
    import pandas as pd

_DRESSED_NUMBER = re.compile(r"[-+\u2212(<>]?[$€£]?\d[\d.,\s']*(e[-+]?\d+)?[-%)€]?|#[A-Z/0]+[!?]", re.I)


class Grid:
    """A rectangle of numbers and words under an optional header. With `transpose`, its rows are variables."""

    def __init__(self, table: Delimited, skip: int | None, header: bool | None, transpose: bool) -> None:
        self._transpose = transpose
        start = headers.find_start(table, skip, header)
        names, header = start.row.cells, start.header
        if header is None:
            self._load(table, start.row.line, start.width)
            header = self._numbers_are_names(table, start)
        elif header:
            self._load(table, start.row.line, start.width)
        if not header:
            self._load(table, start.before, start.width)
        self.names: list[str] | None = self._aligned(names, start.row.line) if header else None

    def _load(self, table: Delimited, skip: int, width: int) -> None:
        cells = table.cells(skip, width)
        if not cells.lengths.size:
            raise DataError("it holds one row only, and no data under it")
        usual = int(np.bincount(cells.lengths).argmax())
        if (odd := np.flatnonzero(cells.lengths != usual)).size:
            raise DataError(
                f"line {cells.lines[odd[0]]} has {cells.lengths[odd[0]]} cells where most have {usual}; "
                f"mend or remove it (cells were split at {table.dialect.separator!r})"
            )
        if not self._transpose and headers.is_total(cells.last(), cells.values.reshape(-1, usual)):
            cells = cells.without_last_row()
        self.values = cells.values.reshape(-1, usual)
        self.lines, self._cells = cells.lines, cells
        vars(self).pop("first", None)
        self.word_rows, self.word_columns = np.divmod(cells.word_places, usual)
        self.words = np.array(cells.words, dtype=object)[cells.word_codes]

    @cached_property
    def first(self) -> list[str]:
        """Each row's first cell, as written."""
        return self._cells.first()

    def _first_are_distinct(self) -> bool:
        return len(set(self.first)) == len(self.first)

    def _first_may_be_names(self) -> bool:
        return not headers.fractional(self.values[:, :1]).any() and self._first_are_distinct()

    def _numbers_are_names(self, table: Delimited, start: headers.Start) -> bool:
        names, width = start.row.cells, self.values.shape[1]
        if len(names) == width - 1 and not table.line(start.row.line).endswith(table.dialect.separator):
            return True  # R leaves out the corner
        if not names[0] and all(names[1:]) and self._first_may_be_names():
            return True  # pandas leaves it empty
        numbers = [
            float(c.replace(",", ".").replace("\u2212", "-")) if is_number(c) else np.nan
            for c in names[:width]
        ]
        row = np.array(numbers + [np.nan] * (width - len(numbers)))
        return headers.numbers_are_names(row, self.values[:1000], start.row.line)

    def _aligned(self, names: list[str], line: int) -> list[str]:
        """A name for each column; R's `write.table` gives none to the column of row names."""
        width = self.values.shape[1]
        if len(names) == width - 1 and names[0] and self._first_may_be_names():
            return ["", *names]
        if len(names) > width:
            raise DataError(f"line {line} has {len(names)} names, but the rows under it have {width} cells")
        return names + [""] * (width - len(names))

    def _has_row_names(self) -> bool:
        if self.values.shape[1] < 2:
            return False
        name = self.names[0] if self.names else None
        if headers.is_unnamed(name):
            return True
        words = self.words[self.word_columns == 0]
        if not words.size:
            return headers.numbers_are_row_names(name, self.values[:, :50], transpose=self._transpose)
        if len(words) <= np.isfinite(self.values[:, 0]).sum() or all(map(_DRESSED_NUMBER.fullmatch, words)):
            return False
        return self._transpose or self._first_are_distinct()

    def frame(self, row_names: bool | None) -> pd.DataFrame:
        """The table as a frame with a column for each variable."""
        import pandas as pd

        if row_names is None:
            row_names = self._has_row_names()
        kept = self._kept_columns(row_names)
        whole = kept[-1] - kept[0] + 1 == len(kept)
        values = self.values[:, kept[0] : kept[-1] + 1] if whole else self.values[:, kept]
        across: Sequence[Label] = [self.names[j] for j in kept] if self.names else range(len(kept))
        down: Sequence[Label] = self.first if row_names else range(len(values))
        inside = np.isin(self.word_columns, kept)
        rows, columns = self.word_rows[inside], np.searchsorted(kept, self.word_columns[inside])
        lines, words = self.lines[rows], self.words[inside]
        if self._transpose:
            if row_names and "" in self.first:
                raise DataError(f"the variable on line {self.lines[self.first.index('')]} has no name")
            values, across, down, rows, columns = values.T, down, across, columns, rows
        frame = pd.DataFrame(values, index=pd.Index(down), columns=pd.Index(across), copy=False)
        if not words.size:
            return frame
        order = np.argsort(columns, kind="stable")
        text = {}
        for group in np.split(order, np.flatnonzero(np.diff(columns[order])) + 1):
            j = int(columns[group[0]])
            text[j] = _text_column(values[:, j], rows[group], words[group], lines[group], across[j])
        numeric = np.setdiff1d(np.arange(len(across)), list(text))
        parts = [pd.DataFrame(values[:, numeric], columns=numeric), pd.DataFrame(text).infer_objects()]
        return (
            pd.concat(parts, axis=1).sort_index(axis=1).set_axis(frame.index).set_axis(frame.columns, axis=1)
        )

    def _kept_columns(self, row_names: bool) -> list[int]:
        """The columns of data: not row names, not empty margins, not further indexes on the left."""
        kept: list[int] = []
        for j in range(row_names, self.values.shape[1]):
            if not self.names or not headers.is_unnamed(self.names[j]):
                kept.append(j)
            elif (kept or not row_names) and not self._is_empty(j):
                raise DataError(f"column {j + 1} has values but no name; name it or remove it")
        if not kept:
            raise DataError("it holds no data")
        return kept

    def _is_empty(self, column: int) -> bool:
        return bool(np.isnan(self.values[:, column]).all()) and column not in self.word_columns


def _text_column(
    numbers: NDArray[np.float64],
    rows: NDArray[np.int64],
    words: NDArray[np.object_],
    lines: NDArray[np.int64],
    name: Label,
) -> NDArray[Any]:
    """A variable with words in it, unless they are slips among numbers."""
    numeric = np.flatnonzero(~np.isnan(numbers))
    counts = Counter(words.tolist())
    dressed = sum(count for word, count in counts.items() if _DRESSED_NUMBER.fullmatch(word))
    if 2 * (numeric.size + dressed) > numeric.size + words.size:
        raise DataError(
            f"line {lines[0]} has {words[0][:60]!r} in the numeric variable {name!r}; write a plain "
            "number or NA there, or set decimal= or skip= if the decimal mark or the header was misjudged"
        )
    column = np.full(len(numbers), None, dtype=object)
    column[numeric] = [f"{number:.15g}" for number in numbers[numeric]]
    column[rows] = words
    return column
