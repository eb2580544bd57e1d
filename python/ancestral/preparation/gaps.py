"""Correlations from every observed cell, by maximum likelihood."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._core import moments
from ..runtime import Job
from .worksheet import Floats, Mask

# The likelihood has a maximum worth finding only with this many rows for each column.
ROWS_PER_COLUMN = 2
_FEWEST_TOGETHER, _SWEEPS = 4, 5


class Completed(NamedTuple):
    covariance: Floats
    filled: Floats


def completed(values: Floats, job: Job, steps: int = 200) -> Completed:
    """The EM algorithm, on columns of about unit variance. It is right if values are missing at random.

    A prior worth a fraction of a row keeps the estimate definite, and settles what the data leave open.
    """
    n, p = values.shape
    gaps = np.isnan(values)
    prior = min(1.0, p / n) * np.eye(p)
    zeros = np.where(gaps, 0, values)
    present = 1.0 - gaps
    # Sums over the observed cells alone, from which those about any mean follow.
    products, sums, counts = zeros.T @ zeros, zeros.T @ present, present.T @ present
    mean, covariance = np.zeros(p), (products + prior) / n
    for _ in range(steps):
        filled = np.subtract(values, mean, order="C")
        scatter = moments.fill_gaps(filled, np.linalg.inv(covariance), job)
        scatter += products - sums * mean - (sums * mean).T + counts * np.outer(mean, mean)
        shift = filled.mean(axis=0)
        updated = (scatter + prior) / n - np.outer(shift, shift)
        change = abs(updated - covariance).max()
        mean, covariance = mean + shift, updated
        if change < 0.002 / np.sqrt(n):
            break
    covariance = _without_unseen_edges(covariance, counts < _FEWEST_TOGETHER)
    return Completed((covariance + covariance.T) * (n / (n - 1) / 2), filled - shift)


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


def gap_inflation(correlations: Floats, observed: Floats) -> Floats:
    """How much the gaps of each column and its neighbors inflate the variance of its partial correlations."""
    precision = np.linalg.inv(correlations)
    squares = precision**2 / np.outer(precision.diagonal(), precision.diagonal())
    np.fill_diagonal(squares, 0)
    return np.asarray((1 + np.minimum(squares @ (1 - observed), 1)) / observed)
