"""A graph between its two forms: what a reader has found, and what a writer needs."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from ..errors import GraphError, listing
from ..graphs.core import to_core
from ..graphs.graph import Graph
from ..graphs.kinds import Kind
from ..graphs.origin import mark_learned, preparation_of, regimes_of, set_preparation, uncertainty_of
from ..labels import Label

if TYPE_CHECKING:
    import pandas as pd

Edge: TypeAlias = tuple[str, str, str]
# What a cell of a table may be in every format. None is a gap.
Value: TypeAlias = str | float | int | bool | None

ROLES = ("latent", "selected")
EDGE_COLUMNS = ("source", "edge", "target")

# The formats use these names themselves, so a column that has one is written with an underscore after it.
_RESERVED = (*EDGE_COLUMNS, *ROLES, "kind", "name", "role", "preparation", "learned", "guard")
_NO_TEXT = re.compile("[\0\ud800-\udfff]")


def cautious_kind(symbols: Iterable[str]) -> Kind:
    """How to read edges whose source does not say. Arrows make a MAG, which allows for confounding."""
    symbols = set(symbols)
    if any("o" in symbol for symbol in symbols):
        return Kind.PAG
    return Kind.UNDIRECTED if symbols == {"--"} else Kind.MAG


def kind_by_other_tools(edges: Iterable[tuple[Label, str, Label]]) -> Kind:
    """`cautious_kind`, for tools that write a CPDAG as they write a MAG.

    No arrow of a MAG points at an undirected edge, so arrows and lines that meet in this way are a CPDAG.
    """
    symbols: set[str] = set()
    heads: set[Label] = set()
    on_lines: set[Label] = set()
    for a, symbol, b in edges:
        symbols.add(symbol)
        if symbol == "--":
            on_lines.update((a, b))
        else:
            heads.add(a if symbol == "<-" else b)
    return Kind.CPDAG if symbols <= {"->", "<-", "--"} and heads & on_lines else cautious_kind(symbols)


def role_in(attributes: Mapping[Any, object]) -> str | None:
    """A vertex's role, which is written as ``role="latent"`` or as ``latent=True``."""
    if (role := attributes.get("role")) in ROLES:
        return str(role)
    if "SUID" in attributes:  # in Cytoscape's exports, "selected" means highlighted on the screen
        return None
    return next((role for role in ROLES if attributes.get(role) in (True, "true")), None)


def take_labels(nodes: Mapping[str, dict[str, Any]], names: Iterable[str]) -> dict[str, str]:
    """For each ID, the first of these attributes that tells all the vertices apart, which they then lose."""
    for name in names:
        if len({str(values[name]) for values in nodes.values() if values.get(name) is not None}) == len(
            nodes
        ):
            return {node: str(values.pop(name)) for node, values in nodes.items()}
    return {node: node for node in nodes}


def plain_columns(frame: pd.DataFrame) -> dict[str, list[Value]]:
    """A frame's columns as lists of plain values, under names that no format reserves."""
    columns: dict[str, list[Value]] = {}
    for label, column in frame.items():
        name = str(label)
        while name in _RESERVED or name in columns:
            name += "_"
        cells = zip(column.tolist(), column.isna().tolist(), strict=True)
        columns[name] = [None if absent else _plain(cell) for cell, absent in cells]
    return columns


def _plain(cell: Any) -> Value:
    if type(cell) in (str, float, int, bool):
        return cast("Value", cell)
    return _plain(cell.item()) if getattr(cell, "shape", None) == () else str(cell)


def rows_of_edges(edges: Iterable[tuple[Label, str, Label]], table: pd.DataFrame) -> list[int]:
    """For each edge, the row of `table` that has its two ends."""
    pairs = zip(table["source"].tolist(), table["target"].tolist(), strict=True)
    row = {frozenset((str(a), str(b))): position for position, (a, b) in enumerate(pairs)}
    try:
        return [row[frozenset((str(a), str(b)))] for a, _, b in edges]
    except KeyError as absent:
        raise GraphError(f"the table has no row for the edge between {listing(absent.args[0])}") from None


def _as_json(options: dict[str, Any] | None) -> str | None:
    """None also if covariates or groups were given as arrays, which are data and not part of the graph."""
    try:
        return None if options is None else json.dumps(options, ensure_ascii=False, separators=(",", ":"))
    except TypeError:
        return None


