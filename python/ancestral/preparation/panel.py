"""The bias of lagged links in short series from which each person's mean was taken (Nickell 1981).

A person's mean holds the rows before and after each row, so the departures from it covary less than the
process does, by the covariance of that mean. A vector autoregression gives that covariance, and is itself
given by the corrected one, so the two are iterated (Bun and Carree 2005).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..errors import DataError
from .groups import group_codes
from .survey import Floats, Indices
from .worksheet import Worksheet

_MOST_STEPS, _FOLDS = 2000, 12
# Rows further apart than this are taken as unrelated.
_FURTHEST = 64
_ADVICE = "drop the column of people, and their lasting differences will act as hidden causes"


class _Places(NamedTuple):
    """Where the variables stand among the columns: all lags of each, the present first."""

    present: Indices
    past: Indices


def without_bias_of_means(observed: Floats, sheet: Worksheet, columns: Indices) -> tuple[Floats, Floats]:
    """The covariance of the process, in the units of `observed`; and what that inflates each column by."""
    people, places = group_codes(sheet), _places(sheet, columns)
    assert people is not None and sheet.table.series is not None
    if not places.present.size:
        return observed, np.ones(len(columns))
    series = sheet.table.series[sheet.source_rows]
    scales = (sheet.units * sheet.survey.deviation)[columns]
    corrected = _fixed_point(observed, scales, places, _shares_apart(people, series))
    if corrected is None:
        raise DataError(
            f"the series are too short, at {sheet.n / (people.max() + 1) + 1:.1f} occasions a person, to tell "
            f"lagged links from lasting differences; use more occasions or people, or {_ADVICE}"
        )
    return corrected, _inflation(corrected, observed, sheet, columns, places)


def check_occasions(sheet: Worksheet) -> None:
    """With one row for each person, as from two waves, nothing is left within people."""
    if (
        sheet.table.lags
        and sheet.groups is not None
        and np.bincount(sheet.groups[sheet.source_rows]).max() < 2
    ):
        raise DataError(f"too few occasions: links within people need two more than the lags; or {_ADVICE}")


def _places(sheet: Worksheet, columns: Indices) -> _Places:
    place = {int(j): k for k, j in enumerate(columns) if not sheet.is_nominal[j]}
    earlier = {source: j for j, source in sheet.table.lags.items()}
    steps = range(1, max(lag for _, lag in earlier) + 1)
    rows = [[j, *(earlier.get((j, lag), -1) for lag in steps)] for j in place]
    whole = np.array([[place[j] for j in row] for row in rows if all(j in place for j in row)], np.int64)
    whole = whole.reshape(-1, len(steps) + 1).T
    return _Places(whole[0], whole[1:].ravel())


def _shares_apart(people: Indices, series: Indices) -> Floats:
    """The weight in the covariance of a person's mean of two rows that are 0, 1, … steps apart."""
    _, firsts, lengths = np.unique(series, return_index=True, return_counts=True)
    pairs = (lengths[:, None] - np.arange(min(lengths.max(), _FURTHEST))).clip(0)
    return np.asarray(1 / np.bincount(people)[people[firsts]] @ pairs / len(people))


def _fixed_point(observed: Floats, scales: Floats, places: _Places, shares: Floats) -> Floats | None:
    """None if the iteration does not settle. A variable and its past must be in the same units."""
    both, k = np.append(places.present, places.past), len(places.present)
    units = np.outer(scales[both], scales[both])
    # The departures' products are over all rows, and the correlations' over those less the means.
    given = observed[np.ix_(both, both)] * units * (1 - shares[0])
    covariance, step = given / (1 - shares[0]), np.eye(len(both), k=-k)
    for _ in range(_MOST_STEPS):
        step[:k, :-k] = np.linalg.lstsq(covariance[k:, k:], covariance[k:, :k])[0].T
        ahead, term = np.zeros_like(given), covariance
        for share in shares[1:]:
            term = step @ term
            ahead += share * term
        before, covariance = covariance, (given + ahead + ahead.T) / (1 - shares[0])
        change = abs((covariance - before) / units).max()
        if not change < 1e3:
            return None
        if change < 1e-5:
            corrected = observed.copy()
            corrected[np.ix_(both, both)] = covariance / units
            return corrected if np.linalg.eigvalsh(corrected)[0] > 0 else None
    return None


def _inflation(
    corrected: Floats, observed: Floats, sheet: Worksheet, columns: Indices, places: _Places
) -> Floats:
    """By a jackknife over sets of people: the variance of the corrected partial correlations over the plain."""
    people, values = group_codes(sheet), sheet.filled(columns)
    assert people is not None and sheet.table.series is not None
    shares = _shares_apart(people, sheet.table.series[sheet.source_rows])
    scales, folds = (sheet.units * sheet.survey.deviation)[columns], people % _FOLDS
    whole, partials = values.T @ values / len(values), []
    for fold in range(folds.max() + 1):
        others = values[folds != fold]
        # A small step towards each fold's matrix keeps the iteration where it settles.
        moved = observed + 0.1 * (others.T @ others / len(others) - whole)
        fixed = _fixed_point(moved, scales, places, shares)
        partials.append([_partials(moved), _partials(corrected if fixed is None else fixed)])
    plain, widened = np.var(partials, axis=0).sum(axis=2)
    return np.asarray(np.sqrt(np.maximum(widened / (plain + 1e-300), 1)))


def _partials(covariance: Floats) -> Floats:
    precision = np.linalg.inv(covariance + 1e-9 * np.eye(len(covariance)))
    return np.asarray(precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal())))
