"""Gaps that stand for a reading under the limit of detection, as in mass spectrometry."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .worksheet import MANY_LEVELS, Indices, Worksheet

# The rank correlation of the columns' means with their shares of readings must be this large, and this many
# standard errors.
_CORRELATION, _ERRORS = 0.5, 3.3


@dataclass(frozen=True, eq=False)
class DetectionLimit:
    """If gaps are in faint columns and where their partners are low, they are tied with the least value."""

    columns: Indices

    @staticmethod
    def decide(sheet: Worksheet) -> DetectionLimit | None:
        survey = sheet.survey
        measured = np.flatnonzero(
            sheet.is_numeric & (survey.levels >= np.minimum(MANY_LEVELS, survey.present))
        )
        with_gaps = measured[survey.present[measured] < sheet.n]
        if len(with_gaps) <= _ERRORS**2:
            return None
        means, present = (
            np.unique(x[with_gaps], return_inverse=True)[1] for x in (survey.mean, survey.present)
        )
        least = max(_CORRELATION, _ERRORS / math.sqrt(len(with_gaps)))
        is_limit = np.ptp(means) * np.ptp(present) > 0 and np.corrcoef(means, present)[0, 1] > least
        return DetectionLimit(with_gaps) if is_limit and _partners_are_low(sheet.narrow) else None

    def apply(self, sheet: Worksheet) -> Worksheet:
        floors = np.full(len(sheet.owners), np.nan)
        floors[self.columns] = sheet.survey.least[self.columns]
        note = (
            "The lower a column's values, the more are missing, so the gaps were taken as values under a "
            'limit of detection; test="rank" takes them as missing at random.'
        )
        values = np.where(np.isnan(sheet.values), floors, sheet.values)
        return sheet.treated("gaps at the floor", self.columns, note, values=values)


def _partners_are_low(sheet: Worksheet) -> bool:
    """Whether, in a column's gaps, its best partner is a quarter as low as a limit would make it."""
    from scipy.special import ndtri

    probes = sheet.probes
    partners = sheet.filled(probes.best_partners())
    gaps = np.isnan(sheet.values[:, probes.columns])
    shares = gaps.mean(axis=0).clip(1e-9, 1 - 1e-9)
    slopes = np.vecdot(probes.values.T, partners.T) / (sheet.n * (1 - shares))
    is_real = slopes**2 * sheet.n * (1 - shares) > 2 * math.log(sheet.is_numeric.sum())
    # The sum of a standard normal variable over the lowest share of the rows.
    lowest = -sheet.n * np.exp(-(ndtri(shares) ** 2) / 2) / math.sqrt(math.tau)
    seen = (partners * (gaps - shares)).sum(axis=0)
    return bool((slopes * seen)[is_real].sum() <= (slopes**2 * lowest)[is_real].sum() / 4)
