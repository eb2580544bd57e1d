"""The commands that take a graph and no data."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import click

from ..errors import GraphError
from ..files.cells import is_number
from ..files.names import check_picture_ending
from .inputs import load_graph, split_names
from .options import (
    PICTURE,
    POSITIVE,
    Command,
    Flag,
    encoding_option,
    given,
    graph_options,
    graph_outputs,
    output_option,
    picture_options,
    take,
    threads_option,
    together,
)
from .outputs import Outputs

if TYPE_CHECKING:
    from ..files.parts import Parts
    from ..graphs.graph import Graph
    from ..results.annotated import AnnotatedGraph


def _annotated(graph: Graph, parts: Parts) -> AnnotatedGraph:
    from ..graphs.evidence import COLUMNS
    from ..results.annotated import from_tables

    for name in (name for name in parts.evidence if name.lower() in COLUMNS):
        for value in parts.evidence[name]:
            if isinstance(value, str) and not is_number(value):
                raise GraphError(f"the column {name!r} has {value[:60]!r} where a number should be")
    return from_tables(graph, *parts.tables())


@click.command(cls=Command)
@click.argument("graph")
@output_option("The table: .csv or .tsv.  [default: CSV on standard output]")
@click.option("--resolution", type=POSITIVE, metavar="R", help="Higher gives smaller modules.  [default: 1]")
@click.option(
    "--communities", metavar="COLUMN", help="The groups for bridge strength.  [default: the modules]"
)
@together(threads_option, graph_options, encoding_option)
def variables(graph: str, outputs: tuple[str, ...], **options: Any) -> None:
    """List each variable's module and centralities.

    GRAPH is a graph file, or edges in quotes. Its partial correlations, or else its weights, are the weights.

    \b
    Examples:
      ancestral variables edges.csv
      ancestral variables network.graphml --resolution 2 -o genes.csv
    """
    files, names = Outputs([graph]), outputs or ("-",)
    files.claim_tables(*names)
    settings = take(options, "resolution", "communities", "threads")
    frame = _annotated(*load_graph(graph, options)).variables(**settings)
    for name in names:
        files.add_table(name, frame, "variable")
    files.write()


@click.command(cls=Command)
@click.argument("graph")
@click.argument("output", required=False)
@together(graph_outputs, graph_options, encoding_option)
def convert(
    graph: str, output: str | None, outputs: tuple[str, ...], format: str | None, **options: Any
) -> None:
    """Write a graph in another format.

    GRAPH is a graph file, or edges in quotes. OUTPUT is the same as -o. The edges' evidence and the
    variables' columns pass between CSV, TSV and GraphML.

    \b
    Examples:
      ancestral convert edges.csv network.graphml
      ancestral convert amat.csv --from pcalg --to dagitty
      ancestral convert "a -> b, b <-> c" --to ggm -o matrix.csv
    """
    files = Outputs([graph])
    formats = files.claim_graphs(outputs if output is None else (output, *outputs), format)
    found, parts = load_graph(graph, options)
    table, columns = parts.tables()
    files.add_graph(formats, found, table, lambda: columns)
    files.write(lambda path: _annotated(found, parts).plot(path=path))


@click.command(cls=Command)
@click.argument("graph")
@click.argument("output", required=False)
@output_option("The picture (.png .svg .pdf) or a page for the browser (.html); may be repeated.")
@picture_options
@click.option(
    "--tier",
    "tiers",
    cls=Flag,
    section="Pictures",
    metavar="A,B",
    multiple=True,
    help="A row; repeat it, top first.",
)
@click.option(
    "--truth", cls=Flag, section="Pictures", metavar="GRAPH", help="Color the edges by how they compare."
)
@together(graph_options, encoding_option)
def plot(graph: str, output: str | None, outputs: tuple[str, ...], truth: str | None, **options: Any) -> None:
    """Draw a graph.

    GRAPH is a graph file, or edges in quotes. OUTPUT is the same as -o.

    \b
    Examples:
      ancestral plot network.graphml --color module --top 200 -o network.png -o network.html
      ancestral plot edges.csv --around TP53 --radius 2 -o tp53.svg
      ancestral plot found.csv --truth true.dagitty -o comparison.pdf
    """
    if not (outputs := outputs if output is None else (output, *outputs)):
        raise click.UsageError("name the picture's file, as in -o graph.png")
    files = Outputs([graph, truth])
    for name in dict.fromkeys(outputs):
        check_picture_ending(name)
        files.claim(name)
    picture = take(options, *PICTURE)
    found, parts = load_graph(graph, options)
    picture |= given(
        {
            "tiers": tuple(split_names([text], parts.nodes) for text in options["tiers"]),
            "truth": None if truth is None else load_graph(truth, options)[0],
        }
    )
    files.write(partial(_annotated(found, parts).plot, **picture))


COMMANDS = (variables, plot, convert)
