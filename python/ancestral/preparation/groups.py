"""Rows that were declared to belong together: pupils of a school, visits of a patient, replicates.

Each value is its group's mean plus a departure from it. The two have a covariance each, and so a network each
(Muthén 1994).
"""

from __future__ import annotations

import numpy as np

from ..errors import DataError
from . import tuning
from .nickell import covariance_of_means
from .row_maps import Average, Center, Regress, group_means
from .survey import Floats, Indices, Mask
from .worksheet import Worksheet

# The most columns whose autoregression within groups is fitted. Limits the cost.
_MOST_SERIAL = 100
# The sets of groups in the jackknife.
_FOLDS = 10


def group_codes(sheet: Worksheet) -> Indices | None:
    """0, 1, … for each row in use; None if there are no groups, or only one, or none with two rows."""
    if sheet.groups is None:
        return None
    codes = np.unique(sheet.groups[sheet.source_rows], return_inverse=True)[1]
    return codes if 1 < codes.max() + 1 < sheet.n else None


def within_groups(sheet: Worksheet, groups: Indices, covariates: Floats) -> tuple[Worksheet, Floats]:
    """The departures from the groups' means, of the columns and of the `covariates`.

    A column that is constant within groups has none. So each column keeps the part of its group's mean that
    such columns explain. Given them, the others have just the covariance within groups.
    """
    values = sheet.standardized()
    is_constant = _is_constant(values, groups) & sheet.is_used
    constants = np.hstack([values[:, is_constant], covariates[:, _is_constant(covariates, groups)]])
    kept = Regress.on(np.nan_to_num(group_means(constants, groups))[groups]).basis
    center = Center(groups, kept, is_constant)
    note = f"The {sheet.n:,} rows are in {groups.max() + 1:,} groups, and the graph is that within groups."
    if is_constant.any():
        which = sheet.listed(np.flatnonzero(is_constant))
        note += f" The edges of {which}, which do not vary there, rest on the groups' means."
    removed = center.removed(values) * (sheet.units * sheet.survey.deviation)
    covariates = center(covariates - covariates.mean(axis=0)) if covariates.size else covariates
    return sheet.mapped(center, note, other_level=removed), covariates


def between_groups(
    sheet: Worksheet, groups: Indices, covariates: Floats, *, is_ordered: bool = True
) -> Worksheet:
    """A row for each group. `other_level` becomes a matrix whose products are the noise in a group's mean."""
    values, sizes = sheet.standardized(), np.bincount(groups)
    note = f"The {sheet.n:,} rows are in {len(sizes):,} groups, and the graph is that between their means."
    if sheet.table.lags:
        raise DataError('level="between" has no place for lags; use the table without them')
    if len(sizes) < 4:
        raise DataError(f'too few rows: level="between" has a row for each group, and there are {len(sizes)}')
    order, worth = np.argsort(groups, kind="stable"), sheet.worth
    means, departures = group_means(values, groups), Regress.on(covariates, groups)(values)
    noise = np.nan_to_num(departures) * np.sqrt(np.mean(1 / sizes) / (sheet.n - len(sizes)))
    varying = np.flatnonzero(noise.any(axis=0) & sheet.is_used)
    is_tall = 0 < len(varying) <= min(_MOST_SERIAL, len(sizes) / tuning.ROWS_PER_COLUMN)
    if is_ordered and is_tall and (share := _serial_share(departures[np.ix_(order, varying)], groups[order])):
        root = np.zeros((len(varying), values.shape[1]))
        root[:, varying], doubt = _serial_noise(
            (means[groups] + departures)[np.ix_(order, varying)], groups[order]
        )
        noise, worth = (
            np.vstack([np.sqrt(1 - share) * noise, np.sqrt(share) * root]),
            worth / (1 + share**2 * doubt),
        )
        if len(sizes) * worth < len(varying) + 4:
            raise DataError(
                f"the rows of a group carry on from each other, and {sheet.n / len(sizes):.1f} in each of "
                f"{len(sizes):,} groups are too few to tell that from lasting differences; use more groups "
                'or fewer variables, or pass rows="independent" to count what carries on as lasting'
            )
        note += " The rows of a group are serially correlated, which makes its mean noisier."
    noise *= sheet.units * sheet.survey.deviation
    return sheet.mapped(Average(groups), note, other_level=noise, spent=0.0, worth=worth)


def _serial_noise(values: Floats, groups: Indices) -> tuple[Floats, float]:
    """A root of the noise's covariance; and its entries' jackknife variance, over that of the means'."""
    variances, axes = np.linalg.eigh(covariance_of_means(values, groups))
    means, parts = group_means(values, groups), []
    for fold in range(count := min(_FOLDS, len(means))):
        kept = groups % count != fold
        parts.append(covariance_of_means(values[kept], np.unique(groups[kept], return_inverse=True)[1]))
    spreads = np.nanvar(means, axis=0) + 1e-12
    errors = (count - 1) * np.var(parts, axis=0) / np.outer(spreads, spreads)
    return (axes * np.sqrt(variances.clip(0))).T, float(len(means) * np.median(errors))


def _serial_share(departures: Floats, groups: Indices) -> float:
    """From 0 to 1: how surely successive rows are nearer than any two of a group (von Neumann 1941)."""
    sizes, follows = np.bincount(groups), np.diff(groups) == 0
    values = np.nan_to_num(departures) / np.nanstd(departures, axis=0)
    successive = np.bincount(groups[1:], follows * (np.diff(values, axis=0) ** 2).sum(axis=1), len(sizes))
    # In any order of a group's rows, half their squared steps sum to their scatter on average.
    shortfalls = (np.bincount(groups, (values**2).sum(axis=1)) - successive / 2)[sizes > 2]
    if len(shortfalls) < _FOLDS or (total := shortfalls.sum()) <= 0:
        return 0
    error = shortfalls.std() * np.sqrt(len(shortfalls))
    return float(tuning.beyond_chance(total, tuning.CHANCE * error) / total)


def _is_constant(values: Floats, groups: Indices) -> Mask:
    departures = values - group_means(values, groups)[groups]
    return np.asarray(np.nansum(departures**2, axis=0) <= 1e-12 * np.nansum(values**2, axis=0))
