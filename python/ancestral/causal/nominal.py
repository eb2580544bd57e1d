"""Nominal variables in `search`, which takes each as one exogenous vertex.

The numeric variables are searched given all the nominal ones, as if each of those were a parent of every
variable. In a MAG the parents of x separate it from any exogenous vertex that is not among them, so in each
draw one test decides each edge. The draws are then weighted by how much the edges that they can do without
speak for them, which lets a nominal variable orient edges as any other parent would.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..errors import GraphError
from ..graphs.core import edge_arrays, from_arrays, from_core, to_core
from ..graphs.graph import Graph
from ..graphs.kinds import Kind
from ..graphs.marks import ARROW, TAIL
from ..labels import Label
from ..networks.nominal import edge_log_odds
from ..preparation.prepared import Prepared
from ..results.evidence import Evidence
from ..runtime import Job
from .knowledge import Knowledge, Pair, native_knowledge
from .search_result import Findings

if TYPE_CHECKING:
    from .search import Settings

# The new weights are flattened until the draws keep this share of their effective number.
_LEAST_EFFECTIVE = 0.1

# A variable's position, and those of its numeric parents.
_Family = tuple[int, frozenset[int]]


def nominal_vertices(data: Prepared) -> list[Label]:
    """The nominal variables that were not set aside."""
    if not data.nominal or data.with_numbers.vertices.blocks is None:
        return []
    return [label for label in data.with_numbers.variables.labels if label in data.nominal]


def with_nominal_causes(
    findings: Findings, data: Prepared, knowledge: Knowledge, settings: Settings, job: Job
) -> Findings:
    """`findings` are those for ``data.numeric``."""
    nominal, variables = nominal_vertices(data), data.with_numbers.variables
    job.labels = variables.labels
    for cause, effect in knowledge.causes:
        if effect in nominal:
            raise GraphError(
                f"search takes the nominal {effect!r} as exogenous, so {cause!r} cannot cause it; use fci"
            )
    knowledge = replace(knowledge, exogenous=tuple(dict.fromkeys([*knowledge.exogenous, *nominal])))
    edges = _NominalEdges(data, knowledge, job)
    numeric = np.array([variables.vertex(label) for label in findings.variables.labels], np.int64)

    def on_all_vertices(native: _core.calculus.NativeGraph) -> Graph:
        a, b, at_a, at_b = edge_arrays(from_core(range(len(numeric)), native, Kind.MAG))
        return from_arrays(range(len(variables.labels)), numeric[a], numeric[b], at_a, at_b, Kind.MAG)

    mags = [on_all_vertices(mag) for mag, _, _ in findings.found.draws]
    draws, gains = edges.drawn(mags, np.random.default_rng(settings.seed))
    weights = _reweighted(np.array([weight for _, _, weight in findings.found.draws]), np.array(gains))
    weighted = [
        (to_core(mag), weight) for mag, weight in zip(draws, weights.tolist(), strict=True) if weight > 0
    ]
    correlations = data.numeric.correlations
    assert correlations is not None
    found = _core.search.combine(correlations, numeric.tolist(), weighted, edges.known, settings, job)
    return findings._replace(
        variables=variables, found=found, evidence=edges.evidence(found), knowledge=knowledge
    )


class _NominalEdges:
    """The possible edges from the nominal vertices, `sources`, to the numeric ones, `targets`.

    Vertices are positions among the labels. A matrix has a row for each target and a column for each source.
    """

    def __init__(self, data: Prepared, knowledge: Knowledge, job: Job) -> None:
        self._data, self._job = data.with_numbers, job
        self._labels = labels = self._data.variables.labels
        self.known = native_knowledge(knowledge, self._data.variables)
        self.sources = [labels.index(label) for label in nominal_vertices(data)]
        self.targets = [v for v in range(len(labels)) if v not in self.sources]
        self._required, self._apart = self._stated(knowledge.adjacent), self._stated(knowledge.not_adjacent)
        self._unaffected = [
            [x for x in self.targets if self.known.cause_forbidden(source, x)] for source in self.sources
        ]
        # The known causes that are nominal, each as its column and its effect.
        self._causes = [
            (column, labels.index(effect))
            for cause, effect in knowledge.causes
            for column, source in enumerate(self.sources)
            if cause == labels[source] and effect in labels
        ]

    def _stated(self, pairs: Iterable[Pair]) -> NDArray[np.bool_]:
        stated, labels = [set(pair) for pair in pairs], self._labels
        return np.array(
            [[{labels[x], labels[source]} in stated for source in self.sources] for x in self.targets]
        )

    def _families(self, mag: Graph) -> list[_Family]:
        return [(x, frozenset(map(int, mag.parents(x))).difference(self.sources)) for x in self.targets]

    def _tested(self, families: list[_Family]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The log odds and the size of the edge from each source (a column) into each family (a row)."""
        pairs = [(source, x) for x, _ in families for source in self.sources]
        given = [{*parents, *self.sources} for _, parents in families for _ in self.sources]
        odds, sizes = edge_log_odds(self._data, pairs, given, self._job)
        return odds.reshape(-1, len(self.sources)), sizes.reshape(-1, len(self.sources))

    def drawn(self, mags: list[Graph], random: np.random.Generator) -> tuple[list[Graph], list[float]]:
        """Each MAG with a draw of the edges, and the log of the factor by which they change its weight."""
        from scipy.special import expit

        families = [self._families(mag) for mag in mags]
        rows = {family: row for row, family in enumerate(dict.fromkeys(itertools.chain(*families)))}
        odds, _ = self._tested(list(rows))
        draws, gains = [], []
        for mag, own in zip(mags, families, strict=True):
            log_odds = odds[[rows[family] for family in own]]
            leads_astray = [np.isin(self.targets, list(mag.ancestors(xs))) for xs in self._unaffected]
            is_barred = self._apart | np.column_stack(leads_astray)
            is_drawn = random.random(log_odds.shape) < expit(log_odds)
            is_joined = ~is_barred & (self._required | is_drawn)
            self._join_known_causes(mag, is_joined, is_barred)
            draws.append(self._with_edges(mag, is_joined))
            gain = np.select([is_barred, self._required], [-log_odds, 0], np.logaddexp(0, -log_odds))
            gains.append(float(gain.sum()))
        return draws, gains

    def _join_known_causes(
        self, mag: Graph, is_joined: NDArray[np.bool_], is_barred: NDArray[np.bool_]
    ) -> None:
        """Adds an edge for each known cause that has no path to its effect; a direct one if it may."""
        for column, x in self._causes:
            routes = np.isin(self.targets, list(mag.ancestors(x))) & ~is_barred[:, column]
            if not routes.any():
                cause, effect = self._labels[self.sources[column]], self._labels[x]
                raise GraphError(f"found no way for {cause!r} to cause {effect!r}")
            if not is_joined[routes, column].any():
                row = self.targets.index(x)
                is_joined[row if routes[row] else routes.argmax(), column] = True

    def _with_edges(self, mag: Graph, is_joined: NDArray[np.bool_]) -> Graph:
        rows, columns = np.nonzero(is_joined)
        a, b, at_a, at_b = edge_arrays(mag)
        return from_arrays(
            mag.nodes,
            np.append(a, np.take(self.sources, columns)),
            np.append(b, np.take(self.targets, rows)),
            np.append(at_a, np.full(len(rows), TAIL)),
            np.append(at_b, np.full(len(rows), ARROW)),
            Kind.MAG,
        )

    def evidence(self, found: _core.search.Found) -> Evidence:
        """The columns for the edges of the answer. The core has scored those among the numeric vertices."""
        answer = from_core(range(len(self._labels)), found.classes[0][0], Kind.MAG)
        log_odds, sizes = self._tested(self._families(answer))
        a, b, _, _ = edge_arrays(answer)
        starts_at_a = np.isin(a, self.sources)
        is_nominal = starts_at_a | np.isin(b, self.sources)
        rows = np.searchsorted(self.targets, np.where(starts_at_a, b, a)[is_nominal])
        columns = np.searchsorted(self.sources, np.where(starts_at_a, a, b)[is_nominal])

        def merged(of_numeric: list[float], of_nominal: NDArray[np.float64]) -> NDArray[np.float64]:
            values = np.empty(len(a))
            values[~is_nominal], values[is_nominal] = of_numeric, of_nominal[rows, columns]
            return values

        return {
            "support": np.array(found.support),
            "adjacency": np.array(found.adjacency),
            "partial_correlation": merged(found.partial_correlations, sizes),
            "score": merged(found.edge_scores, 2 * log_odds),
        }


def _reweighted(weights: NDArray[np.float64], gains: NDArray[np.float64]) -> NDArray[np.float64]:
    """`weights` times exp(`gains`), or a root of that if it would leave only a few draws to count."""
    while True:
        new: NDArray[np.float64] = weights * np.exp(gains - gains.max())
        new /= new.sum()
        if _LEAST_EFFECTIVE * (new @ new) <= weights @ weights:
            return new
        gains = gains * 0.8
