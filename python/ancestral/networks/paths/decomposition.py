"""A covariance as a sum over paths."""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from ..._core import calculus
from ...errors import DataError
from ...graphs.core import pair_positions, to_core
from ...labels import Label
from ...options import checked_count
from ...preparation.options import SharedOptions
from ...runtime import Job, interruptible
from .matrices import Array, Matrices, batches

if TYPE_CHECKING:
    import pandas as pd


def path_decomposition(
    data: Any,
    u: Label,
    v: Label,
    *,
    of: str = "covariance",
    limit: int = 200_000,
    **shared: Unpack[SharedOptions],
) -> pd.DataFrame:
    """The covariance of `u` and `v` as a sum over paths in the concentration graph (Jones and West 2005).

    A path's weight is (-1)^edges, times the product of the precisions along it, times det(K without the
    path) / det(K). The matrix is taken as it is, so a sample has a complete graph.

    Parameters
    ----------
    data : array, frame, Prepared or Covariance
        Arrays and frames have a row for each observation.
    u, v : label
        The ends of the paths.
    of : {"covariance", "precision"}
        ``"precision"`` exchanges the two matrices: it splits their precision over the covariance graph.
    limit : int, default 200,000
        More paths than this are refused. A complete graph on 11 variables has 986,410.
    **shared
        The options of `prepare`. By default rows and columns are taken as they are.

    Returns
    -------
    DataFrame
        The ``path`` as a tuple of labels, its ``length`` in edges and its ``weight``, largest first.

    See Also
    --------
    concentration_graph : The graph whose paths these are.

    Examples
    --------
    >>> import math, ancestral as an
    >>> an.path_decomposition(an.Covariance([[4, 2, 1], [2, 4, 2], [1, 2, 4]], n=math.inf), 0, 2)
            path  length  weight
    0  (0, 1, 2)       2     1.0
    """
    import pandas as pd

    if of not in ("covariance", "precision"):
        raise DataError(f'of must be "covariance" or "precision", not {of!r}')
    limit = checked_count("limit", limit) or 0
    matrices = Matrices.of(data, **shared)
    names, whole, inverse = matrices.names, matrices.correlations, matrices.precision
    if of == "precision":
        whole, inverse = inverse, whole
    graph = matrices.pattern(inverse)
    a, b = pair_positions(graph, u, v)
    if (paths := calculus.paths(to_core(graph), a, b, limit, Job(names, progress=False))) is None:
        raise DataError(
            f"more than {limit:,} paths join {u!r} and {v!r}; use fewer variables, or raise limit="
        )
    scale = (matrices.deviations[a] * matrices.deviations[b]) ** (1 if of == "covariance" else -1)
    weights = _weights(paths, whole, inverse) * scale
    order = np.argsort(-abs(weights), kind="stable")
    labelled = [tuple([names[w] for w in paths[i]]) for i in order.tolist()]
    lengths = np.array([len(path) - 1 for path in labelled], dtype=np.int64)
    return pd.DataFrame(
        {"path": pd.Series(labelled, dtype=object), "length": lengths, "weight": weights[order]}
    )


def _weights(paths: list[list[int]], whole: Array, inverse: Array) -> Array:
    """By Jacobi's identity, the ratio of determinants is the determinant of `whole` on the path."""
    weights, by_size = np.empty(len(paths)), defaultdict(list)
    for i, path in enumerate(paths):
        by_size[len(path)].append(i)
    for size, chosen in by_size.items():
        for batch in batches(iter(chosen), size):
            on = np.array([paths[i] for i in batch])
            steps = -inverse[on[:, :-1], on[:, 1:]]
            logarithms = interruptible(partial(_log_determinants, whole, on), long=size > 2000)
            logarithms += np.log(abs(steps)).sum(axis=1)
            weights[batch] = np.sign(steps).prod(axis=1) * np.exp(logarithms)
    return weights


def _log_determinants(matrix: Array, subsets: Any) -> Array:
    return np.asarray(np.linalg.slogdet(matrix[subsets[:, :, None], subsets[:, None]])[1])
