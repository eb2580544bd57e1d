"""Linear maps of the rows. Each treats all columns alike, so it leaves the graph among them as it is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]

# A regression on the observed cells is reached by filling the others with its fitted values, this often.
_FILLS = 12
# A column is determined when a regression leaves less than this share of its variance.
_DETERMINED = 1e-10
_BLOCK_CELLS = 2**17


class RowMap(ABC):
    """Takes centered columns, with NaN in their gaps, and returns new ones. It may overwrite them."""

    # Whether a regression in the columns' own units needs it too.
    corrects_estimates = True

    @property
    def spent(self) -> int:
        """The degrees of freedom that it takes, beyond that of the mean."""
        return 0

    @abstractmethod
    def __call__(self, values: NDArray[Any]) -> Floats: ...

    def sources(self, rows: Indices) -> Indices:
        """For each new row, one of the given `rows` that it stands for."""
        return rows


@dataclass(frozen=True, eq=False)
class Keep(RowMap):
    rows: Indices

    def __call__(self, values: NDArray[Any]) -> Floats:
        return values[self.rows]

    def sources(self, rows: Indices) -> Indices:
        return rows[self.rows]


@dataclass(frozen=True, eq=False)
class Rescale(RowMap):
    weights: Floats
    corrects_estimates = False

    def __call__(self, values: NDArray[Any]) -> Floats:
        squares = self.weights**2
        mean = squares @ values / squares.sum()
        if np.isnan(mean).any():
            mean = squares @ np.nan_to_num(values) / (squares @ ~np.isnan(values))
        values -= mean
        values *= self.weights[:, None]
        return values


@dataclass(frozen=True, eq=False)
class Average(RowMap):
    """One row for each group. Groups are coded 0, 1, …."""

    groups: Indices

    def __call__(self, values: NDArray[Any]) -> Floats:
        return group_means(values, self.groups)

    def sources(self, rows: Indices) -> Indices:
        return rows[np.unique(self.groups, return_index=True)[1]]


@dataclass(frozen=True, eq=False)
class Center(RowMap):
    """Takes a share of its group's mean from each row."""

    groups: Indices
    shares: Floats

    @property
    def spent(self) -> int:
        return len(self.shares) - 1 if (self.shares == 1).all() else 0

    def __call__(self, values: NDArray[Any]) -> Floats:
        means = np.nan_to_num(group_means(values, self.groups)) * self.shares[:, None]
        return _without_rounding(values - means[self.groups], _squares(values))


@dataclass(frozen=True, eq=False)
class Regress(RowMap):
    """The residuals of a regression on the levels of `groups` and on the orthonormal columns of `basis`."""

    groups: Indices
    basis: Floats

    @staticmethod
    def on(design: Floats, groups: Indices | None = None) -> Regress:
        groups = np.zeros(len(design), np.int64) if groups is None else groups
        sizes = np.linalg.norm(design - design.mean(axis=0), axis=0)
        within = (design - group_means(design, groups)[groups]) / np.where(sizes > 0, sizes, np.inf)
        vectors, lengths, _ = np.linalg.svd(within, full_matrices=False)
        return Regress(groups, vectors[:, lengths**2 > _DETERMINED])

    @property
    def spent(self) -> int:
        return int(self.groups.max() + self.basis.shape[1])

    def __call__(self, values: NDArray[Any]) -> Floats:
        if np.isnan(values.sum()):
            return self._through_gaps(values)
        before = _squares(values)
        coefficients = self.basis.T @ values
        values -= group_means(values, self.groups)[self.groups] if self.groups.any() else values.mean(axis=0)
        _subtract_product(values, self.basis, coefficients)
        return _without_rounding(values, before)

    def _fitted(self, values: Floats) -> Floats:
        fitted = self.basis @ (self.basis.T @ values)
        fitted += group_means(values, self.groups)[self.groups] if self.groups.any() else values.mean(axis=0)
        return fitted

    def _through_gaps(self, values: Floats) -> Floats:
        gaps = np.isnan(values)
        fitted = np.nan_to_num(group_means(values, self.groups))[self.groups]
        for _ in range(_FILLS if self.basis.size else 0):
            fitted = self._fitted(np.where(gaps, fitted, values))
        return _without_rounding(values - fitted, _squares(values))


@dataclass(frozen=True, eq=False)
class Filter(RowMap):
    """Row t becomes the sum over k of ``weights[t, k]`` times its k-th predecessor, itself being the 0th."""

    previous: Indices
    weights: Floats

    def __call__(self, values: NDArray[Any]) -> Floats:
        from scipy.sparse import csr_array

        n, width = self.weights.shape
        lags = [np.arange(n)]
        for _ in range(width - 1):
            lags.append(self.previous[lags[-1]])
        matrix = csr_array((self.weights.ravel(), np.ravel(lags, "F"), width * np.arange(n + 1)), (n, n))
        if not (gaps := np.isnan(values)).any():
            return np.asarray(matrix @ values)
        filtered: Floats = matrix @ carried_forward(values, self.previous)
        # After a gap, much of what a row would be predicted from is unknown.
        filtered[gaps | (gaps[self.previous] & (abs(self.weights[:, 1:2]) > 0.5))] = np.nan
        return filtered


@dataclass(frozen=True, eq=False)
class Shrink(RowMap):
    """Multiplies the component along each of the orthonormal `directions` by its factor."""

    directions: Floats
    factors: Floats

    def __call__(self, values: NDArray[Any]) -> Floats:
        values[np.isnan(values)] = 0
        _subtract_product(values, self.directions * (1 - self.factors), self.directions.T @ values)
        return values


def group_means(values: NDArray[Any], groups: Indices) -> Floats:
    """Each column's mean in each group, over the cells that are present."""
    from scipy.sparse import csr_array

    members = csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    gaps = np.isnan(values)
    if not gaps.any():
        return np.asarray(members @ values / np.bincount(groups)[:, None])
    with np.errstate(invalid="ignore"):
        return np.asarray(members @ np.where(gaps, 0, values) / (members @ (1.0 - gaps)))


def carried_forward(values: Floats, previous: Indices) -> Floats:
    """Centered columns with each gap filled from the rows just before it, or else with 0."""
    for _ in range(3):
        if (gaps := np.isnan(values)).any():
            values = np.where(gaps, values[previous], values)
    return np.nan_to_num(values)


def _subtract_product(values: Floats, left: Floats, right: Floats) -> None:
    """A block at a time: fresh memory for the whole product would take longer than the arithmetic."""
    if values.flags.f_contiguous:
        values, left, right = values.T, right.T, left.T
    step = max(_BLOCK_CELLS // (1 + values.shape[1]), 16)
    for first in range(0, len(values) if right.size else 0, step):
        values[first : first + step] -= left[first : first + step] @ right


def _squares(values: Floats) -> Floats:
    squares = np.einsum("ij,ij->j", values, values)
    return np.asarray(np.nansum(values**2, axis=0) if np.isnan(squares).any() else squares)


def _without_rounding(residuals: Floats, squares_before: Floats) -> Floats:
    """Sets to zero the columns in which only rounding error is left."""
    residuals[:, _squares(residuals) <= _DETERMINED * squares_before] = 0
    return residuals
