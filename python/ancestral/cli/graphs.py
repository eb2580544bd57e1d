"""The commands that take a graph."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from ..errors import DataError
from ..files.access import suffix
from ..files.names import check_picture_ending
from .inputs import data_options, encoding_option, graph_options, load_data, load_graph
from .learners import threads_option
from .outputs import (
    check_graph_outputs,
    check_outputs,
    emit,
    emit_graph,
    graph_outputs,
    is_picture,
    output_option,
)

if TYPE_CHECKING:
    from ..files.parts import Parts
    from ..graphs.graph import Graph

_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def _check_fit_ending(name: str) -> None:
    if suffix(name) not in (*_SEPARATORS, ".txt"):
        raise DataError(
            f"cannot tell what to write to {name!r}; end it in .csv, .tsv, .txt, .png, .svg or .pdf"
        )


@click.command()
@click.argument("graph")
@click.argument("data")
@output_option("Also write the estimates (.csv .tsv), the summary (.txt) or a picture (.png .svg .pdf).")
@graph_options
@click.option("--missing", type=click.Choice(["drop"]), help="Leave out rows with missing values.")
@click.option(
    "--max-iterations", type=click.IntRange(1), metavar="N", help="The most sweeps over a district."
)
@threads_option
@data_options
def fit(
    graph: str,
    data: str,
    outputs: tuple[str, ...],
    source_format: str | None,
    kind: str | None,
    **options: Any,
) -> None:
    """Fit a graph, and print its test and its estimates.

    GRAPH is a graph file, or edges in quotes. DATA is a table of rows, or a covariance table with --n.

    \b
    Examples:
      ancestral fit "a -> b, b <-> c" data.csv
      ancestral fit edges.csv correlations.csv --n 72 -o estimates.csv -o model.png
    """
    check_outputs(outputs, [graph, data], _check_fit_ending)
    from .. import models
    from ..files.formats.table import guarded

    model, _ = load_graph(graph, source_format, kind, options["encoding"])
    rows = load_data(data, options)
    result = models.fit(model, rows, **{key: value for key, value in options.items() if value is not None})
    texts = {"-": result.summary() + "\n"}
    for name in outputs:
        if separator := _SEPARATORS.get(suffix(name)):
            table = result.table()
            table[["source", "target"]] = table[["source", "target"]].map(guarded)
            texts[name] = table.to_csv(sep=separator, index=False, lineterminator="\n")
        elif not is_picture(name):
            texts[name] = texts["-"]
    emit(texts, filter(is_picture, outputs), result.plot)


def _plotter(graph: Graph, parts: Parts | None) -> Callable[..., object]:
    """An edge table's partial correlations color the picture."""
    if parts is None or "partial_correlation" not in parts.evidence:
        return graph.plot
    from ..plots import plot_signed

    pairs = zip(parts.edges, parts.evidence["partial_correlation"], strict=True)
    return partial(
        plot_signed, graph, {frozenset((a, b)): r for (a, _, b), r in pairs if isinstance(r, float)}
    )


@click.command()
@click.argument("graph")
@click.argument("output", required=False)
@graph_outputs
@graph_options
@encoding_option
def convert(
    graph: str, output: str | None, outputs: tuple[str, ...], format: str | None, **reading: Any
) -> None:
    """Write a graph in another format.

    GRAPH is a graph file, or edges in quotes. OUTPUT is the same as -o.

    \b
    Examples:
      ancestral convert edges.csv network.graphml
      ancestral convert amat.csv --from pcalg --to dagitty
      ancestral convert "a -> b, b <-> c" --to ggm -o matrix.csv
    """
    outputs = outputs if output is None else (output, *outputs)
    check_graph_outputs(outputs, graph, format)
    found, parts = load_graph(graph, reading["source_format"], reading["kind"], reading["encoding"])
    emit_graph(
        found,
        parts.tables() if parts else (),
        outputs,
        format,
        lambda path: _plotter(found, parts)(path=path),
    )


@click.command()
@click.argument("graph")
@click.argument("output", required=False)
@output_option("The picture: .png, .svg or .pdf; may be repeated.")
@click.option(
    "--around", metavar="VERTEX", multiple=True, help="Draw only its neighborhood; may be repeated."
)
@click.option(
    "--radius", type=click.IntRange(0), default=1, metavar="K", help="Its size in steps.  [default: 1]"
)
@click.option("--truth", metavar="GRAPH", help="Color the edges by how they compare with this graph.")
@click.option("--layout", type=click.Choice(["layers", "network"]), help="[default: by size and kind]")
@click.option("--title", default="", help="Text above the picture.")
@graph_options
@encoding_option
def plot(graph: str, output: str | None, outputs: tuple[str, ...], truth: str | None, **options: Any) -> None:
    """Draw a graph.

    GRAPH is a graph file, or edges in quotes. OUTPUT is the same as -o.

    \b
    Examples:
      ancestral plot pag.csv -o pag.png
      ancestral plot edges.csv --around TP53 --radius 2 -o tp53.svg
      ancestral plot found.csv --truth true.dagitty -o comparison.pdf
    """
    if not (outputs := outputs if output is None else (output, *outputs)):
        raise click.UsageError("name the picture's file, as in -o graph.png")
    check_outputs(outputs, [graph, truth], check_picture_ending)
    source_format, kind, encoding = map(options.pop, ("source_format", "kind", "encoding"))
    found, parts = load_graph(graph, source_format, kind, encoding)
    draw = (
        _plotter(found, parts)
        if truth is None
        else partial(found.plot, truth=load_graph(truth, None, None, encoding)[0])
    )
    emit({}, outputs, partial(draw, **options | {"around": options["around"] or None}))


COMMANDS = (fit, convert, plot)
