"""Rows in time order, each of which carries on from those before it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .probes import once_per_sheet, whitened
from .row_maps import Filter, Regress, carried_forward
from .worksheet import Floats, Indices, Worksheet

_FEWEST_ROWS, _MOST_LAGS = 12, 12
# Less autocorrelation than this changes the variance of a correlation by under 5%.
_MATTERS = 0.15
# Within smaller groups than this, serial correlation cannot be told from the group's mean.
_SHORTEST_SERIES = 8
# The row before is a covariate only with this many rows for each of its columns.
_ROWS_PER_COLUMN = 8
# So many cells of lagged rows are gathered at a time, and stay in cache.
_BLOCK = 1 << 16


@dataclass(frozen=True)
class Serial:
    """One autoregression for all columns turns the rows into innovations.

    If the columns differ in their memory, the row before is regressed out as well, or the rows count for
    less.
    """

    @staticmethod
    def decide(sheet: Worksheet) -> Serial | None:
        previous = _previous_rows(sheet)
        if (
            previous is None
            or not (sheet.groups is not None or may_be_serial(sheet))
            or holds_its_past(sheet)
        ):
            return None
        residuals = unsorted_residuals(sheet)
        if residuals.shape[1] < 2:
            return None
        memories, chance = persistence(residuals, previous, sheet.probes.are_whitened)
        if sheet.groups is None:
            memories = abs(memories) if np.median(memories) < -_MATTERS else memories
        # Sorting makes one direction persistent, and a correlation is misjudged only if two are.
        typical = np.median(memories) if len(memories) > 2 else memories.min()
        is_general = typical > _MATTERS + 2 / math.sqrt(residuals.size)
        is_partial = (memories > max(chance, 2 * _MATTERS)).sum() >= max(2, len(memories) / 10)
        return Serial() if is_general or is_partial else None

    def apply(self, sheet: Worksheet) -> Worksheet:
        if (previous := _previous_rows(sheet)) is None:
            return sheet
        before = sheet.probes.values
        if sheet.has_gaps:
            before = carried_forward(sheet.narrow.standardized(sheet.probes.columns), previous)
        # A date or a phase of the study is all but known from the row before, and would be regressed away.
        varies = ~np.isin(sheet.probes.columns, _sort_keys(sheet.narrow))
        before, columns = before[:, varies], sheet.probes.columns[varies]
        if not before.size:
            return sheet
        is_complete = len(sheet.probes) == sheet.is_numeric.sum()
        weights = _autoregression(before, previous)
        past = before[previous]
        memory = np.vdot(before, past) / before.size
        gain = sheet.noise_gain * float(np.mean(np.sum(weights**2, axis=1)))
        note = (
            f"The rows are serially correlated ({memory:.2f} from one to the next), so the graph is that of "
            "what is new in each row."
        )
        sheet = sheet.mapped(Filter(previous, weights), note, noise_gain=gain)
        past[previous == np.arange(sheet.n)] = 0
        if is_complete and sheet.rows >= _ROWS_PER_COLUMN * past.shape[1]:
            regression = Regress.on(past)
            if _explains(regression, sheet):
                sheet = sheet.mapped(regression)
        return sheet.changed(worth=sheet.worth / _bartlett(sheet.narrow.filled(columns), previous))


def may_be_serial(sheet: Worksheet) -> bool:
    """Whether the columns follow their last values more than chance allows."""
    memories = sheet.survey.autocorrelation[sheet.is_numeric]
    if sheet.n < _FEWEST_ROWS or len(memories) < 2:
        return False
    is_general = abs(memories.mean()) > 0.03 + 3 / math.sqrt(sheet.n * min(len(memories), 100))
    return bool(is_general or (memories > max(0.1, 4.5 / math.sqrt(sheet.n))).sum() >= 2)


@once_per_sheet
def _sort_keys(sheet: Worksheet) -> list[int]:
    """The columns that the table is sorted by: all, for an experiment that is listed setting by setting."""
    keys: list[int] = []
    ties = np.ones(sheet.n - 1, bool)
    candidates = np.flatnonzero(sheet.is_used & (sheet.survey.autocorrelation > 0.3))[:256]
    values = sheet.filled(candidates)
    up, down = values[1:] > values[:-1], values[1:] < values[:-1]
    changes = up | down
    change_counts = changes.sum(axis=0)
    is_setting = (sheet.survey.autocorrelation[candidates] > 0.9) & (change_counts < 0.2 * len(changes))
    if is_setting.sum() >= sheet.is_used.sum() / 2:
        return [*np.flatnonzero(sheet.is_used).tolist()]
    while ties.sum() > _FEWEST_ROWS:
        rises, falls = (up & ties[:, None]).sum(axis=0), (down & ties[:, None]).sum(axis=0)
        # A key runs one way, but for the few rows at which an earlier key starts it again.
        if not (is_key := np.minimum(rises, falls) < 0.05 * np.maximum(rises, falls)).any():
            break
        if not keys and is_key.sum() > max(2, min(sheet.is_used.sum(), 256) / 2):
            # Columns that all grow are series in time, as cumulative counts are.
            return []
        keys += candidates[is_key].tolist()
        ties &= ~changes[:, is_key].any(axis=1)
    # The indicators of a nominal column rise and fall, but change seldom if the table is sorted by it.
    return [*keys, *candidates[sheet.is_nominal[candidates] & (change_counts <= 2)].tolist()]


@once_per_sheet
def unsorted_residuals(sheet: Worksheet) -> Floats:
    """The probes' residuals, apart from what the columns that the table is sorted by explain."""
    keys, probes = _sort_keys(sheet), sheet.probes
    if len(keys) >= sheet.is_used.sum():
        return np.empty((sheet.n, 0))
    if not keys:
        return np.asarray(probes.residuals)
    regression = Regress.on(sheet.filled(np.array(keys)))
    left = regression((probes.values if probes.are_whitened else probes.residuals).copy())
    left = left[:, left.any(axis=0)]
    return whitened(left) if probes.are_whitened and left.size else left


