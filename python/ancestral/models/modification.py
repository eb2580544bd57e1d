"""Modification indices: the score test of each edge that a fitted MAG lacks.

With T = (I - B)⁻¹ and the implied covariance Σ, every parameter moves Σ in a direction x yᵀ + y xᵀ, where x
and y are columns of U = [T, Σ]:

=========================  ========  ========
the coefficient of a -> b  T[:, b]   Σ[:, a]
the covariance of a <-> b  T[:, a]   T[:, b]
the concentration a -- b   Σ[:, a]   -Σ[:, b]
=========================  ========  ========

So the expected information of any two parameters is read off G = Uᵀ Σ⁻¹ U, and the score of each off
Uᵀ Σ⁻¹ (S - Σ) Σ⁻¹ U. The index is n score² / v, where v is the information that the model's own parameters
leave to the new one (Sörbom 1989).
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._core import numeric
from ..errors import DataError
from ..graphs.core import positions
from ..graphs.kinds import Kind
from ..runtime import Job, afford
from .implied import Implied
from .layout import Layout
from .sample import Floats, Positions, Sample

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

# More multiplications than this are refused; they take about a minute.
_MOST_WORK = 2e12
# Entries of the information that are held at a time.
_ENTRIES = 1 << 21
# A new parameter that keeps less than this share of its information is not identified.
_UNIDENTIFIED = 1e-9


class _Edges(NamedTuple):
    """Parameters by their ends, and the symbol of each."""

    source: Positions
    target: Positions
    symbol: NDArray[np.str_]

    def columns(self, size: int) -> tuple[Positions, Positions]:
        """The two columns of U that give each parameter's direction."""
        return self.source + size * (self.symbol != "<->"), self.target + size * (self.symbol == "--")


def modification_indices(layout: Layout, values: Floats, sample: Sample, job: Job) -> pd.DataFrame:
    """The table of `Fit.modification_indices`, for the estimates `values` of standardized variables."""
    import pandas as pd
    from scipy.special import chdtrc

    _check_size(layout)
    own, new = _Edges(layout.source, layout.target, layout.symbols()), _missing_edges(layout)
    products, misfits = _products_and_misfits(layout, values, sample, job)
    scores = misfits[new.columns(layout.size)] * np.where(new.symbol == "--", -1, 1)
    left = _information_left(products, own.columns(layout.size), new.columns(layout.size), job)
    source, target = sample.deviations[new.source], sample.deviations[new.target]
    units = np.select(
        [new.symbol == "->", new.symbol == "<->"], [target / source, source * target], 1 / (source * target)
    )
    statistics = np.where(abs(scores) > numeric.EXACT_ZERO, sample.n, 0) * scores**2 / left
    labels = np.array(layout.graph.nodes, dtype=object)
    table = pd.DataFrame(
        {
            "source": labels[new.source],
            "edge": new.symbol,
            "target": labels[new.target],
            "statistic": statistics,
            "p_value": chdtrc(1, statistics),
            "expected_estimate": scores / left * units,
            "ancestral": _stays_ancestral(layout, new),
        }
    )
    # Equivalent edges tie but for rounding, and then keep the order in which they were listed.
    order = np.argsort(-(scores**2 / left).astype(np.float32), kind="stable")
    return table.iloc[order[np.isfinite(left[order])]].reset_index(drop=True)


def _check_size(layout: Layout) -> None:
    pairs, parameters = layout.size * (layout.size - 1) / 2 - layout.edges, len(layout.source)
    edges = pairs if layout.graph.kind == Kind.UNDIRECTED else 3 * pairs
    if (edges + parameters) * parameters**2 > _MOST_WORK:
        raise DataError(
            f"modification indices of {edges:,.0f} edges beside {parameters:,} parameters take more than "
            f"{_MOST_WORK:.0e} multiplications; fit a part of the graph"
        )
    afford(
        16.0 * parameters**2 + 500.0 * layout.size**2, "the modification indices", "fit a part of the graph"
    )


def _missing_edges(layout: Layout) -> _Edges:
    """The edges that could join each pair that has none. No arrowhead may meet an undirected edge."""
    apart = np.ones((layout.size, layout.size), dtype=bool)
    apart[layout.source, layout.target] = apart[layout.target, layout.source] = False
    takes_arrowhead = ~layout.undirected & (layout.graph.kind != Kind.UNDIRECTED)
    has_arrowhead = np.zeros(layout.size, dtype=bool)
    is_edge = layout.source != layout.target
    has_arrowhead[layout.target[is_edge & ~layout.concentration]] = True
    has_arrowhead[layout.source[is_edge & layout.covariance]] = True
    both_take_arrowheads = np.outer(takes_arrowhead, takes_arrowhead)
    allowed = {
        "->": apart & takes_arrowhead,
        "<->": np.triu(apart & both_take_arrowheads),
        "--": np.triu(apart & np.outer(~has_arrowhead, ~has_arrowhead) & ~both_take_arrowheads),
    }
    kinds, source, target = np.nonzero(np.stack([*allowed.values()]))
    return _Edges(source, target, np.array([*allowed])[kinds])


def _stays_ancestral(layout: Layout, new: _Edges) -> NDArray[np.bool_]:
    """Whether each edge closes no cycle of arrows, and none of arrows and one bidirected edge."""
    graph = layout.graph
    reaches = np.eye(layout.size, dtype=np.float32)
    for v, label in enumerate(graph.nodes):
        reaches[v, positions(graph, graph.descendants(label))] = 1
    spouses = layout.sparse(
        np.ones(len(layout.source), np.float32), layout.covariance & (layout.source != layout.target)
    )
    # An arrow from a to b makes each ancestor of a an ancestor of each descendant of b.
    confounded = reaches.T @ (spouses @ reaches.T) > 0
    forward, backward = reaches[new.source, new.target] > 0, reaches[new.target, new.source] > 0
    illegal = np.where(new.symbol == "->", backward | confounded[new.source, new.target], forward | backward)
    return ~illegal


def _products_and_misfits(layout: Layout, values: Floats, sample: Sample, job: Job) -> tuple[Floats, Floats]:
    """G, and the matrix of the scores."""
    implied, everyone = Implied(layout, values), np.arange(layout.size)
    covariance = implied.among(everyone)
    directions = np.hstack([implied.propagate(np.eye(layout.size)), covariance])
    whitened = numeric.inverse(covariance, 0, job) @ directions
    return directions.T @ whitened, whitened.T @ (sample.correlations(everyone) - covariance) @ whitened


def _information_left(
    products: Floats, own: tuple[Positions, Positions], new: tuple[Positions, Positions], job: Job
) -> Floats:
    """The information about each new parameter given the model's own; NaN if none is left."""
    from scipy.linalg import solve_triangular

    with_first, with_second = products[:, own[0]], products[:, own[1]]

    def with_own(first: Positions, second: Positions) -> Floats:
        return with_first[first] * with_second[second] + with_second[first] * with_first[second]

    try:
        factor = np.linalg.cholesky(with_own(*own))
    except np.linalg.LinAlgError:
        raise DataError("the information matrix is singular; look for nearly equal columns") from None
    first, second = new
    whole = products[first, first] * products[second, second] + products[first, second] ** 2
    left, step = whole.copy(), 1 + _ENTRIES // len(factor)
    for start in range(0, len(left), step):
        some = slice(start, start + step)
        explained = solve_triangular(
            factor, with_own(first[some], second[some]).T, lower=True, check_finite=False
        )
        left[some] -= (explained**2).sum(axis=0)
        job.report("modification indices", start, len(left))
    return np.where(left > _UNIDENTIFIED * whole, left, np.nan)
