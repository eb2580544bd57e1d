"""The graphs of a covariance matrix and of its inverse, and what their paths carry (Malouche 2008)."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, islice
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._core import calculus
from .data.correlations import as_numeric, correlations_of
from .errors import DataError, listing
from .graphs.graph import Graph
from .graphs.separation import Independence
from .labels import Label, label_order
from .learning.levelwise import skeleton
from .learning.options import check_probability, checked_count
from .runtime import Job, afford

if TYPE_CHECKING:
    import pandas as pd

Array: TypeAlias = NDArray[np.float64]

# A variable is determined by others when they leave less than this share of its variance.
_DETERMINED = 1e-10
# Large matrices are handled in pieces of about this many multiplications, for Ctrl-C to be seen between.
_PIECE = 2e9
# The search for a violation of perfect Markovianity stops beyond this many multiplications.
_MOST_WORK = 4e9


def covariance_graph(
    data: Any, alpha: float = 0.01, *, bidirected: bool = False, missing: str | None = None
) -> Graph:
    """The graph G_0, which joins the variables that are correlated.

    Parameters
    ----------
    data
        Rows, a `Covariance` or an `Oracle`. An exact matrix (``n=math.inf``) gives its pattern of zeros.
    alpha
        For a sample, the level of each pair's test.
    bidirected
        Draw the edges as ``<->``. Only then do `fit` and separation queries read a missing edge as
        marginal independence.

    Examples
    --------
    >>> import math, ancestral as an
    >>> covariance_graph(an.Covariance([[2, 1, 0], [1, 2, 1], [0, 1, 2]], n=math.inf)).edges
    ((0, '--', 1), (1, '--', 2))
    """
    found = skeleton(data, alpha, 0, missing=missing).graph
    a, b, tails, _ = found._arrays()
    marks = tails + bool(bidirected)
    return Graph._from_arrays(found.nodes, a, b, marks, marks, "mag" if bidirected else "undirected")


def concentration_graph(data: Any, alpha: float = 0.01, *, missing: str | None = None) -> Graph:
    """The graph G, which joins the variables that are correlated given all the others.

    An exact matrix (``n=math.inf``) gives the pattern of zeros of its inverse. For a sample each pair is
    tested at level `alpha`, which needs more rows than variables; `recover` does not.

    Examples
    --------
    >>> import math, ancestral as an
    >>> concentration_graph(an.Covariance([[4, 2, 1], [2, 4, 2], [1, 2, 4]], n=math.inf)).edges
    ((0, '--', 1), (1, '--', 2))
    """
    check_probability("alpha", alpha)
    matrices = _Matrices.of(data, missing)
    order = max(len(matrices.names) - 2, 0)
    if matrices.n <= order + 3:
        raise DataError(
            f"a test given {order} variables needs {order + 4} rows, not {matrices.n:.0f}; use recover"
        )
    return _pattern(
        matrices.precision, matrices.names, calculus.critical_correlation(alpha, matrices.n, order)
    )


def path_decomposition(
    data: Any, u: Label, v: Label, *, of: str = "covariance", limit: int = 200_000, missing: str | None = None
) -> pd.DataFrame:
    """The covariance of `u` and `v` as a sum over paths in the concentration graph (Jones and West 2005).

    A path's weight is (-1)^edges, times the product of the precisions along it, times det(K without the
    path) / det(K). The matrix is taken as it is, so a sample has a complete graph.

    Parameters
    ----------
    of
        ``"precision"`` exchanges the two matrices: it splits their precision over the covariance graph.
    limit
        More paths than this are refused. A complete graph on 11 variables has 986,410.

    Returns
    -------
    DataFrame
        The ``path`` as a tuple of labels, its ``length`` in edges and its ``weight``, largest first.

    Examples
    --------
    >>> import math, ancestral as an
    >>> path_decomposition(an.Covariance([[4, 2, 1], [2, 4, 2], [1, 2, 4]], n=math.inf), 0, 2)
            path  length  weight
    0  (0, 1, 2)       2     1.0
    """
    import pandas as pd

    if of not in ("covariance", "precision"):
        raise DataError(f'of must be "covariance" or "precision", not {of!r}')
    limit = checked_count("limit", limit) or 0
    matrices = _Matrices.of(data, missing)
    names, whole, inverse = matrices.names, matrices.correlations, matrices.precision
    if of == "precision":
        whole, inverse = inverse, whole
    graph = _pattern(inverse, names, _exact_zero())
    a, b = graph._pair(u, v)
    if (paths := calculus.paths(graph._native, a, b, limit, graph._job())) is None:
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


def perfect_markov_violation(
    data: Any, *, max_order: int | None = None, missing: str | None = None
) -> Independence | None:
    """An independence of the matrix that is no separation in its concentration graph; None if there is none.

    The matrix is taken as exact, and the witness ``(x, y, given)`` has a smallest set. To answer None, every
    set must be tried in each connected part that is not a tree, which is refused beyond 19 variables.
    `max_order` limits the search to sets of that size.

    Examples
    --------
    >>> import math, ancestral as an
    >>> print(perfect_markov_violation(an.Covariance([[2, 1, 0], [1, 2, 1], [0, 1, 2]], n=math.inf)))
    0 _||_ 2
    """
    max_order = checked_count("max_order", max_order)
    matrices = _Matrices.of(data, missing)
    parts = [*_parts_with_cycles(_pattern(matrices.precision, matrices.names, _exact_zero()))]
    work = 0.0
    for order in range(max(map(len, parts), default=0) - 2):
        if max_order is not None and order > max_order:
            break
        for part in (part for part in parts if len(part) - 2 > order):
            work += math.comb(len(part), order) * (len(part) - order) ** 3 * bool(order)
            if work > _MOST_WORK:
                raise DataError(
                    f"no set of up to {order - 1} variables shows a violation, and the larger sets among "
                    f"{len(part)} connected variables are too many to try; pass max_order={order - 1}"
                )
            if found := _cancellation(matrices.precision[np.ix_(part, part)], order):
                x, y, *given = (matrices.names[part[i]] for i in found)
                return Independence(x, y, frozenset(given))
    return None


@dataclass(frozen=True)
class _Matrices:
    """A correlation matrix and its inverse."""

    names: tuple[Label, ...]
    n: float
    deviations: Array
    correlations: Array
    precision: Array

    @staticmethod
    def of(data: Any, missing: str | None) -> _Matrices:
        source = as_numeric(data, missing=missing)
        names = source.names
        afford(40 * len(names) ** 2, "inverting the covariance matrix", "use recover")
        with Job(names) as job:
            native = correlations_of(source, names, job)
        if native.rows <= len(names):
            raise DataError(
                f"{native.rows:.0f} rows give a singular matrix for {len(names)} variables; use recover, "
                "or if these are covariances, pass Covariance(matrix, n=...)"
            )
        if constant := [names[i] for i in np.flatnonzero(native.deviations == 0)]:
            raise DataError(f"the matrix has no inverse, as {listing(constant)} never varies; drop it")
        correlations = native.block(np.arange(len(names), dtype=np.int64))
        return _Matrices(names, native.rows, native.deviations, correlations, _inverse(correlations, names))


def _inverse(matrix: Array, names: tuple[Label, ...] | None = None) -> Array:
    """The inverse of a positive definite matrix, grown by panels. With `names`, a singular one is refused."""
    p = len(matrix)
    inverse, width = np.empty((p, p)), min(max(int(_PIECE / (1 + p * p)), 16), 256)
    for first in range(0, p, width):
        old, new = slice(first), slice(first, first + width)
        slopes = inverse[old, old] @ matrix[old, new]
        remaining = matrix[new, new] - matrix[new, old] @ slopes
        values, vectors = np.linalg.eigh(remaining)
        if names is not None and values[0] < _DETERMINED:
            weights = abs(np.append(slopes @ vectors[:, 0], vectors[:, 0]))
            involved = listing(names[i] for i in np.flatnonzero(weights > 1e-4 * weights.max()))
            raise DataError(
                f"the matrix has no inverse, as {involved} are linearly dependent; drop one of them"
            )
        inverse[new, new] = vectors / values @ vectors.T
        inverse[old, new] = -slopes @ inverse[new, new]
        inverse[new, old] = inverse[old, new].T
        inverse[old, old] -= inverse[old, new] @ slopes.T
    return inverse


def _exact_zero() -> float:
    return calculus.critical_correlation(0.5, math.inf, 0)


def _pattern(matrix: Array, names: tuple[Label, ...], threshold: float) -> Graph:
    """The graph of the entries that exceed `threshold` once the diagonal is scaled to 1."""
    scale = np.sqrt(matrix.diagonal())
    joined = np.triu(abs(matrix) > np.outer(threshold * scale, scale), 1)
    afford(100 * int(np.count_nonzero(joined)), "the graph of the matrix", "use recover")
    a, b = np.nonzero(joined)
    return Graph._from_arrays(names, a, b, np.zeros_like(a), np.zeros_like(a), "undirected")


def _weights(paths: list[list[int]], whole: Array, inverse: Array) -> Array:
    """By Jacobi's identity, the ratio of determinants is the determinant of `whole` on the path."""
    weights, by_size = np.empty(len(paths)), defaultdict(list)
    for i, path in enumerate(paths):
        by_size[len(path)].append(i)
    for size, chosen in by_size.items():
        for batch in _batches(iter(chosen), size):
            on = np.array([paths[i] for i in batch])
            steps = -inverse[on[:, :-1], on[:, 1:]]
            logarithms = np.linalg.slogdet(whole[on[:, :, None], on[:, None]])[1] + np.log(abs(steps)).sum(
                axis=1
            )
            weights[batch] = np.sign(steps).prod(axis=1) * np.exp(logarithms)
    return weights


