"""The correlations of the normal variables that lie behind ordered levels.

If a column's score is the function sum_k h_k He_k(z) / sqrt(k!) of a normal z, then by Mehler's formula two
scores correlate by sum_k h_k h'_k rho^k. Solving that for rho gives the polychoric correlation with no
integrals.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .probes import density
from .worksheet import Floats, Mask

_TERMS = 16
# The shares of the correction that are tried. The largest is made that keeps this much of the best one's
# power.
_SHARES, _POWER_KEPT = (1, 0.85, 0.7, 0.5, 0), 0.5
# What is left uncorrected may make the most exposed pairs look dependent by this many standard errors.
_BIAS = 1.0
# But it never divides the rows by more than this: real levels are not all cuts of normal variables.
_MOST_DISCOUNT = 3.0
_ROWS_PER_COLUMN = 3
# Each reading of a column is tried against the other up to this many columns.
_MOST_COMPARED = 200


class Latent(NamedTuple):
    """The correlations; each column's inflation of sampling variance; and the columns that were corrected."""

    correlations: Floats
    inflation: Floats
    corrected: Mask
    share: float


def hermite_coefficients(scores: Floats) -> Floats:
    """h_1, h_2, … of a column of level scores, scaled to unit variance."""
    from scipy.special import ndtri

    levels, counts = np.unique(scores, return_counts=True)
    levels, counts = levels[~np.isnan(levels)], counts[~np.isnan(levels)]
    shares = counts / counts.sum()
    deviation = math.sqrt(shares @ (levels - shares @ levels) ** 2)
    thresholds = ndtri(counts.cumsum()[:-1] / counts.sum())
    jumps = np.diff(levels) * np.exp(-(thresholds**2) / 2) / math.sqrt(math.tau) / deviation
    roots = np.sqrt(np.cumprod(np.arange(1.0, _TERMS + 1)))
    return np.asarray(jumps @ np.polynomial.hermite_e.hermevander(thresholds, _TERMS - 1) / roots)


def latent_correlations(
    observed: Floats, coefficients: dict[int, Floats], left: Floats, rows: float
) -> Latent:
    """`left` is the share of each column's variance that the row maps left, relative to that of noise."""
    p = len(observed)
    series = np.zeros((p, _TERMS))
    series[:, 0] = 1
    for j, h in coefficients.items():
        # Regressions take variance from the latent variable, and none from the noise of cutting it.
        noise = min((1 - h[0] ** 2) / left[j], 1 - h[0] ** 2 / 2)
        series[j] = np.append(math.sqrt(1 - noise), h[1:] * math.sqrt(noise / (1 - h[0] ** 2)))
    corrected = np.isin(np.arange(p), [*coefficients])
    if corrected.sum() <= p / 2 and p <= _MOST_COMPARED:
        corrected &= _coarsened(observed, series[:, 0], corrected, rows)
        series[~corrected] = np.eye(1, _TERMS)
    plain = Latent(observed, np.ones(p), np.zeros(p, bool), 0)
    if not corrected.any():
        return plain
    latent, reliabilities = _inverted(observed, series), series[:, 0] ** 2
    tried = [_blend(observed, latent, reliabilities, share, rows) for share in _SHARES]
    least = _POWER_KEPT * max(power for power, _, _ in tried)
    for share, (power, blend, inflation) in zip(_SHARES, tried, strict=True):
        if power >= least and power > 0:
            return Latent(blend, inflation, corrected & (share > 0), share)
    return plain


def _blend(
    observed: Floats, latent: Floats, reliabilities: Floats, share: float, rows: float
) -> tuple[float, Floats, Floats]:
    """A share of the correction: the power that it leaves to find edges, its matrix, and the inflations.

    Correcting adds variance. Not correcting leaves bias: a variable that is read with noise does not quite
    screen off its neighbors. Either way the rows count for less.
    """
    p, blend = len(observed), observed + share * (latent - observed)
    if np.linalg.eigvalsh(blend)[0] <= 1e-6:
        return 0, blend, np.ones(p)
    precision = np.linalg.inv(blend)
    inflation = 1 + precision**2 @ (share * (1 / reliabilities - 1)) / precision.diagonal()
    partials = precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal())) - np.eye(p)
    edges = np.where(partials**2 * rows > 9 * np.outer(inflation, inflation), partials, 0)
    noises = np.minimum((1 - share) * (1 - reliabilities) * precision.diagonal(), 1)
    biases = np.sort(((edges * noises) @ edges)[np.triu_indices(p, 1)] ** 2)[-(p // 2) :]
    inflation *= math.sqrt(
        np.clip(rows / typical(inflation) ** 2 * biases.mean() / _BIAS**2, 1, _MOST_DISCOUNT)
    )
    left = rows / typical(inflation) ** 2
    plain = np.linalg.inv(observed)
    strong = plain**2 / np.outer(plain.diagonal(), plain.diagonal()) * rows > 9
    signal = (partials[strong] ** 2).sum() + 1e-9
    return (left * signal if left > _ROWS_PER_COLUMN * p or not share else 0), blend, inflation


def typical(inflation: Floats) -> float:
    """A mean in which the worst columns count for more, because false edges gather at them."""
    capped = np.minimum(inflation, 3 * np.median(inflation))
    return float(capped @ capped / capped.sum())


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


def _coarsened(observed: Floats, reliabilities: Floats, candidates: Mask, rows: float) -> Mask:
    """Among measurements, a few levels may be the cause itself, as sex or a dose is, and not a cut of one.

    The right reading of a column explains its neighbors' dependence, so it gives the sparser graph.
    """
    coarsened = np.zeros(len(observed), bool)
    for j in np.flatnonzero(candidates).tolist():
        scales = np.where(np.arange(len(observed)) == j, 1 / reliabilities[j], 1)
        stretched = observed * np.outer(scales, scales)
        stretched[j, j] = 1
        coarsened[j] = density(stretched, rows, j) < density(observed, rows, j) - 0.3
    return coarsened
