"""New rows under a fitted Gaussian: their residuals, and the density of the cells that they have."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..data.frames import is_categorical
from ..data.table import Table
from ..preparation.covariates import design

if TYPE_CHECKING:
    import pandas as pd

Floats: TypeAlias = NDArray[np.float64]


def coded_like(table: Table, fitted: Table) -> Floats:
    """A table's numbers, with each level under the code that it has in `fitted`. A new level is missing."""
    values = table.numbers().astype(np.float64)
    for j in table.levels.keys() & fitted.levels.keys():
        code_of = {level: code for code, level in enumerate(fitted.levels[j])}
        codes = np.array([*(code_of.get(level, np.nan) for level in table.levels[j]), np.nan])
        values[:, j] = codes[np.nan_to_num(values[:, j], nan=-1).astype(np.int64)]
    return values


class Adjustment:
    """The least-squares regression of each variable on the covariates, to be applied to other rows."""

    def __init__(self, values: Floats, covariates: pd.DataFrame) -> None:
        is_complete = covariates.notna().all(axis=1).to_numpy()
        values, covariates = values[is_complete], covariates[is_complete]
        self._levels = [
            column.unique() if is_categorical(column) or design(column.to_frame()).shape[1] > 1 else None
            for _, column in covariates.items()
        ]
        terms = self._terms(covariates)
        self._center, self._scale = terms.mean(axis=0), np.ptp(terms, axis=0) + (np.ptp(terms, axis=0) == 0)
        terms = self._standardized(covariates)
        self._coefficients = np.empty((terms.shape[1], values.shape[1]))
        for observed, columns in _patterns(~np.isnan(values.T)):
            self._coefficients[:, columns] = np.linalg.lstsq(terms[observed], values[observed][:, columns])[0]

    def _terms(self, covariates: pd.DataFrame) -> Floats:
        """A number stands for itself, and a level for its indicators; NaN if it is missing or new."""
        import pandas as pd

        blocks = []
        for (_, column), levels in zip(covariates.items(), self._levels, strict=True):
            if levels is None:
                blocks.append(column.to_numpy(np.float64, na_value=np.nan)[:, None])
            else:
                codes = pd.Index(levels, dtype=object).get_indexer(pd.Index(column, dtype=object))[:, None]
                blocks.append(np.where(codes < 0, np.nan, codes == np.arange(1, len(levels))))
        return np.hstack(blocks)

    def _standardized(self, covariates: pd.DataFrame) -> Floats:
        terms = np.nan_to_num((self._terms(covariates) - self._center) / self._scale)
        return np.column_stack([np.ones(len(terms)), terms])

    def expected(self, covariates: pd.DataFrame) -> Floats:
        """Each row's fitted values. A covariate that is missing, or at a new level, counts as average."""
        return self._standardized(covariates) @ self._coefficients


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
