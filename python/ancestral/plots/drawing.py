"""Puts a scene on matplotlib axes. Data units are points of a figure at its natural size."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch
from matplotlib.patheffects import withStroke
from matplotlib.textpath import text_to_path

from ..graphs.marks import ARROW, CIRCLE
from ..labels import Label
from .layers import HEIGHT, STUB, Points, layered
from .scene import INK, Scene, Stroke

_FONT, _SMALL_FONT, _MARGIN, _FOOT, _HEAD = 10.0, 8.0, 10.0, 24.0, 24.0
_MOST_INCHES, _LEGEND_POINTS = 40, 100
_MOST_NAMED, _NAMED_HUBS, _MOST_LETTERS = 80, 15, 40
_SIDES = np.array([[0, 1], [0, -1], [1, 0], [-1, 0], [0.9, 0.8], [-0.9, 0.8], [0.9, -0.8], [-0.9, -0.8]])
_TURN = np.linspace(0, 2 * np.pi, 20, endpoint=False)
# Outlines for an edge that comes along the x axis to end at the origin.
_OUTLINES = {
    ARROW: np.array([[0, 0], [-1, 0.38], [-0.85, 0], [-1, -0.38]]) * STUB,
    CIRCLE: np.column_stack([np.cos(_TURN) - 1.15, np.sin(_TURN)]) * 0.38 * STUB,
}


class Canvas:
    """Axes that show `corners`, and the factor by which they shrink or enlarge it."""

    def __init__(self, scene: Scene, corners: Points, title: str, axes: Axes | Callable[..., Any]) -> None:
        foot = _FOOT * (bool(scene.legend) + bool(scene.caption))
        low = corners.min(axis=0, initial=np.inf) - [_MARGIN, _MARGIN + foot] if corners.size else np.zeros(2)
        high = (corners.max(axis=0) if corners.size else low) + np.array(
            [_MARGIN, _MARGIN + _HEAD * bool(title)]
        )
        least = max(_LEGEND_POINTS * len(scene.legend), _text_width(title) * 1.2, _text_width(scene.caption))
        lacking = np.array([max(least - (high - low)[0], 0) / 2, 0])
        low, high = low - lacking, high + lacking
        if not isinstance(axes, Axes):
            inches = (high - low) / 72
            axes = axes(figsize=inches * min(1, _MOST_INCHES / inches.max())).add_axes((0, 0, 1, 1))
        self.axes: Axes = axes
        room = np.array(self.axes.bbox.size) * 72 / self.axes.figure.dpi
        self.scale = float((room / (high - low)).min())
        self.axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
        self.axes.set_axis_off()
        middle = (low[0] + high[0]) / 2
        if title:
            self.text((middle, high[1] - _HEAD / 2 - 2), title, size=_FONT * 1.15)
        if scene.caption:
            self.text((middle, low[1] + foot - _FOOT / 2), scene.caption, size=_SMALL_FONT + 1)
        if scene.legend:
            self._legend(scene.legend)

    def _legend(self, entries: dict[str, Stroke]) -> None:
        lines = [
            Line2D([], [], color=s.color, lw=s.width * self.scale, ls="--" if s.dashed else "-")
            for s in entries.values()
        ]
        size = (_SMALL_FONT + 1) * self.scale
        self.axes.legend(lines, entries, loc="lower center", ncols=len(lines), frameon=False, fontsize=size)

    def text(self, at: Any, text: str, size: float = _FONT, **look: Any) -> None:
        """Text as it is: dollar signs start no formula."""
        look = {"ha": "center", "va": "center_baseline", "color": INK, "zorder": 5, **look}
        self.axes.text(at[0], at[1], text, size=size * self.scale, parse_math=False, usetex=False, **look)

    def edges(
        self, scene: Scene, routes: list[Points] | Points, thinning: float = 1, opacity: float = 1
    ) -> None:
        """The lines, their marks and their texts."""
        strokes = scene.edge_strokes()
        lines = LineCollection(
            list(routes),
            colors=[stroke.color for stroke in strokes],
            linewidths=[stroke.width * thinning * self.scale for stroke in strokes],
            linestyles=["--" if s.dashed else "-" for s in strokes]
            if any(s.dashed for s in strokes)
            else "-",
            alpha=opacity,
            gid="edges",
        )
        self.axes.add_collection(lines, autolim=False)
        self._marks(scene, routes, strokes, thinning)
        self._edge_texts(routes, strokes)

    def _marks(self, scene: Scene, routes: list[Points] | Points, strokes: list[Stroke], size: float) -> None:
        _, _, at_a, at_b = scene.graph._arrays()
        for mark, outline in _OUTLINES.items():
            shapes, colors = [], []
            for marks, tip, before in (at_a, 0, 1), (at_b, -1, -2):
                for edge in np.flatnonzero(marks == mark):
                    step = routes[edge][tip] - routes[edge][before]
                    dx, dy = step / (np.hypot(*step) or 1)
                    shapes.append(routes[edge][tip] + size * outline @ [[dx, dy], [-dy, dx]])
                    colors.append(strokes[edge].color)
            faces = colors if mark == ARROW else "white"
            outlines = PolyCollection(
                shapes, facecolors=faces, edgecolors=colors, linewidths=size * self.scale
            )
            outlines.set(zorder=4, gid="arrowheads" if mark == ARROW else "circles")
            self.axes.add_collection(outlines, autolim=False)

    def _edge_texts(self, routes: list[Points] | Points, strokes: list[Stroke]) -> None:
        """Each text goes to the spot on its edge that is clearest of other edges and texts."""
        if not any(stroke.text for stroke in strokes):
            return
        spots = np.array([_along(route, np.linspace(0, 1, 25)) for route in routes])
        placed = np.full((len(spots), 2), np.inf)
        box = {"boxstyle": "round,pad=0.12", "facecolor": "white", "edgecolor": "none"}
        for edge, stroke in enumerate(strokes):
            if stroke.text:
                own, others = spots[edge, 7:18], np.delete(spots, edge, axis=0).reshape(-1, 2)
                lines, texts = (
                    (abs(own[:, None] - points) / reach).max(axis=2).min(axis=1, initial=1)
                    for points, reach in ((others, (18, 8)), (placed, (32, 12)))
                )
                placed[edge] = own[np.argmax(lines + 3 * texts - 0.01 * abs(np.arange(11) - 5))]
                self.text(placed[edge], stroke.text, _SMALL_FONT, color=stroke.color, bbox=box)


def _along(route: Points, shares: Points) -> Points:
    lengths = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(route, axis=0).T))])
    return np.column_stack([np.interp(shares * lengths[-1], lengths, axis) for axis in route.T])


def _shown(label: Label) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in str(label))
    return text if len(text) <= _MOST_LETTERS else text[: _MOST_LETTERS - 1] + "…"


def _text_width(text: str) -> float:
    return float(text_to_path.get_text_width_height_descent(text, FontProperties(size=_FONT), False)[0])


def _fill(scene: Scene, label: Label) -> str:
    if label in scene.chosen:
        return "#ffe29a"
    return (
        "white" if label in scene.graph.latent else "#b9bfc8" if label in scene.graph.selected else "#eef1f5"
    )


def draw_layers(scene: Scene, title: str, axes: Axes | Callable[..., Any]) -> Axes:
    """Labeled boxes in layers. Latent vertices are dashed, and selected ones are dark and square."""
    graph = scene.graph
    names = list(map(_shown, graph.nodes))
    rise = 84 if any(stroke.text for stroke in scene.strokes.values()) else 66
    centers, widths, routes = layered(graph, list(map(_text_width, names)), rise)
    half = np.column_stack([widths, np.full(len(widths), HEIGHT)]) / 2
    canvas = Canvas(scene, np.vstack([centers - half, centers + half, *routes]), title, axes)
    canvas.edges(scene, routes)
    for label, name, center, size in zip(graph.nodes, names, centers, half, strict=True):
        shape = "square,pad=0" if label in graph.selected else "round,pad=0,rounding_size=7"
        box = FancyBboxPatch(
            center - size, 2 * size[0], HEIGHT, boxstyle=shape, fc=_fill(scene, label), ec=INK, zorder=3
        )
        box.set(linewidth=canvas.scale * 0.9, linestyle="--" if label in graph.latent else "-")
        canvas.axes.add_artist(box)
        canvas.text(center, name)
    return canvas.axes


def draw_network(scene: Scene, title: str, axes: Axes | Callable[..., Any]) -> Axes:
    """Dots under a force-directed layout. In a large network only hubs and chosen vertices are named."""
    from .forces import force_directed

    graph, count = scene.graph, len(scene.graph.nodes)
    a, b, _, _ = graph._arrays()
    # Texts on edges need room for each edge, and not only for each vertex.
    crowd = max(1, len(a) / count) if any(stroke.text for stroke in scene.strokes.values()) else 1
    unit = min(62 * np.sqrt(crowd), 440 * np.sqrt(crowd / count))
    detail = float(np.clip(unit / 36, 0.2, 1))
    places = force_directed(graph) * unit
    degrees = np.bincount(np.concatenate([a, b]), minlength=count)
    radii = detail * (2.8 + 0.7 * np.sqrt(degrees))
    named = np.argsort(-degrees, kind="stable")[: count if count <= _MOST_NAMED else _NAMED_HUBS].tolist()
    names = {v: _shown(graph.nodes[v]) for v in [*named, *graph._vertices(scene.chosen)]}
    reach = np.array([[0.4 * _text_width(name) + 1, 5] for name in names.values()])
    spots = _name_spots(places[[*names]], radii[[*names]], reach)
    canvas = Canvas(scene, np.vstack([places, spots - reach, spots + reach]), title, axes)
    steps = places[b] - places[a]
    steps /= np.maximum(np.hypot(*steps.T), 1e-9)[:, None]
    ends = places[a] + steps * radii[a, None], places[b] - steps * radii[b, None]
    ink = np.hypot(*(places[b] - places[a]).T).sum() * detail**0.7 / (count * unit**2)
    canvas.edges(scene, np.stack(ends, axis=1), detail**0.7, float(np.clip(0.2 / (ink or 1), 0.15, 1)))
    fills = [_fill(scene, label) for label in graph.nodes]
    sizes, rim = (2 * radii * canvas.scale) ** 2, 0.8 * detail * canvas.scale
    canvas.axes.scatter(places[:, 0], places[:, 1], sizes, fills, edgecolors=INK, linewidths=rim, zorder=3)
    halo = [withStroke(linewidth=2.2 * canvas.scale, foreground="white")]
    for spot, name in zip(spots, names.values(), strict=True):
        canvas.text(spot, name, _SMALL_FONT, path_effects=halo)
    return canvas.axes


def _name_spots(dots: Points, radii: Points, reach: Points) -> Points:
    """For each name in turn, the side of its dot where it covers least. `reach` is half a name's size."""
    centers, halves = (
        np.vstack([dots, dots]),
        np.vstack([np.zeros_like(dots), np.repeat(radii[:, None], 2, 1)]),
    )
    for i, dot in enumerate(dots):
        spots = dot + _SIDES * (reach[i] + radii[i] + 1)
        covered = (reach[i] + halves - abs(spots[:, None] - centers)).clip(0).prod(axis=2).sum(axis=1)
        centers[i], halves[i] = spots[covered.argmin()], reach[i]
    return centers[: len(dots)]
