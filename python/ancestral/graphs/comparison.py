"""How near one graph is to another."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..errors import GraphError, listing
from .graph import Graph
from .kinds import Kind
from .marks import ARROW, TAIL
from .pairs import pair_keys

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Score:
    """How many features the found graph has, how many the true one has, and how many both have.

    Where there was nothing to get wrong, a ratio is 1.
    """

    found: int
    true: int
    shared: int

    @property
    def precision(self) -> float:
        """The share of the found features that are true."""
        return self.shared / self.found if self.found else 1.0

    @property
    def recall(self) -> float:
        """The share of the true features that were found."""
        return self.shared / self.true if self.true else 1.0

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return 2 * self.shared / (self.found + self.true) if self.found or self.true else 1.0


@dataclass(frozen=True)
class Comparison:
    """The result of `compare`.

    Attributes
    ----------
    adjacencies, arrowheads, tails
        Each has ``precision``, ``recall`` and ``f1``. A mark is shared if it is at the same end of the
        same pair's edge.
    shd
        The structural Hamming distance: the number of pairs whose edge is missing, extra or different.
    """

    adjacencies: Score
    arrowheads: Score
    tails: Score
    shd: int

    def _scores(self) -> dict[str, Score]:
        return {"adjacencies": self.adjacencies, "arrowheads": self.arrowheads, "tails": self.tails}

    def table(self) -> pd.DataFrame:
        """A row for each kind of feature."""
        import pandas as pd

        columns = ["precision", "recall", "f1", "found", "true", "shared"]
        rows = [[getattr(score, column) for column in columns] for score in self._scores().values()]
        return pd.DataFrame(rows, index=[*self._scores()], columns=columns)

    def __repr__(self) -> str:
        rows = (
            f"{name:<11} {s.precision:9.3f} {s.recall:6.3f} {s.f1:5.3f}" for name, s in self._scores().items()
        )
        return "\n".join(
            ["feature     precision recall    F1", *rows, f"structural Hamming distance: {self.shd}"]
        )


def compare(found: Graph, true: Graph) -> Comparison:
    """Precision, recall and F1 of adjacencies, arrowheads and tails, and the structural Hamming distance.

    Vertices are matched by label, and one graph may leave some out. Marks are compared as they stand, so
    compare a PAG with ``true.to_pag()``. A skeleton has no marks: against one, only adjacencies count.

    Examples
    --------
    >>> compare(Graph("a -> b, b -> c"), Graph("a -> b, c -> b, c -> d"))
    feature     precision recall    F1
    adjacencies     1.000  0.667 0.800
    arrowheads      0.500  0.333 0.400
    tails           0.500  0.333 0.400
    structural Hamming distance: 2
    """
    for graph in found, true:
        if not isinstance(graph, Graph):
            raise GraphError(
                f"compare takes two Graphs, not {type(graph).__name__}; for a result use its .graph"
            )
    smaller, larger = sorted((found, true), key=lambda graph: len(graph.nodes))
    if smaller.nodes != larger.nodes:
        if strangers := [label for label in smaller.nodes if label not in larger._index]:
            raise GraphError(
                f"only one graph has {listing(strangers)}; the other has {listing(larger.nodes)}"
            )
        if hidden := [label for label in larger.latent | larger.selected if label not in smaller._index]:
            raise GraphError(
                f"one graph hides {listing(hidden)} and the other lacks them; use to_mag() or to_pag()"
            )
    (pairs, marks), (true_pairs, true_marks) = _edges(found, larger), _edges(true, larger)
    _, here, there = np.intersect1d(pairs, true_pairs, assume_unique=True, return_indices=True)
    agree = marks[:, here] == true_marks[:, there]
    marked = Kind.SKELETON not in (found.kind, true.kind)

    def score(mark: int) -> Score:
        features = marks == mark, true_marks == mark, agree & (marks[:, here] == mark)
        return Score(*(int(np.count_nonzero(feature)) if marked else 0 for feature in features))

    same = int(agree.all(axis=0).sum()) if marked else len(here)
    distance = len(pairs) + len(true_pairs) - len(here) - same
    return Comparison(Score(len(pairs), len(true_pairs), len(here)), score(ARROW), score(TAIL), distance)


def _edges(graph: Graph, frame: Graph) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """A number for each edge's pair of vertices in `frame`, and its marks in that pair's order."""
    a, b, at_a, at_b = graph._arrays()
    if graph.nodes != frame.nodes:
        positions = np.array(frame._vertices(graph.nodes), dtype=np.int64)
        a, b = positions[a], positions[b]
    return pair_keys(a, b, len(frame.nodes)), np.where(a < b, [at_a, at_b], [at_b, at_a])
