"""The force-directed layout, for networks."""

import numpy as np
from graph_layout import SMACOFLayout, YifanHuLayout
from scipy.sparse import triu
from scipy.sparse.csgraph import connected_components

from ..graphs.graph import Graph
from .layers import Points

# Stress keeps edges of even length, which leaves room for names; its cost grows with the square.
_MOST_BY_STRESS = 80


def force_directed(graph: Graph) -> Points:
    """Each component is laid out alone, with an area that follows its size. They are then set in rows."""
    directed = graph.to_sparse()
    _, component = connected_components(directed, directed=False)
    sizes = np.bincount(component)
    order = np.argsort(component, kind="stable")
    adjacency = triu((directed + directed.T)[order][:, order], format="csr")
    starts = np.cumsum(sizes) - sizes
    places = np.zeros((len(order), 2))
    width = 1.9 * np.sqrt(len(order))
    left = top = height = 0.0
    for c in np.argsort(-sizes, kind="stable"):
        span = slice(starts[c], starts[c] + sizes[c])
        if sizes[c] <= 3:
            turn = 2 * np.pi * np.arange(sizes[c]) / sizes[c] + 0.5
            points = np.column_stack([np.cos(turn), np.sin(turn)]) / 2
        else:
            points = _component(int(sizes[c]), *adjacency[span, span].nonzero())
        points -= points.min(axis=0)
        across, down = points.max(axis=0) + 0.9
        if left and left + across > width:
            left, top, height = 0.0, top + height, 0.0
        places[order[span]] = (points + np.array([left, top])) * [1, -1]
        left, height, width = left + across, max(height, down), max(width, across)
    return places


def _component(size: int, a: Points, b: Points) -> Points:
    links = [{"source": u, "target": v} for u, v in zip(a.tolist(), b.tolist(), strict=True)]
    layout = YifanHuLayout(nodes=[{} for _ in range(size)], links=links, size=(1000, 1000), random_seed=0)
    nodes = layout.run().nodes
    if size <= _MOST_BY_STRESS:
        nodes = SMACOFLayout(nodes=nodes, links=links, size=(1000, 1000)).run(random_init=False).nodes
    points = np.array([(node.x, node.y) for node in nodes])
    points -= points.mean(axis=0)
    points = points @ np.linalg.svd(points, full_matrices=False)[2].T  # the long side lies flat
    return np.asarray(points * 0.42 * np.sqrt(size) / np.sqrt((points**2).sum(axis=1).mean()))
