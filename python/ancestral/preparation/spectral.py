"""Eigenvalue shrinkage of the large components that no sparse graph explains.

A few strong ones are common factors, and fall to the level of the noise. In wide data batches, related
samples and many weak factors give a whole range of them, which is trimmed (Ćevid, Bühlmann and Meinshausen
2020).
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from .._core import moments, sparse
from ..errors import DataError
from ..runtime import Job
from . import tuning
from .likeness import likeness
from .lost_directions import can_restore
from .residuals import empirical_null, matching_pursuit
from .row_maps import Shrink
from .survey import Floats, Mask
from .worksheet import Worksheet

# A weak factor may stand out only once the strong ones are gone.
_ROUNDS = 3
# Neighbors come from a pool of at most so many columns, and so many components are computed of many rows.
_POOL, _MOST_COMPONENTS = 8000, 160


class Factors(NamedTuple):
    """For each factor: the variables' weights in it, their correlations with it, and the share removed."""

    weights: Floats
    loadings: Floats
    removed: Floats

    def notes(self, p: int) -> tuple[str, ...]:
        if not (count := len(self.removed)):
            return ()
        what = "1 common factor was" if count == 1 else f"{count} common factors were"
        share = (self.loadings**2).sum(axis=0) @ self.removed / p
        return (f"{what} removed, with {share:.0%} of the variance; factors=0 keeps all.",)


def without_factors(
    correlations: moments.Correlations | sparse.Draft, count: int | None, job: Job, strength: float = 1
) -> tuple[Any, Factors]:
    """Regresses out `count` principal components, or with None shrinks those that look like hidden causes."""
    before = correlations.deviations
    p, is_used = len(before), before > 0
    if count and count > p - 2:
        raise DataError(f"factors={count} leaves nothing to learn from {p} variables; ask for fewer")
    strength *= float(tuning.ramp(is_used.sum(), tuning.FACTOR_COLUMNS))
    found = Factors(np.empty((p, 0)), np.empty((p, 0)), np.empty(0))
    for _ in range(min(count, 1) if count is not None else _ROUNDS if strength == 1 else math.ceil(strength)):
        if not (weights := correlations.factors(count, job)).size:
            break
        # The weights are eigenvectors scaled to give unit variance.
        eigenvalues = 1 / (weights**2).sum(axis=0)
        loadings, removed = weights * eigenvalues, np.ones(len(eigenvalues))
        if count is None and not (strength == 1 and can_restore(p, correlations.rows)):
            # A factor keeps what its variables' own noise gives it, so that no direction is lost.
            squares = weights**2 * eigenvalues
            noise = (1 - (loadings**2).sum(axis=1)) / np.maximum(1 - squares.sum(axis=1), 0.1) @ squares
            removed = (1 - 1 / (1 - strength + strength * eigenvalues / noise)).clip(0)
        left = (correlations.deviations / np.where(is_used, before, 1))[:, None]
        signs = np.where(loadings.sum(axis=0) < 0, -1, 1)
        more = signs * weights / np.where(left > 0, left, np.inf), signs * left * loadings, removed
        found = Factors(*(np.concatenate(both, axis=-1) for both in zip(found, more, strict=True)))
        correlations = correlations.without(weights, removed.tolist(), job)
    return correlations, found


def factors_shrunk(sheet: Worksheet, count: int | None, strength: float = 1) -> Worksheet:
    """The same for rows."""
    numeric = sheet.within_levels()
    columns = sheet.order[numeric.is_used[sheet.order]]
    _, found = without_factors(numeric.correlations_among(numeric.is_used), count, sheet.job(), strength)
    if not len(found.removed):
        return sheet
    directions, triangle = np.linalg.qr(numeric.filled(columns) @ found.weights)
    directions *= np.sign(triangle.diagonal())
    shrink = Shrink(directions, np.sqrt(1 - found.removed), is_asked_for=count is not None)
    shrunk = _shrunk(sheet, shrink, found.notes(len(columns))[0])
    slopes = shrunk.loadings * (sheet.units * sheet.survey.deviation)[:, None]
    lost = np.hstack([sheet.lost, slopes[:, found.removed == 1]])
    return shrunk.changed(factors=len(found.removed), spent=sheet.spent + len(found.removed), lost=lost)


