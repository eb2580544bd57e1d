"""Columns whose variance follows the common factors, as a gene's does in the cell types that express it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .row_maps import Regress
from .worksheet import Floats, Worksheet

# No cell's variance is taken to be under this share of its column's.
_FLOOR = 0.1
# The variances are evened out if the columns that agree most in them have correlations this much too wide.
_INFLATION = 1.25


@dataclass(frozen=True)
class Spread:
    """Two columns that vary in the same few rows correlate by chance as if there were only those rows.

    So each cell is divided by its deviation, as a regression of the column's squares on the factors gives it.
    """

    @staticmethod
    def decide(sheet: Worksheet) -> Spread | None:
        if not (sheet.scores.shape[1] and sheet.treatments):
            return None
        variances = _variances(sheet.probes.values, sheet.scores)
        inflations = (variances.T @ variances / sheet.n)[np.triu_indices(variances.shape[1], 1)]
        return Spread() if np.quantile(inflations, 0.99) > _INFLATION else None

    def apply(self, sheet: Worksheet) -> Worksheet:
        if not sheet.scores.shape[1]:
            return sheet
        values = sheet.standardized()
        variances = _variances(np.nan_to_num(values) if sheet.has_gaps else values, sheet.scores)
        variances[:, sheet.is_nominal] = 1
        values /= np.sqrt(variances, out=variances)
        note = "The columns' variances follow the factors, and were evened out."
        return sheet.changed(
            note, values=Regress.on(sheet.scores)(values), units=sheet.units * sheet.survey.deviation
        )


def _variances(values: Floats, scores: Floats) -> Floats:
    """For standardized columns, and uncorrelated factors of unit variance."""
    slopes = scores.T @ values**2 / len(values)
    variances = scores @ slopes
    variances += 1
    return np.asarray(np.maximum(variances, _FLOOR, out=variances))
