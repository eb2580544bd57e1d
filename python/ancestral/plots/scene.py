"""What a picture shows, before it has a layout."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ..graphs.graph import Graph
from ..labels import Label

# Told apart with any kind of color vision.
INK, FAINT, WARM, COOL = "#30343b", "#a6abb3", "#d55e00", "#0072b2"


class Stroke(NamedTuple):
    """How an edge is drawn."""

    color: str = INK
    width: float = 1.1
    dashed: bool = False
    text: str = ""


@dataclass
class Scene:
    """A graph, the strokes of its edges by their two ends, and what the strokes mean."""

    graph: Graph
    strokes: dict[frozenset[Label], Stroke] = field(default_factory=dict)
    legend: dict[str, Stroke] = field(default_factory=dict)
    chosen: frozenset[Label] = frozenset()
    caption: str = ""

    def edge_strokes(self) -> list[Stroke]:
        """A stroke for each of the graph's edges, in their order."""
        plain = Stroke()
        return [self.strokes.get(frozenset((a, b)), plain) for a, _, b in self.graph.edges]
