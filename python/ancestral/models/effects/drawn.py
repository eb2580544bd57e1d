"""An effect on a graph that is taken as known."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from ...errors import DataError, listing
from ...graphs.graph import Graph
from ...labels import Label
from ...preparation.prepared import Prepared
from .plausible import no_effect
from .readings import EFFECT, PlausibleGraph, Query, Readings, in_order
from .regression import Slope, instrumented_slope
from .result import Effect, Reading


def drawn_effect(
    graph: Graph, columns: Callable[[Sequence[Label]], Prepared], x: Label, y: Label, level: float
) -> Effect:
    """By adjustment if that is possible, or else by instruments. `columns` prepares some of the data."""

    def query(others: Iterable[Label]) -> Query:
        return Query(columns([x, y, *in_order(others)]), x, y, level)

    optimal = graph.optimal_adjustment_set(x, y)
    if y not in graph.possible_descendants(x):
        return no_effect(query(()), "the graph has no causal path")
    if optimal is not None:
        try:
            return _adjusted(query(optimal), optimal)
        except DataError:
            # A minimal set asks for fewer rows and columns.
            minimal = graph.adjustment_set(x, y) or frozenset()
            return _adjusted(query(minimal), minimal)
    if instruments := graph.instruments(x, y):
        given = min((instruments[z] for z in in_order(instruments)), key=len)
        used = in_order(z for z in instruments if instruments[z] == given)
        asked = query([*given, *used])
        slope = instrumented_slope(asked.data, x, y, in_order(given), used, level)
        reason = f"instrumented by {listing(used)}"
        if given:
            reason += f" and adjusted for {listing(in_order(given))}"
        return replace(_identified(asked, given, slope, reason), instruments=frozenset(used))

    reason = "no observed covariates block every path that may be confounded, and there is no instrument"
    query(()).data.own_units([x, y])  # refuses data that lack them
    found = Effect(x, y, False, reason, level=level)
    if graph.latent or graph.selected:
        return found
    try:
        asked = query(graph.possible_ancestors([x, y]) - {x, y})
    except DataError:
        return found  # the data lack columns that the readings would adjust for
    readings = Readings([PlausibleGraph(graph, graph.representative(), 1)], x, y, asked)
    return replace(found, readings=readings.all)


def _adjusted(query: Query, given: frozenset[Label]) -> Effect:
    reason = f"adjusted for {listing(in_order(given))}" if given else "with no adjustment needed"
    return _identified(query, given, query.slope(given), reason)


def _identified(query: Query, given: frozenset[Label], slope: Slope, reason: str) -> Effect:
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
