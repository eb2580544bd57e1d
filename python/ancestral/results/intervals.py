"""Intervals for the partial correlations of edges that were chosen for being large.

Fisher's z of an estimate, over its standard error, is normal with variance 1. Given that its size passed a
threshold, it is that normal with the middle cut out. The interval's end towards 0 is the mean that puts the
value seen in the tail of that cut distribution. Its other end is Fisher's, which selection only makes safer.
A learner's threshold differs from pair to pair, so that of Benjamini and Hochberg's rule for as many edges
stands for it.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr, ndtri

from ..errors import DataError, GraphError
from ..graphs.core import edge_arrays, kind_of
from ..graphs.evidence import Evidence
from ..graphs.graph import Graph
from ..graphs.kinds import Kind
from ..options import check_probability
from ..preparation.prepared import Prepared
from ..runtime import Job

Floats = NDArray[np.float64]
_FALSE_SHARE, _BISECTIONS = 0.05, 45


def selected_intervals(graph: Graph, data: Prepared, level: float) -> Evidence:
    """The columns ``partial_correlation``, ``lower`` and ``upper``; NaN where an end is not numeric."""
    check_probability("level", level)
    if kind_of(graph) != Kind.UNDIRECTED:
        raise GraphError(
            f"intervals are for undirected networks, not a {graph.kind}; fit(result) has standard errors"
        )
    if data.correlations is None and not data.nominal:
        raise DataError("intervals need correlations, and these data were tested in another way")
    estimates, given, rows = _given_neighbors(graph, data.numeric)
    freedom = rows - given - 3
    lower, upper = estimates.copy(), estimates.copy()
    lower[freedom <= 0], upper[freedom <= 0] = -1, 1
    unsure = np.flatnonzero((abs(estimates) < 1) & (freedom > 0) & np.isfinite(freedom))
    if unsure.size:
        roots = np.sqrt(freedom[unsure])
        z = np.arctanh(estimates[unsure]) * roots
        tail, pairs = (1 - level) / 2, math.comb(len(data.numeric.variables.labels), 2)
        threshold = -ndtri(_FALSE_SHARE * min(len(z) / pairs, 1) / 2)
        ends = _mean_with_tail(abs(z), np.minimum(abs(z), threshold), tail), abs(z) - ndtri(tail)
        signs = np.where(z < 0, -1, 1)
        lower[unsure], upper[unsure] = np.sort(np.tanh(signs * np.array(ends) / roots), axis=0)
    return {"partial_correlation": estimates, "lower": lower, "upper": upper}


def _mean_with_tail(z: Floats, threshold: Floats, tail: float) -> Floats:
    """The mean at which a value beyond ±threshold is over z with probability `tail`."""
    low, high = np.minimum(z - 10, -10), z + 10
    for _ in range(_BISECTIONS):
        mean = (low + high) / 2
        log_tail = log_ndtr(mean - z) - np.logaddexp(log_ndtr(mean - threshold), log_ndtr(-mean - threshold))
        is_over = log_tail > np.log(tail)
        low, high = np.where(is_over, low, mean), np.where(is_over, mean, high)
    return np.asarray((low + high) / 2)


def _given_neighbors(graph: Graph, data: Prepared) -> tuple[Floats, Floats, Floats]:
    """Each edge's partial correlation given its ends' neighbors, their number, and its effective rows."""
    variables = data.variables
    vertices, signs = [variables.vertex(label) for label in graph.nodes], np.ones(len(graph.nodes))
    place = {label: position for position, label in enumerate(graph.nodes)}
    for position, sign in (copy for copies in variables.copies.values() for copy in copies):
        signs[place[variables.names[position]]] = sign
    a, b, _, _ = edge_arrays(graph)
    pairs = [
        (vertices[first], vertices[second]) for first, second in zip(a.tolist(), b.tolist(), strict=True)
    ]
    tested = [(edge, u, v) for edge, (u, v) in enumerate(pairs) if u is not None and v is not None and u != v]
    neighbors: list[set[int]] = [set() for _ in variables.labels]
    for _, u, v in tested:
        neighbors[u].add(v)
        neighbors[v].add(u)
    queries = [[u, v, *sorted((neighbors[u] | neighbors[v]) - {u, v})] for _, u, v in tested]
    sizes = np.array([len(query) for query in queries], np.int64)
    flat = np.array([v for query in queries for v in query], np.int64)
    estimates = np.array([1.0 if u is not None and u == v else np.nan for u, v in pairs])
    given, edges = np.zeros(len(pairs)), [edge for edge, _, _ in tested]
    with Job(variables.labels) as job:
        estimates[edges], given[edges] = data.test.run(flat, sizes.cumsum(), job)[:, 0], sizes - 2
        assert data.correlations is not None
        rows, ends = np.full(len(pairs), data.effective_rows), np.array(tested, np.int64).reshape(-1, 3)
        rows[edges] = data.correlations.pair_rows(ends[:, 1], ends[:, 2], job)
    return estimates * signs[a] * signs[b], given, rows
