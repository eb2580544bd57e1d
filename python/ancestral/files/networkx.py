"""Graphs to and from networkx."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ..errors import GraphError
from ..extras import require
from ..graphs.core import kind_of
from ..graphs.graph import Graph
from ..runtime import collector_paused
from .parts import EDGE_COLUMNS, ROLES, Value, cautious_kind, plain_columns, role_in, rows_of_edges

if TYPE_CHECKING:
    import pandas as pd


@collector_paused()
def to_networkx(
    graph: Graph, *, table: pd.DataFrame | None = None, variables: pd.DataFrame | None = None
) -> Any:
    """A ``Graph`` if the kind is undirected, else a ``DiGraph``, with one edge for each.

    An edge has its symbol in the attribute "edge", and its cells of `table` in further ones. A vertex has its
    cells of `variables`. Gaps are left out, since networkx cannot write them to files.
    """
    require("networkx")
    import networkx as nx

    result: Any = (nx.Graph if kind_of(graph).is_undirected else nx.DiGraph)(kind=graph.kind)
    result.add_nodes_from(graph.nodes)
    for role in ROLES:
        result.add_nodes_from(getattr(graph, role), **{role: True})
    result.add_edges_from((a, b, {"edge": symbol}) for a, symbol, b in graph.edges)
    if table is not None:
        evidence = table.drop(columns=list(EDGE_COLUMNS), errors="ignore")
        records = _records(evidence.iloc[rows_of_edges(graph.edges, table)])
        result.add_edges_from((a, b, record) for (a, _, b), record in zip(graph.edges, records, strict=True))
    if variables is not None:
        nx.set_node_attributes(result, dict(zip(variables.index, _records(variables), strict=True)))
    return result


def _records(frame: pd.DataFrame) -> Iterator[dict[str, Value]]:
    columns = plain_columns(frame)
    for row in range(len(frame)):
        yield {name: values[row] for name, values in columns.items() if values[row] is not None}


def from_networkx(source: Any, *, kind: str | None = None) -> Graph:
    """Edges without an "edge" attribute are ``->`` in a directed graph and ``--`` in an undirected one."""
    if not hasattr(source, "is_directed"):
        raise GraphError(f"this takes a networkx graph, not {type(source).__name__}")
    plain = "->" if source.is_directed() else "--"
    edges = [(a, symbol, b) for a, b, symbol in source.edges(data="edge", default=plain)]
    if not source.is_directed():
        for a, symbol, b in edges:
            if symbol not in ("--", "<->", "o-o"):
                raise GraphError(
                    f"an undirected networkx graph does not say which way {a!r} {symbol} {b!r} points"
                )
    roles = {v: role_in(attributes) for v, attributes in source.nodes(data=True)}
    latent, selected = ([v for v, has in roles.items() if has == role] for role in ROLES)
    symbols = {str(symbol) for _, symbol, _ in edges} or {plain}
    return Graph(
        edges, list(source), latent, selected, kind or source.graph.get("kind") or cautious_kind(symbols)
    )
