"""The correlations of the normal variables that lie behind ordered levels, floors and ceilings.

If a column's score is the function sum_k h_k He_k(z) / sqrt(k!) of a normal z, then by Mehler's formula two
scores correlate by sum_k h_k h'_k rho^k. Solving that for rho gives the polychoric correlation with no
integrals.
"""

from __future__ import annotations

import math

import numpy as np

from . import tuning
from .sparsity import edge_count, squared_z
from .survey import Floats

_TERMS = 16


def hermite_coefficients(scores: Floats) -> Floats:
    """h_1, h_2, … of a column with ties, scaled to unit variance. The square of h_1 is its reliability."""
    from scipy.special import ndtri

    levels, counts = np.unique(scores[~np.isnan(scores)], return_counts=True)
    shares = counts / counts.sum()
    deviation = math.sqrt(shares @ (levels - shares @ levels) ** 2)
    thresholds = ndtri(counts.cumsum()[:-1] / counts.sum())
    jumps = np.diff(levels) * np.exp(-(thresholds**2) / 2) / math.sqrt(math.tau) / deviation
    roots = np.sqrt(np.cumprod(np.arange(1.0, _TERMS + 1)))
    return np.asarray(jumps @ np.polynomial.hermite_e.hermevander(thresholds, _TERMS - 1) / roots)


def latent_correlations(
    observed: Floats, coefficients: dict[int, Floats], left: Floats, rows: float
) -> tuple[Floats, Floats]:
    """The latent correlations, and the variance of the noise of cutting each variable, over its own.

    `left` is the share of each column's variance that the row maps left, relative to that of noise.
    """
    p = len(observed)
    noises, higher = np.zeros(p), np.zeros((p, _TERMS - 1))
    for j, h in coefficients.items():
        # Regressions take variance from the latent variable, and none from the noise of cutting it.
        noises[j] = min((1 - h[0] ** 2) / left[j], 1 - h[0] ** 2 / 2)
        higher[j] = h[1:] / math.sqrt(1 - h[0] ** 2)
    noises *= _may_be_cut(observed, noises, rows)
    if not noises.any():
        return observed, noises
    series = np.column_stack([np.sqrt(1 - noises), higher * np.sqrt(noises)[:, None]])
    return _inverted(observed, series), noises / (1 - noises)


def _may_be_cut(observed: Floats, noises: Floats, rows: float) -> Floats:
    """From 0 to 1 for each column. A few levels may be the cause itself, as sex or a dose is.

    Such a column screens off its neighbors as it is, and taking noise out of it would join them.
    """
    precision = np.linalg.inv(observed + 1e-6 * np.eye(len(observed)))
    saved, scales = np.zeros(len(observed)), np.sqrt(precision.diagonal())
    for j in np.flatnonzero(noises).tolist():
        near = np.argsort(-abs(precision[j]) / scales, kind="stable")[1 : tuning.NEIGHBORS + 1]
        noise = min(noises[j], (1 - tuning.VARIANCE_KEPT) / precision[j, j])
        among = precision[np.ix_(near, near)]
        change = np.outer(precision[j, near], precision[j, near]) / (1 / noise - precision[j, j])
        saved[j] = edge_count(squared_z(among, rows)) - edge_count(squared_z(among + change, rows))
    # Where most columns are cut, the bias from the others hides what one column does.
    return tuning.ramp(saved + tuning.CHANCE * np.mean(noises > 0) ** 4, (-0.5, 0))


def _inverted(observed: Floats, series: Floats) -> Floats:
    """Newton's method on Mehler's series, for all pairs at once."""
    latent = (observed / np.outer(series[:, 0], series[:, 0])).clip(-0.9, 0.9)
    for _ in range(8):
        value, slope = np.zeros_like(latent), np.zeros_like(latent)
        for h in series.T[::-1]:
            value += np.outer(h, h)
            slope = slope * latent + value
            value *= latent
        step = ((observed - value) / np.maximum(slope, 0.05)).clip(-0.3, 0.3)
        latent = (latent + step).clip(-0.999, 0.999)
    is_plain = series[:, 0] == 1
    latent[np.ix_(is_plain, is_plain)] = observed[np.ix_(is_plain, is_plain)]
    np.fill_diagonal(latent, 1)
    return latent
