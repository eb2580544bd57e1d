"""From a scene to a picture: which part to show, in which layout and colors, and where it goes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import GraphError, listing
from ..extras import require
from ..files.access import FilePath, suffix, writing
from ..files.names import check_picture_ending
from ..graphs.core import edge_arrays, kind_of, positions
from ..graphs.graph import Graph
from ..graphs.structure import Vertices, as_labels
from ..results.annotated import AnnotatedGraph
from .scene import PLAIN_FILL, Scene

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..causal.knowledge import Knowledge

# The most vertices and edges that each layout takes, and the most edges on which it writes.
_MOST = {"layers": (300, 600), "network": (100_000, 500_000), "modules": (100_000, 500_000)}
_MOST_TEXTS = {"layers": 200, "network": 60, "modules": 0}
_MOST_WITHOUT_OVERVIEW, _MOST_ISOLATED = 1000, 20
# A whole network with more vertices and edges than these gets the overview too.
_CROWDED = 300, 2000
# With `top`, a piece of a network is drawn once it has this share of those edges, or this many.
_PIECE_SHARE, _PIECE_EDGES = 0.1, 6
_DPI, _MOST_PIXELS = 200, 4000


class Options(TypedDict, total=False):
    """The options that every picture takes; see `plot_graph`."""

    path: FilePath | None
    color: Any
    top: int | None
    around: Vertices | None
    radius: int
    tiers: Knowledge | Iterable[Vertices] | None
    layout: str | None
    title: str
    ax: Axes | None


def show(
    subject: AnnotatedGraph,
    scene: Scene,
    *,
    path: FilePath | None = None,
    color: Any = None,
    top: int | None = None,
    around: Vertices | None = None,
    radius: int = 1,
    tiers: Knowledge | Iterable[Vertices] | None = None,
    layout: str | None = None,
    title: str = "",
    ax: Axes | None = None,
) -> Axes | None:
    """Draw the scene of a subject. A picture for a file stays out of pyplot's list of open figures."""
    is_page = path is not None and suffix(path) == ".html"
    require("html" if is_page else "plot")
    if path is not None:
        check_picture_ending(path)
    if is_page and (ax is not None or tiers is not None or layout == "layers"):
        raise GraphError(
            "a page shows a network, and takes no ax, tiers or layers; draw those in .svg or .png"
        )
    groups = _tiers(scene.graph, subject._tiers() if tiers is None else tiers)
    scene = _described(subject, scene, color, is_page)
    if around is not None:
        scene = _neighborhood(scene, around, radius)
    scene = _without_crowd(scene if top is None else _strongest(scene, top))
    layout = _layout(scene, layout, tiers is not None, bool(groups), is_page)
    scene = filled(scene, by_module=_is_module(color) or (color is None and layout != "layers"))
    if is_page or scene.graph.edge_count > _MOST_TEXTS[layout]:
        scene = replace(scene, strokes=scene.strokes.assign(text=""))
    if path is not None and is_page:
        from .page import write_page

        write_page(scene, title, path, by_module=layout == "modules")
        return None
    axes = _drawn(scene, layout, groups, title, ax or _figure_maker(managed=path is None))
    if path is not None:
        _save(axes.figure, path)
    return axes


def _save(figure: Any, path: FilePath) -> None:
    # At its usual level, compressing a PNG takes longer than laying out and drawing it.
    settings = {"pil_kwargs": {"compress_level": 2}} if suffix(path) == ".png" else {}
    dpi = min(_DPI, _MOST_PIXELS / max(figure.get_size_inches()))
    with writing(path) as file:
        figure.savefig(file, format=suffix(path)[1:], dpi=dpi, **settings)


def _drawn(scene: Scene, layout: str, tiers: list[list[Any]], title: str, target: Any) -> Axes:
    from . import drawing

    if layout == "layers":
        present = set(scene.graph.nodes)
        members = [positions(scene.graph, [v for v in tier if v in present]) for tier in tiers]
        return drawing.draw_layers(scene, title, target, [tier for tier in members if tier])
    return (drawing.draw_network if layout == "network" else drawing.draw_modules)(scene, title, target)


