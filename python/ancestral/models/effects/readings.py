"""The readings of an effect that some classes of graphs give, and the interval over them."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..._core import calculus
from ...graphs.core import kind_of, pair_positions, to_core, to_core_with_circles
from ...graphs.graph import Graph
from ...labels import Label, label_order
from ...preparation.prepared import Prepared
from ...runtime import Job
from ..sample import Floats
from .regression import Slope, UnfitRegression, adjusted_slope
from .result import Reading

EFFECT, IF_UNCONFOUNDED, NO_EFFECT, UNKNOWN = "effect", "effect if unconfounded", "no effect", "unknown"


class PlausibleGraph(NamedTuple):
    """A PAG or CPDAG with the marks that knowledge adds, a MAG or DAG that has them all, and its weight."""

    graph: Graph
    member: Graph
    weight: float


class Query(NamedTuple):
    """An effect to estimate. `always` are covariates that the graphs leave out."""

    data: Prepared
    x: Label
    y: Label
    level: float
    always: tuple[Label, ...] = ()

    def slope(self, given: Iterable[Label]) -> Slope:
        return adjusted_slope(self.data, self.x, self.y, in_order({*given, *self.always}), self.level)


def in_order(labels: Iterable[Label]) -> list[Label]:
    """Sorted, so that neither a set's order nor a frame's can change the rounding or a message."""
    listed = [*labels]
    return [listed[i] for i in label_order(listed)]


class Readings:
    """What some weighted classes, all on the same vertices, say about the effect of `cause` on `outcome`.

    Attributes
    ----------
    all
        The best supported first.
    identified
        The weight of the classes that identify the effect.
    """

    def __init__(
        self,
        graphs: Sequence[PlausibleGraph],
        cause: Label,
        outcome: Label,
        query: Query,
        *,
        is_exogenous: bool = False,
    ) -> None:
        first = graphs[0].graph
        found = calculus.possible_effects(
            [(to_core_with_circles(graph), to_core(member)) for graph, member, _ in graphs],
            is_exogenous or kind_of(first).has_unconfounded_arrows,
            *pair_positions(first, cause, outcome),
            Job(first.nodes, progress=False),
        )
        total = sum(plausible.weight for plausible in graphs)
        supports: dict[tuple[str, frozenset[Label] | None], float] = defaultdict(float)
        self.identified = 0.0
        for plausible, (is_identified, sets) in zip(graphs, found, strict=True):
            weight = plausible.weight / total
            if not sets:
                supports[UNKNOWN, None] += weight
            if is_identified:
                self.identified += weight
            for vertices in sets:
                if vertices is None:
                    supports[NO_EFFECT, None] += weight / len(sets)
                else:
                    given = frozenset([*(first.nodes[v] for v in vertices), *query.always])
                    supports[EFFECT if is_identified else IF_UNCONFOUNDED, given] += weight / len(sets)

        self.slopes: dict[frozenset[Label], Slope] = {}
        for verdict, covariates in [*supports]:
            if covariates is not None and covariates not in self.slopes:
                try:
                    self.slopes[covariates] = query.slope(covariates)
                except UnfitRegression:
                    lost = supports.pop((verdict, covariates))
                    supports[UNKNOWN, None] += lost
                    self.identified -= lost if verdict == EFFECT else 0
        readings = (self._reading(*key, support) for key, support in supports.items())
        self.all = tuple(sorted(readings, key=lambda reading: -reading.support))

    def _reading(self, verdict: str, given: frozenset[Label] | None, support: float) -> Reading:
        if given is not None:
            return Reading(verdict, support, given, self.slopes[given].estimate, self.slopes[given].interval)
        return (
            Reading(verdict, support, None, 0.0, (0.0, 0.0))
            if verdict == NO_EFFECT
            else Reading(verdict, support)
        )

    def support(self, verdict: str) -> float:
        """The total of the readings with this verdict."""
        return sum(reading.support for reading in self.all if reading.verdict == verdict)


class Mixture:
    """The readings' estimates as one distribution: Student's around each slope, and a point for no effect."""

    def __init__(self, readings: Readings) -> None:
        known = [reading for reading in readings.all if reading.verdict != UNKNOWN]
        point = Slope(0.0, 0.0, math.inf, (0.0, 0.0), 1.0)
        slopes = [point if r.adjustment_set is None else readings.slopes[r.adjustment_set] for r in known]
        self._centers, self._scales, self._df = np.array([slope[:3] for slope in slopes]).T
        self._weights = np.array([reading.support for reading in known])
        self._weights /= self._weights.sum()

    def _share_up_to(self, value: float, sign: float = 1) -> float:
        """With a `sign` of -1, the share from the value up."""
        from scipy.special import stdtr

        gaps = sign * (value - self._centers)
        is_point = self._scales == 0
        shares = np.where(is_point, gaps >= 0, stdtr(self._df, gaps / np.where(is_point, 1, self._scales)))
        return float(self._weights @ shares)

    def quantile(self, share: float) -> float:
        """The least value with this share at or below it."""
        from scipy.optimize import brentq
        from scipy.special import stdtrit

        for point in self._centers[self._scales == 0].tolist():
            if 1 - self._share_up_to(point, -1) - 1e-12 <= share <= self._share_up_to(point):
                return float(point)
        each: Floats = self._centers + self._scales * stdtrit(self._df, share)
        low, high = float(each.min()), float(each.max())
        if self._share_up_to(low) >= share or self._share_up_to(high) <= share:
            return low if self._share_up_to(low) >= share else high
        return float(brentq(lambda v: self._share_up_to(v) - share, low, high, xtol=1e-12 * (high - low)))

    @property
    def deviation(self) -> float:
        """The root of the variance within the readings and between them."""
        mean = self._weights @ self._centers
        return math.sqrt(self._weights @ (self._scales**2 + (self._centers - mean) ** 2))

    @property
    def p_value(self) -> float:
        """The level at which the central interval reaches 0."""
        return min(1.0, 2 * self._share_up_to(0), 2 * self._share_up_to(0, -1))
