"""A ranking of all pairs, which goes on where the chosen edges end.

No one measure of dependence is best on real data, so several are fused by rank. The probability of an edge
is added as far as the data look like a sparse Gaussian model. docs/recovery-model.md defines the terms.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import moments
from ..graphs.pairs import pair_keys
from ..preparation.prepared import Prepared
from ..results.partners import nearest_partners
from ..runtime import Job, afford, interruptible

if TYPE_CHECKING:
    import pandas as pd

Floats = NDArray[np.floating]
Indices = NDArray[np.int64]

# These were chosen on published benchmarks; `benches/ranking.py` scores the result.
# The shortlist has up to so many partners of each variable.
_PARTNERS = 30
# The ridge penalty, where rows are fewer than variables.
_RIDGE = 9.0
# The weight of the probability in any data, and its further weight where they look sparse. A rank has 1.
_LEAST_TRUST, _FURTHER_TRUST = 0.25, 4.0
# The inflation is measured among at most so many variables.
_SAMPLED = 500
# The median of the chi-square distribution with one degree of freedom.
_CHI_SQUARE_MEDIAN = 0.455
_BLOCK_ENTRIES = 2**22
_BYTES_PER_PAIR = 80


class Scored(NamedTuple):
    """Pairs of positions among the variables, each with a number."""

    first: Indices
    second: Indices
    values: Floats

    def take(self, which: Any) -> Scored:
        return Scored(self.first[which], self.second[which], self.values[which])


def joined(*parts: Scored) -> Scored:
    return Scored(*map(np.concatenate, zip(*parts, strict=True)))


def ranked_pairs(
    data: Prepared,
    probabilities: Scored,
    stand_ins: Indices,
    regulators: Indices | None,
    is_excluded: Callable[[Indices, Indices], NDArray[np.bool_]] | None,
    top: int | None,
    job: Job,
) -> pd.DataFrame:
    """The best `top` pairs that have one of the `regulators`, which are sorted positions.

    `stand_ins` are the positions that stand for the vertices of ``data.numeric``.
    """
    import pandas as pd

    p = len(data.names)
    sources = np.arange(p) if regulators is None else regulators
    count = len(sources) * (2 * p - len(sources) - 1) // 2
    wanted = count if top is None else min(top, count)
    afford(_BYTES_PER_PAIR * wanted, f"a ranking of {wanted:,} pairs", "ask for fewer with top=")
    is_source = np.isin(np.arange(p), sources)
    probabilities = probabilities.take(is_source[probabilities.first] | is_source[probabilities.second])
    shortlist, columns = probabilities, np.zeros((1, 0), np.float32)
    if data.oracle is None and len(stand_ins) > 1:
        columns, shortlist = _fused(data.numeric, probabilities, stand_ins, regulators, job)
    shortlist = shortlist._replace(values=1 + shortlist.values)
    # It is not known beforehand how many of the best pairs are excluded.
    taken, best = 0, shortlist.take(slice(0))
    while len(best.values) < wanted and taken < count:
        start, taken = taken, min(max(4 * taken, wanted), count)
        if start < len(shortlist.values) and wanted <= len(shortlist.values):
            taken = min(taken, len(shortlist.values))
        afford(_BYTES_PER_PAIR * taken, f"a ranking of {taken:,} pairs", "exclude fewer")
        rest = _most_correlated(columns, data, sources, shortlist, taken - len(shortlist.values), job)
        more = _in_order(joined(shortlist, rest), p, taken).take(slice(start, None))
        best = joined(best, more if is_excluded is None else more.take(~is_excluded(more.first, more.second)))
    first, second, score = best.take(slice(wanted))
    stays = is_source[first] & ((first < second) | ~is_source[second])
    labels = pd.Index(data.names).to_numpy()
    source, target = labels[np.where(stays, first, second)], labels[np.where(stays, second, first)]
    return pd.DataFrame({"source": source, "target": target, "score": score.astype(float)})


def _in_order(pairs: Scored, p: int, count: int) -> Scored:
    """The best `count`, best first. Ties go to the earlier columns."""
    if count < len(pairs.values):
        pairs = pairs.take(pairs.values >= np.partition(pairs.values, -count)[-count])
    keys = pair_keys(pairs.first, pairs.second, p), -pairs.values
    return pairs.take(interruptible(lambda: np.lexsort(keys), long=count > 1e6)[:count])


def _most_correlated(
    columns: Floats, data: Prepared, sources: Indices, listed: Scored, count: int, job: Job
) -> Scored:
    """The `count` pairs with a source that are not `listed` and whose vertices' `columns` correlate most."""
    from scipy.sparse import csr_array

    best, p = listed.take(slice(0)), len(data.names)
    if count <= 0:
        return best
    order = np.append(sources, np.setdiff1d(np.arange(p), sources))
    vertices = data.numeric.variables.by_position()[0] if columns.size else np.full(p, -1)
    view = np.vstack([columns.T, np.zeros(len(columns), np.float32)])[vertices[order]]
    ends = np.sort(np.argsort(order)[np.array(listed[:2])], axis=0)
    is_listed = csr_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(p, p))
    parts, least, step = [best], 0.0, max(_BLOCK_ENTRIES // p, 1)
    for start in range(0, len(sources), step):
        job.report("ranking", start, len(sources))
        block = slice(start, min(start + step, len(sources)))
        sizes = np.abs(view[block] @ view[start:].T).clip(max=1)
        sizes[is_listed[block, start:].nonzero()] = sizes[np.tril_indices(len(sizes))] = -1
        row, column = np.nonzero(sizes >= least)
        parts.append(Scored(order[row + start], order[column + start], sizes[row, column]))
        if sum(len(part.values) for part in parts) > 2 * count:
            parts = [_in_order(joined(*parts), p, count)]
            least = parts[0].values[-1]
    return joined(*parts)


def _fused(
    data: Prepared, probabilities: Scored, stand_ins: Indices, regulators: Indices | None, job: Job
) -> tuple[Floats, Scored]:
    """The columns of the normal scores, and the shortlist with its scores."""
    assert data.correlations is not None
    count, rows = len(stand_ins), data.n
    vertex_at = data.variables.by_position()[0]
    among = None if regulators is None else sorted({*vertex_at[regulators].tolist()} - {-1})
    given = _unit_columns(data.given_scores(), data, job)
    own = given if (values := data.own_values()) is None else _unit_columns(values, data, job)
    trust = _LEAST_TRUST + _FURTHER_TRUST / _inflation(own, rows) ** 2
    own_shrunk, scales = _shrunk(own, rows, job)
    del own, values
    a, b = vertex_at[probabilities.first], vertex_at[probabilities.second]
    # The other edges are among copies or have a nominal end, and only have a probability.
    is_measured = (a >= 0) & (b >= 0) & (a != b)
    is_repeat = is_measured & ((stand_ins[a] != probabilities.first) | (stand_ins[b] != probabilities.second))
    screens = [
        nearest_partners(_correlations(given, rows, job), _PARTNERS, job, among),
        nearest_partners(own_shrunk, _PARTNERS, job, among),
    ]
    lists = [pair_keys(a[is_measured], b[is_measured], count), *(pair_keys(s.a, s.b, count) for s in screens)]
    keys, listed = np.unique(np.concatenate(lists), return_inverse=True)
    weighed, *screened = np.split(listed, np.cumsum([*map(len, lists)])[:-1])
    a, b = np.divmod(keys, count)
    measures = [abs(own_shrunk.pairs(a, b)) * scales[a] * scales[b]]
    del own_shrunk
    measures.append(abs(_shrunk(given, rows, job)[0].pairs(a, b)))
    for some, screen in zip(screened, screens, strict=True):
        measures.append(np.full(len(keys), -_PARTNERS - 1.0))
        measures[-1][some] = -screen.places().clip(max=_PARTNERS + 1)
    scores = np.sum([count / (count + _ranks(measure)) for measure in measures], axis=0)
    scores[weighed] += trust * probabilities.values[is_measured]
    others = probabilities.take(~is_measured)
    others = others._replace(values=(len(measures) + trust) * others.values)
    # An edge that a copy has from its original comes just after that.
    repeats = probabilities.take(is_repeat)
    repeats = repeats._replace(values=scores[weighed[is_repeat[is_measured]]] * (1 - 1e-9))
    return given, joined(Scored(stand_ins[a], stand_ins[b], scores), repeats, others)


def _ranks(values: Floats) -> Floats:
    """From 1 for the largest, with the mean rank for ties."""
    _, places, counts = np.unique(-values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - (counts - 1) / 2)[places])


