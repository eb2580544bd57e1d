"""The edge text that `Graph` takes, a statement a line."""

import re

from ...errors import GraphError, listing
from ...graphs.text import parse_edges
from ..parts import Parts
from .statements import quoted

_COMMENT = re.compile(r"^[^\S\n]*+#.*", re.MULTILINE)
_KIND = re.compile(r"^# kind: (\w+)[^\S\n]*$", re.MULTILINE)
_LEARNED = re.compile(r"^# learned: (\w+)[^\S\n]*$", re.MULTILINE)
_ONE_VERTEX = re.compile(r"""[\w.]*+|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'""")


def parse(text: str, kind: str | None) -> Parts:
    """Lines that start with ``#`` are comments, which may state the kind, and that the graph was learned."""
    stated, learned = _KIND.search(text), _LEARNED.search(text)
    return Parts(
        *parse_edges(_COMMENT.sub("", text)),
        kind=stated[1] if stated else None,
        learned=learned[1] if learned else None,
    )


def refuse_other_notations(text: str) -> None:
    """Stop at text without edges, such as ``a,b`` or ``a-b``, that is more than a list of vertices."""
    for number, line in enumerate(_COMMENT.sub("", text).split("\n"), 1):
        if not _ONE_VERTEX.fullmatch(line.strip()):
            raise GraphError(
                f"it has no edges, and line {number} is {line[:60]!r}; write edges as 'a -- b', put the "
                "header source,target above pairs, name a matrix's coding with format=, or give "
                "format='text' if these are lone vertices"
            )


def render(parts: Parts) -> str:
    """Quotes go around all but the plainest labels, so that the text passes for no other format."""
    if parts.roles:
        raise GraphError(f"edge text cannot mark {listing(parts.roles)} as latent or selected; write .csv")
    parts.refuse_labels(lambda v: "\n" in v or "\r" in v, "it holds a control code")
    name = {node: quoted(node) for node in parts.nodes}
    lines = [] if parts.kind == parts.implied_kind() else [f"# kind: {parts.kind}"]
    lines += [f"# learned: {parts.learned}"] if parts.learned else []
    lines += [f"{name[a]} {symbol} {name[b]}" for a, symbol, b in parts.edges]
    lines += [name[node] for node in parts.isolated()]
    return "".join(f"{line}\n" for line in lines)
