"""From a scene to a picture: which part to show, in which layout, and where it goes."""

from __future__ import annotations

from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypedDict

from ..errors import GraphError
from ..extras import require
from ..files.access import FilePath, suffix, writing
from ..files.names import check_picture_ending
from ..graphs.graph import Graph
from ..graphs.structure import Vertices
from ..labels import Label
from .scene import Scene

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# (vertices, edges): the most for which layers are the default, and the most that each layout takes.
_LAYERS_BY_DEFAULT = {"undirected": (12, 20), "skeleton": (12, 20), "other": (100, 200)}
_MOST = {"layers": (500, 1_000), "network": (30_000, 300_000)}
_MOST_ISOLATED, _MOST_TEXTS = 20, 200


class Options(TypedDict, total=False):
    """The options that every picture takes; see `plot_graph`."""

    around: Vertices | None
    radius: int
    layout: str | None
    title: str
    ax: Axes | None
    path: FilePath | None


def show(
    scene: Scene,
    *,
    around: Vertices | None = None,
    radius: int = 1,
    layout: str | None = None,
    title: str = "",
    ax: Axes | None = None,
    path: FilePath | None = None,
) -> Axes:
    """Draw the scene. A picture for a file stays out of pyplot's list of open figures."""
    require("plot")
    if path is not None:
        check_picture_ending(path)
    scene = _without_crowd(scene) if around is None else _neighborhood(scene, around, radius)
    layout = _layout(scene.graph, layout)
    if len(scene.graph.edges) > _MOST_TEXTS:
        scene = replace(scene, strokes={ends: s._replace(text="") for ends, s in scene.strokes.items()})
    from . import drawing

    draw = drawing.draw_layers if layout == "layers" else drawing.draw_network
    axes = draw(scene, title, ax or _figure_maker(managed=path is None))
    if path is not None:
        with writing(path) as file:
            figure: Any = axes.figure
            figure.savefig(file, format=suffix(path)[1:], dpi=min(200, 4000 / max(figure.get_size_inches())))
    return axes


def _figure_maker(managed: bool) -> Any:
    if managed:
        from matplotlib import pyplot

        return pyplot.figure
    from matplotlib.figure import Figure

    return Figure


def _layout(graph: Graph, layout: str | None) -> str:
    def fits(most: tuple[int, int]) -> bool:
        return len(graph.nodes) <= most[0] and graph._native.edge_count() <= most[1]

    if layout is None:
        small = fits(_LAYERS_BY_DEFAULT.get(graph.kind, _LAYERS_BY_DEFAULT["other"]))
        layout = "layers" if small or not graph._native.edge_count() else "network"
    if layout not in _MOST:
        raise GraphError(f"the layout must be 'layers' or 'network', not {layout!r}")
    if not fits(_MOST[layout]):
        raise GraphError(
            "the {!r} layout draws at most {:,} vertices and {:,} edges; ".format(layout, *_MOST[layout])
            + "draw a part with around=, or write .graphml for Gephi or Cytoscape"
        )
    return layout if graph.nodes else "layers"


def _part(graph: Graph, kept: frozenset[Label]) -> Graph:
    nodes = tuple(label for label in graph.nodes if label in kept)
    return Graph._from_native(
        nodes, graph._native_on(nodes), graph.kind, graph.latent & kept, graph.selected & kept
    )


def _neighborhood(scene: Scene, around: Vertices, radius: int) -> Scene:
    if not isinstance(radius, Integral) or radius < 0:
        raise GraphError(f"radius must be a whole number of steps, not {radius!r}")
    graph = scene.graph
    kept = rim = chosen = graph._labels(graph._vertices(around))
    for _ in range(radius):
        if not (rim := graph.adjacent(rim) - kept):
            break
        kept |= rim
    return replace(scene, graph=_part(graph, kept), chosen=chosen)


def _without_crowd(scene: Scene) -> Scene:
    """Many isolated vertices are counted and not drawn."""
    joined = scene.graph.adjacent(scene.graph.nodes)
    if (isolated := len(scene.graph.nodes) - len(joined)) <= _MOST_ISOLATED:
        return scene
    caption = f"{isolated:,} vertices without an edge are not shown"
    return replace(scene, graph=_part(scene.graph, joined), caption=caption)
