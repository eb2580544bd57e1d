"""Spreadsheets, which are read as text so that one reader finds the layout of all tables."""

import csv
import io
from collections.abc import Sequence
from itertools import compress

from ..errors import DataError, listing
from ..extras import require
from .access import FilePath, open_binary, read_text, suffix

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# A sheet is judged from this many rows.
_SAMPLE_ROWS = 100


def table_text(path: FilePath, encoding: str = "utf-8", sheet: str | int | None = None) -> str:
    """The text of a file, or a workbook's sheet as tab-separated text."""
    if suffix(path) not in _WORKBOOKS:
        return read_text(path, encoding)
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row]
        for row in _sheet_rows(path, sheet)
    )
    return text.getvalue()


def _sheet_rows(path: FilePath, sheet: str | int | None) -> Sequence[Sequence[object]]:
    """The named sheet, or else the only one with a table of numbers, or the only one with anything."""
    require("excel")
    from python_calamine import CalamineError, CalamineWorkbook

    with open_binary(path) as file:
        try:
            book = CalamineWorkbook.from_filelike(file)
            names = book.sheet_names
            chosen = [name for place, name in enumerate(names) if sheet in (None, place, name)]
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in chosen}
        except CalamineError as cause:
            raise DataError(f"it cannot be read as a workbook: {cause}") from cause
    filled = [found for found in sheets.values() if found.height]
    if len(filled) > 1:
        starts = [found.to_python(nrows=_SAMPLE_ROWS) for found in filled]
        numeric = [sum(float in map(type, row) for row in rows) > 1 for rows in starts]
        filled = list(compress(filled, numeric)) or filled
    if not chosen or len(filled) > 1:
        raise DataError(f"it has the sheets {listing(names)}; choose one with sheet=")
    return filled[0].to_python(skip_empty_area=False) if filled else []
