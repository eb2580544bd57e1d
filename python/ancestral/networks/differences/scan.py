"""The evidence that a pair differs, for every pair under every permutation.

Each variable is regressed on its neighbors in the network of all the rows. The correlation c of two such
residuals, x and y, is their partial correlation, with the opposite sign. So the mean of
u = c (x² + y²) / 2 - x y over some rows is, to first order, how far the partial correlation in those rows is
from that in all. Nothing in u depends on the sides, so it is made once, and permuted.

A pair has two standard normal figures: `pooled`, for its partial correlation in all rows, and `change`, for
the difference of u between the sides. Its score is the log of the odds that it differs, up to a constant,
under normal priors: an edge may be on one side only, or on both with unrelated sizes, against no edge or one
common edge. That only ranks the pairs, so that a change counts for more where there is an edge to change.
Error rates come from the permutations.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_TILE, _MOST_SUMS, _PAIRS_AT_ONCE = 128, 2_000_000, 512
# Below this size of c, its term in u is not worth computing.
_NEGLIGIBLE = 0.1
# No pair is a candidate with a smaller `change`.
_LEAST_CHANGE = 2.0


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


class Candidates(NamedTuple):
    """The pairs a < b that are candidates as observed, with their scores; and more on all arrangements.

    Attributes
    ----------
    null_scores
        Those of the candidates of all permutations together.
    highest, squares
        For each arrangement, the highest score; and the sum of the squares of `change` over the pairs
        that are more likely edges than not.
    """

    a: NDArray[np.int64]
    b: NDArray[np.int64]
    scores: Floats
    null_scores: Floats
    highest: Floats
    squares: Floats

    @staticmethod
    def joined(parts: list[Candidates]) -> Candidates:
        """The candidates of all tiles."""
        a, b, scores, null_scores, highest, squares = zip(*parts, strict=True)
        lists = map(np.concatenate, (a, b, scores, null_scores))
        return Candidates(*lists, np.max(highest, axis=0), np.sum(squares, axis=0))  # type: ignore[call-arg]


@dataclass(frozen=True)
class Scan:
    """All that a worker needs. Task i covers the pairs of one tile of variables by another.

    Attributes
    ----------
    residuals
        A row for each variable, with mean square 1. The observations are in the order of their bundles.
    starts
        Where each bundle starts.
    worth
        What an observation is worth in independent ones.
    """

    residuals: Floats
    starts: NDArray[np.int64]
    contrasts: Floats
    worth: float
    prior: Prior

    @property
    def _side(self) -> int:
        return max(1, min(_TILE, math.isqrt(_MOST_SUMS // len(self.starts))))

    def __len__(self) -> int:
        return math.comb(math.ceil(len(self.residuals) / self._side) + 1, 2)

    def __call__(self, index: int) -> Candidates:
        high = (math.isqrt(8 * index + 1) - 1) // 2  # tiles are counted along the rows of a triangle
        top, left = self._side * (index - math.comb(high + 1, 2)), self._side * high
        x, y = self.residuals[top : top + self._side], self.residuals[left : left + self._side]
        a, b = np.divmod(np.arange(len(x) * len(y)), len(y))
        sums, pooled, errors = self._moments(x, y, a, b)
        errors[top + a >= left + b] = np.inf  # each pair counts once
        arrangements, pairs, differences = _beyond(
            self.contrasts, sums, errors * self.prior.least_change(pooled)
        )
        scores = self.prior.score(pooled[pairs], differences / errors[pairs])
        highest = np.full(len(self.contrasts), -np.inf)
        np.maximum.at(highest, arrangements, scores)
        edges = np.flatnonzero(_log_bayes_factor(pooled, self.prior.signal) + math.log(self.prior.edges) > 0)
        squares = ((self.contrasts @ (sums[:, edges] / errors[edges])) ** 2).sum(axis=1)
        observed = pairs[arrangements == 0]
        return Candidates(
            top + a[observed],
            left + b[observed],
            scores[arrangements == 0],
            scores[arrangements > 0],
            highest,
            squares,
        )

    def _moments(
        self, x: Floats, y: Floats, a: NDArray[np.int64], b: NDArray[np.int64]
    ) -> tuple[Floats, Floats, Floats]:
        """For the pairs x[a], y[b]: the sums of u by bundle, `pooled`, and the error of a contrast of u."""
        n, negative = x.shape[1], -x
        sums = np.empty((len(self.starts), len(x), len(y)))
        for bundle, rows in enumerate(map(slice, self.starts, [*self.starts[1:], n])):
            np.matmul(negative[:, rows], y[:, rows].T, out=sums[bundle])
        sums = sums.reshape(len(sums), -1)
        partial, squares = sums.sum(axis=0) / n, (x**2 @ (y**2).T).ravel() / n
        # Rare values that happen to meet make a large correlation, but a large mean square too.
        pooled = partial * np.sqrt(n * self.worth / np.maximum(squares, 1))
        variances = squares - partial**2
        strong = np.flatnonzero(abs(partial) > _NEGLIGIBLE)
        for pairs in np.array_split(strong, 1 + len(strong) * n // _MOST_SUMS):
            first, second = x[a[pairs]], y[b[pairs]]
            u = -partial[pairs, None] * (first**2 + second**2) / 2 - first * second
            sums[:, pairs], variances[pairs] = np.add.reduceat(u, self.starts, axis=1).T, u.var(axis=1)
        return sums, pooled, np.sqrt(np.maximum(variances, 1e-12) / self.worth)


def _beyond(
    contrasts: Floats, sums: Floats, limits: Floats
) -> tuple[NDArray[np.int64], NDArray[np.int64], Floats]:
    """The rows, columns and values where the size of ``contrasts @ sums`` is over the column's limit."""
    found = []
    for start in range(0, len(limits), _PAIRS_AT_ONCE):  # so that the product stays in the cache
        span = slice(start, start + _PAIRS_AT_ONCE)
        product = contrasts @ sums[:, span]
        rows, columns = np.divmod(np.flatnonzero(abs(product) > limits[span]), product.shape[1])
        found.append((rows, start + columns, product[rows, columns]))
    rows, columns, values = map(np.concatenate, zip(*found, strict=True))
    return rows, columns, values
