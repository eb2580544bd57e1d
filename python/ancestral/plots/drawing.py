"""The three kinds of picture: layers, a network, and the overview by modules."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Circle, FancyBboxPatch
from matplotlib.patheffects import withStroke
from numpy.typing import NDArray
from scipy.sparse import csr_array, triu

from ..graphs.core import edge_arrays, positions
from .canvas import FONT, SMALL_FONT, Canvas, Target, faded, shown, text_width
from .forces import force_directed
from .layers import HEIGHT, layered
from .scene import FAINT, INK, Points, Scene

_MOST_NAMED, _NAMED_HUBS = 200, 40
# In an overview so many modules have a caption, with so many hubs of at most so many letters.
_MOST_CAPTIONS, _HUBS_OF_MODULE, _LETTERS_OF_HUB = 40, 4, 30
_BANDS_OF_MODULE = 3
_SMALL_MODULE, _MOST_SMALL_MODULES = 5, 10
_SIDES = np.array([[0, 1], [0, -1], [1, 0], [-1, 0], [0.9, 0.8], [-0.9, 0.8], [0.9, -0.8], [-0.9, -0.8]])


def draw_layers(scene: Scene, title: str, target: Target, tiers: Sequence[Sequence[int]] = ()) -> Axes:
    """Labeled boxes in layers. Latent vertices are dashed, and selected ones are square."""
    graph = scene.graph
    names = list(map(shown, graph.nodes))
    rise = 84 if scene.strokes["text"].ne("").any() else 66
    centers, widths, routes, borders = layered(graph, list(map(text_width, names)), rise, tiers)
    half = np.column_stack([widths, np.full(len(widths), HEIGHT)]) / 2
    canvas = Canvas(scene, np.vstack([centers - half, centers + half, *routes]), title, target)
    for height in borders:
        canvas.axes.axhline(height, color=FAINT, lw=0.8 * canvas.scale, ls=":", zorder=0, gid="border")
    sizes = scene.sizes
    line_widths, opacities = np.nan_to_num(0.7 + 1.5 * sizes, nan=1.1), np.nan_to_num(0.4 + sizes, nan=1)
    canvas.edges(scene, routes, line_widths, opacities.clip(max=1))
    for v, (label, fill) in enumerate(zip(graph.nodes, scene.vertices["fill"], strict=True)):
        shape = "square,pad=0" if label in graph.selected else "round,pad=0,rounding_size=7"
        box = FancyBboxPatch(
            centers[v] - half[v], widths[v], HEIGHT, boxstyle=shape, fc=fill, ec=INK, zorder=3
        )
        rim = 2.2 if label in scene.chosen else 0.9
        box.set(linewidth=canvas.scale * rim, linestyle="--" if label in graph.latent else "-")
        canvas.axes.add_artist(box)
        canvas.text(centers[v], names[v])
    return canvas.axes


class Dots(NamedTuple):
    """A network's geometry, in points: its vertices, then its edges, then how much all is shrunk."""

    places: Points
    radii: Points
    routes: Points
    widths: Points
    opacities: Points
    detail: float


def dots_of(
    scene: Scene,
    by_module: bool = False,
    radius: float | None = None,
    drawn: NDArray[np.bool_] | None = None,
    captions: Points | None = None,
    stretch: float = 1,
) -> Dots:
    """The geometry of a scene, of whose edges only those `drawn` may get lines.

    Unless all dots have one `radius`, stronger vertices have larger ones. `captions` has the width and
    height to leave free under each module, and `stretch` widens the picture.
    """
    count, (a, b, _, _) = max(len(scene.graph.nodes), 1), edge_arrays(scene.graph)
    # Texts on edges need room for each edge, and not only for each vertex.
    crowd = max(1, len(a) / count) if scene.strokes["text"].ne("").any() else 1
    unit = np.sqrt(crowd) * min(66, (400 + 25 * np.log(count)) / np.sqrt(count))
    if by_module:
        unit = min(unit, 20)
    elif count <= _MOST_NAMED:
        unit = max(unit, 46)
    detail = float(min(unit / 36, 1))
    places = force_directed(scene, by_module, None if captions is None else captions / unit) * [
        stretch * unit,
        unit,
    ]
    strengths = scene.strengths
    radii = detail * (5 + 6 * np.sqrt(strengths / strengths.max(initial=1e-9))) * (1.5 - 0.9 * detail)
    if radius is not None:
        radii[:] = radius
    steps = places[b] - places[a]
    lengths = np.maximum(np.hypot(*steps.T), 1e-9)
    steps /= lengths[:, None]
    routes = np.stack([places[a] + steps * radii[a, None], places[b] - steps * radii[b, None]], axis=1)
    sizes = scene.sizes
    widths = np.nan_to_num(0.4 + 4.2 * sizes**1.5, nan=1.2) * detail**0.8
    # The denser the network, the more its weak edges fade.
    palest = np.clip(0.4 * count / max(len(a), 1), 0.06, 0.4)
    opacities = np.nan_to_num(palest + 2.3 * sizes**2.1, nan=1).clip(max=1)
    # Where the lines would cover much of the paper, all are paler.
    ink = lengths * widths * opacities
    covered = (ink if drawn is None else ink[drawn]).sum() / (count * unit**2)
    return Dots(places, radii, routes, widths, opacities * min(1, 0.25 / max(covered, 1e-9)), detail)


