"""The force-directed layout, for networks."""

from typing import Any

import numpy as np
from graph_layout import SMACOFLayout, YifanHuLayout
from scipy.sparse import triu
from scipy.sparse.csgraph import connected_components, shortest_path

from ..graphs.graph import Graph
from .layers import Points

# Stress keeps edges of even length, which leaves room for names. Larger networks show few.
_MOST_BY_STRESS = 80
# A network may have hundreds of components this small. Forces would take longer to place them, and no better.
_MOST_BY_SCALING = 25


def force_directed(graph: Graph) -> Points:
    """Each component is laid out alone, with an area that follows its size."""
    directed = graph.to_sparse()
    _, component = connected_components(directed, directed=False)
    sizes = np.bincount(component)
    order = np.argsort(component, kind="stable")
    adjacency = triu((directed + directed.T)[order][:, order], format="csr")
    starts = np.cumsum(sizes) - sizes
    largest_first = np.argsort(-sizes, kind="stable")
    spans = [slice(starts[c], starts[c] + sizes[c]) for c in largest_first]
    drawn = [_component(adjacency, span) for span in spans]
    places = np.zeros((len(order), 2))
    corners = _packed(np.array([np.ptp(points, axis=0) + 0.9 for points in drawn]))
    for span, points, corner in zip(spans, drawn, corners, strict=True):
        places[order[span]] = (points - points.min(axis=0) + corner) * [1, -1]
    return places


def _packed(boxes: Points) -> Points:
    """The top left corners of boxes that are set in rows: beside the first one, and then under it."""
    width = max(np.sqrt(1.6 * boxes.prod(axis=1).sum()), boxes[:, 0].max())
    corners = np.zeros_like(boxes)
    (left, depth), top, height = boxes[0], 0.0, 0.0
    for i, (across, down) in enumerate(boxes[1:], 1):
        if left + across > width:
            top, height = top + height, 0.0
            beside = top < depth and boxes[0, 0] + across <= width
            left, top = (boxes[0, 0], top) if beside else (0.0, max(top, depth))
        corners[i] = left, top
        left, height = left + across, max(height, down)
    return corners


def _component(adjacency: Any, span: slice) -> Points:
    if (size := int(span.stop - span.start)) <= 3:
        turn = 2 * np.pi * np.arange(size) / size + 0.5
        return np.column_stack([np.cos(turn) / 2, np.sin(turn) / 2])
    own = adjacency[span, span]
    a, b = own.nonzero()
    links = [{"source": u, "target": v} for u, v in zip(a.tolist(), b.tolist(), strict=True)]
    nodes: Any
    if size <= _MOST_BY_SCALING:
        nodes = [{"x": x, "y": y} for x, y in _scaled(own).tolist()]
    else:
        layout = YifanHuLayout(nodes=[{} for _ in range(size)], links=links, size=(1000, 1000), random_seed=0)
        nodes = layout.run().nodes
    if size <= _MOST_BY_SCALING or adjacency.shape[0] <= _MOST_BY_STRESS:
        stress = SMACOFLayout(nodes=nodes, links=links, size=(1000, 1000), iterations=2 * size)
        nodes = stress.run(random_init=False).nodes
    points = np.array([(node.x, node.y) for node in nodes])
    points -= points.mean(axis=0)
    points = points @ np.linalg.svd(points, full_matrices=False)[2].T  # the long side lies flat
    return np.asarray(points * 0.42 * np.sqrt(size) / np.sqrt((points**2).sum(axis=1).mean()))


def _scaled(adjacency: Any) -> Points:
    """Classical scaling of the distances, shaken a little since it puts twins in one place."""
    squares = shortest_path(adjacency, directed=False) ** 2
    values, vectors = np.linalg.eigh(
        squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    )
    shake = np.random.default_rng(0).normal(0, 0.05, (len(squares), 2))
    return np.asarray(100 * (vectors[:, :2] * np.sqrt(abs(values[:2]) / 2) + shake))
