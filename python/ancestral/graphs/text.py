"""Edge text, such as ``a -> b, b <-> "c d"``, read and written."""

import re
from collections.abc import Iterable

from ..errors import GraphError
from ..labels import Label
from .marks import EDGE_SYMBOLS

_BREAKS = frozenset(",;\n")
_QUOTES = "\"'"
_TOKEN = re.compile(r"""[,;\n]|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[^\s,;"'][^\s,;]*|["']""", re.DOTALL)
_GLUED = re.compile(r"->|<-|--|o-o")
_PLAIN = re.compile(r"""[^\s,;"'][^\s,;]*""")
_ESCAPE = re.compile(r"""\\([\\"'])""")


def parse_edges(text: str) -> tuple[list[str], list[tuple[str, str, str]]]:
    """The labels in order of appearance (with repeats), and the edges.

    Commas, semicolons or line ends part the statements. Each is a lone vertex or a chain of edges.
    """
    labels: list[str] = []
    edges: list[tuple[str, str, str]] = []
    statement: list[str] = []
    for token in _TOKEN.findall(text + "\n"):
        if token not in _BREAKS:
            statement.append(token)
        elif len(statement) == 3 and _is_plain_edge(*statement):
            a, symbol, b = statement
            labels += a, b
            edges.append((a, symbol, b))
            statement = []
        elif statement:
            ends, symbols = statement[::2], statement[1::2]
            if len(ends) == len(symbols) or not EDGE_SYMBOLS.issuperset(symbols):
                raise _unreadable(statement)
            if not EDGE_SYMBOLS.isdisjoint(ends) or (not symbols and _is_glued(ends[0])):
                raise _unreadable(statement)
            ends = [_unquoted(end, statement) if end[0] in _QUOTES else end for end in ends]
            labels += ends
            edges += zip(ends, symbols, ends[1:], strict=False)
            statement = []
    return labels, edges


def format_edges(edges: Iterable[tuple[Label, str, Label]], isolated: Iterable[Label] = ()) -> list[str]:
    """One statement for each edge and each isolated vertex."""
    return [*(f"{_quoted(a)} {symbol} {_quoted(b)}" for a, symbol, b in edges), *map(_quoted, isolated)]


def _is_plain_edge(a: str, symbol: str, b: str) -> bool:
    """The usual statement, which needs no further work."""
    return (
        symbol in EDGE_SYMBOLS
        and a not in EDGE_SYMBOLS
        and b not in EDGE_SYMBOLS
        and a[0] not in _QUOTES
        and b[0] not in _QUOTES
    )


def _is_glued(token: str) -> bool:
    return token[0] not in _QUOTES and _GLUED.search(token) is not None


def _unquoted(token: str, statement: list[str]) -> str:
    if len(token) == 1:
        raise _unreadable(statement)
    return _ESCAPE.sub(r"\1", token[1:-1])


def _quoted(label: Label) -> str:
    text = str(label)
    if _PLAIN.fullmatch(text) and not _is_glued(text):
        return text
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _unreadable(statement: list[str]) -> GraphError:
    return GraphError(
        f"cannot read the edge {' '.join(statement)[:80]!r}; write edges as 'a -> b, b <-> c', with spaces "
        "around one of ->, <->, --, o->, o-o, --o, and put quotes around a label with spaces or commas"
    )