def draw_network(scene: Scene, title: str, target: Target) -> Axes:
    """Dots that strong edges pull together. In a large network only hubs and chosen vertices are named."""
    graph, count = scene.graph, len(scene.graph.nodes)
    hubs = _order_of_naming(scene)[: count if count <= _MOST_NAMED else _NAMED_HUBS]
    names = {v: shown(graph.nodes[v]) for v in [*hubs.tolist(), *positions(graph, scene.chosen)]}
    widths = np.array(list(map(text_width, names.values()))) * SMALL_FONT / FONT
    inside = count <= 60 and widths.max() <= 28
    # Long names need room beside their dots.
    stretch = float(np.clip(np.quantile(widths, 0.75) / 60, 1, 2.5)) if count <= _MOST_NAMED else 1
    dots = dots_of(scene, radius=max(widths.max() / 2 + 3.5, 13) if inside else None, stretch=stretch)
    reach = np.column_stack([widths / 2 + 1, np.full(len(names), 5)])
    spots = dots.places[[*names]]
    if not inside:
        spots = _name_spots(spots, dots.radii[[*names]], reach, _ink_by_side(scene, dots)[[*names]])
    rims = dots.places - dots.radii[:, None], dots.places + dots.radii[:, None]
    canvas = Canvas(scene, np.vstack([*rims, spots - reach, spots + reach]), title, target)
    canvas.edges(scene, dots.routes, dots.widths, dots.opacities, dots.detail**0.7)
    _draw_dots(canvas, scene, dots)
    halo = [] if inside else [withStroke(linewidth=2.2 * canvas.scale, foreground="white")]
    for spot, name in zip(spots, names.values(), strict=True):
        canvas.text(spot, name, SMALL_FONT + inside, path_effects=halo)
    return canvas.axes


def _order_of_naming(scene: Scene) -> NDArray[np.intp]:
    """The neighbors of chosen vertices first. Modules take turns with their hubs, large ones more often."""
    graph, strengths = scene.graph, scene.strengths
    is_far = ~np.isin(np.arange(len(strengths)), positions(graph, graph.adjacent(scene.chosen)))
    by_module = pd.Series(strengths).groupby(scene.vertices["module"].to_numpy())
    turns = by_module.rank(method="first", ascending=False) / np.sqrt(by_module.transform("size"))
    return np.lexsort((-strengths, turns.where(strengths > 0, np.inf), is_far))


def _draw_dots(canvas: Canvas, scene: Scene, dots: Dots) -> None:
    rims = np.full(len(dots.radii), 0.8 * dots.detail)
    rims[positions(scene.graph, scene.chosen)] = 2
    areas, fills = (2 * dots.radii * canvas.scale) ** 2, scene.vertices["fill"].tolist()
    x, y = dots.places.T
    canvas.axes.scatter(
        x, y, areas, fills, edgecolors=INK, linewidths=rims * canvas.scale, zorder=3, gid="dots"
    )


def _ink_by_side(scene: Scene, dots: Dots) -> Points:
    """For each vertex and each of `_SIDES`, about how much of its edges a name there would cover."""
    a, b, _, _ = edge_arrays(scene.graph)
    ink, sides = np.zeros((len(dots.places), len(_SIDES))), np.angle(_SIDES @ [1, 1j])
    for near, far in (a, b), (b, a):
        directions = np.angle((dots.places[far] - dots.places[near]) @ [1, 1j])
        points_there = np.cos(directions[:, None] - sides) > 0.7
        np.add.at(ink, near, points_there * (SMALL_FONT * dots.widths * dots.opacities)[:, None])
    return ink


def _name_spots(dots: Points, radii: Points, reach: Points, ink: Points) -> Points:
    """For each name in turn, the side of its dot where it covers least. `reach` is half a name's size."""
    # The boxes to avoid: first those of the names, empty until they are placed, and then those of the dots.
    centers = np.vstack([dots, dots])
    halves = np.vstack([np.zeros_like(dots), np.column_stack([radii, radii])])
    for i, dot in enumerate(dots):
        spots = dot + _SIDES * (reach[i] + radii[i] + 1)
        covered = (reach[i] + halves - abs(spots[:, None] - centers)).clip(0).prod(axis=2).sum(axis=1)
        centers[i], halves[i] = spots[(covered + ink[i]).argmin()], reach[i]
    return centers[: len(dots)]


