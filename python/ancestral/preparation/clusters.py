"""Finds groups of rows that nobody declared."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .probes import whitened
from .row_maps import group_means
from .serial import may_be_serial, persistence, unsorted_residuals
from .worksheet import Floats, Indices, Mask, Worksheet

# Rows are alike if they correlate this much, and more than any two would by chance; and if the next closest
# rows are this many times as far apart.
_ALIKE, _GAP = 0.3, 1.5
_FEWEST_COLUMNS, _FEWEST_GROUPS = 5, 4
# Pairs of rows are compared up to this many rows, and only if one of a few rows has a partner.
_MOST_ROWS, _TRIED = 10_000, 24
_NEAREST, _BAND = 12, 512
# Added to distances, it keeps equal rows linked and gaps among tiny distances from counting.
_OFFSET = 0.02
# Runs are groups only if they add this much to the variance of a typical correlation.
_MATTERS = 0.2
# A few runs among so many columns each are found more exactly as common factors.
_COLUMNS_PER_FACTOR = 50


def alike_rows(sheet: Worksheet) -> Indices | None:
    """Codes of small sets of rows that all resemble one another, wherever they stand in the table."""
    survey, numeric = sheet.survey, sheet.is_numeric
    # Rows of a few levels, or of mostly zeros, are often equal by chance.
    is_fine = numeric & ~sheet.is_ordinal & (survey.levels > min(12, sheet.n / 4)) & (survey.at_least < 0.3)
    if not 8 <= sheet.n <= _MOST_ROWS or is_fine.sum() < max(_FEWEST_COLUMNS, 0.7 * numeric.sum()):
        return None
    least = _beyond_chance(sheet.glance.shape[1], min(sheet.n, 3 * math.sqrt(_TRIED * sheet.n)))
    if not _some_row_has_a_partner(sheet.glance, least * (0.8 if sheet.has_gaps else 1)):
        return None
    probes = sheet.probes
    values = probes.residuals if probes.are_whitened and not sheet.has_gaps else probes.values
    least = _beyond_chance(values.shape[1], sheet.n)
    if not _some_row_has_a_partner(values, least * (0.8 if sheet.has_gaps else 0.9)):
        return None
    present = ~np.isnan(sheet.narrow.values[:, probes.columns]) if sheet.has_gaps else None
    groups = _single_linkage(_spanning_tree(values, present), values, is_spherical=probes.are_whitened)
    sizes = np.bincount(groups)
    is_common = sizes[sizes > 1].sum() >= sheet.n / 10 and (sizes > 1).sum() >= _FEWEST_GROUPS
    return groups if is_common and sizes.max() <= sheet.n / _FEWEST_GROUPS else None


def _spanning_tree(values: Floats, present: Mask | None) -> Any:
    """The minimum spanning forest of each row's nearest rows, by 1 - cosine over the cells that both have."""
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import minimum_spanning_tree

    n, count, units = len(values), min(_NEAREST, len(values) - 1), _unit_rows(values)
    nearest, distances = np.empty((n, count), np.int64), np.empty((n, count))
    for top in range(0, n, _BAND):
        rows = slice(top, top + _BAND)
        cosines = units[rows] @ units.T
        if present is not None:
            cosines /= np.sqrt((units[rows] ** 2 @ present.T) * (present[rows] @ units.T**2)) + 1e-12
        band = 1 + _OFFSET - cosines
        np.fill_diagonal(band[:, top:], np.inf)
        nearest[rows] = np.argpartition(band, count - 1, axis=1)[:, :count]
        distances[rows] = np.take_along_axis(band, nearest[rows], axis=1)
    return minimum_spanning_tree(
        csr_matrix((distances.ravel(), nearest.ravel(), np.arange(n + 1) * count), (n, n))
    )


def _single_linkage(tree: Any, values: Floats, *, is_spherical: bool) -> Indices:
    """Cuts the tree where it has a wide gap, or else where links stop being closer than chance."""
    from scipy.sparse.csgraph import connected_components

    def cut(length: float) -> Indices:
        links = tree.copy()
        links.data[links.data > length] = 0
        links.eliminate_zeros()
        return np.asarray(connected_components(links, directed=False)[1], np.int64)

    (n, columns), lengths = values.shape, np.sort(tree.data)
    lengths = np.append(lengths, 1.0) if len(lengths) < n - 1 else lengths
    is_close = lengths[:-1] < 1 + _OFFSET - _beyond_chance(columns, n)
    gaps = np.where(is_close, lengths[1:] / lengths[:-1], 0)[: n - _FEWEST_GROUPS]
    if gaps.max() >= _GAP:
        return cut(lengths[gaps.argmax()])
    # In few columns no gap opens. Then most rows must fall into small sets, though chance links a few of
    # them.
    for strictness in (n, n**0.75, math.sqrt(n / 2)) if is_spherical else ():
        groups = cut(1 + _OFFSET - _beyond_chance(columns, strictness))
        sizes = np.bincount(groups)
        if sizes[(sizes > 1) & (sizes <= _NEAREST)].sum() > (
            0.95 if strictness > n**0.6 else 0.7
        ) * n and not _carries_over(values, groups):
            return groups
    # Rows that were entered twice belong together in any case.
    return cut(_OFFSET + 1e-9)


