"""Nominal variables in `search`, which takes each as one exogenous vertex.

The numeric variables are searched given all the nominal ones, as if each of those were a parent of every
variable. In a MAG the parents of x separate it from any exogenous vertex that is not among them, so in each
draw one test decides each edge. The draws are then weighted by how much the edges that they can do without
speak for them, which lets a nominal variable orient edges as any other parent would.
"""

from __future__ import annotations

import itertools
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
from ..runtime import Job
from .knowledge import Knowledge, native_knowledge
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
    from scipy.special import expit

    nominal, variables = nominal_vertices(data), data.with_numbers.variables
    labels: tuple[Label, ...] = variables.labels
    job.labels = labels
    for cause, effect in knowledge.causes:
        if effect in nominal:
            raise GraphError(
                f"search takes the nominal {effect!r} as exogenous, so {cause!r} cannot cause it; use fci"
            )
    knowledge = replace(knowledge, exogenous=(*dict.fromkeys((*knowledge.exogenous, *nominal)),))
    known = native_knowledge(knowledge, variables)
    sources = [labels.index(label) for label in nominal]
    targets = [v for v in range(len(labels)) if v not in sources]
    numeric = np.array([variables.vertex(label) for label in findings.variables.labels], np.int64)

    def on_all_vertices(native: _core.calculus.NativeGraph) -> Graph:
        a, b, at_a, at_b = edge_arrays(from_core(range(len(numeric)), native, Kind.MAG))
        return from_arrays(range(len(labels)), numeric[a], numeric[b], at_a, at_b, Kind.MAG)

    def families_of(mag: Graph) -> list[_Family]:
        return [(x, frozenset(map(int, mag.parents(x))) - {*sources}) for x in targets]

    def tested(families: list[_Family]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The log odds and the size of the edge from each source (a column) into each family (a row)."""
        pairs = [(source, x) for x, _ in families for source in sources]
        given = [{*parents, *sources} for _, parents in families for _ in sources]
        odds, sizes = edge_log_odds(data.with_numbers, pairs, given, job)
        return odds.reshape(-1, len(sources)), sizes.reshape(-1, len(sources))

    mags = [on_all_vertices(mag) for mag, _, _ in findings.found.draws]
    families = [*map(families_of, mags)]
    rows = {family: row for row, family in enumerate(dict.fromkeys(itertools.chain(*families)))}
    odds, _ = tested([*rows])
    required, apart = (
        np.array([[{labels[x], labels[source]} in pairs for source in sources] for x in targets])
        for pairs in ([*map(set, knowledge.adjacent)], [*map(set, knowledge.not_adjacent)])
    )
    unaffected = [[x for x in targets if known.cause_forbidden(source, x)] for source in sources]

    effects = [
        (nominal.index(a), labels.index(b)) for a, b in knowledge.causes if a in nominal and b in labels
    ]

    random, draws, gains = np.random.default_rng(settings.seed), [], []
    for mag, own in zip(mags, families, strict=True):
        log_odds = odds[[rows[family] for family in own]]
        barred = apart | np.column_stack([np.isin(targets, [*mag.ancestors(xs)]) for xs in unaffected])
        is_drawn = random.random(log_odds.shape) < expit(log_odds)
        is_joined = ~barred & (required | is_drawn)
        for column, x in effects:
            routes = np.isin(targets, [x, *mag.ancestors(x)]) & ~barred[:, column]
            if not routes.any():
                raise GraphError(f"found no way for {nominal[column]!r} to cause {labels[x]!r}")
            if not is_joined[routes, column].any():
                row = targets.index(x)
                is_joined[row if routes[row] else routes.argmax(), column] = True
        heads, tails = np.nonzero(is_joined)
        a, b, at_a, at_b = edge_arrays(mag)
        ends = np.append(a, np.take(sources, tails)), np.append(b, np.take(targets, heads))
        added = (0, len(heads))
        marks = np.pad(at_a, added, constant_values=TAIL), np.pad(at_b, added, constant_values=ARROW)
        draws.append(to_core(from_arrays(mag.nodes, *ends, *marks, Kind.MAG)))
        gains.append(np.select([barred, required], [-log_odds, 0], np.logaddexp(0, -log_odds)).sum())
    weights = _reweighted(np.array([weight for _, _, weight in findings.found.draws]), np.array(gains))
    weighted = [(mag, weight) for mag, weight in zip(draws, weights.tolist(), strict=True) if weight > 0]
    assert data.numeric.correlations is not None
    found = _core.search.combine(data.numeric.correlations, numeric.tolist(), weighted, known, settings, job)

    answer = from_core(range(len(labels)), found.classes[0][0], Kind.MAG)
    log_odds, sizes = tested(families_of(answer))
    evidence = {"support": np.array(found.support)}
    a, b, _, _ = edge_arrays(answer)
    is_new = np.isin(a, sources) | np.isin(b, sources)
    source, target = np.where(np.isin(a, sources), [a, b], [b, a])[:, is_new]
    place = np.searchsorted(targets, target), np.searchsorted(sources, source)
    for name, old, new in [
        ("partial_correlation", found.partial_correlations, sizes),
        ("score", found.edge_scores, 2 * log_odds),
    ]:
        evidence[name] = np.empty(len(a))
        evidence[name][~is_new], evidence[name][is_new] = old, new[place]
    return findings._replace(variables=variables, found=found, evidence=evidence, knowledge=knowledge)


def _reweighted(weights: NDArray[np.float64], gains: NDArray[np.float64]) -> NDArray[np.float64]:
    """`weights` times exp(`gains`), or a root of that if it would leave only a few draws to count."""
    while True:
        new: NDArray[np.float64] = weights * np.exp(gains - gains.max())
        new /= new.sum()
        if _LEAST_EFFECTIVE * (new @ new) <= weights @ weights:
            return new
        gains = gains * 0.8