def _without_small_modules(scene: Scene) -> Scene:
    """Many modules that are too small to be named are counted and not drawn, unless there are no others."""
    modules = scene.vertices["module"]
    sizes = scene.vertices["module_size"][modules > 0].groupby(modules).first()
    small = sizes.index[sizes < _SMALL_MODULE].difference(modules.loc[list(scene.chosen)].tolist())
    if not _MOST_SMALL_MODULES < len(small) < len(sizes):
        return scene
    scene = scene.with_vertices(frozenset(modules.index[~modules.isin(small)]))
    return scene.captioned(f"{len(small):,} modules of under {_SMALL_MODULE} vertices are not shown")


def draw_modules(scene: Scene, title: str, target: Target) -> Axes:
    """Each module is a disc, with its hubs named under it. A band stands for the edges between two."""
    scene = _without_small_modules(scene)
    a, b, _, _ = edge_arrays(scene.graph)
    numbers, module, sizes = np.unique(scene.vertices["module"], return_inverse=True, return_counts=True)
    within = module[a] == module[b]
    captions = _captions(scene, numbers, module)
    extents = np.array(
        [[max(map(text_width, lines), default=0), 1.25 * FONT * len(lines)] for lines in captions]
    )
    dots = dots_of(scene, by_module=True, drawn=within, captions=extents + 4 * (extents > 0))
    centers = np.column_stack([np.bincount(module, axis) for axis in dots.places.T]) / sizes[:, None]
    scene = replace(
        scene, key={text: fill for text, fill in scene.key.items() if not text.startswith("module ")}
    )
    scene = scene.captioned(
        "Under each module are its number, (size) and hubs. A gray band sums the edges between two."
    )
    radii = np.zeros(len(sizes))
    np.maximum.at(radii, module, np.hypot(*(dots.places - centers[module]).T) + dots.radii + 1)
    reach = np.where(numbers > 0, radii, 0)[:, None]
    tops = centers - (radii[:, None] + 2) * [0, 1]
    corners = [
        dots.places,
        centers - reach,
        centers + reach,
        tops - extents * [0.5, 1],
        tops + extents * [0.5, 0],
    ]
    canvas = Canvas(scene, np.vstack(corners), title, target)

    links = csr_array((scene.weights[~within], (module[a[~within]], module[b[~within]])), (len(sizes),) * 2)
    links = triu(links + links.T, format="coo")
    heaviest = np.argsort(-links.data, kind="stable")[: _BANDS_OF_MODULE * len(sizes)]
    shares = links.data[heaviest] / links.data.max(initial=1e-9)
    bands = np.stack([centers[links.row[heaviest]], centers[links.col[heaviest]]], axis=1)
    grays = to_rgba_array(FAINT, 0.5).repeat(len(bands), axis=0)
    canvas.lines(bands, grays, 0.3 + 12 * shares, gid="bands")
    canvas.axes.collections[-1].set_zorder(0)

    colors = faded(scene.strokes["color"], dots.opacities)
    canvas.lines(dots.routes[within], colors[within], dots.widths[within])
    _draw_dots(canvas, scene, dots)
    box = {"boxstyle": "round,pad=0.1", "fc": "white", "ec": "none", "alpha": 0.85}
    for m in np.flatnonzero(numbers > 0):
        disc = Circle(centers[m], radii[m], fc="white", ec=FAINT, lw=0.6 * canvas.scale, zorder=1)
        canvas.axes.add_artist(disc)
        if captions[m]:
            canvas.text(tops[m], "\n".join(captions[m]), va="top", bbox=box)
    return canvas.axes


def _captions(scene: Scene, numbers: NDArray[Any], module: NDArray[Any]) -> list[list[str]]:
    """For each of the modules `numbers`, of which vertex v is in the ``module[v]``-th, the lines under it."""
    captions: list[list[str]] = [[] for _ in numbers]
    strongest = np.argsort(-scene.strengths, kind="stable")
    for m in np.flatnonzero(numbers > 0)[:_MOST_CAPTIONS]:
        hubs = strongest[module[strongest] == m][:_HUBS_OF_MODULE]
        names = [shown(scene.graph.nodes[v], _LETTERS_OF_HUB) for v in hubs]
        captions[m] = [f"{numbers[m]} ({scene.vertices['module_size'].iloc[hubs[0]]:,})", *names]
    return captions
