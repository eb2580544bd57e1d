"""An effect over the graphs that a learner finds plausible."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from ..._core import calculus
from ...errors import DataError
from ...graphs.core import pair_positions, to_core_with_circles
from ...graphs.graph import Graph
from ...graphs.origin import set_uncertainty
from ...labels import Label
from ...preparation.prepared import Prepared
from .readings import EFFECT, NO_EFFECT, UNKNOWN, Mixture, PlausibleGraph, Query, Readings
from .regression import UnfitRegression
from .result import Effect, Reading

if TYPE_CHECKING:
    from ...causal.knowledge import Knowledge

# The support that it takes to say that no effect was found.
_SURELY_NONE = 0.9


class Uncertainty(NamedTuple):
    """What a learned graph remembers, in its pickles too: the knowledge, and how to get its rivals."""

    knowledge: Knowledge | None
    plausible: Callable[[Prepared], Sequence[PlausibleGraph]]


def remember_plausible(
    graph: Graph, knowledge: Knowledge | None, plausible: Callable[[Prepared], Sequence[PlausibleGraph]]
) -> None:
    """Make `effect` on a graph that was just learned go over the plausible ones.

    The first of these is the learned graph itself, whatever its weight.
    """
    set_uncertainty(graph, Uncertainty(knowledge, plausible))


def learned_effect(uncertainty: Uncertainty, query: Query) -> Effect:
    """The interval is that of the mixture of all readings, and the estimate the median of their slopes.

    The effect counts as identified if the learned graph identifies it, and the readings agree with that graph
    on whether there is one.
    """
    data, x, y, level, _ = query
    knowledge = uncertainty.knowledge
    if knowledge is not None and knowledge.rules_out(x, y):
        return no_effect(query, "the knowledge rules it out")
    query.slope(())  # refuses an x or y that has no unit
    graphs = uncertainty.plausible(data)
    best = graphs[0].graph
    cause, outcome = (_learned_as(label, best, data) for label in (x, y))
    if cause == outcome:
        raise DataError(f"{x!r} and {y!r} are copies of one variable, so the data cannot tell them apart")
    query = query._replace(always=tuple(label for label in data.nominal if label not in best.nodes))
    is_exogenous = knowledge is not None and (x in knowledge.exogenous or cause in knowledge.exogenous)
    readings = Readings(graphs, cause, outcome, query, is_exogenous=is_exogenous)

    verdict = readings.verdict_of_first
    reason = "the learned graph leaves it open" if verdict is None else "the plausible graphs disagree"
    found = Effect(x, y, False, reason, level=level, readings=readings.all)
    if readings.support(UNKNOWN) >= 0.5:
        return found
    mixture = Mixture(readings)
    low, high = mixture.interval(level)
    if mixture.at_zero >= 0.5:
        missed = _if_missed(best, cause, outcome, query)
        low, high = min(low, missed[0]), max(high, missed[1])
    found = replace(found, interval=(low, high))
    if readings.slopes:
        found = replace(found, interval_if_cause=mixture.slopes_interval(level))
    if verdict == NO_EFFECT and mixture.at_zero >= _SURELY_NONE:
        reason = "nearly all the plausible graphs have no causal path"
        return replace(found, identified=True, reason=reason, estimate=0.0)
    if verdict != EFFECT or mixture.at_zero >= 0.5:
        return found
    regressions = [reading for reading in readings.all if reading.adjustment_set is not None]
    leading = max(regressions, key=lambda reading: (reading.verdict == EFFECT, reading.support))
    return replace(
        found,
        identified=True,
        reason="over the plausible graphs",
        adjustment_set=leading.adjustment_set,
        estimate=mixture.median_slope,
        standard_error=mixture.deviation,
        p_value=mixture.p_value,
    )


def no_effect(query: Query, reason: str) -> Effect:
    """A certain 0, which only the user's own statements can give."""
    data, x, y, level, _ = query
    data.own_units([x, y])  # refuses data that lack them
    readings = (Reading(NO_EFFECT, 1.0, None, 0.0, (0.0, 0.0)),)
    return Effect(
        x,
        y,
        identified=True,
        reason=reason,
        estimate=0.0,
        standard_error=0.0,
        interval=(0.0, 0.0),
        p_value=1.0,
        level=level,
        readings=readings,
    )


def _if_missed(graph: Graph, cause: Label, outcome: Label, query: Query) -> tuple[float, float]:
    """The interval of the effect if the learner had missed a path, or directed it wrongly."""
    others = calculus.other_causes(to_core_with_circles(graph), *pair_positions(graph, cause, outcome))
    try:
        return query.slope(graph.nodes[v] for v in others).interval
    except UnfitRegression:
        return -math.inf, math.inf


def _learned_as(label: Label, graph: Graph, data: Prepared) -> Label:
    """The vertex that stands for a column, which may be a copy of another."""
    if label in graph.nodes:
        return label
    vertex = data.variables.vertex(label)
    if vertex is None or data.variables.labels[vertex] not in graph.nodes:
        raise DataError(f"{label!r} was set aside when the graph was learned; the result's notes say why")
    return data.variables.labels[vertex]
