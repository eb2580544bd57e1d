"""The evidence that a pair differs, for every pair under every permutation.

If one entry of the concentration matrix differs between the sides, the most powerful sign of it is the change
of the plain correlation c of that pair, x and y. The mean of u = x y - c (x² + y²) / 2 over some rows is, to
first order, how far the correlation in those rows is from that in all. Nothing in u depends on the sides, so
it gives the standard error, and one matrix product screens all permutations. The pairs that pass get each
side's own correlation, without which a small side would vary more in the data than in any permutation. A
change also shows, more faintly, in the pairs around it; echoes.py takes those out.

A pair has two standard normal figures: `pooled`, for an edge in all the rows, and `change`, for the
difference of c between the sides. Its score is the log of the odds that it differs, up to a constant, under
normal priors: an edge may be on one side only, or on both with unrelated sizes, against no edge or one common
edge. That only ranks the pairs, so that a change counts for more where there is an edge to change. Error
rates come from the permutations.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

_TILE, _MOST_SUMS = 128, 2_000_000
_VARIABLES_AT_ONCE, _CANDIDATES_AT_ONCE = 4, 1024
# Below this size of c, its term in u is not worth computing.
_NEGLIGIBLE = 0.1
# No pair is a candidate with a smaller `change`.
_LEAST_CHANGE = 2.0
# The screen passes a pair whose `change`, to first order, is this share of what a candidate needs.
_SCREEN = 0.93
# A variable that a permutation leaves nearly constant on one side is taken to have this variance there.
_LEAST_VARIANCE = 0.01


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
    """Pairs a < b as observed. `change` is a pair's difference of c over its error.

    `effects` are the design effects that the errors include.
    """

    a: NDArray[np.int64]
    b: NDArray[np.int64]
    pooled: Floats
    differences: Floats
    errors: Floats
    effects: Floats

    def take(self, chosen: NDArray[Any]) -> Pairs:
        """Some of the pairs."""
        return Pairs._make(column[chosen] for column in self)


class Scanned(NamedTuple):
    """What a scan finds.

    Attributes
    ----------
    candidates, edges
        The candidates of the observed arrangement, and the common edges in it.
    null_scores
        The scores of the candidates of all permutations together.
    highest, squares
        For each arrangement, the highest score, and the sum of the squares of `change` over the common edges.
    """

    candidates: Pairs
    edges: Pairs
    null_scores: Floats
    highest: Floats
    squares: Floats

    @staticmethod
    def joined(parts: list[Scanned]) -> Scanned:
        """The findings of all tiles."""
        candidates, edges, null_scores, highest, squares = zip(*parts, strict=True)
        return Scanned(
            Pairs._make(map(np.concatenate, zip(*candidates, strict=True))),
            Pairs._make(map(np.concatenate, zip(*edges, strict=True))),
            np.sort(np.concatenate(null_scores)),
            np.max(highest, axis=0),
            np.sum(squares, axis=0),
        )


class Moments(NamedTuple):
    """Some variables' means and deviations, by side, arrangement and variable."""

    means: Floats
    deviations: Floats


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
        What an observation is worth to the typical pair, in independent ones.
    bounds
        If the bundles are made of blocks, each pair's design effect. As much of it as they keep is in its
        error.
    """

    values: Floats
    residuals: Floats
    neighbors: Any
    starts: NDArray[np.int64]
    contrasts: Floats
    worth: float
    prior: Prior
    bounds: NDArray[np.float32] | None = None

    @property
    def _tile(self) -> int:
        return max(1, min(_TILE, math.isqrt(_MOST_SUMS // len(self.starts))))

    def __len__(self) -> int:
        return math.comb(math.ceil(len(self.values) / self._tile) + 1, 2)

    def __call__(self, index: int) -> Scanned:
        # The caller's limit reaches no other process, nor, with OpenMP, another thread.
        with _libraries().limit(limits=1, user_api="blas"):
            return self._scanned(index)

    def correlations(self, x: Floats, y: Floats) -> Floats:
        """Of two rows like those of `values`, by side and arrangement."""
        means, deviations = self._moments(np.array([x, y]))
        products = self._weights @ np.add.reduceat(x * y, self.starts)
        return np.asarray((products - means.prod(axis=2)) / deviations.prod(axis=2))

    def _scanned(self, index: int) -> Scanned:
        high = (math.isqrt(8 * index + 1) - 1) // 2  # tiles are counted along the rows of a triangle
        top, left = self._tile * (index - math.comb(high + 1, 2)), self._tile * high
        down, across = slice(top, top + self._tile), slice(left, left + self._tile)
        x, y = self.values[down], self.values[across]
        a, b = np.divmod(np.arange(len(x) * len(y)), len(y))
        sums, rough_u, correlations, squares, errors = self._products(x, y, a, b)
        effects = np.full(len(a), 1 / self.worth)
        if self.bounds is not None:
            in_blocks = np.einsum("ij,ij->j", rough_u, rough_u) / x.shape[1] / errors**2
            effects = np.maximum(effects, np.minimum(in_blocks, self.bounds[down, across].ravel()))
        errors *= np.sqrt(effects)
        errors[top + a >= left + b] = np.inf  # each pair counts once

        # The sign of an edge that the common network lacks is a correlation of its ends' residuals.
        n, is_edge = x.shape[1], self.neighbors[down, across].toarray().ravel() > 0
        left_over = (self.residuals[down] @ self.residuals[across].T).ravel() / n
        # Rare values that happen to meet make a large correlation, but a large mean square too.
        pooled = np.where(is_edge, correlations, left_over) * np.sqrt(n / effects / np.maximum(squares, 1))

        of_x, of_y = self._moments(x), self._moments(y)

        def differences_of(arrangements: Indices, pairs: Indices, products: Floats) -> Floats:
            """The second side's correlation less the first's, from each side's mean of x y."""
            at_x, at_y = np.s_[:, arrangements, a[pairs]], np.s_[:, arrangements, b[pairs]]
            covariances = products - of_x.means[at_x] * of_y.means[at_y]
            first, second = covariances / (of_x.deviations[at_x] * of_y.deviations[at_y])
            return np.asarray((second - first) * np.sqrt(n * self._shares.prod(axis=0))[arrangements])

        limits = errors * self.prior.least_change(pooled)
        rough_u *= (1 / limits).astype(np.float32)
        arrangements, pairs = _beyond(self.contrasts, rough_u, self._rescalings(of_x), self._rescalings(of_y))
        differences = differences_of(arrangements, pairs, self._side_means(sums, arrangements, pairs))
        kept = abs(differences) > limits[pairs]
        arrangements, pairs, differences = arrangements[kept], pairs[kept], differences[kept]
        scores = self.prior.score(pooled[pairs], differences / errors[pairs])
        highest = np.full(len(self.contrasts), -np.inf)
        np.maximum.at(highest, arrangements, scores)

        edges, every = np.flatnonzero(is_edge & (errors < np.inf)), np.arange(len(self.contrasts))
        changes = differences_of(every[:, None], edges, self._weights @ sums[:, edges])
        common = Pairs(
            top + a[edges], left + b[edges], pooled[edges], changes[0].copy(), errors[edges], effects[edges]
        )
        seen = pairs[is_observed := arrangements == 0]
        candidates = Pairs(
            top + a[seen], left + b[seen], pooled[seen], differences[is_observed], errors[seen], effects[seen]
        )
        return Scanned(
            candidates, common, scores[~is_observed], highest, ((changes / errors[edges]) ** 2).sum(axis=1)
        )

    @cached_property
    def _shares(self) -> Floats:
        """By side and arrangement, its share of the observations."""
        n = self.values.shape[1]
        sides = np.array([self.contrasts < 0, self.contrasts > 0])
        return np.asarray(sides @ np.diff(self.starts, append=n) / n)

    @cached_property
    def _weights(self) -> Floats:
        """By side and arrangement, what turns the bundles' sums into its mean."""
        rows = self.values.shape[1] * self._shares[:, :, None]
        return np.asarray(np.array([self.contrasts < 0, self.contrasts > 0]) / rows)

    def _side_means(self, sums: Floats, arrangements: Indices, pairs: Indices) -> Floats:
        """Each side's mean of x y, for each of `pairs` under its own arrangement."""
        means = np.empty((2, len(pairs)))
        for start in range(0, len(pairs), _CANDIDATES_AT_ONCE):
            some = slice(start, start + _CANDIDATES_AT_ONCE)
            means[:, some] = np.einsum(
                "sij,ji->si", self._weights[:, arrangements[some]], sums[:, pairs[some]]
            )
        return means

    def _moments(self, x: Floats) -> Moments:
        means, squares = (self._weights @ np.add.reduceat(rows, self.starts, axis=1).T for rows in (x, x * x))
        return Moments(means, np.sqrt(np.maximum(squares - means**2, _LEAST_VARIANCE)))

    def _rescalings(self, moments: Moments) -> NDArray[np.float32]:
        """By arrangement and variable, the inverse of its deviation. The smaller side counts for more."""
        inverse = ((1 - self._shares[:, :, None]) / moments.deviations**2).sum(axis=0)
        return np.asarray(np.sqrt(inverse), np.float32)

    def _products(
        self, x: Floats, y: Floats, a: Indices, b: Indices
    ) -> tuple[Floats, NDArray[np.float32], Floats, Floats, Floats]:
        """For the pairs x[a], y[b]: the sums of x y and of u by bundle, c, the mean of x² y², the error."""
        n = x.shape[1]
        by_bundle = np.empty((len(self.starts), len(x), len(y)))
        for bundle, rows in enumerate(map(slice, self.starts, [*self.starts[1:], n])):
            np.matmul(x[:, rows], y[:, rows].T, out=by_bundle[bundle])
        sums = by_bundle.reshape(len(by_bundle), -1)
        rough_u, x_squared, y_squared = sums.astype(np.float32), x * x, y * y
        c, squares = sums.sum(axis=0) / n, (x_squared @ y_squared.T).ravel() / n
        variances = squares - c**2
        if (strong := np.flatnonzero(abs(c) > _NEGLIGIBLE)).size:
            i, j, half = a[strong], b[strong], c[strong] / 2
            of_x, of_y = (np.add.reduceat(rows, self.starts, axis=1).T for rows in (x_squared, y_squared))
            rough_u[:, strong] = sums[:, strong] - half * (of_x[:, i] + of_y[:, j])
            # The mean of u², from those of x y (x² + y²) and (x² + y²)².
            odd = ((x_squared * x) @ y.T + x @ (y_squared * y).T).ravel()[strong] / n
            even = (x_squared**2).mean(axis=1)[i] + 2 * squares[strong] + (y_squared**2).mean(axis=1)[j]
            variances[strong] = squares[strong] - 2 * half * odd + half**2 * even
        return sums, rough_u, c, squares, np.sqrt(np.maximum(variances, 1e-12))


@cache
def _libraries() -> ThreadpoolController:
    """Finding them takes longer than a small tile does."""
    return ThreadpoolController()


def _beyond(
    contrasts: Floats, sums: NDArray[np.float32], of_x: NDArray[np.float32], of_y: NDArray[np.float32]
) -> tuple[Indices, Indices]:
    """The arrangements and pairs where ``contrasts @ sums``, rescaled for its ends, passes the screen."""
    rough, bars = contrasts.astype(np.float32), _SCREEN / of_x[:, :, None]
    width, found = of_y.shape[1], []
    for first in range(0, of_x.shape[1], _VARIABLES_AT_ONCE):  # so that the product stays in the cache
        last = first + _VARIABLES_AT_ONCE
        product = (rough @ sums[:, first * width : last * width]).reshape(len(rough), -1, width)
        product *= of_y[:, None]
        places = np.flatnonzero(np.abs(product, out=product) > bars[:, first:last])
        arrangements, pairs = np.divmod(places, product[0].size)
        found.append((arrangements, pairs + first * width))
    arrangements, pairs = map(np.concatenate, zip(*found, strict=True))
    return arrangements, pairs
