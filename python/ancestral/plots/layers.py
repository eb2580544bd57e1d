"""The layered layout. Lengths are in points.

Boxes stand in bands. An edge bends only between bands and crosses a band in a lane of its own, so it
never passes through a vertex.
"""

from collections import defaultdict
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from fast_sugiyama import from_edges
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression

from ..graphs.graph import Graph
from ..graphs.marks import ARROW, CIRCLE, TAIL

Points: TypeAlias = NDArray[np.float64]

HEIGHT = 22.0
STUB = 9.0  # the straight end of an edge, which holds its mark
_PORT, _GAP, _LANE = 12.0, 16.0, 9.0
_FLOW = {TAIL: 0, CIRCLE: 1, ARROW: 2}
_STEPS = np.linspace(0, 1, 17)[:, None]
_BEZIER = np.hstack(
    [(1 - _STEPS) ** 3, 3 * (1 - _STEPS) ** 2 * _STEPS, 3 * (1 - _STEPS) * _STEPS**2, _STEPS**3]
)


class Layers(NamedTuple):
    """Each vertex's box, and each edge's line from its end a to its end b."""

    centers: Points
    widths: Points
    routes: list[Points]


def layered(graph: Graph, label_widths: Sequence[float], rise: float) -> Layers:
    """Arrows point down. `rise` is the least distance between layers."""
    count = len(graph.nodes)
    downward = _downward(graph)
    ports = np.zeros((2, count))
    for top, bottom in downward:
        ports[0, top] += 1
        ports[1, bottom] += 1
    widths = np.maximum(np.asarray(label_widths) + 16, _PORT * ports.max(axis=0) + 14)
    x, level, chains = _place(downward, widths)
    longest = max((abs(x[u] - x[v]) for chain in chains for u, v in pairwise(chain)), default=0)
    y = {v: -depth * max(rise, min(longest / 3, 3 * rise)) for v, depth in level.items()}
    _place_isolated(x, y, widths)
    starts, ends = _ports(chains, x, widths, 0, 1), _ports(chains, x, widths, -1, -2)
    routes = []
    for a, chain, start, end in zip(graph._arrays()[0], chains, starts, ends, strict=True):
        route = _route([start, *(x[v] for v in chain[1:-1]), end], [y[v] for v in chain])
        routes.append(route if chain[0] == a else route[::-1])
    return Layers(np.array([(x[v], y[v]) for v in range(count)]).reshape(-1, 2), widths, routes)


def _downward(graph: Graph) -> list[tuple[int, int]]:
    """Each edge as (upper end, lower end), without a cycle."""
    edges = list(zip(*(array.tolist() for array in graph._arrays()), strict=True))
    above: dict[int, set[int]] = {v: set() for v in _breadth_first(graph)}
    for a, b, at_a, at_b in edges:
        if at_a != at_b:
            top, bottom = (a, b) if _FLOW[at_a] < _FLOW[at_b] else (b, a)
            above[bottom].add(top)
    while True:
        try:
            rank = {v: place for place, v in enumerate(TopologicalSorter(above).static_order())}
        except CycleError as error:
            top, bottom = error.args[1][:2]
            above[bottom].remove(top)
        else:
            return [(a, b) if rank[a] < rank[b] else (b, a) for a, b, _, _ in edges]


def _breadth_first(graph: Graph) -> list[int]:
    """An order that keeps edges without a direction short."""
    from scipy.sparse.csgraph import breadth_first_order

    adjacency = graph.to_sparse()
    order: dict[int, None] = {}
    for root in np.argsort(-(adjacency + adjacency.T).sum(axis=0), kind="stable").tolist():
        if root not in order:
            order |= dict.fromkeys(breadth_first_order(adjacency, root, directed=False)[0].tolist())
    return list(order)


