"""Matrices by label, and the sparse factorization behind a model's covariance and samples."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..data.frames import as_frame
from ..errors import DataError, listing
from ..labels import Label
from ..runtime import afford, interruptible
from .sample import Floats

if TYPE_CHECKING:
    import pandas as pd


def afford_square(size: int, what: str, copies: int = 1) -> None:
    afford(
        8.0 * copies * size**2, f"{what} of {size:,} variables", "use the sparse forms, or fewer variables"
    )


def labelled(matrix: Floats, labels: Sequence[Label]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(matrix, index=list(labels), columns=list(labels), copy=False)


def by_label(matrix: Any, labels: Sequence[Label], what: str) -> Floats:
    """A frame's entries for `labels`, zero where it has none; or an array that is already in that order."""
    if (frame := as_frame(matrix)) is not None:
        if unknown := {*frame.index, *frame.columns} - {*labels}:
            raise DataError(f"{what} has labels that don't belong there: {listing(sorted(unknown, key=str))}")
        matrix = frame.reindex(index=list(labels), columns=list(labels), fill_value=0)
    try:
        values = np.asarray(matrix, dtype=np.float64)
    except (TypeError, ValueError):
        raise DataError(f"{what} must be a matrix of numbers") from None
    if values.shape != (len(labels), len(labels)) or not np.isfinite(values).all():
        raise DataError(
            f"{what} must have a row and a column of finite numbers for each of {listing(labels)}"
        )
    return values


class Root:
    """A sparse positive definite matrix as R Rᵀ. Raises a `DataError` for any other matrix."""

    def __init__(self, matrix: Any, what: str) -> None:
        from scipy.sparse.linalg import splu

        refusal = DataError(f"{what} is not positive definite; make its off-diagonal entries smaller")
        try:
            self._factor = interruptible(
                lambda: splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}),
                long=matrix.shape[0] > 1500,
            )
        except RuntimeError:
            raise refusal from None
        self._pivots = self._factor.U.diagonal()
        if (self._pivots <= 0).any() or (self._factor.perm_r != self._factor.perm_c).any():
            raise refusal

    @property
    def log_determinant(self) -> float:
        return float(np.log(self._pivots).sum())

    def times(self, columns: Floats) -> Floats:
        """R times `columns`."""
        product: Floats = (self._factor.L @ (np.sqrt(self._pivots)[:, None] * columns))[self._factor.perm_r]
        return product

    def solve(self, columns: Floats) -> Floats:
        """The matrix's inverse times `columns`, a few at a time so that Ctrl-C is seen. Overwrites them."""
        step = 1 + 100_000_000 // (1 + self._factor.nnz)
        for start in range(0, columns.shape[1], step):
            columns[:, start : start + step] = self._factor.solve(columns[:, start : start + step])
        return columns