def _unit_columns(values: Floats | None, data: Prepared, job: Job) -> Floats:
    """Columns whose products are the correlations of `values`, or else of `data`; at most as long as many."""
    from scipy.linalg import lapack

    if values is None:
        matrix = data.unshrunk(job).table(np.arange(len(data.variables.columns)), job)
    else:
        values -= values.mean(axis=0)
        lengths = np.sqrt(np.einsum("ij,ij->j", values, values))
        values /= np.where(lengths > 0, lengths, 1)
        if len(values) < values.shape[1]:
            return values.astype(np.float32)
        matrix = interruptible(lambda: values.T @ values, long=values.size > 1e7)
    # Cholesky's factor with pivoting, since the matrix may be singular.
    factor, pivots, rank, _ = interruptible(lambda: lapack.dpstrf(matrix), long=len(matrix) > 1000)
    factor[rank:] = 0
    return np.asarray(np.triu(factor)[:, np.argsort(pivots)])


def _correlations(columns: Floats, rows: float, job: Job) -> moments.Correlations:
    """The cosines between `columns`, which are centered if there are more of them than rows."""
    p = columns.shape[1]
    if len(columns) < p:
        return moments.Correlations.from_columns([columns], np.arange(p), True, rows, job)
    matrix = interruptible(lambda: columns.T @ columns, long=p > 1000)
    return moments.Correlations.from_covariance(np.asarray(matrix, np.float64), np.arange(p), rows, job)


