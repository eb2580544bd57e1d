"""The commands that learn a graph from data."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from ..errors import DataError
from .inputs import Study, describing, load_knowledge, load_regulators, load_study, two_sides
from .options import (
    PICTURE,
    POSITIVE,
    SHARE,
    Command,
    Decorator,
    Options,
    budget_option,
    data_options,
    given,
    graph_outputs,
    hidden_option,
    knowledge_options,
    level_option,
    output_flag,
    picture_options,
    preparation_options,
    quiet_option,
    seed_option,
    take,
    threads_option,
    together,
    variables_option,
)
from .outputs import Outputs, report
from .pairs import load_pairs
from .regimes import load_regimes, regime_columns, regime_options

if TYPE_CHECKING:
    import pandas as pd

    from ..results.result import Result


def public(name: str) -> Callable[..., Any]:
    """One of the library's functions, imported now."""
    function: Callable[..., Any] = getattr(import_module("..", __package__), name)
    return function


_control_option = click.option(
    "--negative-control", is_flag=True, help="Also print what is found when each column is shuffled."
)


def _learner(*own: Decorator) -> Decorator:
    return together(
        click.argument("file"),
        graph_outputs,
        variables_option,
        output_flag("--module-scores", metavar="FILE", help="Also write each row's score on each module."),
        *own,
        click.option(
            "--bootstrap",
            type=click.IntRange(1),
            metavar="N",
            help="Add each edge's frequency in N resamples.",
        ),
        output_flag(
            "--centralities", metavar="FILE", help="With --bootstrap, also write how stable they are."
        ),
        _control_option,
        budget_option,
        seed_option,
        threads_option,
        quiet_option,
        preparation_options,
        level_option,
        picture_options,
        data_options,
    )


_test_options = together(
    click.option("--alpha", type=SHARE, metavar="P", help="The level of each test.  [default: 0.01]"),
    click.option("--max-order", type=click.IntRange(0), metavar="K", help="The largest conditioning set."),
)
_fci_options = together(
    _test_options,
    click.option(
        "--selection/--no-selection",
        default=None,
        help="Whether the rows may have been selected.  [default: yes]",
    ),
    click.option(
        "--colliders",
        type=click.Choice(["majority", "conservative", "first"]),
        help="Which separating sets decide a collider.  [default: majority]",
    ),
    knowledge_options,
)
_intervals_option = output_flag(
    "--intervals", is_flag=True, help="Add 95% intervals for the partial correlations."
)


class _Destinations:
    """The files of a command that finds a graph. Their flags are taken out of `options`."""

    def __init__(self, options: Options, *inputs: str | None) -> None:
        others = options.get("observations"), options.get("knowledge"), *options.get("regulators", ())
        self.outputs = Outputs([*inputs, *others, options.get("exclude")])
        self._formats = self.outputs.claim_graphs(options.pop("outputs"), options.pop("format"))
        tables = "variables", "module_scores", "ranking", "centralities", "hidden_variables"
        self.tables = take(options, *tables, "learned_targets")
        self.outputs.claim_tables(*self.tables.values())
        self.picture = take(options, *PICTURE)

    def add(self, result: Result, table: pd.DataFrame, study: Study, running: Options) -> None:
        """Add the graph to the outputs, and the variables unless their table is there already."""
        import pandas as pd

        variables = cache(partial(result.variables, **running))
        # On standard output the edge table stays narrow: it has no columns on the variables, and says how the
        # data were prepared only if flags changed that.
        narrow = pd.DataFrame if study.preparation else lambda: None
        for name, format in self._formats.items():
            is_narrow = name in ("-", "/dev/stdout") and format != "graphml"
            self.outputs.add_graph({name: format}, result.graph, table, narrow if is_narrow else variables)
        if (path := self.tables.get("variables")) and path not in self.outputs.texts:
            self.outputs.add_table(path, variables(), "variable")