def persistence(values: Floats, previous: Indices, are_white: bool) -> tuple[Floats, float]:
    """The lag-one autocorrelation in each direction, and the largest that chance gives."""
    follows = previous != np.arange(len(values))
    if np.array_equal(previous[1:], np.arange(len(values) - 1)):
        now, before = values[1:], values[:-1]
    else:
        now, before = values[follows], values[previous[follows]]
    if not are_white:
        squares = (now**2 + before**2).sum(axis=0) / 2 + 1e-12
        return (now * before).sum(axis=0) / squares, 4.5 / math.sqrt(len(now))
    products = now.T @ before / len(now)
    chance = (1.1 * math.sqrt(2 * values.shape[1]) + 2) / math.sqrt(len(now))
    return np.asarray(np.linalg.eigvalsh((products + products.T) / 2), np.float64), chance


def _previous_rows(sheet: Worksheet) -> Indices | None:
    """The row before each row in its group, or itself if it is the first; None if series are too short."""
    rows = np.arange(sheet.n)
    groups = np.zeros(sheet.n, np.int64) if sheet.groups is None else sheet.groups[sheet.source_rows]
    if sheet.groups is not None and len(np.unique(groups)) == sheet.n:
        groups = np.zeros_like(groups)
    order, previous = np.argsort(groups, kind="stable"), rows.copy()
    same = groups[order[1:]] == groups[order[:-1]]
    previous[order[1:][same]] = order[:-1][same]
    return previous if sheet.n >= max(_FEWEST_ROWS, _SHORTEST_SERIES * (sheet.n - same.sum())) else None


def holds_its_past(sheet: Worksheet) -> bool:
    """Whether the table has lagged columns, as `lagged` makes them: their links are what is studied."""
    names = {*map(str, sheet.table.names)}
    return any(name.endswith("_lag1") and name.removesuffix("_lag1") in names for name in names)


def _autoregression(values: Floats, previous: Indices) -> Floats:
    """For each row, the weights of itself and its predecessors. The order is chosen by BIC."""
    n, count = values.shape
    has_previous = previous != np.arange(n)
    longest = int(np.clip(n / (n - has_previous.sum()) / 6, 1, _MOST_LAGS))
    lags = _predecessors(previous, longest)
    depth = (lags[1:] < n).sum(axis=0)
    full = np.flatnonzero(depth == longest)[: 2_000_000 // count]
    products = 1e-9 * np.eye(longest + 1)
    for block in _gathered(values, lags[:, full]):
        stacked = block.reshape(longest + 1, -1)
        products += stacked @ stacked.T / (len(full) * count)
    filters, variances = np.zeros((longest + 1, longest + 1)), np.empty(longest + 1)
    for k in range(longest + 1):
        filters[k, : k + 1] = np.append(
            1, -np.linalg.solve(products[1 : k + 1, 1 : k + 1], products[0, 1 : k + 1])
        )
        variances[k] = filters[k] @ products @ filters[k]
    size = len(full) * min(count, 10)
    order = max(1, int(np.argmin(size * np.log(variances) + math.log(size) * np.arange(longest + 1))))
    used = np.minimum(depth, order)
    return np.asarray(filters[used, : order + 1] * np.sqrt(variances[order] / variances[used])[:, None])


def _explains(regression: Regress, sheet: Worksheet) -> bool:
    """Whether the regression takes more of the columns' variance than chance would."""
    residuals = sheet.probes.residuals
    freedom = regression.spent * residuals.shape[1]
    return bool(((regression.basis.T @ residuals) ** 2).sum() > freedom + 4 * math.sqrt(2 * freedom))


def _bartlett(values: Floats, previous: Indices) -> float:
    """How much the autocorrelation that is left inflates the variance of a correlation."""
    n, count = values.shape
    lags = _predecessors(previous, min(2 * _MOST_LAGS, n // 10))
    products = np.zeros((len(lags), count))
    for block in _gathered(np.vstack([values, np.zeros(count)]), lags):
        products += np.einsum("kij,ij->kj", block, block[0])
    memories = products[1:] / products[0]
    return max(1 + 2 * float(np.sum(np.mean(memories**2, axis=1) - 1 / n)), 1.0)


def _predecessors(previous: Indices, longest: int) -> Indices:
    """For each lag from 0 to `longest`, the row that far before each row; the number of rows if none is."""
    n = len(previous)
    step = np.append(np.where(previous == np.arange(n), n, previous), n)
    lags = [np.arange(n)]
    for _ in range(longest):
        lags.append(step[lags[-1]])
    return np.array(lags)


def _gathered(values: Floats, lags: Indices) -> Iterator[Floats]:
    """The array of lags by rows by columns, a few rows at a time."""
    size = 1 + _BLOCK // (len(lags) * max(values.shape[1], 1))
    for first in range(0, lags.shape[1], size):
        yield values[lags[:, first : first + size]]
