"""Matplotlib axes for a scene. Data units are points of a figure at its natural size."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from ..graphs.core import edge_arrays
from ..graphs.graph import Graph
from ..graphs.marks import ARROW, CIRCLE
from ..labels import Label
from .layers import STUB
from .scene import INK, Points, Scene

# Axes, or what makes a figure.
Target: TypeAlias = Axes | Callable[..., Any]
Routes: TypeAlias = Sequence[Points] | Points

FONT, SMALL_FONT = 10.0, 8.0
_MARGIN, _LINE, _HEAD = 10.0, 15.0, 24.0
_MOST_INCHES, _MOST_LETTERS = 40, 40
_TURN = np.linspace(0, 2 * np.pi, 20, endpoint=False)
# Outlines for an edge that comes along the x axis to end at the origin.
_OUTLINES = {
    ARROW: np.array([[0, 0], [-1, 0.38], [-0.85, 0], [-1, -0.38]]) * STUB,
    CIRCLE: np.column_stack([np.cos(_TURN) - 1.15, np.sin(_TURN)]) * 0.38 * STUB,
}


class Canvas:
    """Axes that show `corners`, with the title above and the legend and captions below.

    Attributes
    ----------
    scale
        The factor by which the axes shrink or enlarge the natural size.
    """

    def __init__(self, scene: Scene, corners: Points, title: str, target: Target) -> None:
        corners = corners if corners.size else np.zeros((1, 2))
        low, high = corners.min(axis=0) - _MARGIN, corners.max(axis=0) + _MARGIN
        entries = [shown(entry) for entry in (*scene.legend, *scene.key)]
        entry_width = 40 + 0.9 * max(map(text_width, entries), default=0)
        texts = [1.2 * text_width(title), *map(text_width, scene.captions)]
        width = max(high[0] - low[0], entry_width * min(len(entries), 3), *texts)
        columns = max(1, min(len(entries), int(width / entry_width + 1e-9)))
        legend_height = _LINE * (-(-len(entries) // columns) + 0.5 * bool(entries))
        middle = (low[0] + high[0]) / 2
        top, bottom = high[1] + _HEAD * bool(title), low[1] - legend_height - _LINE * len(scene.captions)
        extent = np.array([width, top - bottom])
        if not isinstance(target, Axes):
            target = target(figsize=extent * min(1 / 72, _MOST_INCHES / extent.max())).add_axes((0, 0, 1, 1))
        self.axes: Axes = target
        self.scale = float((np.array(self.axes.bbox.size) * 72 / self.axes.figure.dpi / extent).min())
        self.axes.set(xlim=(middle - width / 2, middle + width / 2), ylim=(bottom, top), aspect="equal")
        self.axes.set_axis_off()
        if title:
            self.text((middle, top - _HEAD / 2 - 2), title, size=FONT * 1.15)
        for line, caption in enumerate(scene.captions):
            self.text((middle, low[1] - _LINE * (line + 0.3)), caption, size=SMALL_FONT + 1)
        if entries:
            self._legend(scene, entries, columns)

    def _legend(self, scene: Scene, entries: list[str], columns: int) -> None:
        handles = [
            Line2D([], [], color=stroke.color, lw=1.5 * self.scale, ls="--" if stroke.dashed else "-")
            for stroke in scene.legend.values()
        ]
        dot: dict[str, Any] = {"ls": "", "marker": "o", "ms": 8 * self.scale, "mew": 0.6 * self.scale}
        handles += [Line2D([], [], mfc=fill, mec=INK, **dot) for fill in scene.key.values()]
        look: dict[str, Any] = {"loc": "lower center", "frameon": False, "columnspacing": 1}
        legend = self.axes.legend(
            handles, ["."] * len(entries), ncols=columns, fontsize=(SMALL_FONT + 1) * self.scale, **look
        )
        # Set afterwards, since matplotlib drops an entry that starts with an underscore.
        for text, entry in zip(legend.get_texts(), entries, strict=True):
            text.set(text=entry, parse_math=False, usetex=False, color=INK)

    def text(self, at: Any, text: str, size: float = FONT, **look: Any) -> None:
        """Text as it is: dollar signs start no formula."""
        look = {"ha": "center", "va": "center_baseline", "color": INK, "zorder": 5, **look}
        self.axes.text(at[0], at[1], text, size=size * self.scale, parse_math=False, usetex=False, **look)

    def lines(
        self, routes: Routes, colors: Any, widths: Points, dashed: Any = (), gid: str = "edges"
    ) -> None:
        """Lines of which the widest lie on top."""
        order = np.argsort(widths, kind="stable")
        styles = np.where(dashed, "--", "-")[order].tolist() if np.any(dashed) else "-"
        lines = LineCollection(
            [routes[i] for i in order],
            colors=colors[order],
            linewidths=widths[order] * self.scale,
            linestyles=styles,
            gid=gid,
        )
        self.axes.add_collection(lines, autolim=False)

    def edges(
        self, scene: Scene, routes: Routes, widths: Points, opacities: Points, marks: float = 1
    ) -> None:
        """The lines, their marks at `marks` times the usual size, and their texts."""
        colors = faded(scene.strokes["color"], opacities)
        self.lines(routes, colors, widths, scene.strokes["dashed"].to_numpy())
        solid = colors.copy()
        solid[:, :3], solid[:, 3] = 1 - (1 - colors[:, :3]) * colors[:, 3:], 1
        for mark, gid in (ARROW, "arrowheads"), (CIRCLE, "circles"):
            edges, shapes = mark_outlines(scene.graph, routes, mark, marks)
            faces = solid[edges] if mark == ARROW else "white"
            outlines = PolyCollection(list(shapes), facecolors=faces, edgecolors=solid[edges])
            outlines.set(linewidth=marks * self.scale, zorder=4, gid=gid)
            self.axes.add_collection(outlines, autolim=False)
        if scene.strokes["text"].ne("").any():
            self._edge_texts(routes, scene.strokes)

    def _edge_texts(self, routes: Routes, strokes: pd.DataFrame) -> None:
        """Each text goes to the spot on its edge that is clearest of other edges and texts."""
        spots = np.array([_along(route, np.linspace(0, 1, 25)) for route in routes])
        placed = np.full((len(spots), 2), np.inf)
        box = {"boxstyle": "round,pad=0.12", "facecolor": "white", "edgecolor": "none"}
        off_middle = abs(np.arange(11) - 5)
        for edge, (text, color) in enumerate(zip(strokes["text"], strokes["color"], strict=True)):
            if text:
                own, others = spots[edge, 7:18], np.delete(spots, edge, axis=0).reshape(-1, 2)
                clearance = _clearance(own, others, (18, 8)) + 3 * _clearance(own, placed, (32, 12))
                placed[edge] = own[np.argmax(clearance - 0.01 * off_middle)]
                self.text(placed[edge], text, SMALL_FONT, color=color, bbox=box)


def _clearance(spots: Points, obstacles: Points, reach: tuple[float, float]) -> Points:
    """How far each spot is from the nearest obstacle, as a share of `reach` across and up, at most 1."""
    return np.asarray((abs(spots[:, None] - obstacles) / reach).max(axis=2).min(axis=1, initial=1))


def _along(route: Points, shares: Points) -> Points:
    lengths = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(route, axis=0).T))])
    return np.column_stack([np.interp(shares * lengths[-1], lengths, axis) for axis in route.T])


def faded(colors: pd.Series, opacities: Points) -> Points:
    """A row of red, green, blue and opacity for each color."""
    codes, distinct = pd.factorize(colors)
    return np.column_stack([to_rgba_array(list(distinct))[codes, :3], opacities])


def mark_outlines(graph: Graph, routes: Routes, mark: int, size: float) -> tuple[list[int], Points]:
    """Each edge that has this mark, once for each such end, and the corners of the mark there."""
    _, _, at_a, at_b = edge_arrays(graph)
    first, last = np.flatnonzero(at_a == mark).tolist(), np.flatnonzero(at_b == mark).tolist()
    ends = [routes[edge][:2] for edge in first] + [routes[edge][:-3:-1] for edge in last]
    # As complex numbers, to turn an outline is to multiply it.
    tips, before = (np.reshape(ends, (-1, 2, 2)) @ [1, 1j]).T
    corners = tips[:, None] + size * np.exp(1j * np.angle(tips - before))[:, None] * (
        _OUTLINES[mark] @ [1, 1j]
    )
    return first + last, np.stack([corners.real, corners.imag], axis=2)


def shown(label: Label, most: int = _MOST_LETTERS) -> str:
    """A label on one line, cut if it is very long."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(label))
    return text if len(text) <= most else text[: most - 1] + "…"


def text_width(text: str) -> float:
    """In points, at the usual size of the font."""
    return float(text_to_path.get_text_width_height_descent(text, FontProperties(size=FONT), False)[0])
