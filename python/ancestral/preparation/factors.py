"""Common factors: hidden causes of a large part of the variables."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._core import moments, sparse
from ..errors import DataError
from ..runtime import Job
from .row_maps import Regress
from .worksheet import Floats, Worksheet

# A weak factor may stand out only once the strong ones are gone.
_ROUNDS = 3


@dataclass(frozen=True)
class CommonFactors:
    """Regresses out `count` principal components; with None, those that no observed variables explain."""

    count: int | None

    def apply(self, sheet: Worksheet) -> Worksheet:
        numeric = sheet.within_levels()
        used = numeric.is_used
        found = without_factors(numeric.correlations_among(used), self.count, sheet.job())
        if not found.notes:
            return sheet
        weights, loadings = np.zeros((2, len(used), found.weights.shape[1]))
        columns = sheet.order[used[sheet.order]]
        weights[columns], loadings[columns] = found.weights, found.loadings
        scores, triangle = np.linalg.qr(numeric.filled() @ weights)
        scores *= np.sign(triangle.diagonal()) * np.sqrt(sheet.n - 1)
        return sheet.mapped(Regress.on(scores), found.notes[0], scores=scores, loadings=loadings)


class Factors(NamedTuple):
    """What is left; and for each factor, the variables' weights in it and correlations with it."""

    correlations: Any
    weights: Floats
    loadings: Floats
    notes: tuple[str, ...]


def without_factors(
    correlations: moments.Correlations | sparse.Draft, count: int | None, job: Job
) -> Factors:
    """Removes `count` principal components, or with None those that no observed variables explain."""
    before = correlations.deviations
    if count and count > len(before) - 2:
        raise DataError(
            f"factors={count} leaves nothing to learn from {len(before)} variables; ask for fewer"
        )
    weights = loadings = np.empty((len(before), 0))
    for _ in range(_ROUNDS if count is None else min(count, 1)):
        if (more := correlations.factors(count, job)).shape[1] == 0:
            break
        shares = (correlations.deviations / np.where(before > 0, before, 1))[:, None]
        # The weights are eigenvectors scaled to give unit variance, so this makes them correlations.
        loadings = np.hstack([loadings, shares * more / (more**2).sum(axis=0)])
        weights = np.hstack([weights, more / np.where(shares > 0, shares, np.inf)])
        correlations = correlations.without(more, job)
    if not (removed := weights.shape[1]):
        return Factors(correlations, weights, loadings, ())
    signs = np.where(loadings.sum(axis=0) < 0, -1, 1)
    what = "1 common factor was" if removed == 1 else f"{removed} common factors were"
    note = (
        f"{what} removed, with {(loadings**2).sum() / np.count_nonzero(before):.0%} of the variance; "
        "factors=0 keeps all."
    )
    return Factors(correlations, weights * signs, loadings * signs, (note,))
