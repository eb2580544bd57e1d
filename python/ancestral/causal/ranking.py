"""The best equivalence classes that a search found, and what they have in common."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from .. import _core
from ..graphs.graph import Graph
from ..graphs.marks import CIRCLE
from ..graphs.text import format_edges
from ..models.goodness import Goodness
from ..models.sample import Sample
from ..preparation.variables import Variables
from ..runtime import Job
from .knowledge import Knowledge, Pair, native_knowledge


@dataclass(frozen=True)
class Context:
    """What the models of one search have in common."""

    variables: Variables
    knowledge: Knowledge | None
    sample: Sample

    def pag_of(self, mag: Graph) -> Graph:
        """The class of a MAG on the learned variables, with the marks that the knowledge adds."""
        known = native_knowledge(self.knowledge, mag.nodes, self.variables.names)
        with Job(mag.nodes, self.sample.threads) as job:
            return Graph._from_native(mag.nodes, _core.search.pag_of(mag._native, known, job), "pag")


class RankedModel(Goodness):
    """An equivalence class of MAGs, with the deviance, BIC and other figures of a `fit`.

    Attributes
    ----------
    mag
        One member, which agrees with the knowledge. Constant and duplicate columns are not in it.
    distance
        How much higher its score is than the best model's. With ``penalty=1`` that is a difference in BIC.
    weight
        Its posterior probability among the models listed: proportional to exp(-`distance` / 2).
    """

    def __init__(
        self, context: Context, mag: Graph, objective: float, distance: float, weight: float
    ) -> None:
        super().__init__(mag._native.edge_count(), context.sample, objective)
        self._context, self.mag, self.distance, self.weight = context, mag, distance, weight

    @cached_property
    def _pag(self) -> Graph:
        return self._context.pag_of(self.mag)

    @cached_property
    def graph(self) -> Graph:
        """The PAG, on all the columns."""
        return self._context.variables.graph("pag", *self._pag._arrays())[0]

    def __repr__(self) -> str:
        return f"<BIC {self.bic:,.3f}, weight {self.weight:.3f}: {self.graph!r}>"


class SharedFeatures:
    """What some models all say; see `SearchResult.shared`.

    Attributes
    ----------
    models
        The models compared.
    graph
        The edges that all have, with a circle wherever their marks differ. It need not be a legal PAG.
    uncertain
        The pairs that only some of them join. Any other pair without an edge is joined in none.
    """

    def __init__(self, models: Sequence[RankedModel]) -> None:
        self.models = tuple(models)
        nodes = models[0].graph.nodes
        a, b, at_a, at_b = map(np.concatenate, zip(*(model.graph._arrays() for model in models), strict=True))
        _, first, pair, counts = np.unique(a * len(nodes) + b, True, True, True)
        everywhere = counts == len(models)
        marks = [
            np.where(np.bincount(pair, at != at[first][pair], len(first)) > 0, CIRCLE, at[first])[everywhere]
            for at in (at_a, at_b)
        ]
        kept, others = first[everywhere], first[~everywhere]
        self.graph = Graph._from_arrays(nodes, a[kept], b[kept], marks[0], marks[1], "pag")
        self.uncertain = tuple((nodes[i], nodes[j]) for i, j in zip(a[others], b[others], strict=True))

    @cached_property
    def ancestors(self) -> frozenset[Pair]:
        """The pairs (a, b) in which a is an ancestor of b in every member of every model."""
        return reduce(frozenset.intersection, (m.graph.ancestral_facts().ancestors for m in self.models))

    @cached_property
    def non_ancestors(self) -> frozenset[Pair]:
        """The pairs (a, b) in which a is an ancestor of b in no member of any model."""
        return reduce(frozenset.intersection, (m.graph.ancestral_facts().non_ancestors for m in self.models))

    def __repr__(self) -> str:
        edges = self.graph.edges
        shown = ", ".join(format_edges(edges)) if 0 < len(edges) <= 20 else f"{len(edges):,} edges"
        return f"<{len(self.models)} models share {shown}; {len(self.uncertain):,} more pairs are uncertain>"
