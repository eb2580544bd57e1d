"""The bias of lagged links in series from which each person's mean was taken (Nickell 1981).

A person's mean holds the later rows too, and those carry on each row's innovation. So in the departures from
that mean the past covaries with the innovation, by an amount that the lagged links give. The links are
estimated again without that covariance, until they settle (Bun and Carree 2005). In short or slow series they
do not, and one such step is taken from an estimate with instruments instead (Kiviet 1995).
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..errors import DataError
from .groups import group_codes
from .instruments import Instrumented, excess
from .row_maps import Keep, Regress
from .survey import Floats, Indices
from .worksheet import Worksheet

# Within so many steps the fit must settle to this share of an innovation. A slower iteration magnifies their errors.
_STEPS, _SETTLED = 8, 1e-3
# The least F statistic of the instruments: the rule of Staiger and Stock (1997).
_STRONG = 10
# The sets of people in the jackknife, and how far it moves towards the estimate without each.
_FOLDS, _MOVE = 24, 0.1
# Rows further apart than this are taken as unrelated.
_FURTHEST = 64
_ADVICE = "drop the column of people, and their lasting differences will act as hidden causes"


class _Autoregression(NamedTuple):
    """The regression of the present on the past, among the columns of a correlation matrix.

    Attributes
    ----------
    present, past, rest
        The columns that have lags; their first lags, second lags and so on; and all others.
    moves
        For each column of the past, the unit of the column that it held one step earlier, over its own.
    shares
        The weight in a person's mean of the pairs of rows that are 0, 1, … steps apart.
    """

    present: Indices
    past: Indices
    rest: Indices
    moves: Floats
    shares: Floats

    def biases(self, observed: Floats, bias: Floats) -> Iterator[Floats]:
        """What least squares lacks of the slopes: step after step, each from the estimate before it."""
        m, k = bias.shape
        given = _given(observed, np.append(self.past, self.present), self.rest)
        inverse = np.linalg.pinv(given[:m, :m], hermitian=True)
        plain = inverse @ given[:m, m:]
        residual, step = given[m:, m:] - given[m:, :m] @ plain, np.eye(m, k=-k) * self.moves[:, None]
        while True:
            step[:k] = (plain + bias).T * self.moves[:k, None]
            # A series that seems to explode is corrected as a random walk would be.
            damped = step / max(abs(np.linalg.eigvals(step)).max(), 1)
            noise = residual + bias.T @ given[:m, :m] @ bias
            carried, term = np.zeros((m, k)), np.eye(m, k) * self.moves[:, None] @ noise
            for share in self.shares[1:]:
                carried, term = carried + share * term, damped @ term
            yield (bias := inverse @ carried / (1 - self.shares[0]))

    def steps_to_settle(self, observed: Floats) -> int | None:
        """From least squares; None if there are too many. A step is measured by what it changes in the fit."""
        before = np.zeros((len(self.past), len(self.present)))
        past = _given(observed, self.past, self.rest)
        noise = _given(observed, self.present, np.append(self.past, self.rest)).diagonal()
        for count, bias in enumerate(islice(self.biases(observed, before), _STEPS), 1):
            if (
                ((past @ (bias - before)) * (bias - before)).sum(axis=0) <= _SETTLED**2 * noise + 1e-12
            ).all():
                return count
            before = bias
        return None

    def corrected(self, observed: Floats, start: Floats, steps: int) -> Floats:
        """With the slopes after so many steps. The innovations regain the variance that the bias had taken."""
        *_, bias = islice(self.biases(observed, start), steps)
        shift = np.zeros_like(observed)
        shift[np.ix_(self.past, self.present)] = bias
        shift[np.ix_(self.rest, self.present)] = -_slopes(observed, self.past, self.rest) @ bias
        moved = observed @ shift
        return np.asarray(observed + moved + moved.T + 2 * shift.T @ moved)

    def links(self, covariance: Floats) -> Floats:
        """Fisher's z of each column with each of the present, given the past and the rest."""
        others = np.append(self.past, self.rest)
        inverse = np.linalg.inv(covariance[np.ix_(others, others)] + 1e-9 * np.eye(len(others)))
        noise = _given(covariance, self.present, others)
        deviations = np.sqrt(noise.diagonal().clip(1e-9))
        links = np.empty((len(covariance), len(deviations)))
        slopes = inverse @ covariance[np.ix_(others, self.present)]
        links[others] = np.arcsinh(slopes / np.outer(np.sqrt(abs(inverse.diagonal())), deviations))
        links[self.present] = np.arctanh((noise / np.outer(deviations, deviations)).clip(-0.999, 0.999))
        return links


def without_bias_of_means(observed: Floats, sheet: Worksheet, columns: Indices) -> tuple[Floats, Floats]:
    """The covariance of the process, in the units of `observed`; and what that inflates each column by."""
    people = group_codes(sheet)
    if people is None or (model := _autoregression(sheet, columns, people)) is None:
        return observed, np.ones(len(columns))
    start, steps = np.zeros((len(model.past), len(model.present))), model.steps_to_settle(observed)
    rows = None if steps else _instrumented(sheet, columns, model, people)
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


def _autoregression(sheet: Worksheet, columns: Indices, people: Indices) -> _Autoregression | None:
    """Among the numeric variables that have all their lags; None if there are none."""
    place = {int(j): k for k, j in enumerate(columns) if not sheet.is_nominal[j]}
    earlier = {source: j for j, source in sheet.table.lags.items()}
    steps = range(1, max(lag for _, lag in earlier) + 1)
    rows = [[j, *(earlier.get((j, lag), -1) for lag in steps)] for j in place]
    if not (whole := [[place[j] for j in row] for row in rows if all(j in place for j in row)]):
        return None
    by_lag, scales = np.array(whole).T, (sheet.units * sheet.survey.deviation)[columns]
    assert sheet.table.series is not None
    _, firsts, lengths = np.unique(sheet.table.series[sheet.source_rows], True, return_counts=True)
    pairs = (lengths[:, None] - np.arange(min(lengths.max(), _FURTHEST))).clip(0)
    return _Autoregression(
        by_lag[0],
        by_lag[1:].ravel(),
        np.setdiff1d(np.arange(len(columns)), by_lag),
        (scales[by_lag[:-1]] / scales[by_lag[1:]]).ravel(),
        1 / np.bincount(people)[people[firsts]] @ pairs / len(people),
    )


def _instrumented(
    sheet: Worksheet, columns: Indices, model: _Autoregression, people: Indices
) -> Instrumented:
    """Of the rows as the covariates leave them, with the people's means."""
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
    if not rows.strength() >= _STRONG:
        raise DataError(
            f"the series are too short, with {sheet.n / (people.max() + 1):.1f} lagged rows for each of "
            f"{people.max() + 1:,} people, to tell lagged links from lasting differences; use more occasions "
            f"or people, or fewer variables, or {_ADVICE}"
        )
    return rows


def _slopes(covariance: Floats, of: Indices, on: Indices) -> Floats:
    return np.asarray(np.linalg.lstsq(covariance[np.ix_(on, on)], covariance[np.ix_(on, of)])[0])


def _given(covariance: Floats, of: Indices, on: Indices) -> Floats:
    """The covariance of the residuals of some columns from their regression on others."""
    return np.asarray(covariance[np.ix_(of, of)] - covariance[np.ix_(of, on)] @ _slopes(covariance, of, on))
