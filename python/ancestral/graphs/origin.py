"""How a learned graph's data were prepared, and how uncertain it is. Neither is part of its equality."""

from __future__ import annotations

from typing import Any

from .graph import Graph


def preparation_of(graph: Graph) -> tuple[dict[str, Any] | None, Any]:
    """The options, or None for a graph that was drawn; and the plan, which a pickle does not keep."""
    return graph._learned_with, graph._plan


def set_preparation(graph: Graph, options: dict[str, Any], plan: Any) -> None:
    """For a graph that was just made."""
    graph._learned_with, graph._plan = options, plan


def uncertainty_of(graph: Graph) -> Any:
    """What `effect` needs to go over the graph's plausible rivals; None if the graph is taken as known."""
    return graph._uncertainty


def set_uncertainty(graph: Graph, uncertainty: Any) -> None:
    """For a graph that was just made."""
    graph._uncertainty = uncertainty
