"""Maximum likelihood for a MAG on rows that were pooled from several regimes.

The likelihood is a product over the districts, each given its parents. A district has one set of parameters
for all the regimes that reach none of its members, and another for each regime that reaches one.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..data.covariance import Covariance
from ..errors import DataError, listing
from ..graphs.graph import Graph
from .fitting import Fit
from .goodness import Goodness
from .layout import Layout
from .regimes import RegimeMoments, Regimes
from .sample import MOST_SWEEPS, Floats, Positions, Sample

if TYPE_CHECKING:
    import pandas as pd


class RegimeFit(Fit):
    """A `Fit` whose estimates are those without any intervention.

    Its saturated model has free means and covariances in each regime. So the deviance tests both the graph's
    independences and that a regime changes nothing but its targets.
    """

    def __init__(
        self,
        mag: Graph,
        sample: Sample,
        regimes: Regimes,
        notes: tuple[str, ...] = (),
        *,
        most_sweeps: int = MOST_SWEEPS,
    ) -> None:
        values = sample.data.values()
        assert values is not None
        vertices = [sample.data.variables.labels.index(label) for label in mag.nodes]
        regimes, codes = regimes.among(sample.data.source_rows)
        moments, layout = regimes.moments(values[:, vertices], codes), Layout(mag)
        self.graph, self.iterations = mag, 0
        self._rows = tuple((sample.n * moments.shares).tolist())
        self._values, self._errors = np.empty((2, len(layout.source)))
        objective, parameters, converged, always_reached = 0.0, 0, True, []
        for members, own in _districts(layout):
            labels = [mag.nodes[v] for v in members]
            is_reached = np.array([not {*labels}.isdisjoint(reached or ()) for reached in regimes.reached])
            groups = sorted(np.flatnonzero(is_reached)[:, None], key=lambda group: -moments.shares[group[0]])
            if is_reached.all():
                always_reached += labels
            else:
                groups.insert(0, np.flatnonzero(~is_reached))
            fits = _fits(layout, own, moments, groups, sample.n, most_sweeps)
            for index, (fit, conditional, places) in enumerate(fits):
                objective += moments.shares[groups[index]].sum() * conditional
                parameters += len(own) + len(members)
                converged, self.iterations = converged and fit.converged, max(self.iterations, fit.iterations)
                if index == 0:
                    self._values[own], self._errors[own] = (
                        fit.model._values[places],
                        fit._standard_errors[places],
                    )
        sample = copy.copy(sample)
        vars(sample)["saturated"] = _saturated(moments, min(self._rows))
        Goodness.__init__(self, parameters - 2 * layout.size, sample, objective, converged)
        self.notes = (
            *sample.notes,
            *notes,
            f"The fit is to {len(regimes.names):,} regimes. A district's estimates are from those that act "
            "on none of its variables; the others have parameters of their own.",
        )
        if always_reached:
            self.notes += (
                f"Every regime acts on {listing(always_reached)}; the estimates are the largest one's.",
            )

    @property
    def df(self) -> int:
        """The means and covariances of all regimes, less the model's parameters and intercepts."""
        size = len(self.graph.nodes)
        return len(self._rows) * size * (size + 3) // 2 - size - self.dimension

    @cached_property
    def srmr(self) -> float:
        """NaN, since the regimes have no one covariance."""
        return math.nan

    @property
    def _singularity(self) -> str:
        fewest = min(self._rows)
        return f"the saturated model needs more rows than variables in each regime, and one has {fewest:.0f}"

    @cached_property
    def _standard_errors(self) -> Floats:
        return np.asarray(self._errors * self._layout.units(self._sample.deviations))

    def modification_indices(self) -> pd.DataFrame:
        """They are not computed for pooled regimes."""
        raise DataError("modification indices are for the rows of one regime; fit those alone")


def _districts(layout: Layout) -> Iterator[tuple[Positions, Positions]]:
    """The members and the parameters of each district, and of each component of undirected edges."""
    from scipy.sparse.csgraph import connected_components

    joined = layout.sparse(np.ones(len(layout.source)), ~layout.coefficient)
    count, homes = connected_components(joined, directed=False)
    for home in range(count):
        yield np.flatnonzero(homes == home), np.flatnonzero(homes[layout.target] == home)


def _fits(
    layout: Layout,
    own: Positions,
    moments: RegimeMoments,
    groups: list[Positions],
    n: float,
    most_sweeps: int,
) -> Iterator[tuple[Fit, float, list[int]]]:
    """For each group of regimes, the fit of the district with the parameters `own`, and of its parents.

    With it come the district's objective given those parents, and the places of `own` in the fit.
    """
    ends = [*zip(layout.source[own].tolist(), layout.target[own].tolist(), strict=True)]
    vertices = np.unique(ends).tolist()
    edges = [
        (a, symbol, b) for (a, b), symbol in zip(ends, layout.symbols()[own].tolist(), strict=True) if a != b
    ]
    graph = Graph(edges, vertices, kind="mag")
    inner = Layout(graph)
    keys = {
        frozenset((vertices[a], vertices[b])): place
        for place, (a, b) in enumerate(zip(inner.source, inner.target, strict=True))
    }
    places, is_member = [keys[frozenset(pair)] for pair in ends], np.isin(vertices, layout.target[own])
    for group in groups:
        matrix = moments.pooled(group, vertices)
        rows = max(round(n * moments.shares[group].sum()), len(vertices) + 3)
        fit = Fit(
            graph,
            Sample.of_all(Covariance(matrix * rows / (rows - 1), n=rows, names=vertices)),
            most_sweeps=most_sweeps,
        )
        yield fit, fit._objective + float(np.log(matrix.diagonal()[is_member]).sum()), places


def _saturated(moments: RegimeMoments, fewest_rows: float) -> float:
    if fewest_rows <= moments.means.shape[1] + 1:
        return math.nan
    return float(moments.shares @ np.linalg.slogdet(moments.covariances)[1])
