"""The edges of nominal variables in a concentration graph.

The numeric variables are learned given all the nominal ones. A variable's neighbors then screen it off from
the rest, so one test given them decides each edge to a nominal variable, as in a conditional Gaussian model.
"""

from __future__ import annotations

import itertools
import math

import numpy as np

from .._core import independence
from ..graphs.core import edge_arrays
from ..graphs.evidence import Evidence
from ..graphs.graph import Graph
from ..preparation.prepared import Prepared
from ..preparation.survey import Floats, Indices
from ..preparation.vertices import Blocks
from ..runtime import Job

# A priori, an edge explains one of these shares of what is left of a variable's variance.
_SHARES = np.array([0.01, 0.04, 0.15, 0.5])
# The rate of edges at a nominal variable is estimated as if so many more pairs, with one edge, were seen.
_PRIOR_PAIRS = 5
_COLUMNS_SEEN = 6


def with_nominal_edges(
    graph: Graph, evidence: Evidence, data: Prepared, fdr: float | None, job: Job
) -> tuple[Graph, Evidence]:
    """`graph` and `evidence` are those of ``data.numeric``. The new edges keep to `fdr` by themselves."""
    if not (labels := {*data.nominal}):
        return graph, evidence
    data = data.with_numbers
    if (blocks := data.vertices.blocks) is None:
        return graph, evidence
    vertex_at, _ = data.variables.by_position()
    is_vertex = np.isin(np.arange(len(vertex_at)), data.variables.columns)
    first, second, *_ = edge_arrays(graph)
    is_own = is_vertex[first] & is_vertex[second]
    known = np.column_stack([vertex_at[first[is_own]], vertex_at[second[is_own]]])
    neighbors: list[set[int]] = [set() for _ in data.variables.labels]
    for a, b in known.tolist():
        neighbors[a].add(b)
        neighbors[b].add(a)
    nominal = [v for v, label in enumerate(data.variables.labels) if label in labels]
    numeric = sorted({*range(len(neighbors))} - {*nominal})
    mixed = [*itertools.product(nominal, numeric)]
    scores, sizes = _edge_log_odds(blocks, data.n, nominal, mixed, [neighbors[x] for _, x in mixed], job)
    for (v, x), score in zip(mixed, scores.tolist(), strict=True):
        if score > 0:
            neighbors[v].add(x)
    both = [*itertools.combinations(nominal, 2)]
    # The numeric neighbors that both have are given, with those that screen them off in turn.
    common = [neighbors[a] & neighbors[b] for a, b in both]
    given = [shared.union(*(neighbors[x] for x in shared)) for shared in common]
    more = _edge_log_odds(blocks, data.n, nominal, both, given, job)
    pairs = np.array([*mixed, *both], np.int64).reshape(-1, 2)
    scores, sizes = np.append(scores, more[0]), np.append(sizes, more[1])
    probabilities = 1 / (1 + np.exp(-scores))
    best = np.argsort(-scores, kind="stable")
    false_shares = (1 - probabilities[best]).cumsum() / np.arange(1, len(best) + 1)
    kept = best[scores[best] > 0 if fdr is None else false_shares <= fdr]
    added = {"partial_correlation": sizes, "score": scores, "probability": probabilities}
    joined = {name: np.append(values[is_own], added[name][kept]) for name, values in evidence.items()}
    a_ends, b_ends = np.vstack([known, pairs[kept]]).T
    return data.variables.graph("undirected", a_ends, b_ends, evidence=joined)


def _edge_log_odds(
    blocks: Blocks,
    n: float,
    nominal: list[int],
    pairs: list[tuple[int, int]],
    given: list[set[int]],
    job: Job,
) -> tuple[Floats, Floats]:
    """For each pair, the log odds of an edge and the root of the share of variance that it explains.

    A pair is tested given its numeric vertices in `given`, and all the other `nominal` ones.
    """
    from scipy.special import expit

    if not pairs:
        return np.empty(0), np.empty(0)
    queries = [[*pair, *sorted(others)] for pair, others in zip(pairs, given, strict=True)]
    ends = np.cumsum([len(query) for query in queries])
    vertices = np.fromiter(itertools.chain.from_iterable(queries), np.int64)
    sizes = independence.given_nominal(*blocks, nominal, vertices, ends, job)
    widths = np.array([len(block) for block in blocks.columns])
    owners, partners = np.array(pairs).T
    freedom = widths[owners] * widths[partners]
    numeric = np.add.reduceat(~np.isin(vertices, nominal), np.append(0, ends[:-1]))
    spent = widths[nominal].sum() + numeric - (widths[owners] + widths[partners] + 1) / 2
    rows = np.full(len(pairs), blocks.correlations.rows)
    # A pair's own effective rows take a pass over the data, so only those that could be edges get them.
    own = _log_bayes_factors(sizes, freedom, n - 1 - spent) > 0
    rows[own] = _pair_rows(blocks, owners[own], partners[own], job)
    factors = _log_bayes_factors(sizes, freedom, rows - 1 - spent)
    counts, rates = np.bincount(owners) + _PRIOR_PAIRS, np.full(owners.max() + 1, 1 / _PRIOR_PAIRS)
    for _ in range(50):
        log_odds = factors + np.log(rates / (1 - rates))[owners]
        rates = (np.bincount(owners, expit(log_odds)) + 1) / counts
    return log_odds, sizes


def _pair_rows(blocks: Blocks, owners: Indices, partners: Indices, job: Job) -> Floats:
    """The effective sample sizes of pairs of blocks. A few pairs of their columns stand for all."""
    firsts, widths = np.array([(block[0], len(block)) for block in blocks.columns]).T
    columns = ((firsts[side] + k % widths[side] for side in (owners, partners)) for k in range(_COLUMNS_SEEN))
    inverses = [1 / np.maximum(blocks.correlations.pair_rows(a, b, job), 1) for a, b in columns]
    return np.asarray(1 / np.mean(inverses, axis=0))


def _log_bayes_factors(sizes: Floats, freedom: Indices, rows: Floats) -> Floats:
    """From Bartlett's chi-square, whose variance a normal prior on the effects multiplies by 1 + g."""
    rows = np.maximum(rows, 1)
    statistic = -rows * np.log1p(-np.minimum(sizes**2, 1 - 1e-12))
    g = rows * _SHARES[:, None] / freedom
    factors = statistic / 2 * g / (1 + g) - freedom / 2 * np.log1p(g)
    return np.asarray(np.logaddexp.reduce(factors) - math.log(len(_SHARES)))
