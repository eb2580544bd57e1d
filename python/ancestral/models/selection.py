"""Choosing an undirected graph by deviances, as Dempster and Whittaker did."""

from __future__ import annotations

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
    sample = Sample.of(data, missing=missing, threads=threads)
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
    a, b, bounds = _contenders(Model._of(layout, current._standardized), correlations, *absent.nonzero())
    rank, tails = np.argsort(label_order(sample.names)), np.zeros(layout.edges + 1)
    best: tuple[tuple[int, int], Fit] | None = None
    for i in np.lexsort([*np.sort([rank[a], rank[b]], axis=0), bounds.round(12)])[::-1]:
        if best and bounds[i] < current._objective - best[1]._objective + _TIE:
            break
        ends = np.append(old_a, a[i]), np.append(old_b, b[i])
        trial = Fit(Graph._from_arrays(sample.names, *ends, tails, tails, "undirected"), sample)
        if not best or trial._objective < best[1]._objective - _TIE:
            best = (int(a[i]), int(b[i])), trial
    assert best, "a model that is rejected lacks some edge"
    return best


def _contenders(model: Model, correlations: Floats, a: Positions, b: Positions) -> tuple[Any, Any, Floats]:
    """The pairs whose edge may lower the deviance most, and a bound on each one's gain for one row.

    The gain is at least that of fitting the pair's margin. By duality it is at most the loss in log
    determinant of any change to the implied matrix that matches the sample on the old edges and the new.
    One such change is to that entry alone. Another is the Newton step, whose loss is bounded because the log
    determinant is self-concordant.
    """
    layout, implied = model._layout, model._implied
    precision, fitted, observed = model._values[layout.edges :], implied[a, b], correlations[a, b]
    misfit = observed - fitted
    least = np.log((1 - fitted**2) / (1 - observed**2)) - 2 * fitted * misfit / (1 - fitted**2)
    with np.errstate(divide="ignore"):
        most = -np.log1p(-np.minimum(misfit**2 * precision[a] * precision[b], 1))
        most = np.where(fitted == 0, least, most)
        a, b, fitted, misfit, most = (v[most >= least.max() - _TIE] for v in (a, b, fitted, misfit, most))
        whitening = np.linalg.inv(np.linalg.cholesky(moments(implied, layout.source, layout.target)))
        for start in range(0, len(a), 512):
            some = slice(start, start + 512)
            shared = moments(implied, layout.source, layout.target, (a[some], b[some]))
            variance = 1 + fitted[some] ** 2 - ((shared @ whitening.T) ** 2).sum(axis=1)
            step = np.minimum(abs(misfit[some]) * np.sqrt(2 / np.maximum(variance, 1e-300)), 1)
            most[some] = np.minimum(most[some], -step - np.log1p(-step))
    return a, b, most


def edge_exclusion_deviances(data: Any, *, missing: str | None = None) -> pd.DataFrame:
    """For each pair, the deviance of the complete undirected graph without that edge.

    It is -n ln(1 - r²), where r is the pair's partial correlation given all other variables, and has one
    degree of freedom.

    Returns
    -------
    A frame with the columns `source`, `target`, `partial_correlation`, `deviance` and `p_value`, with the
    largest deviance first.

    Examples
    --------
    >>> from ancestral.datasets import moth
    >>> edge_exclusion_deviances(moth()).loc[0, ["source", "target"]].tolist()
    ['min', 'max']
    """
    import pandas as pd
    from scipy.special import erfc

    sample = Sample.of(data, missing=missing)
    sample.require_saturated("an exclusion deviance")
    size, labels = len(sample.names), np.array(sample.names, dtype=object)
    afford_square(size, "the table of exclusion deviances", copies=8)
    precision = np.linalg.inv(sample.correlations(np.arange(size)))
    a, b = np.triu_indices(size, 1)
    r = -precision[a, b] / np.sqrt(precision[a, a] * precision[b, b])
    order = np.argsort(-abs(r), kind="stable")
    a, b, r = a[order], b[order], r[order]
    deviance = np.where(abs(r) > 1e-10, sample.n, 0) * -np.log1p(-(r**2))
    columns = {"source": labels[a], "target": labels[b], "partial_correlation": r, "deviance": deviance}
    return pd.DataFrame(columns | {"p_value": erfc(np.sqrt(deviance / 2))})
