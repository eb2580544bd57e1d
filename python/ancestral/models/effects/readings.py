"""The readings of an effect that some classes of graphs give, and the interval over them."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, cast

import numpy as np

from ..._core import calculus
from ...graphs.core import kind_of, pair_positions, to_core, to_core_with_circles
from ...graphs.graph import Graph
from ...labels import Label, label_order
from ...preparation.prepared import Prepared
from ...runtime import Job
from ..regimes import WithinRegimes
from .regression import Slope, UnfitRegression, adjusted_slope
from .result import Reading

EFFECT, IF_UNCONFOUNDED, NO_EFFECT, UNKNOWN = "effect", "effect if unconfounded", "no effect", "unknown"
_LEAST_SCALE = 1e-150
# Sums of supports are off by less than this. With 50 resamples they often equal a tail exactly.
_ROUNDING = 1e-9

# Whether a class identifies the effect, and the set to adjust for in each reading, or None for no effect.
_PossibleEffects = tuple[bool, list[list[int] | None]]


class PlausibleGraph(NamedTuple):
    """A PAG or CPDAG with the marks that knowledge adds, a MAG or DAG that has them all, and its weight.

    `is_drawn` says that the member was sampled with that weight, and does not merely stand for its class.
    """

    graph: Graph
    member: Graph
    weight: float
    is_drawn: bool = False


class Query(NamedTuple):
    """An effect to estimate.

    Attributes
    ----------
    always
        Covariates that the graphs leave out.
    within
        For pooled regimes, the rows to use. The graphs may then have vertices for the regimes, which
        are no columns: each regime has its own intercept instead.
    """

    data: Prepared
    x: Label
    y: Label
    level: float
    always: tuple[Label, ...] = ()
    within: WithinRegimes | None = None

    @property
    def rows(self) -> Prepared:
        """What a regression reads."""
        return self.data if self.within is None else cast(Prepared, self.within)

    def covariates(self, given: Iterable[Label]) -> frozenset[Label]:
        chosen = frozenset([*given, *self.always])
        return chosen if self.within is None else chosen.intersection(self.data.names)

    def slope(self, given: Iterable[Label]) -> Slope:
        return adjusted_slope(self.rows, self.x, self.y, in_order(self.covariates(given)), self.level)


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
    verdict_of_first
        `EFFECT` or `NO_EFFECT` if the first class identifies the effect, and otherwise None.
    """

    def __init__(
        self,
        graphs: Sequence[PlausibleGraph],
        cause: Label,
        outcome: Label,
        query: Query,
    ) -> None:
        first = graphs[0].graph

        def possible_effects(pairs: Iterable[tuple[Graph, Graph]]) -> list[_PossibleEffects]:
            return calculus.possible_effects(
                [(to_core_with_circles(graph), to_core(member)) for graph, member in pairs],
                kind_of(first).has_unconfounded_arrows,
                *pair_positions(first, cause, outcome),
                Job(first.nodes, progress=False),
            )

        [(is_settled, sets)] = possible_effects([(first, graphs[0].member)])
        self.verdict_of_first = None
        if is_settled:
            self.verdict_of_first = NO_EFFECT if sets == [None] else EFFECT
        # Where the first class settles the question, the doubt is only how likely its rivals are, and a
        # sampler has measured that for each member. Where it does not, the data cannot choose among the
        # members, and their shares of the draws would only repeat the prior.
        found = possible_effects(
            (rival.member if is_settled and rival.is_drawn else rival.graph, rival.member) for rival in graphs
        )
        total = sum(plausible.weight for plausible in graphs)
        supports: dict[tuple[str, frozenset[Label] | None], float] = defaultdict(float)
        for plausible, (is_identified, sets) in zip(graphs, found, strict=True):
            weight = plausible.weight / total
            if weight == 0:
                continue
            if not sets:
                supports[UNKNOWN, None] += weight
            for vertices in sets:
                if vertices is None:
                    supports[NO_EFFECT, None] += weight / len(sets)
                else:
                    given = query.covariates(first.nodes[v] for v in vertices)
                    supports[EFFECT if is_identified else IF_UNCONFOUNDED, given] += weight / len(sets)

        self.slopes: dict[frozenset[Label], Slope] = {}
        for verdict, covariates in list(supports):
            if covariates is not None and covariates not in self.slopes:
                try:
                    self.slopes[covariates] = query.slope(covariates)
                except UnfitRegression:
                    supports[UNKNOWN, None] += supports.pop((verdict, covariates))
        readings = (self._reading(*key, support) for key, support in supports.items())
        self.all = tuple(sorted(readings, key=lambda reading: -reading.support))

    def _reading(self, verdict: str, given: frozenset[Label] | None, support: float) -> Reading:
        if given is not None:
            return Reading(verdict, support, given, self.slopes[given].estimate, self.slopes[given].interval)
        if verdict == NO_EFFECT:
            return Reading(verdict, support, None, 0.0, (0.0, 0.0))
        return Reading(verdict, support)

    def support(self, verdict: str) -> float:
        """The total of the readings with this verdict."""
        return sum(reading.support for reading in self.all if reading.verdict == verdict)


