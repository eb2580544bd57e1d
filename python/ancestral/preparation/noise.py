"""Rows of unequal noise. A row is a normal one times a scale of its own; a huge scale makes it wild."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .covariates import adjusted
from .margins import far_from_normal
from .probes import Probes, once_per_sheet, whitened
from .row_maps import Keep, Rescale
from .worksheet import Floats, Indices, Worksheet

# A wild row's variance is this many times the median, and its log this many deviations above the others'.
_WILD_RATIO, _WILD_DEVIATIONS = 3.0, 3.5
_MOST_WILD = 0.2
# Scales are evened out if they add this much to the variance of a correlation, over the log of the number of
# columns: the more pairs there are, the further out in the tail their tests are made.
_INFLATION = 0.25
# The median absolute deviation of a standard normal variable.
_MAD = 0.6745


@dataclass(frozen=True)
class WildRows:
    """Drops the few rows that are far from all others, if the columns are normal without them."""

    @staticmethod
    def decide(sheet: Worksheet) -> WildRows | None:
        if sheet.log_deviations is not None or not (_has_heavy_tails(sheet) or _scales_may_differ(sheet)):
            return None
        sheet = adjusted(sheet.narrow)
        wild = _wild_rows(sheet)
        if not 0 < len(wild) <= _MOST_WILD * sheet.n:
            return None
        rest, measured = sheet.mapped(Keep(np.delete(np.arange(sheet.n), wild))), _measured(sheet)
        is_cured = far_from_normal(rest.survey, rest.is_numeric)[measured].mean() <= 0.1
        return WildRows() if is_cured else None

    def apply(self, sheet: Worksheet) -> Worksheet:
        if not len(wild := _wild_rows(adjusted(sheet.narrow))):
            return sheet
        numbers = ", ".join(map(str, sheet.source_rows[wild[:8]])) + (", …" if len(wild) > 8 else "")
        note = (
            f"{len(wild):,} of {sheet.n:,} rows are far from all others and were left out: {numbers} "
            "(from 0)."
        )
        kept = np.delete(np.arange(sheet.n), wild)
        return sheet.mapped(Keep(kept), note, observations=sheet.observations - len(wild))


@dataclass(frozen=True)
class UnequalNoise:
    """Divides each row by its estimated scale, as a multivariate t distribution would."""

    @staticmethod
    def decide(sheet: Worksheet) -> UnequalNoise | None:
        # Weights that a few columns call for would only add noise to all the others.
        if len(_measured(sheet)) < sheet.is_numeric.sum() / 2:
            return None
        if not (_has_heavy_tails(sheet) or _scales_may_differ(sheet)):
            return None
        return UnequalNoise() if RowVariances.of(sheet).differ() else None

    def apply(self, sheet: Worksheet) -> Worksheet:
        weights, worth, note = RowVariances.of(sheet).evened()
        return sheet.mapped(Rescale(weights), note, worth=sheet.worth * worth)


class RowVariances(NamedTuple):
    """Each row's mean squared residual, and how many normal columns would measure it as well."""

    values: Floats
    columns: float

    @staticmethod
    @once_per_sheet
    def of(sheet: Worksheet) -> RowVariances:
        if (is_sparse := sheet.is_sparse).sum() <= sheet.is_numeric.sum() / 2:
            return _of_residuals(sheet)
        values = sheet.filled(np.flatnonzero(is_sparse))
        return RowVariances.of_sparse(np.vecdot(values, values), sheet.survey.kurtosis[is_sparse])

    @staticmethod
    def of_sparse(squares: Floats, kurtosis: Floats) -> RowVariances:
        """From each row's sum of squares over standardized counts that are mostly 0, with their kurtosis.

        Such columns hardly explain one another, and it takes all of them to measure a row.
        """
        return RowVariances(
            squares / len(kurtosis) + 1e-12, 2 * len(kurtosis) / (max(kurtosis.mean(), 0) + 2)
        )

    def differ(self) -> bool:
        """Whether the rows' true variances are spread enough to matter, and more than by chance."""
        values, count = self
        spread = np.mean(values**2) / np.mean(values) ** 2 / (1 + 2 / count) - 1
        by_chance = 4 * (2 / count) * math.sqrt((2 + 12 / count) / len(values))
        return bool(spread > _INFLATION / math.log(count + 2) + by_chance)

    def evened(self) -> tuple[Floats, float, str]:
        """The rows' weights, what a weighted row is worth, and a note."""
        values, count = self
        # The variances are drawn towards the median as far as chance explains their spread.
        freedom = 2 / max(np.log(values).var() - _log_variance(count), 0.01)
        weights = np.sqrt((freedom + count) / (freedom + count * values / np.median(values)))
        low, high = np.quantile(1 / weights, [0.05, 0.95])
        note = (
            f"The rows differ in noise, by a factor of {high / low:.1f} among most, and were weighted for it."
        )
        # What is not known of a row's scale still adds to the variance of correlations.
        return weights, 1 / (1 + 2 / (freedom + count)), note