def _place(
    downward: list[tuple[int, int]], widths: Points
) -> tuple[dict[int, float], dict[int, int], list[list[int]]]:
    """The x and the layer of every joined vertex and every bend, and each edge's chain of them."""
    # The library numbers bends after the vertices, so the vertices go in as negative numbers.
    components = from_edges(
        [(~a, ~b) for a, b in downward], vertex_spacing=1, dummy_vertices=True, dummy_size=0.3
    )
    x: dict[int, float] = {}
    level: dict[int, int] = {}
    chains: dict[tuple[int, int], list[int]] = {}
    left = 0.0
    for positions, _, _, links in sorted(components, key=lambda component: -len(component[0])):
        first_bend = len(widths) + len(x)
        number = {n: ~int(n) if int(n) < 0 else first_bend + i for i, (n, _) in enumerate(positions)}
        rows = defaultdict(list)
        for name, (across, up) in sorted(positions, key=lambda item: item[1]):
            rows[up].append((number[name], across))
        found: dict[int, float] = {}
        for depth, up in enumerate(sorted(rows, reverse=True)):
            members = [v for v, _ in rows[up]]
            level |= dict.fromkeys(members, depth)
            found |= zip(members, _spread(rows[up], widths).tolist(), strict=True)
        shift = left - min(at - _room(v, widths) / 2 for v, at in found.items())
        x |= {v: at + shift for v, at in found.items()}
        left = max(x[v] + _room(v, widths) / 2 for v in found) + _GAP
        after = {number[u]: number[v] for u, v in links or ()}
        for chain in ([number[u], number[v]] for u, v in links or () if int(u) < 0):
            while chain[-1] >= len(widths):
                chain.append(after[chain[-1]])
            chains[chain[0], chain[-1]] = chain
    return x, level, [chains[edge] for edge in downward]


def _room(v: int, widths: Points) -> float:
    return float(widths[v]) + _GAP if v < len(widths) else _LANE


def _spread(row: list[tuple[int, float]], widths: Points) -> Points:
    """The places nearest to the library's at which nothing in a layer overlaps."""
    room = np.array([_room(v, widths) for v, _ in row])
    packed = np.cumsum(room) - room / 2
    wanted = np.array([across for _, across in row]) * (np.median(widths) + _GAP) * 0.8
    return np.asarray(isotonic_regression(wanted - packed).x + packed)


def _place_isolated(x: dict[int, float], y: dict[int, float], widths: Points) -> None:
    """In rows under the rest."""
    isolated = [v for v in range(len(widths)) if v not in x]
    span = max([*x.values(), 300, 60 * len(isolated) ** 0.5])
    left, top = 0.0, min(y.values(), default=0) - 2 * HEIGHT
    for v in isolated:
        if left > span:
            left, top = 0, top - HEIGHT - _GAP / 2
        x[v], y[v] = left + _room(v, widths) / 2, top
        left += _room(v, widths)


def _ports(chains: list[list[int]], x: dict[int, float], widths: Points, end: int, next_: int) -> list[float]:
    """Where each edge meets the box at one of its ends, side by side with the others there."""
    meeting = defaultdict(list)
    for edge, chain in sorted(enumerate(chains), key=lambda item: x[item[1][next_]]):
        meeting[chain[end]].append(edge)
    ports = [0.0] * len(chains)
    for v, edges in meeting.items():
        step = min((widths[v] - 14) / len(edges), 1.5 * _PORT)
        for place, edge in enumerate(edges):
            ports[edge] = x[v] + step * (place - (len(edges) - 1) / 2)
    return ports


def _route(xs: list[float], ys: list[float]) -> Points:
    pieces = [np.array([[xs[0], ys[0] - HEIGHT / 2]])]
    for i in range(len(xs) - 1):
        top = ys[i] - HEIGHT / 2 - STUB * (i == 0)
        bottom = ys[i + 1] + HEIGHT / 2 + STUB * (i == len(xs) - 2)
        pull = 0.45 * (top - bottom)
        pieces.append(
            _BEZIER @ [[xs[i], top], [xs[i], top - pull], [xs[i + 1], bottom + pull], [xs[i + 1], bottom]]
        )
    return np.vstack([*pieces, [[xs[-1], ys[-1] + HEIGHT / 2]]])
