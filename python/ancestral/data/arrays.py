"""Anything like an array, as numbers that the core can read."""

from functools import partial
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError
from ..graphs.oracle import Oracle
from ..runtime import afford, interruptible

# So many values take a good part of a second to copy.
LARGE = 20_000_000


class _NotNumbers(DataError, TypeError):
    """A TypeError too, as scikit-learn expects of an estimator."""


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
        unsupported = "Complex data not supported: " if array.dtype.kind == "c" else ""
        raise DataError(f"{unsupported}the data hold {array.dtype} values; convert them to real numbers")
    if array.dtype not in (np.float32, np.float64) or not array.flags.aligned:
        # Counts of up to 16 bits are exact in float32.
        wanted = np.dtype(np.float32 if array.dtype.kind in "fiub" and array.itemsize <= 2 else np.float64)
        afford(wanted.itemsize * array.size, f"a {wanted} copy of the data", "pass them as float32")
        try:
            array = interruptible(partial(array.astype, wanted), long=array.size > LARGE)
        except (TypeError, ValueError) as error:
            raise _NotNumbers(
                f"the data hold something that is not a number ({error}); pass levels in a frame"
            ) from None
    return np.asarray(array.filled(np.nan) if isinstance(array, np.ma.MaskedArray) else array)


def looks_like_covariance(values: NDArray[np.floating[Any]]) -> bool:
    """Square, and symmetric or a triangle, with first correlations that are neither all zero nor perfect."""
    if values.shape[0] != values.shape[1] or len(values) < 2 or not (values.diagonal() > 0).all():
        return False
    top, side = values[:8], values[:, :8].T
    deviations = np.sqrt(values.diagonal())
    is_proper = 0 < (abs(np.fmax(top, side)[0, 1:]) / deviations[0] / deviations[1:]).max() < 1
    is_triangle = (np.isnan(top) != np.isnan(side)).sum() == top.size - len(top)
    return bool(is_proper and (is_triangle or np.allclose(top, side, atol=0)))


def looks_like_distances(values: NDArray[np.floating[Any]]) -> bool:
    """Square and symmetric, with zeros on the diagonal and nothing negative."""
    if values.shape[0] != values.shape[1] or len(values) < 3 or values.diagonal().any():
        return False
    return bool(values[0, 1:].min() > 0 and np.allclose(values[:8], values[:, :8].T, atol=0))
