"""Adjustment for confounding."""

from __future__ import annotations

from functools import cached_property

from .._core import calculus
from ..errors import GraphError
from ..labels import Label
from .kinds import Kind
from .separation import Separation
from .structure import Vertices


class Adjustment(Separation):
    """The generalized adjustment criterion, which follows the graph's kind.

    In a DAG, ``x -> y`` rules out a hidden common cause. In a MAG or PAG it does so only if it is visible.
    """

    @cached_property
    def _causal(self) -> calculus.NativeGraph:
        """A member of the graph's class, which is checked to be one that the criterion covers."""
        if self._kind is Kind.CPDAG:
            return self._member
        native = self._marked
        for a, symbol, b in native.examples():
            if symbol in ("--", "--o"):
                raise GraphError(
                    f"the edge {self._nodes[a]!r} {symbol} {self._nodes[b]!r} shows selection, which the "
                    "adjustment criterion does not cover; use a DAG with selected vertices"
                )
        if self._has_circles:
            return self.representative()._native
        calculus.check_ancestral(native, self._job())
        return native

    def _effect(self, x: Vertices, y: Vertices) -> calculus._Effect:
        hidden = self._hidden(None, None)
        causes, effects = self._disjoint(hidden[1], x=x, y=y)
        return self._open_marks, self._causal, self._kind.has_unconfounded_arrows, causes, effects, hidden

    def is_adjustment_set(self, x: Vertices, y: Vertices, z: Vertices = ()) -> bool:
        """Whether adjusting for `z` gives the total effect of `x` on `y`, in every DAG the graph stands for.

        A set that holds a vertex of `x` or `y` never does.

        Examples
        --------
        >>> from ancestral import Graph
        >>> graph = Graph("z -> x, z -> y, x -> y")
        >>> graph.is_adjustment_set("x", "y", "z"), graph.to_mag().is_adjustment_set("x", "y", "z")
        (True, False)
        """
        return calculus.is_adjustment_set(self._effect(x, y), self._vertices(z))

    def adjustment_set(self, x: Vertices, y: Vertices, minimum: bool = False) -> frozenset[Label] | None:
        """An adjustment set of observed vertices for the effect of `x` on `y`; None if there is none.

        No vertex can be dropped from it. With `minimum` it is also as small as any.
        """
        found = calculus.adjustment_set(self._effect(x, y), bool(minimum), self._job())
        return None if found is None else self._labels(found)

    def is_visible(self, a: Label, b: Label) -> bool:
        """Whether ``a -> b`` is an edge behind which the other edges leave no room for a hidden common cause.

        A DAG is read as its MAG.
        """
        self._pair(a, b)
        if self._kind is Kind.CPDAG:
            raise GraphError("a CPDAG has no hidden causes, so all its arrows count as visible; use to_pag()")
        hidden = self._kind is not Kind.PAG and (self._latent or self._selected)
        graph = self._own_mag if hidden else self
        return calculus.is_visible(graph._marked, *graph._pair(a, b))

    @cached_property
    def _own_mag(self) -> Adjustment:
        return self.to_mag()