def _figure_maker(managed: bool) -> Any:
    if managed:
        from matplotlib import pyplot

        return pyplot.figure
    from matplotlib.figure import Figure

    return Figure


def _tiers(graph: Graph, tiers: Knowledge | Iterable[Vertices]) -> list[list[Any]]:
    groups = [as_labels(tier) for tier in as_labels(getattr(tiers, "tiers", tiers))]
    members = pd.Index(positions(graph, [label for tier in groups for label in tier]))
    if members.has_duplicates:
        raise GraphError(f"{listing(graph.nodes[v] for v in members[members.duplicated()])} is in two tiers")
    return groups


def _layout(scene: Scene, layout: str | None, must_tier: bool, may_tier: bool, is_page: bool) -> str:
    graph = scene.graph
    vertices, edges = len(graph.nodes), graph.edge_count
    if layout is None:
        if kind_of(graph).is_undirected:
            is_small = vertices <= 12 and edges <= vertices
        else:
            is_small = vertices <= 100 and edges <= (200 if may_tier else max(40, 2 * vertices))
        if must_tier or (is_small and not is_page):
            layout = "layers"
        else:
            is_crowded = vertices > _CROWDED[0] and edges > _CROWDED[1] and not scene.chosen
            layout = "modules" if vertices > _MOST_WITHOUT_OVERVIEW or is_crowded else "network"
    if not isinstance(layout, str) or layout not in _MOST:
        raise GraphError(f"the layout must be one of {listing(_MOST)}, not {layout!r}")
    if must_tier and layout != "layers":
        raise GraphError(f"tiers need the layout 'layers', not {layout!r}")
    most_vertices, most_edges = _MOST[layout]
    if vertices > most_vertices or edges > most_edges:
        raise GraphError(
            f"the {layout!r} layout draws at most {most_vertices:,} vertices and {most_edges:,} edges; "
            "draw a part with around= or top=, or write .graphml for Gephi or Cytoscape"
        )
    return layout if vertices else "layers"


def _is_module(color: Any) -> bool:
    return isinstance(color, str) and color == "module"


def _described(subject: AnnotatedGraph, scene: Scene, color: Any, is_page: bool) -> Scene:
    """The scene with what is known of its vertices, and the values that `color` asks for."""
    labels, given = pd.Index(list(scene.graph.nodes)), subject._given_columns()
    is_name = isinstance(color, str) and not _is_module(color)
    variables = subject.variables() if is_page or (is_name and color not in given) else given
    modules = pd.Series(subject._modules(), variables.index)
    vertices = pd.DataFrame({"module": modules, "module_size": modules.map(modules.value_counts())})
    vertices = vertices.reindex(labels, fill_value=0)
    if is_name:
        if color not in variables:
            raise GraphError(f"color must be one of the columns {listing(variables, 30)}, not {color!r}")
        vertices["value"] = variables[color]
    elif color is not None and color is not False and not _is_module(color):
        vertices["value"] = _values_by_label(color, labels)
    vertices.attrs["name"] = color if is_name else getattr(color, "name", None)
    return replace(scene, variables=variables.reindex(labels), vertices=vertices)


def _values_by_label(color: Any, labels: pd.Index) -> pd.Series:
    if isinstance(color, Mapping | pd.Series):
        values = pd.Series(dict(color)) if isinstance(color, Mapping) else color
        if values.index.has_duplicates or not values.index.isin(labels).any():
            raise GraphError(f"color needs one value by label, for labels such as {listing(labels, 3)}")
        return values
    if np.ndim(color) != 1 or len(color) != len(labels):
        raise GraphError(
            f"color takes a column of variables(), values by label, or a list of {len(labels):,} values"
        )
    return pd.Series(list(color), labels)


