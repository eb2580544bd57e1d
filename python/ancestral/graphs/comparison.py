"""How near one graph is to another."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..errors import GraphError, listing
from ..labels import Label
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

    Attributes
    ----------
    found, true, shared : int

    See Also
    --------
    compare

    Examples
    --------
    >>> import ancestral as an
    >>> an.compare(an.Graph("a -> b, c"), an.Graph("a -> b -> c")).adjacencies.recall
    0.5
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
    adjacencies, arrowheads, tails : Score
        Each has ``precision``, ``recall`` and ``f1``. A mark is shared if it is at the same end of the
        same pair's edge.
    shd : int
        The structural Hamming distance: the number of pairs whose edge is missing, extra or different.

    See Also
    --------
    compare : Makes one.

    Examples
    --------
    >>> import ancestral as an
    >>> an.compare(an.Graph("a -> b"), an.Graph("b -> a")).shd
    1
    """

    adjacencies: Score
    arrowheads: Score
    tails: Score
    shd: int

    def _scores(self) -> dict[str, Score]:
        return {"adjacencies": self.adjacencies, "arrowheads": self.arrowheads, "tails": self.tails}

    def table(self) -> pd.DataFrame:
        """The scores as a frame.

        Returns
        -------
        pandas.DataFrame
            A row for each kind of feature, with its ``precision``, ``recall`` and ``f1``, and how many were
            ``found``, ``true`` and ``shared``.

        Examples
        --------
        >>> import ancestral as an
        >>> an.compare(an.Graph("a -> b, b -> c"), an.Graph("a -> b, a -> c")).table().f1.tolist()[0]
        0.5
        """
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

    Parameters
    ----------
    found, true : Graph
        The graph to judge, and the one to judge it by.

    Returns
    -------
    Comparison

    See Also
    --------
    Graph.is_equivalent : Whether two graphs have the same separations.

    Examples
    --------
    >>> import ancestral as an
    >>> an.compare(an.Graph("a -> b, b -> c"), an.Graph("a -> b, c -> b, c -> d"))
    feature     precision recall    F1
    adjacencies     1.000  0.667 0.800
    arrowheads      0.500  0.333 0.400
    tails           0.500  0.333 0.400
    structural Hamming distance: 2
    """
    match = _Match(found, true)
    marks, true_marks, here = match.marks, match.true_marks, match.here

    def score(mark: int) -> Score:
        if not match.has_marks:
            return Score(0, 0, 0)
        features = marks == mark, true_marks == mark, match.agree & (marks[:, here] == mark)
        return Score(*(int(np.count_nonzero(feature)) for feature in features))

    adjacencies = Score(found.edge_count, true.edge_count, len(here))
    distance = adjacencies.found + adjacencies.true - adjacencies.shared - int(match.is_same.sum())
    return Comparison(adjacencies, score(ARROW), score(TAIL), distance)


def edge_verdicts(found: Graph, true: Graph) -> dict[frozenset[Label], str]:
    """For each pair with an edge in either graph: "right", "other marks", "false" or "missed"."""
    match = _Match(found, true)
    verdicts = np.full(found.edge_count, "false", dtype=object)
    verdicts[match.here] = np.where(match.is_same, "right", "other marks")
    pairs, true_pairs = ([frozenset((a, b)) for a, _, b in graph.edges] for graph in (found, true))
    return dict.fromkeys(true_pairs, "missed") | dict(zip(pairs, verdicts.tolist(), strict=True))


class _Match:
    """The edges of two graphs, side by side.

    Attributes
    ----------
    marks, true_marks
        Each graph's marks: a row for each end, and a column for each edge.
    here
        The edges of the found graph whose pair has a true edge.
    agree, is_same
        For each of those, whether each mark is the true one, and whether the whole edge counts as right.
    """

    def __init__(self, found: Graph, true: Graph) -> None:
        frame = _larger(found, true)
        (pairs, self.marks), (true_pairs, self.true_marks) = _edges(found, frame), _edges(true, frame)
        _, self.here, there = np.intersect1d(pairs, true_pairs, assume_unique=True, return_indices=True)
        self.has_marks = Kind.SKELETON not in (found.kind, true.kind)
        self.agree = self.marks[:, self.here] == self.true_marks[:, there]
        self.is_same = self.agree.all(axis=0) | (not self.has_marks)


def _larger(found: Graph, true: Graph) -> Graph:
    """The graph that has all the vertices of the other."""
    for graph in found, true:
        if not isinstance(graph, Graph):
            raise GraphError(
                f"only two Graphs can be compared, not a {type(graph).__name__}; for a result use its .graph"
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
    return larger


def _edges(graph: Graph, frame: Graph) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """A number for each edge's pair of vertices in `frame`, and its marks in that pair's order."""
    a, b, at_a, at_b = graph._arrays()
    if graph.nodes != frame.nodes:
        positions = np.array(frame._vertices(graph.nodes), dtype=np.int64)
        a, b = positions[a], positions[b]
    return pair_keys(a, b, len(frame.nodes)), np.where(a < b, [at_a, at_b], [at_b, at_a])
