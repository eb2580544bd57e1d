"""Residuals and partial correlations, given neighbors in a network."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from .scan import Floats, Pairs


def adjacency(a: NDArray[Any], b: NDArray[Any], size: int) -> Any:
    """The symmetric sparse matrix of these edges."""
    return csr_array((np.ones(2 * len(a)), (np.concatenate([a, b]), np.concatenate([b, a]))), (size, size))


def neighbors_of(neighbors: Any, v: int) -> NDArray[Any]:
    return np.asarray(neighbors.indices[neighbors.indptr[v] : neighbors.indptr[v + 1]])


def residuals_of(values: Floats, neighbors: Any) -> Floats:
    """Of each variable given its neighbors."""
    return np.vstack(
        [_left_over(values[[v]], values[neighbors_of(neighbors, v)]) for v in range(len(values))]
    )


def residuals_of_pair(values: Floats, neighbors: Any, ends: NDArray[Any]) -> Floats | None:
    """Of both ends given the neighbors of both; None if the rows are too few for that."""
    given = np.setdiff1d(np.concatenate([neighbors_of(neighbors, v) for v in ends]), ends)
    return _left_over(values[ends], values[given]) if len(given) + 3 < values.shape[1] else None


def partial_correlations(values: Floats, neighbors: Any, pairs: Pairs) -> Floats:
    """Of each pair given the neighbors of both ends, or NaN."""
    residuals = (residuals_of_pair(values, neighbors, ends) for ends in np.column_stack([pairs.a, pairs.b]))
    return np.array([np.nan if both is None else both.prod(axis=0).mean() for both in residuals], float)


def _left_over(targets: Floats, regressors: Floats) -> Floats:
    """The residuals of each row of `targets`, with mean square 1, or 0 if nothing is left."""
    products = regressors @ regressors.T + 1e-9 * targets.shape[1] * np.eye(len(regressors))
    residuals = targets - np.linalg.solve(products, regressors @ targets.T).T @ regressors
    sizes = np.sqrt((residuals**2).mean(axis=1, keepdims=True))
    return np.asarray(residuals / np.where(sizes > 1e-6, sizes, np.inf))