def runs_of_rows(sheet: Worksheet) -> Indices | None:
    """Codes of runs of adjacent rows that share a mean, if that is all there is to the order of the rows."""
    if not may_be_serial(sheet):
        return None
    residuals = unsorted_residuals(sheet)
    if residuals.shape[1] < 3:
        return None
    # A noisy row must not look like a run of its own.
    residuals = _unit_rows(residuals) * math.sqrt(residuals.shape[1]) if residuals.shape[1] > 8 else residuals
    groups = _merged_runs(residuals)
    if not sheet.probes.are_whitened and groups.max() < len(sheet.owners) / _COLUMNS_PER_FACTOR:
        return None
    if not 1 < groups.max() + 1 <= sheet.n / 1.5 or _carries_over(residuals, groups):
        return None
    sizes = np.bincount(groups)
    if (sizes @ sizes / sheet.n - 1) * np.median(intraclass(sheet.probes.values, groups)) ** 2 < _MATTERS:
        return None
    within = residuals - group_means(residuals, groups)[groups]
    previous = np.maximum(np.arange(sheet.n) - 1, 0)
    if sheet.probes.are_whitened:
        within = whitened(within)
    left, chance = persistence(within, previous, sheet.probes.are_whitened)
    # Taking out the means of runs of length m leaves a correlation of -1 / m between neighbors.
    expected = -(groups.max() + 1) / sheet.n
    return groups if left.max() < max(chance, 0.3) and np.median(left) < expected + 0.07 else None


def _carries_over(values: Floats, runs: Indices) -> bool:
    """Whether a run's first row resembles the row before it, as in a time series that was cut into pieces."""
    products, is_first = np.vecdot(values[1:], values[:-1]), np.diff(runs) != 0
    if is_first.mean() > 0.9:
        return False
    error = products[~is_first].std() / math.sqrt(is_first.sum())
    return bool(products[is_first].mean() > 0.15 * products[~is_first].mean() + 2 * error)


def _merged_runs(values: Floats) -> Indices:
    """Joins neighboring runs, the closest first, while their means differ no more than chance allows."""
    n, count = values.shape
    means, starts = values.copy(), np.arange(n + 1)
    distances = _squared_lengths(np.diff(values, axis=0))
    variance = np.median(distances) / count / 2 / (1 - 2 / (9 * count)) ** 3
    limit = (count + 2 * math.sqrt(count * math.log(n)) + 2 * math.log(n)) * max(variance, 1e-9)
    while len(starts) > 2:
        sizes = np.diff(starts)
        costs = distances / (1 / sizes[1:] + 1 / sizes[:-1])
        # Runs of equal rows tie; every second join among them goes first.
        beside = np.pad(costs + 1e-12 * (np.arange(len(costs)) % 2), 1, constant_values=np.inf)
        joined = (costs < limit) & (beside[1:-1] <= beside[:-2]) & (beside[1:-1] < beside[2:])
        if not joined.any():
            break
        # A run's mean stands in its first row, and changes only when the next run joins it.
        left = np.flatnonzero(joined)
        shares = sizes[left + 1] / (sizes[left] + sizes[left + 1])
        means[starts[left]] += shares[:, None] * (means[starts[left + 1]] - means[starts[left]])
        has_grown = np.delete(np.append(joined, False), left + 1)
        starts, distances = np.delete(starts, left + 1), np.delete(distances, left)
        moved = np.flatnonzero(has_grown[:-1] | has_grown[1:])
        distances[moved] = _squared_lengths(means[starts[moved + 1]] - means[starts[moved]])
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def _squared_lengths(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def _unit_rows(values: Floats) -> Floats:
    return np.asarray(values / (np.sqrt(_squared_lengths(values)) + 1e-12)[:, None])


def _some_row_has_a_partner(values: Floats, least: float) -> bool:
    tried = np.arange(_TRIED) * len(values) // _TRIED
    lengths = np.sqrt(_squared_lengths(values)) + 1e-12
    cosines = values[tried] @ values.T / lengths
    cosines[np.arange(_TRIED), tried] = 0
    return bool((cosines.max(axis=1) > least * lengths[tried]).any())


def _beyond_chance(columns: int, rows: float) -> float:
    """A cosine that any of the pairs of rows exceeds with a chance under a tenth."""
    return max(_ALIKE, math.sqrt(1 - (0.2 / rows**2) ** (2 / max(columns - 1, 1))))


def intraclass(values: Floats, groups: Indices) -> Floats:
    """The share of each standardized column's variance that lies between groups."""
    n, sizes = len(values), np.bincount(groups)
    means, squares = group_means(values, groups), _squared_lengths(values.T)
    within = (squares - sizes @ means**2) / (n - len(sizes))
    total = (squares - (sizes @ means) ** 2 / n) / (n - 1)
    return np.asarray(1 - within / np.maximum(total, 1e-12))
