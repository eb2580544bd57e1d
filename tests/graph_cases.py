"""Graphs to test on, in the baseline's form and in the library's."""

import os
import random
from collections import defaultdict
from functools import cache
from itertools import combinations, product

import ancestral as an
from baseline import graphs as plain

# Multiplies the number of random cases, for a longer run than the usual one.
EFFORT = int(os.environ.get("ANCESTRAL_TEST_EFFORT", "1"))


def built(graph, **options):
    return an.Graph(plain.to_edges(graph), nodes=list(graph), **options)


def marks(graph):
    return plain.from_edges(graph.nodes, graph.edges)


def all_graphs(size, symbols=("->", "<-", "<->", "--")):
    pairs = list(combinations(range(size), 2))
    for chosen in product([None, *symbols], repeat=len(pairs)):
        yield plain.from_edges(range(size), [(a, s, b) for (a, b), s in zip(pairs, chosen, strict=True) if s])


@cache
def small_ancestral_graphs():
    return [graph for size in range(5) for graph in all_graphs(size) if plain.is_ancestral(graph)]


@cache
def small_classes():
    """Every MAG on four vertices, grouped by its separations."""
    classes = defaultdict(list)
    for graph in small_ancestral_graphs():
        if len(graph) == 4 and plain.is_mag(graph):
            classes[plain.separations(graph)].append(graph)
    return list(classes.values())


def random_ancestral(rng, size, *, undirected=True, bidirected=True, density=None):
    """Not always maximal. The labels are in no causal order."""
    order = rng.sample(range(size), size)
    density = density or rng.uniform(0.2, 0.6)
    rooted = order[: rng.choice([0, 0, rng.randint(2, size)]) if undirected else 0]
    confounded = rng.choice([0.15, 0.5, 0.7]) if bidirected else 0
    pairs = [pair for pair in combinations(order, 2) if rng.random() < density]
    spouses = [(a, b) for a, b in pairs if a not in rooted and rng.random() < confounded]
    edges = [(a, "--" if b in rooted else "->", b) for a, b in pairs if (a, b) not in spouses]
    graph = plain.from_edges(range(size), edges)
    for a, b in spouses:
        if a not in plain.ancestors(graph, [b]):
            graph[a][b] = graph[b][a] = plain.ARROW
    return graph


def random_cases(count, sizes=(5, 9), **options):
    """Seeded triples of a source of randomness, an ancestral graph, and its latent and selected sets."""
    for seed in range(count * EFFORT):
        rng = random.Random(seed)
        graph = random_ancestral(rng, rng.randint(*sizes), **options)
        hidden = rng.sample(list(graph), rng.randint(0, len(graph) // 2))
        cut = rng.choice([0, 0, 1, 2]) if options.get("undirected", True) else 0
        yield rng, graph, {"latent": hidden[cut:], "selected": hidden[:cut]}


def random_mags(count, sizes=(5, 9), **options):
    return (
        (rng, plain.to_mag(graph, **hidden)) for rng, graph, hidden in random_cases(count, sizes, **options)
    )


def random_sets(rng, vertices):
    """Disjoint x, y and given."""
    pool = rng.sample(list(vertices), len(vertices))
    x, y = (rng.choice([1, 1, 2]) if len(pool) > 3 else 1 for _ in "xy")
    return pool[:x], pool[x : x + y], pool[x + y :][: rng.randint(0, len(pool))]
