"""Each column by itself: normal scores for skew and heavy tails, and scores for ordered levels."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from .._core import moments
from ..errors import DataError
from ..runtime import afford
from .probes import Probes
from .worksheet import MANY_LEVELS, Floats, Indices, Mask, Survey, Worksheet, spread_evenly

_NONE = np.empty(0, np.int64)
# A column with at least this many rows for each of its values has levels.
_ROWS_PER_LEVEL = 4
# A column must have this many arrangements for each other column, or a perfect match is likely by chance.
_ARRANGEMENTS = 50
# With this many rows, only a column that is nearly all one value has too few.
_MANY_ROWS = 50
_FEW_ROWS = 16
# A column is clipped if this share of its values are tied at its least and greatest.
_CLIPPED = 0.1
# Scores are compared with the values themselves in at most this many columns.
_COMPARED = 1500
# The values must correlate better by so many standard errors. Less is gained by a few shared outliers.
_BETTER = 1.5


@dataclass(frozen=True, eq=False)
class Margins:
    """Which columns become normal scores, which are ordered levels, and which are too poor to test."""

    scored: Indices
    ordinal: Indices
    poor: Indices
    is_asked_for: bool = False

    @staticmethod
    def decide(sheet: Worksheet, test: object) -> Margins | None:
        if test == "rank":
            return Margins(np.flatnonzero(~sheet.is_nominal), _NONE, _NONE, is_asked_for=True)
        numeric, survey = sheet.is_numeric, sheet.survey
        poor = _too_poor(sheet)
        ordinal = _ordered_levels(sheet, numeric & ~poor)
        scored = far_from_normal(survey, numeric & ~poor & ~ordinal)
        if sheet.log_deviations is not None:
            # The logs of sparse counts have short tails, and their ranks would mostly tell of the depth.
            scored &= survey.at_least < 0.5
        found = Margins(np.flatnonzero(scored), np.flatnonzero(ordinal), np.flatnonzero(poor))
        return found if len(found.scored) + len(found.ordinal) + len(found.poor) else None

    def apply(self, sheet: Worksheet) -> Worksheet:
        if len(self.poor):
            sheet = sheet.without("Nearly constant columns", self.poor)
        if not len(self.scored) + len(self.ordinal):
            return sheet
        afford(16.0 * sheet.values.size, "ranking the data", 'pass test="pearson"')
        values, units = sheet.values.astype(np.float64), sheet.units.copy()
        scores = np.empty((len(self.scored), sheet.n))
        moments.normal_scores([values], self.scored, scores, sheet.job())
        is_coarse = sheet.n < _FEW_ROWS and len(self.scored) > sheet.n**2 and not self.is_asked_for
        if is_coarse:
            # Among many columns a few ranks agree by chance more often than normal values would. That costs a
            # row, and a trace of the values keeps such columns from passing for duplicates.
            scores += 0.1 * sheet.standardized(self.scored).T
        values[:, self.scored] = scores.T
        for j in self.ordinal:
            values[:, j] = _level_scores(values[:, j])
        is_clipped = np.zeros_like(sheet.is_ordinal) if self.is_asked_for else _are_clipped(sheet)
        spreads = sheet.units * sheet.survey.deviation
        sheet = sheet.changed(values=values, units=units, spent=sheet.spent + is_coarse)
        changed = np.append(self.scored, self.ordinal)
        units[changed] = spreads[changed] / np.maximum(sheet.survey.deviation[changed], 1e-300)
        if len(self.scored):
            note = f"Columns far from normal were replaced by normal scores: {sheet.listed(self.scored)}."
            if len(self.scored) == len(sheet.owners):
                note = "All columns were replaced by normal scores."
            sheet = sheet.treated("normal scores", self.scored, note)
        is_ordinal = np.isin(np.arange(len(units)), self.ordinal)
        is_cut = is_ordinal | (is_clipped & np.isin(np.arange(len(units)), self.scored))
        return sheet.changed(
            is_ordinal=is_ordinal, is_cut=is_cut, level_values=values if is_cut.any() else None
        )

    def reconsidered(self, before: Worksheet, after: Worksheet) -> Margins:
        """Without the scores that the columns turn out not to need.

        Batches and trends make normal columns look skewed; and if skewed causes act linearly, scores would
        bend the relations. `after` is `before` with these margins, and then with its rows treated.
        """
        scored = self.scored
        if not len(scored):
            return self
        if len(after.maps) > len(before.maps):
            part = _followed(before.part(scored), after)
            scored = scored[far_from_normal(part.survey, part.is_used)]
        some = spread_evenly(np.flatnonzero(after.is_numeric & ~after.is_ordinal), before, _COMPARED)
        if len(scored) and _are_linear_as_given(
            _followed(before.part(some), after), after.part(some), np.isin(some, scored)
        ):
            scored = _NONE
        # A few needless scores among very many columns do less harm than starting again would cost.
        is_minor = len(self.scored) - len(scored) <= len(before.owners) // 100
        return self if is_minor else replace(self, scored=scored)


def _followed(sheet: Worksheet, later: Worksheet) -> Worksheet:
    """With the further things that were done to the rows of `later`."""
    for row_map in later.maps[len(sheet.maps) :]:
        sheet = sheet.mapped(row_map)
    return sheet


def far_from_normal(survey: Survey, among: Mask) -> Mask:
    """Columns with skewness or heavy tails that both matter and are beyond chance.

    Alone a column must be extreme, so that Gaussian data are never touched. If many are suspect, the data
    are of another kind, and all columns count: scoring only some would bend their relations with the others.
    """
    n, count = np.maximum(survey.present, 4), among.sum()
    skewness_error = np.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
    with np.errstate(invalid="ignore"):
        skew = abs(survey.skewness) / np.maximum(3 * skewness_error, 0.25)
        distance = np.where(among, np.fmax(skew, survey.kurtosis / np.maximum(5 * np.sqrt(24 / n), 0.5)), 0)
    return distance > 2.2 if np.count_nonzero(distance > 1) <= 2 + count / 10 else among


def _ordered_levels(sheet: Worksheet, among: Mask) -> Mask:
    """Ordered categories, and columns with a few evenly spaced values."""
    levels = sheet.survey.levels
    ordinal = among & (levels < MANY_LEVELS) & (levels * _ROWS_PER_LEVEL <= sheet.n)
    if sheet.log_deviations is not None:
        return np.zeros_like(among)
    for j in np.flatnonzero(ordinal & (levels > 2)):
        values = np.unique(sheet.values[:, j])
        steps = np.diff(values[~np.isnan(values)])
        steps = steps / steps.min()
        ordinal[j] = np.allclose(steps, steps.round(), atol=0.02) and steps.sum() < MANY_LEVELS
    ordinal[[*sheet.table.ordered]] = among[[*sheet.table.ordered]]
    return ordinal


def _are_clipped(sheet: Worksheet) -> Mask:
    """Columns with a floor or a ceiling, such as a limit of detection. The zeros of counts are no floor."""
    survey = sheet.survey
    at_greatest = np.count_nonzero(sheet.values == survey.greatest, axis=0) / np.maximum(survey.present, 1)
    is_tied: Mask = survey.at_least + at_greatest > _CLIPPED + 2 / sheet.n
    return is_tied & (sheet.log_deviations is None)


def _level_scores(column: Floats) -> Floats:
    """The mean of a standard normal variable between the thresholds of each cell's level."""
    from scipy.special import ndtri

    present = ~np.isnan(column)
    _, codes, counts = np.unique(column[present], return_inverse=True, return_counts=True)
    thresholds = ndtri(counts.cumsum()[:-1] / counts.sum())
    densities = np.pad(np.exp(-(thresholds**2) / 2) / math.sqrt(math.tau), 1)
    scores = column.copy()
    scores[present] = (-np.diff(densities) * counts.sum() / counts)[codes]
    return scores


