"""The layout of networks: strong edges are short. Each vertex gets about one unit of area.

Graphviz's neato places a component by stress, and moves apart what overlaps. That takes time in the square of
its size, so a large one is cut into communities, which are laid out in the same way and placed as discs.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array, triu
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from ..graphs.core import edge_arrays
from ..labels import label_order
from ..results.modules import communities
from . import graphviz
from .scene import Points, Scene

_MOST_BY_STRESS, _MOST_MATCHED = 600, 1000
# Within a disc, smaller parts are placed by stress, and in fewer steps.
_MOST_IN_DISC, _STEPS, _STEPS_IN_DISC = 200, 30, 8
# An edge's length is its weight to this power. One between modules is longer by this factor.
_LENGTH_POWER, _BETWEEN_MODULES = -0.6, 1.6
# But none is longer than this many times the median, or one faint edge would stretch the whole picture.
_LONGEST = 2.5
# The side of the square that a vertex keeps clear, and the margin around a disc or a component.
_CLEARANCE, _MARGIN = 0.7, 0.7


class Part(NamedTuple):
    """Some vertices: the symmetric matrix of their edges' weights, and each one's module."""

    weights: Any
    modules: NDArray[Any]

    def split(self, groups: NDArray[Any]) -> list[tuple[NDArray[np.int64], "Part"]]:
        """The members and the part of each group. Groups are numbered from 0."""
        order = np.argsort(groups, kind="stable")
        weights, ends = self.weights[order][:, order], np.bincount(groups).cumsum()
        spans = map(slice, [0, *ends[:-1]], ends)
        return [(order[span], Part(weights[span, span], self.modules[order[span]])) for span in spans]


def force_directed(scene: Scene, by_module: bool = False, captions: Points | None = None) -> Points:
    """Each vertex's place, whatever the order of the columns.

    `by_module` makes a disc of each module, with room under it for the width and height in `captions`.
    """
    rank = np.argsort(label_order(scene.graph.nodes))
    if not len(rank):
        return np.zeros((0, 2))
    a, b, _, _ = edge_arrays(scene.graph)
    weights = csr_array((scene.weights, (rank[a], rank[b])), shape=(len(rank),) * 2)
    modules = np.unique(scene.vertices["module"].to_numpy()[np.argsort(rank)], return_inverse=True)[1]
    part = Part(weights + weights.T, modules)
    return (_as_discs(part, modules, captions) if by_module else _components(part))[rank]


def _components(part: Part, in_disc: bool = False) -> Points:
    """Each component is laid out alone, and they are set side by side."""
    pieces = part.split(connected_components(part.weights, directed=False)[1])
    drawn = [(members, _connected(piece, in_disc)) for members, piece in pieces]
    return _side_by_side(drawn, np.full((len(part.modules), 2), 1.1), 1 if in_disc else 1.5)


def _side_by_side(drawn: list[tuple[NDArray[np.int64], Points]], boxes: Points, aspect: float) -> Points:
    """Pieces, each with its members' places, set in rows: beside the largest, and then under it.

    `boxes` has each member's width and height.
    """
    drawn = sorted(drawn, key=lambda piece: -boxes[piece[0]].prod(axis=1).sum())
    lows = np.array([(points - boxes[members] / 2).min(axis=0) for members, points in drawn])
    highs = np.array([(points + boxes[members] / 2).max(axis=0) for members, points in drawn])
    sizes, places = highs - lows, np.zeros_like(boxes)
    width = max(np.sqrt(aspect * sizes.prod(axis=1).sum()), sizes[:, 0].max())
    left, top, height = 0.0, 0.0, 0.0
    for i, ((members, points), (across, down)) in enumerate(zip(drawn, sizes, strict=True)):
        if i and left + across > width:
            top, height = top + height, 0.0
            beside = top < sizes[0, 1] and sizes[0, 0] + across <= width
            left, top = (sizes[0, 0], top) if beside else (0.0, max(top, sizes[0, 1]))
        places[members] = points + np.array([left - lows[i, 0], -top - highs[i, 1]])
        left, height = left + across, max(height, down if i else 0)
    return places


def _connected(part: Part, in_disc: bool) -> Points:
    size = len(part.modules)
    if size <= 3:
        turn = 2 * np.pi * np.arange(size) / size + 0.5
        return np.column_stack([0.55 * np.cos(turn), 0.55 * np.sin(turn)])
    groups = np.unique(part.modules, return_inverse=True)[1]
    if size > (_MOST_IN_DISC if in_disc else _MOST_BY_STRESS):
        groups = groups if groups.any() else communities(part.weights, 1, most_runs=1) - 1
        # What has no communities, such as a star, gets its strongest vertices in the middle.
        return (
            _as_discs(part, groups) if groups.any() else _in_rings(-part.weights.sum(axis=1), np.zeros(size))
        )
    edges = triu(part.weights, format="coo")
    lengths = edges.data**_LENGTH_POWER * np.where(
        groups[edges.row] == groups[edges.col], 1, _BETWEEN_MODULES
    )
    lengths = lengths.clip(max=_LONGEST * np.median(lengths))
    points = _by_stress(size, edges, lengths / lengths.min(), _STEPS_IN_DISC if in_disc else _STEPS)
    points *= 0.45 * np.sqrt(size / (points**2).sum(axis=1).mean())
    return points if in_disc else graphviz.moved_apart(points, np.full((size, 2), _CLEARANCE))


def _as_discs(part: Part, groups: NDArray[Any], captions: Points | None = None) -> Points:
    """Groups that share more weight, for their sizes, lie closer."""
    pieces = part.split(groups)
    drawn = [_rounded(_components(piece, in_disc=True)) for _, piece in pieces]
    sides = 2 * np.array([np.hypot(*points.T).max() + _MARGIN for points in drawn])
    captions = np.zeros((len(sides), 2)) if captions is None else captions
    boxes = np.column_stack([np.maximum(sides, captions[:, 0]), sides + captions[:, 1]]) + _MARGIN
    edges = part.weights.tocoo()
    links = csr_array((edges.data, (groups[edges.row], groups[edges.col])), shape=(len(sides),) * 2)
    linked = Part(links, np.arange(len(sides))).split(connected_components(links, directed=False)[1])
    centers = _side_by_side(
        [(some, _discs(piece.weights, boxes[some])) for some, piece in linked], boxes, 1.5
    )
    places = np.zeros((len(groups), 2))
    for (members, _), points, center, (_, height) in zip(pieces, drawn, centers, captions, strict=True):
        places[members] = points + center + [0, height / 2]
    return places


def _discs(links: Any, boxes: Points) -> Points:
    """The centers of boxes that `links` connect."""
    if len(boxes) == 1 or len(boxes) > _MOST_BY_STRESS:
        alone = [(np.array([i]), np.zeros((1, 2))) for i in range(len(boxes))]
        return _side_by_side(alone, boxes, 1)
    links, radii = triu(links, 1, format="coo"), np.sqrt(boxes.prod(axis=1)) / 2
    pull = links.data / (radii[links.row] * radii[links.col])
    lengths = (radii[links.row] + radii[links.col]) * (pull / pull.max()) ** -0.25
    centers = _by_stress(len(boxes), links, lengths, _STEPS)
    return graphviz.moved_apart(
        centers * 0.8 * np.sqrt((radii**2).sum() / (centers**2).sum(axis=1).mean()), boxes
    )


def _rounded(points: Points) -> Points:
    """Points in an even disc. Each keeps about its direction from the middle, and its rank by distance."""
    x, y = (points - points.mean(axis=0)).T
    distances, directions = np.hypot(x, y), np.arctan2(y, x)
    places = _in_rings(distances, directions)
    if len(places) > _MOST_MATCHED:
        return places
    wanted = np.hypot(*places.T)[:, None] * np.column_stack([np.cos(directions), np.sin(directions)])
    return np.asarray(places[linear_sum_assignment(cdist(wanted, places, "sqeuclidean"))[1]])


def _in_rings(distances: Points, directions: Points) -> Points:
    """Places in rings about the origin, a unit apart: the k-th holds 6k, and the last what is left."""
    count = len(distances)
    if count <= 5:
        turn = 2 * np.pi * np.argsort(np.argsort(directions)) / count
        return np.asarray((count > 1) * (0.3 + 0.11 * count) * np.column_stack([np.cos(turn), np.sin(turn)]))
    rings = np.ceil((np.sqrt(9 + 12 * np.argsort(np.argsort(distances, kind="stable"))) - 3) / 6).astype(int)
    sizes = np.bincount(rings)
    places = np.argsort(np.lexsort((directions, rings))) - (sizes.cumsum() - sizes)[rings]
    turn = 2 * np.pi * (places + 0.5) / sizes[rings] - np.pi
    return np.asarray(rings[:, None] * np.column_stack([np.cos(turn), np.sin(turn)]))


def _by_stress(count: int, edges: Any, lengths: Points, steps: int) -> Points:
    """Points about the origin, whose distances are near those along the edges. Their long side lies flat."""
    links = zip(edges.row.tolist(), edges.col.tolist(), lengths.tolist(), strict=True)
    statements = [
        f"mode=sgd; maxiter={steps}; start=1; splines=none; node [shape=point]",
        *map(str, range(count)),
    ]
    statements += [f"{a} -> {b} [len={length:.3f}]" for a, b, length in links]
    points = graphviz.centers(graphviz.laid_out("neato", statements), range(count))
    points -= points.mean(axis=0)
    return np.asarray(points @ np.linalg.svd(points, full_matrices=False)[2].T)
