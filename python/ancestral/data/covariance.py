"""A covariance matrix with its sample size."""

from __future__ import annotations

import math
from collections.abc import Iterable
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._core import moments as native
from ..errors import DataError, listing
from ..labels import Label
from ..runtime import Job
from .frames import as_frame
from .names import checked_names
from .table import read_table


class Covariance:
    """A covariance or correlation matrix, to use wherever data are taken.

    Parameters
    ----------
    matrix : array or frame
        Symmetric and positive semidefinite, with divisor n - 1 as in `numpy.cov`. If rounding to a few
        decimals has spoiled that, its correlations are shrunk by the size of the rounding.
    n : int or float
        The number of observations behind it. ``math.inf`` says that the matrix is exact.
    names : iterable of labels, optional
        A label for each variable; by default a frame's columns, or 0, 1, ….

    See Also
    --------
    read_covariance : Reads one from a file.

    Examples
    --------
    >>> import ancestral as an
    >>> an.Covariance([[1.0, 0.5], [0.5, 2.0]], n=30, names=["x", "y"])
    Covariance(30 observations of 2 variables: 'x', 'y')
    """

    def __init__(self, matrix: Any, *, n: float, names: Iterable[Label] | None = None) -> None:
        if not isinstance(n, Real) or not n >= 2 or (math.isfinite(n) and n != int(n)):
            raise DataError(f"n must be the number of observations, at least 2, or math.inf; it is {n!r}")
        rows = read_table(matrix)
        values = np.asarray(rows.numbers(), dtype=np.float64)
        if values.shape[0] != values.shape[1]:
            raise DataError(f"a covariance matrix must be square, and this one has shape {values.shape}")
        if (frame := as_frame(matrix)) is not None:
            values = _in_column_order(values, frame.index.tolist(), rows.names)
        labels = rows.names if names is None else checked_names(names)
        if len(labels) != len(values):
            raise DataError(f"{len(labels)} names were given for {len(values)} variables")
        with Job(labels) as job:
            try:
                checked = native.checked_covariance(values, job)
            except DataError:
                if (shrunk := _within_rounding(values)) is None:
                    raise
                checked = native.checked_covariance(shrunk, job)
        self._keep(checked, n, labels)

    def _keep(self, matrix: NDArray[np.float64], n: float, names: tuple[Label, ...]) -> None:
        self._matrix, self._names = matrix, names
        self._n: float = int(n) if math.isfinite(n) else math.inf
        matrix.flags.writeable = False

    @classmethod
    def _unchecked(cls, matrix: NDArray[np.float64], n: float, names: Iterable[Label]) -> Self:
        """For a matrix that is symmetric and positive semidefinite by its making. It is not copied."""
        covariance = cls.__new__(cls)
        covariance._keep(matrix, n, tuple(names))
        return covariance

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._keep(state["_matrix"], state["_n"], state["_names"])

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


def _within_rounding(values: NDArray[np.float64]) -> NDArray[np.float64] | None:
    """A matrix printed with few decimals, its correlations shrunk by what rounding can do."""
    if not np.isfinite(values).all():
        return None
    decimals = next(
        (k for k in range(2, 7) if np.allclose(values, values.round(k), rtol=0, atol=1e-12)), None
    )
    variances = values.diagonal()
    if decimals is None or not (variances > 0).all():
        return None
    # Errors of deviation s in a symmetric matrix have a largest eigenvalue near 2 s sqrt(p).
    share = 2.5 * 10.0**-decimals * math.sqrt(len(values) / 12) / variances.min()
    return (values + share * np.diag(variances)) / (1 + share) if share < 0.1 else None


def _in_column_order(
    values: NDArray[np.float64], index: list[Any], names: tuple[Label, ...]
) -> NDArray[np.float64]:
    """A frame's rows are matched to its columns by label, unless they are just numbered."""
    position = {str(label): row for row, label in enumerate(index)}
    if len(position) == len(names) and position.keys() == set(map(str, names)):
        rows = [position[str(name)] for name in names]
        return values if rows == sorted(rows) else values[rows]
    if any(isinstance(label, str) for label in index):
        raise DataError(
            f"the matrix has rows {listing(index)} and columns {listing(names)}; label both alike"
        )
    return values
