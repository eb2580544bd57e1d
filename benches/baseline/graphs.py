"""The calculus of ancestral graphs, straight from the definitions.

A graph is a dict of dicts: ``graph[a][b]`` is the mark at a on its edge to b.
"""

from itertools import chain, combinations, pairwise, permutations, product

TAIL, ARROW, CIRCLE = "-", ">", "o"


def from_edges(nodes, edges):
    graph = {v: {} for v in nodes}
    for a, symbol, b in edges:
        graph[a][b], graph[b][a] = symbol[0].replace("<", ARROW), symbol[-1]
    return graph


def to_edges(graph):
    pairs = ((a, b) for a, b in combinations(graph, 2) if b in graph[a])
    return [(a, _symbol(graph[a][b].replace(ARROW, "<"), graph[b][a]), b) for a, b in pairs]


def _symbol(left, right):
    full = f"{left}-{right}"
    return {"---": "--", "-->": "->", "<--": "<-"}.get(full, full)


def subsets(items):
    items = list(items)
    return map(frozenset, chain.from_iterable(combinations(items, k) for k in range(len(items) + 1)))


def directed(graph, a, b):
    return graph[a].get(b) == TAIL and graph[b][a] == ARROW


def collider(graph, a, b, c):
    return graph[b][a] == graph[b][c] == ARROW


def closure(graph, vertices, step):
    found = list(vertices)
    seen = set(found)
    for v in found:
        new = [w for w in graph[v] if w not in seen and step(v, w)]
        seen.update(new)
        found += new
    return seen


def ancestors(graph, vertices):
    return closure(graph, vertices, lambda v, w: directed(graph, w, v))


def descendants(graph, vertices):
    return closure(graph, vertices, lambda v, w: directed(graph, v, w))


def anterior(graph, vertices):
    return closure(graph, vertices, lambda v, w: graph[w][v] == TAIL)


def paths(graph, start, end, passable=lambda a, b, c: True):
    """Every path that begins with the list `start`, stops at `end`, and has only passable triples."""
    if start[-1] == end:
        yield start
        return
    for v in graph[start[-1]]:
        if v not in start and (len(start) == 1 or passable(start[-2], start[-1], v)):
            yield from paths(graph, [*start, v], end, passable)


def connecting_paths(graph, x, y, given):
    open_ = ancestors(graph, given)
    return paths(graph, [x], y, lambda a, b, c: b in open_ if collider(graph, a, b, c) else b not in given)


def m_separated(graph, x, y, given):
    return not any(connecting_paths(graph, x, y, given))


def separations(graph, latent=(), selected=()):
    """Every (x, y, given) among the observed vertices that is a separation."""
    observed = sorted(set(graph) - {*latent, *selected})
    return frozenset(
        (x, y, given)
        for x, y in combinations(observed, 2)
        for given in subsets(set(observed) - {x, y})
        if m_separated(graph, x, y, {*given, *selected})
    )


def inducing_paths(graph, x, y, latent=(), selected=()):
    open_ = ancestors(graph, {x, y, *selected})
    return paths(graph, [x], y, lambda a, b, c: b in open_ if collider(graph, a, b, c) else b in latent)


def is_ancestral(graph):
    for v, marks in graph.items():
        heads = [w for w, mark in marks.items() if mark == ARROW]
        undirected = any(mark == graph[w][v] == TAIL for w, mark in marks.items())
        if CIRCLE in marks.values() or (heads and (undirected or v in anterior(graph, heads))):
            return False
    return True


def is_mag(graph):
    missing = ((a, b) for a, b in combinations(graph, 2) if b not in graph[a])
    return is_ancestral(graph) and not any(any(inducing_paths(graph, a, b)) for a, b in missing)


def to_mag(graph, latent=(), selected=()):
    mag = {v: {} for v in graph if v not in latent and v not in selected}
    for pair in combinations(mag, 2):
        if any(inducing_paths(graph, *pair, latent, selected)):
            for a, b in permutations(pair):
                mag[a][b] = TAIL if a in anterior(graph, {b, *selected}) else ARROW
    return mag


def orientations(graph, marks=(TAIL, ARROW)):
    """Every way to replace the circles."""
    ends = [(a, b) for a in graph for b, mark in graph[a].items() if mark == CIRCLE]
    for chosen in product(marks, repeat=len(ends)):
        result = {v: dict(graph[v]) for v in graph}
        for (a, b), mark in zip(ends, chosen, strict=True):
            result[a][b] = mark
        yield result


def shared_marks(graphs):
    """The marks that all these graphs on one skeleton have, and circles for the rest."""
    first = graphs[0]
    same = lambda a, b: all(graph[a][b] == first[a][b] for graph in graphs)  # noqa: E731
    return {a: {b: mark if same(a, b) else CIRCLE for b, mark in first[a].items()} for a in first}


def is_visible(graph, a, b):
    def passable(u, v, w):
        return collider(graph, u, v, w) and directed(graph, v, b)

    strangers = [v for v in graph if v != b and v not in graph[b]]
    into_a = (path for v in strangers for path in paths(graph, [v], a, passable))
    return directed(graph, a, b) and any(graph[a][path[-2]] == ARROW for path in into_a)


def is_adjustment_set(graph, xs, ys, given, as_dag):
    """The generalized adjustment criterion in a DAG or MAG."""

    def is_causal(path):
        return all(directed(graph, a, b) for a, b in pairwise(path))

    def proper(found):
        return [path for path in found if not set(path[1:]) & set(xs)]

    causal = [path for x, y in product(xs, ys) for path in proper(paths(graph, [x], y)) if is_causal(path)]
    return (
        (as_dag or all(is_visible(graph, *path[:2]) for path in causal))
        and not descendants(graph, {v for path in causal for v in path[1:]}) & set(given)
        and all(
            is_causal(path)
            for x, y in product(xs, ys)
            for path in proper(connecting_paths(graph, x, y, given))
        )
    )
