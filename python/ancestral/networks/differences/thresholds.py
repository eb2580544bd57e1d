"""Ordered levels that the two sides use differently.

Cutting a normal variable into levels weakens its correlations, the more so the more answers share a level. A
side that only answers lower thus has other correlations, though the polychoric ones are the same. Mehler's
formula gives those that each side would have, with its own thresholds, under common polychoric correlations.
Each side's rows are then mapped linearly, so that these become equal.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ...preparation.latent import hermite_coefficients
from .scan import Floats

# The sides use a column's levels differently if Pearson's test says so at this level.
_LEVEL = 0.01
_HALVINGS = 14
# A correlation within this many standard errors of 0 is taken for chance.
_CHANCE = 3
# No direction is taken to have less variance than this.
_LEAST_VARIANCE = 0.02


def is_answered_differently(answers: Floats, is_second: NDArray[np.bool_]) -> bool:
    """Whether a column's levels have other shares on the two sides, beyond chance."""
    from scipy.stats import chi2_contingency, contingency

    seen = ~np.isnan(answers)
    return bool(chi2_contingency(contingency.crosstab(is_second[seen], answers[seen]).count)[1] < _LEVEL)


def with_like_thresholds(
    treated: Floats, marginal: Floats, answers: dict[int, Floats], is_second: NDArray[np.bool_]
) -> Floats:
    """`treated` as if both sides had the same thresholds in the columns whose `answers` are given.

    `marginal` has the same columns before any components were shrunk. The change is found there, and carried
    over by regression.
    """
    sides, shares = (~is_second, is_second), (1 - is_second.mean(), is_second.mean())
    scores = {j: _normal_scores(column) for j, column in answers.items()}
    series = []
    for side in sides:
        own = {j: hermite_coefficients(column[side]) for j, column in scores.items()}
        coefficients = np.eye(1, len(next(iter(own.values())))).repeat(marginal.shape[1], axis=0)
        coefficients[[*own]] = [*own.values()]
        series.append(coefficients)
    parts = [marginal[side] - marginal[side].mean(axis=0) for side in sides]
    observed = np.average([np.corrcoef(part.T) for part in parts], axis=0, weights=shares)
    # To correct a correlation that is only noise would add to the noise on the side with the weaker ones.
    real = observed * (1 - (_CHANCE**2 / np.maximum(len(marginal) * observed**2, _CHANCE**2)) ** 2)
    latent = np.zeros_like(observed)
    for halving in range(1, _HALVINGS + 1):
        expected = [_mehler(latent, coefficients) for coefficients in series]
        average = shares[0] * expected[0] + shares[1] * expected[1]
        latent += np.sign(real - average) / 2**halving
    change = np.empty_like(marginal)
    for side, part, own_expected in zip(sides, parts, expected, strict=True):
        scales = np.ones(marginal.shape[1])
        deviations = part.std(axis=0)
        scales[[*answers]] = 1 / deviations[[*answers]]
        mixing = _power(observed + own_expected - average, -0.5) @ _power(observed, 0.5)
        change[side] = (part / deviations) @ mixing * deviations * scales - part
    return np.asarray(treated + change @ np.linalg.lstsq(marginal, treated, rcond=1e-6)[0])


def _normal_scores(column: Floats) -> Floats:
    from scipy.special import ndtri
    from scipy.stats import rankdata

    return np.asarray(ndtri(rankdata(column, nan_policy="omit") / (np.isfinite(column).sum() + 1)))


def _mehler(latent: Floats, coefficients: Floats) -> Floats:
    """The correlations of the scores, from those of the normal variables behind them."""
    correlations = np.zeros_like(latent)
    for h in coefficients.T[::-1]:
        correlations = (correlations + np.outer(h, h)) * latent
    np.fill_diagonal(correlations, 1)
    return correlations


def _power(matrix: Floats, exponent: float) -> Floats:
    variances, directions = np.linalg.eigh(matrix)
    return np.asarray(directions * variances.clip(_LEAST_VARIANCE) ** exponent @ directions.T)
