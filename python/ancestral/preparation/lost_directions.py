"""Puts back the variance that went with a sum of the columns: their depth, or principal components.

Once such sums are regressed out, each column is nearly a sum of the others, so all pairs are dependent given
the rest. Let V hold the columns' slopes on the sums, and K be the precision without that loss. The data then
give the generalized inverse G = K - KV (V'KV)⁻¹ V'K. In a sparse graph the large entries of K are enough to
work out the second term, so the two are estimated in turn.
"""

from __future__ import annotations

import math

import numpy as np

from ..runtime import interruptible
from . import tuning
from .survey import Floats, Mask

# The steps take about the work of so many on a thousand columns; small matrices get more, up to the second.
_STEPS = 5, 60


def can_restore(columns: int, rows: float) -> bool:
    """Whether the matrix has an inverse that is steady and cheap enough."""
    return tuning.FEWEST_PARTS <= columns <= min(tuning.MOST_INVERTED, rows / 1.5)


def is_definite(matrix: Floats) -> bool:
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True


def restored(
    correlations: Floats,
    rows: float,
    slopes: Floats,
    left: Floats | float = 1,
    is_ordinal: Mask | bool = False,
) -> tuple[Floats, list[str]]:
    """The correlations with all directions, or the same array if none was lost; and a note for a surprise.

    `slopes` are those on the sums that are known to be gone. Others show as eigenvalues near 0. If they went
    with covariates, which `left` each column that share of its variance, that gives the slopes on them.
    """

    def work() -> tuple[Floats, list[str]]:
        found = lost_directions(correlations, is_ordinal)
        if found.shape[1] > slopes.shape[1]:
            note = "Some components seem to have been regressed out; their variance was put back."
            return _with(np.linalg.qr(found / left)[0], correlations, rows), [note]
        return _with(np.linalg.qr(slopes)[0], correlations, rows) if slopes.size else correlations, []

    return interruptible(work, long=len(correlations) > 500)


def lost_directions(correlations: Floats, is_ordinal: Mask | bool) -> Floats:
    """Orthonormal columns, if there are any."""
    p, none = len(correlations), correlations[:, :0]
    if p <= tuning.SPREAD or is_definite(correlations - tuning.LOST * np.eye(p)):
        return none
    variances = np.linalg.eigvalsh(correlations)[: p // 3].clip(1e-6)
    # The fewer the columns, the more often a graph has such a direction by itself.
    least_gap = tuning.LOST_GAP * max(1, (3 * tuning.SPREAD / p) ** 4)
    gaps = np.flatnonzero((variances[:-1] < tuning.LOST) & (variances[1:] > least_gap * variances[:-1]))
    if not len(gaps):
        return none
    directions = np.linalg.eigh(correlations)[1]
    for count in gaps[::-1] + 1:
        shares = (directions[:, :count] ** 2).mean(axis=1)
        # A total, or each of two near copies, has about half a direction to itself. The indicators of a
        # category have a fixed sum too, but no variance to put back.
        is_spread = 1 / (shares @ shares) > tuning.SPREAD and count * shares.max() < 0.45
        if is_spread and np.sum(shares * is_ordinal) < tuning.COMMON:
            return np.asarray(directions[:, :count])
    return none


def _with(lost: Floats, correlations: Floats, rows: float) -> Floats:
    p, filler = len(lost), lost @ lost.T
    kept = correlations - lost @ (lost.T @ correlations)
    kept -= (kept @ lost) @ lost.T
    singular = np.linalg.inv(kept + filler + 1e-9 * np.eye(p)) - filler
    steps = int(np.clip(_STEPS[0] * 1000 / p, *_STEPS))
    images = singular.diagonal()[:, None] * lost
    for step in range(1, steps + 1):
        variances, axes = np.linalg.eigh(lost.T @ images)
        terms = images @ axes / np.sqrt(np.maximum(variances, 0.1))
        precision = singular + terms @ terms.T
        # At first the lost term is badly known, so only plain edges count. Later chance is the limit.
        least = math.sqrt(2 * math.log(p) / rows) + 2 * math.sqrt(lost.shape[1]) / p * (1 - step / steps)
        scales = np.sqrt(min(least, 0.5) * precision.diagonal())
        images = np.where(abs(precision) > np.outer(scales, scales), precision, 0) @ lost
    covariance = np.linalg.inv(precision)
    deviations = np.sqrt(covariance.diagonal())
    return np.asarray((covariance + covariance.T) / 2 / np.outer(deviations, deviations))
