"""What every learner returns."""

from __future__ import annotations

import html
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ..graphs.graph import Graph
from ..preparation.prepare import remember
from ..preparation.prepared import Prepared
from .evidence import Evidence

if TYPE_CHECKING:
    import pandas as pd


class Result:
    """A learned graph with the evidence for its edges.

    Attributes
    ----------
    graph
        Its nodes are the variables, in column order.
    data
        The data as they were prepared; any function takes them.
    n
        The number of observations used; infinite for an exact matrix or an oracle.
    notes
        Whatever was set aside, transformed or cut short, a sentence each.
    """

    def __init__(self, graph: Graph, evidence: Evidence, data: Prepared, notes: Iterable[str]) -> None:
        self.graph = graph
        self.data = data
        self.n = data.n
        remember(graph, data)
        self.notes = tuple(notes)
        self._evidence = evidence

    def table(self) -> pd.DataFrame:
        """A row for each edge: ``source``, ``edge``, ``target``, then its evidence."""
        import pandas as pd

        return pd.DataFrame(list(self.graph.edges), columns=["source", "edge", "target"]).assign(
            **self._evidence
        )

    def summary(self) -> str:
        """A few lines on the data, the method, the graph and the notes."""
        rows = "Infinitely many" if self.n == float("inf") else self.n
        opening = f"{rows} observations of {len(self.graph.nodes)} variables"
        return "\n".join([opening, *self._findings(), *(f"Note: {note}" for note in self.notes)])

    def _findings(self) -> list[str]:
        """The summary's lines on the method and the graph."""
        return [self._edge_count()]

    def _edge_count(self) -> str:
        count = len(self.graph._arrays()[0])
        return "1 edge" if count == 1 else f"{count:,} edges"

    def plot(self, **options: Any) -> Any:
        """Draw the graph with its evidence. The options are those of `Graph.plot`."""
        from ..plots import plot_result

        return plot_result(self, **options)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self.summary())}</pre>{self.graph._repr_svg_() or ''}"
