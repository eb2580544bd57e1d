"""The concentration graph of high-dimensional data."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import data as native
from .._core import learning
from ..data.covariance import Covariance
from ..errors import DataError
from ..runtime import Job, afford
from .options import check_probability
from .prepare import prepare
from .result import Result

_EXACT_ZERO = 1e-10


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

    factors: int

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
    test: str = "auto",
    missing: str | None = None,
    covariates: Any = None,
    factors: int | str | None = "auto",
    threads: int | None = None,
    progress: bool | None = None,
) -> Recovery:
    """The concentration graph, in which two variables are joined if they are dependent given all others.

    It works with far more variables than rows, and has nothing to tune: low-order uPC gives a first graph,
    and a repair stage adds and drops edges under a prior that is estimated from the data.

    Parameters
    ----------
    data
        An array or frame with a row for each observation, or a `Covariance`.
    fdr
        The share of false edges to allow. By default false and missed edges are balanced.
    test
        ``"auto"`` takes normal scores of the columns that need them, and sets nearly constant ones aside.
        ``"rank"`` takes normal scores of all, and ``"pearson"`` of none.
    missing
        ``"drop"`` leaves out incomplete rows.
    covariates
        What to adjust for: labels of columns of `data`, or values with a row for each observation.
        Text and categorical ones are taken as levels, and numbers as numbers.
    factors
        How many principal components to remove. ``"auto"`` removes those that look like hidden factors.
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
    if isinstance(data, Covariance) and math.isinf(data.n) and isinstance(factors, str) and factors == "auto":
        factors = 0
    with Job((), threads, progress) as job:
        options = {"test": test, "missing": missing, "covariates": covariates, "factors": factors}
        problem = prepare(data, job, correlations_for="recover", **options)
        assert problem.correlations is not None
        if math.isinf(problem.n):
            edges, found = _from_exact(problem.correlations)
        else:
            skewness = [] if problem.skewness is None else problem.skewness.tolist()
            edges, found = learning.recover(problem.correlations, skewness, problem.factors, fdr, job)
    partial, score = found.T
    evidence = {"partial_correlation": partial, "score": score, "probability": 1 / (1 + np.exp(-score))}
    graph, ordered = problem.variables.graph("undirected", edges[:, 0], edges[:, 1], evidence=evidence)
    result = Recovery(graph, ordered, problem.n, problem.notes)
    result.factors = problem.factors
    return result


def _from_exact(correlations: native.Correlations) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """An exact matrix needs no estimate: the edges are the entries of its inverse that are not zero."""
    p = len(correlations.deviations)
    afford(32.0 * p * p, f"inverting the exact matrix of {p} variables", "give it a finite n")
    values, vectors = np.linalg.eigh(correlations.block(np.arange(p, dtype=np.int64)))
    if p and values[0] < _EXACT_ZERO:
        raise DataError("the exact matrix is singular, so it has no concentration graph; give it a finite n")
    precision = vectors / values @ vectors.T
    scales = precision.diagonal() ** -0.5
    partial = -precision * scales * scales[:, None]
    edges = np.argwhere(np.triu(abs(partial) > _EXACT_ZERO, 1))
    return edges, np.column_stack([partial[edges[:, 0], edges[:, 1]], np.full(len(edges), np.inf)])
