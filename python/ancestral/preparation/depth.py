"""Counts of unequal depth and shares of a whole: each row has a meaningless multiplier."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .worksheet import Floats, Indices, Worksheet

# Fewer columns are not taken for a table of counts, nor for shares.
_FEWEST_COUNTS, _FEWEST_SHARES = 15, 5
# Rounding may move the sum of a row's shares by this part of it.
_ROUNDING = 0.005
# The first rows are enough to recognize a normalization.
_GLANCE = 24

Scale = Literal["counts", "shares", "logs", "residuals", "centered"]
_NAMES = {
    "counts": "counts of unequal depth",
    "shares": "shares of a whole",
    "residuals": "Pearson residuals of counts",
    "logs": "normalized logs of counts or shares",
}


@dataclass(frozen=True)
class Depth:
    """Each amount becomes log(1 + amount / size of its row), and the effect of the size is regressed out."""

    scale: Scale

    @staticmethod
    def decide(sheet: Worksheet) -> Depth | None:
        columns = _amounts_among(sheet)
        if len(columns) < _FEWEST_SHARES:
            return None
        if looks_like_counts(sheet):
            return Depth("counts")
        head = sheet.values[:_GLANCE].take(columns, axis=1).astype(np.float64, copy=False)
        if sheet.has_gaps:
            head = head[~np.isnan(head).any(axis=1)]
        if len(head) < 4 or not 1e-100 < abs(head).max() < 1e100:
            return None
        if (
            sheet.survey.least[columns].min() >= 0
            and _sums_are_fixed(head)
            and np.median(sheet.survey.levels) > 2
        ):
            return Depth("shares")
        if log_base(head):
            return Depth("logs")
        if np.mean(sheet.survey.skewness[columns] > 1) > 0.2 and sheet.n >= _GLANCE:
            some = sheet.values[:200].take(columns[:: 1 + len(columns) // 1000], axis=1)
            if _from_residuals(some.astype(np.float64)) is not None:
                return Depth("residuals")
        return Depth("centered") if _are_centered(head) else None

    @property
    def note(self) -> str:
        return f"The columns were taken as {_NAMES[self.scale]}: they are compared as logs, at equal depth."

    def apply(self, sheet: Worksheet) -> Worksheet:
        columns = _amounts_among(sheet)
        if self.scale == "centered":
            note = "Each row sums to the same value; the negative correlations that this makes were undone."
            return sheet.treated("centered row", columns, note, log_deviations=sheet.survey.deviation)
        amounts = sheet.values.take(columns, axis=1).astype(np.float64, copy=False)
        if self.scale == "logs":
            amounts = _from_logs(amounts)
        elif self.scale == "residuals":
            if (counts := _from_residuals(amounts)) is None:
                return sheet
            amounts = counts
        has_depth = self.scale == "counts" or bool(np.mean((amounts == 0).any(axis=1)) > 0.5)
        sizes = np.ones(sheet.table.values.shape[0])
        sizes[sheet.source_rows] = self.equalize(amounts, has_depth=has_depth)
        values = amounts
        if len(columns) < len(sheet.owners):
            values = sheet.values.astype(np.float64)
            values[:, columns] = amounts
        sheet = sheet.treated("log at equal depth", columns, self.note, values=values)
        return sheet.changed(log_deviations=sheet.survey.deviation, sizes=sizes if has_depth else None)

    def equalize(self, amounts: Any, *, has_depth: bool) -> Floats:
        """Turns amounts, dense or in sparse columns, into logs at equal depth. Returns the rows' sizes."""
        is_dense = isinstance(amounts, np.ndarray)
        cells, rows = (amounts, np.s_[:, None]) if is_dense else (amounts.data, amounts.indices)
        if self.scale in ("shares", "logs"):
            # In a row with zeros the least positive amount is one count. Otherwise all are far above that.
            least = _least_positive(amounts)
            cells /= least[rows] if has_depth else least.min() / 100
        sizes = _row_sizes(amounts)
        cells /= sizes[rows]
        np.log1p(cells, out=cells)
        return sizes


def _least_positive(amounts: Any) -> Floats:
    """Of each row. A sparse matrix must store no zeros."""
    if isinstance(amounts, np.ndarray):
        return np.asarray(np.where(amounts > 0, amounts, np.inf).min(axis=1))
    least = np.full(amounts.shape[0], np.inf)
    np.minimum.at(least, amounts.indices, amounts.data)
    return least


def _amounts_among(sheet: Worksheet) -> Indices:
    """The columns that are no categories."""
    columns = np.arange(len(sheet.table.names))
    return np.delete(columns, [*sheet.table.levels]) if sheet.table.levels else columns


def depth_design(sizes: Floats) -> Floats:
    """Powers of the log size, as covariates: the logs of low counts are not proportional to the depth."""
    logs = np.log(sizes)
    degree = 0 if logs.std() < 0.05 else 1 if len(sizes) < 50 else 2 if len(sizes) < 500 else 3
    return np.asarray((logs - logs.mean())[:, None] ** np.arange(1, degree + 1))


