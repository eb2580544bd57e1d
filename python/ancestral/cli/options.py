"""The flags that several commands share. Each has the name of the option that it stands for in Python."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import click

from ..files.names import FORMATS
from ..graphs.kinds import Kind

Decorator: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]
Options: TypeAlias = dict[str, Any]

SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
POSITIVE = click.FloatRange(0, min_open=True)


class Flag(click.Option):
    """An option that ``--help`` lists under a heading."""

    def __init__(self, *arguments: Any, section: str, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.section = section


class Command(click.Command):
    """A command whose help sorts its options into sections."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "section", "Options"), []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def together(*decorators: Decorator) -> Decorator:
    """Several options as one decorator, listed in this order."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _under(section: str) -> Callable[..., Decorator]:
    return lambda *names, **settings: click.option(*names, cls=Flag, section=section, **settings)


def take(options: Options, *names: str) -> Options:
    """Remove some options from a command's, and return those of them that were given."""
    return given({name: options.pop(name, None) for name in names})


def given(options: Options) -> Options:
    """The options that the user set. The others keep the library's defaults."""
    return {name: value for name, value in options.items() if value is not None and value != ()}


output_flag, _data_flag, _graph_flag = (
    _under("Output"),
    _under("Reading the data"),
    _under("Reading the graph"),
)
_preparing_flag, _knowledge_flag = _under("Preparing the data"), _under("Background knowledge")
_picture_flag = _under("Pictures")

threads_option = click.option(
    "--threads", type=click.IntRange(1), metavar="N", help="[default: one for each processor]"
)
seed_option = click.option(
    "--seed", type=click.IntRange(0), metavar="N", help="For random draws.  [default: 0]"
)
quiet_option = click.option("-q", "--quiet", is_flag=True, help="No summary and no progress bar.")
budget_option = click.option(
    "--budget",
    type=POSITIVE,
    metavar="B",
    help="The work allowed, as a multiple of the default; inf is no limit.",
)
encoding_option = click.option(
    "--encoding", metavar="NAME", help="Of the files, such as cp1252.  [default: utf-8]"
)

