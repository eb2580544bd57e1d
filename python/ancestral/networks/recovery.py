"""The concentration graph of high-dimensional data."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import moments as native
from .._core import numeric, recovery
from ..data.patterns import pairs_beyond
from ..graphs.oracle import Oracle
from ..options import check_probability
from ..preparation.options import Options
from ..preparation.prepare import enter
from ..preparation.prepared import Prepared
from ..results.result import Result
from ..runtime import Job


class Recovery(Result):
    """The result of `recover`.

    In its table, ``partial_correlation`` is given the other neighbors of both ends, ``probability`` is the
    estimated chance that the edge is real, and ``score`` is the log odds of that, which still ranks the
    edges whose probability rounds to 1.

    Attributes
    ----------
    factors
        How many common factors were removed.
    """

    factors: int = 0

    @property
    def estimated_fdr(self) -> float:
        """The share of false edges that their probabilities imply."""
        probabilities = self._evidence["probability"]
        return float(1 - probabilities.mean()) if len(probabilities) else 0.0

    def _findings(self) -> list[str]:
        return [
            f"Concentration graph: {self._edge_count()}, an estimated {self.estimated_fdr:.0%} of them false"
        ]


def recover(
    data: Any,
    *,
    fdr: float | None = None,
    test: str | None = None,
    missing: str | None = None,
    covariates: Any = None,
    factors: int | str | None = None,
    groups: Any = None,
    rows: str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Recovery:
    """The concentration graph, in which two variables are joined if they are dependent given all others.

    It works with far more variables than rows, and has nothing to tune: low-order uPC gives a first graph,
    and a repair stage adds and drops edges under a prior that is estimated from the data.

    Parameters
    ----------
    data
        An array or frame with a row for each observation, a `Covariance` or an `Oracle`.
    fdr
        The share of false edges to allow. By default false and missed edges are balanced.
    test, missing, covariates, factors, groups, rows
        As for `prepare`.
    threads, progress
        The number of threads, and whether to show a progress bar; both are chosen by default.

    Examples
    --------
    >>> import numpy as np, ancestral as an
    >>> walk = np.random.default_rng(0).standard_normal((200, 4)).cumsum(axis=1)
    >>> an.recover(walk).graph.edges
    ((0, '--', 1), (1, '--', 2), (2, '--', 3))
    """
    if fdr is not None:
        check_probability("fdr", fdr)
    with Job((), threads, progress) as job:
        prepared = enter(data, Options(test, missing, covariates, factors, groups, rows), job)
        if prepared.oracle is not None:
            return _from_oracle(prepared.oracle, prepared)
        problem = prepared.numeric
        job.labels = problem.variables.labels
        assert problem.correlations is not None
        if math.isinf(problem.n):
            a, b, partial, score = _from_exact(problem.correlations, job)
        else:
            skewness = [] if problem.skewness is None else problem.skewness.tolist()
            edges, found = recovery.recover(problem.correlations, skewness, problem.factors, fdr, job)
            (a, b), (partial, score) = edges.T, found.T
    evidence = {"partial_correlation": partial, "score": score, "probability": 1 / (1 + np.exp(-score))}
    graph, ordered = problem.variables.graph("undirected", a, b, evidence=evidence)
    result = Recovery(graph, ordered, prepared, prepared.notes)
    result.factors = problem.factors
    return result


def _from_exact(correlations: native.Correlations, job: Job) -> tuple[NDArray[Any], ...]:
    """An exact matrix needs no estimate: the edges are the entries of its inverse that are not zero."""
    matrix = correlations.table(np.arange(len(correlations.deviations)), job)
    a, b, entries = pairs_beyond(numeric.inverse(matrix, numeric.DETERMINED, job), numeric.EXACT_ZERO)
    return a, b, -entries, np.full(len(a), np.inf)


def _from_oracle(oracle: Oracle, prepared: Prepared) -> Recovery:
    graph = oracle._concentration_graph()
    certain = np.ones(graph._native.edge_count())
    return Recovery(graph, {"score": np.inf * certain, "probability": certain}, prepared, ())
