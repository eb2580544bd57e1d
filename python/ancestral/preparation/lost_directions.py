"""Puts back the variance that went with principal components, whoever removed them.

Once the directions V are regressed out, each column is nearly a sum of the others, so all pairs are dependent
given the rest. If K is the precision without that loss, the generalized inverse is G = K - KV (V'KV)⁻¹ V'K.
In a sparse graph the large entries of G are about those of K, which is enough to work out the second term.
"""

from __future__ import annotations

import math

import numpy as np

from ..runtime import interruptible
from .closure import reopened
from .probes import is_definite
from .worksheet import Floats

_FEWEST_COLUMNS, _MOST_COLUMNS, _LONG = 30, 2000, 500
# A lost direction has less variance than this, and the others have this many times as much.
_SMALL, _GAP = 0.1, 3.0
# It is spread over at least so many columns. A total and its parts are not.
_SPREAD = 10
_STEPS = 4


def can_restore(columns: int, rows: float) -> bool:
    """Whether the matrix has an inverse that is steady and cheap enough."""
    return 4 < columns <= min(_MOST_COLUMNS, rows / 1.5)


def restored(
    correlations: Floats, rows: float, factors: int, log_deviations: Floats | None
) -> tuple[Floats, list[str]]:
    """The correlations with all directions, or the same array if none was lost; and a note for a surprise.

    Shares and counts, which come with the deviations of their logs, have lost one that is known.
    """
    is_long = len(correlations) > _LONG
    return interruptible(lambda: _restored(correlations, rows, factors, log_deviations), long=is_long)


def _restored(
    correlations: Floats, rows: float, factors: int, log_deviations: Floats | None
) -> tuple[Floats, list[str]]:
    is_closed, lost = log_deviations is not None, lost_directions(correlations)
    if lost.shape[1] > is_closed or (lost.size and factors):
        whole = _with(lost, correlations, rows)
        note = "Some components seem to have been regressed out; their variance was put back."
        return whole, [note] if lost.shape[1] > factors + is_closed else []
    # Correlations of -1 / p show only where the columns are few.
    if log_deviations is not None and not factors and len(correlations) < 10 * math.sqrt(rows):
        return reopened(correlations, log_deviations, rows), []
    return correlations, []


def lost_directions(correlations: Floats) -> Floats:
    """Orthonormal columns, if there are any."""
    p, none = len(correlations), correlations[:, :0]
    if p < _FEWEST_COLUMNS or is_definite(correlations - _SMALL * np.eye(p)):
        return none
    variances = np.linalg.eigvalsh(correlations)[: p // 3].clip(1e-6)
    gaps = np.flatnonzero((variances[:-1] < _SMALL) & (variances[1:] > _GAP * variances[:-1]))
    if not len(gaps):
        return none
    directions = np.linalg.eigh(correlations)[1]
    for count in gaps[::-1] + 1:
        shares = (directions[:, :count] ** 2).mean(axis=1)
        # Several near copies together would look spread too, but each has half a direction to itself.
        if 1 / (shares @ shares) > _SPREAD and count * shares.max() < 0.45:
            return np.asarray(directions[:, :count])
    return none


def _with(lost: Floats, correlations: Floats, rows: float) -> Floats:
    filler = lost @ lost.T
    kept = correlations - lost @ (lost.T @ correlations @ lost) @ lost.T
    singular = np.linalg.inv(kept + filler + 1e-9 * np.eye(len(kept))) - filler
    sparse = np.diag(singular.diagonal())
    for _ in range(_STEPS):
        images = sparse @ lost
        variances, axes = np.linalg.eigh(lost.T @ images)
        terms = images @ axes / np.sqrt(np.maximum(variances, 0.1))
        precision = singular + terms @ terms.T
        scales = np.sqrt(precision.diagonal())
        least = math.sqrt(2 * math.log(len(kept)) / rows) + 2 * math.sqrt(lost.shape[1]) / len(kept)
        sparse = np.where(abs(precision) > min(least, 0.5) * np.outer(scales, scales), precision, 0)
    covariance = np.linalg.inv(precision)
    deviations = np.sqrt(covariance.diagonal())
    return np.asarray((covariance + covariance.T) / 2 / np.outer(deviations, deviations))
