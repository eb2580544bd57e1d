"""A graph between its two forms: what a reader has found, and what a writer needs."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias, cast

from ..errors import GraphError, listing
from ..graphs.graph import Graph
from ..labels import Label

# Further columns of an edge table, each with a value for every edge.
Evidence: TypeAlias = Mapping[str, Sequence[object]]

ROLES = ("latent", "selected")


def cautious_kind(symbols: Iterable[str]) -> str:
    """How to read edges whose source does not say. Arrows make a MAG, which allows for confounding."""
    symbols = set(symbols)
    return "pag" if any("o" in symbol for symbol in symbols) else "undirected" if symbols == {"--"} else "mag"


@dataclass
class Parts:
    """Labels as text. `nodes` may have repeats, and need not have the ends of edges."""

    nodes: list[str] = field(default_factory=list)
    edges: list[tuple[str, str, str]] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=dict)
    kind: str | None = None
    evidence: Evidence = field(default_factory=dict)

    @classmethod
    def of(cls, graph: Graph) -> "Parts":
        """The parts of a graph."""
        nodes = list(map(str, graph.nodes))
        if len(set(nodes)) < len(nodes):
            twice = [name for name, count in Counter(nodes).items() if count > 1]
            raise GraphError(f"{listing(twice)} would stand for both a number and a string; rename one")
        roles = {str(v): role for role in ROLES for v in graph.nodes if v in getattr(graph, role)}
        edges = cast("list[tuple[str, str, str]]", list(graph._native.triples(tuple(nodes))))
        return cls(nodes, edges, roles, graph.kind)

    @classmethod
    def of_table(cls, table: Any) -> "Parts":
        """The edges and the evidence in a result's table."""
        columns = {name: table[name].tolist() for name in table}
        a, symbols, b = (map(str, columns.pop(name)) for name in ("source", "edge", "target"))
        evidence = {name: [None if v != v else v for v in values] for name, values in columns.items()}
        return cls(edges=list(zip(a, symbols, b, strict=True)), evidence=evidence)

    def take_evidence(self, source: "Parts") -> None:
        """Give each edge the evidence that `source` has on its pair; the edges follow its order."""
        place = {frozenset((a, b)): row for row, (a, _, b) in enumerate(source.edges)}
        ranked = sorted((place[frozenset((edge[0], edge[2]))], edge) for edge in self.edges)
        self.edges = [edge for _, edge in ranked]
        self.evidence = {name: [values[row] for row, _ in ranked] for name, values in source.evidence.items()}

    def graph(self, kind: str | None, label: Callable[[str], Label] = str) -> Graph:
        """The graph, of the given kind, or else the stated one, or else the cautious one."""
        kind = kind or self.kind or cautious_kind(symbol for _, symbol, _ in self.edges)
        latent, selected = ([v for v, has in self.roles.items() if has == role] for role in ROLES)
        graph = Graph(self.edges, [*self.nodes, *self.roles], latent, selected, kind)
        if label is str:
            return graph
        try:
            nodes = list(map(label, map(str, graph.nodes)))
        except ValueError as cause:
            raise GraphError(f"a label cannot be converted: {cause}") from None
        if len(set(nodes)) < len(nodes):
            raise GraphError("two labels become the same; read them as text")
        return Graph._from_native(nodes, graph._native, kind, map(label, latent), map(label, selected))

    def set_role(self, node: str, role: str) -> None:
        """Make a vertex latent or selected."""
        if self.roles.setdefault(node, role) != role:
            raise GraphError(f"{node!r} cannot be both latent and selected")

    def isolated(self) -> Iterator[str]:
        """The vertices without an edge."""
        joined = {a for a, _, _ in self.edges} | {b for _, _, b in self.edges}
        return (node for node in self.nodes if node not in joined)

    def refuse_labels(self, unfit: Callable[[str], object], why: str) -> None:
        """Stop at labels that a format cannot hold."""
        if labels := list(filter(unfit, self.nodes)):
            raise GraphError(f"cannot write {listing(labels)}: {why}; rename, or choose another format")


def refuse_roles(graph: Graph, form: str) -> None:
    """Stop at latent and selected vertices, which `form` would lose."""
    if hidden := [v for v in graph.nodes if v in graph.latent or v in graph.selected]:
        raise GraphError(
            f"{form} cannot mark {listing(hidden)} as latent or selected; choose another format, or remove "
            "them with to_mag()"
        )
