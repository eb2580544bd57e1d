"""The things that can be drawn, each turned into a scene."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING, Any, Protocol, Unpack

from ..errors import GraphError, listing
from ..extras import absent
from ..graphs.graph import Graph
from ..graphs.marks import MARKS
from ..labels import Label
from .picture import Options, show
from .scene import COOL, FAINT, INK, WARM, Scene, Stroke

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_SIGNS = {"positive": Stroke(WARM, 1.6), "negative": Stroke(COOL, 1.6)}
_VERDICTS = {
    "right": Stroke(INK),
    "other marks": Stroke(COOL, 1.6),
    "false": Stroke(WARM, 1.6),
    "missed": Stroke(FAINT, 1.3, dashed=True),
}
_MOST_IN_NOTEBOOK = 40


class Tabled(Protocol):
    """A result or a fit."""

    @property
    def graph(self) -> Graph: ...
    def table(self) -> pd.DataFrame: ...


def plot_graph(graph: Graph, *, truth: Graph | None = None, **options: Unpack[Options]) -> Axes:
    """Draw a graph: a small one in layers with its edge marks, a large one as a network.

    Parameters
    ----------
    truth
        Color the edges by how they compare with this graph, and add the missed ones.
    around, radius
        Draw only the vertices within `radius` steps (default 1) of these.
    layout
        ``"layers"`` or ``"network"``; by default chosen by the graph's size and kind.
    title
        Text above the picture.
    ax
        The matplotlib axes to draw on; by default a new figure of the size that the graph needs.
    path
        A file to save the picture in, such as ``"graph.png"``, ``.svg`` or ``.pdf``.

    Examples
    --------
    >>> axes = plot_graph(Graph("a o-> b, b <-> c"), path=getfixture("tmp_path") / "pag.png")
    >>> [text.get_text() for text in axes.texts]
    ['a', 'b', 'c']
    """
    return show(Scene(graph) if truth is None else _comparison(graph, truth), **options)


def plot_result(result: Tabled, *, truth: Graph | None = None, **options: Unpack[Options]) -> Axes:
    """Draw a learner's graph, with edges colored by the sign of their partial correlations."""
    if truth is not None or "partial_correlation" not in (table := result.table()):
        return plot_graph(result.graph, truth=truth, **options)
    return plot_signed(result.graph, _by_ends(table, "partial_correlation"), **options)


def plot_signed(
    graph: Graph, correlations: dict[frozenset[Label], float], **options: Unpack[Options]
) -> Axes:
    """Draw a graph with a correlation on each edge: its sign as the color, and its size as the width."""
    strokes = {
        ends: Stroke(_color(r), 0.7 + 2 * min(abs(r), 1)) for ends, r in correlations.items() if r == r
    }
    return show(Scene(graph, strokes, _SIGNS if strokes else {}), **options)


def plot_fit(fit: Tabled, **options: Unpack[Options]) -> Axes:
    """Draw a fitted model with each edge's estimate. Those with p over 0.05 are dashed."""
    table = fit.table()
    p_values = _by_ends(table, "p_value")
    strokes = {
        ends: Stroke(
            _color(estimate),
            1.3,
            p_values[ends] > 0.05,
            f"{estimate:.2f}" if 0.1 <= abs(estimate) < 1000 else f"{estimate:.2g}",
        )
        for ends, estimate in _by_ends(table, "estimate").items()
    }
    doubtful = {"p > 0.05": Stroke(dashed=True)} if any(s.dashed for s in strokes.values()) else {}
    return show(Scene(fit.graph, strokes, doubtful), **options)


def plot_frequencies(
    graph: Graph, frequencies: dict[frozenset[Label], float], threshold: float, **options: Unpack[Options]
) -> Axes:
    """Draw edges as wide as their bootstrap frequencies. Those that are not 100% are written on them."""
    strokes = {
        ends: Stroke(INK if f >= threshold else FAINT, 0.3 + 1.4 * f, f < threshold, f"{f:.0%}" * (f < 1))
        for ends, f in frequencies.items()
    }
    legend = {f"{threshold:.0%} or more": Stroke(INK, 1.5), "less often": Stroke(FAINT, 1, dashed=True)}
    return show(Scene(graph, strokes, legend), **options)


def graph_svg(graph: Graph) -> str | None:
    """A small graph's picture for a notebook; None for a large one, or without the plot extra."""
    if not 0 < max(len(graph.nodes), graph._native.edge_count() // 2) <= _MOST_IN_NOTEBOOK or absent("plot"):
        return None
    from matplotlib.figure import Figure

    from .drawing import draw_layers

    figure: Any = draw_layers(Scene(graph), "", Figure).figure
    figure.savefig(text := io.StringIO(), format="svg")
    return text.getvalue()[text.getvalue().index("<svg") :]


def _color(value: float) -> str:
    return WARM if value >= 0 else COOL


def _by_ends(table: pd.DataFrame, column: str) -> dict[frozenset[Label], float]:
    rows = zip(*(table[name].tolist() for name in ("source", "target", column)), strict=True)
    return {frozenset((a, b)): value for a, b, value in rows if a != b}


def _comparison(found: Graph, truth: Graph) -> Scene:
    if not isinstance(truth, Graph):
        raise GraphError(f"truth must be a Graph, not {type(truth).__name__}")
    if strangers := set(found.nodes) - set(truth.nodes):
        raise GraphError(f"the true graph lacks {listing(v for v in found.nodes if v in strangers)}")
    true = {frozenset((a, b)): (a, symbol, b) for a, symbol, b in truth.edges}
    unmarked = "skeleton" in (found.kind, truth.kind)
    verdicts = {}
    for a, symbol, b in found.edges:
        other = true.pop(ends := frozenset((a, b)), None)
        same = other and (unmarked or MARKS[symbol] == MARKS[other[1]][:: 1 if other[0] == a else -1])
        verdicts[ends] = "right" if same else "other marks" if other else "false"
    verdicts |= dict.fromkeys(true, "missed")
    counts = {verdict: [*verdicts.values()].count(verdict) for verdict in _VERDICTS}
    legend = {f"{verdict} ({count:,})": _VERDICTS[verdict] for verdict, count in counts.items() if count}
    both = Graph([*found.edges, *true.values()], found.nodes, found.latent, found.selected)
    return Scene(both, {ends: _VERDICTS[verdict] for ends, verdict in verdicts.items()}, legend)
