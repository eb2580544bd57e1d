"""The one graph class."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..labels import Label
from .adjacencies import Adjacencies
from .adjustment import Adjustment
from .relations import Relations

if TYPE_CHECKING:
    from os import PathLike


class Graph(Relations, Adjustment, Adjacencies):
    """A DAG, an undirected graph, a MAG, a PAG, a CPDAG or a skeleton. It is immutable and hashable.

    Parameters
    ----------
    edges
        Triples such as ``("a", "->", "b")``, or text such as ``"a -> b, b <-> c"``, whose labels are
        always strings. The symbols are ``->``, ``<->``, ``--``, ``o->``, ``o-o``, ``--o`` and their
        mirror images.
    nodes
        Vertices that come first, in this order. They need have no edge.
    latent
        Vertices that are not observed.
    selected
        Vertices that every query conditions on.
    kind
        ``"dag"``, ``"undirected"``, ``"mag"``, ``"pag"``, ``"cpdag"`` or ``"skeleton"``. By default it is
        the first of these that fits the edges.

    Examples
    --------
    >>> graph = Graph("a -> b, c -> b, c <-> d")
    >>> graph.kind, sorted(graph.parents("b"))
    ('mag', ['a', 'c'])
    """

    def write(self, path: str | PathLike[str], format: str | None = None) -> None:
        """Write the graph to a file, in the format that its suffix implies unless one is named."""
        from ..files.graphs import write_graph

        write_graph(self, path, format=format)

    def to_matrix(self, coding: str) -> Any:
        """The matrix in a coding: ``"pcalg"``, ``"ggm"``, ``"causal-learn"`` or ``"adjacency"``."""
        from ..files.matrices import to_matrix

        return to_matrix(self, coding)

    @staticmethod
    def from_matrix(
        m: Any, coding: str, *, names: Sequence[Label] | None = None, kind: str | None = None
    ) -> Graph:
        """The graph of a matrix in one of the codings of `to_matrix`."""
        from ..files.matrices import from_matrix

        return from_matrix(m, coding, names=names, kind=kind)

    def to_sparse(self) -> Any:
        """The adjacency matrix as a SciPy sparse array, in the order of `nodes`."""
        from ..files.matrices import to_sparse

        return to_sparse(self)

    def to_networkx(self) -> Any:
        """The graph as a networkx graph."""
        from ..files.networkx import to_networkx

        return to_networkx(self)

    @staticmethod
    def from_networkx(graph: Any, *, kind: str | None = None) -> Graph:
        """The graph of a networkx graph."""
        from ..files.networkx import from_networkx

        return from_networkx(graph, kind=kind)

    def plot(self, **options: Any) -> Any:
        """Draw the graph with matplotlib. The options are those of `ancestral.plots.plot_graph`."""
        from ..plots import plot_graph

        return plot_graph(self, **options)

    def _repr_svg_(self) -> str | None:
        from ..plots import graph_svg

        return graph_svg(self)
