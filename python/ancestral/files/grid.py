"""The cells of a text file or a sheet as a frame of observations."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import DataError, listing
from ..labels import Label
from . import headers
from .annotations import annotation_positions, names_variables, note_on_annotations
from .cells import Cells, Table, either_number
from .layout import Layout, Reading
from .row_names import (
    COMPARED_COLUMNS,
    are_row_names,
    fractional,
    is_identifier,
    is_unnamed,
    note_on_row_names,
)
from .summaries import MOST_SUMMARIES, is_summary_label, note_on_summaries, summary_rows

# A number with a thousands mark, a currency, a percent sign, a bound or the wrong decimal mark.
_DRESSED_NUMBER = re.compile(
    r"[-+\u2212(<>]?[$€£]?\s?[-+]?(\d+|\d{1,3}(?P<mark>[.,\s'\u2019])(\d\d,)*\d{3}((?P=mark)\d{3})*)"
    r"([.,]\d+)?(e[-+]?\d+)?\s?[-%)€]?",
    re.IGNORECASE,
)


def read_grid(table: Table, layout: Layout) -> Reading:
    """The observations in a table."""
    start = headers.find_start(table, layout)
    if start.header is False:
        grid = Grid(table, start, layout, has_header=False)
    else:
        grid = Grid(table, start, layout, has_header=True)
        if start.header is None and not grid.numbers_are_names():
            grid = Grid(table, start, layout, has_header=False)
    return grid.reading()


class Grid:
    """A rectangle of numbers and words under an optional header."""

    def __init__(self, table: Table, start: headers.Start, layout: Layout, *, has_header: bool) -> None:
        self._table, self._start, self._layout, self._has_header = table, start, layout, has_header
        self._notes = list(start.notes)
        cells = table.cells(start.last_line if has_header else start.before, start.width, start.margin)
        if layout.decimal:
            cells = cells.without_thousands_marks(layout.decimal)
        if layout.missing_numbers:
            cells.values[np.isin(cells.values, layout.missing_numbers)] = np.nan
        cells = self._without_footnotes(self._without_comments(cells))
        if not cells.lengths.size:
            raise DataError("it holds one row only, and no data under it")
        width = int(np.bincount(cells.lengths).argmax())
        if (odd := np.flatnonzero(cells.lengths != width)).size:
            raise DataError(
                f"line {cells.lines[odd[0]]} has {cells.lengths[odd[0]]} cells where most have {width}; "
                f"mend or remove it (cells were split at {table.dialect.separator!r})"
            )
        if layout.shape and layout.shape != (len(cells.lengths), width):
            raise DataError(
                f"it is cut short, or was edited: it declares {layout.shape[0]:,} rows of "
                f"{layout.shape[1]:,} cells, and has {len(cells.lengths):,} of {width:,}"
            )
        self._cells = cells
        self._values = cells.values.reshape(-1, width)
        self._word_rows, self._word_columns = np.divmod(cells.word_places, width)
        self._words = np.array(cells.words, dtype=object)[cells.word_codes]

    def _without_comments(self, cells: Cells) -> Cells:
        if not (comments := self._table.comments(cells)):
            return cells
        rest, first, starts = cells.without(comments), cells.first(), cells.starts()
        if self._table.dialect.comments is None and np.isin(rest.starts(), rest.word_places).all():
            # The rows have names, so a comment that is as long as they are, with numbers, may be one of them.
            for row in comments:
                values = cells.values[starts[row] : starts[row] + cells.lengths[row]]
                if len(values) >= self._start.width and not np.isnan(values).all():
                    raise headers.doubtful_comment(cells.lines[row], first[row])
        self._notes.append(
            headers.passed_over([(cells.lines[row], first[row]) for row in comments], "comment")
        )
        return rest

    def _without_footnotes(self, cells: Cells) -> Cells:
        """Rows at the end that are one phrase and nothing else, in a table that is wider than that.

        Among named rows, ``Los Angeles,,`` is a row without values, and only ``Source: us,,`` a footnote.
        """
        rows, end = list[int](), len(cells.values)
        last = cells.last(MOST_SUMMARIES)
        rows_are_named = 0 in cells.word_places[:1]
        for row, phrase in zip(range(len(cells.lengths) - 1, 0, -1), reversed(last), strict=False):
            start = end - cells.lengths[row]
            words = np.diff(np.searchsorted(cells.word_places, [start, end]))[0]
            is_alone = words == 1 and np.isnan(cells.values[start:end]).all()
            sign = ": " if rows_are_named and cells.lengths[row] > 1 else " "
            if self._start.width < 2 or sign not in phrase or not is_alone:
                break
            rows.insert(0, row)
            end = start
        if rows:
            found = zip(cells.lines[rows], last[-len(rows) :], strict=True)
            self._notes.append(headers.passed_over(list(found), "footnote"))
        return cells.without(rows)

    @cached_property
    def _first(self) -> list[str]:
        """Each row's first cell, as written."""
        return self._cells.first()

    def _first_may_be_names(self) -> bool:
        return not fractional(self._values[:, :1]).any() and len(set(self._first)) == len(self._first)

    def numbers_are_names(self) -> bool:
        """Whether the row above the rectangle, which has no telling words, is a header."""
        row, width = self._start.row, self._values.shape[1]
        if len(row.cells) == width - 1 and not self._table.ends_in_gap(row):
            return True  # R leaves out the corner
        if not row.cells[0] and all(row.cells[1:]) and self._first_may_be_names():
            return True  # pandas leaves it empty
        numbers = np.full(width, np.nan)
        numbers[: len(row.cells)] = list(map(either_number, row.cells[:width]))
        if found := headers.numbers_are_names(numbers, self._values[:1000], row.line):
            self._notes.append(f"The numbers on line {row.line} of the file were taken for names.")
        return found

    @cached_property
    def _names(self) -> list[str] | None:
        """A name for each column; R's `write.table` gives none to the column of row names."""
        if not self._has_header:
            return None
        (line, names), width = self._start.row, self._values.shape[1]
        if len(names) == width - 1 and names[0] and self._first_may_be_names():
            return ["", *names]
        if len(names) > width:
            raise DataError(f"line {line} has {len(names)} names, but the rows under it have {width} cells")
        return names + [""] * (width - len(names))

    def _text(self, column: int) -> NDArray[np.object_]:
        """A column's cells as text, None where they are missing."""
        inside = self._word_columns == column
        return _as_text(self._values[:, column], self._word_rows[inside], self._words[inside])

    @cached_property
    def _naming(self) -> int | None:
        """The column that names the rows."""
        wanted, names = self._layout.row_names, self._names
        if isinstance(wanted, str):
            if wanted not in (names or ()):
                raise DataError(f"it has no column {wanted!r} for row_names=; it has {listing(names or ())}")
            return (names or []).index(wanted)
        if wanted is not None:
            return 0 if wanted else None
        name, transpose = names[0] if names else None, bool(self._layout.transpose)
        if name in self._layout.drop:
            return None
        words = self._words[self._word_columns == 0]
        is_text = len(words) > np.isfinite(self._values[:, 0]).sum()
        if not is_text and transpose and names and not (is_unnamed(name) or is_identifier(name)):
            for j in np.unique(self._word_columns).tolist():
                if names_variables(names[j]) and names[j] not in self._layout.drop:
                    self._notes += note_on_row_names(names[j], transpose)
                    return int(j)
        # "Total" may stand under numbers that name the rows.
        totals = [] if is_text else self._word_rows[self._word_columns == 0][[*map(is_summary_label, words)]]
        if not are_row_names(
            name,
            np.delete(self._values[:, :COMPARED_COLUMNS], totals, axis=0),
            is_text=is_text and not all(map(_DRESSED_NUMBER.fullmatch, words)),
            is_distinct=lambda: len(set(self._first)) == len(self._first),
            transpose=transpose,
        ):
            return None
        self._notes += note_on_row_names(name, transpose)
        return 0

    def _data_columns(self) -> list[int]:
        """All columns but the row names, empty margins, further indexes on the left and those to drop."""
        columns, naming = list[int](), self._naming
        for j in range(self._values.shape[1]):
            if j == naming:
                continue
            if not self._names or not is_unnamed(self._names[j]):
                columns.append(j)
            elif np.isnan(self._values[:, j]).all() and j not in self._word_columns:
                continue
            elif columns or (naming is None and self._names[j] not in self._layout.drop):
                raise DataError(
                    f"column {self._start.margin + j + 1} has values but no name; name it or remove it"
                )
            else:
                self._notes.append(f"Column {j + 1} of the file, a further index, was passed over.")
        return [columns[at] for at in self._layout.kept(self._labels(columns))]

    def _labels(self, columns: list[int]) -> Sequence[Label]:
        """Without a header, the columns after any row names are numbered from 0."""
        if self._names:
            return [self._names[j] for j in columns]
        return columns if self._naming is None else [j - 1 for j in columns]

    def _annotation_columns(self, columns: list[int]) -> list[int]:
        """Where the rows are variables: the columns that are mostly text, or are known not to be samples."""
        if self._layout.annotations is not None:
            return [j for j in columns if j <= self._layout.annotations]
        words = np.bincount(self._word_columns, minlength=self._values.shape[1])
        is_text = np.zeros(len(words), dtype=bool)
        for j in np.flatnonzero(words):
            is_text[j] = words[j] > np.isfinite(self._values[:, j]).sum()
        # A sample has words only for the categorical variables, and then the other samples have them too.
        has_words = words[columns] > 0
        if has_words.all() and 2 * is_text[columns].sum() > len(columns):
            return []
        known = set(annotation_positions(self._names or ()))
        known.update(j for j in columns[:1] if self._names and is_identifier(self._names[j]))
        return [j for j in columns if is_text[j] or j in known]

    def reading(self) -> Reading:
        """The table as a frame with a column for each variable."""
        naming, layout = self._naming, self._layout
        columns = self._data_columns()
        row_names = None
        if naming is not None:
            row_names = self._first if naming == 0 else [cell or "" for cell in self._text(naming)]
        layout.check_dropped(
            self._names or range(self._values.shape[1] - (naming is not None)), row_names or ()
        )
        rows: Sequence[int] = (
            layout.kept(row_names) if row_names and layout.drop else range(len(self._values))
        )
        if not columns or not rows:
            raise DataError("it holds no data")
        if layout.transpose:
            frame, variables = self._by_rows(rows, columns, row_names)
        else:
            frame, variables = self._by_columns(rows, columns, row_names)
        corner = self._names[naming] if self._names and naming is not None else ""
        return Reading(frame, self._notes, variables, corner)

    def _by_columns(
        self, rows: Sequence[int], columns: list[int], row_names: list[str] | None
    ) -> tuple[pd.DataFrame, dict[str, list[Any]]]:
        """The frame of a table whose columns are variables, and what further header rows say of them."""
        inside = np.isin(self._word_rows, rows) if self._layout.drop and self._words.size else slice(None)
        places = self._word_rows[inside]
        places = np.searchsorted(rows, places) if len(rows) < len(self._values) else places
        found = summary_rows(places, self._words[inside], lambda: self._block(rows, columns))
        self._notes += note_on_summaries(found)
        rows = [row for at, row in enumerate(rows) if at not in found] if found else rows
        index = range(len(rows)) if row_names is None else [row_names[i] for i in rows]
        variables: dict[str, list[Any]] = {}
        for position, cells in enumerate(self._start.descriptions):
            name = "description" if position == 0 else f"description_{position + 1}"
            variables[name] = [(cells[j] if j < len(cells) else "") or None for j in columns]
        return self._frame(rows, columns, index, self._labels(columns)), variables

    def _by_rows(
        self, rows: Sequence[int], columns: list[int], row_names: list[str] | None
    ) -> tuple[pd.DataFrame, dict[str, list[Any]]]:
        """The frame of a table whose rows are variables, and its annotation columns."""
        variables: dict[str, list[Any]] = {}
        annotations = self._annotation_columns(columns)
        for j in annotations:
            cells = self._text(j) if j in self._word_columns else _whole_if_all(self._values[:, j])
            variables[self._names[j] if self._names else f"column_{j + 1}"] = cells[rows].tolist()
        if annotations:
            self._notes.append(note_on_annotations(variables))
        samples = sorted({*columns} - {*annotations})
        if not samples:
            raise DataError(f"it has no samples besides the annotations {listing(variables)}")
        if self._names:
            names = np.array(self._labels(samples), dtype=object)
            found = summary_rows(np.arange(len(names)), names, lambda: self._block(rows, samples).T)
            self._notes += note_on_summaries(found)
            samples = [j for at, j in enumerate(samples) if at not in found]
        labels: Sequence[Label] = range(len(rows))
        if row_names is not None:
            # cBioPortal leaves the symbol of some genes empty, and gives their number beside it.
            spare = next(iter(variables.values()), [None] * len(rows))
            labels = [row_names[i] or str(other or "") for i, other in zip(rows, spare, strict=True)]
            if "" in labels:
                raise DataError(
                    f"the variable on line {self._cells.lines[rows[labels.index('')]]} has no name"
                )
        return self._frame(rows, samples, self._labels(samples), labels), variables

    def _block(self, rows: Sequence[int], columns: Sequence[int]) -> NDArray[np.float64]:
        """Some rows and columns, both in order. They are not copied if they lie together."""
        return self._values[_selector(rows)][:, _selector(columns)]

    def _frame(
        self, rows: Sequence[int], columns: list[int], index: Sequence[Label], labels: Sequence[Label]
    ) -> pd.DataFrame:
        """Those rows and columns of the file, with a text column for each variable that has words."""
        values = self._block(rows, columns)
        row_at, column_at = (np.full(size, -1) for size in self._values.shape)
        row_at[_selector(rows)], column_at[columns] = np.arange(len(rows)), np.arange(len(columns))
        inside = (row_at[self._word_rows] >= 0) & (column_at[self._word_columns] >= 0)
        words, lines = self._words[inside], self._cells.lines[self._word_rows[inside]]
        observation, variable = row_at[self._word_rows[inside]], column_at[self._word_columns[inside]]
        if self._layout.transpose:
            values, observation, variable = values.T, variable, observation
        if not words.size:
            return pd.DataFrame(values, index=pd.Index(index), columns=pd.Index(labels), copy=False)
        order = np.argsort(variable, kind="stable")
        text = {}
        for group in np.split(order, np.flatnonzero(np.diff(variable[order])) + 1):
            j = int(variable[group[0]])
            _refuse_slips(values[:, j], words[group], lines[group], labels[j])
            text[j] = _as_text(values[:, j], observation[group], words[group])
        numeric = np.setdiff1d(np.arange(len(labels)), list(text))
        parts = [pd.DataFrame(values[:, numeric], columns=numeric), pd.DataFrame(text).infer_objects()]
        frame = pd.concat(parts, axis=1).sort_index(axis=1)
        return frame.set_axis(pd.Index(index)).set_axis(pd.Index(labels), axis=1)


