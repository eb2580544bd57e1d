"""Seeded sparse DAGs on the vertices 0 to p - 1, as lists of triples."""

import random

Triples = list[tuple[int, str, int]]


def random_dag(p: int, seed: int = 0, degree: float = 3, span: int | None = None) -> Triples:
    """With `span`, edges join vertices at most that far apart in the causal order, so the graph is deep."""
    rng, pairs = random.Random(seed), set()
    order = rng.sample(range(p), p)
    while len(pairs) < p * degree / 2:
        a = rng.randrange(p)
        b = rng.randrange(p) if span is None else a + rng.randint(1, span)
        if a < b < p:
            pairs.add((order[a], order[b]))
    return [(a, "->", b) for a, b in sorted(pairs)]


def random_queries(p: int, count: int, seed: int = 0) -> list[tuple[int, int, list[int]]]:
    """Two vertices and five to condition on."""
    rng = random.Random(seed)
    return [(x, y, given) for x, y, *given in (rng.sample(range(p), 7) for _ in range(count))]
