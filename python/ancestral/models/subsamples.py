"""Random parts of a sample. No row is drawn twice, so a test on a part keeps its level."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.covariance import Covariance
from ..errors import DataError
from ..labels import label_order
from ..preparation.prepared import Prepared
from ..runtime import afford, interruptible
from .regimes import Regimes


def some_rows(
    n: int, groups: NDArray[np.int64] | None, size: int, random: np.random.Generator
) -> NDArray[np.int64]:
    """`size` of `n` rows, in order; or the same share of the groups, each whole."""
    if groups is None:
        return np.sort(random.choice(n, size, replace=False))
    count = int(groups.max()) + 1
    if not (drawn := min(round(count * size / n), count - 1)) > 1:
        raise DataError(
            f"whole groups are drawn, and {count} are too few; adjust for them with covariates= instead"
        )
    return np.flatnonzero(np.isin(groups, random.choice(count, drawn, replace=False)))


class PreparedSubsamples:
    """Draws rows that were prepared together, so that all resamples have the same treatment."""

    def __init__(self, data: Prepared, options: dict[str, Any], regimes: Regimes | None = None) -> None:
        self.data, self.n, self._options, self._regimes = data, data.row_count or 0, options, regimes

    def draw(self, size: int, random: np.random.Generator) -> tuple[Any, dict[str, Any]]:
        """The data and the options for one call of the method."""
        part = self.data.take(rows := some_rows(self.n, self.data.groups, size, random))
        if (regimes := self._regimes) is None:
            return part, self._options
        # A part of dense data still numbers its rows as the whole does.
        codes = regimes.codes if part.row_count == self.n else regimes.codes[rows]
        return part, self._options | {"regimes": replace(regimes, codes=codes)}


class CovarianceSubsamples:
    """Draws what a part of Gaussian rows would show, given the covariance of them all.

    The part's share of the scatter matrix is matrix-beta: A (A + B)⁻¹ in symmetric form, for Wishart
    matrices A and B with the degrees of freedom of the part and of the rest.
    """

    def __init__(self, covariance: Covariance, options: dict[str, Any], data: Prepared) -> None:
        self.data = data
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


def prepared_subsamples(
    data: Prepared, options: dict[str, Any], regimes: Regimes | None = None
) -> PreparedSubsamples | CovarianceSubsamples:
    """The way to draw from prepared data. `options` go with each part, and are none of those of `prepare`."""
    if data.covariance is None:
        return PreparedSubsamples(data, options, regimes)
    adjusted = {"covariates": data.options.covariates, "factors": data.factors}
    return CovarianceSubsamples(data.covariance, options | adjusted, data)
