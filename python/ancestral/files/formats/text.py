"""The edge text that `Graph` takes, a statement a line."""

from ...errors import GraphError, listing
from ...graphs.text import parse_edges
from ..parts import Parts
from .statements import quoted


def parse(text: str, kind: str | None) -> Parts:
    """Lines that start with ``#`` are comments."""
    return Parts(
        *parse_edges("\n".join(line for line in text.split("\n") if not line.lstrip().startswith("#")))
    )


def render(parts: Parts) -> str:
    """Quotes go around all but the plainest labels, so that the text passes for no other format."""
    if parts.roles:
        raise GraphError(f"edge text cannot mark {listing(parts.roles)} as latent or selected; write .csv")
    parts.refuse_labels(lambda v: "\n" in v or "\r" in v or "\0" in v, "it holds a control code")
    name = {node: quoted(node) for node in parts.nodes}
    lines = [f"{name[a]} {symbol} {name[b]}\n" for a, symbol, b in parts.edges]
    return "".join(lines + [f"{name[node]}\n" for node in parts.isolated()])
