"""What every learner returns."""

from __future__ import annotations

import html
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ..graphs.graph import Graph
from ..labels import Label
from ..preparation.prepare import remember
from ..preparation.prepared import Prepared
from .annotated import AnnotatedGraph
from .evidence import Evidence

if TYPE_CHECKING:
    import pandas as pd

    from ..causal.knowledge import Knowledge


class Result(AnnotatedGraph):
    """A learned graph, with the evidence for its edges and the data that it was learned from.

    `table` lists the edges and `variables` the variables. `plot` draws them, and `write`, `to_networkx` and
    `to_sparse` take them elsewhere.

    Attributes
    ----------
    graph : Graph
        Its nodes are the variables, in column order.
    data : Prepared
        The data as they were prepared; any function takes them.
    n : int
        The number of observations used; infinite for an exact matrix or an oracle.
    notes : tuple of str
        Whatever was set aside, transformed or cut short, a sentence each.
    knowledge : Knowledge or None
        What the learner was told.

    See Also
    --------
    recover, upc, skeleton, search, fci, rfci, difference, bootstrap : What returns one.

    Examples
    --------
    >>> import ancestral as an
    >>> result = an.recover(an.datasets.moth())
    >>> isinstance(result, an.Result), result.n
    (True, 72)
    """

    def __init__(
        self,
        graph: Graph,
        evidence: Evidence,
        data: Prepared,
        notes: Iterable[str],
        knowledge: Knowledge | None = None,
    ) -> None:
        super().__init__(graph, evidence)
        self.data, self.n, self.notes, self.knowledge = data, data.n, tuple(notes), knowledge
        remember(graph, data)

    def _given_columns(self) -> pd.DataFrame:
        return self.data.columns.reindex(list(self.graph.nodes))

    def _tiers(self) -> Sequence[Sequence[Label]]:
        return () if self.knowledge is None else self.knowledge.tiers

    def intervals(self, level: float = 0.95) -> pd.DataFrame:
        """A confidence interval for the partial correlation of each edge of an undirected network.

        An edge is in the graph because its estimate came out large, so near the threshold the usual interval
        is too far from 0. These are conditional on that selection: that of a weak edge reaches towards 0,
        and that of a strong one is Fisher's. They rest on ``data.effective_rows``.

        Parameters
        ----------
        level : float, default 0.95
            The share of the intervals that should cover.

        Returns
        -------
        pandas.DataFrame
            ``source``, ``target``, ``partial_correlation`` given the other neighbors of both ends, ``lower``
            and ``upper``, in the order of `table`.

        See Also
        --------
        ancestral.fit : Estimates and standard errors for a graph with marks.
        ancestral.bootstrap : How often each edge is found at all.

        Examples
        --------
        >>> import ancestral as an
        >>> chain = an.Covariance([[1, 0.5, 0.25], [0.5, 1, 0.5], [0.25, 0.5, 1]], n=500, names="abc")
        >>> an.recover(chain).intervals().round(2)
          source target  partial_correlation  lower  upper
        0      a      b                 0.45   0.37   0.51
        1      b      c                 0.45   0.37   0.51
        """
        from .intervals import selected_intervals

        return self.table()[["source", "target"]].assign(**selected_intervals(self.graph, self.data, level))

    def summary(self) -> str:
        """A few lines on the data, the method, the graph and the notes. Printing the result shows them.

        Returns
        -------
        str
            A line for each.

        Examples
        --------
        >>> import ancestral as an
        >>> an.recover(an.datasets.moth()).summary().splitlines()[0]
        '72 observations of 6 variables'
        """
        rows = "Infinitely many" if self.n == float("inf") else self.n
        opening = f"{rows} observations of {len(self.graph.nodes)} variables"
        return "\n".join([opening, *self._findings(), *(f"Note: {note}" for note in self.notes)])

    def _findings(self) -> list[str]:
        """The summary's lines on the method and the graph."""
        return [self._edge_count()]

    def _edge_count(self) -> str:
        count = self.graph.edge_count
        return "1 edge" if count == 1 else f"{count:,} edges"

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self.summary())}</pre>{self.graph._repr_svg_() or ''}"
