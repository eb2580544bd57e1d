"""Each column by itself: normal scores for skew, heavy tails and ordered levels.

Scores are right if the columns are monotone functions of normal variables (the nonparanormal model of Liu,
Lafferty and Wasserman 2009). They are wrong if skewed causes act linearly, whose relations they would bend.
The right scale is the one on which the graph is sparser.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .._core import moments
from ..runtime import afford
from . import tuning
from .covariates import adjusted
from .intake import FEWEST_ROWS
from .options import Options
from .residuals import is_tall
from .serial import Autoregression
from .sparsity import edges_saved, squared_z
from .survey import MANY_LEVELS, Floats, Mask
from .worksheet import Worksheet

# The two scales are compared on the first so many cells.
_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class Margins:
    """How far each column is moved from its standardized values, at 0, to its normal scores, at 1.

    With `costs_rows`, the scores of a few rows count as fewer.
    """

    shares: Floats
    costs_rows: bool = False

    @staticmethod
    def fit(sheet: Worksheet, options: Options) -> Margins:
        is_open = sheet.is_numeric & (sheet.survey.levels > 2)
        is_open[sheet.amounts] = False
        is_measured = is_open & ~sheet.is_ordinal
        shares = _far_from_normal(sheet, is_measured)
        if shares.any() and not (options.missing == "testwise" and sheet.has_missing):
            some = sheet.narrow(sheet.sample(tuning.PROBES)).head(_CELLS)
            scored, given = adjusted(Margins(shares[some.owners]).transform(some), None), adjusted(some, None)
            shares *= 1 - _linear_as_given(given, scored)
            # Batches and trends make normal columns look skewed.
            treated = Autoregression.fit(given).transform(given) if options.rows == "auto" else given
            if len(treated.maps) > len(some.maps):
                among = is_measured[some.owners] & treated.is_used
                before, after = (_far_from_normal(part, among).sum() for part in (some, treated))
                shares *= min(2 * after / before, 1) if before else 1
        return Margins(np.maximum(shares, is_open & sheet.is_ordinal), options.rows == "auto")

    def transform(self, sheet: Worksheet) -> Worksheet:
        if not len(columns := np.flatnonzero(self.shares)):
            return sheet
        afford(24.0 * sheet.values.size, "ranking the data", 'pass test="pearson"')
        scores = np.empty((len(columns), sheet.n))
        moments.normal_scores([sheet.values], columns, scores, sheet.job())
        if len(mixed := np.flatnonzero(self.shares[columns] < 1)):
            shares = self.shares[columns[mixed], None]
            scores[mixed] = shares * scores[mixed] + (1 - shares) * sheet.standardized(columns[mixed]).T
        values = scores.T
        if len(columns) < len(sheet.owners):
            values = sheet.values.astype(np.float64)
            values[:, columns] = scores.T
        spreads, scored = sheet.units * sheet.survey.deviation, sheet.changed(values=values)
        units = np.where(self.shares > 0, spreads / np.maximum(scored.survey.deviation, 1e-300), sheet.units)
        extent = "replaced by" if not len(mixed) else "moved towards"
        which = "All columns" if len(columns) == len(sheet.owners) else f"Columns {sheet.listed(columns)}"
        which = f"{which} were" if len(columns) > 1 else f"Column {sheet.listed(columns)} was"
        note = f"{which} {extent} normal scores."
        spent = sheet.spent + (_rows_lost(len(columns), sheet.n) if self.costs_rows else 0)
        return scored.treated("normal scores", columns, note, units=units, spent=spent)


def _rows_lost(columns: int, n: int) -> int:
    """What ranking costs. Few rows have so few orders that, of many columns, some have nearly the same one.

    With so many rows fewer, Student's t has about the tail that permuted scores have at one pair in all.
    """
    pairs = max(math.comb(columns, 2), 1)
    return min(int((math.log(pairs) / n) ** 2), n // 3, max(n - FEWEST_ROWS, 0))


def ordered_levels(sheet: Worksheet) -> Mask:
    """Ordered categories, and numeric columns with a few values that each repeat."""
    levels, table = sheet.survey.levels, sheet.table
    ordinal = (levels < MANY_LEVELS) & (levels * tuning.ROWS_PER_LEVEL <= sheet.n) & ~sheet.is_nominal
    ordinal[sheet.amounts] = False
    for j, kind in table.types.items():
        ordinal[j] = kind in ("ordinal", "yes/no")
    ordinal[[*table.ordered]] = True
    return ordinal


def _far_from_normal(sheet: Worksheet, among: Mask) -> Floats:
    """For each column, from 0 to 1, by its skewness and kurtosis.

    Alone a column must be extreme, so that Gaussian data are never touched. If many are suspect, the data are
    of another kind, and all count: scoring only some would bend their relations with the others.
    """
    survey = sheet.survey
    # In serial rows the variance of a third moment grows by the sum of ρ³ (Lomnicki 1961).
    cube = np.quantile(survey.autocorrelation[among], tuning.COMMON).clip(0, 0.9) ** 3 if among.any() else 0
    n = np.maximum(survey.present * (1 - cube) / (1 + cube), 4)
    by_chance = tuning.CHANCE * np.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
    # Five or six values cannot be that skewed, and count if nearly as skewed as they can be.
    count = np.maximum(survey.present, 5)
    by_chance = np.minimum(by_chance, tuning.MOST_SKEWED * (count - 2) / np.sqrt(count - 1))
    skew = abs(survey.skewness) / np.maximum(by_chance, tuning.SKEWNESS)
    # The sample kurtosis has a long upper tail, so chance reaches further.
    tails = survey.kurtosis / np.maximum((tuning.CHANCE + 2) * np.sqrt(24 / n), tuning.KURTOSIS)
    distances = np.where(among, np.fmax(skew, tails), 0)
    # Among many columns chance reaches further.
    reach = max(np.sqrt(2 * np.log(among.sum() + 1)) / (tuning.CHANCE - 0.5), 1)
    own = tuning.ramp(distances / reach, tuning.FAR_FROM_NORMAL)
    suspects = max(tuning.ramp(distances, (0.9, 1.1)).sum() - 1.5, own.sum() - 1)
    of_table = tuning.ramp(suspects / max(among.sum(), tuning.SPREAD), tuning.SUSPECT_SHARE)
    return np.asarray(among * np.maximum(own, of_table))


def _linear_as_given(given: Worksheet, scored: Worksheet) -> float:
    """From 0 to 1: whether the columns have fewer edges as they were given. Few rows cannot tell."""
    columns = np.flatnonzero(given.is_used & scored.is_used)
    if len(columns) < 3 or not is_tall(given):
        return 0
    plain, ranked = (np.atleast_2d(np.corrcoef(sheet.filled(columns).T)) for sheet in (given, scored))
    squares = squared_z(np.linalg.inv(plain + 1e-6 * np.eye(len(plain))), given.rows)
    weakest, typical = np.quantile(squares, [tuning.COMMON, 1 / 2])
    # If no pairs are left independent, neither scale is right, and scores are the safer. So they are if a few
    # extreme values have the columns' variance, and leave most pairs nearer to 0 than chance would.
    typical *= 1 + tuning.CHANCE * np.sqrt(5 / len(squares))
    fits = tuning.ramp(weakest, tuning.NULL_QUARTILE) * tuning.ramp(typical, tuning.NULL_MEDIAN)
    return float(fits * tuning.ramp(edges_saved(ranked, plain, given.rows), tuning.SPARSER))
