"""Where a table starts: its titles, its margin and the rows of its header."""

from collections import Counter
from itertools import islice, takewhile, zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError
from .cells import Row, Table, is_number, is_word
from .layout import Layout
from .row_names import fractional, is_identifier

# The layout is judged from this many cells, so that a wide table is not split twice. A row of words
# counts as a short one, and no row as shorter.
_HEAD_CELLS, _CELLS_PER_ROW = 6_000, 100
# Under its names, a header may have this many further rows: questions, units, Qualtrics's import IDs.
_MOST_FURTHER_ROWS = 3
_IMPORT_ID = '{"ImportId"'


class Start(NamedTuple):
    """The first row of a table, and what is around it."""

    row: Row
    # Whether the row is a header. None leaves that to its numbers.
    header: bool | None
    # The last line before the row, and the last line of the header if it is one.
    before: int
    last_line: int
    # How many empty columns stand left of the table, and how many are in use after them.
    margin: int
    width: int
    # The cells of the header's further rows.
    descriptions: list[list[str]]
    notes: list[str]


def passed_over(lines: list[tuple[int, str]], what: str) -> str:
    """A note on some lines, each given by its number and its first cell."""
    (number, cell), count = lines[0], len(lines)
    if count == 1:
        return f"Line {number} of the file was passed over as a {what}: {cell[:60]!r}."
    return f"{count:,} lines of the file were passed over as {what}s, from line {number}: {cell[:60]!r}."


def doubtful_comment(line: int, cell: str) -> DataError:
    """The error for a row that starts like a comment and goes on like the others."""
    return DataError(
        f"line {line}, {cell[:60]!r}, may be a comment or a row; say which with comments=True or "
        "comments=False"
    )


