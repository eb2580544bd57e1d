"""A graph with columns on its edges and its variables: the part of a result that files can hold."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from ..errors import GraphError, listing
from ..graphs.core import edge_arrays, positions
from ..graphs.graph import Graph
from ..graphs.pairs import pair_keys
from ..labels import Label
from ..runtime import Job
from .evidence import Evidence, column_with_role

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from scipy.sparse import csr_array

    from ..files.access import FilePath
    from ..plots.picture import Options
    from .network import Network

_EDGE_COLUMNS = ["source", "edge", "target"]


class AnnotatedGraph:
    """A graph with the evidence for its edges and what is known of its variables.

    Attributes
    ----------
    graph : Graph
        Its nodes are the variables, in column order.
    """

    def __init__(self, graph: Graph, evidence: Evidence, columns: pd.DataFrame | None = None) -> None:
        self.graph = graph
        self._evidence = evidence
        self._columns = columns

    def table(self) -> pd.DataFrame:
        """A row for each edge.

        Returns
        -------
        pandas.DataFrame
            ``source``, ``edge`` and ``target``, then the evidence, which the result's class describes.

        See Also
        --------
        variables : A row for each variable.

        Examples
        --------
        >>> import ancestral as an
        >>> chain = an.Covariance([[1, 0.5, 0.25], [0.5, 1, 0.5], [0.25, 0.5, 1]], n=500, names="abc")
        >>> an.recover(chain).table()[["source", "edge", "target", "partial_correlation"]].round(2)
          source edge target  partial_correlation
        0      a   --      b                 0.45
        1      b   --      c                 0.45
        """
        import pandas as pd

        return pd.DataFrame(list(self.graph.edges), columns=_EDGE_COLUMNS).assign(**self._evidence)

    def variables(
        self, *, resolution: float = 1, threads: int | None = None, progress: bool | None = None
    ) -> pd.DataFrame:
        """A row for each variable: its place in the network, and what was done to its column.

        An edge's weight is its partial correlation (in a `Difference`, the difference), or 1 if the table
        has none. Marks play no part.

        Parameters
        ----------
        resolution : float, default 1
            Higher gives more and smaller modules.
        threads : int, optional
            By default one for each processor.
        progress : bool, optional
            Whether to show a progress bar; by default on a terminal or in a notebook.

        Returns
        -------
        pandas.DataFrame
            Indexed by label, with these columns and then those of ``data.columns``.

            ``module``
                Its community by Leiden's algorithm, in which an edge counts by its size and by how far common
                neighbors bear its sign out. They are numbered from 1, largest first. A variable without an
                edge has 0.
            ``degree``, ``strength``, ``expected_influence``
                The number of its edges, the sum of their weights' sizes, and the sum of the signed weights.
            ``closeness``, ``betweenness``
                With 1 / size as an edge's length: the inverse of its mean distance to the variables that it
                reaches, times their share of all; and the number of pairs whose shortest path it lies on.
                Where a component's variables times its edges pass 20 million, both are estimated from a
                fixed sample of starting points.
            ``pagerank``
                The share of its time that a random walk along the weights spends there, at damping 0.85.

        See Also
        --------
        ancestral.bootstrap : How much these figures change from sample to sample.

        Examples
        --------
        >>> import ancestral as an
        >>> data = an.Model.random(an.Graph("a -- b -- c, x -- y")).sample(500)
        >>> an.recover(data).variables()[["module", "degree", "betweenness"]]
           module  degree  betweenness
        a       1       1          0.0
        b       1       2          1.0
        c       1       1          0.0
        x       2       1          0.0
        y       2       1          0.0
        """
        import pandas as pd

        modules = self._modules(resolution)
        with Job(self.graph.nodes, threads, progress) as job:
            measures = {"module": modules, **self._network.centralities(job)}
        frame = pd.DataFrame(measures, index=pd.Index(list(self.graph.nodes)))
        given = self._given_columns()
        return frame.join(given.drop(columns=frame.columns, errors="ignore"))

    def _given_columns(self) -> pd.DataFrame:
        """The variables' columns that came with the graph, in the order of its nodes."""
        import pandas as pd

        return pd.DataFrame(self._columns).reindex(list(self.graph.nodes))

    def _tiers(self) -> Sequence[Sequence[Label]]:
        """The order in time that the learner was given, which pictures keep."""
        return ()

    def _modules(self, resolution: float = 1) -> NDArray[np.int64]:
        return self._network.modules(resolution)

    @cached_property
    def _network(self) -> Network:
        from .network import Network

        name = column_with_role(self._evidence, "weight")
        a, b, _, _ = edge_arrays(self.graph)
        return Network(self.graph.nodes, a, b, None if name is None else self._evidence[name])

    def write(self, path: FilePath, format: str | None = None) -> None:
        """Write the graph with its `table` and its `variables`, as far as the format can hold them.

        Parameters
        ----------
        path : str or path
            The ending names the format. ``.graphml`` suits Cytoscape and Gephi, and ``.csv`` a spreadsheet.
        format : str, optional
            One of the formats of `ancestral.read_graph`, whatever the ending.

        See Also
        --------
        plot : Pictures, and a page for the browser.

        Examples
        --------
        >>> import pathlib, tempfile, ancestral as an
        >>> result = an.recover(an.datasets.moth())
        >>> path = pathlib.Path(tempfile.mkdtemp()) / "moth.graphml"
        >>> result.write(path)
        >>> an.read_graph(path) == result.graph
        True
        """
        from ..files.graphs import write_graph

        write_graph(self.graph, path, format, table=self.table(), variables=self.variables())

    def to_networkx(self) -> Any:
        """The graph for networkx, with `table` on its edges and `variables` on its nodes.

        Returns
        -------
        networkx.Graph or networkx.DiGraph
            Where edges have a partial correlation, ``weight`` is its size, since the algorithms of networkx
            take no negative weights.

        Examples
        --------
        >>> import ancestral as an
        >>> network = an.recover(an.datasets.moth()).to_networkx()
        >>> network.edges["moth", "wind"]["partial_correlation"] < 0 < network.nodes["moth"]["strength"]
        True
        """
        from ..files.networkx import to_networkx

        table = self.table()
        if name := column_with_role(self._evidence, "weight"):
            table["weight"] = table[name].abs().fillna(0)
        return to_networkx(self.graph, table=table, variables=self.variables())

    def to_sparse(self, weight: str | None = None) -> csr_array[np.float64, tuple[int, int]]:
        """The weighted adjacency matrix, with rows and columns in the order of ``graph.nodes``.

        Parameters
        ----------
        weight : str, optional
            The column of `table` that gives the entries. By default the partial correlation with its sign,
            or 1 if the table has none.

        Returns
        -------
        scipy.sparse.csr_array
            ``a -> b`` stands at [a, b] alone, and any other edge at both [a, b] and [b, a].

        Examples
        --------
        >>> import ancestral as an
        >>> data = an.Covariance([[1, -0.5], [-0.5, 1]], n=100)
        >>> an.recover(data).to_sparse().toarray().round(1).tolist()
        [[0.0, -0.5], [-0.5, 0.0]]
        """
        from ..files.matrices import to_sparse

        if weight is not None and weight not in self._evidence:
            raise GraphError(f"weight must be one of the columns {listing(self._evidence)}, not {weight!r}")
        weight = weight or column_with_role(self._evidence, "weight")
        return to_sparse(self.graph, None if weight is None else self._evidence[weight])

    def plot(self, *, truth: Graph | None = None, **options: Unpack[Options]) -> Axes | None:
        """Draw the graph with its evidence, or write a page for the browser.

        An edge's color is the sign of its partial correlation, and weak edges are thin and pale. Where the
        table has `support`, that is written on the edges, and those under 50% are dashed.

        Parameters
        ----------
        truth : Graph, optional
            Color the edges by how they compare with this graph, and add the missed ones.
        **options
            ``path``, ``color``, ``top``, ``around``, ``radius``, ``tiers``, ``layout``, ``title`` and ``ax``,
            as `ancestral.plots.plot_graph` describes them.

        Returns
        -------
        matplotlib.axes.Axes or None
            None for a `path` that ends in ``.html``.

        Examples
        --------
        >>> import ancestral as an
        >>> axes = an.recover(an.datasets.moth()).plot(top=3, color="strength")
        """
        from ..plots import plot_edges

        return plot_edges(self, self.graph, self._evidence, truth, 0.5, options)


def from_tables(graph: Graph, table: pd.DataFrame, variables: pd.DataFrame | None = None) -> AnnotatedGraph:
    """A graph with columns as `table` and `variables` give them, in any order of rows."""
    import pandas as pd

    count = len(graph.nodes)
    a, b = (np.array(positions(graph, table[end].tolist()), np.int64) for end in ("source", "target"))
    rows = table.set_axis(pd.Index(pair_keys(a, b, count)))
    rows = rows[~rows.index.duplicated()].reindex(pair_keys(*edge_arrays(graph)[:2], count))
    evidence = {str(name): rows[name].to_numpy() for name in rows if name not in _EDGE_COLUMNS}
    return AnnotatedGraph(graph, evidence, variables)
