"""The layout of networks: strong edges are short. Each vertex gets about one unit of area.

A component is placed by stress, with Graphviz's neato. That takes time in the square of its size, so a large
one is cut into modules, which are laid out in the same way and then placed as discs.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, triu
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..graphs.core import edge_arrays
from ..labels import label_order
from ..results.network import Network
from . import graphviz
from .scene import Points, Scene

_MOST_BY_STRESS = 600
# Within a disc, smaller parts are placed by stress, and in fewer steps.
_MOST_IN_DISC, _STEPS, _STEPS_IN_DISC = 200, 30, 8
# An edge's length is its weight to this power. One between modules is longer by this factor.
_LENGTH_POWER, _BETWEEN_MODULES = -0.6, 1.6
# But none is longer than this many times the median, or one faint edge would stretch the whole picture.
_LONGEST = 2.5
# The radius that a vertex keeps clear, and the margin around a module.
_CLEARANCE, _MARGIN = 0.4, 0.7
_SLACK = 0.6
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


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


def force_directed(scene: Scene, by_module: bool = False) -> Points:
    """Each vertex's place, whatever the order of the columns. `by_module` keeps even small modules apart."""
    rank = np.argsort(label_order(scene.graph.nodes))
    a, b, _, _ = edge_arrays(scene.graph)
    weights = csr_array((scene.weights, (rank[a], rank[b])), shape=(len(rank),) * 2)
    part = Part(weights + weights.T, scene.vertices["module"].to_numpy()[np.argsort(rank)])
    return _components(part, by_module)[rank] if len(rank) else np.zeros((0, 2))


def _components(part: Part, by_module: bool = False, in_disc: bool = False) -> Points:
    """Each component is laid out alone, and they are set side by side, largest first."""
    pieces = part.split(connected_components(part.weights, directed=False)[1])
    pieces.sort(key=lambda piece: -len(piece[0]))
    drawn = [_connected(piece, by_module, in_disc) for _, piece in pieces]
    boxes = np.array([np.ptp(points, axis=0) for points in drawn])
    corners = _packed(1.1 * boxes + 2 * _MARGIN if by_module else boxes + 1.1, 1 if in_disc else 1.5)
    places = np.zeros((len(part.modules), 2))
    for (members, _), points, corner in zip(pieces, drawn, corners, strict=True):
        places[members] = (points - points.min(axis=0) + corner) * [1, -1]
    return places


def _packed(boxes: Points, aspect: float) -> Points:
    """The top left corners of boxes that are set in rows: beside the first one, and then under it."""
    width = max(np.sqrt(aspect * boxes.prod(axis=1).sum()), boxes[:, 0].max())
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


def _connected(part: Part, by_module: bool, in_disc: bool) -> Points:
    size = len(part.modules)
    if size <= 3:
        turn = 2 * np.pi * np.arange(size) / size + 0.5
        return np.column_stack([0.55 * np.cos(turn), 0.55 * np.sin(turn)])
    edges = triu(part.weights, format="coo")
    groups = np.unique(part.modules, return_inverse=True)[1]
    is_large = size > (_MOST_IN_DISC if in_disc else _MOST_BY_STRESS)
    if is_large and not groups.any():
        groups = Network(range(size), edges.row, edges.col, edges.data).modules(most_restarts=1) - 1
    if groups.any() and (by_module or is_large):
        return _as_discs(part, groups)
    if is_large:
        return _spiral(part.weights.sum(axis=1))
    lengths = edges.data**_LENGTH_POWER * np.where(
        groups[edges.row] == groups[edges.col], 1, _BETWEEN_MODULES
    )
    lengths = lengths.clip(max=_LONGEST * np.median(lengths))
    points = _by_stress(size, edges, lengths / lengths.min(), _STEPS_IN_DISC if in_disc else _STEPS)
    points *= 0.45 * np.sqrt(size / (points**2).sum(axis=1).mean())
    if in_disc:
        return points
    return _rounded(points) if by_module else _pushed_apart(points, np.full(size, _CLEARANCE))


def _as_discs(part: Part, groups: NDArray[Any]) -> Points:
    """Modules that share more weight, for their sizes, lie closer."""
    pieces = part.split(groups)
    drawn = [_rounded(_components(piece, in_disc=True)) for _, piece in pieces]
    radii = np.array([np.hypot(*points.T).max() for points in drawn]) * 1.08 + _MARGIN
    if len(pieces) > _MOST_BY_STRESS:
        centers = _spiral(radii) * radii.mean()
    else:
        edges = part.weights.tocoo()
        links = triu(csr_array((edges.data, (groups[edges.row], groups[edges.col]))), 1, format="coo")
        pull = links.data / (radii[links.row] * radii[links.col])
        lengths = (radii[links.row] + radii[links.col]) * (pull / pull.max()) ** -0.25
        centers = _by_stress(len(pieces), links, lengths, _STEPS)
        centers *= 0.7 * np.sqrt((radii**2).sum() / (centers**2).sum(axis=1).mean())
    places = np.zeros((len(groups), 2))
    for (members, _), points, center in zip(pieces, drawn, _pushed_apart(centers, radii), strict=True):
        places[members] = points + center
    return places


def _rounded(points: Points) -> Points:
    """Points in an even disc about the origin. Each keeps its direction from the middle, and its rank."""
    points = points - points.mean(axis=0)
    rank = np.argsort(np.argsort(np.hypot(*points.T), kind="stable"))
    turn = np.arctan2(points[:, 1], points[:, 0])
    points = 0.6 * np.sqrt(rank)[:, None] * np.column_stack([np.cos(turn), np.sin(turn)])
    return _pushed_apart(points, np.full(len(points), _CLEARANCE))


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


def _spiral(importance: Points) -> Points:
    """For what has no modules, such as a star: an even disc with the most important in the middle."""
    rank = np.argsort(np.argsort(-importance, kind="stable"))
    turn = _GOLDEN_ANGLE * rank
    return np.asarray(0.6 * np.sqrt(rank)[:, None] * np.column_stack([np.cos(turn), np.sin(turn)]))


def _pushed_apart(points: Points, radii: Points) -> Points:
    """Discs that overlap push each other away, until hardly any do."""
    points = points + np.random.default_rng(0).normal(0, 1e-3, points.shape)  # so that no two coincide
    places, listed_at = points @ [1, 1j], np.full(len(points), np.inf)
    for _ in range(200):
        # The list of near pairs holds until some disc has moved by half the slack.
        if abs(places - listed_at).max() > _SLACK / 2:
            tree, listed_at = KDTree(np.column_stack([places.real, places.imag])), places.copy()
            a, b = tree.query_pairs(2 * radii.max() + _SLACK, output_type="ndarray").T
        steps = places[b] - places[a]
        distances = abs(steps)
        overlaps = (radii[a] + radii[b] - distances).clip(0)
        if overlaps.max(initial=0) < 0.2 * _CLEARANCE:
            break
        pushes = steps * (0.5 * overlaps / distances)
        np.subtract.at(places, a, pushes)
        np.add.at(places, b, pushes)
    return np.column_stack([places.real, places.imag])
