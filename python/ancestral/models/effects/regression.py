"""One coefficient of a linear model, with a standard error that allows for unequal and clustered noise.

The covariates are first regressed out of x and y. The slope is then Σ w y / Σ w x, where w is x itself or,
with instruments, its prediction from them. The variance is the sandwich of Bell and McCaffrey (2002): each
cluster's residuals are enlarged by what the fit took from them, and clusters that carry most of the weight,
such as the few rows with a rare exposure, lower the degrees of freedom. Without groups each row is a cluster
(HC2), and rows that depend on those before them count for less.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...errors import DataError, listing
from ...labels import Label
from ...preparation.prepared import Prepared
from ...preparation.sample_sizes import serial_inflation
from ..sample import Floats

# A column is determined by others if they leave less than this share of its variance.
_DETERMINED = 1e-12


class Slope(NamedTuple):
    """An estimate with its uncertainty. The p-value is for a slope of 0."""

    estimate: float
    standard_error: float
    df: float
    interval: tuple[float, float]
    p_value: float


class UnfitRegression(DataError):
    """The data cannot give this coefficient."""


def adjusted_slope(data: Prepared, x: Label, y: Label, given: Sequence[Label], level: float) -> Slope:
    """The coefficient of `x` in the regression of `y` on it and `given`."""
    from scipy.special import stdtrit

    model = _Model(data, x, y, given, ())
    error = math.sqrt(model.variance(model.estimate))
    margin = float(stdtrit(model.df, (1 + level) / 2)) * error
    p_value = model.p_value(error)
    return model.in_own_units(error, (model.estimate - margin, model.estimate + margin), p_value)


def instrumented_slope(
    data: Prepared, x: Label, y: Label, given: Sequence[Label], instruments: Sequence[Label], level: float
) -> Slope:
    """The two-stage least squares estimate.

    The interval holds the slopes b for which y - b x does not depend on the predicted x (Anderson and Rubin
    1949). It therefore stays valid for a weak instrument, and is unbounded if that may predict nothing.
    """
    from scipy.special import fdtri, stdtrit

    model = _Model(data, x, y, given, instruments)
    estimate, df = model.estimate, model.df
    # The variance is a quadratic in b. At b = estimate + d, it is constant + linear d + square d².
    below, constant, above = (model.variance(estimate + step) for step in (-1, 0, 1))
    linear, square = (above - below) / 2, (above + below) / 2 - constant
    critical = float(stdtrit(df, (1 + level) / 2)) ** 2
    count = model.instrument_count
    # The first stage's Wald statistic is 1 / square.
    if square * count * float(fdtri(count, min(df, 1e9), level)) >= 1:
        interval = (-math.inf, math.inf)
    else:
        leading = 1 - critical * square
        middle = critical * linear / (2 * leading)
        margin = math.sqrt(middle**2 + critical * constant / leading)
        interval = (estimate + middle - margin, estimate + middle + margin)
    p_value = model.p_value(math.sqrt(model.variance(0)))
    return model.in_own_units(math.sqrt(constant), interval, p_value)


class _Model:
    """The slope in standard units. Each vector holds the weights of a combination of the data's columns."""

    def __init__(
        self, data: Prepared, x: Label, y: Label, given: Sequence[Label], instruments: Sequence[Label]
    ) -> None:
        labels = [x, y, *given, *instruments]
        self._own = own = data.own_units(labels)
        covariance = own.covariance
        for label in x, y:
            if len(own.positions[label]) > 1:
                raise DataError(
                    f"{label!r} has more than two levels in no order, so it has no unit; compare two of them"
                )

        def columns(labels: Sequence[Label]) -> Floats:
            return np.eye(len(covariance))[:, [j for label in labels for j in own.positions[label]]]

        def unfit(cause: str) -> UnfitRegression:
            return UnfitRegression(f"the regression among {listing(labels)} cannot be fitted: {cause}")

        covariates = _orthonormal(columns(given), np.empty((len(covariance), 0)), covariance)
        predictors = _orthonormal(columns(instruments or [x]), covariates, covariance)
        self._regressors = np.hstack([covariates, predictors])
        self.instrument_count = predictors.shape[1]
        self._spare_rows: float = own.rows - 1 - self._regressors.shape[1]
        if self._spare_rows < 1:
            raise unfit(f"{own.rows:.0f} rows are too few")

        x_deviation, y_deviation = (math.sqrt(v @ covariance @ v) or 1.0 for v in columns([x, y]).T)
        self._x, self._y = (columns([x, y]) / [x_deviation, y_deviation]).T
        self._unit = y_deviation / x_deviation
        prediction = predictors @ (predictors.T @ covariance @ self._x)
        self._explained = float(prediction @ covariance @ self._x)
        if self._explained <= _DETERMINED:
            raise unfit(
                f"the instruments do not predict {x!r}"
                if instruments
                else f"{x!r} is constant, or linearly dependent on the covariates"
            )
        self._prediction = prediction
        self.estimate = float(prediction @ covariance @ self._y) / self._explained
        self._sandwich = None if own.values is None else _Sandwich(own.values, own.groups, self._regressors)
        if own.values is not None and own.is_ordered and own.groups is None:
            residuals = self._y - covariates @ (covariates.T @ covariance @ self._y)
            rows = own.rows / serial_inflation(own.values @ prediction, own.values @ residuals)
            self._spare_rows = max(rows - 1 - self._regressors.shape[1], 1)
        self.df = self._spare_rows
        if self._sandwich is not None:
            self.df = min(self.df, self._sandwich.df(prediction))

    def in_own_units(self, error: float, interval: tuple[float, float], p_value: float) -> Slope:
        unit, (low, high) = self._unit, interval
        return Slope(unit * self.estimate, unit * error, self.df, (unit * low, unit * high), p_value)

    def p_value(self, error: float) -> float:
        """For a slope of 0, given the standard error. An exact matrix has none."""
        from scipy.special import stdtr

        if error == 0:
            return float(self.estimate**2 < _DETERMINED)
        return 2 * float(stdtr(self.df, -abs(self.estimate) / error))

    def variance(self, slope: float) -> float:
        """The variance of the estimate, if the true slope were this one."""
        covariance = self._own.covariance
        noise = self._y - slope * self._x
        if self._sandwich is None:
            noise = noise - self._regressors @ (self._regressors.T @ covariance @ noise)
            return max(float(noise @ covariance @ noise), 0) / self._explained / self._spare_rows
        # The rows may be worth fewer than their number.
        dilution = self._sandwich.spare_rows / self._spare_rows
        return float(self._sandwich.variance(self._prediction, self._x, noise) * dilution)