def looks_like_counts(sheet: Worksheet) -> bool:
    """Many columns of mostly whole numbers from 0 up, of very unequal size, that spread as counts do."""
    survey, numeric = sheet.survey, _amounts_among(sheet)
    numeric = numeric[sheet.is_used[numeric]]
    if len(numeric) < _FEWEST_COUNTS or survey.least[numeric].min() < 0:
        return False
    # Reads that map to several genes are shared out, so estimated counts are not all whole.
    head = sheet.values[:_GLANCE].take(numeric, axis=1)
    are_mostly_whole = np.sum((head == head.round()) & (head > 0)) > np.sum(head > 0) / 2
    if not (survey.is_whole[numeric].all() or are_mostly_whole):
        return False
    mean, deviation = survey.mean[numeric], survey.deviation[numeric]
    # Answers on a scale vary less than Poisson counts, and stop at the same greatest value.
    is_spread = np.mean(deviation**2 > 0.9 * mean) > 0.7 and np.median(survey.skewness[numeric]) > 0.2
    return bool(
        is_spread and np.log(survey.greatest[numeric]).std() > 0.25 and survey.greatest[numeric].max() > 12
    )


def _row_sizes(amounts: Any) -> Floats:
    """Each row's depth, with geometric mean 1. No few abundant columns decide it, as they would its total."""
    means = np.asarray(amounts.mean(axis=0))
    if np.isnan(means).any():
        means = np.nanmean(amounts, axis=0)
        amounts = np.where(np.isnan(amounts), means, amounts)
    # Each column has about the same say, unless its counts are so low that they are mostly chance.
    weights = 1 / (means + 5)
    sizes = np.maximum(amounts @ weights, 1e-3 * (means @ weights))
    return np.asarray(sizes / np.exp(np.log(sizes).mean()))


def _sums_are_fixed(amounts: Floats) -> bool:
    sums = amounts.sum(axis=1)
    return bool(
        sums.std() < _ROUNDING * sums.mean() and sums.std() < 0.05 * np.linalg.norm(amounts.std(axis=0))
    )


def _are_centered(head: Floats) -> bool:
    """Whether each row's mean was taken from it, and no one column is minus the sum of the others."""
    if abs(head[0].sum() - head[1].sum()) > 0.05 * np.linalg.norm(head[0] - head[1]):
        return False
    spreads = head.std(axis=0)
    return bool(
        head.sum(axis=1).std() < 0.01 * np.linalg.norm(spreads)
        and spreads.max() < 0.6 * np.linalg.norm(spreads)
    )


def log_base(head: Floats) -> float | None:
    """The base, if the rows are logs of counts, or of amounts that were brought to one total."""
    if not 0 < abs(head).max() < 50 or (head == head.round()).all():
        return None
    head = head[:8]
    above = head - head.min(axis=1, keepdims=True)
    has_zeros = (above == 0).sum() >= 2 * len(head) and head.shape[1] >= _FEWEST_COUNTS
    bases = [math.e, 2.0, 10.0]
    totals = np.exp(np.log(bases)[:, None, None] * head[:2]).sum(axis=2)
    for base, is_fixed in zip(bases, abs(totals[:, 0] / totals[:, 1] - 1) < 4 * _ROUNDING, strict=True):
        if (is_fixed and _sums_are_fixed(base**head)) or (has_zeros and _are_multiples(base**above - 1)):
            return base
    return None


def _are_multiples(amounts: Floats) -> bool:
    """Whether each row is whole multiples of a unit of its own."""
    units = _least_positive(amounts)[:, None]
    counts = (amounts / units)[amounts > units]
    counts = counts[counts < 10]
    return bool(len(counts) > len(amounts) and np.mean(abs(counts - counts.round()) < 0.02) > 0.9)


def _from_logs(logs: Floats) -> Floats:
    """Amounts, to a multiplier for each row. Where a row's least value is shared, it stands for 0."""
    complete = logs[~np.isnan(logs).any(axis=1)]
    floors = np.nanmin(logs, axis=1, keepdims=True)
    base = log_base(complete[:_GLANCE]) or np.e
    if np.mean((logs == floors).sum(axis=1) > 1) < 0.5:
        return np.asarray(base**logs)
    return np.asarray(base ** (logs - floors) - 1)


def _from_residuals(residuals: Floats) -> Floats | None:
    """The counts behind Pearson residuals, if their zeros show it.

    Where the count is 0 the residual is about minus the root of the expected count, which is a product of one
    number for the row and one for the column. Where that is under 1, no other count has a negative residual.
    """
    is_sparse = (residuals < 0).mean(axis=0) > 0.7
    if is_sparse.sum() < _FEWEST_COUNTS or np.isnan(residuals).any():
        return None
    zeros = residuals[:, np.flatnonzero(is_sparse)[:256]]
    # Rows without a zero among these columns tell nothing, and get the typical depth.
    has_zeros = (zeros < 0).any(axis=1)
    logs = 2 * np.log(np.where(zeros < 0, -zeros, np.nan)[has_zeros])
    depth_logs = np.zeros((len(logs), 1))
    for _ in range(3):
        depth_logs = np.nanmedian(logs - np.nanmedian(logs - depth_logs, axis=0), axis=1, keepdims=True)
    left = logs - depth_logs
    if np.nanmedian(abs(left - np.nanmedian(left, axis=0))) > 0.02 * depth_logs.std():
        return None
    of_rows = np.zeros((len(zeros), 1))
    of_rows[has_zeros] = depth_logs
    depths = np.exp(of_rows)
    expected = depths * (np.minimum(residuals, 0) ** 2 / depths).max(axis=0)
    counts = expected + residuals * np.sqrt(expected)
    return np.where(counts < 0.3, 0, counts)