def _learn(name: str, file: str, **options: Any) -> None:
    destinations = _Destinations(options, file)
    resamples, quiet, intervals = (
        options.pop("bootstrap"),
        options.pop("quiet"),
        options.pop("intervals", False),
    )
    has_control = options.pop("negative_control")
    if "centralities" in destinations.tables and not resamples:
        raise DataError("centralities= needs bootstrap=; for the centralities alone, use variables=")
    method, encoding = public(name), options["encoding"] or "utf-8"
    study = load_study(file, options, regime_columns(options))
    options |= load_regimes(options, study)
    if "tiers" in options:
        options["knowledge"] = load_knowledge(options, study, encoding)
    if options.get("regulators"):
        options["regulators"] = load_regulators(options["regulators"], study, encoding)
    if options.get("exclude"):
        options["exclude"] = load_pairs(options["exclude"], study, encoding)
    seed = options.pop("seed") or 0
    running = {"threads": options.pop("threads"), "progress": False if quiet else None}
    options = given(options | running)

    seeded = {"seed": seed} if "seed" in inspect.signature(method).parameters else {}
    result = method(study.data, **study.preparation, **options, **seeded)
    summary, table, plot = result.summary(), result.table(), result.plot
    if intervals:
        table = table.join(result.intervals()[["lower", "upper"]])
    if resamples:
        if "regimes" in options:  # the result's data lack the column
            options["regimes"] = describing(study.data)[options["regimes"]].to_numpy()
        stability = public("bootstrap")(method, result.data, resamples, seed, **options)
        table["frequency"] = list(map(stability.frequency, table["source"], table["target"]))
        summary, plot = "\n".join([summary, stability.summary().split("\n")[1]]), stability.plot
        if path := destinations.tables.get("variables"):
            destinations.outputs.add_table(path, stability.variables(**running), "variable")
        if path := destinations.tables.get("centralities"):
            destinations.outputs.add_table(path, stability.centralities(**running), "centrality")
    if path := destinations.tables.get("module_scores"):
        destinations.outputs.add_table(path, result.module_scores(), "row")
    if path := destinations.tables.get("ranking"):
        destinations.outputs.add_table(path, result.ranking(destinations.picture.get("top")))
    if path := destinations.tables.get("hidden_variables"):
        children = result.hidden.explode("children").rename(columns={"children": "child"})
        destinations.outputs.add_table(path, children, "hidden")
    if path := destinations.tables.get("learned_targets"):
        destinations.outputs.add_table(path, result.targets)
    control = result.negative_control(seed) if has_control else None
    destinations.add(result, table, study, running)
    destinations.outputs.write(partial(plot, **destinations.picture))
    if not quiet:
        report(summary)
    _report_control(control, quiet)


def _report_control(control: Result | None, quiet: bool) -> None:
    """It was asked for, so it is printed even if the real summary is not."""
    if control is not None:
        report(("" if quiet else "\n") + control.summary())


@click.command(cls=Command)
@_learner(
    click.option("--fdr", type=SHARE, metavar="P", help="A false discovery rate to keep to."),
    click.option(
        "--regulators",
        metavar="A,B|FILE",
        multiple=True,
        help="Only pairs with one of these. A file has one on each line.",
    ),
    click.option(
        "--exclude", metavar="FILE", help="Pairs not to report: an edge table, or two names a line."
    ),
    output_flag("--ranking", metavar="FILE", help="Also write all pairs, or the best --top, chosen or not."),
    _intervals_option,
)
def recover(**options: Any) -> None:
    """Learn the network of direct associations, also from few rows.

    FILE is a table with a row for each observation (text, Excel, Parquet, Feather, Stata, SPSS, .npy, .mtx,
    .h5ad), a 10x folder, or - for standard input. The edge table goes to standard output or to -o, and a
    summary to standard error.

    \b
    Examples:
      ancestral recover expression.csv -o edges.csv
      ancestral recover cells.h5ad --covariates batch -o network.graphml -o network.html
      ancestral recover genes_in_rows.tsv.gz --transpose --regulators factors.txt --ranking pairs.csv
      ancestral recover survey.sav --drop age --bootstrap 100 --variables items.csv
      ancestral recover pupils.csv --groups school --level between --types grade ordinal
    """
    _learn("recover", **options)


@click.command(cls=Command)
@_learner(
    _test_options,
    click.option("--exhaustive", is_flag=True, help="Test every pair and subset at each order."),
    _intervals_option,
)
def upc(**options: Any) -> None:
    """Learn a network by independence tests of rising order (uPC).

    \b
    Examples:
      ancestral upc data.csv --alpha 0.001 --max-order 2 -o edges.csv
      ancestral upc correlations.csv --n 88
    """
    _learn("upc", **options)


