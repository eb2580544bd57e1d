"""Choosing an undirected graph by deviances, as Dempster and Whittaker did."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..graphs.graph import Graph
from ..labels import label_order
from ..learning.options import check_probability
from ..runtime import Job
from .fitting import Fit
from .information import moments
from .matrices import afford_square
from .model import Model
from .sample import Floats, Positions, Sample

if TYPE_CHECKING:
    import pandas as pd

# Gains, for one row, that differ by less than this are tied.
_TIE = 1e-12


class Selection:
    """The result of `forward_selection`.

    Attributes
    ----------
    graph, fit
        The last model, and its fit.
    """

    def __init__(self, fit: Fit, steps: list[tuple[Any, ...]]) -> None:
        self.fit, self.graph, self.notes = fit, fit.graph, fit.notes
        self._steps = steps

    def table(self) -> pd.DataFrame:
        """The edges in the order they were added: the fall in deviance, and the test of the model so far."""
        import pandas as pd

        return pd.DataFrame(
            self._steps, columns=["source", "edge", "target", "gain", "deviance", "df", "p_value"]
        )

    def summary(self) -> str:
        """The last model's test and the steps that led to it."""
        steps = (
            self.table().to_string(index=False, float_format="{:.3f}".format) if self._steps else "No edges."
        )
        return "\n".join([*self.fit._headline("forward selection"), "", steps, *self.notes])

    def __repr__(self) -> str:
        return f"<Selection of {len(self._steps):,} edges, p = {self.fit.p_value:.3g}>"


