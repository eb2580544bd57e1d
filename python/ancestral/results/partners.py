"""Each variable's most correlated partners, found by the core's screen without a matrix of all pairs."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from .._core import moments
from ..runtime import Job

Indices = NDArray[np.int64]

# The chance that an independent variable gets any partner.
_LEVEL = 0.05


class Partners(NamedTuple):
    """Pairs of vertices, `a` before `b`, and the size of each pair's correlation."""

    a: Indices
    b: Indices
    sizes: NDArray[np.float64]

    def places(self) -> Indices:
        """For each pair the least k such that one end is the other's k-th partner. Ties get the worst k."""
        # Rounding keeps ties when the data are rescaled.
        keys = np.append(self.a, self.b) + (1 - np.tile(self.sizes, 2).round(6)) / 2
        order = np.argsort(keys)
        ordered, places = keys[order], np.empty(len(keys), np.int64)
        before = np.searchsorted(ordered, np.floor(ordered) - 0.25)
        places[order] = np.searchsorted(ordered, ordered, "right") - before
        return np.asarray(places.reshape(2, -1).min(axis=0))


def critical_correlation(tests: int, rows: Any) -> Any:
    """The least size of correlation that is significant by Fisher's z with Bonferroni's correction."""
    return np.tanh(-ndtri(_LEVEL / max(tests, 1) / 2) / np.sqrt(np.maximum(rows - 3, 1)))


def nearest_partners(
    correlations: moments.Correlations, count: int, job: Job, among: list[int] | None = None
) -> Partners:
    """Each vertex with up to `count` significant partners, the most correlated.

    With `among`, which are sorted vertices, each pair has one of those.
    """
    others = len(correlations.deviations) - 1 if among is None else len(among)
    least = critical_correlation(others, correlations.rows)
    a, b, values = correlations.strongest(count, max(float(least), 1e-6), among, job)
    return Partners(a, b, abs(values).clip(max=1))
