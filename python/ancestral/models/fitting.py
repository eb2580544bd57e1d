"""Maximum likelihood for ancestral graphs."""

from __future__ import annotations

from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from ..errors import DataError, listing, warned
from ..graphs.graph import Graph
from ..options import check_probability
from ..preparation.options import SharedOptions
from ..runtime import Job
from .goodness import Goodness
from .information import variances
from .layout import Layout, as_mag
from .model import Model
from .sample import MOST_SWEEPS, Floats, Sample
from .summary import parameter_lines

if TYPE_CHECKING:
    import pandas as pd


class Fit(Goodness):
    """A MAG fitted by maximum likelihood; see `fit`.

    Attributes
    ----------
    graph
        The MAG that was fitted: a member, if a PAG was given.
    converged, iterations
        Whether every district converged, and the most sweeps that one took; 0 for closed forms.
    notes
        Whatever qualifies the fit.
    """

    def __init__(
        self,
        mag: Graph,
        sample: Sample,
        notes: tuple[str, ...] = (),
        *,
        most_sweeps: int = MOST_SWEEPS,
        progress: bool | None = None,
    ) -> None:
        found = sample.estimates(mag._native, most_sweeps, progress)
        super().__init__(len(found.edges), sample, found.objective, converged=not found.unconverged)
        self.graph, self.iterations, self.notes = mag, found.sweeps, sample.notes + notes
        self._standardized: Floats = np.concatenate([found.edges, found.vertices])
        if found.multimodal:
            self.notes += (
                f"The likelihood of {listing(mag.nodes[v] for v in found.multimodal)} has several local "
                "maxima; this is the best found from many starts. That suggests a poor model or few rows.",
            )
        if not self.converged:
            self.notes += (
                f"The estimates for {listing(mag.nodes[v] for v in found.unconverged)} had not converged "
                f"after {found.sweeps:,} iterations; raise max_iterations, or look for nearly equal columns.",
            )
            warned(self.notes[-1])

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self.graph)

    @cached_property
    def model(self) -> Model:
        """The estimates, in the units of the data. Variances have divisor n."""
        return Model._of(self._layout, self._standardized * self._layout.units(self._sample.deviations))

    @cached_property
    def _standard_errors(self) -> Floats:
        with Job(self.graph.nodes, self._sample.threads) as job:
            found = variances(self._layout, self._standardized, job)
        return np.sqrt(found / self.n) * self._layout.units(self._sample.deviations)

    @property
    def parameters(self) -> pd.DataFrame:
        """The `table` with 95% intervals."""
        return self.table()

    def table(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each edge and then for each vertex, with Wald tests and intervals at `level`.

        The columns are `source`, `edge`, `target`, `kind`, `estimate`, `standard_error`, `z`, `p_value`,
        `lower` and `upper`. A vertex is both source and target. Its parameter is positive, so its interval
        is formed on the log scale and it has no test.
        """
        import pandas as pd

        return pd.DataFrame(self._columns(level))

    def _columns(self, level: float) -> dict[str, Any]:
        from scipy.special import ndtr, ndtri

        check_probability("level", level)
        quantile = ndtri((1 + level) / 2)
        layout, estimates, errors = self._layout, self.model._values, self._standard_errors
        on_vertex, labels = layout.source == layout.target, np.array(self.graph.nodes, dtype=object)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            z = np.where(on_vertex, np.nan, estimates / errors)
            lower, upper = (
                np.where(on_vertex, estimates * np.exp(margin / estimates), estimates + margin)
                for margin in (-quantile * errors, quantile * errors)
            )
        kinds = [layout.coefficient, layout.concentration, on_vertex]
        return {
            "source": labels[layout.source],
            "edge": np.select(kinds[:2], ["->", "--"], "<->"),
            "target": labels[layout.target],
            "kind": np.select(kinds, ["coefficient", "concentration", "error variance"], "error covariance"),
            "estimate": estimates,
            "standard_error": errors,
            "z": z,
            "p_value": 2 * ndtr(-abs(z)),
            "lower": lower,
            "upper": upper,
        }

    def summary(self, level: float = 0.95) -> str:
        """The test of the model and a table of its estimates, as text.

        In a MAG, a directed edge that is not visible is flagged: a hidden common cause may be part of its
        coefficient.
        """
        title = {"dag": "a DAG", "undirected": "an undirected graph"}.get(self.graph.kind, "a MAG")
        table = parameter_lines(self.table(level), level, None if self.graph.kind == "dag" else self.graph)
        return "\n".join([*self._headline(title), "", *table, *self.notes]).rstrip()

    def plot(self, **options: Any) -> Any:
        """Draw the graph with its estimates."""
        from ..plots import plot_fit

        return plot_fit(self, **options)


def fit(
    graph: Graph,
    data: Any,
    *,
    max_iterations: int = MOST_SWEEPS,
    threads: int | None = None,
    progress: bool | None = None,
    **shared: Unpack[SharedOptions],
) -> Fit:
    """Fit a Gaussian graphical model by maximum likelihood.

    Parameters
    ----------
    graph
        Any MAG, so also a DAG, an undirected graph or a covariance graph. A PAG is fitted through one of
        its members, and a graph with latent or selected vertices through its `to_mag()`.
    data
        Rows or a `Covariance`, matched to the graph by label. Other columns are not used. There may be
        more variables than rows, if the graph is sparse enough for the estimate to exist.
    max_iterations
        The most sweeps over any one district. A fit that needs more warns, and has ``converged=False``.
    **shared
        The options of `prepare`. By default the data are treated as the graph's learner treated them; for a
        graph that you drew, rows and columns are taken as they are, and every observed cell is used.

    Examples
    --------
    >>> from ancestral.datasets import moth
    >>> edges = "max -> min, cloud -> min, min -> wind, cloud -> rain, cloud -> moth, wind <-> moth"
    >>> result = fit(Graph(edges), moth())
    >>> round(result.deviance, 3), result.df
    (6.622, 9)
    """
    if not isinstance(max_iterations, Integral) or not 1 <= max_iterations < 2**63:
        raise DataError(f"max_iterations must be a positive whole number, not {max_iterations!r}")
    mag = as_mag(graph)
    notes: tuple[str, ...] = ()
    if graph.kind == "pag":
        notes = (
            "The estimates are those of one member of the PAG. Every member has the same deviance and BIC.",
        )
    elif mag is not graph:
        notes = ("The graph has latent or selected vertices, so its MAG on the others was fitted.",)
    mag, sample = Sample.for_graph(graph, mag, data, threads, **shared)
    return Fit(mag, sample, notes, most_sweeps=max_iterations, progress=progress)
