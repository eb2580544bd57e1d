"""The conditions on MAGs and PAGs, and the maps between them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Self

from .._core import calculus
from ..errors import GraphError
from ..runtime import Job, free_memory
from .structure import Structure, Vertices

if TYPE_CHECKING:
    from .facts import AncestralFacts

# Members are made in batches that double, up to about this many vertices and edges in all.
_BATCH = 20_000
# The search for a member with marks beyond its class's gives up after graphs of this total size.
_EFFORT = 10_000_000


class Transforms(Structure):
    """Ancestral graphs and their Markov equivalence classes."""

    @property
    def _marked(self) -> calculus.NativeGraph:
        """The graph, if its marks mean anything."""
        if self._kind == "skeleton":
            raise GraphError(
                "a skeleton has only adjacencies; learn marks with fci or search, or to read its edges as "
                "undirected use Graph(skeleton.edges, skeleton.nodes)"
            )
        return self._native

    @cached_property
    def _has_circles(self) -> bool:
        return self._kind == "pag" and any("o" in symbol for _, symbol, _ in self._native.examples())

    @cached_property
    def _uncircled(self) -> calculus.NativeGraph:
        """A graph without circles that has this one's separations."""
        return calculus.class_member(self._native, self._job()) if self._has_circles else self._marked

    def _passes(self, check: Callable[[calculus.NativeGraph, Job], None]) -> bool:
        try:
            check(self._marked, self._job())
        except GraphError:
            return False
        return True

    def is_ancestral(self) -> bool:
        """Whether there is no circle, no directed cycle, no arrowhead at a vertex that has an undirected
        edge, and no bidirected edge between a vertex and its ancestor."""
        return self._passes(calculus.check_ancestral)

    def is_mag(self) -> bool:
        """Whether the graph is ancestral, and some set separates each pair that is not adjacent."""
        return self._passes(calculus.check_mag)

    def is_pag(self) -> bool:
        """Whether the marks are exactly those that some MAG shares with all MAGs equivalent to it."""
        return self._passes(calculus.check_pag)

    def check_mag(self) -> None:
        """Raise a `GraphError` that names an offending edge or path, unless the graph is a MAG."""
        calculus.check_mag(self._marked, self._job())

    def check_pag(self) -> None:
        """Raise a `GraphError` that names an offending edge or path, unless the graph is a PAG."""
        calculus.check_pag(self._marked, self._job())

    def to_mag(self, latent: Vertices | None = None, selected: Vertices | None = None) -> Self:
        """The MAG with the separations that hold among the observed vertices, given the selected ones.

        The graph is a DAG or any ancestral graph. `latent` and `selected` default to its own sets.

        Examples
        --------
        >>> from ancestral import Graph
        >>> Graph("a -> b, u -> b, u -> c").to_mag(latent="u")
        Graph('a -> b, b <-> c', kind='mag')
        """
        return self._projection(self._marked, latent, selected)

    def _projection(
        self, native: calculus.NativeGraph, latent: Vertices | None, selected: Vertices | None
    ) -> Self:
        hidden = self._hidden(latent, selected)
        mag = calculus.to_mag(native, hidden, self._job())
        gone = {*hidden[0], *hidden[1]}
        observed = [label for v, label in enumerate(self._nodes) if v not in gone] if gone else self._nodes
        return self._from_native(observed, mag, "mag")

    def to_pag(self, latent: Vertices | None = None, selected: Vertices | None = None) -> Self:
        """The Markov equivalence class of `to_mag`, with a circle where its members differ.

        Examples
        --------
        >>> from ancestral import Graph
        >>> Graph("a -> c, b -> c, c -> d").to_pag()
        Graph('a o-> c, b o-> c, c -> d', kind='pag')
        """
        mag = self._projection(self._uncircled, latent, selected)
        return self._from_native(mag._nodes, calculus.to_pag(mag._native, mag._job()), "pag")

    def completed(self) -> Self:
        """A MAG that has all the edges of this ancestral graph, and an edge on every other pair."""
        return self._as_mag(calculus.completed(self._marked, self._job()))

    def _as_mag(self, native: calculus.NativeGraph) -> Self:
        return self._from_native(self._nodes, native, "mag", self._latent, self._selected)

    def is_equivalent(self, other: Transforms) -> bool:
        """Whether both graphs have the same observed vertices, and the same separations among them."""
        if not isinstance(other, Transforms):
            raise GraphError(f"a graph can be equivalent only to a Graph, not to {type(other).__name__}")
        first, second = (graph._projection(graph._uncircled, None, None) for graph in (self, other))
        return first._same_vertices(second) and calculus.equivalent(
            first._native, second._native_on(first._nodes), first._job()
        )

    def _class(self) -> Self:
        return self if self._kind == "pag" else self.to_pag()

    def representative(self) -> Self:
        """One MAG of this PAG's class, with only the bidirected and undirected edges that all have.

        Any other graph is its own representative, once it is made a MAG.
        """
        return self._representative if self._kind == "pag" else self.to_mag()

    @cached_property
    def _representative(self) -> Self:
        return self._first_member(_EFFORT)

    def _first_member(self, effort: int) -> Self:
        for member in self._members(*self._search(True, effort), None):
            return member
        raise GraphError("no MAG has all the marks of this graph; put circles for the doubtful ones")

    def members(self, *, selection: bool = True, limit: int | None = 100_000) -> Iterator[Self]:
        """The MAGs of this PAG's class, or of the class of any other graph, made as they are asked for.

        Where knowledge has added marks to a PAG, only the MAGs with those marks are given.

        Parameters
        ----------
        selection
            Whether to include the MAGs with undirected edges.
        limit
            A class can be astronomically large, so asking for more members than this raises a
            `GraphError`. None is no limit.

        Examples
        --------
        >>> from ancestral import Graph
        >>> sorted(member.edges[0] for member in Graph("a o-o b").members())
        [('a', '--', 'b'), ('a', '->', 'b'), ('a', '<->', 'b'), ('b', '->', 'a')]
        """
        pag = self._class()
        return pag._members(*pag._search(bool(selection), _EFFORT), limit)

    def _search(self, selection: bool, effort: int) -> tuple[calculus.Members, Job]:
        """It runs in label order, so that equal graphs give equal members."""
        job = Job([self._nodes[v] for v in self._label_order], progress=False)
        return calculus.Members(self._native.subgraph(self._label_order), selection, effort, job), job

    def _members(self, search: calculus.Members, job: Job, limit: int | None) -> Iterator[Self]:
        back = sorted(range(len(self._nodes)), key=self._label_order.__getitem__)
        most = 1 + _BATCH // (1 + len(self._nodes) + self._native.edge_count())
        count = 0
        while batch := search.take(min(count + 1, most), job):
            if free_memory() < job.memory / 4:
                raise GraphError(f"memory is running out after {count:,} members; keep fewer of them")
            for native in batch:
                count += 1
                if limit is not None and count > limit:
                    raise GraphError(
                        f"the class has more than {limit:,} members; take fewer, or raise limit="
                    )
                yield self._as_mag(native.subgraph(back))

    def ancestral_facts(self, *, selection: bool = True) -> AncestralFacts:
        """For each ordered pair, whether all `members` make the first an ancestor of the second, or none.

        Examples
        --------
        >>> from ancestral import Graph
        >>> facts = Graph("a o-> c, b o-> c, c -> d").ancestral_facts()
        >>> facts["c", "d"], facts["c", "a"], facts["a", "c"]
        (True, False, None)
        """
        from .facts import AncestralFacts

        pag = self._class()
        pag.representative()  # refuses marks that no MAG has
        return AncestralFacts(pag, calculus.ancestral_facts(pag._native, bool(selection), pag._job()))
