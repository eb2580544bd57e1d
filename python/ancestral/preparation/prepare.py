"""Chooses the test that the input and the shared options ask for."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from .. import _core
from ..data.covariance import Covariance
from ..data.frames import as_frame, is_categorical
from ..data.names import checked_names
from ..data.rows import as_array, check_missing
from ..errors import DataError, listing
from ..graphs.oracle import Oracle
from ..labels import Label, label_order
from ..runtime import Job
from .categorical import categorical_problem
from .gaussian import gaussian_problem
from .problem import Problem
from .variables import Variables

_TESTS = ("auto", "categorical", "gaussian", "pearson", "rank")


def prepare(
    data: Any,
    job: Job,
    *,
    test: str | Callable[..., Any] | None = None,
    missing: str | None = None,
    covariates: Any = None,
    factors: int | str | None = None,
    correlations_for: str | None = None,
) -> Problem:
    """Apply the options that all learners share, and give `job` the labels of the core's vertices.

    A learner that needs correlations rather than tests passes its name as `correlations_for`.
    """
    if not (test is None or callable(test) or (isinstance(test, str) and test in _TESTS)):
        raise DataError(f"test must be a function or one of {listing(_TESTS)}, not {test!r}")
    check_missing(missing, ("drop",) if correlations_for else ("drop", "testwise"))
    categorical = test == "categorical" or (test in (None, "auto") and _all_categorical(data))
    if correlations_for and (callable(test) or isinstance(data, Oracle) or categorical):
        raise DataError(
            f"{correlations_for} needs numeric data or a Covariance; for categorical data, an Oracle or "
            "your own test, use upc, skeleton, fci or rfci"
        )
    if isinstance(data, Oracle):
        refuse_options("an Oracle", test=test, missing=missing, covariates=covariates, factors=factors)
        problem = _oracle_problem(data)
    elif callable(test):
        refuse_options("your own test", missing=missing, covariates=covariates, factors=factors)
        problem = _callable_problem(data, test)
        job.threads = job.threads or 1
    elif categorical:
        refuse_options("categorical data", factors=factors)
        problem = categorical_problem(data, missing, covariates)
    else:
        problem = gaussian_problem(data, job, test, missing, covariates, factors)
    job.labels = problem.variables.labels
    return problem


def _all_categorical(data: Any) -> bool:
    frame = as_frame(data)
    if frame is None:
        return isinstance(data, np.ndarray) and data.dtype.kind == "b"
    return frame.shape[1] > 0 and all(is_categorical(column) for _, column in frame.items())


def refuse_options(source: str, **options: object) -> None:
    """Stop at any of these options that was given."""
    for name, value in options.items():
        if value is not None and not (name == "factors" and value == 0):
            raise DataError(f"{name}= does not apply to {source}; leave it out")


def _all_variables(names: tuple[Label, ...]) -> Variables:
    return Variables(names, np.array(label_order(names), dtype=np.int64))


def _oracle_problem(oracle: Oracle) -> Problem:
    variables = _all_variables(oracle.names)
    test = _core.independence.Test.oracle(*oracle._numbered(variables.labels), oracle.graph.nodes)
    return Problem(variables, math.inf, test)


def _callable_problem(data: Any, test: Callable[..., Any]) -> Problem:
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

    return Problem(variables, n, _core.independence.Test.callable(p_value, len(labels)))
