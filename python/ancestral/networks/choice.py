"""Which of the sampler's candidate pairs are reported, once exclusions and rivals are allowed for.

If b and c are almost the same variable, the data may be sure that a depends on one of them and not say on
which. The pairs (a, b) and (a, c) are then rivals: the sampler draws one or the other, so their
probabilities add up to that of the link, and each alone can be too small to be chosen.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..runtime import Job

if TYPE_CHECKING:
    from .._core import moments
    from ..preparation.prepared import Prepared

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

# The power of 1 - probability that the core's cut counts as false: `margin` in its tuning.rs.
_MARGIN = 0.65
# A variable can stand in for an end of a pair if their correlation is at least this large, and its distance
# from 1 is at most this share of the pair's own.
_NEAR, _CLOSER = 0.8, 0.5
# Near copies are looked for within two steps, each to one of so many nearest.
_NEAREST = 10
# A pair less probable than this is nobody's rival, and an edge as probable as that has none.
_LEAST, _SURE = 0.005, 0.95
# Many copies add up even the small probabilities of a chance correlation. So a link must also pass a test,
# at this level over the number of variables.
_LEVEL = 0.1


@dataclass(frozen=True)
class Choice:
    """The candidate `pairs` of vertices, most probable first, and those that are reported.

    Attributes
    ----------
    edges, partial_correlations
        The numbers of the reported pairs, in order, and a value for each.
    rivals
        For the number of a reported pair, those of its rivals.
    """

    pairs: Indices
    log_odds: Floats
    edges: Indices
    partial_correlations: Floats
    rivals: dict[int, list[int]] = field(default_factory=dict)

    @property
    def probabilities(self) -> Floats:
        return np.asarray(np.exp(-np.logaddexp(0, -self.log_odds)))

    def without(self, is_excluded: NDArray[np.bool_], fdr: float | None) -> Choice:
        """Excluded edges are often the surest, and had made room under `fdr` for doubtful ones."""
        kept = ~is_excluded
        partial = self.partial_correlations[kept[self.edges]]
        if fdr is not None and len(partial) < len(self.edges):
            false = ((1 - self.probabilities[kept][: len(partial)]) ** _MARGIN).cumsum()
            partial = partial[false <= fdr * np.arange(1, len(partial) + 1)]
        return Choice(self.pairs[kept], self.log_odds[kept], np.arange(len(partial)), partial)

    def with_rivals(self, data: Prepared, fdr: float | None, job: Job) -> Choice:
        """Adds the best of each set of rivals that only together pass the cut."""
        assert data.correlations is not None
        probabilities, chosen = self.probabilities, len(self.edges)
        if chosen == len(probabilities):
            return self
        # The cut lies between the last pair that was chosen and the next.
        last = probabilities[chosen - 1] if chosen else 1
        cut = np.clip(0.5 if fdr is None else 1 - fdr, probabilities[chosen], last)
        near = _near_copies(self.pairs, data.correlations)
        is_free, rivals = np.arange(len(probabilities)) >= chosen, {}
        for best, alike in _alike(self.pairs, probabilities >= _LEAST, near, data.correlations):
            others = alike[is_free[alike]]
            if best < chosen or (is_free[best] and probabilities[[best, *others]].sum() > cut):
                is_free[others] = False
                # Beside an edge that is sure, a further pair would be a further edge.
                if len(others) and probabilities[best] < _SURE:
                    rivals[best] = others.tolist()
        added = np.array([best for best in rivals if best >= chosen], np.int64)
        partial, p_values = _tested(self.pairs[added], self.pairs[:chosen], near, data, job).T
        passes = p_values <= _LEVEL / near.shape[0]
        for best in added[~passes].tolist():
            del rivals[best]
        edges, partial = (
            np.append(self.edges, added[passes]),
            np.append(self.partial_correlations, partial[passes]),
        )
        return replace(self, edges=edges, partial_correlations=partial, rivals=rivals)


def _near_copies(pairs: Indices, correlations: moments.Correlations) -> Any:
    """A symmetric matrix with the sizes of the correlations of near copies, and 1 on its diagonal.

    They are among the candidate `pairs` or, in a set too large for that, two such steps apart.
    """
    from scipy.sparse import csr_array, eye_array

    count = len(correlations.deviations)

    def among(a: Indices, b: Indices) -> Any:
        sizes = abs(correlations.pairs(a, b))
        kept = (sizes >= _NEAR) & (a != b)
        found = csr_array((sizes[kept], (a[kept], b[kept])), shape=(count, count))
        return csr_array(found.maximum(found.T) + eye_array(count))

    first = among(*pairs.T)
    listed = first.tocoo()
    order = np.lexsort((-listed.data, listed.row))
    order = order[np.arange(first.nnz) - first.indptr[listed.row] <= _NEAREST]
    nearest = csr_array((listed.data[order], (listed.row[order], listed.col[order])), first.shape)
    return among(*np.array((first + nearest @ nearest).nonzero(), np.int64))


def _alike(
    pairs: Indices, are_eligible: NDArray[np.bool_], near: Any, correlations: moments.Correlations
) -> Iterator[tuple[int, Indices]]:
    """The number of each eligible pair, and those of the later ones whose ends can stand in for its own."""
    from scipy.sparse import csr_array, triu

    has_copy = np.diff(near.indptr) > 1
    if not (involved := np.flatnonzero(has_copy[pairs].any(axis=1) & are_eligible)).size:
        return
    a, b = pairs[involved].T
    least = 1 - _CLOSER * (1 - abs(correlations.pairs(a, b)))

    def stand_in(ends: Indices, others: Indices) -> Any:
        reach = near[ends]
        reach.data *= reach.data >= least.repeat(np.diff(reach.indptr))
        reach.eliminate_zeros()
        return reach @ csr_array((np.ones(len(a)), (others, np.arange(len(a)))), (near.shape[0], len(a)))

    alike = triu(stand_in(a, a) * stand_in(b, b) + stand_in(a, b) * stand_in(b, a), 1, format="csr")
    alike.sort_indices()
    for i in np.flatnonzero(np.diff(alike.indptr)).tolist():
        yield int(involved[i]), involved[alike.indices[alike.indptr[i] : alike.indptr[i + 1]]]


def _tested(pairs: Indices, edges: Indices, near: Any, data: Prepared, job: Job) -> Floats:
    """Each pair's partial correlation and p-value, given its ends' neighbors but not their near copies."""
    if not len(pairs):
        return np.empty((0, 2))
    neighbors = defaultdict(list)
    for a, b in edges[np.isin(edges, pairs).any(axis=1)].tolist():
        neighbors[a].append(b)
        neighbors[b].append(a)
    most = int(data.effective_rows / 4)
    queries = [
        [a, b, *sorted({*neighbors[a][:most], *neighbors[b][:most]} - {*near[[a, b]].indices.tolist()})]
        for a, b in pairs.tolist()
    ]
    return data.test.run(np.concatenate(queries), np.cumsum([*map(len, queries)]), job)[:, :2]
