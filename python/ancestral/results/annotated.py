"""A graph with columns on its edges and its variables: the part of a result that files can hold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError, GraphError, listing
from ..graphs.core import edge_arrays, positions
from ..graphs.evidence import Evidence, column_with_role
from ..graphs.graph import Graph
from ..graphs.pairs import pair_keys
from ..labels import Label
from ..runtime import Job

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
        self._found_modules: dict[float, NDArray[np.int64]] = {}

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
        self,
        *,
        resolution: float = 1,
        communities: Mapping[Any, Any] | pd.Series | str | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> pd.DataFrame:
        """A row for each variable: its place in the network, and what was done to its column.

        An edge's weight is its partial correlation (in a `Difference`, the difference), or 1 if the table
        has none. Marks play no part. A copy of another column is left out: its figures are 0, and it changes
        no other variable's.

        Parameters
        ----------
        resolution : float, default 1
            Higher gives more and smaller modules.
        communities : mapping, Series or str, optional
            The groups that ``bridge_strength`` is about, such as each item's scale: a group by label, or
            the name of one of the variables' own columns. By default the modules.
        threads : int, optional
            By default one for each processor.
        progress : bool, optional
            Whether to show a progress bar; by default on a terminal or in a notebook.

        Returns
        -------
        pandas.DataFrame
            Indexed by label, with these columns and then those of ``data.columns``.

            ``module``
                Its community, by a consensus of Leiden's algorithm on the edges and, for a learner's result,
                on each variable's strongest correlations. They are numbered from 1, largest first. A
                variable with neither has 0.
            ``degree``, ``strength``, ``expected_influence``
                The number of its edges, the sum of their weights' sizes, and the sum of the signed weights.
            ``closeness``, ``betweenness``
                With 1 / size as an edge's length: the inverse of its mean distance to the variables that it
                reaches, times their share of all; and the number of pairs whose shortest path it lies on.
                Where a component's variables times its edges pass 20 million, both are estimated from a
                fixed sample of starting points.
            ``pagerank``
                The share of its time that a random walk along the weights spends there, at damping 0.85.
            ``bridge_strength``
                The part of its strength that goes to other modules or `communities`; NaN if it is in none.
            ``predictability``
                For a learner's result, the R² of its regression on its numeric neighbors in the prepared
                data. NaN for a variable that is not numeric, was set aside or is a copy.
            ``copy_of``
                The name of the column that it repeats, or else empty.

        See Also
        --------
        ancestral.Result.module_scores : Each row's score on each module.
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

        nodes, given = self.graph.nodes, self._given_columns()
        groups = None if communities is None else _group_codes(communities, given)
        with Job(nodes, threads, progress) as job:
            modules = self._modules(resolution, job)
            measures = {
                "module": modules,
                **self._network.centralities(job),
                "bridge_strength": self._network.bridge_strength(modules if groups is None else groups),
                **self._measures_from_data(job),
                "copy_of": ["" if v < 0 else str(nodes[v]) for v in self._originals.tolist()],
            }
        given = given.rename(columns={name: f"{name}_given" for name in measures})
        return pd.DataFrame(measures, index=pd.Index(list(nodes))).join(given)

    def _given_columns(self) -> pd.DataFrame:
        """The variables' columns that came with the graph, but for those that `variables` computes again."""
        from .network import CENTRALITIES

        computed = [*CENTRALITIES, "bridge_strength", "copy_of"]
        computed += [] if self._stored_modules() is None else ["module"]
        return self._stored_columns().drop(columns=computed, errors="ignore")

    def _stored_columns(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self._columns).reindex(list(self.graph.nodes))

    def _stored_modules(self) -> NDArray[np.int64] | None:
        """Those that came with the graph. They were found from the data too, which a file does not have."""
        modules = self._stored_columns().get("module")
        if modules is None or modules.dtype.kind not in "iuf" or modules.isna().all():
            return None
        numbers = modules.fillna(0).to_numpy(float)
        return numbers.astype(np.int64) if ((numbers >= 0) & (numbers == numbers.round())).all() else None

    def _measures_from_data(self, job: Job) -> dict[str, NDArray[Any]]:
        return {}

    @cached_property
    def _originals(self) -> NDArray[np.int64]:
        """For each node, the position of the one that it is a copy of, or else -1."""
        place = {str(label): v for v, label in enumerate(self.graph.nodes)}
        named = self._stored_columns().get("copy_of", [None] * len(self.graph.nodes))
        texts = (f"{name:.0f}" if isinstance(name, float) else name for name in named)
        return np.array([-1 if text is None else place.get(str(text), -1) for text in texts], np.int64)

    def _tiers(self) -> Sequence[Sequence[Label]]:
        """The order in time that the learner was given, which pictures keep."""
        return ()

    def _modules(self, resolution: float = 1, job: Job | None = None) -> NDArray[np.int64]:
        if not (isinstance(resolution, Real) and 0 < resolution < np.inf):
            raise DataError(f"resolution must be a number over 0, not {resolution!r}")
        if resolution not in self._found_modules:
            self._found_modules[resolution] = self._find_modules(resolution, job or Job(self.graph.nodes))
        return self._found_modules[resolution].copy()

    def _find_modules(self, resolution: float, job: Job) -> NDArray[np.int64]:
        stored = self._stored_modules() if resolution == 1 else None
        return self._network.modules(resolution, job) if stored is None else stored

    @cached_property
    def _network(self) -> Network:
        from .network import Network

        name = column_with_role(self._evidence, "weight")
        a, b, _, _ = edge_arrays(self.graph)
        weights = None if name is None else self._evidence[name]
        return Network(self.graph.nodes, a, b, weights, self._originals >= 0)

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


def _group_codes(communities: Mapping[Any, Any] | pd.Series | str, columns: pd.DataFrame) -> NDArray[Any]:
    """For each row of `columns` the number of its group, or -1 if it has none."""
    import pandas as pd

    if isinstance(communities, str) and communities in columns:
        return pd.factorize(columns[communities])[0]
    if not isinstance(communities, Mapping | pd.Series):
        raise DataError(
            f"communities takes a group by label, or one of the columns {listing(columns, 30)}, "
            f"not {communities!r:.60}"
        )
    by_label = dict(communities.items())
    groups = pd.Series([by_label.get(label) for label in columns.index], dtype=object)
    if groups.isna().all() or not all(map(pd.api.types.is_scalar, groups)):
        raise DataError(
            f"communities needs one group by label, for labels such as {listing(columns.index, 3)}"
        )
    return pd.factorize(groups)[0]


def from_tables(graph: Graph, table: pd.DataFrame, variables: pd.DataFrame | None = None) -> AnnotatedGraph:
    """A graph with columns as `table` and `variables` give them, in any order of rows."""
    import pandas as pd

    count = len(graph.nodes)
    a, b = (np.array(positions(graph, table[end].tolist()), np.int64) for end in ("source", "target"))
    rows = table.set_axis(pd.Index(pair_keys(a, b, count)))
    rows = rows[~rows.index.duplicated()].reindex(pair_keys(*edge_arrays(graph)[:2], count))
    evidence = {str(name): rows[name].to_numpy() for name in rows if name not in _EDGE_COLUMNS}
    return AnnotatedGraph(graph, evidence, variables)
