"""One run of a learner on one resample."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError, GraphError, held_warnings
from ..graphs.core import edge_arrays
from ..graphs.graph import Graph
from ..labels import Label, label_order
from ..results.annotated import AnnotatedGraph
from .sources import Subsamples


class Outcome(NamedTuple):
    """One resample's graph.

    Attributes
    ----------
    a, b
        The ends of each edge, a < b, as places among the sorted labels.
    marks
        For each edge, 3 times the code of its mark at a, plus that at b.
    weights
        The edges' partial correlations, if the method gives them.
    """

    a: NDArray[np.int64]
    b: NDArray[np.int64]
    marks: NDArray[np.uint8]
    weights: NDArray[np.float64] | None
    nodes: tuple[Label, ...]
    kind: str
    notes: tuple[str, ...]
    warnings: list[str]


@dataclass(frozen=True)
class Resampling:
    """All that a worker needs. Resample i depends on the seed and on i alone."""

    method: Callable[..., Any]
    source: Subsamples
    size: int
    seed: int

    def __call__(self, index: int) -> Outcome:
        warnings: list[str] = []
        token = held_warnings.set(warnings)
        try:
            data, options = self.source.draw(self.size, np.random.default_rng([self.seed, index]))
            result = self.method(data, **options)
        except DataError as error:
            raise DataError(
                f"in a resample of {self.size:,} of the {self.source.n:,} rows: {error}"
            ) from None
        finally:
            held_warnings.reset(token)
        if not isinstance(graph := getattr(result, "graph", result), Graph):
            raise GraphError(f"the method must return a result or a Graph, not {type(result).__name__}")
        a, b, at_a, at_b = edge_arrays(graph)
        rank = np.argsort(label_order(graph.nodes)).astype(np.int64)
        a, b = rank[a], rank[b]
        marks = np.where(a < b, 3 * at_a + at_b, 3 * at_b + at_a)
        weights = result._evidence.get("partial_correlation") if isinstance(result, AnnotatedGraph) else None
        notes = getattr(result, "notes", ())
        return Outcome(
            np.minimum(a, b), np.maximum(a, b), marks, weights, graph.nodes, graph.kind, notes, warnings
        )
