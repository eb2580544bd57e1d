"""Malouche's notions for undirected graphs."""

from .._core import calculus
from ..errors import GraphError
from ..labels import Label
from .kinds import Kind
from .structure import Structure


class Adjacencies(Structure):
    """These take an undirected graph or a skeleton, and all its vertices count."""

    @property
    def _undirected(self) -> calculus.NativeGraph:
        if not self._kind.is_undirected:
            complaint = "has no place here; this is defined for undirected graphs"
            self._refuse_edges_outside(Kind.UNDIRECTED, complaint)
        return self._native

    def separability_order(self, u: Label | None = None, v: Label | None = None) -> int:
        """The size of the smallest set that separates `u` from `v`, which must not be adjacent.

        With no vertices it is the largest over all such pairs, and 0 for a union of cliques.

        Parameters
        ----------
        u, v : label, optional
            Both or neither.

        Returns
        -------
        int

        Examples
        --------
        >>> import ancestral as an
        >>> graph = an.Graph("a -- b -- c -- d -- a, d -- e")
        >>> graph.separability_order("a", "e"), graph.separability_order()
        (1, 2)
        """
        if u is None and v is None:
            return calculus.separability(self._undirected, None, self._job())
        if u is None or v is None:
            raise GraphError("give two vertices, or none for the separability order of the whole graph")
        pair = self._pair(u, v)
        if v in self._labeled.related(u, "adjacent"):
            raise GraphError(f"{u!r} and {v!r} are adjacent, so no set separates them")
        return calculus.separability(self._undirected, pair, self._job())

    def between(self, u: Label, v: Label) -> frozenset[Label]:
        """The set T(u, v, G): the vertices that reach each of `u` and `v` without passing the other.

        Parameters
        ----------
        u, v : label

        Returns
        -------
        frozenset

        Examples
        --------
        >>> import ancestral as an
        >>> an.Graph("a -- b -- c -- d").between("a", "c")
        frozenset({'b'})
        """
        return self._labels(calculus.between(self._undirected, *self._pair(u, v)))
