"""A ranking of all pairs, which goes on where the chosen edges end.

Measured variables are noisy readings of what acts, so the targets of one regulator explain each other, and
conditioning on them in full misleads. The score adds milder signs of an edge to its probability, and favors
the pairs of a hub, since a few regulators have most of the targets.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..graphs.pairs import pair_keys
from ..preparation.prepared import Prepared
from ..runtime import Job, afford, interruptible

if TYPE_CHECKING:
    import pandas as pd
    from scipy import sparse

Floats = NDArray[np.floating]
Indices = NDArray[np.int64]

# The variance of the noise that is allowed for, over the variables' own, where rows are fewer than variables.
# This and the next were chosen on published gene networks; `benches/published.py` scores the result.
_NOISE = 9.0
# The weight of each further term. A certain edge, or a nearest partner, adds two standard deviations.
_BONUS = 2.0
# Partners beyond this many would add under a fifth of a deviation, and add nothing.
_NEAREST = 10
_BLOCK_ENTRIES = 2**23
_BYTES_PER_PAIR = 80


class Probabilities(NamedTuple):
    """Pairs of positions among the variables, each with its chance of being an edge."""

    first: Indices
    second: Indices
    values: Floats


def ranked_pairs(
    data: Prepared, weighed: list[Probabilities], regulators: Indices | None, top: int | None, job: Job
) -> pd.DataFrame:
    """The best `top` pairs that have one of the `regulators`, which are sorted positions."""
    import pandas as pd

    p = len(data.names)
    sources = np.arange(p) if regulators is None else regulators
    count = len(sources) * (2 * p - len(sources) - 1) // 2
    wanted = count if top is None else min(top, count)
    afford(_BYTES_PER_PAIR * wanted, f"a ranking of {wanted:,} pairs", "ask for fewer with top=")
    views = [] if data.oracle is not None or not count else [*_views(data.numeric, job)]
    first, second, chances = map(np.concatenate, zip(*weighed, strict=True))
    probabilities = _symmetric(_matrix(first, second, chances, p))
    nearness = [_nearness(view, sources, job) for view in views]
    bonus = probabilities + _symmetric(nearness[0].maximum(nearness[-1])) if views else probabilities
    hubs = np.max([_popularity(choices, sources) for choices in (probabilities, *nearness)], axis=0)
    # A variable that was set aside is no partner even of a hub.
    hubs = np.where(
        views[0].any(axis=1) if views else True, _BONUS * np.log(hubs / hubs.min(initial=1)), np.nan
    )
    is_long = any(view.size > 1e6 for view in views)
    factors = interruptible(lambda: [_partial_factors(v, data.effective_rows) for v in views], long=is_long)
    first, second, score = _best(factors or [np.zeros((p, 1))], _BONUS * bonus, hubs, sources, wanted, job)
    order = interruptible(lambda: np.lexsort((pair_keys(first, second, p), -score)), long=wanted > 1e6)
    labels = pd.Index(data.names).to_numpy()
    return pd.DataFrame(
        {"source": labels[first[order]], "target": labels[second[order]], "score": score[order]}
    )


def _views(data: Prepared, job: Job) -> Iterator[Floats]:
    """The data as they were treated; and in their own units and with their factors, since an outlier may be
    the experiment, and a factor a regulator.

    Each has a row of unit length for every variable, and the rows' products are the correlations.
    """
    treated = data.values()
    if treated is None:
        assert data.correlations is not None
        matrix = data.correlations.table(np.arange(len(data.variables.columns)), job)
        variances, axes = interruptible(lambda: np.linalg.eigh(matrix), long=len(matrix) > 500)
        treated = (axes * np.sqrt(np.maximum(variances, 0))).T
    vertices, _ = data.variables.by_position()
    view = _unit_rows(np.column_stack([treated, np.zeros(len(treated))])[:, vertices].T)
    yield _no_wider_than_tall(view)
    if (values := data.own_values()) is not None:
        own = _unit_rows(values.T * (vertices >= 0)[:, None])
        if own.shape != view.shape or not np.allclose(own, view, atol=1e-6):
            yield _no_wider_than_tall(own)


def _unit_rows(rows: Floats) -> Floats:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.where(lengths > 0, lengths, 1))


def _no_wider_than_tall(view: Floats) -> Floats:
    """Rows with the same products, and at most as many columns as there are rows."""
    if view.shape[1] <= len(view):
        return view
    return interruptible(lambda: np.asarray(np.linalg.qr(view.T, mode="r")).T, long=view.size > 1e6)


def _partial_factors(view: Floats, rows: float) -> Floats:
    """Rows whose products are the partial correlations of R + λI, over the root mean square of each end's.

    With R = ZZ' and Z'Z = V D V', the inverse of R + λI is (I - FF') / λ for F = ZV (D + λ)^(-1/2).
    """
    p = len(view)
    # More rows allow sharper conditioning. An exact matrix gets next to no noise.
    noise = max(_NOISE * min(1, p / rows), 1e-6)
    variances, axes = np.linalg.eigh(view.T @ view)
    factors = view @ (axes / np.sqrt(np.maximum(variances, 0) + noise))
    factors /= np.sqrt(1 - (factors**2).sum(axis=1, keepdims=True))
    squares = ((factors @ (factors.T @ factors)) * factors).sum(axis=1) - (factors**2).sum(axis=1) ** 2
    # A variable with no partner at all is held to what chance gives among the usual ones.
    squares = np.maximum(squares, max(np.median(squares) / 100, 1e-12))
    return np.asarray(factors / (squares[:, None] / max(p - 1, 1)) ** 0.25, np.float32)


def _blocks(count: int, width: int, stage: str, job: Job) -> Iterator[slice]:
    step = max(_BLOCK_ENTRIES // max(width, 1), 1)
    for start in range(0, count, step):
        job.report(stage, start, count)
        yield slice(start, min(start + step, count))


def _matrix(first: Indices, second: Indices, values: Floats, p: int) -> sparse.csr_array:
    from scipy import sparse

    return sparse.csr_array((values, (first, second)), shape=(p, p))


def _symmetric(matrix: sparse.csr_array) -> sparse.csr_array:
    """Each pair has the larger of the values that it is given in its two orders."""
    return matrix.maximum(matrix.T)


def _popularity(choices: sparse.csr_array, sources: Indices) -> Floats:
    """Each source's votes over the average, shrunk toward 1 as far as chance explains their spread.

    A variable's row of `choices` shares out at most one vote. The other variables get the least popularity.
    """
    if len(sources) < 2:
        return np.ones(choices.shape[0])
    among = choices[:, sources]
    votes = among / np.maximum(among.sum(axis=1), 1)[:, None]
    totals, by_chance = votes.sum(axis=0), (votes**2).sum() / len(sources)
    if totals.var() <= by_chance:
        return np.ones(choices.shape[0])
    shrunk = 1 + (1 - by_chance / totals.var()) * (totals / totals.mean() - 1)
    popularity = np.full(choices.shape[0], shrunk.min())
    popularity[sources] = shrunk
    return popularity


def _nearness(view: Floats, sources: Indices, job: Job) -> sparse.csr_array:
    """In each variable's row, 1/k for its k-th most correlated source. Ties get the worst place."""
    view = view.astype(np.float32)
    p, partners, found = len(view), view[sources], []
    for block in _blocks(p, len(sources), "nearest partners", job):
        sizes = np.abs(view[block] @ partners.T)
        own = np.flatnonzero((sources >= block.start) & (sources < block.stop))
        sizes[sources[own] - block.start, own] = 0
        # The nearest reach at least what the nearest of a sample do, which spares sorting the rest.
        sample = sizes[:, :: max(math.isqrt(len(sources) // (4 * _NEAREST)), 1)]
        place = max(sample.shape[1] - _NEAREST - 1, 0)
        least = np.maximum(np.partition(sample, place, axis=1)[:, [place]], 1e-4)
        row, column = np.divmod(np.flatnonzero(sizes >= least), len(sources))
        keys = row + (1 - sizes[row, column].astype(float).round(5)) / 2
        ordered = np.sort(keys)
        places = np.searchsorted(ordered, keys, "right") - np.searchsorted(ordered, row - 0.25)
        near = places <= _NEAREST
        found.append((row[near] + block.start, sources[column[near]], 1 / places[near]))
    first, second, values = map(np.concatenate, zip(*found, strict=True))
    return _matrix(first, second, values, p)


def _best(
    factors: list[Floats], bonus: sparse.csr_array, hubs: Floats, sources: Indices, wanted: int, job: Job
) -> tuple[Indices, Indices, Floats]:
    """The ends and scores of the best pairs, in no order. The first end is a source.

    A pair gets the larger term for `hubs` of its two ends, or none if either is NaN.
    """
    p, count = bonus.shape[0], len(sources)
    order = np.concatenate([sources, np.setdiff1d(np.arange(p), sources)])
    factors, bonus = [part[order] / math.sqrt(len(factors)) for part in factors], bonus[sources][:, order]
    first, second, score = [np.empty(0, np.int64)], [np.empty(0, np.int64)], [np.empty(0, np.float32)]
    least, hubs = -0.5, hubs[order].astype(np.float32)
    for block in _blocks(count if wanted else 0, p, "ranking", job):
        scores = np.abs(factors[0][block] @ factors[0][block.start :].T)
        for part in factors[1:]:
            scores += np.abs(part[block] @ part[block.start :].T)
        scores += np.fmax(np.maximum.outer(hubs[block], hubs[block.start :]), 0)
        added = bonus[block, block.start :].tocoo()
        scores[added.row, added.col] += added.data
        scores[np.tril_indices(len(scores))] = -1
        row, column = np.divmod(np.flatnonzero(scores > least), scores.shape[1])
        first.append(order[row + block.start])
        second.append(order[column + block.start])
        score.append(scores[row, column])
        held = sum(map(len, score))
        if held > 2 * wanted or block.stop == count:
            all_scores = np.concatenate(score)
            kept = np.argpartition(-all_scores, wanted - 1)[:wanted]
            first, second = [np.concatenate(first)[kept]], [np.concatenate(second)[kept]]
            score, least = [all_scores[kept]], all_scores[kept].min()
    return first[0], second[0], score[0].astype(float)
