"""An effect in rows that were pooled from experiments."""

from __future__ import annotations

import math
from dataclasses import replace

from ...errors import DataError, listing
from ...graphs.graph import Graph
from ...labels import Label
from ..regimes import Regimes, WithinRegimes
from .plausible import identified
from .readings import Query
from .regression import UnfitRegression, instrumented_slope
from .result import Effect


def within_regimes(query: Query, graph: Graph, regimes: Regimes) -> Query:
    """The query on the regimes that leave the effect as it is: those with no target on a path from x to y."""
    data, x, y, *_ = query
    on_paths = (graph.possible_descendants(x) & graph.possible_ancestors(y) | {y}) - {x}
    if not (kept := regimes.without_targets_in(on_paths)):
        raise DataError(
            f"every regime intervenes on {y!r} or on the way from {x!r} to it, so none shows the undisturbed "
            "effect; add the rows of a control"
        )
    return query._replace(within=WithinRegimes(data, regimes, kept))


def experimental_effect(query: Query, regimes: Regimes) -> Effect | None:
    """From the regimes that are known to target x alone, as instruments beside the controls.

    None if there are no such regimes, or if they hardly move the mean of x.
    """
    data, x, y, level, *_ = query
    controls, moving = (
        [r for r, known in enumerate(regimes.targets) if known == wanted] for wanted in ((), (x,))
    )
    if not (controls and moving):
        return None
    labels = regimes.labels(data.names)
    contrasted: dict[Label, int] = {labels[r]: r for r in moving}
    rows = query._replace(within=WithinRegimes(data, regimes, controls + moving, contrasted)).rows
    try:
        slope = instrumented_slope(rows, x, y, [], [*contrasted], level)
    except UnfitRegression:
        return None
    if math.isinf(slope.interval[0]):
        return None
    reason = f"from the experiment: {listing(regimes.names[r] for r in moving)} against the control"
    return replace(identified(query, frozenset(), slope, reason), instruments=frozenset(contrasted))