def _shrunk(columns: Floats, rows: float, job: Job) -> tuple[moments.Correlations, Floats]:
    """The correlations of S = R (R + λI)⁻¹, where R = Z'Z for the unit `columns` Z, and a scale for each.

    S is F'F for F = (ZZ' + λI)^(-1/2) Z, and the inverse of R + λI is (I - S) / λ. So the scales of a pair's
    ends turn its correlation into its ridge partial correlation, over the root mean square of each end's.
    """
    from scipy.linalg import solve_triangular

    # More rows allow sharper conditioning. An exact matrix gets next to no penalty.
    penalty = max(_RIDGE * min(1, columns.shape[1] / rows), 1e-6)

    def solved() -> tuple[Floats, Floats]:
        gram = (columns @ columns.T).astype(np.float64) + penalty * np.eye(len(columns))
        if len(columns) < columns.shape[1]:
            # Only the symmetric root keeps the columns centered.
            variances, axes = np.linalg.eigh(gram)
            factors = (axes / np.sqrt(variances) @ axes.T).astype(columns.dtype) @ columns
        else:
            factors = solve_triangular(np.linalg.cholesky(gram), columns, lower=True)
        squares = np.einsum("ij,ij->j", factors, factors)
        left = np.maximum(1 - squares, 1e-9)
        factors /= np.sqrt(left)
        sums = np.einsum("ij,ij->j", (factors @ factors.T) @ factors, factors) - (squares / left) ** 2
        # A variable with no partner at all is held to what chance gives among the usual ones.
        return factors, np.sqrt(squares / left) / np.maximum(sums, max(np.median(sums) / 100, 1e-12)) ** 0.25

    factors, scales = interruptible(solved, long=columns.size > 1e6)
    return _correlations(factors, rows, job), scales


def _inflation(columns: Floats, rows: float) -> float:
    """The median squared correlation over that of independent variables (genomic control); at least 1."""
    if math.isinf(rows):
        return 1
    sample = columns[:, :: math.ceil(columns.shape[1] / _SAMPLED)]
    squares = (sample.T @ sample)[np.triu_indices(sample.shape[1], 1)] ** 2
    return max(float(np.median(squares)) * rows / _CHI_SQUARE_MEDIAN, 1)