def _selector(positions: Sequence[int]) -> slice | list[int]:
    together = positions[-1] - positions[0] + 1 == len(positions)
    return slice(positions[0], positions[-1] + 1) if together else list(positions)


def _refuse_slips(
    numbers: NDArray[np.float64], words: NDArray[np.object_], lines: NDArray[np.int64], name: Label
) -> None:
    """Stop at words in a variable that is mostly numbers."""
    plain = int((~np.isnan(numbers)).sum())
    dressed = sum(count for word, count in Counter(words.tolist()).items() if _DRESSED_NUMBER.fullmatch(word))
    if 2 * (plain + dressed) > plain + words.size:
        raise DataError(
            f"line {lines[0]} has {words[0][:60]!r} in the numeric variable {name!r}; write a plain "
            "number there, list it in missing_values=, leave the variable out with drop=, give decimal= if "
            "the other mark parts thousands, or header= if the header was misjudged"
        )


def _as_text(
    numbers: NDArray[np.float64], rows: NDArray[np.int64], words: NDArray[np.object_]
) -> NDArray[Any]:
    column = np.full(len(numbers), None, dtype=object)
    known = ~np.isnan(numbers)
    column[known] = [f"{number:.15g}" for number in numbers[known]]
    column[rows] = words
    return column


def _whole_if_all(numbers: NDArray[np.float64]) -> NDArray[Any]:
    """Numbers as objects with None for gaps: integers if none has a fraction."""
    column, known = np.full(len(numbers), None, dtype=object), np.isfinite(numbers)
    values = numbers[known].tolist()
    column[known] = values if fractional(numbers) else list(map(int, values))
    return column
