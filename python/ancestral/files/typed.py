"""Formats that store their columns' names and types: NumPy, Parquet, Feather, Stata, SPSS and SAS."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError, listing
from ..extras import require
from .access import FilePath, load_array, open_binary, suffix
from .annotations import annotation_positions, note_on_annotations
from .layout import Layout, Reading
from .row_names import COMPARED_COLUMNS, are_row_names, note_on_row_names

# For each ending, the program and pyreadstat's function for it.
_SURVEYS = {
    ".dta": ("Stata", "read_dta"),
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS", "read_xport"),
}
ENDINGS = (".npy", ".parquet", ".pq", ".feather", ".arrow", *_SURVEYS)


def read_typed(path: FilePath, layout: Layout) -> Reading:
    """The observations in a file with one of `ENDINGS`."""
    if suffix(path) == ".npy":
        reading = Reading(pd.DataFrame(load_array(path), copy=False))
    else:
        reading = _read_survey(path, layout) if suffix(path) in _SURVEYS else Reading(_read_arrow(path))
        _set_row_names(reading, layout)
    frame = reading.frame
    if layout.drop:
        layout.check_dropped(frame.columns, [reading.corner], _row_labels(frame))
        frame = frame.iloc[:, layout.kept(frame.columns)]
        frame = frame.iloc[layout.kept(frame.index)] if _row_labels(frame) else frame
    if marks := [*layout.missing_words, *layout.missing_numbers]:
        frame = frame.mask(frame.isin(marks))
    if layout.transpose:
        frame = _transposed(frame, reading)
    else:
        reading.variables = {
            name: list(map(dict(zip(reading.frame.columns, values, strict=True)).get, frame.columns))
            for name, values in reading.variables.items()
        }
    reading.frame = frame
    return reading


def _row_labels(frame: pd.DataFrame) -> list[Any]:
    """The names of the rows, if they are more than numbers in order."""
    return [] if isinstance(frame.index, pd.RangeIndex) else frame.index.tolist()


def _read_arrow(path: FilePath) -> pd.DataFrame:
    require("parquet")
    from pyarrow import ArrowException, ipc, parquet

    is_parquet = suffix(path) in (".parquet", ".pq")
    with open_binary(path) as file:
        try:
            table = parquet.ParquetFile(file).read() if is_parquet else ipc.open_file(file).read_all()
            frame: pd.DataFrame = table.to_pandas()
        except (ArrowException, OSError) as cause:
            raise DataError(
                f"it cannot be read as {'Parquet' if is_parquet else 'Feather'}: {cause}"
            ) from cause
    return frame


def _read_survey(path: FilePath, layout: Layout) -> Reading:
    """Values that the file declares missing are gaps, and its descriptions of the variables are kept."""
    require("survey")
    import pyreadstat

    program, function = _SURVEYS[suffix(path)]
    with open_binary(path) as file:
        try:
            frame, about = getattr(pyreadstat, function)(file)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OSError) as cause:
            raise DataError(f"it cannot be read as a file of {program}: {cause}") from cause
    reading = Reading(frame.mask(frame.isin(["", *layout.missing_numbers])))
    if any(about.column_labels):
        reading.variables["description"] = [label or None for label in about.column_labels]
    _label_levels(reading, about.variable_value_labels, about.variable_measure)
    return reading


def _label_levels(reading: Reading, labels: dict[str, dict[Any, str]], measures: dict[str, str]) -> None:
    """Make categories of the columns in which every code has a label of its own.

    They are in the order of their codes if the file calls them ordinal or a scale, if there are two, or if
    several columns share the labels, as a questionnaire's items do. The others are nominal.
    """
    uses = Counter(tuple(sorted(levels.items(), key=str)) for levels in labels.values())
    nominal = []
    for name, levels in labels.items():
        codes = sorted(reading.frame[name].dropna().unique())
        if len({levels[code] for code in codes if code in levels}) < len(codes):
            continue
        is_shared = uses[tuple(sorted(levels.items(), key=str))] > 1
        ordered = measures.get(name) in ("ordinal", "scale") or len(codes) <= 2 or is_shared
        reading.frame[name] = pd.Categorical(reading.frame[name], codes, ordered).rename_categories(levels)
        if not ordered:
            nominal.append(name)
    if nominal:
        reading.notes.append(
            f"The labelled codes of {listing(nominal)} were read as levels without an order."
        )


def _set_row_names(reading: Reading, layout: Layout) -> None:
    frame, wanted = reading.frame, layout.row_names
    reading.corner = str(frame.index.name or "")
    if frame.empty:
        return
    name = wanted if isinstance(wanted, str) else frame.columns[0]
    if name not in frame.columns:
        raise DataError(f"it has no column {name!r} for row_names=; it has {listing(frame.columns)}")
    if wanted is None and isinstance(frame.index, pd.RangeIndex) and name not in layout.drop:
        first = frame.iloc[:, :COMPARED_COLUMNS]
        numbers = [
            column.to_numpy(float, na_value=np.nan) if _is_numeric(column) else np.full(len(frame), np.nan)
            for _, column in first.items()
        ]
        if wanted := are_row_names(
            name,
            np.column_stack(numbers),
            is_text=not (_is_numeric(first.iloc[:, 0]) or getattr(first.dtypes.iloc[0], "ordered", False)),
            is_distinct=lambda: first.iloc[:, 0].is_unique,
            transpose=bool(layout.transpose),
        ):
            reading.notes += note_on_row_names(name, bool(layout.transpose))
    if wanted:
        position = frame.columns.tolist().index(name)
        reading.frame, reading.corner = frame.set_index(name).rename_axis(None), str(name)
        for values in reading.variables.values():
            del values[position]


def _is_numeric(column: "pd.Series[Any]") -> bool:
    return bool(pd.api.types.is_numeric_dtype(column))


def _transposed(frame: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """The samples of a frame whose rows are variables. Its annotation columns go into `reading`."""
    is_sample = np.array([pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes], dtype=bool)
    reading.variables = {}
    if not is_sample.any():
        return frame.T
    is_sample[annotation_positions(frame.columns)] = False
    if not is_sample.all():
        for name, column in frame.loc[:, ~is_sample].items():
            reading.variables[str(name)] = column.astype(object).where(column.notna(), None).tolist()
        reading.notes.append(note_on_annotations(reading.variables))
        frame = frame.loc[:, is_sample]
    return frame.T.infer_objects()
