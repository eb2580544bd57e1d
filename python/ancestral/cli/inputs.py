"""The options that say how to read a file, and the reading."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import click

from ..errors import DataError
from ..files.names import FORMATS

if TYPE_CHECKING:
    from ..files.parts import Parts
    from ..graphs.graph import Graph

Decorator: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]

_LAYOUT = ("transpose", "header", "row_names", "separator", "decimal", "skip")


def together(*decorators: Decorator) -> Decorator:
    """Several options as one decorator, listed in this order."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


encoding_option = click.option(
    "--encoding", metavar="NAME", default="utf-8", help="Such as cp1252.  [default: utf-8]"
)
data_options = together(
    click.option("--transpose", is_flag=True, help="The file has a row for each variable."),
    click.option("--covariance", is_flag=True, help="The file is a covariance or correlation matrix."),
    click.option(
        "-n", "--n", type=float, metavar="N", help="Its number of observations; implies --covariance."
    ),
    click.option("--header/--no-header", default=None, help="Whether the first row holds names."),
    click.option("--row-names/--no-row-names", default=None, help="Whether the first column holds names."),
    click.option("--separator", metavar="CHAR", help="The character between cells; \\t is a tab."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--skip", type=click.IntRange(0), metavar="N", help="The number of lines above the table."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    encoding_option,
)
graph_options = together(
    click.option(
        "--from",
        "source_format",
        type=click.Choice(FORMATS),
        metavar="FORMAT",
        help="The graph file's format, or its coding if it is a matrix.",
    ),
    click.option(
        "--kind",
        type=click.Choice(["dag", "undirected", "mag", "pag", "skeleton"]),
        help="How to read the edges.  [default: as the file says; arrows in a file make a mag]",
    ),
)


def _path(name: str) -> str:
    return "/dev/stdin" if name == "-" else name


def load_data(name: str, options: dict[str, Any]) -> Any:
    """Rows or a covariance, with labels as text. The options that were used are taken out of `options`."""
    from ..data.covariance import Covariance
    from ..files.covariances import read_covariance

    layout = {key: options.pop(key) for key in _LAYOUT}
    shared = {key: options.pop(key) for key in ("encoding", "sheet")}
    n, path = options.pop("n"), _path(name)
    if options.pop("covariance") or n is not None or _states_its_size(path):
        if given := [key for key, value in layout.items() if value not in (None, False)]:
            raise DataError(f"{given[0]}= is for rows of observations, not for a covariance table")
        matrix = read_covariance(path, n, **shared)
        return Covariance._unchecked(matrix.matrix, matrix.n, map(str, matrix.names))
    from ..files.tables import read_data

    layout["separator"] = "\t" if layout["separator"] == "\\t" else layout["separator"]
    frame = read_data(path, **layout, **shared)
    if _is_symmetric(frame):
        raise DataError(
            f"{name} is a symmetric matrix, not rows of observations; give its sample size with n="
        )
    return frame.set_axis(frame.columns.astype(str), axis=1)


def _states_its_size(path: str) -> bool:
    """Whether a file starts as Tetrad's covariances do: a sample size, names, then a first row."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        start = file.read(4096).removeprefix(b"\xef\xbb\xbf")
    return (
        re.match(rb"(\s|//[^\r\n]*+)*+(/covariance|\d+[ \t]*[\r\n](\s|//[^\r\n]*+)*+[A-Za-z])", start)
        is not None
    )


def _is_symmetric(frame: Any) -> bool:
    import numpy as np

    if frame.shape[0] != frame.shape[1] or frame.shape[0] < 2 or set(frame.dtypes) != {np.dtype(float)}:
        return False
    values = frame.to_numpy()
    return bool((np.isclose(values, values.T, rtol=1e-4, atol=0) | np.isnan(values + values.T)).all())


def load_graph(
    text_or_name: str, format: str | None, kind: str | None, encoding: str
) -> tuple[Graph, Parts | None]:
    """The graph in a file, with what else the file says of its edges; or that of typed edges."""
    from ..files.graphs import read_graph_and_parts
    from ..graphs.graph import Graph

    if not os.path.exists(text_or_name) and re.search(r"->|<-|--|o-o", text_or_name):
        return Graph(text_or_name, kind=kind), None
    return read_graph_and_parts(_path(text_or_name), format, kind, str, encoding)
