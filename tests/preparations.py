"""Data and measures that the tests of the preparation share."""

import numpy as np

import ancestral as an
from ancestral.runtime import Job
from simulate import f1, pairs_of

AS_THEY_ARE = {"test": "pearson", "rows": "independent", "factors": 0}


def names(ways):
    return "+".join(way.__name__ for way in ways)


def noise(n, p, seed=0):
    return np.random.default_rng(seed).standard_normal((n, p))


def matrix(data):
    """The correlations of the vertices, which are in the order of their labels."""
    return data.correlations.table(np.arange(len(data.variables.labels)), Job(()))


def pair_rows(data):
    """Each pair's effective sample size, as a matrix in the same order with NaN on the diagonal."""
    p = len(data.variables.labels)
    a, b = np.triu_indices(p, 1)
    rows = np.full((p, p), np.nan)
    rows[a, b] = rows[b, a] = data.correlations.pair_rows(a, b, Job(()))
    return rows


def chance_edges(data, **options):
    """The share of pairs that are dependent at level 0.01."""
    graph = an.upc(data, 0.01, 0, **options).graph
    return graph.edge_count / (len(graph.nodes) * (len(graph.nodes) - 1) / 2)


def errors(rows, true):
    """The share of false edges in the result of `recover`, and its F1."""
    found = pairs_of(an.recover(rows).graph)
    return len(found - true) / len(found), f1(found, true)
