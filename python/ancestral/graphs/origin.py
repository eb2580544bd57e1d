"""How a learned graph's data were prepared, and how uncertain it is. Neither is part of its equality."""

from __future__ import annotations

from typing import Any

from .graph import Graph
from .plain import revived


def preparation_of(graph: Graph) -> tuple[dict[str, Any] | None, Any]:
    """The options, or None for a graph that was drawn; and the plan, which a pickle does not keep."""
    return revived(graph._learned_with), graph._plan


def set_preparation(graph: Graph, options: dict[str, Any], plan: Any) -> None:
    """For a graph that was just made."""
    graph._learned_with, graph._plan = options, plan


def uncertainty_of(graph: Graph) -> Any:
    """What `effect` needs to go over the graph's plausible rivals; None if the graph is taken as known.

    It is a dict in a graph from a pickle, and an empty one if a file said only that the graph was learned.
    """
    return graph._uncertainty


def set_uncertainty(graph: Graph, uncertainty: Any) -> None:
    """For a graph that was just made. `uncertainty` is a plain dict, or has a method `plain` for one."""
    graph._uncertainty = uncertainty


def mark_learned(graph: Graph, *, from_regimes: bool) -> None:
    """For a graph whose file says that it was learned, and holds neither its rivals nor its regimes."""
    graph._uncertainty = {}
    if from_regimes:
        graph._regimes = {"names": (), "codes": (), "targets": (), "reached": ()}


def regimes_of(graph: Graph) -> dict[str, Any] | None:
    """The fields of the `Regimes` that the graph was learned from, if it was."""
    return graph._regimes


def set_regimes(graph: Graph, regimes: dict[str, Any]) -> None:
    """For a graph that was just made."""
    graph._regimes = regimes
