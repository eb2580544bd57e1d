"""The relations among a graph's vertices."""

from functools import cached_property

from .._core import calculus
from ..labels import Label
from .structure import Vertices, vertices_of
from .transforms import Transforms


class Relations(Transforms):
    """Each relation takes one vertex or several. In a PAG it follows only the marks that are shown."""

    def parents(self, v: Vertices) -> frozenset[Label]:
        """Every u with ``u -> v``.

        Parameters
        ----------
        v : label or iterable of labels

        Returns
        -------
        frozenset

        Examples
        --------
        >>> import ancestral as an
        >>> sorted(an.Graph("a -> b <-> c").parents("b"))
        ['a']
        """
        return self._labeled.related(v, "parent")

    def children(self, v: Vertices) -> frozenset[Label]:
        """Every u with ``v -> u``.

        Parameters
        ----------
        v : label or iterable of labels

        Returns
        -------
        frozenset

        Examples
        --------
        >>> import ancestral as an
        >>> sorted(an.Graph("a -> b <-> c").children("a"))
        ['b']
        """
        return self._labeled.related(v, "child")

    def spouses(self, v: Vertices) -> frozenset[Label]:
        """Every u with ``u <-> v``.

        Parameters
        ----------
        v : label or iterable of labels

        Returns
        -------
        frozenset

        Examples
        --------
        >>> import ancestral as an
        >>> sorted(an.Graph("a -> b <-> c").spouses("b"))
        ['c']
        """
        return self._labeled.related(v, "spouse")

    def neighbors(self, v: Vertices) -> frozenset[Label]:
        """Every u with ``u -- v``. See `adjacent` for edges of any type.

        Parameters
        ----------
        v : label or iterable of labels

        Returns
        -------
        frozenset

        Examples
        --------
        >>> import ancestral as an
        >>> sorted(an.Graph("a -- b -> c").neighbors("b"))
        ['a']
        """
        return self._labeled.related(v, "neighbor")

    def adjacent(self, v: Vertices) -> frozenset[Label]:
        """Every u that an edge of any type joins to v.

        Parameters
        ----------
        v : label or iterable of labels

        Returns
        -------
        frozenset

        Examples
        --------
        >>> import ancestral as an
        >>> sorted(an.Graph("a -> b <-> c").adjacent("b"))
        ['a', 'c']
        """
        return self._labeled.related(v, "adjacent")

    def ancestors(self, v: Vertices) -> frozenset[Label]:
        """v itself, and every u with a directed path to v.

        Parameters
        ----------
        v : label or iterable of labels

        Returns
        -------
        frozenset

        Examples
        --------
        >>> import ancestral as an
        >>> sorted(an.Graph("a -> b -> c").ancestors("b"))
        ['a', 'b']
        """
        return self._labeled.reached(v, "parent")

    def descendants(self, v: Vertices) -> frozenset[Label]:
        """v itself, and every u with a directed path from v.

        Parameters
        ----------
        v : label or iterable of labels

        Returns
        -------
        frozenset

        Examples
        --------
        >>> import ancestral as an
        >>> sorted(an.Graph("a -> b -> c").descendants("b"))
        ['b', 'c']
        """
        return self._labeled.reached(v, "child")

    def possible_ancestors(self, v: Vertices) -> frozenset[Label]:
        """v itself, and every u with a path to v that is directed in some reading of the open marks.

        Parameters
        ----------
        v : label or iterable of labels

        Returns
        -------
        frozenset

        Examples
        --------
        >>> import ancestral as an
        >>> sorted(an.Graph("a o-> b <-> c").possible_ancestors("b"))
        ['a', 'b']
        """
        return self._with_circles.reached(v, "possible parent")

    def possible_descendants(self, v: Vertices) -> frozenset[Label]:
        """v itself, and every u with such a path from v.

        Parameters
        ----------
        v : label or iterable of labels

        Returns
        -------
        frozenset

        Examples
        --------
        >>> import ancestral as an
        >>> sorted(an.Graph("a o-> b <-> c").possible_descendants("a"))
        ['a', 'b']
        """
        return self._with_circles.reached(v, "possible child")

    @cached_property
    def _with_circles(self) -> calculus.Labeled:
        return calculus.Labeled(self._open_marks, self._nodes, vertices_of)

    def anterior(self, v: Vertices) -> frozenset[Label]:
        """v itself, and every u with a path to v whose edges are undirected or point towards v.

        Parameters
        ----------
        v : label or iterable of labels

        Returns
        -------
        frozenset

        Examples
        --------
        >>> import ancestral as an
        >>> sorted(an.Graph("a -- b -> c").anterior("c"))
        ['a', 'b', 'c']
        """
        return self._labeled.reached(v, "anterior")

    def topological_order(self) -> list[Label]:
        """The vertices, with parents before their children. A directed cycle raises a `GraphError`.

        Returns
        -------
        list

        Examples
        --------
        >>> import ancestral as an
        >>> an.Graph("b <- a").topological_order()
        ['a', 'b']
        """
        return [self._nodes[v] for v in self._native.topological_order(self._nodes)]

    def districts(self) -> list[frozenset[Label]]:
        """The sets that bidirected edges connect. Every vertex is in one of them.

        Returns
        -------
        list of frozenset

        Examples
        --------
        >>> import ancestral as an
        >>> [sorted(district) for district in an.Graph("a -> b <-> c").districts()]
        [['a'], ['b', 'c']]
        """
        return self._labeled.components("spouse")
