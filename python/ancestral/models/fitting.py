"""Maximum likelihood for ancestral graphs."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import DataError, listing, warned
from ..graphs.core import kind_of, to_core
from ..graphs.graph import Graph
from ..graphs.kinds import Kind
from ..options import check_probability
from ..runtime import Job
from .goodness import Goodness
from .implied import Implied
from .information import are_quick, variances
from .layout import Layout
from .model import Model
from .modification import modification_indices
from .sample import MOST_SWEEPS, Floats, Sample
from .summary import parameter_lines, strongest_lines

if TYPE_CHECKING:
    import pandas as pd


class Fit(Goodness):
    """A MAG fitted by maximum likelihood.

    Attributes
    ----------
    graph : Graph
        The MAG that was fitted: a member, if a PAG or a CPDAG was given.
    converged : bool
        Whether every district converged.
    iterations : int
        The most sweeps that one took; 0 for closed forms.
    notes : tuple of str
        Whatever qualifies the fit.

    See Also
    --------
    fit : Makes one.
    likelihood_ratio_test : Compares two.

    Examples
    --------
    >>> import ancestral as an
    >>> fit = an.fit(an.Graph("min -> wind, wind -> moth"), an.datasets.moth())
    >>> fit.df, fit.converged
    (1, True)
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
        found = sample.estimates(to_core(mag), most_sweeps, progress)
        super().__init__(len(found.edges), sample, found.objective, converged=not found.unconverged)
        self.graph, self.iterations, self.notes = mag, found.sweeps, sample.notes + notes
        self._values: Floats = np.concatenate([found.edges, found.vertices])
        """The estimates for variables whose sample variance is 1."""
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
        return Model._of(self._layout, self._values * self._layout.units(self._sample.deviations))

    @cached_property
    def _standard_errors(self) -> Floats:
        with Job(self.graph.nodes, self._sample.threads) as job:
            found = variances(self._layout, self._values, job)
        return np.sqrt(found / self.n) * self._layout.units(self._sample.deviations)

    @property
    def parameters(self) -> pd.DataFrame:
        """The `table` with 95% intervals."""
        return self.table()

    def table(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each edge and then for each vertex, with Wald tests and intervals at `level`.

        Parameters
        ----------
        level : float, default 0.95
            The coverage of the intervals.

        Returns
        -------
        DataFrame
            The columns are `source`, `edge`, `target`, `kind`, `estimate`, `standard_error`, `z`, `p_value`,
            `lower`, `upper` and `standardized`. A vertex is both source and target. Its parameter is
            positive, so its interval is formed on the log scale and it has no test.

            `standardized` is lavaan's ``std.all``: for ``->`` the coefficient in implied standard deviations,
            for ``<->`` the errors' correlation, and for a vertex the share of its variance that is
            unexplained. For ``--`` it is the partial correlation, whose sign is opposite to the
            concentration's.

        Examples
        --------
        >>> import ancestral as an
        >>> fit = an.fit(an.Graph("min -> wind, wind -> moth"), an.datasets.moth())
        >>> fit.table().kind.unique().tolist()
        ['coefficient', 'error variance']
        """
        import pandas as pd

        return pd.DataFrame(self._columns(level))

    def _columns(self, level: float) -> dict[str, Any]:
        from scipy.special import ndtr, ndtri

        check_probability("level", level)
        quantile = ndtri((1 + level) / 2)
        estimates, errors = self.model._values, self._standard_errors
        on_vertex = self._layout.source == self._layout.target
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            z = np.where(on_vertex, np.nan, estimates / errors)
            lower, upper = (
                np.where(on_vertex, estimates * np.exp(margin / estimates), estimates + margin)
                for margin in (-quantile * errors, quantile * errors)
            )
        tests = {
            "standard_error": errors,
            "z": z,
            "p_value": 2 * ndtr(-abs(z)),
            "lower": lower,
            "upper": upper,
        }
        return self._estimates() | tests | {"standardized": self._standardized}

    def _estimates(self) -> dict[str, Any]:
        layout, labels = self._layout, np.array(self.graph.nodes, dtype=object)
        kinds = [layout.coefficient, layout.concentration, layout.source == layout.target]
        return {
            "source": labels[layout.source],
            "edge": layout.symbols(),
            "target": labels[layout.target],
            "kind": np.select(kinds, ["coefficient", "concentration", "error variance"], "error covariance"),
            "estimate": self.model._values,
        }

    @cached_property
    def _standardized(self) -> Floats:
        layout, values = self._layout, self._values
        # The likelihood equations give a vertex with undirected edges its sample variance.
        implied, others = np.ones(layout.size), np.flatnonzero(~layout.undirected)
        implied[others] = Implied(layout, values).variances(others)
        source, target, own = (
            layout.source[: layout.edges],
            layout.target[: layout.edges],
            values[layout.edges :],
        )
        scales = np.where(
            layout.coefficient[: layout.edges],
            np.sqrt(implied[source] / implied[target]),
            np.where(layout.concentration[: layout.edges], -1, 1) / np.sqrt(own[source] * own[target]),
        )
        unexplained = np.where(layout.undirected, 1 / own, own) / implied
        return np.concatenate([values[: layout.edges] * scales, unexplained])

    def _implied(self) -> Floats:
        return Implied(self._layout, self._values).among(np.arange(self._layout.size))

    def modification_indices(self) -> pd.DataFrame:
        """For each edge that the graph lacks, about how far the deviance would fall if it were added.

        These are score tests with the expected information, as in lavaan's ``modindices``. A pair with no
        edge is tried with ``->`` both ways and with ``<->``, or with ``--`` beside undirected edges. Edges
        that would not be identified are left out. The largest of many is large by chance, so treat them as
        hints.

        Returns
        -------
        DataFrame
            Largest first: `source`, `edge`, `target`, the `statistic` and its `p_value` on one degree of
            freedom, the `expected_estimate`, and whether the graph would stay `ancestral`, as `fit` needs.

        Examples
        --------
        >>> import ancestral as an
        >>> chain = an.fit(an.Graph("max -> min, min -> wind, wind -> moth"), an.datasets.moth())
        >>> len(chain.modification_indices())
        9
        """
        if not hasattr(self._sample, "data"):
            raise DataError("a pickled fit has no data, which modification indices need; fit the graph again")
        with Job(self.graph.nodes, self._sample.threads) as job:
            return modification_indices(self._layout, self._values, self._sample, job)

    def summary(self, level: float = 0.95) -> str:
        """The test of the model, its fit indices and a table of its estimates, as text.

        In a MAG, a directed edge that is not visible is flagged: a hidden common cause may be part of its
        coefficient. If cycles of undirected edges link more than 4,000 parameters, only the strongest edges
        are listed, without standard errors.

        Parameters
        ----------
        level : float, default 0.95
            The coverage of the intervals.

        Returns
        -------
        str

        Examples
        --------
        >>> import ancestral as an
        >>> fit = an.fit(an.Graph("min -> wind, wind -> moth"), an.datasets.moth())
        >>> "a DAG" in fit.summary()
        True
        """
        import pandas as pd

        check_probability("level", level)
        kind = kind_of(self.graph)
        title = {Kind.DAG: "a DAG", Kind.UNDIRECTED: "an undirected graph"}.get(kind, "a MAG")
        if are_quick(self._layout, Job(self.graph.nodes, self._sample.threads)):
            table = parameter_lines(self.table(level), level, None if kind == Kind.DAG else self.graph)
        else:
            table = strongest_lines(pd.DataFrame(self._estimates() | {"standardized": self._standardized}))
        return "\n".join([*self._headline(title), "", *table, *self.notes]).rstrip()

    def plot(self, **options: Any) -> Any:
        """Draw the graph with its estimates.

        Parameters
        ----------
        **options
            As `ancestral.plots.plot_fit` describes them.

        Returns
        -------
        matplotlib.axes.Axes or None
            None if the picture was written as a page for the browser.

        Examples
        --------
        >>> import ancestral as an
        >>> fit = an.fit(an.Graph("min -> wind, wind -> moth"), an.datasets.moth())
        >>> axes = fit.plot(title="Moths")
        """
        from ..plots import plot_fit

        return plot_fit(self, **options)
