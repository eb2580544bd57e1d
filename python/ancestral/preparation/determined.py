"""Columns that others determine, such as a total. Given the total, its parts would all seem opposed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .gaps import ROWS_PER_COLUMN, standardized_covariance
from .lost_directions import can_restore, lost_directions
from .probes import is_definite
from .worksheet import Indices, Worksheet

# Added to the correlations' diagonal, so that they have an inverse.
_RIDGE = 1e-9
# The shares of variance that are left of an exact sum, and at most of a rounded one.
_EXACT, _ROUNDED = 1e-7, 0.01
_NEAR_WITH_GAPS = 0.1
# Near copies of one variable determine each other too, but they are no sums.
_NEAR_COPY = 0.998
# A regression needs this many more rows than columns to show that it is exact.
_SPARE_ROWS = 10
# So many columns that prove not to be determined end the search.
_FAILURES = 5


@dataclass(frozen=True)
class Determined:
    """Of the columns in an exact linear relation, the one with the largest part in it is set aside."""

    columns: list[int]

    @staticmethod
    def decide(sheet: Worksheet) -> Determined | None:
        numeric = np.flatnonzero(sheet.is_numeric[sheet.order])
        if sheet.log_deviations is not None or not 2 < len(numeric) <= sheet.n - _SPARE_ROWS:
            return None
        matrix = sheet.correlations.table(numeric, sheet.job())
        most_left = _ROUNDED
        if sheet.has_gaps and sheet.n >= ROWS_PER_COLUMN * len(numeric):
            # A few steps of EM bring a relation near enough to be tried on the complete rows.
            matrix = standardized_covariance(sheet, sheet.order[numeric], steps=8)
            most_left = _NEAR_WITH_GAPS
        if is_definite(matrix - most_left * np.eye(len(numeric))):
            return None
        if can_restore(len(matrix), sheet.rows) and lost_directions(matrix).size:
            return None
        distinct = (sheet.correlations.originals(sheet.job()) == np.arange(len(sheet.order)))[numeric]
        columns, matrix = sheet.order[numeric[distinct]], matrix[np.ix_(distinct, distinct)]
        precision = np.linalg.inv(matrix + _RIDGE * np.eye(len(matrix)))
        # With gaps, few rows are complete for many parts.
        least_weight = 0.1 if sheet.has_gaps else 0
        found: list[int] = []
        tried = np.zeros(len(columns), bool)
        while tried.sum() - len(found) < _FAILURES and len(found) <= len(columns) / 3 and not tried.all():
            k = int(np.where(tried, 0, precision.diagonal()).argmax())
            if tried[k] or 1 / precision[k, k] > most_left:
                break
            tried[k], weights = True, abs(precision[k]) * (np.arange(len(columns)) != k)
            is_distinct = np.sort(abs(matrix[k]))[-2] < _NEAR_COPY
            if is_distinct and _is_sum(
                sheet, columns[k], columns[weights > least_weight * weights.max()], 1 / precision[k, k]
            ):
                found.append(int(columns[k]))
                precision -= np.outer(precision[k], precision[k] / precision[k, k])
        # Where many columns are determined, as in smoothed curves, none of them is the odd one.
        return Determined(found) if 0 < len(found) <= len(columns) / 3 else None

    def apply(self, sheet: Worksheet) -> Worksheet:
        return sheet.without("Columns that others determine", self.columns)


def _is_sum(sheet: Worksheet, column: int, parts: Indices, left: float) -> bool:
    """Whether a regression on the `parts` leaves nothing of the column but the rounding of its values."""
    if left < _EXACT:
        return True
    values = sheet.standardized(np.append(parts, column))
    values = values[~np.isnan(values).any(axis=1)]
    if len(parts) < 2 or len(values) < len(parts) + _SPARE_ROWS:
        return False
    values -= values.mean(axis=0)
    residuals = values[:, -1] - values[:, :-1] @ np.linalg.lstsq(values[:, :-1], values[:, -1], rcond=None)[0]
    step = np.diff(np.unique(values[:, -1])).min(initial=1)
    return bool(residuals.var() < max(_EXACT, min(1.3 * step**2 / 12, _ROUNDED)))