def _from_json(text: str) -> dict[str, Any]:
    from ..preparation.options import LearnerOptions

    try:
        options = json.loads(text)
    except (ValueError, RecursionError):
        options = None
    if not isinstance(options, dict) or not options.keys() <= LearnerOptions.__annotations__.keys():
        raise GraphError(f"its preparation, {text[:60]!r}, is not the options of prepare; mend or remove it")
    return options


@dataclass
class Parts:
    """A graph with labels as text, and what else a file says of it.

    `nodes` may have repeats, and need not have the ends of edges. A column of `evidence` has a value for each
    edge, and a column of `variables` has values for some vertices.
    """

    nodes: list[str] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=dict)
    kind: str | None = None
    evidence: dict[str, list[Value]] = field(default_factory=dict)
    variables: dict[str, dict[str, Value]] = field(default_factory=dict)
    # For a learned graph, the options of `prepare` as JSON.
    preparation: str | None = None
    # For the graph of a causal learner, "true"; or "regimes" if it was learned from pooled experiments.
    learned: str | None = None

    @classmethod
    def of(
        cls, graph: Graph, table: pd.DataFrame | None = None, variables: pd.DataFrame | None = None
    ) -> Parts:
        """The parts of a graph. With a `table` of evidence, the edges follow the order of its rows."""
        nodes = list(map(str, graph.nodes))
        if len(set(nodes)) < len(nodes):
            twice = [name for name, count in Counter(nodes).items() if count > 1]
            raise GraphError(f"{listing(twice)} would stand for both a number and a string; rename one")
        marked = {"latent": graph.latent, "selected": graph.selected}
        roles = {str(v): role for role, members in marked.items() for v in graph.nodes if v in members}
        parts = cls(nodes, cast("list[Edge]", list(to_core(graph).triples(tuple(nodes)))), roles, graph.kind)
        parts.refuse_labels(_NO_TEXT.search, "it is not valid text")
        if uncertainty_of(graph) is not None:
            parts.learned = "true" if regimes_of(graph) is None else "regimes"
        if table is not None:
            ranked = sorted(zip(rows_of_edges(parts.edges, table), parts.edges, strict=True))
            parts.edges = [edge for _, edge in ranked]
            evidence = table.drop(columns=list(EDGE_COLUMNS), errors="ignore")
            parts.evidence = plain_columns(evidence.iloc[[row for row, _ in ranked]])
        if variables is not None:
            parts.preparation = _as_json(preparation_of(graph)[0])
            labels = list(map(str, variables.index))
            for name, values in plain_columns(variables).items():
                if any(value is not None for value in values):
                    parts.variables[name] = dict(zip(labels, values, strict=True))
        return parts

    def tables(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The edges with their evidence, and the variables' columns: what `of` takes."""
        import pandas as pd

        table = pd.DataFrame(self.edges, columns=list(EDGE_COLUMNS))
        table = pd.concat([table, pd.DataFrame(self.evidence)], axis=1)
        variables = pd.DataFrame(self.variables, dtype=object).infer_objects()
        for name, values in self.variables.items():
            if {type(value) for value in values.values() if value is not None} == {int}:
                variables[name] = variables[name].astype("Int64")  # gaps must not turn modules into fractions
        return table, variables

    def graph(self, kind: str | None, label: Callable[[str], Label] = str) -> Graph:
        """The graph, of the given kind, or else the stated one, or else the cautious one."""
        latent, selected = ([v for v, has in self.roles.items() if has == role] for role in ROLES)
        kind = kind or self.kind or self.implied_kind()
        graph = Graph(self.edges, [*self.nodes, *self.roles], latent, selected, kind)
        if label is not str:
            try:
                graph = graph.relabeled(label)
            except ValueError as cause:
                raise GraphError(f"the labels cannot be converted ({cause}); read them as text") from None
        if self.preparation:
            set_preparation(graph, _from_json(self.preparation), None)
        # Version 0.2.0 did not say so, but only its learners wrote these.
        has_evidence = self.preparation or not {"support", "p_value"}.isdisjoint(self.evidence)
        if self.learned or (has_evidence and Kind.named(kind).is_class):
            mark_learned(graph, from_regimes=self.learned == "regimes")
        return graph

    def implied_kind(self) -> Kind:
        """The kind that the edges alone are read as."""
        return cautious_kind(symbol for _, symbol, _ in self.edges)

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
