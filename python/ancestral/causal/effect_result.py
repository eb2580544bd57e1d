"""The plausible graphs of `search`, as `effect` reads them. Pickles of version 0.2.0 name this module."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..graphs.core import edge_arrays, from_arrays
from ..graphs.graph import Graph
from ..graphs.kinds import Kind
from ..models.effects import PlausibleGraph
from ..preparation.prepared import Prepared


@dataclass(frozen=True)
class ListedGraphs:
    """Plausible graphs that are the same for any data."""

    graphs: Sequence[PlausibleGraph]

    def __call__(self, data: Prepared) -> Sequence[PlausibleGraph]:
        return self.graphs

    def plain(self) -> dict[str, Any]:
        first = self.graphs[0].graph
        graphs = [(edge_arrays(graph), edge_arrays(member), *rest) for graph, member, *rest in self.graphs]
        return {"listed": {"nodes": first.nodes, "kind": first.kind, "graphs": graphs}}

    @classmethod
    def from_plain(cls, parts: dict[str, Any]) -> ListedGraphs:
        def graph(edges: tuple[Any, Any, Any, Any], kind: str) -> Graph:
            return from_arrays(parts["nodes"], *edges, kind)

        listed = parts["graphs"]
        return cls(
            [PlausibleGraph(graph(a, parts["kind"]), graph(b, Kind.MAG), *rest) for a, b, *rest in listed]
        )
