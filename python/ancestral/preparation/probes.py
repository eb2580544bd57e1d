"""What the columns show of the rows.

If rows are independent and alike and the graph is sparse, then once each column is freed of what its
neighbors explain, what is left is white noise in both directions. Any pattern among the rows of these
*residuals* belongs to the rows, and not to the graph.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property, wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ..runtime import interruptible
from .worksheet import Floats, Indices, Worksheet, spread_evenly

# At most this many columns are looked at.
_PROBES = 256
# With this many rows for each probe, the probes are simply made uncorrelated.
_ROWS_PER_PROBE = 3
# Otherwise each is regressed on at most so many other columns, chosen one after another.
_NEIGHBORS = 12
# The median of a chi-square on one degree of freedom.
MEDIAN_SQUARE = 0.4549
_T = TypeVar("_T")


def once_per_sheet(look: Callable[[Worksheet], _T]) -> Callable[[Worksheet], _T]:
    """Keeps an answer while its worksheet lives, so that deciding a step and applying it share the work."""
    answers: WeakKeyDictionary[Worksheet, _T] = WeakKeyDictionary()

    @wraps(look)
    def remembered(sheet: Worksheet) -> _T:
        if sheet not in answers:
            answers[sheet] = look(sheet)
        return answers[sheet]

    return remembered


class Probes:
    """Some numeric columns of a narrow worksheet."""

    def __init__(self, sheet: Worksheet, columns: Indices | None = None) -> None:
        self._sheet = sheet
        self._candidates = np.flatnonzero(sheet.is_numeric) if columns is None else columns
        self.columns = spread_evenly(self._candidates, sheet, _PROBES)

    def __len__(self) -> int:
        return len(self.columns)

    @cached_property
    def values(self) -> Floats:
        """The probes standardized, with 0 in their gaps."""
        return np.ascontiguousarray(self._sheet.filled(self.columns))

    @property
    def are_whitened(self) -> bool:
        return self._sheet.n >= _ROWS_PER_PROBE * len(self) and self._sheet.n > len(self._sheet.table.names)

    @cached_property
    def residuals(self) -> Floats:
        """Columns of unit variance which the graph leaves about uncorrelated."""
        return whitened(self.values) if self.are_whitened else self.given_neighbors

    @cached_property
    def given_neighbors(self) -> Floats:
        """Each probe's residual given the few other columns that explain it."""
        # A few large rows would make any two columns correlate.
        sizes = np.sqrt((self.values**2).mean(axis=1))
        sizes = np.maximum(sizes / (1.5 * np.median(sizes) + 1e-12), 1)
        columns = self._sheet.filled(self._candidates).T / sizes
        residuals, bases = matching_pursuit(
            columns, np.searchsorted(self._candidates, self.columns), self._sheet.rows
        )
        # A row that pulls the regression to itself must not pass for a quiet one.
        leverage = np.einsum("jkn,jkn->jn", bases, bases)
        left = residuals * sizes / np.sqrt(1 - np.minimum(leverage, 0.99))
        return np.asarray((left / (left.std(axis=1, keepdims=True) + 1e-12)).T)

    def best_partners(self) -> Indices:
        """The column that each probe correlates with most."""
        strengths = abs(
            self.values.T.astype(np.float32) @ self._sheet.filled(self._candidates).astype(np.float32)
        )
        strengths[self.columns[:, None] == self._candidates] = -1
        return np.asarray(self._candidates[strengths.argmax(axis=1)])


def matching_pursuit(
    variables: Floats, chosen: Indices, rows: float
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Regresses the `chosen` variables on others, one after another, while they explain more than chance.

    Each variable is a row of the array. Returns the residuals and an orthonormal basis of each one's
    regressors.
    """
    others, n = variables.astype(np.float32, order="C"), variables.shape[1]
    least = 1 - math.exp(-2 * math.log(len(others)) / max(rows, 4))
    residuals, active = others[chosen], np.arange(len(chosen))
    bases = np.zeros((len(chosen), min(_NEIGHBORS, n // 8, len(others) - 1), n), np.float32)
    for step in range(bases.shape[1]):
        strengths = abs(residuals[active] @ others.T)
        strengths[np.arange(len(active)), chosen[active]] = -1
        new, earlier = others[strengths.argmax(axis=1)], bases[active, :step]
        new -= ((earlier @ new[:, :, None]).mT @ earlier)[:, 0]
        new /= np.sqrt(np.vecdot(new, new) + 1e-4 * n)[:, None]
        fits = np.vecdot(new, residuals[active])
        is_real = fits**2 > least * np.vecdot(residuals[active], residuals[active])
        if not len(active := active[is_real]):
            return residuals, bases[:, :step]
        bases[active, step] = new[is_real]
        residuals[active] -= new[is_real] * fits[is_real, None]
    return residuals, bases


def whitened(values: Floats, weights: Floats | None = None) -> Floats:
    """Uncorrelated sums of centered columns, as many as their rank."""
    return interruptible(lambda: _whitened(values, weights), long=values.size > 20_000_000)


def _whitened(values: Floats, weights: Floats | None) -> Floats:
    weighted = values if weights is None else values * weights[:, None]
    variances, directions = np.linalg.eigh(weighted.T @ weighted / len(values))
    kept = variances > 1e-8 * variances[-1]
    return np.asarray(values @ (directions[:, kept] / np.sqrt(variances[kept])))


def inflation(values: Floats, rows: float) -> float:
    """How many times more the correlations of most pairs vary than `rows` independent rows would let them."""
    centered = values - values.mean(axis=0)
    units = centered / (np.linalg.norm(centered, axis=0) + 1e-12)
    # Each pair stands twice, and the diagonal above them all.
    count = values.shape[1]
    middle = count * (count - 1) // 2
    typical = np.partition(abs(units.T @ units).ravel(), middle)[middle]
    return float(np.arctanh(min(typical, 0.999)) ** 2 * (rows - 2.5) / MEDIAN_SQUARE)


def density(correlations: Floats, rows: float, without: int | None = None) -> float:
    """A soft count of the edges, among all columns but one. The right reading of the data has the fewest."""
    if np.linalg.eigvalsh(correlations)[0] <= 1e-6:
        return math.inf
    others = np.arange(len(correlations)) != without
    precision = np.linalg.inv(correlations)[np.ix_(others, others)]
    squares = precision**2 / np.outer(precision.diagonal(), precision.diagonal())
    return float(np.log1p(rows * np.triu(squares, 1) / 4).sum())


def is_definite(matrix: Floats) -> bool:
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True
