"""The conditions on MAGs and PAGs, and the maps between them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import count, takewhile
from typing import TYPE_CHECKING, Self

from .._core import calculus
from ..errors import GraphError, listing
from ..runtime import Job, free_memory
from .kinds import Kind
from .structure import Structure, Vertices

if TYPE_CHECKING:
    from .facts import AncestralFacts

# Members are made in batches that grow, up to about this many vertices and edges in all.
_BATCH = 20_000
# The search for a member with marks beyond its class's gives up after graphs of this total size.
_EFFORT = 10_000_000


class Transforms(Structure):
    """Ancestral graphs and their Markov equivalence classes."""

    @property
    def _marked(self) -> calculus.NativeGraph:
        """The graph, if its marks mean anything."""
        if self._kind is Kind.SKELETON:
            raise GraphError(
                "a skeleton has only adjacencies; learn marks with fci or search, or to read its edges as "
                "undirected use Graph(skeleton.edges, skeleton.nodes)"
            )
        if self._kind is Kind.CPDAG and not self.is_dag():
            raise GraphError("a CPDAG with undirected edges stands for several DAGs; use representative()")
        return self._native

    @cached_property
    def _has_circles(self) -> bool:
        return self._kind is Kind.PAG and any("o" in symbol for _, symbol, _ in self._native.examples())

    @cached_property
    def _member(self) -> calculus.NativeGraph:
        """A graph with no open marks that has this one's separations."""
        if self._kind is Kind.CPDAG:
            # In label order, so that equal graphs give equal members.
            ordered, job = self._in_label_order()
            return calculus.dag_extension(ordered, job).subgraph(self._label_ranks)
        return calculus.class_member(self._native, self._job()) if self._has_circles else self._marked

    @cached_property
    def _open_marks(self) -> calculus.NativeGraph:
        """The graph with a circle for each mark that its members differ on."""
        if self._kind is not Kind.CPDAG:
            return self._marked
        _ = self._member  # refuses a graph that has none
        return calculus.with_circles(calculus.meek_closure(self._native, self._job()))

    def _in_label_order(self) -> tuple[calculus.NativeGraph, Job]:
        job = Job([self._nodes[v] for v in self._label_order], progress=False)
        return self._native.subgraph(self._label_order), job

    @cached_property
    def _label_ranks(self) -> list[int]:
        """The inverse of `_label_order`."""
        return sorted(range(len(self._nodes)), key=self._label_order.__getitem__)

    def _passes(self, check: Callable[[calculus.NativeGraph, Job], None]) -> bool:
        try:
            check(self._marked, self._job())
        except GraphError:
            return False
        return True

    def is_ancestral(self) -> bool:
        """Whether the graph is ancestral.

        It then has no circle, no directed cycle, no arrowhead at a vertex that has an undirected edge, and no
        bidirected edge between a vertex and its ancestor.

        Returns
        -------
        bool

        Examples
        --------
        >>> import ancestral as an
        >>> an.Graph("a -> b -> c <-> a").is_ancestral()
        False
        """
        return self._passes(calculus.check_ancestral)

    def is_mag(self) -> bool:
        """Whether the graph is ancestral, and some set separates each pair that is not adjacent.

        Returns
        -------
        bool

        See Also
        --------
        check_mag : Says why not.

        Examples
        --------
        >>> import ancestral as an
        >>> an.Graph("a -> b <-> c").is_mag()
        True
        """
        return self._passes(calculus.check_mag)

    def is_pag(self) -> bool:
        """Whether the marks are exactly those that some MAG shares with all MAGs equivalent to it.

        Returns
        -------
        bool

        See Also
        --------
        check_pag : Says why not.

        Examples
        --------
        >>> import ancestral as an
        >>> an.Graph("a o-o b").is_pag(), an.Graph("a o-> b").is_pag()
        (True, False)
        """
        return self._passes(calculus.check_pag)

    def check_mag(self) -> None:
        """Raise a `GraphError` that names an offending edge or path, unless the graph is a MAG.

        Examples
        --------
        >>> import ancestral as an
        >>> an.Graph("a -> b <-> c").check_mag()
        """
        calculus.check_mag(self._marked, self._job())

    def check_pag(self) -> None:
        """Raise a `GraphError` that names an offending edge or path, unless the graph is a PAG.

        Examples
        --------
        >>> import ancestral as an
        >>> an.Graph("a o-> b <-o c").check_pag()
        """
        calculus.check_pag(self._marked, self._job())

    def to_mag(self, latent: Vertices | None = None, selected: Vertices | None = None) -> Self:
        """The MAG with the separations that hold among the observed vertices, given the selected ones.

        The graph is a DAG or any ancestral graph.

        Parameters
        ----------
        latent, selected : label or iterable of labels, optional
            The vertices that are unobserved, and those conditioned on. By default the graph's own.

        Returns
        -------
        Graph
            Of kind ``"mag"``, on the observed vertices.

        Examples
        --------
        >>> import ancestral as an
        >>> an.Graph("a -> b, u -> b, u -> c").to_mag(latent="u")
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
        return self._from_native(observed, mag, Kind.MAG)

    def to_pag(self, latent: Vertices | None = None, selected: Vertices | None = None) -> Self:
        """The Markov equivalence class of `to_mag`, with a circle where its members differ.

        Parameters
        ----------
        latent, selected : label or iterable of labels, optional
            The vertices that are unobserved, and those conditioned on. By default the graph's own.

        Returns
        -------
        Graph
            Of kind ``"pag"``, on the observed vertices.

        See Also
        --------
        to_cpdag : The class when nothing is hidden.

        Examples
        --------
        >>> import ancestral as an
        >>> an.Graph("a -> c, b -> c, c -> d").to_pag()
        Graph('a o-> c, b o-> c, c -> d', kind='pag')
        """
        mag = self._projection(self._member, latent, selected)
        return self._from_native(mag._nodes, calculus.to_pag(mag._native, mag._job()), Kind.PAG)

    def to_cpdag(self) -> Self:
        """The class of the DAGs that are Markov equivalent to this one, with ``--`` where they differ.

        The graph is a DAG, or a CPDAG whose further arrows are dropped. It has no hidden vertices.

        Returns
        -------
        Graph
            Of kind ``"cpdag"``.

        See Also
        --------
        to_pag : The class when hidden variables are allowed.

        Examples
        --------
        >>> import ancestral as an
        >>> an.Graph("a -> b, b -> c, d -> c").to_cpdag()
        Graph('a -- b, b -> c, d -> c', kind='cpdag')
        """
        if hidden := [label for label in self._nodes if label in self._latent or label in self._selected]:
            raise GraphError(f"a CPDAG has no hidden vertices, and {listing(hidden)} are; use to_pag()")
        if self._kind is not Kind.CPDAG:
            self._refuse_edges_outside(Kind.DAG, "is not one of a DAG, so there is no CPDAG; use to_pag()")
            self._checked_kind(Kind.DAG)
        return self._from_native(self._nodes, calculus.to_cpdag(self._member, self._job()), Kind.CPDAG)

    def completed(self) -> Self:
        """A MAG that has all the edges of this ancestral graph, and an edge on every other pair.

        Returns
        -------
        Graph

        Examples
        --------
        >>> import ancestral as an
        >>> an.Graph("a -> b, c").completed()
        Graph('a -> b, a <-> c, b <-> c', kind='mag')
        """
        return self._with_edges(calculus.completed(self._marked, self._job()), Kind.MAG)

    def _with_edges(self, native: calculus.NativeGraph, kind: Kind) -> Self:
        return self._from_native(self._nodes, native, kind, self._latent, self._selected)

    def is_equivalent(self, other: Transforms) -> bool:
        """Whether both graphs have the same observed vertices, and the same separations among them.

        Parameters
        ----------
        other : Graph
            Of any kind but a skeleton.

        Returns
        -------
        bool

        Examples
        --------
        >>> import ancestral as an
        >>> an.Graph("a -> b -> c").is_equivalent(an.Graph("a <- b <- c"))
        True
        """
        if not isinstance(other, Transforms):
            raise GraphError(f"a graph can be equivalent only to a Graph, not to {type(other).__name__}")
        first, second = (graph._projection(graph._member, None, None) for graph in (self, other))
        return first._same_vertices(second) and calculus.equivalent(
            first._native, second._native_on(first._nodes), first._job()
        )

    def _class(self) -> Self:
        return self if self._kind.is_class else self.to_pag()

    def representative(self) -> Self:
        """One MAG of this PAG's class, with only the bidirected and undirected edges that all have.

        Of a CPDAG it is one of the DAGs. Any other graph is its own representative, once it is made a MAG.

        Returns
        -------
        Graph

        See Also
        --------
        members : All of them.

        Examples
        --------
        >>> import ancestral as an
        >>> an.Graph("a o-> b <-o c").representative()
        Graph('a -> b, c -> b', kind='mag')
        """
        return self._representative if self._kind.is_class else self.to_mag()

    @cached_property
    def _representative(self) -> Self:
        if self._kind is Kind.CPDAG:
            return self._with_edges(self._member, Kind.DAG)
        for member in self._members(self._mags(selection=True), Kind.MAG, None):
            return member
        raise GraphError("no MAG has all the marks of this graph; put circles for the doubtful ones")

    def members(self, *, selection: bool = True, limit: int | None = 100_000) -> Iterator[Self]:
        """The MAGs of this PAG's class, or of the class of any other graph, made as they are asked for.

        The members of a CPDAG are DAGs. Where knowledge has added marks to a class, only the members with
        those marks are given.

        Parameters
        ----------
        selection : bool, default True
            Whether the MAGs with undirected edges count.
        limit : int or None, default 100,000
            A class can be astronomically large, so asking for more members than this raises a
            `GraphError`. None is no limit.

        Returns
        -------
        iterator of Graph

        Examples
        --------
        >>> import ancestral as an
        >>> sorted(member.edges[0] for member in an.Graph("a o-o b").members())
        [('a', '--', 'b'), ('a', '->', 'b'), ('a', '<->', 'b'), ('b', '->', 'a')]
        """
        if self._kind is Kind.CPDAG:
            return self._members(self._dags(), Kind.DAG, limit)
        pag = self._class()
        return pag._members(pag._mags(bool(selection)), Kind.MAG, limit)

    def _mags(self, selection: bool) -> Iterator[list[calculus.NativeGraph]]:
        """Batches of the members of a PAG. They are in label order, so equal graphs give equal members."""
        ordered, job = self._in_label_order()
        search = calculus.Members(ordered, selection, _EFFORT, job)
        most = 1 + _BATCH // (1 + len(self._nodes) + self.edge_count)
        return takewhile(bool, (search.take(min(size, most), job) for size in count(1)))

    def _dags(self) -> Iterator[list[calculus.NativeGraph]]:
        """The same for a CPDAG, one to a batch."""
        _ = self._member  # refuses a graph that has none
        ordered, job = self._in_label_order()
        classes = [calculus.meek_closure(ordered, job)]
        while classes:
            last = classes.pop()
            if parts := calculus.split_class(last, job):
                classes += parts
            else:
                yield [last]

    def _members(
        self, batches: Iterator[list[calculus.NativeGraph]], kind: Kind, limit: int | None
    ) -> Iterator[Self]:
        memory, made = free_memory(), 0
        for batch in batches:
            if free_memory() < memory / 4:
                raise GraphError(f"memory is running out after {made:,} members; keep fewer of them")
            for native in batch:
                made += 1
                if limit is not None and made > limit:
                    raise GraphError(
                        f"the class has more than {limit:,} members; take fewer, or raise limit="
                    )
                yield self._with_edges(native.subgraph(self._label_ranks), kind)

    def ancestral_facts(self, *, selection: bool = True) -> AncestralFacts:
        """For each ordered pair, whether all `members` make the first an ancestor of the second, or none.

        Parameters
        ----------
        selection : bool, default True
            Whether the MAGs with undirected edges count.

        Returns
        -------
        AncestralFacts

        Examples
        --------
        >>> import ancestral as an
        >>> facts = an.Graph("a o-> c, b o-> c, c -> d").ancestral_facts()
        >>> facts["c", "d"], facts["c", "a"], facts["a", "c"]
        (True, False, None)
        """
        from .facts import AncestralFacts

        whole = self._class()
        whole.representative()  # refuses marks that no member has
        selection = bool(selection) and whole._kind is Kind.PAG
        return AncestralFacts(whole, calculus.ancestral_facts(whole._open_marks, selection, whole._job()))
