"""Rows that depend on those near them, though no groups were declared: runs of subjects, or a series.

The typical pair's dependence is kept by permuting blocks of adjacent rows (Carlstein 1986). What the blocks cut
through, and what a pair has beyond the typical one, no permutation shows. That widens the error of the pair's
observed change instead.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core import moments
from ...preparation.prepared import Prepared
from ...runtime import Job
from .scan import Floats, Indices, Pairs
from .sides import Sides

# The typical pair is the median of at most so many, and of at most so many cells.
_PROBES, _CELLS = 400, 4_000_000
# Blocks are so long that their ends lose this share of a sum's variance, if each side then has enough of them.
_LOST, _FEWEST_BLOCKS = 0.05, 10
# An autocorrelation within this many standard errors of 0 is taken for chance.
_CHANCE = 2


class Allowance(NamedTuple):
    """What is permuted, and what that leaves to allow for.

    Attributes
    ----------
    units
        A code for each observation, shared by those of a group or a block.
    worth
        What an observation is worth to the typical pair, in independent ones.
    cut
        The variance of the typical pair's change, over that which the blocks keep. None if the units are
        declared to be independent.
    """

    units: Indices
    sides: Sides
    effects: DesignEffects
    worth: float
    cut: float | None
    notes: list[str]

    def excess(self, pairs: Pairs) -> Floats:
        """The variance of each pair's observed change, over that which the permutations give it."""
        if self.cut is None:
            return _unevenness(self.sides, pairs)
        own = (self.effects(pairs.a, pairs.b) * self.worth).clip(1)
        return np.asarray(self.cut * own * _unevenness(self.sides, pairs))


def allowance_for(data: Prepared, sides: Sides, groups: Indices | None, job: Job) -> Allowance:
    """`groups` are those that were declared, for each given row."""
    assert data.correlations is not None
    effects = DesignEffects(data.correlations, sides.values, sides.is_present, job)
    probes = _probe_pairs(sides.values)
    worth = 1 / float(np.median(effects(*probes)))
    if groups is not None or data.options.rows == "independent":
        units = data.source_rows if groups is None else groups[data.source_rows]
        return Allowance(units, sides, effects, worth, None, [])
    autocorrelations = _autocorrelations(_influences(sides.values, *probes), sides.is_second)
    units, length, cut = _blocks(autocorrelations, sides.is_second)
    notes = [f"The rows depend on those near them, and were permuted in blocks of {length:,}."]
    return Allowance(units, sides, effects, worth, cut, notes if length > 1 else [])


def _unevenness(sides: Sides, pairs: Pairs) -> Floats:
    """Where few answer off the floor, correlations vary more. Permutations miss that of a small side (Welch)."""
    ratios, share = np.ones(len(pairs.a)), sides.is_second.mean()
    for i in np.flatnonzero(sides.is_shifted[pairs.a] | sides.is_shifted[pairs.b]):
        influences = _influences(sides.values, pairs.a[[i]], pairs.b[[i]])[0]
        first, second = influences[~sides.is_second].var(), influences[sides.is_second].var()
        ratios[i] = (share * first + (1 - share) * second) / ((1 - share) * first + share * second + 1e-300)
    return ratios.clip(1)


def _probe_pairs(values: Floats) -> tuple[Indices, Indices]:
    """Some pairs of the variables that vary, to stand for all."""
    varied = np.flatnonzero(values.any(axis=1))
    every, count = math.comb(len(varied), 2), max(min(_PROBES, _CELLS // values.shape[1]), 10)
    chosen = np.random.default_rng(0).choice(every, min(every, count), replace=False)
    high = (1 + np.sqrt(8 * chosen + 1)).astype(np.int64) // 2
    return varied[chosen - high * (high - 1) // 2], varied[high]


def _blocks(autocorrelations: Floats, is_second: NDArray[np.bool_]) -> tuple[Indices, int, float]:
    """The block of each row, their length, and the variance of a long sum over that which they keep."""
    sizes = int((~is_second).sum()), int(is_second.sum())
    lags = np.arange(1, len(autocorrelations) + 1)
    whole = 1 + 2 * autocorrelations.sum()
    wanted = math.ceil(2 * (lags @ autocorrelations) / whole / _LOST)
    length = max(min(wanted, min(sizes) // _FEWEST_BLOCKS), 1)
    codes = np.empty(len(is_second), np.int64)
    for side, size in enumerate(sizes):
        codes[is_second == side] = side * len(codes) + np.arange(size) * (size // length) // size
    return codes, length, float(whole / (1 + 2 * (1 - lags / length).clip(0) @ autocorrelations))


def _influences(values: Floats, a: Indices, b: Indices) -> Floats:
    """Each row's part in the correlation of each pair: the u of scan.py."""
    products = values[a] * values[b]
    return np.asarray(products - products.mean(axis=1, keepdims=True) * (values[a] ** 2 + values[b] ** 2) / 2)


def _autocorrelations(influences: Floats, is_second: NDArray[np.bool_]) -> Floats:
    """The median pair's at lags 1, 2, …, until two in a row sum to no more than chance (after Geyer 1992)."""
    sides = [influences[:, is_second == side] for side in (False, True)]
    longest = min(side.shape[1] for side in sides) // 4 * 2
    sums = np.zeros((len(influences), longest + 1))
    for side in sides:
        centered, padded = side - side.mean(axis=1, keepdims=True), 2 * side.shape[1]
        sums += np.fft.irfft(abs(np.fft.rfft(centered, padded)) ** 2)[:, : longest + 1]
    # Taking out the two means lowers each by 2 / n.
    typical = np.median(sums[:, 1:] / (sums[:, :1] + 1e-300), axis=0) + 2 / len(is_second)
    is_chance = typical[::2] + typical[1::2] < _CHANCE * math.sqrt(math.pi / influences.size)
    return np.asarray(typical[: 2 * np.append(is_chance, True).argmax()].clip(0))


@dataclass(frozen=True)
class DesignEffects:
    """What dependent rows multiply the variance of a pair's correlation by, from its effective sample size.

    That also counts heavy tails and missing cells, which the scan's errors and the permutations have already.

    Attributes
    ----------
    is_present
        Of each cell of `values`, whether it was observed.
    """

    correlations: moments.Correlations
    values: Floats
    is_present: NDArray[np.bool_]
    job: Job

    def __call__(self, a: NDArray[Any], b: NDArray[Any]) -> Floats:
        if_independent, step = np.empty(len(a)), max(_CELLS // 4 // self.values.shape[1], 1)
        for start in range(0, len(a), step):
            some = slice(start, start + step)
            products = self.values[a[some]] * self.values[b[some]]
            tails = (products**2).mean(axis=1) / (1 + 2 * products.mean(axis=1) ** 2)
            rows = (self.is_present[a[some]] & self.is_present[b[some]]).sum(axis=1)
            if_independent[some] = rows / tails.clip(1)
        effective = self.correlations.pair_rows(a.astype(np.int64), b.astype(np.int64), self.job)
        return np.asarray((if_independent / effective.clip(1)).clip(1))
