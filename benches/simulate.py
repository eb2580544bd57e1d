"""Seeded data with known graphs, for the benchmarks and the tests."""

import numpy as np
from numpy.typing import NDArray

import ancestral as an

Pairs = set[tuple[int, int]]
Array = NDArray[np.float64]


def random_pairs(p: int, count: int, rng: np.random.Generator) -> Pairs:
    """Distinct pairs a < b."""
    pairs: Pairs = set()
    while len(pairs) < min(count, p * (p - 1) // 2):
        a, b = sorted(rng.integers(p, size=2).tolist())
        pairs |= {(a, b)} if a != b else set()
    return pairs


def dag_rows(p: int, n: int, seed: int, degree: float = 3) -> tuple[Array, Pairs]:
    """Standardized rows of a random DAG with weights ±[0.3, 0.9], and its moral graph."""
    rng = np.random.default_rng([seed, p, n])
    columns, order = rng.standard_normal((p, n)), rng.permutation(p).tolist()
    parents: dict[int, list[int]] = {}
    for a, b in sorted(random_pairs(p, int(p * degree / 2), rng), key=lambda pair: pair[::-1]):
        columns[order[b]] += rng.uniform(0.3, 0.9) * rng.choice([-1, 1]) * columns[order[a]]
        parents.setdefault(order[b], [order[b]]).append(order[a])
    moral = {(a, b) for family in parents.values() for a in family for b in family if a < b}
    return np.ascontiguousarray(columns.T / columns.std(axis=1)), moral


def family_pairs(family: str, p: int, rng: np.random.Generator) -> Pairs:
    if family == "tree":
        return {(int(rng.integers(v)), v) for v in range(1, p)}
    if family == "sparse":
        return random_pairs(p, p // 2, rng)
    if family == "random":
        return random_pairs(p, 2 * p, rng)
    if family == "small world":
        ring = {(v, v + step) for step in (1, 2) for v in range(p - step) if rng.random() > 0.1}
        return ring | random_pairs(p, p // 5, rng)
    if family == "preferential":
        ends, pairs = [0, 1], {(0, 1)}
        for v in range(2, p):
            chosen = {ends[i] for i in rng.integers(len(ends), size=2)}
            pairs |= {(w, v) for w in chosen}
            ends += [*chosen, *[v] * len(chosen)]
        return pairs
    if family == "stars":
        hubs = np.append(0, np.sort(rng.choice(np.arange(1, p), p // 12, replace=False)))
        return {(int(hubs[hubs <= v][-1]), v) for v in range(p) if v not in hubs}
    if family == "cliques":
        return {(a, b) for a in range(p) for b in range(a + 1, min(p, a - a % 5 + 5))}
    if family == "geometric":
        points = rng.random((p, 2))
        close = np.linalg.norm(points[:, None] - points, axis=2) < (1.2 / p) ** 0.5
        return {(a, b) for a, b in np.argwhere(np.triu(close, 1)).tolist()}
    raise ValueError(f"unknown family {family!r}")


FAMILIES = (
    "tree",
    "sparse",
    "random",
    "small world",
    "preferential",
    "stars",
    "cliques",
    "geometric",
    "moral",
)


def precision(p: int, pairs: Pairs, rng: np.random.Generator, negative: float = 0.5) -> Array:
    """A precision matrix with unit diagonal whose zeros are the pairs not given."""
    weights = np.zeros((p, p))
    for a, b in sorted(pairs):
        weights[a, b] = weights[b, a] = rng.uniform(0.4, 1) * (-1 if rng.random() < negative else 1)
    scale = np.maximum(abs(weights).sum(axis=0), 1) ** -0.4
    weights *= np.outer(scale, scale)
    return np.eye(p) + weights / (1.15 * max(-np.linalg.eigvalsh(weights)[0], 0.5))


def network_rows(family: str, p: int, n: int, seed: int) -> tuple[Array, Pairs]:
    """Rows of a Gaussian with a concentration graph of the family. Odd seeds have no negative links."""
    if family == "moral":
        return dag_rows(p, n, seed, degree=2.4)
    rng = np.random.default_rng([seed, FAMILIES.index(family), p, n])
    order = rng.permutation(p).tolist()
    pairs = {(min(order[a], order[b]), max(order[a], order[b])) for a, b in family_pairs(family, p, rng)}
    factor = np.linalg.cholesky(precision(p, pairs, rng, negative=1 if seed % 2 else 0.5))
    return np.ascontiguousarray(np.linalg.solve(factor.T, rng.standard_normal((p, n))).T), pairs


def with_factors(rows: Array, count: int, seed: int, strength: float = 1) -> Array:
    """The rows plus hidden factors that together add `strength` times each column's variance, on average."""
    rng = np.random.default_rng([seed, count])
    loadings = rng.standard_normal((count, rows.shape[1])) * rows.std(axis=0) * (strength / count) ** 0.5
    return rows + rng.standard_normal((len(rows), count)) @ loadings


# Columns with no dependence, from a generator and a shape.
NOISE = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "lognormal": lambda rng, shape: rng.lognormal(size=shape),
    "counts": lambda rng, shape: rng.negative_binomial(rng.uniform(0.3, 3, shape[1]), 0.3, shape),
    "mostly zero": lambda rng, shape: (
        rng.lognormal(size=shape) * (rng.random(shape) < rng.uniform(0.02, 0.3, shape[1]))
    ),
}


def pairs_of(graph: an.Graph) -> Pairs:
    return {(min(a, b), max(a, b)) for a, _, b in graph.edges}


def f1(found: Pairs, true: Pairs) -> float:
    return 2 * len(found & true) / (len(found) + len(true))
