"""The correlations of a lagged table within people, without the bias of removing their means."""

from __future__ import annotations

import numpy as np

from ..errors import DataError
from .groups import group_codes
from .instruments import STRONG, Instrumented, excess
from .nickell import PanelRegression, shares_apart
from .row_maps import Keep, Regress
from .survey import Floats, Indices
from .worksheet import Worksheet

# The sets of people in the jackknife, and how far it moves towards the estimate without each.
_FOLDS, _MOVE = 24, 0.1
# From so many rows a person the bias is small, and the iteration may take longer where instruments are weak.
_LONG, _MOST_STEPS = 10, 100
_ADVICE = "drop the column of people, and their lasting differences will act as hidden causes"


def without_bias_of_means(observed: Floats, sheet: Worksheet, columns: Indices) -> tuple[Floats, Floats]:
    """The covariance of the process, in the units of `observed`; and what that inflates each column by."""
    people = group_codes(sheet)
    if people is None or (model := _autoregression(sheet, columns, people)) is None:
        return observed, np.ones(len(columns))
    start, steps = np.zeros((len(model.past), len(model.present))), model.steps_to_settle(observed)
    rows = None if steps else _instrumented(sheet, columns, model, people)
    if rows is None and not steps and sheet.n >= _LONG * (people.max() + 1):
        steps = model.steps_to_settle(observed, _MOST_STEPS)
    if rows is None and not steps:
        raise DataError(
            f"the series are too short for how slowly they change, with {sheet.n / (people.max() + 1):.1f} "
            f"lagged rows for each of {people.max() + 1:,} people, to tell lagged links from lasting "
            f"differences; use more occasions or people, or fewer variables, or {_ADVICE}"
        )
    products = np.empty(0) if rows is None else rows.products()
    corrected = model.corrected(observed, start if rows is None else excess(products), steps or 1)
    # A jackknife over sets of people gives the variance of the links, with the correction and without.
    values, folds, links = sheet.filled(columns), people % _FOLDS, []
    whole = values.T @ values / len(values)
    for fold in range(folds.max() + 1):
        own, move = values[folds == fold], _MOVE * np.mean(folds == fold)
        moved = observed + move * (whole - own.T @ own / len(own))
        if rows is not None:
            start = excess(products + move * (products - rows.products(np.sort(people) % _FOLDS == fold)))
        links.append([model.links(moved), model.links(model.corrected(moved, start, steps or 1))])
    plain, widened = np.var(links, axis=0).sum(axis=2) + 1e-300
    ratios = np.maximum(widened / plain, 1)
    # A pair's inflation is the product of those of its ends.
    inflation = np.maximum(ratios / np.sqrt(ratios[model.present]).mean(), 1)
    inflation[model.present] = np.sqrt(ratios[model.present])
    return corrected, inflation


def check_occasions(sheet: Worksheet) -> None:
    """With one row for each person, as from two waves, nothing is left within people."""
    if (
        sheet.table.lags
        and sheet.groups is not None
        and np.bincount(sheet.groups[sheet.source_rows]).max() < 2
    ):
        raise DataError(f"too few occasions: links within people need two more than the lags; or {_ADVICE}")


def _autoregression(sheet: Worksheet, columns: Indices, people: Indices) -> PanelRegression | None:
    """Among the numeric variables that have all their lags; None if there are none."""
    place = {int(j): k for k, j in enumerate(columns) if not sheet.is_nominal[j]}
    earlier = {source: j for j, source in sheet.table.lags.items()}
    steps = range(1, max(lag for _, lag in earlier) + 1)
    rows = [[j, *(earlier.get((j, lag), -1) for lag in steps)] for j in place]
    if not (whole := [[place[j] for j in row] for row in rows if all(j in place for j in row)]):
        return None
    by_lag, scales = np.array(whole).T, (sheet.units * sheet.survey.deviation)[columns]
    assert sheet.table.series is not None
    return PanelRegression(
        by_lag[0],
        by_lag[1:].ravel(),
        np.setdiff1d(np.arange(len(columns)), by_lag),
        (scales[by_lag[:-1]] / scales[by_lag[1:]]).ravel(),
        shares_apart(people, sheet.table.series[sheet.source_rows]),
    )


def _instrumented(
    sheet: Worksheet, columns: Indices, model: PanelRegression, people: Indices
) -> Instrumented | None:
    """Of the rows as the covariates leave them, with the people's means; None if the instruments are weak."""
    order, chosen = np.argsort(people, kind="stable"), columns[np.append(model.past, model.present)]
    given, k = np.nan_to_num(sheet.original[np.ix_(sheet.source_rows[order], chosen)]), len(model.present)
    # In time order a row's past is the present of the row above it, and not of the one below.
    forward = (given[:-1, -k:] == given[1:, :k]).all(axis=1)
    backward = (given[1:, -k:] == given[:-1, :k]).all(axis=1)
    if np.sum(backward & ~forward) > np.sum(forward & ~backward) / 4:
        raise DataError("the rows of a short panel must stay in the order that lagged() gave them")
    values = sheet.margins[:, chosen].astype(np.float64)
    for row_map in sheet.maps[1:] if len(values) < len(sheet.original) else sheet.maps:
        if isinstance(row_map, Keep | Regress):
            values = row_map(values - np.nanmean(values, axis=0))
    rows = Instrumented.of(values[order] - np.nanmean(values, axis=0), len(model.past), people[order])
    return rows if rows.strength() >= STRONG else None
