"""Rows that were declared to belong together: pupils of a school, visits of a patient, replicates.

Each value is its group's mean plus a departure from it. The two have a covariance each, and so a network each
(Muthén 1994).
"""

from __future__ import annotations

import numpy as np

from ..errors import DataError
from .row_maps import Average, Center, Regress, group_means
from .survey import Floats, Indices, Mask
from .worksheet import Worksheet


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


def between_groups(sheet: Worksheet, groups: Indices, covariates: Floats) -> Worksheet:
    """A row for each group. `other_level` becomes a matrix whose products are the noise in a group's mean."""
    values, sizes = sheet.standardized(), np.bincount(groups)
    departures = np.nan_to_num(Regress.on(covariates, groups)(values))
    departures *= np.sqrt(np.mean(1 / sizes) / (sheet.n - len(sizes))) * sheet.units * sheet.survey.deviation
    note = f"The {sheet.n:,} rows are in {len(sizes):,} groups, and the graph is that between their means."
    if sheet.table.lags:
        raise DataError('level="between" has no place for lags; use the table without them')
    if len(sizes) < 4:
        raise DataError(f'too few rows: level="between" has a row for each group, and there are {len(sizes)}')
    return sheet.mapped(Average(groups), note, other_level=departures, spent=0.0)


def _is_constant(values: Floats, groups: Indices) -> Mask:
    departures = values - group_means(values, groups)[groups]
    return np.asarray(np.nansum(departures**2, axis=0) <= 1e-12 * np.nansum(values**2, axis=0))