def _orthonormal(vectors: Floats, basis: Floats, covariance: Floats) -> Floats:
    """Uncorrelated combinations of unit variance that span what `vectors` add to the orthonormal `basis`."""
    deviations = np.sqrt(np.einsum("ij,ij->j", vectors, covariance @ vectors))
    scaled = vectors[:, deviations > 0] / deviations[deviations > 0]
    scaled -= basis @ (basis.T @ covariance @ scaled)
    variances, axes = np.linalg.eigh(scaled.T @ covariance @ scaled)
    kept = variances > _DETERMINED
    return np.asarray(scaled @ axes[:, kept] / np.sqrt(variances[kept]))


class _Sandwich:
    """The variance of Σ w e / Σ w x, where e is what the regressors leave of some column."""

    def __init__(self, values: Floats, groups: np.ndarray | None, regressors: Floats) -> None:
        self._values = values
        self.spare_rows = len(values) - 1 - regressors.shape[1]
        if self.spare_rows < 1:
            raise UnfitRegression(f"too few rows: {len(values)} are complete for the regression")
        self._basis = np.linalg.qr(np.column_stack([np.ones(len(values)), values @ regressors]))[0]
        self._clusters = None if groups is None else np.unique(groups, return_inverse=True)[1]
        if self._clusters is not None and self._clusters.max() < 1:
            raise UnfitRegression("all the rows are in one group, which leaves the error unknown")

    def _totals(self, terms: Floats) -> Floats:
        """The sums over each cluster, along the first axis."""
        if self._clusters is None:
            return terms
        totals = np.zeros((self._clusters.max() + 1, *terms.shape[1:]))
        np.add.at(totals, self._clusters, terms)
        return totals

    def df(self, weight: Floats) -> float:
        """Satterthwaite's count of the clusters, by their shares of the weight."""
        shares = self._totals((self._values @ weight) ** 2)
        return float(np.clip(shares.sum() ** 2 / (shares @ shares), 1, len(shares) - 1))

    def variance(self, weight: Floats, x: Floats, noise: Floats) -> float:
        weights, residuals = self._values @ weight, self._values @ noise
        residuals = self._enlarged(residuals - self._basis @ (self._basis.T @ residuals))
        scores = self._totals(weights * residuals)
        return float(scores @ scores / (weights @ (self._values @ x)) ** 2)

    def _enlarged(self, residuals: Floats) -> Floats:
        """Each cluster's residuals times (I - H)^(-1/2), where H is its block of the hat matrix."""
        basis = self._basis
        if self._clusters is None:
            return np.asarray(residuals * _enlargement(np.einsum("ij,ij->i", basis, basis)))
        enlarged, order = residuals.copy(), np.argsort(self._clusters, kind="stable")
        sizes = np.bincount(self._clusters)
        starts = sizes.cumsum() - sizes
        for size in np.unique(sizes):
            rows = order[starts[sizes == size, None] + np.arange(size)]
            axes, roots, _ = np.linalg.svd(basis[rows], full_matrices=False)
            along = np.einsum("gik,gi->gk", axes, residuals[rows])
            enlarged[rows] += np.einsum("gik,gk->gi", axes, along * (_enlargement(roots**2) - 1))
        return enlarged


def _enlargement(leverages: Floats) -> Floats:
    """A residual with a leverage of 1 is 0, and stays so."""
    left = 1 - leverages
    return np.asarray(1 / np.sqrt(np.where(left > 1e-8, left, 1)))