def are_rare(others: Floats, rows: Floats | int, columns: int) -> Mask:
    """Whether so few rows differ from a column's commonest value that others share them by chance."""
    return (others < math.log(_ARRANGEMENTS * columns)) & (others <= rows / 10)


def _too_poor(sheet: Worksheet) -> Mask:
    """Columns whose values can be arranged in so few ways that some other column matches them by chance."""
    survey, numeric = sheet.survey, sheet.is_numeric
    needed = math.log(_ARRANGEMENTS * max(numeric.sum(), 1))
    tied = numeric & ((survey.levels < MANY_LEVELS) | (survey.at_least > 0.5))
    poor = np.zeros_like(numeric)
    if numeric.sum() < _ARRANGEMENTS:
        return poor
    if sheet.n >= _MANY_ROWS:
        commonest = np.where(
            survey.levels == 2, np.maximum(survey.at_least, 1 - survey.at_least), survey.at_least
        )
        return numeric & are_rare(survey.present * (1 - commonest), survey.present, numeric.sum())
    if not tied.any():
        return poor
    from scipy.special import gammaln

    ordered = np.sort(sheet.original[:, tied], axis=0)
    # The log of the multinomial coefficient: the k-th of equal values divides it by k.
    place = np.arange(len(ordered))[:, None]
    starts = np.maximum.accumulate(np.where(np.diff(ordered, axis=0, prepend=np.nan) == 0, 0, place), axis=0)
    runs = place - starts + 1
    present = (~np.isnan(ordered)).sum(axis=0)
    arrangements = gammaln(present + 1) - np.log(runs).sum(axis=0)
    poor[tied] = (arrangements < needed) | are_rare(present - runs.max(axis=0), present, numeric.sum())
    if math.lgamma(sheet.n + 1) < needed:
        # Few rows are no obstacle to normal columns, whose sizes are evidence as well as their order.
        is_plain = (
            far_from_normal(survey, numeric).sum() == 0 and (survey.levels[numeric] == sheet.n).mean() > 0.9
        )
        if not is_plain or sheet.log_deviations is not None:
            raise DataError(
                f"too few rows: among {numeric.sum():,} columns of counts or skewed values, many would "
                "agree by "
                f'chance in {sheet.n} rows; use more samples or fewer columns, or test="pearson" if they '
                "are normal"
            )
        poor[:] = False
    return poor


def _are_linear_as_given(given: Worksheet, scores: Worksheet, is_scored: Mask) -> bool:
    """Whether the scored columns correlate clearly better with their best partners as they are."""
    probes = Probes(scores)
    if len(probes) < 2:
        return False
    pairs = np.array([probes.columns, probes.best_partners()])
    pairs = pairs[:, is_scored[pairs].any(axis=0)]
    plain, ranked = (
        abs(np.nanmean(sheet.standardized(pairs[0]) * sheet.standardized(pairs[1]), axis=0))
        for sheet in (given, scores)
    )
    is_real = ranked > (2 + math.sqrt(2 * math.log(scores.is_numeric.sum()))) / math.sqrt(scores.rows)
    if is_real.sum() <= len(is_real) / 5:
        return False
    plain, ranked = np.arctanh(np.minimum([plain[is_real], ranked[is_real]], 1 - 1e-9))
    return bool(
        np.mean(plain > ranked) >= 0.7 and np.median(plain - ranked) * math.sqrt(scores.rows) > _BETTER
    )
