"""The evidence that a pair differs, for every pair under every permutation.

If one entry of the concentration matrix differs between the sides, the most powerful sign of it is in the
plain correlation c of that pair, x and y. The mean of u = x y - c (x² + y²) / 2 over some rows is, to first
order, how far the correlation in those rows is from that in all. Nothing in u depends on the sides, so it is
made once, and permuted. A change also shows, more faintly, in the pairs around it; echoes.py takes those out.

A pair has two standard normal figures: `pooled`, for an edge in all the rows, and `change`, for the
difference of u between the sides. Its score is the log of the odds that it differs, up to a constant, under
normal priors: an edge may be on one side only, or on both with unrelated sizes, against no edge or one common
edge. That only ranks the pairs, so that a change counts for more where there is an edge to change. Error
rates come from the permutations.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_TILE, _MOST_SUMS, _PAIRS_AT_ONCE = 128, 2_000_000, 512
# Below this size of c, its term in u is not worth computing.
_NEGLIGIBLE = 0.1
# No pair is a candidate with a smaller `change`.
_LEAST_CHANGE = 2.0
_SCREEN = 0.99


class Prior(NamedTuple):
    """The share of pairs that are edges, an edge's typical `pooled` squared, and the second side's share."""

    edges: float
    signal: float
    second: float

    def least_change(self, pooled: Floats) -> Floats:
        """For a candidate. Chance then makes about as many candidates as there are edges."""
        return np.sqrt(np.maximum(-2 * math.log(self.edges) - pooled**2, _LEAST_CHANGE**2))

    def score(self, pooled: Floats, change: Floats) -> Floats:
        """The log odds of a difference."""
        shares = 1 - self.second, self.second
        first, second = np.sqrt(shares)
        on_first = _log_bayes_factor(first * pooled - second * change, self.signal * shares[0])
        on_second = _log_bayes_factor(second * pooled + first * change, self.signal * shares[1])
        differs = np.logaddexp(np.logaddexp(on_first, on_second), on_first + on_second)
        common = math.log(self.edges) + _log_bayes_factor(pooled, self.signal)
        return np.asarray(differs - np.logaddexp(math.log1p(-self.edges), common))


def _log_bayes_factor(z: Floats, variance: float) -> Floats:
    """For a normal mean with this prior variance, against a mean of 0."""
    return (z**2 * variance / (1 + variance) - math.log1p(variance)) / 2


class Pairs(NamedTuple):
    """Pairs a < b as observed. `change` is a pair's difference of u over its error."""

    a: NDArray[np.int64]
    b: NDArray[np.int64]
    pooled: Floats
    differences: Floats
    errors: Floats

    def take(self, chosen: NDArray[Any]) -> Pairs:
        """Some of the pairs."""
        return Pairs._make(column[chosen] for column in self)


class Scanned(NamedTuple):
    """What a scan finds.

    Attributes
    ----------
    candidates
        Those of the observed arrangement.
    null_scores
        The scores of the candidates of all permutations together.
    highest, squares
        For each arrangement, the highest score, and the sum of the squares of `change` over the common edges.
    """

    candidates: Pairs
    null_scores: Floats
    highest: Floats
    squares: Floats

    @staticmethod
    def joined(parts: list[Scanned]) -> Scanned:
        """The findings of all tiles."""
        candidates, null_scores, highest, squares = zip(*parts, strict=True)
        return Scanned(
            Pairs._make(map(np.concatenate, zip(*candidates, strict=True))),
            np.sort(np.concatenate(null_scores)),
            np.max(highest, axis=0),
            np.sum(squares, axis=0),
        )


