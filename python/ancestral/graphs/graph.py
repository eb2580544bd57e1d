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
    edges : str or iterable of triples, optional
        Triples such as ``("a", "->", "b")``, or text such as ``"a -> b, b <-> c"``, whose labels are
        always strings. The symbols are ``->``, ``<->``, ``--``, ``o->``, ``o-o``, ``--o`` and their
        mirror images. A pair has at most one edge.
    nodes : label or iterable of labels, optional
        Vertices that come first, in this order. They need have no edge. A label is a string or an integer.
    latent : label or iterable of labels, optional
        Vertices that are not observed.
    selected : label or iterable of labels, optional
        Vertices that every query conditions on.
    kind : {"dag", "undirected", "mag", "pag", "cpdag", "skeleton"}, optional
        How the edges are read. By default it is the first of these that fits them.

    See Also
    --------
    read_graph : From a file.
    effect, fit, independence_tests : A graph with data.

    Examples
    --------
    >>> import ancestral as an
    >>> graph = an.Graph("a -> b, c -> b, c <-> d")
    >>> graph.kind, sorted(graph.parents("b"))
    ('mag', ['a', 'c'])
    """

    def write(self, path: str | PathLike[str], format: str | None = None) -> None:
        """Write the graph to a file, in the format that its suffix implies unless one is named.

        Parameters
        ----------
        path : str or path
            The file is written whole or not at all.
        format : str, optional
            One of those of `read_graph`.

        See Also
        --------
        read_graph

        Examples
        --------
        >>> import ancestral as an
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "graph.graphml")
        ...     an.Graph("a -> b").write(path)
        ...     an.read_graph(path)
        Graph('a -> b', kind='dag')
        """
        from ..files.graphs import write_graph

        write_graph(self, path, format=format)

    def to_matrix(self, coding: str) -> Any:
        """The graph as a matrix in another tool's coding.

        Parameters
        ----------
        coding : {"pcalg", "ggm", "causal-learn", "adjacency"}
            Whose numbers stand for the marks.

        Returns
        -------
        pandas.DataFrame
            Small integers, with the vertices on both axes.

        See Also
        --------
        from_matrix, to_sparse

        Examples
        --------
        >>> import ancestral as an
        >>> an.Graph("a -> b").to_matrix("adjacency").to_numpy().tolist()
        [[0, 1], [0, 0]]
        """
        from ..files.matrices import to_matrix

        return to_matrix(self, coding)

    @staticmethod
    def from_matrix(
        m: Any, coding: str, *, names: Sequence[Label] | None = None, kind: str | None = None
    ) -> Graph:
        """The graph of a matrix in one of the codings of `to_matrix`.

        Parameters
        ----------
        m : array, frame or sparse matrix
            Square.
        coding : {"pcalg", "ggm", "causal-learn", "adjacency"}
            Whose numbers stand for the marks.
        names : sequence of labels, optional
            By default those of the frame, or else 0, 1, ...
        kind : str, optional
            As for `Graph`. By default arrows alone are read as a MAG, which claims less than a DAG.

        Returns
        -------
        Graph

        Examples
        --------
        >>> import ancestral as an
        >>> an.Graph.from_matrix([[0, 1], [0, 0]], "adjacency", names="ab", kind="dag")
        Graph('a -> b', kind='dag')
        """
        from ..files.matrices import from_matrix

        return from_matrix(m, coding, names=names, kind=kind)

    def to_sparse(self) -> Any:
        """The adjacency matrix as a SciPy sparse array, in the order of `nodes`.

        Returns
        -------
        scipy.sparse.csr_array
            A one at [a, b] for ``a -> b``, and at [b, a] too for any other edge.

        Examples
        --------
        >>> import ancestral as an
        >>> an.Graph("a -> b -- c").to_sparse().nnz
        3
        """
        from ..files.matrices import to_sparse

        return to_sparse(self)

    def to_networkx(self) -> Any:
        """The graph as a networkx graph.

        Returns
        -------
        networkx.Graph or networkx.DiGraph
            The first if the kind is undirected. Each edge has its symbol in the attribute ``"edge"``.

        Examples
        --------
        >>> import ancestral as an
        >>> list(an.Graph("a <-> b").to_networkx().edges(data="edge"))
        [('a', 'b', '<->')]
        """
        from ..files.networkx import to_networkx

        return to_networkx(self)

    @staticmethod
    def from_networkx(graph: Any, *, kind: str | None = None) -> Graph:
        """The graph of a networkx graph.

        Parameters
        ----------
        graph : networkx.Graph or networkx.DiGraph
            An edge with no ``"edge"`` attribute is ``->`` if the graph is directed, and otherwise ``--``.
        kind : str, optional
            As for `Graph`. By default arrows alone are read as a MAG, which claims less than a DAG.

        Returns
        -------
        Graph

        Examples
        --------
        >>> import ancestral as an
        >>> import networkx as nx
        >>> an.Graph.from_networkx(nx.DiGraph([("a", "b")]), kind="dag")
        Graph('a -> b', kind='dag')
        """
        from ..files.networkx import from_networkx

        return from_networkx(graph, kind=kind)

    def plot(self, **options: Any) -> Any:
        """Draw the graph.

        Parameters
        ----------
        **options
            Those of `ancestral.plots.plot_graph`, such as ``path=``, ``truth=`` and ``around=``.

        Returns
        -------
        matplotlib.axes.Axes or None
            None for an HTML page.

        Examples
        --------
        >>> import ancestral as an
        >>> axes = an.Graph("a -> b <-> c").plot()
        """
        from ..plots import plot_graph

        return plot_graph(self, **options)

    def _repr_svg_(self) -> str | None:
        from ..plots import graph_svg

        return graph_svg(self)
