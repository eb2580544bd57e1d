"""Vertices for what is not rows of numbers: a covariance matrix, an oracle, or the user's own test."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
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
from .duplicates import BY_CHANCE, duplicates, told_from_chance
from .intake import check_rows
from .lost_directions import can_restore, restored
from .options import OF_ROWS, Options, Use
from .spectral import without_factors
from .survey import Floats, Mask
from .variables import Variables
from .vertices import Vertices, variables_of


def covariance_vertices(data: Covariance, options: Options, job: Job, use: Use) -> Vertices:
    options.refuse("a Covariance", *OF_ROWS)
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
        correlations = correlations.without(np.eye(len(chosen), len(labels), -len(names)), None, job)
    notes = (adjustment_note(labels),) if labels else ()
    arrangements = None if use.for_model else np.full(len(names), np.inf)
    slopes = np.empty((len(chosen), 0))
    return adjusted_vertices(correlations, names, constant, data.n, options, job, notes, arrangements, slopes)


def adjusted_vertices(
    correlations: moments.Correlations | sparse.Draft,
    names: tuple[Label, ...],
    constant: Mask,
    n: float,
    options: Options,
    job: Job,
    notes: tuple[str, ...],
    arrangements: Floats | None,
    slopes: Floats,
) -> Vertices:
    """Treats constants, duplicates, factors and lost directions. All arrays begin with the sorted `names`.

    `arrangements` are as `told_from_chance` takes them, or None to keep duplicates apart. `slopes` are those
    on any sum of the columns that was regressed out.
    """
    order = np.array(label_order(names), dtype=np.int64)
    used = (np.arange(len(correlations.deviations)) < len(names)) & (correlations.deviations > 0)
    aside = [
        ("Constant columns", order[constant]),
        ("Columns that the covariates determine", order[~used[: len(names)] & ~constant]),
    ]
    columns, copies = np.append(order, np.full(len(used) - len(names), -1)), {}
    if arrangements is not None:
        copies = duplicates(correlations, columns, used, job)
        copies, matches = told_from_chance(copies, arrangements[np.argsort(order)], len(names))
        used &= ~np.isin(columns, [*matches, *(j for group in copies.values() for j, _ in group)])
        aside.append((BY_CHANCE, np.array(matches, np.int64)))
    if not used.all():
        correlations = correlations.select(np.flatnonzero(used), job)
    count = (0 if math.isinf(n) else None) if options.finds_factors else int(options.factors or 0)
    if arrangements is not None:
        check_rows(n, (correlations.rows if used.any() else n) - (count or 0))
    before = correlations.deviations[:, None]
    correlations, factors = without_factors(correlations, count, job)
    found = correlations.finish() if isinstance(correlations, sparse.Draft) else correlations
    notes, p = notes + factors.notes(len(before)), len(before)
    if options.test == "auto" and math.isfinite(n) and can_restore(p, found.rows):
        slopes = np.hstack([slopes[used], (factors.loadings * before)[:, factors.removed == 1]])
        given = found.table(np.arange(p), job)
        matrix, surprises = restored(given, found.rows, slopes / found.deviations[:, None])
        if matrix is not given:
            matrix *= np.outer(found.deviations, found.deviations)
            found = moments.Correlations.from_covariance(matrix, np.arange(p), found.rows, job)
            notes += (*surprises,)
    loadings = np.zeros((len(names), len(factors.removed)))
    loadings[columns[used]] = factors.loadings
    return Vertices(
        variables_of(names, columns[used], copies),
        independence.Test.gaussian(found),
        n,
        found.rows if used.any() else n,
        notes,
        found,
        has_correlations=True,
        aside=(*aside,),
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
