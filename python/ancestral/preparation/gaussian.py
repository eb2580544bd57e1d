"""Numeric data for Fisher's z: margins, covariates, factors, constants and duplicates, in that order."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import independence
from .._core import moments as native
from ..data.covariance import Covariance
from ..data.covariates import covariate_labels, design, split_covariates
from ..data.names import positions
from ..data.rows import Rows, complete_rows, unchecked_rows
from ..errors import DataError, listing
from ..labels import Label, label_order
from ..options import checked_count
from ..runtime import Job, afford
from .margins import margins
from .problem import Problem, distinct_variables, set_aside

_FEWEST_ROWS = 4
_FACTOR_ROUNDS = 3


def gaussian_problem(
    data: Any, job: Job, test: str | None, missing: str | None, covariates: Any, factors: int | str | None
) -> Problem:
    """The options are those of `prepare`."""
    count = (
        None
        if isinstance(factors, str) and factors == "auto"
        else checked_count('factors, unless "auto",', factors) or 0
    )
    if isinstance(data, Covariance):
        return _from_covariance(data, job, test, covariates, count)
    rows, extra, notes = _rows(data, missing, covariates)
    columns = margins(rows, test, job)
    order = np.array(label_order(rows.names), dtype=np.int64)
    if len(columns.nearly_constant):
        order = order[~np.isin(order, columns.nearly_constant)]
    notes += [*columns.notes, *set_aside(rows.names, {"Nearly constant columns": columns.nearly_constant})]
    arrays = [*columns.arrays, extra.values]
    fixed = sum(array.shape[1] for array in columns.arrays) + np.arange(len(extra.names))
    gaps = missing == "testwise" and any(np.isnan(array).any() for array in arrays)
    if gaps and count != 0:
        raise DataError('factors= needs complete rows; pass missing="drop"')
    if gaps:
        afford(32.0 * rows.values.size, "testwise deletion", 'pass missing="drop"')
    # With gaps, correlations serve only to find constants and duplicates.
    filled = [_filled(array) for array in arrays] if gaps else arrays
    correlations = native.Correlations.from_columns(
        filled, np.append(columns.sources[order], fixed), False, job
    )
    problem = _adjusted(correlations, len(rows.values), rows.names, order, count, notes, job)
    kept = problem.variables.columns
    if gaps:
        testwise = independence.Test.testwise(arrays, np.append(columns.sources[kept], fixed), len(fixed))
        note = "Each test uses the rows that are complete for its variables."
        return Problem(problem.variables, problem.n, testwise, (*problem.notes, note), has_correlations=True)
    return (
        problem if columns.skewness is None else dataclasses.replace(problem, skewness=columns.skewness[kept])
    )


def _rows(data: Any, missing: str | None, covariates: Any) -> tuple[Rows, Rows, list[str]]:
    """The variables and the covariates' design, on the rows to be used."""
    if covariates is None:
        rows = unchecked_rows(data)
        extra = Rows(np.empty((len(rows.values), 0)), ())
    else:
        frame, given = split_covariates(data, covariates)
        rows, extra = unchecked_rows(frame), design(given)
    complete, dropped = complete_rows([rows, extra], missing)
    notes = [*rows.notes, *dropped, *_adjustment_note(list(dict.fromkeys(extra.names)))]
    return Rows(rows.values[complete], rows.names), Rows(extra.values[complete], extra.names), notes


def _from_covariance(
    data: Covariance, job: Job, test: str | None, covariates: Any, factors: int | None
) -> Problem:
    if test == "rank":
        raise DataError('test="rank" needs the rows of the data, not a Covariance')
    labels = [] if covariates is None else covariate_labels(covariates, data.names, data.n)
    if labels is None:
        raise DataError("with a Covariance, covariates must be labels of its variables")
    fixed = positions(data.names, labels)
    names = tuple(name for name in data.names if name not in labels)
    order = np.array(label_order(names), dtype=np.int64)
    chosen = np.append(np.delete(np.arange(len(data.names)), fixed)[order], fixed).astype(np.int64)
    correlations = native.Correlations.from_covariance(data.matrix, chosen, data.n, job)
    return _adjusted(correlations, data.n, names, order, factors, _adjustment_note(labels), job)


def _adjustment_note(labels: list[Label]) -> list[str]:
    return [f"All variables were adjusted for {listing(labels)}."] if labels else []


def _filled(array: NDArray[np.floating[Any]]) -> NDArray[np.floating[Any]]:
    return np.where(np.isnan(array), np.nanmedian(array, axis=0), array) if array.size else array


def _adjusted(
    correlations: native.Correlations,
    n: float,
    names: tuple[Label, ...],
    columns: NDArray[np.int64],
    factors: int | None,
    notes: list[str],
    job: Job,
) -> Problem:
    """`correlations` are those of `columns`, followed by the covariates. `factors` is None for auto."""
    p, deviations = len(columns), correlations.deviations
    if len(deviations) > p:
        correlations = correlations.without(np.eye(len(deviations), len(deviations) - p, -p), job)
    _check_rows(n, (correlations.rows if len(deviations) else n) - (factors or 0))
    varies = correlations.deviations[:p] > 0
    constant = deviations[:p] == 0
    aside = {
        "Constant columns": columns[constant],
        "Columns that the covariates determine": columns[~varies & ~constant],
    }
    notes = notes + set_aside(names, aside)
    correlations, columns = _select(correlations, varies, job), columns[varies]
    originals, everyone = correlations.originals(job), np.arange(len(columns), dtype=np.int64)
    signs = np.sign(correlations.pairs(everyone, originals))
    variables, merged = distinct_variables(names, columns, originals, signs)
    correlations, notes = _select(correlations, originals == everyone, job), notes + merged
    removed = 0
    if factors != 0:
        correlations, removed, note = _without_factors(correlations, factors, job)
        notes += note
    test = independence.Test.gaussian(correlations)
    return Problem(
        variables,
        n,
        test,
        tuple(notes),
        correlations,
        factors=removed,
        has_correlations=True,
    )


def _check_rows(n: float, left: float) -> None:
    if left < _FEWEST_ROWS:
        spent = f", {n - left:.0f} of them spent on covariates and factors" if left < n else ""
        raise DataError(
            f"too few rows: a test needs at least {_FEWEST_ROWS} observations, and there are {n:.0f}{spent}"
        )


def _select(correlations: native.Correlations, wanted: NDArray[np.bool_], job: Job) -> native.Correlations:
    if wanted.sum() == len(correlations.deviations):
        return correlations
    return correlations.select(np.flatnonzero(wanted), job)


def _without_factors(
    correlations: native.Correlations, count: int | None, job: Job
) -> tuple[native.Correlations, int, list[str]]:
    before = correlations.deviations
    if count is not None and count > len(before) - 2:
        raise DataError(
            f"factors={count} leaves nothing to learn from {len(before)} variables; ask for fewer"
        )
    removed = 0
    # A weak factor may stand out only once the strong ones are gone.
    for _ in range(_FACTOR_ROUNDS if count is None else 1):
        if (weights := correlations.factors(count, job)).shape[1] == 0:
            break
        correlations, removed = correlations.without(weights, job), removed + weights.shape[1]
    if removed == 0:
        return correlations, 0, []
    share = 1 - np.mean((correlations.deviations / before) ** 2)
    what = "1 common factor was" if removed == 1 else f"{removed} common factors were"
    return correlations, removed, [f"{what} removed, with {share:.0%} of the variance; factors=0 keeps all."]
