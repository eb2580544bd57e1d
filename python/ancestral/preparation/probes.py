"""What the columns show of the rows.

If rows are independent and alike and the graph is sparse, then once each column is freed of what its neighbors
explain, what is left is white noise in both directions. Any pattern among the rows of these *residuals* belongs
to the rows, and not to the graph.
"""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from .worksheet import Floats, Indices, Worksheet, spread_evenly

# At most this many columns are looked at.
_PROBES = 256
# With this many rows for each probe, the probes are simply made uncorrelated.
_ROWS_PER_PROBE = 3
# Otherwise each is regressed on at most so many of its strongest correlates, chosen from a pool.
_POOL, _NEIGHBORS = 10, 4
# The median of a chi-square on one degree of freedom.
MEDIAN_SQUARE = 0.4549


class Probes:
    """Some numeric columns of a narrow worksheet."""

    def __init__(self, sheet: Worksheet, columns: Indices | None = None) -> None:
        self._sheet = sheet
        self._candidates = np.flatnonzero(sheet.is_numeric) if columns is None else columns
        self.columns = spread_evenly(self._candidates, sheet.survey, _PROBES)

    def __len__(self) -> int:
        return len(self.columns)

    @cached_property
    def values(self) -> Floats:
        """The probes standardized, with 0 in their gaps."""
        return self._sheet.filled(self.columns)

    @property
    def are_whitened(self) -> bool:
        return self._sheet.n >= _ROWS_PER_PROBE * len(self) and self._sheet.n > len(self._sheet.table.names)

    @cached_property
    def residuals(self) -> Floats:
        """Columns of unit variance which the graph leaves about uncorrelated."""
        return whitened(self.values) if self.are_whitened else self._given_neighbors()

    def _given_neighbors(self) -> Floats:
        sheet, count = self._sheet, len(self)
        # A few large rows would make any two columns correlate.
        sizes = np.sqrt((self.values**2).mean(axis=1))
        sizes = np.maximum(sizes / (1.5 * np.median(sizes) + 1e-12), 1)
        probes = (self.values.T / sizes).astype(np.float32, order="C")
        pool = self.strongest_correlates(min(_POOL, len(self._candidates) - 1), sizes)
        left = np.ascontiguousarray((sheet.filled().T / sizes).astype(np.float32))[pool]
        residuals, leverage = probes.copy(), np.zeros_like(probes)
        # The best of many correlates fits some noise, so it must be more than the best by chance.
        least = 1 - math.exp(-2 * math.log(len(self._candidates)) / max(sheet.rows, 4))
        for _ in range(min(_NEIGHBORS, sheet.n // 8, pool.shape[1])):
            squares = np.einsum("jkn,jkn->jk", left, left) + 1e-4 * sheet.n
            gains = (left @ residuals[:, :, None])[..., 0] ** 2 / squares
            best = np.arange(count), gains.argmax(axis=1)
            is_real = gains[best] > least * np.einsum("jn,jn->j", residuals, residuals)
            if not is_real.any():
                break
            unit = left[best] * (is_real / np.sqrt(squares[best]))[:, None]
            residuals -= unit * np.einsum("jn,jn->j", unit, residuals)[:, None]
            left -= (left @ unit[:, :, None]) * unit[:, None, :]
            leverage += unit**2
        # A row that pulls the regression to itself must not pass for a quiet one.
        residuals = residuals * sizes / np.sqrt(1 - leverage.clip(max=0.99))
        return np.asarray((residuals / (residuals.std(axis=1, keepdims=True) + 1e-12)).T)

    def strongest_correlates(self, size: int, row_sizes: Floats | float = 1.0) -> Indices:
        """So many other columns for each probe."""
        others = self._sheet.filled(self._candidates).astype(np.float32)
        strengths = abs((self.values.T / row_sizes**2).astype(np.float32) @ others)
        strengths[self.columns[:, None] == self._candidates] = -1
        return self._candidates[np.argpartition(-strengths, size - 1, axis=1)[:, :size]]


def whitened(values: Floats, weights: Floats | None = None) -> Floats:
    """Uncorrelated sums of centered columns, as many as their rank."""
    weighted = values if weights is None else values * weights[:, None]
    variances, directions = np.linalg.eigh(weighted.T @ weighted / len(values))
    kept = variances > 1e-8 * variances[-1]
    return np.asarray(values @ (directions[:, kept] / np.sqrt(variances[kept])))


def inflation(values: Floats, rows: float) -> float:
    """How many times more the correlations of most pairs vary than `rows` independent rows would let them."""
    centered = values - values.mean(axis=0)
    units = centered / (np.linalg.norm(centered, axis=0) + 1e-12)
    typical = np.median(abs(units.T @ units)[np.triu_indices(values.shape[1], 1)])
    return float(np.arctanh(min(typical, 0.999)) ** 2 * (rows - 2.5) / MEDIAN_SQUARE)
