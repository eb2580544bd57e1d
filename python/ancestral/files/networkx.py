"""Graphs to and from networkx."""

from typing import Any

from ..errors import GraphError
from ..extras import require
from ..graphs.graph import Graph
from ..runtime import collector_paused
from .parts import ROLES, cautious_kind


@collector_paused()
def to_networkx(graph: Graph) -> Any:
    """A ``Graph`` if the kind is undirected, else a ``DiGraph``; one edge for each, its symbol in "edge"."""
    require("networkx")
    import networkx as nx

    result: Any = (nx.Graph if graph.kind in ("undirected", "skeleton") else nx.DiGraph)(kind=graph.kind)
    result.add_nodes_from(graph.nodes)
    for role in ROLES:
        result.add_nodes_from(getattr(graph, role), **{role: True})
    result.add_edges_from((a, b, {"edge": symbol}) for a, symbol, b in graph.edges)
    return result


def from_networkx(source: Any, *, kind: str | None = None) -> Graph:
    """Edges without an "edge" attribute are ``->`` in a directed graph and ``--`` in an undirected one."""
    if not hasattr(source, "is_directed"):
        raise GraphError(f"this takes a networkx graph, not {type(source).__name__}")
    plain = "->" if source.is_directed() else "--"
    edges = [(a, symbol, b) for a, b, symbol in source.edges(data="edge", default=plain)]
    for a, symbol, b in edges if plain == "--" else ():
        if symbol not in ("--", "<->", "o-o"):
            raise GraphError(
                f"an undirected networkx graph does not say which way {a!r} {symbol} {b!r} points"
            )
    latent, selected = ([v for v, marked in source.nodes(data=role) if marked] for role in ROLES)
    kind = (
        kind or source.graph.get("kind") or cautious_kind({str(symbol) for _, symbol, _ in edges} or {plain})
    )
    return Graph(edges, list(source), latent, selected, kind)
