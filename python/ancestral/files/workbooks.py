"""Spreadsheets. Their cells are already apart and typed, so there is no separator or decimal mark to find."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import compress, islice
from typing import Any

from ..errors import DataError, listing
from ..extras import require
from .access import FilePath, open_seekable, suffix
from .cells import MISSING, Cells, Dialect, Row, Table, number

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# A sheet is judged from this many rows.
_SAMPLE_ROWS = 100


def is_workbook(path: FilePath) -> bool:
    """Whether a file's ending is that of a spreadsheet."""
    return suffix(path) in _WORKBOOKS


class Sheet(Table):
    """A workbook's sheet. A number that is stored as text is read with the mark `decimal`.

    `passed_over` names the other filled sheets, if none was chosen.
    """

    def __init__(
        self,
        path: FilePath,
        sheet: str | int | None = None,
        decimal: str | None = None,
        missing: Iterable[str] = (),
        comments: bool | None = None,
    ) -> None:
        self._rows, self.passed_over = _chosen_sheet(path, sheet)
        self.dialect = Dialect("\t", decimal or ".", MISSING.union(missing), comments)

    def _filled(self, skip: int) -> Iterator[tuple[int, list[Any], int]]:
        """Each row's line, its cells, and their number up to the last that is not empty."""
        for line, cells in islice(enumerate(self._rows, 1), skip, None):
            length = len(cells)
            while length and not _text(cells[length - 1]):
                length -= 1
            if length:
                yield line, cells, length

    def rows(self, skip: int = 0) -> Iterator[Row]:
        return (Row(line, list(map(_text, cells[:length]))) for line, cells, length in self._filled(skip))

    def cells(self, skip: int, width: int, margin: int = 0) -> Cells:
        import numpy as np

        flat: list[Any] = []
        lengths, lines, first = [], [], []
        for line, cells, length in self._filled(skip):
            start = next((j for j in range(margin) if _text(cells[j])), margin)
            kept = cells[start : max(length, start + width)]
            flat += kept
            lengths.append(len(kept))
            lines.append(line)
            first.append(_text(kept[0]) + "\0")
        places, words = [], []
        for place in [place for place, cell in enumerate(flat) if type(cell) is not float]:
            text = _text(flat[place])
            flat[place] = value = number(text, self.dialect.decimal)
            if value is None and text not in self.dialect.missing:
                places.append(place)
                words.append(text)
        return Cells(
            np.array(flat, dtype=np.float64),
            np.array(lengths, dtype=np.int64),
            np.array(lines, dtype=np.int64),
            "".join(first),
            np.array(places, dtype=np.int64),
            np.arange(len(words), dtype=np.int64),
            words,
        )

    def ends_in_text(self, row: Row) -> bool:
        _, cells, length = next(self._filled(row.line - 1))
        return isinstance(cells[length - 1], str)

    def ends_in_gap(self, row: Row) -> bool:
        return True


def _text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def _chosen_sheet(path: FilePath, sheet: str | int | None) -> tuple[list[list[Any]], list[str]]:
    """The rows of the named sheet, or else of the only one with numbers or with anything; and the others."""
    require("excel")
    from python_calamine import CalamineError, CalamineWorkbook

    with open_seekable(path) as file:
        try:
            book = CalamineWorkbook.from_filelike(file)
            names = book.sheet_names
            chosen = [name for place, name in enumerate(names) if sheet in (None, place, name)]
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in chosen]
        except CalamineError as cause:
            raise DataError(f"it cannot be read as a workbook: {cause}") from cause
    candidates = filled = [found for found in sheets if found.height]
    if len(filled) > 1:
        starts = [found.to_python(nrows=_SAMPLE_ROWS) for found in filled]
        numeric = [
            sum(any(type(cell) in (int, float) for cell in row) for row in rows) > 1 for rows in starts
        ]
        candidates = list(compress(filled, numeric)) or filled
    if not chosen or len(candidates) > 1:
        raise DataError(f"it has the sheets {listing(names)}; choose one with sheet=")
    rows = candidates[0].to_python(skip_empty_area=False) if candidates else []
    return rows, [found.name for found in filled if found not in candidates]
