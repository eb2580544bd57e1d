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

from .instruments import STRONG, Instrumented, excess
from .row_maps import group_means
from .survey import Floats, Indices

# Within so many steps the fit must settle, to this share of an innovation. A slower iteration magnifies
# its errors.
_STEPS, _SETTLED = 8, 1e-3
# Rows further apart than this are taken as unrelated.
_FURTHEST = 64
# A slower series cannot be told from a lasting difference.
_SLOWEST = 0.9


class PanelRegression(NamedTuple):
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

    def steps_to_settle(self, observed: Floats, most: int = _STEPS) -> int | None:
        """From least squares; None if there are too many. A step is measured by its change of the fit."""
        before = np.zeros((len(self.past), len(self.present)))
        past = _given(observed, self.past, self.rest)
        noise = _given(observed, self.present, np.append(self.past, self.rest)).diagonal()
        for count, bias in enumerate(islice(self.biases(observed, before), most), 1):
            if (
                ((past @ (bias - before)) * (bias - before)).sum(axis=0) <= _SETTLED**2 * noise + 1e-12
            ).all():
                return count
            before = bias
        return None

    def corrected(self, observed: Floats, start: Floats, steps: int) -> Floats:
        """With the slopes after so many steps. The innovations regain what the bias had taken."""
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


def shares_apart(people: Indices, series: Indices) -> Floats:
    """The weight in a person's mean of the pairs of rows that are 0, 1, … steps apart, on average."""
    _, firsts, lengths = np.unique(series, return_index=True, return_counts=True)
    pairs = (lengths[:, None] - np.arange(min(lengths.max(), _FURTHEST))).clip(0)
    return np.asarray(1 / np.bincount(people)[people[firsts]] @ pairs / len(people))


def covariance_of_means(values: Floats, people: Indices) -> Floats:
    """That of a person's mean about their level, if each row carries on from the one above.

    The rows stand person after person. Missing values are NaN, and every column varies within people.
    """
    p, later = values.shape[1], np.flatnonzero(np.diff(people) == 0) + 1
    pairs, owners = (
        np.hstack([values[later - 1], values[later]]),
        np.unique(people[later], return_inverse=True)[1],
    )
    departures = np.nan_to_num(pairs - group_means(pairs, owners)[owners])
    products = departures.T @ departures / max(len(pairs) - owners.max() - 1, 1)
    scales = np.sqrt(products.diagonal()) + 1e-12
    observed, columns = products / np.outer(scales, scales), np.arange(2 * p)
    model = PanelRegression(
        columns[p:], columns[:p], columns[:0], scales[p:] / scales[:p], shares_apart(owners, owners)
    )
    start, steps = np.zeros((p, p)), model.steps_to_settle(observed)
    if steps is None and (rows := Instrumented.of(pairs, p, owners)).strength() >= STRONG:
        start = excess(rows.products())
    corrected = model.corrected(observed, start, steps or 1) * np.outer(scales, scales)
    step = _slopes(corrected, model.present, model.past).T
    step /= max(abs(np.linalg.eigvals(step)).max() / _SLOWEST, 1)
    # The stationary covariance, by doubling; and those at each lag, by their weight in the average mean.
    term, power = _given(corrected, model.present, model.past), step
    for _ in range(7):
        term, power = term + power @ term @ power.T, power @ power
    sizes = np.bincount(people)
    covariance = term * np.mean(1 / sizes)
    for lag in range(1, min(sizes.max(), _FURTHEST)):
        term = step @ term
        covariance += (term + term.T) * np.mean((sizes - lag).clip(0) / sizes**2)
    return np.asarray(covariance)


def _slopes(covariance: Floats, of: Indices, on: Indices) -> Floats:
    return np.asarray(np.linalg.lstsq(covariance[np.ix_(on, on)], covariance[np.ix_(on, of)])[0])


def _given(covariance: Floats, of: Indices, on: Indices) -> Floats:
    """The covariance of the residuals of some columns from their regression on others."""
    return np.asarray(covariance[np.ix_(of, of)] - covariance[np.ix_(of, on)] @ _slopes(covariance, of, on))
