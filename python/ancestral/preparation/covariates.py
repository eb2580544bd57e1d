"""Adjustment for covariates."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..data.frames import is_categorical, level_codes
from ..data.table import read_table
from ..errors import DataError, listing
from . import tuning
from .depth import depth_design
from .groups import between_groups, group_codes, within_groups
from .intake import indicators
from .row_maps import Regress, group_means
from .survey import Floats
from .worksheet import Worksheet

if TYPE_CHECKING:
    import pandas as pd


def adjusted(sheet: Worksheet, level: str | None) -> Worksheet:
    """One level of the groups, and there the residuals of a regression on the covariates and the depth."""
    table, groups = sheet.table, group_codes(sheet)
    covariates = None if table.covariates is None else table.covariates.take(sheet.source_rows)
    terms = np.empty((sheet.n, 0)) if sheet.sizes is None else depth_design(sheet.sizes[sheet.source_rows])
    if terms.size and table.depth is None:
        # The depth is a sum of the columns, so a direction goes with it.
        slopes = sheet.filled().T @ terms[:, :1] * (sheet.units * sheet.survey.deviation)[:, None]
        sheet = sheet.changed(lost=slopes)
    if groups is None and level == "between":
        raise DataError('level="between" needs groups=, with several groups and several rows in some')
    if groups is not None:
        terms = terms if covariates is None else np.hstack([design(covariates), terms])
        if level == "between":
            sheet, terms = between_groups(sheet, groups, terms), group_means(terms, groups)
        else:
            sheet, terms = within_groups(sheet, groups, terms)
    if covariates is None and not terms.size:
        return sheet
    regression = (
        Regress.on(terms) if covariates is None or groups is not None else _regression(covariates, terms)
    )
    varied = sheet.is_used
    sheet = sheet.mapped(regression, None if covariates is None else adjustment_note(covariates.columns))
    return sheet.without("Columns that the covariates determine", np.flatnonzero(varied & ~sheet.is_used))


def adjustment_note(labels: Any) -> str:
    return f"All variables were adjusted for {listing(labels)}."


def _regression(covariates: pd.DataFrame, further: Floats) -> Regress:
    """The covariate with the most levels is taken out by its means, so it needs no indicators."""
    counts = {name: column.nunique() for name, column in covariates.items() if has_levels(column)}
    if not counts:
        return Regress.on(np.hstack([design(covariates), further]))
    largest = max(sorted(counts, key=str), key=counts.__getitem__)
    codes = _codes(largest, covariates[largest])[0].astype(np.int64)
    return Regress.on(np.hstack([design(covariates.drop(columns=[largest])), further]), codes)


def design(covariates: pd.DataFrame) -> Floats:
    """The covariates as numbers: one with levels becomes an indicator for each level but its first."""
    blocks = [np.empty((len(covariates), 0))]
    for name, column in sorted(covariates.items(), key=lambda item: str(item[0])):
        if has_levels(column):
            blocks.append(indicators(*_codes(name, column), name))
            continue
        blocks.append(read_table(column.to_frame()).numbers().astype(np.float64))
        if (infinite := np.isinf(blocks[-1])).any():
            raise DataError(
                f"column {name!r} is infinite in row {infinite.argmax()} (from 0); correct or drop it"
            )
        blocks[-1] /= np.nanmax(abs(blocks[-1])) or 1
    return np.hstack(blocks)


def has_levels(column: pd.Series[Any]) -> bool:
    """Whole numbers that repeat are levels too. Levels include the straight line."""
    if is_categorical(column):
        return True
    values = read_table(column.dropna().to_frame()).numbers()
    return bool(
        np.isfinite(values).all() and (values == values.round()).all()
    ) and column.nunique() * tuning.ROWS_PER_LEVEL <= len(column)


def _codes(name: object, column: pd.Series[Any]) -> tuple[Floats, int]:
    codes, levels = level_codes(column)
    if len(levels) > len(column) - 4:
        raise DataError(
            f"the covariate {name!r} has {len(levels)} levels in {len(column)} rows; leave it out"
        )
    return codes, len(levels)
