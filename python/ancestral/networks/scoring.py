"""New rows under a fitted Gaussian: their residuals, and the density of the cells that they have."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..data.frames import is_categorical
from ..data.table import Table
from ..errors import DataError, listing
from ..preparation.covariates import design
from ..preparation.depth import depth_design
from ..preparation.intake import codes_of_groups
from ..preparation.row_maps import group_means

Floats: TypeAlias = NDArray[np.float64]


def coded_like(table: Table, fitted: Table) -> Floats:
    """A table's numbers, with each level under the code that it has in `fitted`. A new level is missing."""
    values = table.numbers().astype(np.float64)
    for j in table.levels.keys() & fitted.levels.keys():
        code_of = {level: code for code, level in enumerate(fitted.levels[j])}
        codes = np.array([*(code_of.get(level, np.nan) for level in table.levels[j]), np.nan])
        values[:, j] = codes[np.nan_to_num(values[:, j], nan=-1).astype(np.int64)]
    return values


def residuals_like(values: Floats, table: Table, fitted: Table, level: str | None) -> Floats:
    """The `values` of a table at the `level` of its groups, less what the regression in `fitted` expects.

    It is on the covariates and the depth. A covariate that is missing, or at a new level, counts as average.
    """
    known = fitted.numbers().astype(np.float64)
    for option in "covariates", "groups", "depth":
        if (side := getattr(fitted, option)) is None:
            continue
        if getattr(table, option) is None and np.array_equal(values, known, equal_nan=True):
            table = replace(table, **{option: side})
        if (own := getattr(table, option)) is None or own.shape[1:] != side.shape[1:]:
            wanted = "depth" if option == "depth" else f"values of {listing(side)}"
            raise DataError(f"give these rows' {wanted} with {option}=")
    p, terms = known.shape[1], _terms(table, fitted)
    rows = np.vstack([np.hstack([known, terms[: len(known)]]), np.hstack([values, terms[len(known) :]])])
    is_fitted = np.arange(len(rows)) < len(known)
    is_fitted[is_fitted] = ~np.isnan(terms[: len(known)]).any(axis=1)
    rows -= np.nanmean(rows[is_fitted], axis=0)
    rows[:, p:] = np.nan_to_num(rows[:, p:]) / (np.ptp(rows[is_fitted, p:], axis=0) + 1e-300)
    if (groups := codes_of_groups(fitted.groups)) is not None:
        new = codes_of_groups(table.groups)
        assert new is not None
        rows = _at_level(rows, np.append(groups, groups.max() + 1 + new), is_fitted, level)
    terms = np.column_stack([np.ones(len(rows)), rows[:, p:]])
    return np.asarray((rows[:, :p] - _expected(rows[:, :p], terms, is_fitted))[len(known) :])


def _terms(table: Table, fitted: Table) -> Floats:
    """The regressors of the fitted rows and then of the new ones. A level that is missing or new is NaN."""
    import pandas as pd

    count = fitted.values.shape[0]
    blocks = [np.empty((count + table.values.shape[0], 0))]
    if fitted.depth is not None and table.depth is not None:
        powers = np.arange(1, depth_design(fitted.depth).shape[1] + 1)
        blocks.append(
            np.log(np.append(fitted.depth, table.depth) / np.median(fitted.depth))[:, None] ** powers
        )
    if fitted.covariates is None or (new := table.covariates) is None:
        return np.hstack(blocks)
    new = new[fitted.covariates.columns] if {*new.columns} == {*fitted.covariates.columns} else new
    for (_, column), (_, other) in zip(fitted.covariates.items(), new.items(), strict=True):
        both, present = pd.concat([column.astype(object), other.astype(object)]), column.dropna()
        if is_categorical(present) or design(present.to_frame()).shape[1] > 1:
            levels = pd.Index(present.unique(), dtype=object)
            codes = levels.get_indexer(pd.Index(both, dtype=object))[:, None]
            blocks.append(np.where(codes < 0, np.nan, codes == np.arange(1, len(levels))))
        else:
            blocks.append(both.to_numpy(np.float64, na_value=np.nan)[:, None])
    return np.hstack(blocks)


def _at_level(
    rows: Floats, groups: NDArray[np.int64], is_fitted: NDArray[np.bool_], level: str | None
) -> Floats:
    """Within groups, a column keeps the part of its mean that those explain which are constant there."""
    means = group_means(rows, groups)[groups]
    if level == "between":
        return means
    squares, within = (np.nansum(part[is_fitted] ** 2, axis=0) for part in (rows, rows - means))
    constants = np.nan_to_num(means[:, within <= 1e-12 * squares])
    return np.asarray(rows - means + _expected(means, constants, is_fitted))


def _expected(values: Floats, terms: Floats, is_fitted: NDArray[np.bool_]) -> Floats:
    """For all rows, by least squares on the fitted ones in which each column is observed."""
    expected = np.empty_like(values)
    for observed, columns in _patterns(~np.isnan(values.T) & is_fitted):
        expected[:, columns] = terms @ np.linalg.lstsq(terms[observed], values[observed][:, columns])[0]
    return expected


def distances_and_densities(
    residuals: Floats, precision: Any, log_determinant: float
) -> tuple[Floats, Floats]:
    """Each row's squared Mahalanobis distance and log density, under the marginal law of its observed cells.

    With precision K, observed cells o and missing cells m, the marginal precision is the Schur complement
    K_oo - K_om K_mm⁻¹ K_mo, and its determinant is det K / det K_mm.
    """
    is_missing, filled = np.isnan(residuals), np.nan_to_num(residuals)
    products = filled @ precision
    distances, log_determinants = (products * filled).sum(axis=1), np.full(len(filled), log_determinant)
    for missing, rows in _patterns(is_missing):
        if missing.any():
            block, part = precision[missing][:, missing].toarray(), products[rows][:, missing]
            distances[rows] -= (part * np.linalg.solve(block, part.T).T).sum(axis=1)
            log_determinants[rows] -= np.linalg.slogdet(block).logabsdet
    cells = (~is_missing).sum(axis=1)
    return distances.clip(min=0), (log_determinants - distances - cells * math.log(math.tau)) / 2


def _patterns(marks: NDArray[np.bool_]) -> list[tuple[NDArray[np.bool_], list[int]]]:
    """The distinct rows, each with the places where it occurs."""
    places: dict[bytes, list[int]] = {}
    for place, row in enumerate(marks):
        places.setdefault(row.tobytes(), []).append(place)
    return [(marks[rows[0]], rows) for rows in places.values()]
