"""A graph as a weighted network: its modules and centralities. Marks play no part."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, triu
from scipy.sparse.csgraph import connected_components

from .._core import centrality
from ..labels import Label, label_order
from ..runtime import Job
from .modules import communities, joint_communities

CENTRALITIES = ("degree", "strength", "expected_influence", "closeness", "betweenness", "pagerank")

# The sources of shortest paths in a component, times its edges. A larger one gets a sample of sources.
_PATH_WORK, _LEAST_SOURCES = 2e7, 100
# Paths of two steps leave an edge at least this share of its size. The affinity is a power of what is left.
_LEAST_SHARE, _AFFINITY_POWER = 0.05, 1.5
_STEPS_AT_ONCE = 2_000_000
_DAMPING, _PAGERANK_STEPS = 0.85, 150


class Network:
    """Edge i joins the positions ``a[i]`` and ``b[i]`` of `labels`, with a signed weight.

    The work is done in the order of the labels, so that the order of columns decides no tie. An edge of
    unknown weight counts for the degree alone. The vertices that `copies` marks repeat others, and are left
    out: their figures are 0, and the others' are as if they were not there.
    """

    def __init__(
        self,
        labels: Sequence[Label],
        a: NDArray[Any],
        b: NDArray[Any],
        weights: NDArray[Any] | None,
        copies: NDArray[np.bool_] | None = None,
    ) -> None:
        self._order = np.array(label_order(labels), np.int64)
        self._rank = np.argsort(self._order)
        counts = np.ones(len(labels), bool) if copies is None else ~copies
        self._counts, kept = counts[self._order], counts[a] & counts[b]
        a, b = self._rank[a[kept]], self._rank[b[kept]]
        rows, columns = np.append(a, b), np.append(b, a)
        entries = np.ones(len(rows)) if weights is None else np.tile(np.nan_to_num(weights[kept]), 2)
        self._degree = np.bincount(rows, minlength=len(labels))
        self._signed = csr_array((entries.astype(float), (rows, columns)), shape=(len(labels),) * 2)
        self._signed.eliminate_zeros()
        self._sizes = abs(self._signed)
        self._centralities: dict[str, NDArray[Any]] = {}

    def modules(
        self, resolution: float = 1, job: Job | None = None, ties: Any = None, rows: float = np.inf
    ) -> NDArray[np.int64]:
        """The `communities` by `_affinities`, and by the `correlation_ties` from so many rows if given."""
        affinities = self._affinities() if self._signed.nnz else self._sizes
        if ties is None:
            return communities(affinities, resolution, job)[self._rank]
        ties = ties[self._order][:, self._order]
        return joint_communities(affinities, ties, rows, resolution, job)[self._rank]

    def bridge_strength(self, groups: NDArray[Any]) -> NDArray[np.float64]:
        """Each vertex's strength towards other groups. Those of group -1 are in none, and bridge nothing."""
        edges, groups = self._sizes.tocoo(), groups[self._order]
        own, other = groups[edges.row], groups[edges.col]
        sums = np.bincount(edges.row, edges.data * ((own != other) & (other >= 0)), len(groups))
        return np.where(groups >= 0, sums, np.nan)[self._rank]

    def _affinities(self) -> Any:
        """Each edge's size, raised where common neighbors bear its sign out and lowered where they do not.

        With weights P, the paths of one and two steps add up to the correlation P + P². The affinity is a
        power of its size, so that many weak edges do not outweigh a strong one. Changing a variable's sign
        changes no affinity, so reversed items stay with their scale; but the weak edges that only make up for
        others no longer tie modules together.
        """
        # Another tool's weights may be on any scale.
        signed: Any = self._signed / max(self._sizes.max(), 1)
        edges = triu(signed, format="coo")
        degrees = np.diff(signed.indptr)
        fewer = np.where(degrees[edges.row] <= degrees[edges.col], edges.row, edges.col)
        other = edges.row + edges.col - fewer
        two_steps = np.zeros(edges.nnz)
        for some in np.array_split(np.arange(edges.nnz), 1 + degrees[fewer].sum() // _STEPS_AT_ONCE):
            steps = signed[fewer[some]].tocoo()
            products = steps.data * signed[other[some][steps.row], steps.col]
            two_steps[some] = np.bincount(steps.row, products, len(some))
        sizes = abs(edges.data) * np.maximum(1 + two_steps / edges.data, _LEAST_SHARE)
        edges.data = (sizes / sizes.max()) ** _AFFINITY_POWER
        return csr_array(edges + edges.T)

    def centralities(self, job: Job) -> dict[str, NDArray[Any]]:
        """Each of `CENTRALITIES`, for every vertex. They are computed once."""
        if not self._centralities:
            strength = self._sizes.sum(axis=1)
            columns = (
                self._degree,
                strength,
                self._signed.sum(axis=1),
                *self._closeness_and_betweenness(job),
                self._pagerank(strength),
            )
            self._centralities = dict(zip(CENTRALITIES, columns, strict=True))
        return {name: column[self._rank] for name, column in self._centralities.items()}

    def _closeness_and_betweenness(self, job: Job) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """An edge is as long as the inverse of its weight's size."""
        matrix, count = self._sizes, len(self._rank)
        _, component = connected_components(matrix, directed=False)
        size = np.bincount(component)[component]
        edges = np.bincount(component, np.diff(matrix.indptr))[component] / 2
        wanted = np.minimum(size, np.maximum(_PATH_WORK // np.maximum(edges, 1), _LEAST_SOURCES))
        sources = np.flatnonzero((_random_places(component) < wanted) & (size > 1))
        distance, through = centrality.path_sums(
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.int64),
            1 / matrix.data,
            list(zip(sources.tolist(), (size / wanted)[sources].tolist(), strict=True)),
            job,
        )
        # Wasserman and Faust's closeness: the inverse mean distance, times the share of vertices in reach.
        others = self._counts.sum() - 1
        closeness = np.divide((size - 1) ** 2, others * distance, out=np.zeros(count), where=size > 1)
        return closeness, through / 2

    def _pagerank(self, strength: NDArray[np.float64]) -> NDArray[np.float64]:
        visits = self._counts * 1.0
        divisors = np.where(strength > 0, strength, 1)
        for _ in range(_PAGERANK_STEPS):
            visits = (1 - _DAMPING) * self._counts + _DAMPING * (self._sizes @ (visits / divisors))
        return np.asarray(visits / visits.sum())


def _random_places(component: NDArray[Any]) -> NDArray[np.int64]:
    """Each vertex's place in a fixed random order of its component."""
    order = np.lexsort((np.random.default_rng(0).random(len(component)), component))
    sizes = np.bincount(component)
    return np.asarray(np.argsort(order) - (sizes.cumsum() - sizes)[component])
