"""Adjustment for confounding."""

from __future__ import annotations

from functools import cached_property

from .._core import calculus
from ..errors import GraphError
from ..labels import Label
from ..options import checked_count
from .kinds import Kind
from .separation import Separation
from .structure import Vertices


class Adjustment(Separation):
    """The generalized adjustment criterion, which follows the graph's kind.

    In a DAG or CPDAG, ``x -> y`` rules out a hidden common cause; in a MAG or PAG, only if it is visible.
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

        Parameters
        ----------
        x, y : label or iterable of labels
            The causes and the outcomes.
        z : label or iterable of labels, optional
            The covariates. A set that holds a vertex of `x` or `y` is never valid.

        Returns
        -------
        bool

        Examples
        --------
        >>> import ancestral as an
        >>> graph = an.Graph("z -> x, z -> y, x -> y")
        >>> graph.is_adjustment_set("x", "y", "z"), graph.to_mag().is_adjustment_set("x", "y", "z")
        (True, False)
        """
        return calculus.is_adjustment_set(self._effect(x, y), self._vertices(z))

    def adjustment_set(self, x: Vertices, y: Vertices, minimum: bool = False) -> frozenset[Label] | None:
        """A set of observed vertices to adjust for, from which none can be dropped.

        Parameters
        ----------
        x, y : label or iterable of labels
            The causes and the outcomes.
        minimum : bool, default False
            Whether the set must also be as small as any.

        Returns
        -------
        frozenset or None
            None if no set is valid. The empty set means that no adjustment is needed.

        See Also
        --------
        adjustment_sets, optimal_adjustment_set, instruments

        Examples
        --------
        >>> import ancestral as an
        >>> an.Graph("z -> x, z -> y, x -> y").adjustment_set("x", "y")
        frozenset({'z'})
        """
        found = calculus.adjustment_set(self._effect(x, y), bool(minimum), self._job())
        return None if found is None else self._labels(found)

    def adjustment_sets(self, x: Vertices, y: Vertices, *, limit: int = 10_000) -> list[frozenset[Label]]:
        """Every set of observed vertices to adjust for from which none can be dropped.

        Parameters
        ----------
        x, y : label or iterable of labels
            The causes and the outcomes.
        limit : int, default 10,000
            The sets can be exponentially many, so more than this raise a `GraphError`.

        Returns
        -------
        list of frozenset
            The smallest first. The list is empty if no set is valid.

        Examples
        --------
        >>> import ancestral as an
        >>> an.Graph("a -> x, a -> b, b -> y, x -> y").adjustment_sets("x", "y")
        [frozenset({'a'}), frozenset({'b'})]
        """
        found = calculus.adjustment_sets(self._effect(x, y), checked_count("limit", limit) or 0, self._job())
        if found is None:
            raise GraphError(
                f"there are more than {limit:,} minimal sets; raise limit=, or use optimal_adjustment_set"
            )
        ranks = self._label_ranks
        found.sort(key=lambda vertices: (len(vertices), sorted(ranks[v] for v in vertices)))
        return [self._labels(vertices) for vertices in found]

    def optimal_adjustment_set(self, x: Vertices, y: Vertices) -> frozenset[Label] | None:
        """The set to adjust for that gives the most precise estimate.

        It holds what explains most of `y` and least of `x`. With nothing hidden, these are the parents of the
        causal paths, and no valid set has a smaller variance (Henckel, Perković and Maathuis 2022). With
        hidden variables, no valid set of ancestors of `x` or `y` has.

        Parameters
        ----------
        x, y : label or iterable of labels
            The causes and the outcomes.

        Returns
        -------
        frozenset or None
            None if no set is valid.

        See Also
        --------
        adjustment_set : A set with nothing to spare.
        ancestral.effect : Estimates the effect with this one.

        Examples
        --------
        >>> import ancestral as an
        >>> graph = an.Graph("a -> x, a -> b, b -> y, c -> y, x -> y")
        >>> sorted(graph.optimal_adjustment_set("x", "y"))
        ['b', 'c']
        """
        found = calculus.optimal_adjustment_set(self._effect(x, y))
        return None if found is None else self._labels(found)

    def instruments(self, x: Label, y: Label) -> dict[Label, frozenset[Label]]:
        """The observed vertices that are instruments for the total effect of `x` on `y` in a linear model.

        Given its set, an instrument depends on `x`, and on `y` only through the effect of `x`. No descendant
        of `x` is listed. Draw a hidden confounder of `x` and `y` as a latent vertex.

        Parameters
        ----------
        x, y : label
            The cause and the outcome.

        Returns
        -------
        dict
            For each instrument, the observed vertices to condition on.

        Examples
        --------
        >>> import ancestral as an
        >>> graph = an.Graph("z -> x -> y, u -> x, u -> y, w -> z, w -> y", latent="u")
        >>> graph.instruments("x", "y")
        {'z': frozenset({'w'})}
        """
        self._pair(x, y)
        found = calculus.instruments(self._effect(x, y), self._job())
        return {self._nodes[z]: self._labels(given) for z, given in found}

    def is_visible(self, a: Label, b: Label) -> bool:
        """Whether ``a -> b`` is an edge behind which the other edges leave no room for a hidden common cause.

        Parameters
        ----------
        a, b : label
            The ends of the edge. A DAG is read as its MAG.

        Returns
        -------
        bool

        Examples
        --------
        >>> import ancestral as an
        >>> graph = an.Graph("a -> b -> c", kind="mag")
        >>> graph.is_visible("a", "b"), graph.is_visible("b", "c")
        (False, True)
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
