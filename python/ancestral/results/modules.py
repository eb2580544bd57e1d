"""Modules: communities of variables by a consensus of Leiden's algorithm, and each row's score on them.

A concentration graph from few rows is too thin to hold a group of correlated variables together. So where
the data are at hand, each variable is also tied to its most correlated partners.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ..runtime import Job, interruptible
from .partners import critical_correlation, nearest_partners

if TYPE_CHECKING:
    from ..preparation.prepared import Prepared

# A variable is tied to at most so many partners.
_PARTNERS = 15
# WGCNA's soft threshold: a tie is this power of the correlation.
_POWER = 4
# With n rows and p variables, the graph's edges count from this n / (n + p) on.
_FEWEST_ROWS = 0.1
# The consensus takes so many rounds of runs. A large network gets fewer runs: `_WORK` over its ties.
_ROUNDS, _MOST_RUNS, _LEAST_RUNS, _WORK = 2, 16, 2, 2_000_000


def correlation_ties(data: Prepared, columns: NDArray[np.int64], job: Job) -> Any:
    """A symmetric matrix over ``data.names``, with |r|⁴ / √(s_a s_b) for near partners a and b.

    s is a variable's sum of |r|⁴, so that a small or loose group is not lost beside a large and tight one.
    `columns` has the position of each vertex.
    """
    a, b, sizes = nearest_partners(data.unshrunk(job), _PARTNERS, job)
    # Heavy tails, rare values and dependent rows leave a pair fewer effective rows than the screen assumed.
    assert data.correlations is not None
    kept = sizes >= critical_correlation(len(columns) - 1, data.correlations.pair_rows(a, b, job))
    a, b, sizes = a[kept], b[kept], sizes[kept]
    ends, others, ties = np.append(a, b), np.append(b, a), np.tile(sizes**_POWER, 2)
    sums = np.bincount(ends, ties)
    ties /= np.sqrt(sums[ends] * sums[others])
    return csr_array((ties, (columns[ends], columns[others])), shape=(len(data.names),) * 2)


def joint_communities(
    edges: Any, ties: Any, rows: float, resolution: float, job: Job | None
) -> NDArray[np.int64]:
    """The `communities` by the affinities of a graph's `edges` and by the `ties` from so many rows.

    The edges get up to half of the total, by the share of the rows in rows and variables together. A graph
    from very few rows is too unsure to get any. A variable without a tie then follows its strongest edge.
    """
    share = max(1 / (1 + edges.shape[0] / rows) - _FEWEST_ROWS, 0) / 2
    affinities = edges * (share / (edges.sum() or 1)) + ties * ((1 - share) / (ties.sum() or 1))
    affinities.eliminate_zeros()
    modules = communities(affinities, resolution, job)
    reach = csr_array(edges * (modules > 0))
    if (loose := np.flatnonzero((modules == 0) & (reach.sum(axis=1) > 0))).size:
        modules[loose] = modules[np.ravel(reach[loose].argmax(axis=1))]
        modules[modules > 0] = _numbered_by_size(modules[modules > 0])
    return modules


def communities(
    affinities: Any, resolution: float, job: Job | None = None, most_runs: int = _MOST_RUNS
) -> NDArray[np.int64]:
    """Each vertex's community, numbered from 1, largest first; 0 for a vertex without an affinity.

    This is consensus clustering (Lancichinetti and Fortunato 2012) on the given pairs: each affinity is
    multiplied by the share of the runs that put its ends together, and the runs are repeated.
    """
    modules = np.zeros(affinities.shape[0], np.int64)
    if not (joined := np.flatnonzero(np.diff(affinities.indptr))).size:
        return modules
    matrix = csr_array(affinities[joined][:, joined])
    matrix.sort_indices()
    matrix.data /= matrix.data.mean()
    runs = int(np.clip(_WORK // matrix.nnz, _LEAST_RUNS, most_runs))
    for first in range(0, _ROUNDS * runs, runs):
        pairs, together = matrix.tocoo(), np.zeros(matrix.nnz)
        for seed in range(first, first + runs):
            found = _leiden(matrix, resolution, seed, iterations=1)
            together += found[pairs.row] == found[pairs.col]
            if job is not None:
                job.report("modules", seed, _ROUNDS * runs)
        matrix.data *= together / runs
        matrix.eliminate_zeros()
        if not matrix.nnz or (together % runs == 0).all():
            break
    else:
        found = _leiden(matrix, resolution, 0, iterations=2)
    modules[joined] = _numbered_by_size(found)
    return modules


def _leiden(matrix: Any, resolution: float, seed: int, iterations: int) -> NDArray[np.int64]:
    from graspologic_native import leiden_csr

    count = matrix.shape[0]
    arrays = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data
    _, found = interruptible(
        lambda: leiden_csr(*arrays, count, resolution, iterations=iterations, seed=seed, trials=1),
        long=matrix.nnz > 500_000,
    )
    return np.array([found[v] for v in range(count)])


def _numbered_by_size(found: NDArray[np.int64]) -> NDArray[np.int64]:
    """Of two communities of one size, that with the earlier member comes first."""
    _, first, members, sizes = np.unique(found, return_index=True, return_inverse=True, return_counts=True)
    return np.asarray(np.argsort(np.lexsort((first, -sizes)))[members] + 1)


def first_component(columns: NDArray[np.floating]) -> NDArray[np.float64]:
    """The first principal component of standardized columns, with variance 1; NaN if there are none.

    It rises with the sum of the columns, or where that is constant with the first of them.
    """
    from scipy.linalg import eigh

    if not columns.any():
        return np.full(len(columns), np.nan)
    is_wide = columns.shape[1] > len(columns)
    gram = columns @ columns.T if is_wide else columns.T @ columns
    axis = eigh(gram, subset_by_index=(len(gram) - 1,) * 2)[1][:, 0]
    scores = axis if is_wide else columns @ axis
    loadings = scores @ columns
    sign = np.sign(loadings.sum() + 1e-6 * loadings[0]) or 1
    return np.asarray(sign * scores / scores.std(ddof=1), np.float64)
