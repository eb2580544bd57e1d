"""Columns that others determine: a copy in other units, or a total of some parts.

Given a total its parts would all seem opposed, and two copies would each screen off the other's edges.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from . import tuning
from .duplicates import Copies
from .lost_directions import can_restore, is_definite, lost_directions
from .survey import Floats, Indices
from .worksheet import Worksheet

# Added to the correlations' diagonal, so that they have an inverse; and what is left of an exact sum.
_RIDGE, _EXACT = 1e-9, 1e-7
# A regression needs this many more rows than columns to show that it is exact.
_SPARE_ROWS = 10
# So many columns that prove not to be determined end the search.
_FAILURES = 5
# So many steps of EM bring a relation near enough to be tried on the complete rows.
_STEPS = 8


@dataclass(frozen=True)
class Relations:
    """Linear relations that hold up to the rounding of the values.

    Of two copies the finer stands for both. Of a longer relation, one column is set aside.
    """

    totals: list[int]
    copies: Copies

    @staticmethod
    def fit(sheet: Worksheet) -> Relations:
        is_plain = sheet.is_numeric
        is_plain[sheet.amounts] = False
        places = np.flatnonzero(is_plain[sheet.order])
        if len(sheet.amounts) > tuning.MOST_INVERTED or not 1 < len(places) <= sheet.n - _SPARE_ROWS:
            return Relations([], {})
        columns, most_left = sheet.order[places], tuning.ROUNDED
        matrix = sheet.correlations.table(places, sheet.job())
        if sheet.has_missing and sheet.n >= tuning.ROWS_PER_COLUMN * len(columns):
            matrix = sheet.estimated(columns, _STEPS).covariance
            most_left = np.sqrt(tuning.ROUNDED)
        if is_definite(matrix - most_left * np.eye(len(columns))):
            return Relations([], {})
        copies = _copies(sheet, columns, matrix, most_left)
        distinct = ~np.isin(columns, [j for group in copies.values() for j, _ in group])
        columns, matrix = columns[distinct], matrix[np.ix_(distinct, distinct)]
        if can_restore(len(matrix), sheet.rows) and lost_directions(matrix, sheet.is_ordinal[columns]).size:
            return Relations([], copies)
        return Relations(_totals(sheet, columns, matrix, most_left), copies)

    def transform(self, sheet: Worksheet) -> Worksheet:
        sheet = sheet.changed(copies=self.copies) if self.copies else sheet
        totals = [j for total in self.totals for j, _ in [(total, 1), *self.copies.get(total, ())]]
        if self.copies.keys() & totals:
            sheet = sheet.changed(copies={j: group for j, group in self.copies.items() if j not in totals})
        return sheet.without("Columns that others determine", totals)


def _copies(sheet: Worksheet, columns: Indices, matrix: Floats, most_left: float) -> Copies:
    squares = matrix**2 / np.outer(matrix.diagonal(), matrix.diagonal()) - np.eye(len(matrix))
    near = np.flatnonzero((squares > 1 - most_left).any(axis=0))
    steps = [round(_step(column), 9) for column in sheet.standardized(columns[near]).T]
    left = near[np.argsort(steps, kind="stable")].tolist()
    copies: Copies = {}
    while left:
        first = left.pop(0)
        for other in [k for k in left if squares[first, k] > 1 - most_left]:
            if _is_sum(sheet, columns[other], columns[[first]]):
                copies.setdefault(int(columns[first]), []).append(
                    (int(columns[other]), float(np.sign(matrix[first, other])))
                )
                left.remove(other)
    return copies


def _totals(sheet: Worksheet, columns: Indices, matrix: Floats, most_left: float) -> list[int]:
    precision = np.linalg.inv(matrix + _RIDGE * np.eye(len(matrix)))
    # With missing values, few rows are complete for many parts.
    least_weight = 0.1 if sheet.has_missing else 0
    found: list[int] = []
    tried = np.zeros(len(columns), bool)
    while tried.sum() - len(found) < _FAILURES and not tried.all():
        k = int(np.where(tried, 0, precision.diagonal()).argmax())
        if tried[k] or 1 / precision[k, k] > most_left:
            break
        weights = abs(precision[k]) * (np.arange(len(columns)) != k)
        parts = columns[weights > least_weight * weights.max()]
        is_sum = 1 / precision[k, k] < _EXACT or _is_sum(sheet, columns[k], parts)
        k = _total_of(np.where(np.isin(columns, found), 0, precision[k])) if is_sum else k
        tried[k] = True
        if is_sum:
            found.append(int(columns[k]))
            precision -= np.outer(precision[k], precision[k] / precision[k, k])
    # Where many columns are determined, as in smooth curves, none of them is the odd one.
    return found if len(found) <= max(len(columns) / 3, tuning.SPREAD) else []


def _total_of(weights: Floats) -> int:
    """The column to set aside, of a relation with these weights. They are in the order of the labels.

    It is the one that stands against all the others. Among like parts, such as the indicators of a category,
    it is the last, since a choice by size would differ from sample to sample.
    """
    members = np.flatnonzero(abs(weights) > 0.01 * abs(weights).max())
    for sign in 1, -1:
        if len(alone := members[sign * weights[members] > 0]) == 1 and len(members) > 2:
            return int(alone[0])
    return int(np.flatnonzero(abs(weights) > abs(weights).max() / 4)[-1])


def _step(values: Floats) -> float:
    """The least difference between two values, to which they may have been rounded."""
    return float(np.diff(np.unique(values[~np.isnan(values)])).min(initial=1))


def _is_sum(sheet: Worksheet, column: int, parts: Indices) -> bool:
    """Whether a regression on the `parts` leaves nothing of the column but rounding."""
    values = sheet.standardized(np.append(parts, column))
    values = values[~np.isnan(values).any(axis=1)]
    if len(values) < len(parts) + _SPARE_ROWS:
        return False
    values -= values.mean(axis=0)
    residuals = values[:, -1] - values[:, :-1] @ np.linalg.lstsq(values[:, :-1], values[:, -1])[0]
    # A copy may be of the value before it was rounded. A total is of the parts as they stand.
    steps = np.array([_step(rounded) for rounded in values.T[-1 if len(parts) > 1 else 0 :]])
    is_small = residuals.var() < min(1.3 * (steps @ steps) / 12, tuning.ROUNDED)
    return bool(residuals.var() < _EXACT or (is_small and abs(residuals).max() < steps.sum()))