data_options = together(
    _data_flag(
        "--transpose/--no-transpose", default=None, help="Whether the file has a row for each variable."
    ),
    _data_flag("--drop", metavar="A,B", multiple=True, help="Columns to leave out."),
    _data_flag(
        "--missing-values", metavar="-99,REFUSED", multiple=True, help="Further marks of a missing value."
    ),
    _data_flag("--repeated", type=click.Choice(["number", "mean"]), help="For variables that share a name."),
    _data_flag(
        "--observations",
        metavar="FILE",
        help="A table about the rows, whose columns --covariates, --groups and the like may name.",
    ),
    _data_flag("--covariance", is_flag=True, help="The file is a covariance or correlation matrix."),
    _data_flag(
        "-n", "--n", type=float, metavar="N", help="Its number of observations; implies --covariance."
    ),
    _data_flag("--header/--no-header", default=None, help="Whether the first row holds names."),
    _data_flag("--header-rows", type=click.IntRange(0), metavar="N", help="How many rows the header has."),
    _data_flag("--row-names/--no-row-names", default=None, help="Whether the first column holds names."),
    _data_flag("--names-from", metavar="COLUMN", help="Another column that names the rows."),
    _data_flag(
        "--comments/--no-comments", default=None, help="Whether rows that start with # // ! are comments."
    ),
    _data_flag("--separator", metavar="CHAR", help="The character between cells; \\t is a tab."),
    _data_flag("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    _data_flag("--skip", type=click.IntRange(0), metavar="N", help="The number of lines above the table."),
    _data_flag("--sheet", metavar="NAME", help="The sheet of a workbook."),
    encoding_option,
)
graph_options = together(
    _graph_flag(
        "--from",
        "source_format",
        type=click.Choice(FORMATS),
        metavar="FORMAT",
        help="The file's format, or its coding if it is a matrix.",
    ),
    _graph_flag(
        "--kind",
        type=click.Choice([kind.value for kind in Kind]),
        metavar="KIND",
        help=f"How to read the edges: {', '.join(Kind)}.  [default: as the file says]",
    ),
)


def _factors(_: click.Context, __: click.Parameter, text: str | None) -> int | str | None:
    if text is None or text == "auto":
        return text
    if not text.isdecimal():
        raise click.BadParameter("give a whole number, or auto")
    return int(text)


_LEVELS = click.Choice(["within", "between"])


def _two_levels(context: click.Context, flag: click.Parameter, texts: tuple[str, ...]) -> str | None:
    """A word is the level of the groups. A number is that of the intervals, and becomes ``confidence``."""
    level = context.params["confidence"] = None
    for text in texts:
        if text.isalpha():
            level = _LEVELS.convert(text, flag, context)
        else:
            context.params["confidence"] = SHARE(text, flag, context)
    return level


level_option = _preparing_flag(
    "--level", type=_LEVELS, help="With --groups: the rows within them, or their means.  [default: within]"
)
two_levels_option = click.option(
    "--level",
    metavar="P|within|between",
    multiple=True,
    callback=_two_levels,
    help="That of the intervals, or with --groups that of the rows; may be given for both.  [default: 0.95]",
)

PREPARATION = ("test", "missing", "covariates", "factors", "groups", "rows", "level", "depth", "layer")
preparation_options = together(
    _preparing_flag(
        "--test",
        type=click.Choice(["auto", "pearson", "rank", "categorical"]),
        metavar="TEST",
        help="auto treats each column as it needs, pearson takes all as they are, rank takes normal scores, "
        "and categorical takes levels.",
    ),
    _preparing_flag(
        "--missing",
        type=click.Choice(["use", "drop", "testwise", "error"]),
        metavar="WAY",
        help="use every observed cell, drop incomplete rows, do so testwise, or stop with an error.",
    ),
    _preparing_flag("--covariates", metavar="A,B", multiple=True, help="Columns to adjust for."),
    _preparing_flag("--factors", metavar="N|auto", callback=_factors, help="Common factors to remove."),
    _preparing_flag(
        "--groups", metavar="A,B", multiple=True, help="Rows that agree in these belong together."
    ),
    _preparing_flag(
        "--rows",
        type=click.Choice(["auto", "independent"]),
        help="Whether to allow for serial rows, outliers and unequal noise.",
    ),
    _preparing_flag(
        "--types",
        nargs=2,
        metavar="A,B TYPE",
        multiple=True,
        help="Declare columns as number, amount, ordinal, yes/no or nominal; may be repeated.",
    ),
    _preparing_flag(
        "--missing-values-in",
        nargs=2,
        metavar="A,B 8,9",
        multiple=True,
        help="Marks of a missing value in these columns only; may be repeated.",
    ),
    _preparing_flag("--depth", metavar="COLUMN", help="Each row's depth, for a panel of counts."),
    _preparing_flag("--layer", metavar="NAME", help="The layer of an .h5ad file, or raw."),
    _preparing_flag(
        "--lags", type=click.IntRange(1), metavar="K", help="Add each variable's K earlier values."
    ),
    _preparing_flag(
        "--time", metavar="COLUMN", help="The occasion's number or date, for --lags.  [default: row order]"
    ),
)

knowledge_options = together(
    _knowledge_flag(
        "--tier",
        "tiers",
        metavar="A,B",
        multiple=True,
        help="Variables that no later tier causes; repeat it, earliest first.",
    ),
    _knowledge_flag("--exogenous", metavar="A,B", multiple=True, help="Nothing causes or confounds these."),
    _knowledge_flag("--causes", nargs=2, metavar="A B", multiple=True, help="A is a cause of B."),
    _knowledge_flag("--not-causes", nargs=2, metavar="A B", multiple=True, help="A is not a cause of B."),
    _knowledge_flag("--adjacent", nargs=2, metavar="A B", multiple=True, help="An edge joins A and B."),
    _knowledge_flag("--not-adjacent", nargs=2, metavar="A B", multiple=True, help="No edge joins A and B."),
    _knowledge_flag("--knowledge", metavar="FILE", help="A knowledge file of Tetrad."),
)
hidden_option = click.option(
    "--hidden/--no-hidden", default=None, help="Whether search allows for hidden variables.  [default: yes]"
)

PICTURE = ("color", "top", "around", "radius", "layout", "title")
picture_options = together(
    _picture_flag("--color", metavar="COLUMN", help="Color the variables by module, or by another column."),
    _picture_flag("--top", type=click.IntRange(1), metavar="N", help="Only the N strongest edges."),
    _picture_flag(
        "--around", metavar="VERTEX", multiple=True, help="Only its neighborhood; may be repeated."
    ),
    _picture_flag("--radius", type=click.IntRange(0), metavar="K", help="Its size in steps.  [default: 1]"),
    _picture_flag(
        "--layout", type=click.Choice(["layers", "network", "modules"]), help="[default: by size and kind]"
    ),
    _picture_flag("--title", help="Text above the picture."),
)


def output_option(help: str) -> Decorator:
    """``-o``, which may be repeated."""
    return output_flag("-o", "--output", "outputs", metavar="FILE", multiple=True, help=help)


graph_outputs = together(
    output_option(
        "Where to write; may be repeated. The ending names the format: .csv .tsv .txt .tetrad .dagitty .dot "
        ".graphml, a picture in .png .svg .pdf, or a page in .html.  [default: CSV on standard output]"
    ),
    output_flag(
        "--to",
        "--format",
        "format",
        type=click.Choice(FORMATS),
        metavar="FORMAT",
        help=f"Overrides the ending: {', '.join(FORMATS)}.",
    ),
)
variables_option = output_flag(
    "--variables", metavar="FILE", help="Also write each variable's module and centralities (.csv .tsv)."
)
