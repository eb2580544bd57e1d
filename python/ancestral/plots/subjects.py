"""The things that can be drawn, each turned into a scene."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING, Any, Protocol, Unpack

import numpy as np
import pandas as pd

from ..errors import GraphError, listing
from ..extras import absent
from ..graphs.comparison import edge_verdicts
from ..graphs.evidence import Evidence, column_with_role
from ..graphs.graph import Graph
from ..results.annotated import AnnotatedGraph, from_tables
from .picture import Options, filled, show
from .scene import COOL, FAINT, INK, WARM, Scene, Stroke, strokes_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_VERDICTS = {
    "right": Stroke(INK),
    "other marks": Stroke(COOL),
    "false": Stroke(WARM),
    "missed": Stroke(FAINT, dashed=True),
}
_MOST_IN_NOTEBOOK = 40


class Tabled(Protocol):
    """A fit."""

    @property
    def graph(self) -> Graph: ...
    def table(self) -> pd.DataFrame: ...


def plot_graph(graph: Graph, *, truth: Graph | None = None, **options: Unpack[Options]) -> Axes | None:
    """Draw a graph: a small one in layers, a larger one as a network, and a huge one by its modules.

    Parameters
    ----------
    graph : Graph
        What to draw. ``graph.plot()``, ``result.plot()`` and ``fit.plot()`` take the same options.
    truth : Graph, optional
        Color the edges by how they compare with this graph, and add the missed ones.
    path : str or path, optional
        A file to save the picture in, such as ``"graph.png"``, ``.svg`` or ``.pdf``. One that ends in
        ``.html`` is a page to zoom, search and filter, which needs the ``html`` extra and no network.
    color : str, mapping, Series, list or False, optional
        What colors the vertices: a column of ``result.variables()``, values by label, or a value for each
        vertex. Networks are colored by ``"module"`` unless this is False.
    top : int, optional
        Draw only this many edges, the strongest, and their ends. In an undirected network, edges that hang
        together in pieces of under a tenth of `top`, and under 6, come last.
    around : label or labels, optional
        Draw only the vertices within `radius` steps of these.
    radius : int, default 1
        See `around`.
    tiers : list of lists of labels, or Knowledge, optional
        Place each group above the next. By default a result has the tiers that its learner was given.
    layout : {"layers", "network", "modules"}, optional
        By default chosen by the graph's size and kind.
    title : str, optional
        Text above the picture.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new figure of the size that the graph needs.

    Returns
    -------
    matplotlib.axes.Axes or None
        None for a page.

    See Also
    --------
    ancestral.Result.write : A file for Cytoscape or Gephi.

    Examples
    --------
    >>> import ancestral as an
    >>> axes = an.Graph("a o-> b, b <-> c").plot(tiers=[["a"], ["b", "c"]])
    >>> [text.get_text() for text in axes.texts]
    ['a', 'b', 'c']
    """
    return AnnotatedGraph(graph, {}).plot(truth=truth, **options)


def plot_edges(
    subject: AnnotatedGraph,
    graph: Graph,
    evidence: Evidence,
    truth: Graph | None,
    sure: float,
    options: Options,
) -> Axes | None:
    """Draw a graph on the subject's variables. Edges with a support or frequency under `sure` are dashed."""
    if truth is None:
        return show(subject, _weighted(graph, evidence, sure), **options)
    options.setdefault("color", False)
    return show(subject, _comparison(graph, truth), **options)


def plot_fit(fit: Tabled, **options: Unpack[Options]) -> Axes | None:
    """Draw a fitted model with each edge's estimate. Those with p over 0.05 are dashed."""
    subject = from_tables(fit.graph, fit.table())
    estimates, p_values = subject._evidence["estimate"], subject._evidence["p_value"]
    texts = [f"{value:.2f}" if 0.1 <= abs(value) < 1000 else f"{value:.2g}" for value in estimates]
    # A concentration has the opposite sign to the dependence that it stands for.
    colors = _sign_colors(subject._evidence["standardized"])
    strokes = strokes_of(fit.graph, color=colors, dashed=p_values > 0.05, text=texts, rank=p_values)
    legend = {"p > 0.05": Stroke(dashed=True)} if strokes["dashed"].any() else {}
    return show(subject, Scene(fit.graph, strokes, legend, subject._evidence), **options)


def graph_svg(graph: Graph) -> str | None:
    """A small graph's picture for a notebook; None for a large one, or without the plot extra."""
    if not 0 < max(len(graph.nodes), graph.edge_count // 2) <= _MOST_IN_NOTEBOOK or absent("plot"):
        return None
    from matplotlib.figure import Figure

    from .drawing import draw_layers

    scene = filled(Scene(graph, strokes_of(graph)), by_module=False)
    figure: Any = draw_layers(scene, "", Figure).figure
    figure.savefig(text := io.StringIO(), format="svg")
    return text.getvalue()[text.getvalue().index("<svg") :]


def _sign_colors(values: Any) -> Any:
    return np.select([values >= 0, values < 0], [WARM, COOL], INK)


def _weighted(graph: Graph, evidence: Evidence, sure: float) -> Scene:
    """Weights give the edges their colors and sizes. Shares are written on them, and size them otherwise."""
    columns: dict[str, Any] = {}
    legend = {}
    if "score" in evidence:
        columns["rank"] = -evidence["score"].astype(float)
    if name := column_with_role(evidence, "share"):
        shares = evidence[name].astype(float)
        texts = [f"{share:.0%}" if share < 0.995 else "" for share in shares]
        columns |= {"size": shares**2, "dashed": shares < sure, "text": texts, "rank": -shares}
        legend = {f"{name} {sure:.0%} or more": Stroke(), f"under {sure:.0%}": Stroke(dashed=True)}
    if name := column_with_role(evidence, "weight"):
        weights = evidence[name].astype(float)
        sizes = np.nan_to_num(abs(weights))
        columns |= {"color": _sign_colors(weights), "size": sizes, "rank": -sizes}
        signs = (
            ("higher in the second", "lower in the second")
            if name == "difference"
            else ("positive", "negative")
        )
        legend = dict(zip(signs, (Stroke(WARM), Stroke(COOL)), strict=True)) | legend
    return Scene(graph, strokes_of(graph, **columns), legend, evidence)


def _comparison(found: Graph, truth: Graph) -> Scene:
    if not isinstance(truth, Graph):
        raise GraphError(f"truth must be a Graph, not {type(truth).__name__}")
    if strangers := set(found.nodes) - set(truth.nodes):
        raise GraphError(f"the true graph lacks {listing(v for v in found.nodes if v in strangers)}")
    by_pair = edge_verdicts(found, truth)
    missed = [(a, symbol, b) for a, symbol, b in truth.edges if by_pair[frozenset((a, b))] == "missed"]
    both = Graph([*found.edges, *missed], found.nodes, found.latent, found.selected)
    verdicts = [by_pair[frozenset((a, b))] for a, _, b in both.edges]
    counts = {verdict: verdicts.count(verdict) for verdict in _VERDICTS}
    legend = {f"{verdict} ({count:,})": _VERDICTS[verdict] for verdict, count in counts.items() if count}
    return Scene(
        both, pd.DataFrame([_VERDICTS[verdict] for verdict in verdicts], columns=Stroke._fields), legend
    )
