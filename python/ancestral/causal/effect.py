"""The entry point for effects."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

from ..errors import DataError, GraphError
from ..graphs.core import positions
from ..graphs.graph import Graph
from ..graphs.oracle import Oracle
from ..graphs.origin import preparation_of
from ..labels import Label
from ..models.effects import Effect
from ..models.effects.drawn import drawn_effect
from ..models.effects.experiments import experimental_effect, within_regimes
from ..models.effects.plausible import learned_effect
from ..models.effects.readings import Query
from ..models.layout import checked_graph
from ..models.regimes import regimes_for
from ..options import check_probability
from ..preparation.options import LINEAR, Options, SharedOptions
from ..preparation.prepare import enter, prepare_for
from ..preparation.prepared import Prepared
from ..results.result import Result
from ..runtime import Job
from .uncertainty import uncertainty_for


def effect(
    graph: Graph | Result,
    data: Any = None,
    x: Label | None = None,
    y: Label | None = None,
    *,
    level: float = 0.95,
    known: bool = False,
    regimes: Any = None,
    targets: Mapping[Any, Any] | None = None,
    **shared: Unpack[SharedOptions],
) -> Effect:
    """The total causal effect of `x` on `y`, in their own units.

    A graph that you drew is taken as known. The estimate then comes from a regression on the optimal
    adjustment set, or, if there is none, from instruments. Its kind matters: ``x -> y`` rules out confounding
    in a DAG or CPDAG, but in a MAG or PAG only if the edge is visible.

    The graph of `search`, `fci` or `rfci` remembers that it is uncertain. The interval then spans all the
    plausible graphs, and is never the single point 0 unless the `Knowledge` says so. A file keeps only the
    fact that a graph was learned, so such a graph needs ``known=True``.

    Effects are assumed to be linear. The noise may be unequal and far from Gaussian, since the standard
    errors are robust wherever there are rows.

    Parameters
    ----------
    graph : Graph or result of a learner
        A DAG, CPDAG, MAG or PAG.
    data : array, frame, Covariance or Prepared
        A row for each observation. A covariate may be nominal; `x` and `y` are numeric or have two levels.
        For a result the default is its own data, and ``effect(result, x, y)`` will do.
    x, y : label
        The cause and the outcome.
    level : float, default 0.95
        The confidence level of the interval.
    known : bool, default False
        Take a learned graph as certain, as if it had been drawn. The interval then ignores the search.
    regimes, targets : optional
        For rows that were pooled from experiments, as in `fit`.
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
    if isinstance(graph, Result):
        if y is None and x is not None:
            data, x, y = None, data, x
        data = graph.data if data is None else data
    graph = checked_graph(graph.graph if isinstance(graph, Result) else graph)
    if data is None or x is None or y is None:
        raise DataError(
            "an effect needs a graph, data, a cause and an outcome; or a result, a cause and an outcome"
        )
    x, y = (graph.nodes[v] for v in positions(graph, [x, y]))
    if x == y:
        raise GraphError(f"the cause and the outcome are both {x!r}; name two different vertices")
    if isinstance(data, Oracle):
        raise DataError("an Oracle has no numbers; pass rows or a Covariance")
    uncertainty = None if known else uncertainty_for(graph)
    data, pooled = regimes_for(graph, data, regimes, targets)
    is_learned = uncertainty is not None or preparation_of(graph)[0] is not None
    whole = prepare_for(graph, data, **shared) if is_learned else None
    read: list[Prepared] = []

    def query(labels: Sequence[Label]) -> Query:
        read.append(whole or enter(data, Options(**shared), Job(()), LINEAR, for_model=True, only=labels))
        return Query(read[-1], x, y, level)

    def ask(labels: Sequence[Label]) -> Query:
        return query(labels) if pooled is None else within_regimes(query(labels), graph, pooled)

    experiment = None if pooled is None else experimental_effect(query([x, y]), pooled)
    try:
        found = (
            drawn_effect(graph, x, y, ask)
            if uncertainty is None
            else learned_effect(uncertainty, ask([x, y]))
        )
    except DataError:
        if experiment is None:
            raise
        found = experiment
    # A regression on all the rows is more precise, and a certain 0 is the user's own statement.
    if experiment is not None and found.adjustment_set is None and found.interval != (0, 0):
        found = experiment
    units = tuple(filter(None, (_unit(label, read[-1].levels(label)) for label in (x, y))))
    return replace(found, units=units, notes=read[-1].notes)


def _unit(label: Label, levels: Sequence[object]) -> str | None:
    if len(levels) == 2:
        return f"One unit of {label!r} is the change from its baseline {levels[0]!r} to {levels[1]!r}."
    if levels:
        return f"One unit of {label!r} is one step up its levels, from {levels[0]!r} towards {levels[-1]!r}."
    return None
