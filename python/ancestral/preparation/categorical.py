"""Categorical data for the G² test."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..data.covariance import Covariance
from ..data.covariates import split_covariates
from ..data.frames import level_codes
from ..data.names import checked_names
from ..data.rows import Rows, complete_rows
from ..errors import DataError
from ..labels import label_order
from .problem import Problem, distinct_variables, set_aside

if TYPE_CHECKING:
    import pandas as pd

# The core's code for a missing value; levels take the codes below it.
_MISSING = 255


def categorical_problem(data: Any, missing: str | None, covariates: Any) -> Problem:
    """Every distinct value is a level, and tests are stratified by the covariates."""
    if isinstance(data, Covariance):
        raise DataError('test="categorical" needs the rows of the data, not a Covariance')
    variables, strata = map(_levels, split_covariates(data, () if covariates is None else covariates))
    complete, notes = complete_rows([variables, strata], missing)
    codes, strata_codes = (
        np.nan_to_num(part.values[complete].T, nan=_MISSING).astype(np.uint8) for part in (variables, strata)
    )
    order = np.array(label_order(variables.names), dtype=np.int64)
    varies = np.array([len(np.unique(row[row != _MISSING])) > 1 for row in codes[order]], dtype=bool)
    columns = order[varies]
    firsts: dict[bytes, int] = {}
    originals = np.array(
        [firsts.setdefault(_pattern(row), i) for i, row in enumerate(codes[columns])], dtype=np.int64
    )
    aside = set_aside(variables.names, {"Constant columns": order[~varies]})
    distinct, merged = distinct_variables(variables.names, columns, originals, np.full(len(columns), np.nan))
    test = _core.independence.Test.categorical(
        np.vstack([codes[distinct.columns], strata_codes]), len(strata_codes)
    )
    return Problem(
        distinct, codes.shape[1], test, ("The test is G² for categorical variables.", *notes, *aside, *merged)
    )


def _levels(frame: pd.DataFrame) -> Rows:
    values = np.empty(frame.shape, dtype=np.float32, order="F")
    for position, (name, column) in enumerate(frame.items()):
        values[:, position], levels = level_codes(column)
        if len(levels) > min(_MISSING, max(len(frame) // 2, 10)):
            raise DataError(
                f"column {name!r} has {len(levels)} levels in {len(frame)} rows, too many for a categorical "
                "test; group its values or drop it"
            )
    return Rows(values, checked_names(frame.columns.tolist()))


def _pattern(codes: NDArray[np.uint8]) -> bytes:
    """The same for columns that differ only in the names of their levels."""
    _, firsts, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return (
        np.where(codes == _MISSING, _MISSING, firsts.argsort().argsort()[inverse]).astype(np.uint8).tobytes()
    )