def trimmed(sheet: Worksheet) -> Worksheet:
    """With the eigenvalues of ZZ'/p above the Marchenko-Pastur edge brought down into the bulk."""
    p = int(sheet.is_numeric.sum())
    most_rows = p * min(p / tuning.WIDE, tuning.MOST_TRIMMED)
    strength = tuning.ramp(sheet.n / max(most_rows, 1), (1.2, 0.8))
    if not strength or sheet.rows < 2 * tuning.ROWS_PER_LAG:
        return sheet
    numeric = sheet.within_levels()
    # Columns of mostly zeros show little, however the rows depend.
    is_telling = numeric.is_numeric & (abs(numeric.survey.skewness) <= 1)
    is_telling = is_telling if is_telling.sum() >= tuning.WIDE else numeric.is_numeric
    widening = empirical_null(numeric.filled(numeric.sample(tuning.WIDE, is_telling)), numeric.rows)
    # With more rows than columns a sparse graph alone widens them, as the square of that ratio does.
    strength = strength * tuning.ramp(widening ** (1 / max(sheet.n / p, 1) ** 2), tuning.INFLATED)
    if not strength:
        return sheet
    statistic, replicates = _beyond_neighbors(numeric, is_telling)
    if not (strength := strength * tuning.ramp(statistic, tuning.UNEXPLAINED)):
        return sheet
    variances, directions = _components(numeric.filled(np.flatnonzero(numeric.is_numeric)))
    cap = edge = _edge(sheet, p, replicates)
    # The bulk has only the variance that trimming leaves, so its edge falls with the cap.
    for _ in range(_ROUNDS):
        cap = edge * (1 - np.maximum(variances - cap, 0).sum() / (sheet.n - 1))
    if not (above := variances > cap).any():
        return sheet
    # A component at the edge may be chance. One far beyond it is not, and falls to the bulk's mean.
    mean = replicates * cap / edge
    lowered = mean + (cap - mean) * cap / variances[above]
    note = (
        f"The rows share more than a sparse graph explains, so {above.sum()} of their principal components "
        "were shrunk; factors=0 keeps all."
    )
    shrink = Shrink(directions[:, above], (lowered / variances[above]) ** (strength / 2))
    return _shrunk(sheet, shrink, note).changed(spent=sheet.spent + 2 * float((1 - shrink.factors**2).sum()))


def _shrunk(sheet: Worksheet, shrink: Shrink, note: str) -> Worksheet:
    scores = shrink.directions * math.sqrt(sheet.n - 1)
    loadings = sheet.filled().T @ scores / (sheet.n - 1)
    kept = {"scores": np.hstack([sheet.scores.reshape(sheet.n, -1), scores]) if sheet.scores.size else scores}
    return sheet.mapped(shrink, note, loadings=np.hstack([sheet.loadings, loadings]), **kept)


def _edge(sheet: Worksheet, columns: int, replicates: float = 1) -> float:
    """The largest eigenvalue of ZZ'/p that so many independent columns give, if rows come in `replicates`."""
    freedom = (sheet.n - sheet.spent - 1) / replicates
    return (1 + math.sqrt(freedom / columns)) ** 2 * (sheet.n - 1) / freedom


def _beyond_neighbors(sheet: Worksheet, among: Mask) -> tuple[float, float]:
    """The median F statistic of the large components for columns given their neighbors; and `likeness`.

    In a sparse graph the neighbors screen a variable off from all others, and so from their components.
    """
    pool = sheet.sample(_POOL, among)
    in_pool = np.isin(np.arange(len(among)), pool)
    tested = np.searchsorted(pool, sheet.sample(min(_MOST_COMPONENTS, len(pool) // 3), in_pool))
    values = sheet.filled(pool)
    residuals, bases = matching_pursuit(values.T, tested, sheet.rows)
    # A column must have no part in the components that it is tested against.
    values[:, tested] = 0
    variances, directions = _components(values)
    others = len(pool) - len(tested)
    count = min(int((variances * len(pool) / others > _edge(sheet, others)).sum()), sheet.n // 5)
    if not count:
        return 0, 1
    overlaps, fits = bases @ directions[:, :count], residuals @ directions[:, :count]
    apart = (1 + 1e-6) * np.eye(count) - overlaps.mT @ overlaps
    gains = np.vecdot(fits, np.linalg.solve(apart, fits[:, :, None])[:, :, 0])
    freedom = sheet.n - sheet.spent - 1 - count - bases.any(axis=2).sum(axis=1)
    left = np.maximum(np.vecdot(residuals, residuals) - gains, 1e-9)
    return float(np.median(gains / count * freedom / left)), likeness(residuals.T, tuning.REPLICATE)


def _components(values: Floats) -> tuple[Floats, Floats]:
    """The largest eigenvalues of ZZ'/p, largest first, and their vectors; with few rows, all."""
    n, p = values.shape
    if n <= 4 * _MOST_COMPONENTS:
        variances, directions = np.linalg.eigh(values @ values.T / p)
    else:
        single = values.astype(np.float32)
        basis = np.random.default_rng(0).standard_normal((n, _MOST_COMPONENTS), dtype=np.float32)
        for _ in range(2):
            basis = np.linalg.qr(single @ (single.T @ basis))[0]
        projected = (basis.T @ single).astype(np.float64)
        variances, rotation = np.linalg.eigh(projected @ projected.T / p)
        directions = basis @ rotation
    return variances[::-1], directions[:, ::-1]
