"""An effect over the graphs that a learner finds plausible."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from ..._core import calculus
from ...errors import DataError, listing
from ...graphs.core import pair_positions, to_core_with_circles
from ...graphs.graph import Graph
from ...graphs.origin import set_uncertainty
from ...labels import Label
from ...preparation.prepared import Prepared
from .readings import EFFECT, NO_EFFECT, UNKNOWN, Mixture, PlausibleGraph, Query, Readings, in_order
from .regression import Slope, UnfitRegression
from .result import Effect, Reading

if TYPE_CHECKING:
    from ...causal.knowledge import Knowledge

# The support that it takes to say that no effect was found.
_SURELY_NONE = 0.9


class Rivals(Protocol):
    """The graphs that a learner finds plausible. The first is the learned graph, whatever its weight."""

    def __call__(self, data: Prepared) -> Sequence[PlausibleGraph]: ...

    def plain(self) -> dict[str, Any]:
        """For a pickle, under a key that names the kind."""


class Uncertainty(NamedTuple):
    """What a learned graph remembers, in its pickles too: the knowledge, and how to get its rivals."""

    knowledge: Knowledge | None
    plausible: Rivals

    def plain(self) -> dict[str, Any]:
        return {
            "knowledge": None if self.knowledge is None else vars(self.knowledge)
        } | self.plausible.plain()


def remember_plausible(graph: Graph, knowledge: Knowledge | None, plausible: Rivals) -> None:
    """Make `effect` on a graph that was just learned go over the plausible ones."""
    set_uncertainty(graph, Uncertainty(knowledge, plausible))


def learned_effect(uncertainty: Uncertainty, query: Query) -> Effect:
    """The interval is that of the mixture of all readings, and the estimate the median of their slopes.

    The effect counts as identified if the learned graph identifies it, and the readings agree with that graph
    on whether there is one.
    """
    data, x, y, level, *_ = query
    knowledge = uncertainty.knowledge
    if knowledge is not None and knowledge.rules_out(x, y):
        return no_effect(query, "the knowledge rules it out")
    if knowledge is not None and knowledge.exogenous and x in _with_copies(knowledge.exogenous, data):
        return _randomized(query, {*knowledge.exogenous} - _with_copies([x], data) - {y})
    query.slope(())  # refuses an x or y that has no unit
    graphs = uncertainty.plausible(data)
    best = graphs[0].graph
    cause, outcome = (_learned_as(label, best, data) for label in (x, y))
    if cause == outcome:
        raise DataError(f"{x!r} and {y!r} are copies of one variable, so the data cannot tell them apart")
    query = query._replace(always=tuple(label for label in data.nominal if label not in best.nodes))
    readings = Readings(graphs, cause, outcome, query)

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
    data, x, y, level, *_ = query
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


def identified(query: Query, given: frozenset[Label], slope: Slope, reason: str) -> Effect:
    """An effect that one regression gives."""
    return Effect(
        query.x,
        query.y,
        identified=True,
        reason=reason,
        adjustment_set=given,
        estimate=slope.estimate,
        standard_error=slope.standard_error,
        interval=slope.interval,
        p_value=slope.p_value,
        level=query.level,
        readings=(Reading(EFFECT, 1.0, given, slope.estimate, slope.interval),),
        interval_if_cause=slope.interval,
    )


def _randomized(query: Query, others: set[Label]) -> Effect:
    """Nothing confounds an exogenous x, so the graph has no say. The `others` are no effects of it."""
    for given in query.covariates(others), frozenset():
        try:
            slope = query.slope(given)
            break
        except UnfitRegression:
            if not given:
                raise
    reason = f"by regression, since {query.x!r} is exogenous"
    return identified(
        query, given, slope, reason + (f", adjusted for {listing(in_order(given))}" if given else "")
    )


def _with_copies(labels: Iterable[Label], data: Prepared) -> set[Label]:
    """Those of these columns that the data have, and the columns that repeat them."""
    present = {*labels}.intersection(data.names)
    vertices = {*map(data.variables.vertex, present)} - {None}
    return present | {label for label in data.names if data.variables.vertex(label) in vertices}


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