def find_start(table: Table, layout: Layout) -> Start:
    """The first row after the lines to skip, or by default after any comments and titles."""
    skip = layout.skip or 0
    rows = _head(table, skip, int(layout.header or 0))
    body = [row for row in rows if not table.is_comment(row)]
    if not body:
        raise DataError("it holds no table")
    at = 0
    width = max(len(row.cells) for row in body[len(body) // 2 :])
    indent = min(map(_indent, body[len(body) // 2 :]))
    while layout.skip is None and at + 1 < len(body) and _is_title(body[at], body[at + 1 :], width - indent):
        at += 1
    above = rows[: rows.index(body[at])]
    margin = min(map(_indent, body[at:]))
    first, *below = (Row(row.line, row.cells[margin:]) for row in body[at:])
    width -= margin

    header = None if layout.header is None else bool(layout.header)
    if header is None:
        header = _is_header(first, below) or _only_one_is_text(table, first, below) or None
    if (
        above
        and header is not False
        and any(map(is_number, first.cells))
        and not _heads_numbers(first, below)
    ):
        last = above[-1]
        if not table.is_comment(last):
            if any(map(is_number, last.cells)):
                raise DataError(f"line {last.line} may be a title or an incomplete row; say which with skip=")
        elif len(names := table.uncommented(last)) == width:
            if table.dialect.comments is None and is_word(first.cells[0]) and any(map(is_number, names[1:])):
                raise doubtful_comment(last.line, last.cells[0])
            # numpy.savetxt writes its header as a comment.
            first, below, header = Row(above.pop().line, names), [first, *below], True

    further = []
    if header:
        is_counted = layout.header is not None and layout.header is not True
        further = below[: int(layout.header or 0) - 1] if is_counted else _further_header_rows(below)
        if layout.transpose and not is_counted:
            # A row of words that has a name is a variable, such as the samples' classes.
            further = list(takewhile(lambda row: not row.cells[0], further))
    notes = (
        [passed_over([(row.line, next(filter(None, row.cells))) for row in above], "title")] if above else []
    )
    if further:
        first = Row(first.line, _with_subheadings(first.cells, further[0].cells))
    descriptions = [row.cells for row in further if not _is_import_ids(row)]
    for cells in descriptions:
        first = Row(first.line, _told_apart(first.cells, cells))
    if further:
        # Under a header of several rows, pandas gives the name of the index a row of its own.
        further += [row for row in below[len(further) :][:1] if len(row.cells) == 1 and is_word(row.cells[0])]
        first.cells[0] = further[-1].cells[0] if len(further[-1].cells) == 1 else first.cells[0]
        notes.append(f"The file's header was taken to go on to line {further[-1].line}.")
    before, last_line = above[-1].line if above else skip, (further or [first])[-1].line
    return Start(first, header, before, last_line, margin, max(width, len(first.cells)), descriptions, notes)


def _indent(row: Row) -> int:
    return next(j for j, cell in enumerate(row.cells) if cell)


def _is_import_ids(row: Row) -> bool:
    return row.cells[-1].startswith(_IMPORT_ID)


def _further_header_rows(below: list[Row]) -> list[Row]:
    """The rows under the names that have no number, and words where the rest of a column has numbers."""
    for count, row in enumerate(below[:_MOST_FURTHER_ROWS], 1):
        if _is_import_ids(row):
            return below[:count]
    count = 0
    while count < min(_MOST_FURTHER_ROWS, len(below)) and not any(map(is_number, below[count].cells)):
        count += 1
    data = below[count:]
    while count and (len(data) < 2 or _words_above_numbers(below[count - 1], data) < 2):
        count -= 1
    return below[:count]


def _with_subheadings(names: list[str], under: list[str]) -> list[str]:
    """Where one heading spans several columns, as in SurveyMonkey's exports, each adds the cell under it."""
    pairs = list(zip_longest(names, under, fillvalue=""))
    joined, heading = [], ""
    for (name, cell), (next_name, next_cell) in zip(pairs, [*pairs[1:], ("", "")], strict=True):
        heading = name or heading
        is_spanned = not name or (not next_name and next_cell)
        joined.append(f"{heading}: {cell}" if heading and cell and is_spanned else name)
    return joined


def _told_apart(names: list[str], under: list[str]) -> list[str]:
    """A heading that is repeated over its columns, as pandas writes it, adds the cell under it too."""
    times = Counter(names)
    pairs = zip_longest(names, under[: len(names)], fillvalue="")
    return [f"{name}: {cell}" if name and cell and times[name] > 1 else name for name, cell in pairs]


def _head(table: Table, skip: int, header_rows: int) -> list[Row]:
    """The first rows, with the caller's own marks of a missing value spelled as the usual one."""
    rows: list[Row] = []
    cells, filled = 0, 0
    own_marks = {mark for mark in table.dialect.missing if is_word(mark)}
    for row in table.rows(skip):
        rows.append(Row(row.line, ["NA" if c in own_marks else c for c in row.cells]) if own_marks else row)
        if not table.is_comment(row):
            numeric = any(map(is_number, islice(row.cells, _CELLS_PER_ROW)))
            cells += max(len(row.cells), _CELLS_PER_ROW) if numeric else _CELLS_PER_ROW
            filled += 1
            if cells > _HEAD_CELLS and filled > header_rows + 2:
                break
    return rows


def _is_title(row: Row, below: list[Row], width: int) -> bool:
    """Whether a row stands above the table, and is not its header or first observation."""
    filled = [cell for cell in row.cells if cell]
    if _leaves_names_to(row, below[0]):
        return False
    if is_word(filled[0]) and len(filled) < width - 1 and len(filled) <= max(2, width // 2):
        return True
    if len(filled) == width or (len(filled) == width - 1 > 2):
        return False
    return not any(map(is_number, below[0].cells)) and _heads_numbers(below[0], below[1:])


def _leaves_names_to(row: Row, under: Row) -> bool:
    """Whether two rows of words name every column between them, and the lower one alone does not."""
    if row.line + 1 != under.line or any(map(is_number, row.cells + under.cells)):
        return False
    pairs = list(zip_longest(row.cells, under.cells, fillvalue=""))
    gaps = [j for j, (_, cell) in enumerate(pairs) if not cell]
    headings = [j for j, (cell, _) in enumerate(pairs) if cell]
    spans = len(headings) > 1 and (headings[-1] >= len(headings) or is_identifier(row.cells[0]))
    repeats = len({*under.cells}) < len(under.cells)
    return all(a or b for a, b in pairs) and (bool(gaps) or repeats) and spans


def _under(column: int, below: list[Row]) -> list[str]:
    return [row.cells[column] for row in below if column < len(row.cells)]


def _words_above_numbers(row: Row, below: list[Row]) -> int:
    """How many of a row's words stand above a column of numbers, counted up to two."""
    columns = (_under(j, below) for j, cell in enumerate(row.cells) if is_word(cell))
    numeric = (under for under in columns if any(map(is_number, under)) and not any(map(is_word, under)))
    return len(list(islice(numeric, 2)))


def _heads_numbers(row: Row, below: list[Row]) -> bool:
    return _words_above_numbers(row, below) > 0


def _is_header(first: Row, below: list[Row]) -> bool | None:
    """Whether the first row's words make it a header. None leaves that to its numbers."""
    words = list(filter(is_word, first.cells))
    numbers = list(filter(is_number, first.cells)) if len(words) < len(first.cells) else []
    if not words or is_identifier(first.cells[0]):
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


def _only_one_is_text(table: Table, first: Row, below: list[Row]) -> bool:
    """R and pandas put quotes around names, also those that look like numbers, and none around numbers."""
    return (
        len(below) > 0
        and is_number(first.cells[-1])
        and "," not in first.cells[-1]
        and table.ends_in_text(first)
        and not table.ends_in_text(below[0])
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