def _parts_with_cycles(graph: Graph) -> Iterator[NDArray[np.int64]]:
    """The connected parts, in label order, less the trees: every Gaussian on a tree is perfectly Markov."""
    left = {*graph.nodes}
    for label in (graph.nodes[i] for i in label_order(graph.nodes)):
        if label in left:
            part = [*graph.anterior(label)]
            left.difference_update(part)
            vertices = graph._vertices(part[i] for i in label_order(part))
            if graph._native.subgraph(vertices).edge_count() >= len(part):
                yield np.array(vertices)


def _cancellation(precision: Array, order: int) -> list[int] | None:
    """Two vertices and `order` others, given which the two are connected and yet uncorrelated.

    The covariance of x and y is a sum over the neighbors of x. It counts as zero only if the terms cancel, so
    a covariance that has merely faded along a long path does not.
    """
    p = len(precision)
    for batch in _batches(combinations(range(p), order), p):
        free = np.ones((len(batch), p), dtype=bool)
        np.put_along_axis(free, np.array(batch, dtype=np.int64), False, axis=1)
        rest = np.nonzero(free)[1].reshape(len(batch), -1)
        blocks = precision[rest[:, :, None], rest[:, None]]
        scales = np.sqrt(blocks.diagonal(axis1=1, axis2=2))
        blocks /= scales[:, :, None] * scales[:, None]
        sizes = abs(np.linalg.inv(blocks) if order else _inverse(blocks[0])[None])
        for rows in np.array_split(np.arange(p - order), 1 + int(p**3 / _PIECE)):
            terms = abs(blocks[:, rows]) @ sizes
            for i, row, y in np.argwhere((terms > 1e-5) & (sizes[:, rows] < 1e-9 * terms))[:1]:
                return [*sorted(rest[i, [rows[row], y]]), *batch[i]]
    return None


def _batches(items: Iterator[Any], size: int) -> Iterator[list[Any]]:
    """As many items at a time as make a modest stack of matrices of this size."""
    while batch := [*islice(items, 1 + 1_000_000 // size**2)]:
        yield batch
