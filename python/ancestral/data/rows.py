"""Raw observations: arrays and frames, and their missing values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError
from ..graphs.oracle import Oracle
from ..labels import Label
from ..runtime import afford, interruptible
from .frames import as_frame, numeric_values
from .names import checked_names, positions

# So many values take a good part of a second to copy.
_LARGE = 20_000_000


@dataclass(frozen=True)
class Rows:
    """Observations as float64 or float32. `values` may be the user's own array, so nothing writes to it."""

    values: NDArray[np.floating[Any]]
    names: tuple[Label, ...]
    notes: tuple[str, ...] = ()


def as_rows(data: Any, *, missing: str | None = None, columns: Sequence[Label] | None = None) -> Rows:
    """An array or frame as finite numbers, with just `columns` if they are given."""
    check_missing(missing, ("drop",))
    rows = unchecked_rows(data, columns)
    complete, notes = complete_rows([rows], missing)
    return Rows(rows.values[complete], rows.names, rows.notes + notes)


def check_missing(missing: str | None, allowed: tuple[str, ...]) -> None:
    """Refuse a value of ``missing=`` that this method does not have."""
    if missing is not None and missing not in allowed:
        raise DataError(f"missing={missing!r} is not available here; use {' or '.join(map(repr, allowed))}")


def unchecked_rows(data: Any, columns: Sequence[Label] | None = None) -> Rows:
    """As `as_rows`, but missing values stay, as NaN."""
    notes: list[str] = []
    if (frame := as_frame(data)) is not None:
        names = checked_names(frame.columns.tolist())
        if columns is not None and tuple(columns) != names:
            frame, names = frame.iloc[:, positions(names, columns)], tuple(columns)
        values, notes = interruptible(partial(numeric_values, frame, names), long=frame.size > _LARGE)
    else:
        values = as_array(data)
        names = tuple(range(values.shape[1]))
        if columns is not None and tuple(columns) != names:
            values, names = values[:, positions(names, columns)], tuple(columns)
    return Rows(real_numbers(values), names, tuple(notes))


def as_array(data: Any) -> NDArray[Any]:
    """`data` as a 2-D array of any type."""
    if isinstance(data, str | PathLike):
        raise DataError(f"data must be an array or a frame; to read a file, pass read_data({str(data)!r})")
    if isinstance(data, Oracle):
        raise DataError("an Oracle has no numbers; ask its graph's m_separated, or pass rows or a Covariance")
    if hasattr(data, "toarray"):
        afford(8.0 * data.shape[0] * data.shape[-1], "a dense copy of the sparse matrix", "use fewer columns")
        data = data.toarray()
    try:
        array: NDArray[Any] = np.asanyarray(data)
    except ValueError:
        raise DataError("the rows of the data differ in length; give every row the same columns") from None
    if array.ndim != 2:
        found = f"shape {array.shape}" if array.ndim else f"type {type(data).__name__}"
        raise DataError(f"data must be a 2-D array or a frame with one row per observation, not of {found}")
    return array


def real_numbers(array: NDArray[Any]) -> NDArray[np.floating[Any]]:
    """The array as float32 or float64 in a layout that the core can read, with NaN where it is masked."""
    if array.dtype.kind not in "fiubOUS":
        raise DataError(f"the data hold {array.dtype} values; convert them to real numbers")
    if array.dtype not in (np.float32, np.float64) or not array.flags.aligned:
        # Counts of up to 16 bits are exact in float32.
        wanted = np.dtype(np.float32 if array.dtype.kind in "fiub" and array.itemsize <= 2 else np.float64)
        afford(wanted.itemsize * array.size, f"a {wanted} copy of the data", "pass them as float32")
        try:
            array = interruptible(partial(array.astype, wanted), long=array.size > _LARGE)
        except (TypeError, ValueError) as error:
            raise DataError(
                f"the data hold something that is not a number ({error}); pass levels in a frame"
            ) from None
    return np.asarray(array.filled(np.nan) if isinstance(array, np.ma.MaskedArray) else array)


def _is_covariance(values: NDArray[np.floating[Any]]) -> bool:
    """Square and symmetric, with a first row of correlations that are neither all zero nor perfect."""
    if values.shape[0] != values.shape[1] or len(values) < 3 or not (values.diagonal() > 0).all():
        return False
    deviations = np.sqrt(values.diagonal())
    proper = 0 < (abs(values[0, 1:]) / deviations[0] / deviations[1:]).max() < 1
    return bool(proper and np.allclose(values[:8], values[:, :8].T, atol=0))


def complete_rows(
    parts: Sequence[Rows], missing: str | None
) -> tuple[slice | NDArray[np.bool_], tuple[str, ...]]:
    """An index of the rows to use from `parts`, which stand side by side, and a note on those left out."""
    count = len(parts[0].values)
    if _is_covariance(parts[0].values):
        raise DataError(
            "the data look like a covariance or correlation matrix; pass Covariance(matrix, n=...)"
        )
    complete = np.ones(count, dtype=bool)
    for part in parts:
        with np.errstate(all="ignore"):
            suspects = np.flatnonzero(~np.isfinite(part.values.sum(axis=0)))
        for position in suspects.tolist():
            name, column = part.names[position], part.values[:, position]
            if (infinite := np.isinf(column)).any():
                raise DataError(
                    f"column {name!r} is infinite in row {infinite.argmax()} (from 0); correct or drop it"
                )
            absent = np.isnan(column)
            if absent.all():
                raise DataError(f"column {name!r} has no values at all; drop it")
            if missing is None and absent.any():
                raise DataError(
                    f"column {name!r} has a missing value in row {absent.argmax()} (from 0); "
                    'pass missing="drop" to leave out incomplete rows'
                )
            complete &= ~absent
    kept = count if missing == "testwise" else int(complete.sum())
    if kept < 2:
        rows = f"{kept} complete rows of {count}" if kept < count else f"only {count}"
        raise DataError(f"too few rows: the data have {rows}, and each row must be one observation")
    if kept == count:
        return slice(None), ()
    return complete, (f"{count - kept:,} of {count:,} rows have missing values and were dropped.",)
