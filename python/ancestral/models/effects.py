"""Total causal effects by covariate adjustment."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from .._core import numeric
from ..errors import DataError, GraphError, listing
from ..graphs.graph import Graph
from ..labels import Label
from ..options import check_probability
from ..preparation.options import LINEAR, Options, SharedOptions
from ..preparation.prepare import enter
from ..runtime import Job
from .layout import checked_graph
from .sample import Sample


@dataclass(frozen=True)
class Effect:
    """The change in the mean of `y` when `x` is raised by one unit; see `effect`.

    Attributes
    ----------
    identified
        Whether the graph determines the effect. If not, the numbers are NaN.
    adjustment_set
        The covariates of the regression; None if there was no regression.
    reason
        How the answer was reached, or why there is none.
    """

    x: Label
    y: Label
    identified: bool
    reason: str
    adjustment_set: frozenset[Label] | None = None
    estimate: float = math.nan
    standard_error: float = math.nan
    interval: tuple[float, float] = (math.nan, math.nan)
    p_value: float = math.nan
    level: float = 0.95

    def summary(self) -> str:
        """The answer in a sentence."""
        subject = f"The total effect of {self.x!r} on {self.y!r}"
        if self.adjustment_set is None:
            return (
                f"{subject} is {'0' if self.identified else 'not identified by adjustment'}: {self.reason}."
            )
        interval = f"{100 * self.level:g}% interval {self.interval[0]:.4g} to {self.interval[1]:.4g}"
        return f"{subject} is {self.estimate:.4g} ({interval}, p = {self.p_value:.3g}), {self.reason}."

    def __repr__(self) -> str:
        return f"<{self.summary()}>"


def effect(
    graph: Graph, data: Any, x: Label, y: Label, *, level: float = 0.95, **shared: Unpack[SharedOptions]
) -> Effect:
    """The total causal effect of `x` on `y`, by regression on an adjustment set.

    The graph's kind matters: ``x -> y`` rules out confounding in a DAG, but in a MAG or PAG only if the
    edge is visible. The interval is Student's, and takes the graph as known.

    Examples
    --------
    >>> from ancestral.datasets import moth
    >>> graph = Graph("max -> min, cloud -> min, min -> wind", kind="mag")
    >>> round(effect(graph, moth(), "min", "wind").estimate, 3)
    0.142
    >>> effect(graph, moth(), "cloud", "min").identified
    False
    """
    check_probability("level", level)
    x, y = (checked_graph(graph).nodes[graph._vertex(label)] for label in (x, y))
    if x == y:
        raise GraphError(f"the cause and the outcome are both {x!r}; name two different vertices")
    covariates = graph.adjustment_set(x, y)
    labels = [*(v for v in graph.nodes if v in (covariates or ())), x, y]
    sample = Sample.of(enter(data, Options(**shared), Job(()), LINEAR, for_model=True, only=labels), labels)
    if y not in graph._labeled.reached(x, "possible child"):
        return Effect(x, y, True, "the graph has no causal path", None, 0.0, 0.0, (0.0, 0.0), 1.0, level)
    if covariates is None:
        reason = "no set of observed covariates blocks every path that may be confounded"
        return Effect(x, y, False, reason, level=level)

    from scipy.special import stdtr, stdtrit

    df = sample.n - len(labels)
    if df < 1 or math.isnan(sample.saturated):
        cause = f"{sample.n} rows are too few" if df < 1 else "they are linearly dependent"
        raise DataError(f"the regression among {listing(labels)} cannot be fitted: {cause}")
    (of_x, _), (shared, of_y) = np.linalg.cholesky(sample.correlations(np.arange(len(labels))))[
        -2:, -2:
    ].tolist()
    unit = float(sample.deviations[-1] / sample.deviations[-2]) / of_x
    estimate, error = shared * unit, of_y * unit / math.sqrt(df)
    margin = float(stdtrit(df, (1 + level) / 2)) * error
    p_value = (
        2 * float(stdtr(df, -abs(estimate) / error)) if error else float(abs(shared) < numeric.EXACT_ZERO)
    )
    reason = f"adjusted for {listing(labels[:-2])}" if covariates else "with no adjustment needed"
    interval = (estimate - margin, estimate + margin)
    return Effect(x, y, True, reason, covariates, estimate, error, interval, p_value, level)
