"""Formats that store their columns' names and types: NumPy, Parquet, Feather, Stata, SPSS and SAS."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError, listing
from ..extras import require
from .access import FilePath, load_array, open_seekable, suffix
from .annotations import annotation_positions, note_on_annotations
from .layout import Layout, Reading
from .row_names import COMPARED_COLUMNS, are_row_names, note_on_row_names
from .summaries import note_on_summaries, summary_rows
from .surveys import SURVEYS, read_survey

_PARQUET, _FEATHER = (".parquet", ".pq"), (".feather", ".arrow")
# What pandas calls numbers that a library hands over as Python objects.
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal")


def is_typed(path: FilePath) -> bool:
    """Whether a file is in one of these formats, or a folder holds Parquet files or their partitions."""
    if (folder := Path(path).expanduser()).is_dir():
        return any(
            suffix(part) in _PARQUET or (part.is_dir() and "=" in part.name) for part in folder.iterdir()
        )
    return suffix(path) in (".npy", *_PARQUET, *_FEATHER, *SURVEYS)


def read_typed(path: FilePath, layout: Layout, encoding: str | None) -> Reading:
    """The observations in a file that `is_typed`."""
    if suffix(path) == ".npy":
        reading = Reading(pd.DataFrame(load_array(path), copy=False))
    else:
        reading = (
            read_survey(path, layout, encoding) if suffix(path) in SURVEYS else Reading(_read_arrow(path))
        )
        for j in np.flatnonzero([dtype.kind == "O" for dtype in reading.frame.dtypes]).tolist():
            if pd.api.types.infer_dtype(column := reading.frame.iloc[:, j]) in _NUMBERS:
                reading.frame.isetitem(j, column.to_numpy(float, na_value=np.nan))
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
    reading.frame = _without_summaries(frame, reading.notes)
    return reading


def _row_labels(frame: pd.DataFrame) -> list[Any]:
    """The names of the rows, if they are more than numbers in order."""
    return [] if isinstance(frame.index, pd.RangeIndex) else frame.index.tolist()


def _read_arrow(path: FilePath) -> pd.DataFrame:
    require("parquet")
    from pyarrow import ArrowException, dataset, ipc, parquet

    is_parquet = suffix(path) not in _FEATHER
    try:
        if (folder := Path(path).expanduser()).is_dir():
            # Arrow would put part.10 before part.2, and the order of the rows may matter.
            parts = sorted(dataset.dataset(folder).files, key=lambda name: (len(name), name))
            table = dataset.dataset(
                parts, partitioning="hive", partition_base_dir=folder.as_posix()
            ).to_table()
        else:
            with open_seekable(path) as file:
                table = parquet.ParquetFile(file).read() if is_parquet else ipc.open_file(file).read_all()
        frame: pd.DataFrame = table.to_pandas()
    except (FileNotFoundError, PermissionError):
        raise
    except (ArrowException, OSError) as cause:
        raise DataError(f"it cannot be read as {'Parquet' if is_parquet else 'Feather'}: {cause}") from cause
    return frame


def _without_summaries(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Their labels may be the names of the rows, or stand in any column of text."""
    columns = [
        pd.Series(frame.index),
        *(column for _, column in frame.select_dtypes(exclude="number").items()),
    ]
    texts = [column.to_numpy(object) for column in columns if pd.api.types.infer_dtype(column) == "string"]
    if not texts:
        return frame
    rows, words = np.tile(np.arange(len(frame)), len(texts)), np.concatenate(texts)
    found = summary_rows(rows, words, lambda: frame.select_dtypes("number").to_numpy(float, na_value=np.nan))
    notes += note_on_summaries(found)
    return frame.iloc[np.delete(np.arange(len(frame)), list(found))] if found else frame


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
