"""The entry point for effects."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Unpack

from ...errors import DataError, GraphError
from ...graphs.core import positions
from ...graphs.graph import Graph
from ...graphs.oracle import Oracle
from ...graphs.origin import preparation_of, uncertainty_of
from ...labels import Label
from ...options import check_probability
from ...preparation.options import LINEAR, Options, SharedOptions
from ...preparation.prepare import enter, prepare_for
from ...preparation.prepared import Prepared
from ...runtime import Job
from ..layout import checked_graph
from .drawn import drawn_effect
from .plausible import learned_effect
from .readings import Query
from .result import Effect


def effect(
    graph: Graph, data: Any, x: Label, y: Label, *, level: float = 0.95, **shared: Unpack[SharedOptions]
) -> Effect:
    """The total causal effect of `x` on `y`, in their own units.

    A graph that you drew or read is taken as known. The estimate then comes from a regression on the optimal
    adjustment set, or, if there is none, from instruments. Its kind matters: ``x -> y`` rules out confounding
    in a DAG or CPDAG, but in a MAG or PAG only if the edge is visible.

    The graph of `search`, `fci` or `rfci` remembers that it is uncertain. The interval then spans all the
    plausible graphs, and is never the single point 0 unless the `Knowledge` says so.

    Effects are assumed to be linear. The noise may be unequal and far from Gaussian, since the standard
    errors are robust wherever there are rows.

    Parameters
    ----------
    graph : Graph
        A DAG, CPDAG, MAG or PAG.
    data : array, frame, Covariance or Prepared
        A row for each observation. A covariate may be nominal; `x` and `y` are numeric or have two levels.
    x, y : label
        The cause and the outcome.
    level : float, default 0.95
        The confidence level of the interval.
    **shared
        The options of `prepare`; by default those with which the graph was learned, if it was. With
        ``groups=`` the standard errors are clustered.

    Returns
    -------
    Effect
        Where the effect is not identified, its ``readings`` and ``range`` give the possible ones.

    See Also
    --------
    independence_tests : Whether the data contradict the graph.
    Graph.optimal_adjustment_set, Graph.instruments : What is used.

    Examples
    --------
    >>> import ancestral as an
    >>> graph = an.Graph("max -> min, cloud -> min, min -> wind", kind="mag")
    >>> round(an.effect(graph, an.datasets.moth(), "min", "wind").estimate, 3)
    0.142
    >>> an.effect(graph, an.datasets.moth(), "cloud", "min").identified
    False
    """
    check_probability("level", level)
    checked_graph(graph)
    x, y = (graph.nodes[v] for v in positions(graph, [x, y]))
    if x == y:
        raise GraphError(f"the cause and the outcome are both {x!r}; name two different vertices")
    if isinstance(data, Oracle):
        raise DataError("an Oracle has no numbers; pass rows or a Covariance")
    if (uncertainty := uncertainty_of(graph)) is not None:
        return learned_effect(uncertainty, Query(prepare_for(graph, data, **shared), x, y, level))

    def columns(labels: Sequence[Label]) -> Prepared:
        if preparation_of(graph)[0] is not None:
            return prepare_for(graph, data, **shared)
        return enter(data, Options(**shared), Job(()), LINEAR, for_model=True, only=labels)

    return drawn_effect(graph, columns, x, y, level)
