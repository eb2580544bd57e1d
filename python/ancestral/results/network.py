"""A graph as a weighted network: its modules and centralities. Marks play no part."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, triu
from scipy.sparse.csgraph import connected_components

from .._core import centrality
from ..errors import DataError
from ..labels import Label, label_order
from ..runtime import Job, interruptible

CENTRALITIES = ("degree", "strength", "expected_influence", "closeness", "betweenness", "pagerank")

# The sources of shortest paths in a component, times its edges. A larger one gets a sample of sources.
_PATH_WORK, _LEAST_SOURCES = 2e7, 100
# Leiden's restarts times the edges.
_LEIDEN_WORK = 100_000
# Paths of two steps leave an edge at least this share of its size. The affinity is a power of what is left.
_LEAST_SHARE, _AFFINITY_POWER = 0.05, 1.5
_STEPS_AT_ONCE = 2_000_000
_DAMPING, _PAGERANK_STEPS = 0.85, 150


class Network:
    """Edge i joins the positions ``a[i]`` and ``b[i]`` of `labels`, with a signed weight.

    The work is done in the order of the labels, so that the order of columns decides no tie. An edge of
    unknown weight counts for the degree alone.
    """

    def __init__(
        self, labels: Sequence[Label], a: NDArray[Any], b: NDArray[Any], weights: NDArray[Any] | None
    ) -> None:
        self._rank = np.argsort(label_order(labels))
        rows, columns = self._rank[np.concatenate([a, b])], self._rank[np.concatenate([b, a])]
        entries = np.ones(len(rows)) if weights is None else np.tile(np.nan_to_num(weights), 2)
        self._degree = np.bincount(rows, minlength=len(labels))
        self._signed = csr_array((entries.astype(float), (rows, columns)), shape=(len(labels),) * 2)
        self._signed.eliminate_zeros()
        self._sizes = abs(self._signed)
        self._centralities: dict[str, NDArray[Any]] = {}

    def modules(self, resolution: float = 1, most_restarts: int = 20) -> NDArray[np.int64]:
        """Leiden's communities by `_affinities`, numbered from 1, largest first; 0 without an edge."""
        from graspologic_native import leiden_csr

        if not (isinstance(resolution, Real) and 0 < resolution < np.inf):
            raise DataError(f"resolution must be a number over 0, not {resolution!r}")
        modules = np.zeros(len(self._rank), np.int64)
        joined = np.flatnonzero(np.diff(self._sizes.indptr))
        if joined.size:
            matrix = self._affinities()[joined][:, joined]
            arrays = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data
            restarts = int(np.clip(2 * _LEIDEN_WORK / matrix.nnz, 1, most_restarts))
            _, found = interruptible(
                lambda: leiden_csr(*arrays, len(joined), resolution, iterations=3, seed=0, trials=restarts),
                long=matrix.nnz > 50_000,
            )
            modules[joined] = _numbered_by_size([found[v] for v in range(len(joined))])
        return modules[self._rank]

    def _affinities(self) -> Any:
        """Each edge's size, raised where common neighbors bear its sign out and lowered where they do not.

        With weights P, the paths of one and two steps add up to the correlation P + P². The affinity is a
        power of its size, so that many weak edges do not outweigh a strong one. Changing a variable's sign
        changes no affinity, so reversed items stay with their scale; but the weak edges that only make up for
        others no longer tie modules together.
        """
        signed, edges = self._signed, triu(self._signed, format="coo")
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
        closeness = np.divide((size - 1) ** 2, (count - 1) * distance, out=np.zeros(count), where=size > 1)
        return closeness, through / 2

    def _pagerank(self, strength: NDArray[np.float64]) -> NDArray[np.float64]:
        visits = np.ones(len(strength))
        divisors = np.where(strength > 0, strength, 1)
        for _ in range(_PAGERANK_STEPS):
            visits = 1 - _DAMPING + _DAMPING * (self._sizes @ (visits / divisors))
        return np.asarray(visits / visits.sum())


def _numbered_by_size(communities: Sequence[int]) -> NDArray[np.int64]:
    """Of two communities of one size, that with the earlier member comes first."""
    _, first, members, sizes = np.unique(
        communities, return_index=True, return_inverse=True, return_counts=True
    )
    return np.asarray(np.argsort(np.lexsort((first, -sizes)))[members] + 1)


def _random_places(component: NDArray[Any]) -> NDArray[np.int64]:
    """Each vertex's place in a fixed random order of its component."""
    order = np.lexsort((np.random.default_rng(0).random(len(component)), component))
    sizes = np.bincount(component)
    return np.asarray(np.argsort(order) - (sizes.cumsum() - sizes)[component])