@click.command(cls=Command)
@_learner(_test_options)
def skeleton(**options: Any) -> None:
    """Learn the adjacencies of a DAG (the PC-stable skeleton).

    As in pcalg, rows and columns are taken as they are, unless flags say otherwise.

    \b
    Examples:
      ancestral skeleton data.csv --test rank -o edges.csv
    """
    _learn("skeleton", **options)


@click.command(cls=Command)
@_learner(
    _fci_options,
    click.option(
        "--max-candidates",
        type=click.IntRange(0),
        metavar="K",
        help="For each edge in the Possible-D-SEP stage.",
    ),
)
def fci(**options: Any) -> None:
    """Learn a PAG by tests, allowing for hidden variables.

    \b
    Examples:
      ancestral fci data.csv --alpha 0.05 -o pag.csv -o pag.png
      ancestral fci correlations.csv --n 72 --tier age,sex --tier weight,pressure
    """
    _learn("fci", **options)


@click.command(cls=Command)
@_learner(_fci_options)
def rfci(**options: Any) -> None:
    """As fci, with fewer tests and sometimes more edges.

    \b
    Examples:
      ancestral rfci data.csv -o pag.tetrad
    """
    _learn("rfci", **options)


@click.command(cls=Command)
@_learner(
    hidden_option,
    click.option(
        "--penalty", type=POSITIVE, metavar="C", help="Search by BIC, with this multiple of its penalty."
    ),
    click.option("--effort", type=click.FloatRange(0), metavar="E", help="Scales the search.  [default: 1]"),
    output_flag(
        "--hidden-variables", metavar="FILE", help="Also write the hidden variables and their children."
    ),
    output_flag(
        "--learned-targets", metavar="FILE", help="Also write each regime's targets, with their support."
    ),
    regime_options,
    knowledge_options,
)
def search(**options: Any) -> None:
    """Learn a causal graph, with the support for each edge.

    It is a PAG, which allows for hidden variables, or with --no-hidden a CPDAG.

    \b
    Examples:
      ancestral search data.csv -o pag.csv -o pag.png
      ancestral search trial.csv --exogenous arm,sex --not-causes income age
      ancestral search diary.csv --lags 1 --groups person --no-hidden
      ancestral search drugs.csv --regimes drug --control none --target u0126 mek
      ancestral search screen.h5ad --regimes guide --control NTC --named-targets
    """
    _learn("search", **options)


@click.command(cls=Command)
@click.argument("first")
@click.argument("second", required=False)
@click.option("--by", metavar="COLUMN", help="A column whose two values part the rows of one file.")
@click.option("--fdr", type=SHARE, metavar="P", help="The share of false pairs to allow.  [default: 0.05]")
@click.option("--permutations", type=click.IntRange(1), metavar="N", help="[default: 199]")
@together(graph_outputs, variables_option, _control_option, seed_option, threads_option, quiet_option)
@together(preparation_options, level_option, picture_options, data_options)
def difference(first: str, second: str | None, by: str | None, quiet: bool, **options: Any) -> None:
    """Find the pairs whose dependence differs between two groups.

    Give two files with the same variables, or one file and --by.

    \b
    Examples:
      ancestral difference controls.csv cases.csv -o changes.csv
      ancestral difference cells.h5ad --by condition --groups donor -o changes.graphml -o changes.png
    """
    if (second is None) == (by is None):
        raise click.UsageError("give two files, or one file and --by")
    destinations = _Destinations(options, first, second)
    lines, has_control = [], options.pop("negative_control")
    if by is None:
        other = load_study(str(second), dict(options))
        study = load_study(first, options)
        sides = study.data, other.data
    else:
        study = load_study(first, options, [by])
        sides, line = two_sides(study.data, by)
        lines.append(line)
    running = {"threads": options.pop("threads"), "progress": False if quiet else None}
    result = public("difference")(*sides, **study.preparation, **given(options | running))
    control = result.negative_control(options["seed"] or 0) if has_control else None
    destinations.add(result, result.table(), study, running)
    destinations.outputs.write(partial(result.plot, **destinations.picture))
    if not quiet:
        report("\n".join([result.summary(), *lines]))
    _report_control(control, quiet)


COMMANDS = (recover, upc, skeleton, search, fci, rfci, difference)
