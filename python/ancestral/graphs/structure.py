"""What a graph is: labels, edges and a kind."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from .._core import calculus
from ..errors import GraphError, listing
from ..labels import Label, label_order, plain_labels
from ..runtime import Job, afford
from .kinds import Kind
from .plain import plain
from .text import format_edges, parse_edges

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

Triple: TypeAlias = tuple[Label, str, Label]
Vertices: TypeAlias = Label | Iterable[Label]

_MOST_SHOWN = 40


def as_labels(vertices: object) -> list[Any]:
    """A list of the labels given, where a lone label stands for itself."""
    return (
        [vertices]
        if isinstance(vertices, (str, int, bytes)) or not isinstance(vertices, Iterable)
        else [*vertices]
    )


def checked_labels(labels: Iterable[Any]) -> tuple[Label, ...]:
    """The labels as plain strings and integers."""
    return plain_labels(
        labels, lambda label: GraphError(f"{label!r} cannot be a vertex; use a string or an integer")
    )


def vertex_of(index: dict[Label, int], label: Label) -> int:
    """The position of a label, which must be in `index`."""
    try:
        return index[label]
    except (KeyError, TypeError):
        raise GraphError(f"{label!r} is not a vertex; the graph has {listing(index) or 'none'}") from None


def vertices_of(index: dict[Label, int], labels: Vertices) -> list[int]:
    """The positions of one label or several."""
    return [vertex_of(index, label) for label in as_labels(labels)]


class Structure:
    """The state of a `Graph`. The classes built on this one add its methods, a topic each."""

    _nodes: tuple[Label, ...]
    _native: calculus.NativeGraph
    _labeled: calculus.Labeled
    _kind: Kind
    _latent: frozenset[Label]
    _selected: frozenset[Label]
    _learned_with: dict[str, Any] | None = None
    _plan: Any = None
    _uncertainty: Any = None
    _regimes: dict[str, Any] | None = None

    def __init__(
        self,
        edges: str | Iterable[Sequence[Label]] = (),
        nodes: Vertices = (),
        latent: Vertices = (),
        selected: Vertices = (),
        kind: str | None = None,
    ) -> None:
        labels = checked_labels(as_labels(nodes))
        if isinstance(nodes, set | frozenset):
            labels = tuple(labels[i] for i in label_order(labels))
        if isinstance(edges, str):
            named, edges = parse_edges(edges)
            labels += tuple(named)
        elif not isinstance(edges, Iterable):
            raise GraphError(f"edges must be text or triples such as ('a', '->', 'b'), not {edges!r}")
        index = {label: v for v, label in enumerate(dict.fromkeys(labels))}
        native = calculus.NativeGraph.from_triples(edges, index)
        self._assemble(checked_labels(index), native, kind, latent, selected)

    def _assemble(
        self,
        nodes: tuple[Label, ...],
        native: calculus.NativeGraph,
        kind: str | None,
        latent: Vertices,
        selected: Vertices,
    ) -> None:
        self._nodes, self._native = nodes, native
        self._labeled = calculus.Labeled(native, nodes, vertices_of)
        self._kind = self._inferred_kind() if kind is None else self._checked_kind(kind)
        self._latent = self._selected = frozenset()
        if any(type(hidden) not in (tuple, frozenset) or hidden for hidden in (latent, selected)):
            self._latent, self._selected = map(self._labels, self._hidden(latent, selected))

    def _inferred_kind(self) -> Kind:
        symbols = {symbol for _, symbol, _ in self._native.examples()}
        kind = next(kind for kind in Kind if symbols <= kind.symbols)
        return Kind.MAG if kind is Kind.DAG and not self.is_dag() else kind

    def _checked_kind(self, name: str) -> Kind:
        kind = Kind.named(name)
        complaint = f"cannot stand in a graph of kind {kind.value!r}; change it or the kind"
        self._refuse_edges_outside(kind, complaint)
        if kind is Kind.DAG:
            self._native.topological_order(self._nodes)
        return kind

    def _refuse_edges_outside(self, kind: Kind, complaint: str) -> None:
        for a, symbol, b in self._native.examples():
            if symbol not in kind.symbols:
                raise GraphError(f"the edge {self._nodes[a]!r} {symbol} {self._nodes[b]!r} {complaint}")

    @classmethod
    def _from_native(
        cls,
        nodes: Iterable[Label],
        native: calculus.NativeGraph,
        kind: str | None,
        latent: Vertices = (),
        selected: Vertices = (),
    ) -> Self:
        """`nodes` are distinct labels, one for each vertex of `native`."""
        graph = cls.__new__(cls)
        graph._assemble(checked_labels(nodes), native, kind, latent, selected)
        return graph

    @classmethod
    def _from_arrays(
        cls,
        nodes: Iterable[Label],
        a: ArrayLike,
        b: ArrayLike,
        at_a: ArrayLike,
        at_b: ArrayLike,
        kind: str | None,
        latent: Vertices = (),
        selected: Vertices = (),
    ) -> Self:
        """Edge i joins the positions a[i] and b[i]. Its marks are the codes of `marks`."""
        import numpy as np

        nodes = tuple(nodes)
        ends = np.asarray(a, np.int64), np.asarray(b, np.int64)
        marks = np.asarray(at_a, np.uint8), np.asarray(at_b, np.uint8)
        return cls._from_native(
            nodes,
            calculus.NativeGraph.from_arrays(*ends, *marks, Job(nodes, progress=False)),
            kind,
            latent,
            selected,
        )

    def _arrays(self) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.uint8], NDArray[np.uint8]]:
        """The edges in the order of `edges`, but always with a < b."""
        return self._native.arrays()

    @property
    def nodes(self) -> tuple[Label, ...]:
        """The labels: those given as `nodes`, then the others as the edges name them."""
        return self._nodes

    @property
    def edges(self) -> tuple[Triple, ...]:
        """Triples whose middle is one of ``->``, ``<->``, ``--``, ``o->``, ``o-o`` and ``--o``."""
        return self._edges

    @property
    def latent(self) -> frozenset[Label]:
        """The vertices that are not observed."""
        return self._latent

    @property
    def selected(self) -> frozenset[Label]:
        """The vertices that every query conditions on."""
        return self._selected

    @property
    def kind(self) -> str:
        """How the edges are read: ``dag``, ``undirected``, ``mag``, ``pag``, ``cpdag`` or ``skeleton``."""
        return self._kind.value

    @property
    def edge_count(self) -> int:
        """The number of edges, found without listing them."""
        return self._native.edge_count()

    def subgraph(self, vertices: Vertices) -> Self:
        """The graph of the same kind on some vertices, with the edges among them.

        Paths through the other vertices are lost; `to_mag` keeps what they imply.

        Parameters
        ----------
        vertices : label or iterable of labels
            The vertices to keep, in the order wanted. A set keeps the graph's order.

        Returns
        -------
        Graph

        Examples
        --------
        >>> import ancestral as an
        >>> an.Graph("a -> b -> c").subgraph(["a", "b"])
        Graph('a -> b', kind='dag')
        """
        kept = [*dict.fromkeys(self._vertices(vertices))]
        if isinstance(vertices, set | frozenset):
            kept.sort()
        nodes = [self._nodes[v] for v in kept]
        latent, selected = self._latent.intersection(nodes), self._selected.intersection(nodes)
        return self._from_native(nodes, self._native.subgraph(kept), self._kind, latent, selected)

    def relabeled(self, names: Mapping[Any, Label] | Callable[[Any], Label]) -> Self:
        """The same graph with other labels.

        Parameters
        ----------
        names : dict or callable
            The new label for each old one. A dict may leave out those that stay.

        Returns
        -------
        Graph

        Examples
        --------
        >>> import ancestral as an
        >>> an.Graph("a -> b").relabeled({"a": "dose"})
        Graph('dose -> b', kind='dag')
        """
        if isinstance(names, Mapping):
            self._vertices(names)  # refuses a label that the graph lacks
            nodes = checked_labels(names.get(label, label) for label in self._nodes)
        else:
            nodes = checked_labels(map(names, self._nodes))
        if repeated := [label for label, count in Counter(nodes).items() if count > 1]:
            raise GraphError(f"several vertices would be labelled {listing(repeated)}")
        latent, selected = ([nodes[v] for v in hidden] for hidden in self._hidden(None, None))
        return self._from_native(nodes, self._native, self._kind, latent, selected)

    @cached_property
    def _edges(self) -> tuple[Triple, ...]:
        if (count := self._native.edge_count()) > 1_000_000:
            afford(90 * count, f"a list of {count:,} edges", "use to_sparse()")
        return self._native.triples(self._nodes)

    @cached_property
    def _index(self) -> dict[Label, int]:
        return self._labeled.index

    @cached_property
    def _label_order(self) -> list[int]:
        return label_order(self._nodes)

    def _vertex(self, label: Label) -> int:
        return vertex_of(self._index, label)

    def _vertices(self, labels: Vertices) -> list[int]:
        return vertices_of(self._index, labels)

    def _labels(self, vertices: Iterable[int]) -> frozenset[Label]:
        return frozenset(map(self._nodes.__getitem__, vertices))

    def _hidden(self, latent: Vertices | None, selected: Vertices | None) -> tuple[list[int], list[int]]:
        """The latent and the selected vertices, each by default the graph's own."""
        unseen = self._vertices(self._latent if latent is None else latent)
        fixed = self._vertices(self._selected if selected is None else selected)
        if both := sorted({*unseen} & {*fixed}):
            raise GraphError(f"{listing(self._nodes[v] for v in both)} cannot be both latent and selected")
        return unseen, fixed

    def _disjoint(self, selected: Iterable[int], **sets: Vertices) -> list[list[int]]:
        """The vertices of each named set. The sets must not overlap, nor x or y hold a selected vertex."""
        owners: dict[int, str] = {}
        found = [self._vertices(labels) for labels in sets.values()]
        for name, vertices in zip(sets, found, strict=True):
            for v in vertices:
                if owners.setdefault(v, name) != name:
                    raise GraphError(
                        f"{self._nodes[v]!r} is in both {owners[v]} and {name}; they must not overlap"
                    )
        for v in selected:
            if owners.get(v) in ("x", "y"):
                raise GraphError(f"{self._nodes[v]!r} is selected, so it cannot also be in {owners[v]}")
        return found

    def _pair(self, a: Label, b: Label) -> tuple[int, int]:
        if (first := self._vertex(a)) == (second := self._vertex(b)):
            raise GraphError(f"two different vertices are needed, not {a!r} twice")
        return first, second

    def _job(self) -> Job:
        return Job(self._nodes, progress=False)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Structure):
            return NotImplemented
        if (self._kind, self._latent, self._selected) != (other._kind, other._latent, other._selected):
            return False
        return self._same_vertices(other) and self._native == other._native_on(self._nodes)

    def _same_vertices(self, other: Structure) -> bool:
        return self._nodes == other._nodes or self._index.keys() == other._index.keys()

    def _native_on(self, nodes: tuple[Label, ...]) -> calculus.NativeGraph:
        """The subgraph on these distinct labels, numbered in their order."""
        return self._native if nodes == self._nodes else self._native.subgraph(self._vertices(nodes))

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        in_order = self._native.subgraph(self._label_order)
        return hash((frozenset(self._nodes), in_order, self._kind, self._latent, self._selected))

    def __reduce__(self) -> tuple[Any, ...]:
        parts = self._nodes, *self._arrays(), self.kind, self._latent, self._selected
        remembered = {name: getattr(self, name) for name in ("_learned_with", "_uncertainty", "_regimes")}
        state = {name: plain(value) for name, value in remembered.items() if value is not None}
        return self._from_arrays, parts, state or None

    def __repr__(self) -> str:
        vertices, edges = len(self._nodes), self._native.edge_count()
        if max(vertices, edges) > _MOST_SHOWN:
            return f"<Graph of kind {self.kind!r}: {vertices:,} vertices, {edges:,} edges>"
        joined = {end for a, _, b in self.edges for end in (a, b)}
        isolated = [label for label in self._nodes if label not in joined]
        if all(isinstance(label, str) for label in self._nodes):
            parts = [repr(", ".join(format_edges(self.edges, isolated)))]
        else:
            parts = [repr([*self.edges])]
            if isolated:
                parts.append(f"nodes={isolated!r}")
        for name, hidden in ("latent", self._latent), ("selected", self._selected):
            if hidden:
                parts.append(f"{name}={[label for label in self._nodes if label in hidden]!r}")
        return f"Graph({', '.join(parts)}, kind={self.kind!r})"

    def is_dag(self) -> bool:
        """Whether every edge is directed and there is no directed cycle.

        Returns
        -------
        bool

        Examples
        --------
        >>> import ancestral as an
        >>> an.Graph("a -> b -> c -> a").is_dag()
        False
        """
        try:
            self._checked_kind(Kind.DAG)
        except GraphError:
            return False
        return True
