"""Undoes the negative correlations that come of dividing each row by its size.

The logs of the parts are known only up to a constant in each row. If K is the precision of the amounts
themselves, the centered logs have the generalized inverse G = K - uu', where u is K1 scaled. In a sparse
graph most entries of K are 0, so most entries of G give u.
"""

from __future__ import annotations

import numpy as np

from .worksheet import Floats

_STEPS = 30


def reopened(correlations: Floats, log_deviations: Floats, rows: float) -> Floats:
    """The correlations of the amounts, from those of their logs at equal depth."""
    p = len(correlations)
    covariance = correlations * np.outer(log_deviations, log_deviations)
    centered = covariance - covariance.mean(axis=0) - covariance.mean(axis=1)[:, None] + covariance.mean()
    filler = np.full((p, p), centered.trace() / p**2)
    ridge = 1e-9 * np.diag(centered.diagonal())
    singular = np.linalg.inv(centered + filler + ridge) - 1 / centered.trace()
    # Independent parts have u proportional to their precisions. That is the start, and a weak prior.
    independent = 1 / centered.diagonal() / np.sqrt((1 / centered.diagonal()).sum())
    u, scales = independent, np.outer(singular.diagonal(), singular.diagonal())
    for step in range(_STEPS):
        # Pairs that look like edges have little say, and less with each step.
        tolerance = 4 / rows + 0.1 * 0.7**step
        weights = 1 / scales / (1 + (singular + np.outer(u, u)) ** 2 / scales / tolerance) ** 2
        np.fill_diagonal(weights, 0)
        prior = 4 / rows / independent**2
        fitted = (prior * independent - (weights * singular) @ u) / (prior + weights @ u**2)
        u = (u + fitted) / 2
    covariance = np.linalg.inv(singular + np.outer(u, u))
    deviations = np.sqrt(covariance.diagonal())
    reopened = covariance / np.outer(deviations, deviations)
    return np.asarray((reopened + reopened.T) / 2)
