"""The commands that look at data, and that fit a graph to them."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import click

from ..errors import DataError, GraphError
from ..files.access import suffix
from .inputs import Study, load_graph, load_knowledge, load_study
from .learners import public
from .options import (
    PICTURE,
    Command,
    Options,
    budget_option,
    data_options,
    given,
    graph_options,
    hidden_option,
    knowledge_options,
    level_option,
    output_flag,
    output_option,
    picture_options,
    preparation_options,
    seed_option,
    take,
    threads_option,
    together,
)
from .outputs import Outputs, is_picture, is_table
from .regimes import load_regimes, regime_columns, regime_options

if TYPE_CHECKING:
    import pandas as pd

    from ..graphs.graph import Graph

_CAUSAL_LEARNERS = ("search", "fci", "rfci")


def _claim_reports(outputs: Outputs, names: tuple[str, ...], *, pictures: bool = False) -> None:
    for name in dict.fromkeys(names):
        if not (is_table(name) or suffix(name) == ".txt" or (pictures and is_picture(name))):
            endings = ".csv, .tsv, .txt, .png, .svg or .pdf" if pictures else ".csv, .tsv or .txt"
            raise DataError(f"cannot tell what to write to {name!r}; end it in {endings}")
        outputs.claim(name)


def _add_reports(
    outputs: Outputs, names: tuple[str, ...], summary: str, table: pd.DataFrame, index: str | None = None
) -> None:
    """The summary goes to standard output and to text files, and the table to the others."""
    outputs.texts.setdefault("-", summary + "\n")
    for name in names:
        if is_table(name):
            outputs.add_table(name, table, index)
        elif not is_picture(name):
            outputs.texts[name] = summary + "\n"


def _graph_and_study(graph: str, data: str, options: Options) -> tuple[Graph, Study]:
    """A file with a learner's evidence holds a learned graph, whose data are prepared as that learner did."""
    from ..graphs.evidence import COLUMNS
    from ..graphs.origin import preparation_of, set_preparation
    from ..preparation.options import AUTOMATIC

    model, parts = load_graph(graph, options)
    if preparation_of(model)[0] is None and not COLUMNS.keys().isdisjoint(parts.evidence):
        set_preparation(model, AUTOMATIC.given(), None)
    remembered = preparation_of(model)[0] or {}
    for option in "covariates", "groups":
        if labels := remembered.get(option):
            options[option] = options[option] or tuple(
                [labels] if isinstance(labels, str) else map(str, labels)
            )
    return model, load_study(data, options, regime_columns(options))


@click.command(cls=Command)
@click.argument("file")
@output_option("Also write each column's type and treatment (.csv .tsv), or the summary (.txt).")
@together(threads_option, preparation_options, data_options)
def prepare(file: str, outputs: tuple[str, ...], **options: Any) -> None:
    """Say what the learners would do to the data.

    \b
    Examples:
      ancestral prepare survey.sav --missing-values -99 -o columns.csv
    """
    files = Outputs([file, options["observations"]])
    _claim_reports(files, outputs)
    study = load_study(file, options)
    prepared = public("prepare")(study.data, **study.preparation, **given(options))
    _add_reports(files, outputs, str(prepared), prepared.columns, "variable")
    files.write()


@click.command(cls=Command)
@click.argument("graph")
@click.argument("data")
@output_option("Also write the estimates (.csv .tsv), the summary (.txt) or a picture (.png .svg .pdf).")
@output_flag("--modification-indices", metavar="FILE", help="Also write what each absent edge would add.")
@output_flag(
    "--independences", metavar="FILE", help="Also write a test of each independence that it implies."
)
@click.option(
    "--max-iterations", type=click.IntRange(1), metavar="N", help="The most sweeps over a district."
)
@together(level_option, threads_option, graph_options, regime_options)
@together(preparation_options, picture_options, data_options)
def fit(graph: str, data: str, outputs: tuple[str, ...], **options: Any) -> None:
    """Fit a graph, and print its test and its estimates.

    GRAPH is a graph file, or edges in quotes. DATA is a table of rows, or a covariance table with --n. For a
    learner's .csv, .tsv or .graphml file, the data are prepared as they were for the learner.

    \b
    Examples:
      ancestral fit "a -> b, b <-> c" data.csv --covariates site
      ancestral fit edges.csv correlations.csv --n 72 -o estimates.csv -o model.png
    """
    files, tables = (
        Outputs([graph, data, options["observations"]]),
        take(options, "modification_indices", "independences"),
    )
    _claim_reports(files, outputs, pictures=True)
    files.claim_tables(*tables.values())
    picture, level = take(options, *PICTURE), take(options, "level")
    model, study = _graph_and_study(graph, data, options)
    regimes = load_regimes(options, study)
    result = public("fit")(model, study.data, **study.preparation, **regimes, **given(options))
    if name := tables.get("modification_indices"):
        files.add_table(name, result.modification_indices())
    if name := tables.get("independences"):
        tests = public("independence_tests")(
            model, study.data, threads=options["threads"], **study.preparation, **regimes
        )
        files.add_table(name, tests)
    _add_reports(files, outputs, result.summary(**level), result.table(**level))
    files.write(partial(result.plot, **picture))


@click.command(cls=Command)
@click.argument("graph")
@click.argument("data")
@click.argument("x")
@click.argument("y")
@output_option("Also write each reading of the effect (.csv .tsv), or the summary (.txt).")
@click.option("--known", is_flag=True, default=None, help="Take a learner's graph file as certain.")
@together(level_option, hidden_option, budget_option, seed_option, threads_option)
@together(graph_options, regime_options, knowledge_options, preparation_options, data_options)
def effect(graph: str, data: str, x: str, y: str, outputs: tuple[str, ...], **options: Any) -> None:
    """Estimate the total causal effect of X on Y.

    GRAPH is a graph file, or edges in quotes. Or it is the word search, fci or rfci: the graph is then
    learned from DATA, and the interval carries its uncertainty.

    \b
    Examples:
      ancestral effect "age -> quit, age -> weight, quit -> weight" study.csv quit weight
      ancestral effect model.dagitty study.csv quit weight --groups clinic
      ancestral effect search study.csv quit weight --tier age,sex --tier quit --tier weight
    """
    files = Outputs([graph, data, options["observations"], options["knowledge"]])
    _claim_reports(files, outputs)
    level, encoding = take(options, "level", "known"), options["encoding"] or "utf-8"
    if graph in _CAUSAL_LEARNERS:
        if take(options, "source_format", "kind") or (graph != "search" and options["hidden"] is not None):
            raise GraphError("source_format= and kind= are for a graph file, and hidden= for search")
        study = load_study(data, options, regime_columns(options))
        if (regimes := load_regimes(options, study)) and graph != "search":
            raise GraphError("regimes= is for search or a graph file")
        options["knowledge"] = load_knowledge(options, study, encoding)
        result = public(graph)(study.data, **study.preparation, **regimes, **given(options))
        found = public("effect")(result, x, y, **level)
    else:
        model, study = _graph_and_study(graph, data, options)
        regimes = load_regimes(options, study)
        if unused := given(options).keys() - {"threads"}:
            raise GraphError(f"{min(unused)}= is for learning a graph; give search, fci or rfci as GRAPH")
        found = public("effect")(model, study.data, x, y, **level, **study.preparation, **regimes)
    _add_reports(files, outputs, found.summary(), found.table())
    files.write()


COMMANDS = (prepare, fit, effect)
