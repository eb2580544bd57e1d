"""How the data of a learned graph were prepared. It is no part of the graph's equality."""

from __future__ import annotations

from typing import Any

from .graph import Graph


def preparation_of(graph: Graph) -> tuple[dict[str, Any] | None, Any]:
    """The options, or None for a graph that was drawn; and the plan, which a pickle does not keep."""
    return graph._learned_with, graph._plan


def set_preparation(graph: Graph, options: dict[str, Any], plan: Any) -> None:
    """For a graph that was just made."""
    graph._learned_with, graph._plan = options, plan
