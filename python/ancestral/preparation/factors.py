"""Common factors: hidden causes of a large part of the variables."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._core import moments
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
        weights = np.zeros((len(used), found.weights.shape[1]))
        weights[sheet.order[used[sheet.order]]] = found.weights
        values = np.nan_to_num(numeric.standardized(), copy=False)
        scores = np.linalg.qr(values @ weights)[0] * np.sqrt(sheet.n - 1)
        loadings = values.T @ scores / (sheet.n - 1)
        signs = np.where(loadings.sum(axis=0) < 0, -1, 1)
        return sheet.mapped(
            Regress.on(scores), found.notes[0], scores=scores * signs, loadings=loadings * signs
        )


class Factors(NamedTuple):
    """The correlations that are left; and for each factor, the weights of the standardized variables."""

    correlations: moments.Correlations
    weights: Floats
    notes: tuple[str, ...]


def without_factors(correlations: moments.Correlations, count: int | None, job: Job) -> Factors:
    """Removes `count` principal components, or with None those that no observed variables explain."""
    before = correlations.deviations
    if count and count > len(before) - 2:
        raise DataError(
            f"factors={count} leaves nothing to learn from {len(before)} variables; ask for fewer"
        )
    weights = np.empty((len(before), 0))
    for _ in range(_ROUNDS if count is None else min(count, 1)):
        if (more := correlations.factors(count, job)).shape[1] == 0:
            break
        shares = correlations.deviations / before
        weights = np.hstack([weights, more / np.where(shares > 0, shares, np.inf)[:, None]])
        correlations = correlations.without(more, job)
    if not (removed := weights.shape[1]):
        return Factors(correlations, weights, ())
    share = 1 - np.mean((correlations.deviations / before) ** 2)
    what = "1 common factor was" if removed == 1 else f"{removed} common factors were"
    return Factors(
        correlations, weights, (f"{what} removed, with {share:.0%} of the variance; factors=0 keeps all.",)
    )