class Mixture:
    """The readings' estimates as one distribution: Student's around each slope, and a point for no effect.

    Attributes
    ----------
    at_zero
        The share of that point. Unknown readings are left out.
    """

    def __init__(self, readings: Readings) -> None:
        regressions = [(r.support, r.adjustment_set) for r in readings.all if r.adjustment_set is not None]
        total = sum(support for support, _ in regressions) + readings.support(NO_EFFECT)
        self.at_zero = readings.support(NO_EFFECT) / total
        self._weights = np.array([support / total for support, _ in regressions])
        slopes = [readings.slopes[given] for _, given in regressions]
        self._centers = np.array([slope.estimate for slope in slopes])
        # A perfect fit has no error.
        self._scales = np.array([slope.standard_error for slope in slopes]).clip(_LEAST_SCALE)
        self._df = np.array([slope.df for slope in slopes])

    def _slopes_below(self, value: float) -> float:
        from scipy.special import stdtr

        return float(self._weights @ stdtr(self._df, (value - self._centers) / self._scales))

    def _slopes_quantile(self, share: float) -> float:
        """The value that has this share of the whole in slopes below it."""
        from scipy.optimize import brentq
        from scipy.special import stdtrit

        each = self._centers + self._scales * stdtrit(self._df, share / self._weights.sum())
        low, high = float(each.min()), float(each.max())
        if self._slopes_below(low) >= share:
            return low
        if self._slopes_below(high) <= share:
            return high
        return float(brentq(lambda v: self._slopes_below(v) - share, low, high, xtol=1e-12 * (high - low)))

    @property
    def median_slope(self) -> float:
        """The effect if there is one."""
        return self._slopes_quantile((1 - self.at_zero) / 2)

    def slopes_interval(self, level: float) -> tuple[float, float]:
        """The central interval of the effect if there is one."""
        slopes = 1 - self.at_zero
        return self._slopes_quantile(slopes * (1 - level) / 2), self._slopes_quantile(
            slopes * (1 + level) / 2
        )

    def _quantile(self, share: float) -> float:
        """The least value with this share at or below it."""
        negative = self._slopes_below(0)
        if share < negative - _ROUNDING:
            return self._slopes_quantile(share)
        if share > negative + self.at_zero + _ROUNDING:
            return self._slopes_quantile(share - self.at_zero)
        return 0.0 if self.at_zero else self._slopes_quantile(share)

    @property
    def p_value(self) -> float:
        """The share of no effect, plus twice that of the slopes on the less likely side of 0."""
        from scipy.special import stdtr

        tails = (self._weights @ stdtr(self._df, side * self._centers / self._scales) for side in (-1, 1))
        return self.at_zero + 2 * float(min(tails))

    def interval(self, level: float) -> tuple[float, float]:
        """It holds this share. It leaves out 0 if `p_value` allows, and is otherwise the central one."""
        if self.p_value < 1 - level - _ROUNDING:
            tail = (1 - level - self.at_zero) / 2
            return self._slopes_quantile(tail), self._slopes_quantile(1 - self.at_zero - tail)
        return self._quantile((1 - level) / 2), self._quantile((1 + level) / 2)

    @property
    def deviation(self) -> float:
        """The root of the variance within the readings and between them."""
        mean = self._weights @ self._centers
        spread = self._weights @ (self._scales**2 + (self._centers - mean) ** 2)
        return math.sqrt(spread + self.at_zero * mean**2)
