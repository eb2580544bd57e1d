"""The picture of a search: its graph with vertices for the hidden variables and the regimes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..graphs.graph import Graph
from ..labels import Label
from ..models.regimes import fresh_labels
from ..results.annotated import AnnotatedGraph, from_tables

if TYPE_CHECKING:
    import pandas as pd

# The support that it takes to be drawn.
LIKELY = 0.5
# More regimes than this, as in a screen with one for each gene, would hide the graph.
_MOST_REGIMES = 12


class _Explained(AnnotatedGraph):
    """It keeps the tiers of the result, and the columns by which its variables may be colored."""

    def __init__(self, result: AnnotatedGraph, graph: Graph, table: pd.DataFrame) -> None:
        super().__init__(graph, from_tables(graph, table)._evidence, result._given_columns())
        self._result = result

    def _tiers(self) -> Sequence[Sequence[Label]]:
        return self._result._tiers()


def with_causes(result: AnnotatedGraph, hidden: pd.DataFrame, targets: pd.DataFrame) -> AnnotatedGraph | None:
    """None if there is no vertex to add. The confounder of one pair stays an edge."""
    import pandas as pd

    hidden = hidden[(hidden.support >= LIKELY) & (hidden.children.map(len) > 2)]
    targets = targets[targets.support >= LIKELY]
    if targets.regime.nunique() > _MOST_REGIMES:
        targets = targets[:0]
    if hidden.empty and targets.empty:
        return None
    regimes = [*dict.fromkeys(targets.regime)]
    labels = dict(
        zip(regimes, fresh_labels([f"regime {name}" for name in regimes], result.graph.nodes), strict=True)
    )
    added = [
        (label, "->", child, support)
        for label, children, support in hidden.itertuples()
        for child in children
    ]
    added += [(labels[regime], "->", target, support) for regime, target, support, _ in targets.to_numpy()]

    table, families = result.table(), [{*children} for children in hidden.children]
    are_siblings = [any({a, b} <= family for family in families) for a, _, b in result.graph.edges]
    kept = table[~((table.direct < table.adjacency / 2) & np.array(are_siblings, bool))]
    table = pd.concat([kept, pd.DataFrame(added, columns=["source", "edge", "target", "support"])])
    edges = zip(table.source, table.edge, table.target, strict=True)
    return _Explained(result, Graph(edges, result.graph.nodes, hidden.index, kind=result.graph.kind), table)
