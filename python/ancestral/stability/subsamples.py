"""Random parts of a sample. No row is drawn twice, so a test on a part keeps its level."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.covariance import Covariance
from ..data.covariates import split_covariates
from ..data.frames import as_frame
from ..data.rows import as_array
from ..errors import DataError
from ..graphs.oracle import Oracle
from ..labels import label_order
from ..runtime import afford, interruptible


class RowSubsamples:
    """Draws rows, with their covariates."""

    def __init__(self, data: Any, options: dict[str, Any]) -> None:
        self._options, self._covariates = options, None
        if options.get("covariates") is not None:
            data, self._covariates = split_covariates(data, options["covariates"])
        self._data: Any = as_array(data) if (frame := as_frame(data)) is None else frame
        self.n = len(self._data)

    def draw(self, size: int, random: np.random.Generator) -> tuple[Any, dict[str, Any]]:
        """The data and the options for one call of the method."""
        rows = np.sort(random.choice(self.n, size, replace=False))
        data = self._data[rows] if isinstance(self._data, np.ndarray) else self._data.take(rows)
        if self._covariates is None:
            return data, self._options
        return data, self._options | {"covariates": self._covariates.take(rows).reset_index(drop=True)}


class CovarianceSubsamples:
    """Draws what a part of Gaussian rows would show, given the covariance of them all.

    The part's share of the scatter matrix is matrix-beta: A (A + B)⁻¹ in symmetric form, for Wishart
    matrices A and B with the degrees of freedom of the part and of the rest.
    """

    def __init__(self, covariance: Covariance, options: dict[str, Any]) -> None:
        self.n, self._names, self._options = int(covariance.n), covariance.names, options
        afford(48.0 * covariance.matrix.size, "resampling the matrix", "pass the rows instead")
        self._is_large = len(self._names) > 1000
        self._root = interruptible(lambda: self._root_of(covariance.matrix), long=self._is_large)

    def _root_of(self, given: NDArray[np.float64]) -> NDArray[np.float64]:
        """At most n - 1 rows whose products are the scatter matrix."""
        order = np.array(label_order(self._names), dtype=np.int64)
        matrix = given[np.ix_(order, order)]
        scales = np.sqrt(matrix.diagonal())
        divisors = np.where(scales > 0, scales, 1)
        values, vectors = np.linalg.eigh(matrix / divisors / divisors[:, None])
        kept = slice(max(len(values) - self.n + 1, 0), None)
        # The root is defined only up to signs, which rounding could turn.
        signs = np.where(vectors[abs(vectors).round(9).argmax(axis=0), np.arange(len(values))] < 0, -1, 1)
        root = (vectors * signs * np.sqrt(values.clip(0)))[:, kept].T * scales
        return np.asarray(root[:, np.argsort(order)] * math.sqrt(self.n - 1))

    def draw(self, size: int, random: np.random.Generator) -> tuple[Any, dict[str, Any]]:
        """The data and the options for one call of the method."""
        matrix = interruptible(lambda: self._scatter(size, random) / (size - 1), long=self._is_large)
        return Covariance._unchecked(matrix, size, self._names), self._options

    def _scatter(self, size: int, random: np.random.Generator) -> NDArray[np.float64]:
        part, rest = (
            _wishart_root(freedom, len(self._root), random) for freedom in (size - 1, self.n - size)
        )
        rotation, triangle = np.linalg.qr(np.vstack([part, rest]))
        rows = (rotation * np.sign(triangle.diagonal()))[: len(part)] @ self._root
        return np.asarray(rows.T @ rows)


def _wishart_root(freedom: int, p: int, random: np.random.Generator) -> NDArray[np.float64]:
    """Bartlett's triangular T, for which TᵀT is a standard Wishart matrix."""
    rows = min(freedom, p)
    root = np.triu(random.standard_normal((rows, p)))
    np.fill_diagonal(root, np.sqrt(random.chisquare(freedom - np.arange(rows))))
    return root


def subsamples_of(data: Any, options: dict[str, Any]) -> RowSubsamples | CovarianceSubsamples:
    """The way to draw from these data."""
    if isinstance(data, Oracle) or (isinstance(data, Covariance) and math.isinf(data.n)):
        raise DataError("an oracle or an exact matrix has no sampling error; bootstrap takes a sample")
    return (
        CovarianceSubsamples(data, options) if isinstance(data, Covariance) else RowSubsamples(data, options)
    )
