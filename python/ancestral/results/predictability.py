"""Predictability (Haslbeck and Waldorp 2018): how much of a variable its neighbors explain."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ..runtime import Job

if TYPE_CHECKING:
    from .._core import moments
    from ..preparation.prepared import Prepared

_ENTRIES_AT_ONCE = 500_000
# Added to the diagonal, so that neighbors that determine each other still have a solution.
_RIDGE = 1e-10


def predictability(data: Prepared, a: NDArray[Any], b: NDArray[Any], job: Job) -> NDArray[np.float64]:
    """R² for each vertex, where edge i joins the positions ``a[i]`` and ``b[i]`` of ``data.names``.

    It is NaN for a vertex with so many neighbors that they fit any rows exactly.
    """
    correlations, vertex_at = data.correlations, data.variables.by_position()[0]
    assert correlations is not None
    count, a, b = len(data.variables.columns), vertex_at[a], vertex_at[b]
    kept = (a >= 0) & (b >= 0) & (a != b)
    joined = csr_array((np.ones(kept.sum()), (a[kept], b[kept])), shape=(count, count))
    joined = csr_array(joined + joined.T)
    degrees = np.diff(joined.indptr)
    explained = np.where(degrees == 0, 0, np.nan)
    for degree in np.unique(degrees[(degrees > 0) & (degrees < data.n - 1)]).tolist():
        alike, step = np.flatnonzero(degrees == degree), max(_ENTRIES_AT_ONCE // degree**2, 1)
        for some in np.split(alike, range(step, len(alike), step)):
            neighbors = joined.indices[joined.indptr[some, None] + np.arange(degree)]
            explained[some] = _r_squared(correlations, np.column_stack([some, neighbors]), job)
        job.report("predictability", int((degrees <= degree).sum()), count)
    return np.asarray(explained.clip(0, 1))


def _r_squared(
    correlations: moments.Correlations, families: NDArray[np.int64], job: Job
) -> NDArray[np.float64]:
    """Of the regression of each row's first vertex on its others."""
    size = families.shape[1]
    if size > 30:
        tables = np.array([correlations.table(family, job) for family in families])
    else:
        rows, columns = families.repeat(size, axis=1).ravel(), np.tile(families, size).ravel()
        tables = correlations.pairs(rows, columns).reshape(-1, size, size)
    with_first = tables[:, 1:, :1]
    slopes = np.linalg.solve(tables[:, 1:, 1:] + _RIDGE * np.eye(size - 1), with_first)
    return np.asarray((slopes * with_first).sum(axis=(1, 2)))
