"""m-separation, with its witnesses and separators."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from .._core import calculus
from ..errors import GraphError
from ..labels import Label, label_order
from ..runtime import collector_paused
from .structure import Vertices
from .transforms import Transforms


class Independence(NamedTuple):
    """The statement that `x` and `y` are independent given the set `given`.

    See Also
    --------
    Graph.independences : Makes them.

    Examples
    --------
    >>> import ancestral as an
    >>> an.Graph("a -> b -> c").independences()
    [Independence(x='a', y='c', given=frozenset({'b'}))]
    """

    x: Label
    y: Label
    given: frozenset[Label]

    def __str__(self) -> str:
        given = [*self.given]
        listed = ", ".join(str(given[i]) for i in label_order(given))
        return f"{self.x} _||_ {self.y}" + (f" | {listed}" if given else "")


class Separation(Transforms):
    """Queries condition on the selected vertices too. On a PAG they answer for its whole class."""

    @cached_property
    def _queries(self) -> calculus.Queries:
        return calculus.Queries(self._member, self._labeled, self._vertices(self._selected))

    @property
    def _separable(self) -> calculus.NativeGraph:
        """A graph with this one's separations, checked to be one on which they are defined."""
        _ = self._queries
        return self._member

    def m_separated(self, x: Vertices, y: Vertices, given: Vertices = ()) -> bool:
        """Whether `given` blocks every path between `x` and `y`.

        Parameters
        ----------
        x, y : label or iterable of labels
            Two sets that do not overlap.
        given : label or iterable of labels, optional
            The vertices conditioned on, besides the selected ones.

        Returns
        -------
        bool

        See Also
        --------
        connecting_path, separator, m_separated_many

        Examples
        --------
        >>> import ancestral as an
        >>> graph = an.Graph("a <-> b, b <-> c")
        >>> graph.m_separated("a", "c"), graph.m_separated("a", "c", given="b")
        (True, False)
        """
        return self._queries.separated(x, y, given)

    def m_separated_many(self, queries: Iterable[tuple[Vertices, Vertices, Vertices]]) -> list[bool]:
        """`m_separated` for each triple ``(x, y, given)``, on all processors.

        Parameters
        ----------
        queries : iterable of triples

        Returns
        -------
        list of bool

        Examples
        --------
        >>> import ancestral as an
        >>> an.Graph("a -> b -> c").m_separated_many([("a", "c", []), ("a", "c", ["b"])])
        [False, True]
        """
        return self._queries.separated_many(queries, self._job())

    def connecting_path(self, x: Vertices, y: Vertices, given: Vertices = ()) -> list[Label] | None:
        """The vertices of a shortest path from `x` to `y` that `given` leaves open; None if there is none.

        For a PAG the path is open in some member of the class.

        Parameters
        ----------
        x, y : label or iterable of labels
            Two sets that do not overlap.
        given : label or iterable of labels, optional
            The vertices conditioned on, besides the selected ones.

        Returns
        -------
        list or None

        Examples
        --------
        >>> import ancestral as an
        >>> an.Graph("a -> b <- c").connecting_path("a", "c", given="b")
        ['a', 'b', 'c']
        """
        selected = self._vertices(self._selected)
        starts, ends, fixed = self._disjoint(selected, x=x, y=y, given=given)
        return self._path(calculus.connecting_path(self._separable, sorted(starts), ends, fixed + selected))

    def _path(self, vertices: list[int] | None) -> list[Label] | None:
        return None if vertices is None else [self._nodes[v] for v in vertices]

    def separator(self, x: Vertices, y: Vertices, minimum: bool = False) -> frozenset[Label] | None:
        """A set of observed vertices that separates `x` from `y`, from which none can be dropped.

        Parameters
        ----------
        x, y : label or iterable of labels
            Two sets that do not overlap.
        minimum : bool, default False
            Whether the set must also be as small as any.

        Returns
        -------
        frozenset or None
            None if there is none. The empty set is a separator.

        Examples
        --------
        >>> import ancestral as an
        >>> graph = an.Graph("a -> x, a -> b, b -> x, c -> b, c -> y")
        >>> sorted(graph.separator("x", "y")), sorted(graph.separator("x", "y", minimum=True))
        (['a', 'b'], ['c'])
        """
        hidden = self._hidden(None, None)
        starts, ends = self._disjoint(hidden[1], x=x, y=y)
        found = calculus.separator(self._separable, starts, ends, hidden, bool(minimum), self._job())
        return None if found is None else self._labels(found)

    def inducing_path(
        self, x: Label, y: Label, latent: Vertices | None = None, selected: Vertices | None = None
    ) -> list[Label] | None:
        """The vertices of a shortest inducing path from `x` to `y`; None if there is none.

        Inside such a path every vertex is latent or a collider, and every collider is an ancestor of `x`,
        `y` or a selected vertex. There is one exactly when no observed set separates the two.

        Parameters
        ----------
        x, y : label
            Two observed vertices.
        latent, selected : label or iterable of labels, optional
            The vertices that are unobserved, and those conditioned on. By default the graph's own.

        Returns
        -------
        list or None

        Examples
        --------
        >>> import ancestral as an
        >>> an.Graph("a <- u -> b").inducing_path("a", "b", latent="u")
        ['a', 'u', 'b']
        """
        if self._has_circles:
            self.check_mag()
        ends, hidden = self._pair(x, y), self._hidden(latent, selected)
        for name, vertices in zip(("latent", "selected"), hidden, strict=True):
            if inside := [v for v in ends if v in vertices]:
                raise GraphError(
                    f"{self._nodes[inside[0]]!r} is {name}; an inducing path joins observed vertices"
                )
        return self._path(calculus.inducing_path(self._separable, *ends, hidden))

    @collector_paused()
    def independences(self) -> list[Independence]:
        """A statement for each pair of observed vertices that can be separated, with a minimal separator.

        Together they determine the Markov equivalence class.

        Returns
        -------
        list of Independence

        See Also
        --------
        ancestral.independence_tests : Tests them on data.

        Examples
        --------
        >>> import ancestral as an
        >>> print(*an.Graph("a -> c, b -> c, c -> d").independences(), sep="; ")
        a _||_ b; a _||_ d | c; b _||_ d | c
        """
        mag = self._projection(self._member, None, None)
        nodes = tuple(mag._nodes[v] for v in mag._label_order)
        statements = calculus.independences(mag._native_on(nodes), self._job())
        return [
            Independence(nodes[x], nodes[y], frozenset([nodes[v] for v in given]))
            for x, y, given in statements
        ]
