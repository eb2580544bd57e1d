"""Tells a pair that differs from the pairs that only pass its change on.

If the edge x -- y changes, so does the correlation of a neighbor of x with y, though less. The candidates are
taken in turn, best first. Each one's difference is regressed on those of the related pairs that were kept
before it, with the covariances that correlations have in normal samples. It is scored by what is left, or by
its own difference if that is less.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ...runtime import Job, afford
from .scan import Floats, Pairs, Prior

# Two pairs are related if their estimates correlate more than this.
_RELATED, _MOST_RELATED = 0.1, 20


def own_scores(
    pairs: Pairs, values: Floats, rows: float, prior: Prior, is_kept: Callable[[float, int], bool], job: Job
) -> Floats:
    """The scores of `pairs`, which come best first. `is_kept` takes a score and the number kept so far."""
    variables, ends = np.unique(np.concatenate([pairs.a, pairs.b]), return_inverse=True)
    afford(8.0 * len(variables) ** 2, "the correlations of the variables that differ", "compare fewer")
    correlations = values[variables] @ values[variables].T / values.shape[1]
    a, b = ends.reshape(2, -1)
    deviations = np.maximum(1 - correlations[a, b] ** 2, 1e-6)
    changes, scores = pairs.differences / pairs.errors, np.empty(len(a))
    is_cause = np.zeros(len(a), bool)
    for pair in range(len(a)):
        kept = np.flatnonzero(is_cause[:pair])
        covariances = _covariances(correlations, a[pair], b[pair], a[kept], b[kept])
        closeness = abs(covariances) / deviations[kept] / deviations[pair]
        nearest = np.argsort(-closeness, kind="stable")[:_MOST_RELATED]
        nearest = nearest[closeness[nearest] > _RELATED]
        change, related = changes[pair], kept[nearest]
        if related.size:
            among = _covariances(correlations, a[related, None], b[related, None], a[related], b[related])
            slopes = np.linalg.solve(among + 1e-9 * np.eye(len(related)), covariances[nearest])
            unexplained = max(1 - slopes @ covariances[nearest] / deviations[pair] ** 2, 1e-3)
            # The slopes are estimates too, and a large change magnifies their errors.
            error = pairs.errors[pair] * math.sqrt(unexplained * (1 + (changes[related] ** 2).sum() / rows))
            left = (pairs.differences[pair] - slopes @ pairs.differences[related]) / error
            change = np.clip(left, min(change, 0), max(change, 0))
        is_candidate = abs(change) > prior.least_change(pairs.pooled[pair])
        scores[pair] = prior.score(pairs.pooled[pair], change) if is_candidate else -np.inf
        is_cause[pair] = is_candidate and is_kept(scores[pair], len(kept))
        job.report("changes", pair + 1, len(a))
    return scores


def _covariances(
    r: Floats, a: NDArray[np.intp], b: NDArray[np.intp], c: NDArray[np.intp], d: NDArray[np.intp]
) -> Floats:
    """Of the sample correlations r[a, b] and r[c, d], times the number of rows (Pearson and Filon 1898)."""
    ab, cd, ac, ad, bc, bd = r[a, b], r[c, d], r[a, c], r[a, d], r[b, c], r[b, d]
    crossed = ac * bd + ad * bc + ab * cd * (ac**2 + ad**2 + bc**2 + bd**2) / 2
    return np.asarray(crossed - ab * (ac * ad + bc * bd) - cd * (ac * bc + ad * bd))
