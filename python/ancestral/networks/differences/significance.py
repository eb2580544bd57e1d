"""Error rates, from the scores that permutations reach."""

import numpy as np

from ...runtime import Job
from .echoes import own_scores
from .scan import Floats, Pairs, Prior, Scan, Scanned

# Scores that are this close are tied, as those of an arrangement and its mirror image are.
_TIE = 1e-9


def widened(scanned: Scanned, prior: Prior, of_candidates: Floats, of_edges: Floats) -> Scanned:
    """With the variances of the observed changes multiplied by these."""
    pairs, edges, factors = scanned.candidates, scanned.edges, np.sqrt(of_candidates)
    pairs = pairs._replace(pooled=pairs.pooled / factors, errors=pairs.errors * factors)
    pairs = pairs.take(abs(pairs.differences) > pairs.errors * prior.least_change(pairs.pooled))
    highest, squares = scanned.highest.copy(), scanned.squares.copy()
    highest[0] = prior.score(pairs.pooled, pairs.differences / pairs.errors).max(initial=-np.inf)
    squares[0] = ((edges.differences / edges.errors) ** 2 / of_edges).sum()
    return scanned._replace(candidates=pairs, highest=highest, squares=squares)


def share_at_least(values: Floats, thresholds: Floats) -> Floats:
    """For each threshold, the share of `values` that reach it."""
    return _count_at_least(np.sort(values), thresholds) / len(values)


def p_value_of(scanned: Scanned) -> float:
    """The highest score sees a few large changes, and the sum many small ones. The more extreme counts."""
    of_highest, of_sum = (share_at_least(values, values) for values in (scanned.highest, scanned.squares))
    # The less extreme one breaks ties.
    extremeness = np.minimum(of_highest, of_sum) + np.maximum(of_highest, of_sum) / (2 * len(of_sum))
    return float((extremeness <= extremeness[0]).mean())


def q_values_of(scores: Floats, scanned: Scanned) -> Floats:
    """For each score, the least of chance's count over the count observed, at any threshold under it."""
    order = np.argsort(scores, kind="stable")
    observed = _count_at_least(scores[order], scores[order])
    by_chance = (observed + _count_at_least(scanned.null_scores, scores[order])) / len(scanned.highest)
    return np.asarray(np.minimum.accumulate(by_chance / observed).clip(max=1)[np.argsort(order)])


def without_echoes(scan: Scan, scanned: Scanned, fdr: float, job: Job) -> tuple[Pairs, Floats]:
    """The pairs that may be reported at `fdr`, each scored by the part of its change that is its own."""

    def is_kept(score: float, kept: int) -> bool:
        """Whether chance gives few such scores beside those kept."""
        by_chance = _count_at_least(scanned.null_scores, np.array(score)) / len(scanned.highest)
        return bool(by_chance <= 2 * fdr * (kept + 1))

    # Taking out the echoes only lowers scores, so the pairs that fail before it need no look.
    pairs = scanned.candidates
    scores = scan.prior.score(pairs.pooled, pairs.differences / pairs.errors)
    best_first = np.argsort(-scores, kind="stable")
    pairs = pairs.take(best_first[q_values_of(scores, scanned)[best_first] <= fdr])
    scores = own_scores(pairs, scan.values, scan.values.shape[1] * scan.worth, scan.prior, is_kept, job)
    return pairs.take(scores > -np.inf), scores[scores > -np.inf]


def _count_at_least(ascending: Floats, thresholds: Floats) -> Floats:
    return np.asarray(len(ascending) - np.searchsorted(ascending, thresholds - _TIE), float)
