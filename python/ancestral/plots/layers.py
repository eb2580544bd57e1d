"""The layered layout, by Graphviz's dot. Lengths are in points."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import breadth_first_order

from ..graphs.core import edge_arrays
from ..graphs.graph import Graph
from ..graphs.marks import ARROW, CIRCLE, TAIL
from . import graphviz
from .scene import Points

HEIGHT = 22.0
STUB = 9.0  # the straight end of an edge, which holds its mark
_PORT, _GAP = 11.0, 16.0
_FLOW = {TAIL: 0, CIRCLE: 1, ARROW: 2}
_STEPS = np.linspace(0, 1, 25)[:, None]
_BEZIER = np.hstack(
    [(1 - _STEPS) ** 3, 3 * (1 - _STEPS) ** 2 * _STEPS, 3 * (1 - _STEPS) * _STEPS**2, _STEPS**3]
)
# Past this many edges dot stops early in its search for straight edges and few crossings.
_MOST_POLISHED = 200


class Layers(NamedTuple):
    """Each vertex's box, each edge's line from its end a to its end b, and the heights between tiers."""

    centers: Points
    widths: Points
    routes: list[Points]
    borders: list[float]


def layered(
    graph: Graph, label_widths: Sequence[float], rise: float, tiers: Sequence[Sequence[int]] = ()
) -> Layers:
    """Arrows point down, and each tier of positions lies above the next. Layers are `rise` apart."""
    count, (a, b, at_a, at_b) = len(graph.nodes), edge_arrays(graph)
    # An unseen vertex stands between each tier and the next.
    fences = []
    for border, (earlier, later) in enumerate(pairwise(tiers), count):
        fences += [(v, border) for v in earlier] + [(border, v) for v in later]
    place = _order_from_top(graph, fences)
    falls = place[a] < place[b]
    tops, bottoms = np.where(falls, a, b), np.where(falls, b, a)
    ports = np.maximum(np.bincount(tops, minlength=count), np.bincount(bottoms, minlength=count))
    widths = np.ceil(np.maximum(np.asarray(label_widths) + 16, _PORT * ports + 10))
    joined = np.unique(np.concatenate([a, b, *tiers])).astype(int)

    # Layers are counted in halves, so that a border takes no layer of its own.
    statements = [
        f"nodesep={_GAP / 72}; ranksep={(rise - HEIGHT) / 2 / 72}",
        "nslimit=0.5; mclimit=0.1" if len(a) > _MOST_POLISHED else "mclimit=4",
        f"node [shape=box, fixedsize=true, height=0.01, width=0.01]; edge [dir=both, arrowsize={STUB / 10}]",
        *(f"{v} [width={widths[v] / 72}, height={HEIGHT / 72}]" for v in joined[np.argsort(place[joined])]),
    ]
    stubs = np.where(np.where(falls, [at_a, at_b], [at_b, at_a]) == TAIL, "none", "normal")
    for top, bottom, upper, lower in zip(tops, bottoms, *stubs, strict=True):
        statements.append(f"{top} -> {bottom} [minlen=2, arrowtail={upper}, arrowhead={lower}]")
    statements += [f"{top} -> {bottom} [style=invis, weight=0]" for top, bottom in fences]
    drawn = graphviz.laid_out("dot", statements)

    centers = np.zeros((count, 2))
    centers[joined] = graphviz.centers(drawn, joined)
    _place_isolated(centers, widths, joined)
    routes = [_route(drawn.get_edge(*ends).attr["pos"]) for ends in zip(tops, bottoms, strict=True)]
    routes = [route if down else route[::-1] for route, down in zip(routes, falls, strict=True)]
    borders = graphviz.centers(drawn, range(count, count + len(tiers) - 1))[:, 1].tolist()
    return Layers(centers, widths, routes, borders)


def _order_from_top(graph: Graph, fences: list[tuple[int, int]]) -> np.ndarray:
    """Each vertex's place in an order that keeps all `fences`, and the arrows that close no cycle."""
    above: dict[int, set[int]] = {v: set() for v in _breadth_first(graph)}
    for a, b, at_a, at_b in zip(*(array.tolist() for array in edge_arrays(graph)), strict=True):
        if at_a != at_b:
            top, bottom = (a, b) if _FLOW[at_a] < _FLOW[at_b] else (b, a)
            above[bottom].add(top)
    for top, bottom in fences:
        above.setdefault(bottom, set()).add(top)
    while True:
        try:
            return np.argsort(list(TopologicalSorter(above).static_order()))
        except CycleError as error:
            top, bottom = next(step for step in pairwise(error.args[1]) if max(step) < len(graph.nodes))
            above[bottom].remove(top)


def _breadth_first(graph: Graph) -> list[int]:
    """An order that keeps edges without a direction short."""
    adjacency = graph.to_sparse()
    order: dict[int, None] = {}
    for root in np.argsort(-(adjacency + adjacency.T).sum(axis=0), kind="stable").tolist():
        if root not in order:
            order |= dict.fromkeys(breadth_first_order(adjacency, root, directed=False)[0].tolist())
    return list(order)


def _place_isolated(centers: Points, widths: Points, joined: np.ndarray) -> None:
    """In rows under the rest, whose lowest corner dot puts at the origin."""
    isolated = np.setdiff1d(np.arange(len(widths)), joined)
    span = max(centers[:, 0].max(initial=0), 300, 60 * len(isolated) ** 0.5)
    left, height = 0.0, -1.5 * HEIGHT
    for v in isolated:
        if left > span:
            left, height = 0, height - HEIGHT - _GAP / 2
        centers[v] = left + widths[v] / 2, height
        left += widths[v] + _GAP


def _route(spline: str) -> Points:
    """dot lists the tips of the marks as ``s,x,y`` and ``e,x,y``, then the points of cubic Bézier curves."""
    words = [word.split(",") for word in spline.split()]
    controls = np.array([word for word in words if len(word) == 2], float)
    start, end = ([word[1:] for word in words if word[0] == side] for side in "se")
    curves = [_BEZIER @ controls[first : first + 4] for first in range(0, len(controls) - 1, 3)]
    return np.vstack([np.array(start, float).reshape(-1, 2), *curves, np.array(end, float).reshape(-1, 2)])