def _measured(sheet: Worksheet) -> Indices:
    """A rare answer is no sign of a noisy row, so columns with few values have no say."""
    survey = sheet.survey
    is_fine = (survey.levels > min(7, sheet.n / 2)) & (survey.at_least < 0.5)
    return np.flatnonzero(
        sheet.is_numeric & ~sheet.is_ordinal & (is_fine | (sheet.log_deviations is not None))
    )


def _has_heavy_tails(sheet: Worksheet) -> bool:
    kurtosis = np.sort(sheet.survey.kurtosis[_measured(sheet)])
    return len(kurtosis) > 1 and bool(
        kurtosis[len(kurtosis) // 2] > 0.15 + 3 * math.sqrt(24 / sheet.n / len(kurtosis))
    )


def _scales_may_differ(sheet: Worksheet) -> bool:
    """Normal scores have no heavy tails, but large scores may still come together in some rows."""
    return bool(sheet.treatments) and len(_measured(sheet)) > 1


def _of_residuals(sheet: Worksheet) -> RowVariances:
    sheet, measured = sheet.narrow, _measured(sheet.narrow)
    probes = sheet.probes if len(measured) == sheet.is_numeric.sum() else Probes(sheet, measured)
    if not len(probes):
        return RowVariances(np.ones(sheet.n), 1)
    present = (~np.isnan(sheet.values[:, probes.columns])).mean(axis=1).clip(0.1)
    residuals = probes.residuals
    if probes.are_whitened:
        # Large rows would hide among the covariances that they make, so they are given less weight in turn.
        centered = probes.values - np.median(probes.values, axis=0)
        residuals = centered
        for _ in range(3):
            variances = (residuals**2).mean(axis=1)
            residuals = whitened(
                centered, 1 / np.sqrt(np.maximum(variances / (2 * np.median(variances) + 1e-12), 1))
            )
    elif sheet.log_deviations is None:
        residuals = residuals / (np.median(abs(residuals), axis=0) + 0.05)
    variances = (residuals**2).mean(axis=1) / present
    # A row may be quiet only because a regression has fitted it.
    return RowVariances(np.maximum(variances, 0.05 * np.median(variances) + 1e-12), residuals.shape[1])


def _wild_rows(sheet: Worksheet) -> Indices:
    from scipy.special import chdtri

    variances, count = RowVariances.of(sheet)
    ratios = variances / np.median(variances)
    spread = max(np.median(np.log(ratios[ratios >= 1])) / _MAD, 0)
    excess = math.sqrt(max(spread**2 - _log_variance(count), 0))
    by_chance = chdtri(count, 0.01 / sheet.n) / chdtri(count, 0.5)
    return np.flatnonzero(ratios > max(_WILD_RATIO, 1.2 * by_chance, math.exp(_WILD_DEVIATIONS * excess)))


def _log_variance(count: float) -> float:
    """The variance of the log of a chi-square."""
    from scipy.special import polygamma

    return float(polygamma(1, count / 2))
