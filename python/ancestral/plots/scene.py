"""What a picture shows, before it has a layout."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..graphs.core import edge_arrays, from_arrays
from ..graphs.evidence import Evidence
from ..graphs.graph import Graph
from ..labels import Label

Points: TypeAlias = NDArray[np.float64]

# Told apart with any kind of color vision.
INK, FAINT, WARM, COOL = "#30343b", "#a6abb3", "#d55e00", "#0072b2"
PLAIN_FILL = "#eef1f5"


class Stroke(NamedTuple):
    """How an edge is drawn.

    Attributes
    ----------
    size
        On any scale from 0 up, or NaN where edges are not weighted. A weak edge is long, thin and pale.
    rank
        Lower for a stronger edge, or NaN where none is stronger than another.
    """

    color: str = INK
    size: float = np.nan
    dashed: bool = False
    text: str = ""
    rank: float = np.nan


def strokes_of(graph: Graph, **columns: Any) -> pd.DataFrame:
    """A row of `Stroke` for each edge. The fields that are not given have their defaults."""
    return pd.DataFrame(Stroke()._asdict() | columns, index=pd.RangeIndex(graph.edge_count))


@dataclass(frozen=True)
class Scene:
    """A graph and its look. The frames have a row for each edge, or each vertex, in the graph's order.

    Attributes
    ----------
    strokes
        The fields of `Stroke`.
    legend, key
        What the strokes mean, and the fills.
    evidence, variables
        What a page tells of an edge or a vertex under the pointer.
    vertices
        Each vertex's ``module`` and ``module_size`` in the whole graph, and its ``fill``.
    chosen
        The vertices to point out.
    """

    graph: Graph
    strokes: pd.DataFrame
    legend: dict[str, Stroke] = field(default_factory=dict)
    evidence: Evidence = field(default_factory=dict)
    key: dict[str, str] = field(default_factory=dict)
    variables: pd.DataFrame = field(default_factory=pd.DataFrame)
    vertices: pd.DataFrame = field(default_factory=pd.DataFrame)
    chosen: frozenset[Label] = frozenset()
    captions: tuple[str, ...] = ()

    @property
    def sizes(self) -> Points:
        """The strokes' sizes from 0 to 1. A few huge ones pale no others, and equal ones are middling."""
        sizes = self.strokes["size"].to_numpy(float)
        if np.isnan(sizes).all():
            return sizes
        middle, high = np.quantile(sizes, [0.5, 0.99])
        return np.asarray((sizes / (max(high, 1.8 * middle) or 1)).clip(max=1))

    @property
    def weights(self) -> Points:
        """How hard each edge pulls its ends together: over 0, and at most 1."""
        return np.nan_to_num(self.sizes, nan=1).clip(0.02)

    @property
    def strengths(self) -> Points:
        """For each vertex, the sum of `weights`."""
        a, b, _, _ = edge_arrays(self.graph)
        return np.bincount(np.concatenate([a, b]), np.tile(self.weights, 2), len(self.graph.nodes)).astype(
            float
        )

    def with_edges(self, kept: NDArray[np.bool_]) -> Scene:
        """The scene with all vertices and some of the edges."""
        whole = self.graph
        a, b, at_a, at_b = (array[kept] for array in edge_arrays(whole))
        graph = from_arrays(whole.nodes, a, b, at_a, at_b, whole.kind)
        if whole.latent or whole.selected:
            graph = Graph(graph.edges, whole.nodes, whole.latent, whole.selected, whole.kind)
        return replace(self, graph=graph, strokes=self.strokes[kept], evidence=self._evidence_of(kept))

    def with_vertices(self, labels: frozenset[Label]) -> Scene:
        """The scene on some vertices, with the edges among them."""
        kept = np.array([label in labels for label in self.graph.nodes], bool)
        a, b, _, _ = edge_arrays(self.graph)
        return replace(
            self,
            graph=self.graph.subgraph(labels),
            strokes=self.strokes[kept[a] & kept[b]],
            evidence=self._evidence_of(kept[a] & kept[b]),
            variables=self.variables[kept],
            vertices=self.vertices[kept],
        )

    def _evidence_of(self, edges: NDArray[np.bool_]) -> Evidence:
        return {name: column[edges] for name, column in self.evidence.items()}

    def captioned(self, caption: str) -> Scene:
        """The scene with one more remark under it."""
        return replace(self, captions=(*self.captions, caption))
