"""The commands that learn a graph from data."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

import click

from .inputs import Decorator, data_options, load_data, together
from .outputs import check_graph_outputs, emit_graph, graph_outputs

_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)

threads_option = click.option(
    "--threads", type=click.IntRange(1), metavar="N", help="[default: one for each processor]"
)


def _factors(_: click.Context, __: click.Parameter, text: str | None) -> int | str | None:
    if text not in (None, "auto") and not (text or "").isdecimal():
        raise click.BadParameter("give a whole number, or auto")
    return text if text is None or text == "auto" else int(text)


def _names(texts: tuple[str, ...]) -> list[list[str]]:
    return [[name.strip() for name in text.split(",")] for text in texts]


def _learner(tests: list[str], missing: list[str], *own: Decorator) -> Decorator:
    return together(
        click.argument("file"),
        graph_outputs,
        *own,
        click.option("--test", type=click.Choice(tests), help="How dependence is measured."),
        click.option("--missing", type=click.Choice(missing), help="What to do with missing values."),
        click.option("--covariates", metavar="A,B", multiple=True, help="Columns to adjust for."),
        click.option("--factors", metavar="N|auto", callback=_factors, help="Common factors to remove."),
        click.option(
            "--bootstrap",
            type=click.IntRange(1),
            metavar="N",
            help="Add each edge's frequency in N resamples.",
        ),
        click.option(
            "--seed", type=click.IntRange(0), metavar="N", default=0, help="For random draws.  [default: 0]"
        ),
        threads_option,
        click.option("-q", "--quiet", is_flag=True, help="No summary and no progress bar."),
        data_options,
    )


def _by_scores(*own: Decorator) -> Decorator:
    return _learner(["auto", "pearson", "rank"], ["drop"], *own)


def _by_tests(*own: Decorator) -> Decorator:
    alpha = click.option("--alpha", type=_SHARE, metavar="P", help="The level of each test.  [default: 0.01]")
    order = click.option(
        "--max-order", type=click.IntRange(0), metavar="K", help="The largest conditioning set."
    )
    return _learner(["auto", "pearson", "rank", "categorical"], ["drop", "testwise"], alpha, order, *own)


_selection_option = click.option(
    "--selection/--no-selection",
    default=True,
    help="Whether the rows may have been selected.  [default: yes]",
)
_knowledge_options = together(
    click.option(
        "--tier",
        "tiers",
        metavar="A,B",
        multiple=True,
        help="Variables that no later tier causes; repeat it, earliest first.",
    ),
    click.option("--causes", nargs=2, metavar="A B", multiple=True, help="A is a cause of B."),
    click.option("--not-causes", nargs=2, metavar="A B", multiple=True, help="A is not a cause of B."),
    click.option("--not-adjacent", nargs=2, metavar="A B", multiple=True, help="No edge joins A and B."),
)


def _learn(name: str, file: str, outputs: tuple[str, ...], format: str | None, **options: Any) -> None:
    check_graph_outputs(outputs, file, format)
    library: Any = import_module("..", __package__)
    data = load_data(file, options)
    resamples, seed, quiet = map(options.pop, ("bootstrap", "seed", "quiet"))
    options["covariates"] = [name for names in _names(options["covariates"]) for name in names] or None
    options["progress"] = False if quiet else None
    if "tiers" in options:
        known = {key: options.pop(key) for key in ("causes", "not_causes", "not_adjacent")}
        known["tiers"] = _names(options.pop("tiers"))
        options["knowledge"] = library.Knowledge(**known) if any(known.values()) else None
    options = {key: value for key, value in options.items() if value is not None}
    method: Callable[..., Any] = getattr(library, name)
    result = method(data, **options, **({"seed": seed} if name == "search" else {}))
    summary, table, plot = result.summary(), result.table(), result.plot
    if resamples:
        stability = library.bootstrap(method, data, resamples, seed, **options)
        table["frequency"] = [
            stability.frequency(a, b) for a, b in zip(table["source"], table["target"], strict=True)
        ]
        summary, plot = "\n".join([summary, *stability._findings()]), stability.plot
    emit_graph(result.graph, (table,), outputs, format, plot)
    if not quiet:
        click.echo(summary, err=True)


@click.command()
@_by_scores(click.option("--fdr", type=_SHARE, metavar="P", help="A false discovery rate to keep to."))
def recover(**options: Any) -> None:
    """Learn the network of direct associations, also from few rows.

    FILE is a table with a row for each observation: CSV, TSV, Excel, Parquet or .npy. The edge table goes
    to standard output or to -o, and a summary to standard error.

    \b
    Examples:
      ancestral recover expression.csv -o edges.csv
      ancestral recover genes_in_rows.tsv.gz --transpose --fdr 0.05 -o network.graphml
      ancestral recover study.xlsx --covariates batch,age --bootstrap 100
    """
    _learn("recover", **options)


@click.command()
@_by_tests(click.option("--exhaustive", is_flag=True, help="Test every pair and subset at each order."))
def upc(**options: Any) -> None:
    """Learn a network by independence tests of rising order (uPC).

    \b
    Examples:
      ancestral upc data.csv --alpha 0.001 --max-order 2 -o edges.csv
      ancestral upc correlations.csv --n 88
    """
    _learn("upc", **options)


@click.command()
@_by_tests()
def skeleton(**options: Any) -> None:
    """Learn the adjacencies of a DAG (the PC-stable skeleton).

    \b
    Examples:
      ancestral skeleton data.csv --test rank -o edges.csv
    """
    _learn("skeleton", **options)


@click.command()
@_by_tests(_selection_option, _knowledge_options)
def fci(**options: Any) -> None:
    """Learn a PAG by tests, allowing for hidden variables.

    \b
    Examples:
      ancestral fci data.csv --alpha 0.05 -o pag.csv -o pag.png
      ancestral fci correlations.csv --n 72 --tier age,sex --tier weight,pressure
    """
    _learn("fci", **options)


@click.command()
@_by_tests(_selection_option, _knowledge_options)
def rfci(**options: Any) -> None:
    """As fci, with fewer tests and sometimes more edges.

    \b
    Examples:
      ancestral rfci data.csv -o pag.tetrad
    """
    _learn("rfci", **options)


@click.command()
@_by_scores(
    click.option(
        "--penalty",
        type=click.FloatRange(0, min_open=True),
        metavar="C",
        help="A multiple of the BIC's penalty.",
    ),
    click.option("--effort", type=click.FloatRange(0), metavar="E", help="Scales the search.  [default: 1]"),
    _knowledge_options,
)
def search(**options: Any) -> None:
    """Learn a PAG by BIC, allowing for hidden variables.

    \b
    Examples:
      ancestral search data.csv -o pag.csv -o pag.png
      ancestral search data.csv --not-causes income age --bootstrap 50
    """
    _learn("search", **options)


COMMANDS = (recover, upc, skeleton, fci, rfci, search)
