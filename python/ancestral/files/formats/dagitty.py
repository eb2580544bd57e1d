"""dagitty's model code."""

import re

from ...errors import GraphError
from ...graphs.kinds import Kind
from ...graphs.marks import MARKS, SYMBOLS
from ..parts import Parts
from .statements import parse_statements, quoted

TYPES = ("dag", "mag", "pag", "pdag", "graph", "digraph")

# The types that name a kind. A pdag is a CPDAG, perhaps with further arrows that are known.
_KINDS = {"dag": Kind.DAG, "mag": Kind.MAG, "pag": Kind.PAG, "pdag": Kind.CPDAG}
_CONNECTORS = {symbol.replace("o", "@"): symbol for symbol in SYMBOLS.values()}
_UNFIT = re.compile(r"[\\\0-\x1f\x7f]|^(graph|node|)\Z")
_ROLES = dict.fromkeys(["latent", "l", "unobserved", "u"], "latent") | {
    "selected": "selected",
    "s": "selected",
}


def parse(text: str, kind: str | None) -> Parts:
    """In a DAG or a CPDAG, each ``<->`` becomes a latent parent of its ends."""
    found = parse_statements(text, TYPES, _CONNECTORS, dot=False)
    stated = found.options.get("kind", _KINDS.get(found.type or ""))
    parts = Parts(list(found.nodes), [(a, _CONNECTORS[c], b) for a, c, b, _ in found.edges], kind=stated)
    parts.learned = found.options.get("learned")
    for node, attributes in found.nodes.items():
        for attribute in attributes.keys() & _ROLES.keys():
            parts.set_role(node, _ROLES[attribute])
    if (kind or stated) in (Kind.DAG, Kind.CPDAG):
        _add_common_causes(parts)
    return parts


def _add_common_causes(parts: Parts) -> None:
    taken = set(parts.nodes)
    pairs = dict.fromkeys((min(a, b), max(a, b)) for a, symbol, b in parts.edges if symbol == "<->")
    parts.edges = [edge for edge in parts.edges if edge[1] != "<->"]
    for a, b in pairs:
        if a == b:
            raise GraphError(f"the edge {a!r} <-> {b!r} joins a vertex to itself")
        cause = f"U_{a}_{b}"
        while cause in taken:
            cause += "_"
        taken.add(cause)
        parts.roles[cause] = "latent"
        parts.edges += (cause, "->", a), (cause, "->", b)


def render(parts: Parts) -> str:
    """Kinds that dagitty lacks are written as a ``graph`` with a ``kind`` option."""
    parts.refuse_labels(
        _UNFIT.search, "dagitty's names have no backslash or control code, and are not 'graph' or 'node'"
    )
    name = {node: quoted(node) for node in parts.nodes}
    connector = {symbol: symbol.replace("o", "@") for symbol in MARKS}
    types = [word for word, kind in _KINDS.items() if kind == parts.kind]
    lines = [f"{types[0]} {{"] if types else ["graph {", f'kind="{parts.kind}"']
    lines += [f'learned="{parts.learned}"'] if parts.learned else []
    lines += [f"{name[v]} [{parts.roles[v]}]" if v in parts.roles else name[v] for v in parts.nodes]
    lines += [f"{name[a]} {connector[symbol]} {name[b]}" for a, symbol, b in parts.edges]
    return "\n".join([*lines, "}\n"])
