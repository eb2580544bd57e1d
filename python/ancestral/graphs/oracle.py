"""A graph in the place of data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, combinations

from .._core import calculus
from ..errors import GraphError
from ..labels import Label
from ..runtime import afford
from .graph import Graph
from .kinds import Kind


@dataclass(frozen=True)
class Oracle:
    """Answers a learner's independence tests by m-separation in `graph`.

    Its variables are the vertices that are neither latent nor selected, and every test conditions on the
    selected ones.

    Parameters
    ----------
    graph : Graph
        Of any kind but a skeleton.

    See Also
    --------
    fci, rfci, skeleton, upc : They take one in place of data.

    Examples
    --------
    >>> import ancestral as an
    >>> an.fci(an.Oracle(an.Graph("a <- u -> b", latent="u"))).graph
    Graph('a o-o b', kind='pag')
    """

    graph: Graph

    def __post_init__(self) -> None:
        if not isinstance(self.graph, Graph):
            raise GraphError(f"an Oracle takes a Graph, not {type(self.graph).__name__}")
        self.graph.m_separated((), ())  # refuses a graph that has no separations

    @property
    def names(self) -> tuple[Label, ...]:
        """The observed vertices, in the graph's order."""
        hidden = self.graph.latent | self.graph.selected
        return tuple(label for label in self.graph.nodes if label not in hidden)

    def _numbered(self, labels: Sequence[Label]) -> tuple[calculus.NativeGraph, list[int], list[int]]:
        """The graph to query, the vertex of each label in it, and the selected vertices."""
        return self.graph._separable, self.graph._vertices(labels), self.graph._vertices(self.graph.selected)

    def _concentration_graph(self) -> Graph:
        """Given all others, two vertices are dependent if a path of colliders joins them in the MAG."""
        mag = self.graph._projection(self.graph._member, None, None)
        families = [{*members, *mag.parents(members)} for members in mag.districts()]
        pairs = sum(len(family) ** 2 for family in families) / 2
        afford(100 * pairs, "the concentration graph", "use a graph with fewer parents and spouses")
        married = ((a, "--", b) for family in families for a, b in combinations(family, 2))
        lines = (edge for edge in mag.edges if edge[1] == "--")
        return Graph(chain(married, lines), mag.nodes, kind=Kind.UNDIRECTED)
