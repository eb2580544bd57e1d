"""Vertices for what is not rows of numbers: a covariance matrix, an oracle, or the user's own test."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from .._core import independence, moments, sparse
from ..data.arrays import as_array
from ..data.covariance import Covariance
from ..data.covariates import covariate_labels
from ..data.frames import as_frame
from ..data.names import checked_names, positions
from ..errors import DataError
from ..graphs.oracle import Oracle
from ..labels import Label, label_order
from ..runtime import Job
from .covariates import adjustment_note
from .duplicates import duplicates
from .factors import without_factors
from .intake import check_rows
from .lost_directions import can_restore, restored
from .options import Options, Use
from .variables import Variables
from .vertices import Vertices, variables_of
from .worksheet import Floats, Mask


def covariance_vertices(data: Covariance, options: Options, job: Job, use: Use) -> Vertices:
    options.refuse("a Covariance", "groups")
    if options.test in ("rank", "categorical"):
        raise DataError(f'test="{options.test}" needs the rows of the data, not a Covariance')
    labels = [] if options.covariates is None else covariate_labels(options.covariates, data.names, data.n)
    if labels is None:
        raise DataError("with a Covariance, covariates must be labels of its variables")
    names = tuple(name for name in data.names if name not in labels) if use.only is None else tuple(use.only)
    order = np.array(label_order(names), dtype=np.int64)
    chosen = np.array(positions(data.names, [*(names[j] for j in order), *labels]), dtype=np.int64)
    correlations = moments.Correlations.from_covariance(data.matrix, chosen, data.n, job)
    constant = correlations.deviations[: len(names)] == 0
    if labels:
        correlations = correlations.without(np.eye(len(chosen), len(labels), -len(names)), job)
    notes = (adjustment_note(labels),) if labels else ()
    found = adjusted_vertices(
        correlations, names, constant, data.n, options, job, notes, for_model=use.for_model
    )
    return restored_vertices(found, None, job) if options.test == "auto" and math.isfinite(data.n) else found


def restored_vertices(found: Vertices, log_deviations: Floats | None, job: Job) -> Vertices:
    """With any directions that their correlations have lost."""
    assert found.correlations is not None and found.loadings is not None
    every, deviations = np.arange(len(found.variables.columns)), found.correlations.deviations
    if not can_restore(len(every), found.effective_rows):
        return found
    given = found.correlations.table(every, job)
    matrix, notes = restored(given, found.effective_rows, found.loadings.shape[1], log_deviations)
    if matrix is given:
        return found
    matrix *= np.outer(deviations, deviations)
    correlations = moments.Correlations.from_covariance(matrix, every, found.effective_rows, job)
    test = independence.Test.gaussian(correlations)
    return replace(found, correlations=correlations, test=test, notes=(*found.notes, *notes))


def adjusted_vertices(
    correlations: moments.Correlations | sparse.Draft,
    names: tuple[Label, ...],
    constant: Mask,
    n: float,
    options: Options,
    job: Job,
    notes: tuple[str, ...],
    *,
    for_model: bool,
) -> Vertices:
    """Treats constants, duplicates and factors. `correlations` begin with the sorted `names`."""
    order = np.array(label_order(names), dtype=np.int64)
    used = np.arange(len(correlations.deviations)) < len(names)
    used &= correlations.deviations > 0
    aside = (
        ("Constant columns", order[constant]),
        ("Columns that the covariates determine", order[~used[: len(names)] & ~constant]),
    )
    columns = np.append(order, np.full(len(used) - len(names), -1))
    copies = {} if for_model else duplicates(correlations, columns, used, job)
    used &= ~np.isin(columns, [j for group in copies.values() for j, _ in group])
    if not used.all():
        correlations = correlations.select(np.flatnonzero(used), job)
    if isinstance(correlations, sparse.Draft):
        correlations = correlations.finish()
    is_exact = math.isinf(n)
    count = (0 if is_exact else None) if options.finds_factors else int(options.factors or 0)
    if not for_model:
        check_rows(n, (correlations.rows if used.any() else n) - (count or 0))
    found = without_factors(correlations, count, job)
    loadings = np.zeros((len(names), found.weights.shape[1]))
    loadings[columns[used]] = found.loadings
    return Vertices(
        variables_of(names, columns[used], copies),
        independence.Test.gaussian(found.correlations),
        n,
        found.correlations.rows if used.any() else n,
        notes + found.notes,
        found.correlations,
        has_correlations=True,
        aside=aside,
        loadings=loadings,
    )


def _all_variables(names: tuple[Label, ...]) -> Variables:
    return Variables(names, np.array(label_order(names), dtype=np.int64))


def oracle_vertices(oracle: Oracle) -> Vertices:
    variables = _all_variables(oracle.names)
    test = independence.Test.oracle(*oracle._numbered(variables.labels), oracle.graph.nodes)
    return Vertices(variables, test, math.inf, math.inf)


def own_test_vertices(data: Any, test: Callable[..., Any]) -> Vertices:
    if isinstance(data, Covariance):
        names, n = data.names, data.n
    elif (frame := as_frame(data)) is not None:
        names, n = checked_names(frame.columns.tolist()), len(frame)
    else:
        n, p = as_array(data).shape
        names = tuple(range(p))
    variables = _all_variables(names)
    labels = variables.labels
    positional = [p for p in inspect.signature(test).parameters.values() if p.kind <= p.POSITIONAL_OR_KEYWORD]
    required = sum(parameter.default is parameter.empty for parameter in positional)
    leading = (data,) if required > 3 or (len(positional) > 3 and positional[0].name == "data") else ()

    def p_value(x: int, y: int, given: list[int]) -> float | None:
        query = labels[min(x, y)], labels[max(x, y)], tuple(labels[v] for v in sorted(given))
        answer = test(*leading, *query)
        value = getattr(answer, "p_value", getattr(answer, "pvalue", answer))
        if value is None or (isinstance(value, Real) and math.isnan(value)):
            return None
        if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
            raise DataError(
                f"the test returned {answer!r} for {query}; it must return a p-value, or None for no test"
            )
        return float(value)

    return Vertices(variables, independence.Test.callable(p_value, len(labels)), n, n)
