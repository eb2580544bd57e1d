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


class Estimate(NamedTuple):
    """The covariance, and the centered values with its expectation in each missing cell."""

    covariance: Floats
    completed: Floats


def estimated(values: Floats, job: Job, steps: int = _MOST_STEPS) -> Estimate:
    """Of columns of about unit variance.

    A prior worth a fraction of a row keeps the estimate definite, and settles what the data leave open.
    """
    n, p = values.shape
    afford(17.0 * n * p + 150.0 * p * p, "estimating the missing cells", 'pass missing="drop"')
    prior = min(1.0, p / n) * np.eye(p)
    products, sums, counts = interruptible(lambda: _observed_sums(values), long=n * p * p > 1e9)
    mean, covariance, filled = np.zeros(p), (products + prior) / n, np.empty((n, p))
    for _ in range(steps):
        np.subtract(values, mean, out=filled)
        scatter = moments.fill_gaps(filled, np.asarray(np.linalg.inv(covariance), np.float64), job)
        scatter += products - sums * mean - (sums * mean).T + counts * np.outer(mean, mean)
        shift, before = filled.mean(axis=0), covariance
        mean, covariance = mean + shift, (scatter + prior) / n - np.outer(shift, shift)
        if abs(covariance - before).max() < 0.002 / np.sqrt(n):
            break
    covariance = _without_unseen_edges(covariance, counts < _FEWEST_TOGETHER)
    return Estimate((covariance + covariance.T) * (n / (n - 1) / 2), filled)


def _observed_sums(values: Floats) -> tuple[Floats, Floats, Floats]:
    """Each pair's products, sums and count over the observed cells. Those about any mean follow from them."""
    is_missing = np.isnan(values)
    zeros, present = np.where(is_missing, 0, values), 1.0 - is_missing
    return zeros.T @ zeros, zeros.T @ present, present.T @ present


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