@dataclass(frozen=True)
class Scan:
    """All that a worker needs. Task i covers the pairs of one tile of variables by another.

    Attributes
    ----------
    values, residuals
        A row for each variable with mean square 1: as it is, and given its `neighbors` in the common network.
        The observations are in the order of their bundles.
    starts
        Where each bundle starts.
    worth
        What an observation is worth in independent ones.
    """

    values: Floats
    residuals: Floats
    neighbors: Any
    starts: NDArray[np.int64]
    contrasts: Floats
    worth: float
    prior: Prior

    @property
    def _side(self) -> int:
        return max(1, min(_TILE, math.isqrt(_MOST_SUMS // len(self.starts))))

    def __len__(self) -> int:
        return math.comb(math.ceil(len(self.values) / self._side) + 1, 2)

    def __call__(self, index: int) -> Scanned:
        high = (math.isqrt(8 * index + 1) - 1) // 2  # tiles are counted along the rows of a triangle
        top, left = self._side * (index - math.comb(high + 1, 2)), self._side * high
        down, across = slice(top, top + self._side), slice(left, left + self._side)
        x, y = self.values[down], self.values[across]
        a, b = np.divmod(np.arange(len(x) * len(y)), len(y))
        sums, correlations, squares, errors = self._moments(x, y, a, b)
        errors[top + a >= left + b] = np.inf  # each pair counts once

        # The sign of an edge that the common network lacks is a correlation of its ends' residuals.
        n, is_edge = x.shape[1], self.neighbors[down, across].toarray().ravel() > 0
        left_over = (self.residuals[down] @ self.residuals[across].T).ravel() / n
        # Rare values that happen to meet make a large correlation, but a large mean square too.
        pooled = np.where(is_edge, correlations, left_over) * np.sqrt(n * self.worth / np.maximum(squares, 1))

        arrangements, pairs, differences = _beyond(
            self.contrasts, sums, errors * self.prior.least_change(pooled)
        )
        scores = self.prior.score(pooled[pairs], differences / errors[pairs])
        highest = np.full(len(self.contrasts), -np.inf)
        np.maximum.at(highest, arrangements, scores)
        changes = self.contrasts @ (sums[:, is_edge] / errors[is_edge])
        seen = pairs[is_observed := arrangements == 0]
        candidates = Pairs(
            top + a[seen], left + b[seen], pooled[seen], differences[is_observed], errors[seen]
        )
        return Scanned(candidates, scores[~is_observed], highest, (changes**2).sum(axis=1))

    def _moments(
        self, x: Floats, y: Floats, a: NDArray[np.int64], b: NDArray[np.int64]
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """For the pairs x[a], y[b]: the sums of u by bundle, c, the mean of x² y², and a contrast's error."""
        n = x.shape[1]
        by_bundle = np.empty((len(self.starts), len(x), len(y)))
        for bundle, rows in enumerate(map(slice, self.starts, [*self.starts[1:], n])):
            np.matmul(x[:, rows], y[:, rows].T, out=by_bundle[bundle])
        sums = by_bundle.reshape(len(by_bundle), -1)
        x_squared, y_squared = x * x, y * y
        c, squares = sums.sum(axis=0) / n, (x_squared @ y_squared.T).ravel() / n
        variances = squares - c**2
        if (strong := np.flatnonzero(abs(c) > _NEGLIGIBLE)).size:
            i, j, half = a[strong], b[strong], c[strong] / 2
            of_x, of_y = (np.add.reduceat(rows, self.starts, axis=1).T for rows in (x_squared, y_squared))
            sums[:, strong] -= half * (of_x[:, i] + of_y[:, j])
            # The mean of u², from those of x y (x² + y²) and (x² + y²)².
            odd = ((x_squared * x) @ y.T + x @ (y_squared * y).T).ravel()[strong] / n
            even = (x_squared**2).mean(axis=1)[i] + 2 * squares[strong] + (y_squared**2).mean(axis=1)[j]
            variances[strong] = squares[strong] - 2 * half * odd + half**2 * even
        return sums, c, squares, np.sqrt(np.maximum(variances, 1e-12) / self.worth)


def _beyond(
    contrasts: Floats, sums: Floats, limits: Floats
) -> tuple[NDArray[np.int64], NDArray[np.int64], Floats]:
    """The rows, columns and values where the size of ``contrasts @ sums`` is over the column's limit."""
    # Single precision screens, with a margin for its rounding, and double precision decides.
    rough, scaled = contrasts.astype(np.float32), np.empty(sums.shape, np.float32)
    np.multiply(sums, 1 / limits, out=scaled, casting="same_kind")
    found = []
    for start in range(0, len(limits), _PAIRS_AT_ONCE):  # so that the product stays in the cache
        product = rough @ scaled[:, start : start + _PAIRS_AT_ONCE]
        rows, columns = np.divmod(np.flatnonzero(np.abs(product, out=product) > _SCREEN), product.shape[1])
        values = np.einsum("ij,ji->i", contrasts[rows], sums[:, start + columns])
        found.append((rows, start + columns, values))
    rows, columns, values = map(np.concatenate, zip(*found, strict=True))
    kept = abs(values) > limits[columns]
    return rows[kept], columns[kept], values[kept]