def forward_selection(
    data: Any,
    alpha: float = 0.05,
    *,
    missing: str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Selection:
    """Dempster's covariance selection.

    From the empty graph it adds the undirected edge that lowers the deviance most, until the deviance's
    p-value exceeds `alpha`. It needs more rows than variables; `recover` does not, and is far faster.

    Examples
    --------
    >>> from ancestral.datasets import moth
    >>> forward_selection(moth())
    <Selection of 6 edges, p = 0.0699>
    """
    check_probability("alpha", alpha)
    sample = Sample.of(data, missing=missing, threads=threads, all_pairs=True)
    sample.require_saturated("forward selection")
    afford_square(len(sample.names), "forward selection", copies=8)
    correlations = sample.correlations(np.arange(len(sample.names)))
    current = Fit(Graph(nodes=sample.names, kind="undirected"), sample)
    steps: list[tuple[Any, ...]] = []
    with Job(sample.names, threads, progress) as job:
        while current.p_value <= alpha:
            (a, b), following = _best_addition(current, correlations)
            gain, current = current.deviance - following.deviance, following
            steps.append(
                (sample.names[a], "--", sample.names[b], gain, current.deviance, current.df, current.p_value)
            )
            job.report("adding edges", len(steps), 0)
    return Selection(current, steps)


def _best_addition(current: Fit, correlations: Floats) -> tuple[tuple[int, int], Fit]:
    """Refits the pairs in falling order of a bound on their gain, until none can beat the best."""
    layout, sample = current._layout, current._sample
    old_a, old_b = layout.source[: layout.edges], layout.target[: layout.edges]
    absent = np.triu(np.ones(correlations.shape, dtype=bool), 1)
    absent[old_a, old_b] = False
    gains = _Gains(Model._of(layout, current._standardized), correlations)
    a, b, bounds = gains.contenders(*absent.nonzero())
    rank, tails = np.argsort(label_order(sample.names)), np.zeros(layout.edges + 1)
    best: tuple[tuple[int, int], Fit] | None = None
    for i in np.lexsort([*np.sort([rank[a], rank[b]], axis=0), bounds.round(12)])[::-1]:
        to_beat = current._objective - best[1]._objective + _TIE if best else -np.inf
        if bounds[i] < to_beat:
            break
        if best and gains.newton_loss(a[i], b[i]) < to_beat:
            continue
        ends = np.append(old_a, a[i]), np.append(old_b, b[i])
        trial = Fit(Graph._from_arrays(sample.names, *ends, tails, tails, "undirected"), sample)
        if not best or trial._objective < best[1]._objective - _TIE:
            best = (int(a[i]), int(b[i])), trial
    assert best, "a model that is rejected lacks some edge"
    return best


class _Gains:
    """Bounds on how much one more edge lowers a model's deviance, for one row.

    The gain is at least that of fitting the pair's margin. By duality it is at most the loss in log
    determinant of any change to the implied matrix that matches the sample on the old edges and the new.
    One such change is to that entry alone. Another is the Newton step, whose loss is bounded because the log
    determinant is self-concordant, and can be computed for far less than a fit.
    """

    def __init__(self, model: Model, correlations: Floats) -> None:
        self._model, self._correlations = model, correlations

    def contenders(self, a: Positions, b: Positions) -> tuple[Any, Any, Floats]:
        """The pairs whose edge may gain most, and a bound on each one's gain."""
        model = self._model
        precision, fitted = model._values[model._layout.edges :], model._implied[a, b]
        observed = self._correlations[a, b]
        misfit = observed - fitted
        least = np.log((1 - fitted**2) / (1 - observed**2)) - 2 * fitted * misfit / (1 - fitted**2)
        with np.errstate(divide="ignore"):
            most = -np.log1p(-np.minimum(misfit**2 * precision[a] * precision[b], 1))
            most = np.where(fitted == 0, least, most)
            a, b, misfit, most = (v[most >= least.max() - _TIE] for v in (a, b, misfit, most))
            for start in range(0, len(a), 512) if len(a) > 1 else ():
                some = slice(start, start + 512)
                step = np.minimum(abs(misfit[some]) * np.sqrt(2 / self._project(a[some], b[some])[1]), 1)
                most[some] = np.minimum(most[some], -step - np.log1p(-step))
        return a, b, most

    def newton_loss(self, a: int, b: int) -> float:
        """The closest bound. The step takes Σ to Σ (K + Θ) Σ, with Θ on the graph and this edge."""
        from scipy.linalg import solve_triangular

        model, layout = self._model, self._model._layout
        whitened, variance = self._project(np.array([a]), np.array([b]))
        slopes = solve_triangular(self._factor, whitened[:, 0], trans="T", lower=True, check_finite=False)
        step = (self._correlations[a, b] - model._implied[a, b]) / variance[0]
        changed = self._concentration[0].copy()
        ends = np.append(layout.source, a), np.append(layout.target, b)
        for entries in ends, ends[::-1]:
            changed[entries] += step * np.append(-slopes, 1)
        return self._concentration[1] - _log_determinant(changed)

    def _project(self, a: Positions, b: Positions) -> tuple[Floats, Floats]:
        """Each pair's product on the model's own whitened products, and the variance that those leave."""
        from scipy.linalg import solve_triangular

        layout, implied = self._model._layout, self._model._implied
        shared = moments(implied, layout.source, layout.target, (a, b))
        whitened = solve_triangular(self._factor, shared.T, lower=True, check_finite=False)
        return whitened, np.maximum(1 + implied[a, b] ** 2 - (whitened**2).sum(axis=0), 1e-300)

    @cached_property
    def _factor(self) -> Any:
        layout = self._model._layout
        return _cholesky(moments(self._model._implied, layout.source, layout.target))

    @cached_property
    def _concentration(self) -> tuple[Floats, float]:
        """K and its log determinant."""
        layout, values = self._model._layout, self._model._values
        matrix = np.zeros(self._correlations.shape)
        matrix[layout.source, layout.target] = matrix[layout.target, layout.source] = values
        return matrix, _log_determinant(matrix)


def _cholesky(matrix: Floats) -> Any:
    """SciPy's, like the solves: its threads and NumPy's would wait on each other."""
    from scipy.linalg import cholesky

    return cholesky(matrix.T, lower=True, check_finite=False)


def _log_determinant(matrix: Floats) -> float:
    """Minus infinity if the matrix is not positive definite."""
    try:
        return 2 * float(np.log(_cholesky(matrix).diagonal()).sum())
    except np.linalg.LinAlgError:
        return -np.inf
