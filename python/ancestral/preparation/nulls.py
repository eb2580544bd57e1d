"""How a correlation departs from the normal law where there is no edge. `recover` allows for both ways."""

from __future__ import annotations

import math

import numpy as np

from .worksheet import Floats, Indices, Worksheet, spread_evenly

# So many patterns of gaps are taken, from at most so many columns.
_PATTERNS, _COLUMNS_SEEN = 16, 512
_BLOCK_CELLS = 2**20


def skewness(sheet: Worksheet, columns: Indices) -> Floats | None:
    """What ties leave of it after scores or logs. Two skewed columns have a skewed correlation."""
    treated = sheet.is_ordinal.copy()
    for _, some in sheet.treatments:
        treated[some] = True
    return np.where(treated, sheet.survey.skewness, 0)[columns] if treated.any() else None


def variance_slopes(sheet: Worksheet, columns: Indices, *, are_gaps_means: bool) -> Floats | None:
    """For each column, how its variance follows the factors and the patterns of gaps.

    Two genes that vary only in one type of cell, or were measured only in one batch, correlate by chance as
    if there were only those rows.
    """
    scores = sheet.trimmed if sheet.trimmed.size else sheet.scores
    # Trimming fills the gaps.
    had_gaps = sheet.has_gaps or sheet.trimmed.size
    if are_gaps_means and had_gaps and (patterns := _patterns_of_gaps(sheet)).size:
        both = np.hstack([patterns, scores]) if scores.size else patterns
        scores = np.linalg.qr(both)[0] * math.sqrt(sheet.n)
    if not scores.shape[1]:
        return None
    slopes, kurtosis = [], []
    for block in np.array_split(columns, 1 + sheet.n * len(columns) // _BLOCK_CELLS):
        squares = sheet.filled(block) ** 2
        excess = squares / squares.mean(axis=0) - 1
        slopes.append(excess.T @ scores / sheet.n)
        kurtosis.append(np.mean(excess**2, axis=0) - 2)
    return slopes_beyond_chance(np.vstack(slopes), np.concatenate(kurtosis), sheet.n)


def slopes_beyond_chance(slopes: Floats, kurtosis: Floats, n: int) -> Floats:
    """The slopes of each column's squares on some factors, shrunk by what chance gives in `n` rows."""
    by_chance = slopes.shape[1] * (kurtosis + 2) / n
    real = np.maximum(1 - by_chance / (np.vecdot(slopes, slopes) + 1e-12), 0)
    return np.asarray(slopes * np.sqrt(real)[:, None])


def _patterns_of_gaps(sheet: Worksheet) -> Floats:
    """The principal components of being missing that stand above chance, as centered columns."""
    with_gaps = np.flatnonzero(np.isnan(sheet.original.sum(axis=0)) & sheet.is_used)
    gaps = np.isnan(sheet.original[np.ix_(sheet.source_rows, spread_evenly(with_gaps, sheet, _COLUMNS_SEEN))])
    gaps = gaps[:, gaps.any(axis=0) & ~gaps.all(axis=0)]
    if not gaps.size:
        return np.empty((sheet.n, 0))
    patterns, sizes, _ = np.linalg.svd((gaps - gaps.mean(axis=0)) / gaps.std(axis=0), full_matrices=False)
    by_chance = math.sqrt(gaps.shape[0]) + math.sqrt(gaps.shape[1])
    return patterns[:, : min(np.count_nonzero(sizes > 1.1 * by_chance), _PATTERNS)]
