"""Graph files: choosing the format, reading and writing."""

import re
from collections.abc import Callable
from importlib import import_module

from ..errors import GraphError
from ..graphs.graph import Graph
from ..labels import Label
from ..runtime import collector_paused
from .access import FilePath, naming, suffix, write_text
from .formats import table
from .names import ENDINGS, MATRIX_FORMATS, checked_format, format_to_write
from .parts import Parts
from .workbooks import table_text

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
    """Read a graph from an edge table, edge text, or a file of Tetrad, dagitty, DOT or GraphML.

    Parameters
    ----------
    path
        A local file, which may be compressed.
    format
        ``"csv"``, ``"tsv"``, ``"text"``, ``"tetrad"``, ``"dagitty"``, ``"dot"`` or ``"graphml"``; by default
        it is told from the content. For a matrix, always name its coding: ``"pcalg"``, ``"ggm"``,
        ``"causal-learn"`` or ``"adjacency"``.
    kind
        How to read the edges. By default as the file says; if it does not, arrows make a MAG.
    labels
        Turns each label's text into the label. ``int`` suits a graph that was learned from an array.
    encoding
        That of the file.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "model.txt"
    >>> _ = path.write_text("dag { u [latent] u -> {x y} }")
    >>> read_graph(path)
    Graph('u -> x, u -> y', latent=['u'], kind='dag')
    """
    return read_graph_and_parts(path, format, kind, labels, encoding)[0]


def read_graph_and_parts(
    path: FilePath, format: str | None, kind: str | None, labels: Callable[[str], Label], encoding: str
) -> tuple[Graph, Parts]:
    """The graph, and the edges as the file gives them, with their evidence."""
    with naming(path, GraphError), collector_paused():
        if format is not None and checked_format(format) in MATRIX_FORMATS:
            parts = _read_matrix(path, format, encoding)
            return parts.graph(kind, labels), parts
        text = table_text(path, encoding)
        if not text.strip():
            raise GraphError("it is empty")
        format = format or _format_of(text, path)
        module = table if format in ("csv", "tsv") else import_module(f".formats.{format}", __package__)
        parts = module.parse(text, kind)
        return parts.graph(kind, labels), parts


def _format_of(text: str, path: FilePath) -> str:
    implied = ENDINGS.get(suffix(path))
    if implied == "dagitty" or (implied in ("csv", "tsv") and table.find_header(text)):
        return implied
    for format, sign in _SIGNS.items():
        if re.match(sign, text, re.IGNORECASE):
            return format
    if table.find_header(text):
        return "csv"
    if implied not in (None, "text"):
        return implied
    return "dagitty" if _DAGITTY_ONLY.search(_QUOTED.sub("", text)) else "text"


def _read_matrix(path: FilePath, coding: str, encoding: str) -> Parts:
    from .matrices import from_matrix
    from .squares import read_square

    matrix, names, _ = read_square(path, encoding)
    return Parts.of(from_matrix(matrix, coding, names=names))


def graph_text(graph: Graph, format: str, source: Parts | None = None) -> str:
    """A graph in a format, with the evidence that `source` has on its edges."""
    parts = Parts.of(graph)
    if source is not None and source.evidence:
        parts.take_evidence(source)
    if format in MATRIX_FORMATS:
        parts.refuse_labels(table.is_fragile, "a matrix file takes only plain labels")
        return str(graph.to_matrix(format).to_csv(lineterminator="\n"))
    if format in ("csv", "tsv"):
        return table.render(parts, "," if format == "csv" else "\t")
    return str(import_module(f".formats.{format}", __package__).render(parts))


def write_graph(graph: Graph, path: FilePath, format: str | None = None) -> None:
    """Write a graph, whole or not at all, in the named format or the one that the ending implies."""
    write_text(path, graph_text(graph, format_to_write(path, format)))
