"""Rows that depend on one another: declared groups, runs of subjects that nobody declared, or a series.

Groups are permuted whole. Without them, blocks of adjacent rows are, as long as the typical pair's dependence
needs. What the blocks cut through, and what a pair's own effective sample size shows beyond them, is in no
permutation. That widens the error of the pair's observed change instead.

A design effect is what dependence multiplies the variance of a pair's change by.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core import moments, sandwich
from ...preparation.prepared import Prepared
from ...preparation.sample_sizes import Design
from ...runtime import Job, afford
from .scan import Floats, Indices, Pairs
from .sides import Sides

# The typical pair is found among at most so many, with at most so many cells.
_PROBES, _CELLS = 400, 4_000_000
# This share of them is left out at each end, such as the pairs of a column that the rows are sorted by.
_TRIMMED = 0.15
# Blocks lose at most this share of a sum's variance, if each side then has enough of them.
_LOST, _FEWEST_BLOCKS = 0.1, 10
# Autocorrelations whose sum is within this many standard errors of 0 are taken for chance.
_CHANCE = 3


class PairEffects:
    """Each pair's design effect, from its effective sample size on each side.

    The prepared data's own would not do. They are those of partial, perhaps polychoric, correlations, and
    count tails and missing cells, which the permutations have already.
    """

    def __init__(self, sides: Sides, job: Job) -> None:
        varies = sides.values.any(axis=1)
        self._places, self._job, self._sides = (varies.cumsum() - 1).clip(0), job, []
        varied = np.flatnonzero(varies)
        design = Design.plain(len(varied))._replace(tails=False)
        for side in ~sides.is_second, sides.is_second:
            values, n = sides.values[:, side].T, int(side.sum())
            correlations = moments.Correlations.from_columns([values], varied, True, n, job)
            sandwich.from_dense(correlations, values, varied, None, np.arange(n), design, job)
            # The variance of a difference of means is mostly that of the smaller side.
            self._sides.append((correlations, n * (1 - side.mean())))

    def __call__(self, a: Indices, b: Indices) -> Floats:
        a, b = self._places[a], self._places[b]
        first, second = (rows / own.pair_rows(a, b, self._job).clip(1) for own, rows in self._sides)
        return np.asarray(first + second)

    def table(self) -> NDArray[np.float32]:
        """For the pairs a < b."""
        p = len(self._places)
        afford(4.0 * p**2, "the effective sample sizes", "compare fewer variables")
        table = np.ones((p, p), np.float32)
        for a in range(p - 1):
            table[a, a + 1 :] = self(np.full(p - a - 1, a), np.arange(a + 1, p))
        return table


class Dependence(NamedTuple):
    """What is permuted, and what that leaves to allow for.

    Attributes
    ----------
    units
        A code for each observation, shared by those of a group or a block.
    length
        Of a block; 1 if there are none.
    typical, kept
        The typical pair's design effect, and the part of it that the units keep.
    of_pairs
        None if the units were declared to be independent.
    """

    units: Indices
    length: int
    typical: float
    kept: float
    of_pairs: PairEffects | None

    def effects(self, pairs: Pairs) -> Floats:
        if self.of_pairs is None:
            return np.full(len(pairs.a), self.typical)
        return self.of_pairs(pairs.a, pairs.b).clip(self.typical)

    def bounds(self) -> NDArray[np.float32] | None:
        """The most that blocks can keep of each pair's design effect."""
        return self.of_pairs.table() if self.of_pairs is not None and self.length > 1 else None

    def excess(self, pairs: Pairs, sides: Sides) -> Floats:
        """The variance of each pair's observed change, over that which the permutations give it."""
        return np.asarray(self.effects(pairs) / pairs.effects * _unevenness(pairs, sides))


