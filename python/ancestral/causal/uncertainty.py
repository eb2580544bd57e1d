"""What the graph of `search`, `fci` or `rfci` remembers, so that `effect` can go over its rivals.

A pickle holds it as plain data. Those of version 0.2.0 hold the objects, under the names that they still
have.
"""

from __future__ import annotations

from typing import Any

from ..errors import GraphError
from ..graphs.graph import Graph
from ..graphs.origin import set_uncertainty, uncertainty_of
from ..models.effects.plausible import Uncertainty
from .effect_result import ListedGraphs
from .fci_runs import ResampledGraphs
from .knowledge import Knowledge


def uncertainty_for(graph: Graph) -> Uncertainty | None:
    """None for a graph that was drawn."""
    found: Uncertainty | dict[str, Any] | None = uncertainty_of(graph)
    if not isinstance(found, dict):
        return found
    if not found:
        raise GraphError(
            "this graph was learned, and its file lacks the rival graphs that an interval must span; learn "
            "it again from the data, or take it as certain with known=True"
        )
    knowledge = None if found["knowledge"] is None else Knowledge(**found["knowledge"])
    if "listed" in found:
        revived = Uncertainty(knowledge, ListedGraphs.from_plain(found["listed"]))
    else:
        revived = Uncertainty(knowledge, ResampledGraphs.from_plain(found["resampled"], knowledge))
    set_uncertainty(graph, revived)
    return revived
