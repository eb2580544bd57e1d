"""Seeded random graphs and data for the benchmarks and tests of `fit` and `search`."""

import numpy as np

import ancestral as an
from simulate import random_pairs


def random_mag(p, seed, degree=3.0, bidirected=0.25, undirected=0.25):
    """A MAG on 0 … p - 1. The first vertices have undirected edges, and some later edges are bidirected."""
    rng = np.random.default_rng([seed, p])
    first = round(p * undirected)
    edges = [(a, "--", b) for a, b in sorted(random_pairs(first, round(first * degree / 2), rng))]
    pairs = [(a, b) for a, b in sorted(random_pairs(p, round(p * degree / 2), rng)) if b >= first]
    confounded = [(a, b) for a, b in pairs if a >= first and rng.random() < bidirected]
    edges += [(a, "->", b) for a, b in sorted({*pairs} - {*confounded})]
    directed = an.Graph(edges, range(p))
    edges += [(a, "<->", b) for a, b in confounded if a not in directed.ancestors(b)]
    return an.Graph(edges, range(p), kind="mag").to_mag()


def covariance_of(rows):
    return an.Covariance(
        np.cov(np.asarray(rows), rowvar=False), n=len(rows), names=getattr(rows, "columns", None)
    )


def hidden_dag(observed, hidden, degree, n, seed, confounders=0, weights=(0.3, 0.9)):
    """Standardized rows from a random DAG, and the DAG with its hidden vertices marked latent.

    `hidden` vertices stand anywhere in the DAG. Each of the `confounders` has two or three children only.
    """
    rng = np.random.default_rng([seed, observed, hidden, confounders, 5])
    total = observed + hidden
    order = rng.permutation(total).tolist()
    pairs = sorted(random_pairs(total, round(total * degree / 2), rng))
    edges = [(order[a], "->", order[b]) for a, b in pairs]
    for source in range(total, total + confounders):
        edges += [
            (source, "->", v)
            for v in rng.choice(observed, min(observed, rng.choice([2, 2, 3])), replace=False).tolist()
        ]
    rank = {v: position for position, v in enumerate(order)}
    values = rng.standard_normal((total + confounders, n))
    for a, _, b in sorted(edges, key=lambda edge: rank[edge[2]]):
        values[b] += rng.uniform(*weights) * rng.choice([-1, 1]) * values[a]
    rows = values[:observed].T
    dag = an.Graph(edges, range(len(values)), latent=range(observed, len(values)))
    return (rows - rows.mean(0)) / rows.std(0), dag