def dependence_of(data: Prepared, sides: Sides, groups: Indices | None, job: Job) -> Dependence:
    """`groups` are those that were declared, for each given row."""
    if groups is None and data.options.rows == "independent":
        return Dependence(data.source_rows, 1, 1, 1, None)
    influences, is_second = _influences(sides.values, *_probes(sides.values)), sides.is_second
    for side in ~is_second, is_second:
        influences[:, side] -= influences[:, side].mean(axis=1, keepdims=True)
    influences /= np.linalg.norm(influences, axis=1, keepdims=True) + 1e-300
    if groups is not None:
        units = groups[data.source_rows]
        sums = (np.bincount(units, own) for own in influences * np.where(is_second, 1, -1))
        typical = max(float(np.median([own @ own for own in sums])), 1)
        return Dependence(units, 1, typical, typical, None)
    autocorrelations = _autocorrelations(influences, is_second)
    lags, typical = np.arange(1, len(autocorrelations) + 1), float(1 + 2 * autocorrelations.sum())
    sizes = int((~is_second).sum()), int(is_second.sum())
    # Blocks of length L keep 1 + 2 Σ (1 - lag / L) of the autocorrelations at the lags under L.
    lengths = np.arange(1, max(min(sizes) // _FEWEST_BLOCKS, 1) + 1)
    under = np.minimum(lengths - 1, len(lags))
    plain, weighted = (
        np.append(0, terms.cumsum())[under] for terms in (autocorrelations, lags * autocorrelations)
    )
    kept = 1 + 2 * (plain - weighted / lengths)
    length = min(int((kept < (1 - _LOST) * typical).sum()) + 1, len(lengths))
    units = np.empty(len(is_second), np.int64)
    for second, size in enumerate(sizes):
        units[is_second == second] = second * len(units) + np.arange(size) * (size // length) // size
    return Dependence(units, length, typical, float(kept[length - 1]), PairEffects(sides, job))


def _probes(values: Floats) -> tuple[Indices, Indices]:
    """Some pairs of the variables that vary, to stand for all."""
    varied = np.flatnonzero(values.any(axis=1))
    every, count = math.comb(len(varied), 2), max(min(_PROBES, _CELLS // values.shape[1]), 10)
    chosen = np.random.default_rng(0).choice(every, min(every, count), replace=False)
    high = (1 + np.sqrt(8 * chosen + 1)).astype(np.int64) // 2
    return varied[chosen - high * (high - 1) // 2], varied[high]


def _influences(values: Floats, a: Indices, b: Indices) -> Floats:
    """Each row's part in the correlation of each pair: the u of scan.py."""
    products = values[a] * values[b]
    halves = products.mean(axis=1, keepdims=True) / 2
    return np.asarray(products - halves * (values[a] ** 2 + values[b] ** 2))


def _autocorrelations(influences: Floats, is_second: NDArray[np.bool_]) -> Floats:
    """The typical pair's at lags 1, 2, …, as means over the octaves 1, 2 to 3, 4 to 7, ….

    A faint, long memory shows only in such sums. They end one octave after the last that is beyond chance.
    """
    from scipy.fft import irfft, next_fast_len, rfft
    from scipy.stats import trim_mean

    sides, n = [influences[:, is_second == side] for side in (False, True)], len(is_second)
    widths = 2 ** np.arange(int(math.log2(min(side.shape[1] for side in sides) / 4)))
    sums = np.zeros((len(influences), len(widths)))
    for side in sides:
        padded = next_fast_len(side.shape[1] + 2 * int(widths[-1]), real=True)
        products = irfft(abs(rfft(side, padded)) ** 2, padded)[:, : 2 * widths[-1]]
        sums += np.add.reduceat(products, widths, axis=1)
    octaves = np.asarray(trim_mean(sums, _TRIMMED))
    # Two pairs' autocorrelations correlate by the square of their own correlation, of which 1 / n is chance.
    overlap = max(((influences @ influences.T) ** 2).mean() - 1 / n, 1 / len(sums))
    errors = np.maximum(sums.std(axis=0), np.sqrt(widths / n)) * math.sqrt(overlap)
    # Taking out the sides' means lowers each sum by this much, times the design effect.
    lowered = (2 - (1.5 * widths - 0.5) * sum(1 / side.shape[1] for side in sides)) * widths / n
    beyond = np.flatnonzero(octaves + lowered > _CHANCE * errors)
    kept = slice(beyond[-1] + 2 if len(beyond) else 0)
    effect = (1 + 2 * octaves[kept].sum()) / (1 - 2 * lowered[kept].sum())
    return np.repeat(((octaves + effect * lowered) / widths)[kept].clip(0), widths[kept])


def _unevenness(pairs: Pairs, sides: Sides) -> Floats:
    """Correlations vary more where most answers share a level. Permutations miss that of a small side."""
    ratios, share = np.ones(len(pairs.a)), sides.is_second.mean()
    for i in np.flatnonzero(sides.is_shifted[pairs.a] | sides.is_shifted[pairs.b]):
        influences = _influences(sides.values, pairs.a[[i]], pairs.b[[i]])[0]
        first, second = influences[~sides.is_second].var(), influences[sides.is_second].var()
        ratios[i] = (share * first + (1 - share) * second) / ((1 - share) * first + share * second + 1e-300)
    return ratios.clip(1)