def filled(scene: Scene, by_module: bool) -> Scene:
    """The scene with its vertices' fills: by their values if they have some, or by module, or by role."""
    from .colors import module_fills, value_fills

    graph, vertices = scene.graph, scene.vertices
    if "value" in vertices:
        fills, key = value_fills(vertices["value"].rename(vertices.attrs["name"]))
    elif by_module:
        fills, key = module_fills(vertices["module"])
    else:
        special = dict.fromkeys(graph.latent, "white") | dict.fromkeys(graph.selected, "#b9bfc8")
        special |= dict.fromkeys(scene.chosen, "#ffe29a")
        fills, key = [special.get(label, PLAIN_FILL) for label in graph.nodes], {}
    return replace(scene, vertices=vertices.assign(fill=fills), key=key)


def _neighborhood(scene: Scene, around: Vertices, radius: int) -> Scene:
    if not isinstance(radius, Integral) or radius < 0:
        raise GraphError(f"radius must be a whole number of steps, not {radius!r}")
    graph = scene.graph
    kept = rim = chosen = frozenset(graph.nodes[v] for v in positions(graph, around))
    for _ in range(radius):
        if not (rim := graph.adjacent(rim) - kept):
            break
        kept |= rim
    return replace(scene.with_vertices(kept), chosen=chosen)


def _strongest(scene: Scene, top: int) -> Scene:
    if isinstance(top, bool) or not isinstance(top, Integral) or top < 1:
        raise GraphError(f"top must be a whole number of edges from 1 up, not {top!r}")
    if top >= (count := scene.graph.edge_count):
        return scene
    if scene.strokes["rank"].isna().all():
        raise GraphError("top= needs edges with weights, as a learner's result has; draw a part with around=")
    order = np.argsort(scene.strokes["rank"].to_numpy(), kind="stable")
    least = min(int(_PIECE_SHARE * top), _PIECE_EDGES) if kind_of(scene.graph).is_undirected else 1
    kept, caption = _in_pieces(scene.graph, order, least, top), f"The {top:,} strongest of {count:,} edges"
    if not kept[order[:top]].all():
        caption += f", passing over pieces of under {least}"
    scene = scene.with_edges(kept).captioned(caption)
    return scene.with_vertices(scene.graph.adjacent(scene.graph.nodes) | scene.chosen)


def _in_pieces(graph: Graph, order: NDArray[np.intp], least: int, top: int) -> NDArray[np.bool_]:
    """The first `top` edges to be in a connected piece of `least` edges, as they are added in `order`.

    The very strongest edges of a large network are scattered pairs, which show nothing of its shape.
    """
    from scipy.cluster.hierarchy import DisjointSet

    a, b, _, _ = edge_arrays(graph)
    pieces, taken = DisjointSet(range(len(graph.nodes))), list[int]()
    # For each piece, its edges that are not yet taken; None once it is large enough.
    waiting: dict[int, list[int] | None] = {}
    for edge in order.tolist():
        parts = [waiting.pop(piece, []) for piece in {pieces[a[edge]], pieces[b[edge]]}]
        edges = [*(other for part in parts for other in part or ()), edge]
        pieces.merge(a[edge], b[edge])
        is_large = None in parts or len(edges) >= least
        waiting[pieces[a[edge]]] = None if is_large else edges
        taken += edges[::-1] if is_large else []
        if len(taken) >= top:
            break
    kept = np.zeros(len(order), bool)
    kept[[*dict.fromkeys([*taken, *order[:top].tolist()])][:top]] = True
    return kept


def _without_crowd(scene: Scene) -> Scene:
    """Many isolated vertices are counted and not drawn."""
    drawn = scene.graph.adjacent(scene.graph.nodes) | scene.chosen
    if (isolated := len(scene.graph.nodes) - len(drawn)) <= _MOST_ISOLATED:
        return scene
    return scene.with_vertices(drawn).captioned(f"{isolated:,} vertices without an edge are not shown")
