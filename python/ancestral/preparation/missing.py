"""Covariances from every observed cell, by maximum likelihood.

The EM algorithm finds them (Dempster, Laird and Rubin 1977). They are right if values are missing at random.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._core import moments
from ..runtime import Job, afford, interruptible
from .survey import Floats, Mask

_FEWEST_TOGETHER, _SWEEPS, _MOST_STEPS = 4, 5, 200
# In standard errors: a change that no test notices, and the best factor of (p/m)² in simulations.
_UNNOTICED, _OVERFITTING = 0.002, 3.0


class Estimate(NamedTuple):
    """The covariance, and the centered values with its expectation in each missing cell."""

    covariance: Floats
    completed: Floats


class Maximization:
    """EM for columns of about unit variance, which goes on from the step at which it was left.

    A prior worth a fraction of a row keeps the estimate definite, and settles what the data leave open. A
    constant column stands for the means, so that only second moments are estimated.
    """

    def __init__(self, values: Floats) -> None:
        n, p = values.shape
        afford(22.0 * n * p + 150.0 * p * p, "estimating the missing cells", 'pass missing="drop"')
        # Rows that lack the same cells are put together, and share their regression.
        order = np.lexsort(np.packbits(np.isnan(values), axis=1).T)
        self._filled, self._places = np.ones((n, p + 1)), np.argsort(order)
        self._filled[self._places, :-1] = values
        self._is_missing = np.isnan(self._filled)
        self._products, self._counts = interruptible(
            lambda: _observed_sums(self._filled), long=n * p * p > 1e9
        )
        self._products[range(p), range(p)] += min(1.0, p / n)
        seen = np.sqrt(np.maximum(self._counts.diagonal(), 1))
        self._moments = self._products / np.outer(seen, seen)
        self._steps, self._is_settled = 0, False

    def estimate(self, job: Job, steps: int = _MOST_STEPS) -> Estimate:
        """After at most so many steps in all."""
        filled, n = self._filled, len(self._filled)
        tolerances = _tolerances(self._counts, n)
        while self._steps < steps and not self._is_settled:
            np.copyto(filled, np.nan, where=self._is_missing)
            added = moments.fill_gaps(filled, np.asarray(np.linalg.inv(self._moments), np.float64), job)
            before, self._moments = self._moments, (self._products + added) / n
            self._steps += 1
            self._is_settled = bool((abs(self._moments - before) < tolerances).all())
        mean = self._moments[-1, :-1]
        covariance = self._moments[:-1, :-1] - np.outer(mean, mean)
        covariance = _without_unseen_edges(covariance, self._counts[:-1, :-1] < _FEWEST_TOGETHER)
        completed = filled[self._places, :-1]
        completed -= mean
        return Estimate((covariance + covariance.T) * (n / (n - 1) / 2), completed)


def _observed_sums(values: Floats) -> tuple[Floats, Floats]:
    """Each pair's sum of products and count, over the observed cells."""
    is_present = ~np.isnan(values)
    zeros, present = np.where(is_present, values, 0), is_present.astype(np.float32)
    return zeros.T @ zeros, (present.T @ present).astype(np.float64)


def _tolerances(counts: Floats, n: int) -> Floats:
    """For each pair, the change in a step below which it is settled.

    A pair seen in m rows has a standard error of 1/√m, and a step takes it about m/n of the way that is left.
    The way that may be left grows with p/m: where rows are few, later steps only fit each regression to the
    values that it filled in itself.
    """
    rows = np.maximum(counts, 1)
    left = _OVERFITTING * ((len(counts) - 1) / rows) ** 2
    return np.asarray(_UNNOTICED / np.sqrt(n) + left * np.sqrt(rows) / n)


def _without_unseen_edges(covariance: Floats, is_unseen: Mask) -> Floats:
    """Makes each pair that is never seen together independent given the rest: the data leave it open."""
    is_unseen = is_unseen & ~np.eye(len(covariance), dtype=bool)
    for _ in range(_SWEEPS):
        for j in np.flatnonzero(is_unseen.any(axis=0)):
            seen = np.flatnonzero(~is_unseen[j] & (np.arange(len(covariance)) != j))
            weights = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[seen, j])
            covariance[j, is_unseen[j]] = covariance[is_unseen[j], j] = (
                covariance[is_unseen[j]][:, seen] @ weights
            )
    return covariance
