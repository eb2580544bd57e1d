"""A covariance matrix with its sample size."""

from __future__ import annotations

import math
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError, listing
from ..labels import Label
from ..runtime import afford
from .frames import as_frame
from .names import checked_names
from .rows import unchecked_rows

# On the scale of correlations, the rounding that a matrix computed in float32 can show.
_ROUNDING = 1e-6
_PANEL = 512


class Covariance:
    """A covariance or correlation matrix, to use wherever data are taken.

    Parameters
    ----------
    matrix
        A symmetric, positive semidefinite array or frame, with divisor n - 1 as in `numpy.cov`.
    n
        The number of observations behind it. ``math.inf`` says that the matrix is exact.
    names
        A label for each variable; by default a frame's columns, or 0, 1, ….

    Examples
    --------
    >>> Covariance([[1.0, 0.5], [0.5, 2.0]], n=30, names=["x", "y"])
    Covariance(30 observations of 2 variables: 'x', 'y')
    """

    def __init__(self, matrix: Any, *, n: float, names: Iterable[Label] | None = None) -> None:
        if not isinstance(n, Real) or not n >= 2 or (math.isfinite(n) and n != int(n)):
            raise DataError(f"n must be the number of observations, at least 2, or math.inf; it is {n!r}")
        rows = unchecked_rows(matrix)
        afford(
            32.0 * rows.values.size,
            f"checking a matrix of {len(rows.names)} variables",
            "pass the rows instead",
        )
        values = np.array(rows.values, dtype=np.float64, order="C")
        if values.shape[0] != values.shape[1]:
            raise DataError(f"a covariance matrix must be square, and this one has shape {values.shape}")
        if (frame := as_frame(matrix)) is not None:
            values = _in_column_order(values, frame.index.tolist(), rows.names)
        self._names: tuple[Label, ...] = rows.names if names is None else checked_names(names)
        if len(self._names) != len(values):
            raise DataError(f"{len(self._names)} names were given for {len(values)} variables")
        self._matrix: NDArray[np.float64] = _checked(values, self._names)
        self._matrix.flags.writeable = False
        self._n: float = int(n) if math.isfinite(n) else math.inf

    @property
    def matrix(self) -> NDArray[np.float64]:
        """The matrix, read-only."""
        return self._matrix

    @property
    def n(self) -> float:
        """The number of observations."""
        return self._n

    @property
    def names(self) -> tuple[Label, ...]:
        """The variables' labels."""
        return self._names

    def __repr__(self) -> str:
        source = "exact, for" if math.isinf(self.n) else f"{self.n} observations of"
        return f"Covariance({source} {len(self.names)} variables: {listing(self.names)})"


def _in_column_order(
    values: NDArray[np.float64], index: list[Any], names: tuple[Label, ...]
) -> NDArray[np.float64]:
    """A frame's rows are matched to its columns by label, unless they are just numbered."""
    position = {str(label): row for row, label in enumerate(index)}
    if len(position) == len(names) and position.keys() == set(map(str, names)):
        return values[[position[str(name)] for name in names]]
    if any(isinstance(label, str) for label in index):
        raise DataError(
            f"the matrix has rows {listing(index)} and columns {listing(names)}; label both alike"
        )
    return values


def _checked(values: NDArray[np.float64], names: tuple[Label, ...]) -> NDArray[np.float64]:
    def first(faults: NDArray[np.bool_]) -> str:
        a, b = np.unravel_index(faults.argmax(), faults.shape)
        return f"{names[a]!r} and {names[b]!r}"

    if (faults := ~np.isfinite(values)).any():
        raise DataError(
            f"the covariance of {first(faults)} is missing or infinite; correct it or drop a variable"
        )
    variances = values.diagonal()
    if (variances < 0).any():
        raise DataError(
            f"the matrix is not positive semidefinite: {names[variances.argmin()]!r} has a negative variance"
        )
    scales = 1 / np.sqrt(np.where(variances > 0, variances, 1))
    correlations = values * scales * scales[:, None]
    if not np.array_equal(values, values.T):
        if (faults := abs(correlations - correlations.T) > _ROUNDING).any():
            raise DataError(f"the matrix is not symmetric: its two entries for {first(faults)} differ")
        values = values / 2 + values.T / 2
    if culprits := _impossible(correlations):
        raise DataError(
            "the matrix is not positive semidefinite: no distribution has these covariances of "
            f"{listing(names[v] for v in culprits)}; check for typing errors, rounding or pairwise deletion"
        )
    return values


def _impossible(matrix: NDArray[np.float64]) -> list[int]:
    """The variables behind a negative variance, if the correlations imply one. Overwrites `matrix`.

    A Cholesky factorization by panels, so that Ctrl-C is seen between them.
    """
    p = len(matrix)
    matrix[np.diag_indices(p)] += _ROUNDING * math.sqrt(p)
    for first in range(0, p, _PANEL):
        end = first + _PANEL
        panel = matrix[first:, first:end] - matrix[first:, :first] @ matrix[first:end, :first].T
        try:
            factor = np.linalg.cholesky(panel[:_PANEL])
        except np.linalg.LinAlgError:
            weights = abs(np.linalg.eigh(panel[:_PANEL])[1][:, 0])
            culprits: list[int] = (first + np.flatnonzero(weights > weights.max() / 3)).tolist()
            return culprits
        if end < p:
            matrix[end:, first:end] = panel[_PANEL:] @ np.linalg.inv(factor).T
    return []
