"""An effect on a graph that is taken as known."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from ...errors import DataError, listing
from ...graphs.graph import Graph
from ...graphs.kinds import Kind
from ...labels import Label
from .plausible import identified, no_effect
from .readings import PlausibleGraph, Query, Readings, in_order
from .regression import instrumented_slope
from .result import Effect


def drawn_effect(graph: Graph, x: Label, y: Label, ask: Callable[[Sequence[Label]], Query]) -> Effect:
    """By adjustment if that is possible, or else by instruments. `ask` prepares some of the columns."""

    def query(others: Iterable[Label]) -> Query:
        return ask([x, y, *in_order(others)])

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
        slope = instrumented_slope(asked.rows, x, y, in_order(given), used, asked.level)
        reason = f"instrumented by {listing(used)}"
        if given:
            reason += f" and adjusted for {listing(in_order(given))}"
        return replace(identified(asked, given, slope, reason), instruments=frozenset(used))

    reason = "no observed covariates block every path that may be confounded, and there is no instrument"
    if graph.kind == Kind.MAG and graph.is_dag():
        reason += (
            "; in a MAG an arrow may hide a common cause, so if none is hidden give the graph kind='dag'"
        )
    asked = query(())
    asked.data.own_units([x, y])  # refuses data that lack them
    found = Effect(x, y, False, reason, level=asked.level)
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
    return identified(query, given, query.slope(given), reason)
