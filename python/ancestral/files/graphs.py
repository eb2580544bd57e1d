"""Graph files: choosing the format, reading and writing."""

from __future__ import annotations

import re
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from ..errors import GraphError
from ..graphs.graph import Graph
from ..labels import Label
from ..runtime import collector_paused
from .access import FilePath, naming, read_text, suffix, write_text
from .formats import table, text
from .names import ENDINGS, MATRIX_FORMATS, checked_format, format_to_write
from .parts import Parts
from .workbooks import Sheet, is_workbook

if TYPE_CHECKING:
    import pandas as pd

_SEPARATORS = {"csv": ",", "tsv": "\t"}
_COMMENTS = r"(?:\s++|(?://|#).*|/\*(?s:.*?)\*/)*+"
_WRAPPER = r'\s*+(?:[\w.]++|"[^"]*+")?\s*+\{'
# The first pattern that matches a text's start names its format.
_SIGNS = {
    "tetrad": r"(?:.*\n){0,20}?[ \t]*graph nodes:",
    "graphml": r"\s*<[?!a-z]",
    "dot": rf"{_COMMENTS}(?:strict\s+)?(?:di)?graph{_WRAPPER}",
    "dagitty": rf"{_COMMENTS}(?:dag|mag|pag|pdag){_WRAPPER}",
}
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*+"?|^[ \t]*+#.*', re.MULTILINE)
_DAGITTY_ONLY = re.compile(r"\{|\[\s*[a-z]+\s*[],=]|@-|-@|\w(?<!\bo)->|\w<-|->\w")


def read_graph(
    path: FilePath,
    format: str | None = None,
    *,
    kind: str | None = None,
    labels: Callable[[str], Label] = str,
    encoding: str = "utf-8",
) -> Graph:
    """Read a graph from an edge table, edge text, a matrix, or a file of Tetrad, dagitty, DOT or GraphML.

    Parameters
    ----------
    path : str or path-like
        A local file, which may be compressed.
    format : str, optional
        ``"csv"``, ``"tsv"``, ``"text"``, ``"tetrad"``, ``"dagitty"``, ``"dot"`` or ``"graphml"``; by default
        it is told from the content. For a matrix, always name its coding: ``"pcalg"``, ``"ggm"``,
        ``"causal-learn"`` or ``"adjacency"``.
    kind : str, optional
        How to read the edges. By default as the file says. If it does not, arrows make a MAG, because a DAG
        would claim that nothing confounds them.
    labels : callable, default str
        Turns each label's text into the label. ``int`` suits a graph that was learned from an array.
    encoding : str, default "utf-8"
        That of the file.

    Returns
    -------
    Graph
        With the file's vertices, edge marks, and latent and selected vertices.

    Raises
    ------
    GraphError
        If the file is not a graph in that format. The message names the line.

    See Also
    --------
    Graph.write : Write any of these formats.
    Graph.from_matrix : Read a matrix that is in memory.

    Examples
    --------
    >>> from pathlib import Path
    >>> import ancestral as an
    >>> _ = Path("model.txt").write_text("dag { u [latent] u -> {x y} }")
    >>> an.read_graph("model.txt")
    Graph('u -> x, u -> y', latent=['u'], kind='dag')
    """
    return read_graph_and_parts(path, format, kind, labels, encoding)[0]


def read_graph_and_parts(
    path: FilePath, format: str | None, kind: str | None, labels: Callable[[str], Label], encoding: str
) -> tuple[Graph, Parts]:
    """The graph, and all that the file says of its edges and vertices."""
    with naming(path, GraphError), collector_paused():
        if format is not None and checked_format(format) in MATRIX_FORMATS:
            from .matrices import read_matrix

            parts = Parts.of(read_matrix(path, format, kind, encoding))
        else:
            parts = _parse(path, format, kind, encoding)
        return parts.graph(kind, labels), parts


def _parse(path: FilePath, format: str | None, kind: str | None, encoding: str) -> Parts:
    if is_workbook(path):
        content = table.delimited_text((row.cells for row in Sheet(path).rows()), "\t")
    else:
        content = read_text(path, encoding)
    if not content.strip():
        raise GraphError("it is empty")
    module = _module(format or _format_of(content, path))
    parts: Parts = module.parse(content, kind)
    if format is None and module is text and not parts.edges:
        text.refuse_other_notations(content)
    return parts


def _module(format: str) -> ModuleType:
    return table if format in _SEPARATORS else import_module(f".formats.{format}", __package__)


def _format_of(content: str, path: FilePath) -> str:
    implied = ENDINGS.get(suffix(path))
    if implied == "dagitty" or (implied in _SEPARATORS and table.find_header(content)):
        return str(implied)
    for format, sign in _SIGNS.items():
        if re.match(sign, content, re.IGNORECASE):
            return format
    if table.find_header(content):
        return "csv"
    if implied not in (None, "text"):
        return implied
    return "dagitty" if _DAGITTY_ONLY.search(_QUOTED.sub("", content)) else "text"


def graph_text(
    graph: Graph, format: str, table: pd.DataFrame | None = None, variables: pd.DataFrame | None = None
) -> str:
    """A graph in a format. Those in `DETAILED_FORMATS` also hold the evidence and the variables' columns."""
    if format in MATRIX_FORMATS:
        from .matrices import matrix_text

        return matrix_text(graph, format)
    parts = Parts.of(graph, table, variables)
    if format in _SEPARATORS:
        return str(_module(format).render(parts, _SEPARATORS[format]))
    return str(_module(format).render(parts))


def write_graph(
    graph: Graph,
    path: FilePath,
    format: str | None = None,
    *,
    table: pd.DataFrame | None = None,
    variables: pd.DataFrame | None = None,
) -> None:
    """Write a graph, whole or not at all, in the named format or the one that the ending implies.

    `table` has the columns ``source`` and ``target``, and evidence. `variables` is indexed by label.
    """
    write_text(path, graph_text(graph, format_to_write(path, format), table, variables))
