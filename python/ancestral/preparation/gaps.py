"""Correlations from every observed cell, by maximum likelihood.

The EM algorithm finds them. They are right if values are missing at random.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._core import moments
from ..runtime import Job, afford, interruptible
from .worksheet import Floats, Indices, Mask, Worksheet

# The likelihood has a maximum worth finding only with this many rows for each column.
ROWS_PER_COLUMN = 2
_FEWEST_TOGETHER, _SWEEPS = 4, 5
_MOST_STEPS = 200


class Estimate(NamedTuple):
    """Where the EM algorithm stands after some steps, and which pairs are too seldom seen together."""

    mean: Floats
    covariance: Floats
    is_unseen: Mask
    steps: int = 0
    is_settled: bool = False


def completed(values: Floats, job: Job) -> Floats:
    """Columns of about unit variance, centered, with its expectation in each gap."""
    estimate = _iterated(values, None, _MOST_STEPS, job)
    filled = np.subtract(values, estimate.mean, order="C")
    _fill(filled, estimate, job)
    return np.asarray(filled)


def covariance_with_gaps(values: Floats, job: Job) -> Floats:
    """Of columns of about unit variance."""
    return _covariance(_iterated(values, None, _MOST_STEPS, job), len(values))


def standardized_covariance(sheet: Worksheet, columns: Indices, steps: int = _MOST_STEPS) -> Floats:
    """Of some columns, after at most so many steps. A later call carries on from an earlier one."""
    estimate = sheet.estimates.get(columns.tobytes())
    if estimate is None or not estimate.is_settled:
        estimate = _iterated(sheet.standardized(columns), estimate, steps, sheet.job())
        sheet.estimates[columns.tobytes()] = estimate
    return _covariance(estimate, sheet.n)


def _iterated(values: Floats, start: Estimate | None, steps: int, job: Job) -> Estimate:
    """A prior worth a fraction of a row keeps the estimate definite, and settles what the data leave open."""
    n, p = values.shape
    afford(17.0 * n * p + 150.0 * p * p, "estimating the missing cells", 'pass missing="drop"')
    prior = min(1.0, p / n) * np.eye(p)
    products, sums, counts = interruptible(lambda: _observed_sums(values), long=n * p * p > 1e9)
    estimate = start or Estimate(np.zeros(p), (products + prior) / n, counts < _FEWEST_TOGETHER)
    filled = np.empty((n, p))
    while estimate.steps < steps and not estimate.is_settled:
        mean = estimate.mean
        np.subtract(values, mean, out=filled)
        scatter = _fill(filled, estimate, job)
        scatter += products - sums * mean - (sums * mean).T + counts * np.outer(mean, mean)
        shift = filled.mean(axis=0)
        covariance = (scatter + prior) / n - np.outer(shift, shift)
        is_settled = bool(abs(covariance - estimate.covariance).max() < 0.002 / np.sqrt(n))
        estimate = Estimate(mean + shift, covariance, estimate.is_unseen, estimate.steps + 1, is_settled)
    return estimate


def _observed_sums(values: Floats) -> tuple[Floats, Floats, Floats]:
    """Each pair's products, sums and count over the observed cells. Those about any mean follow from them."""
    gaps = np.isnan(values)
    zeros, present = np.where(gaps, 0, values), 1.0 - gaps
    return zeros.T @ zeros, zeros.T @ present, present.T @ present


def _fill(centered: Floats, estimate: Estimate, job: Job) -> Floats:
    """Puts expectations in the gaps. Returns what they add to the sums of products."""
    return moments.fill_gaps(centered, np.asarray(np.linalg.inv(estimate.covariance), np.float64), job)


def _covariance(estimate: Estimate, n: int) -> Floats:
    covariance = _without_unseen_edges(estimate.covariance.copy(), estimate.is_unseen)
    return np.asarray((covariance + covariance.T) * (n / (n - 1) / 2))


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
