"""How often each edge and mark comes back when a learner sees part of the rows."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import closing
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import DataError, GraphError, warned
from ..graphs.graph import Graph
from ..graphs.pairs import pair_keys
from ..labels import Label, label_order
from ..options import check_probability, checked_count
from ..preparation.prepared import Prepared
from ..results.evidence import Evidence
from ..results.result import Result
from ..runtime import Job
from .resampling import Outcome, Work, run_resamples
from .subsamples import subsamples_of

if TYPE_CHECKING:
    import pandas as pd

_MARKS = ("tail", "arrow", "circle")


class Stability(Result):
    """The result of `bootstrap`. Its `graph` is the `consensus` at `threshold`.

    In its tables ``frequency`` is the share of resamples that join the pair. For a method that finds marks,
    ``edge_frequency`` is the share with exactly the edge shown, which is the commonest one, and
    ``source_arrow``, ``target_tail`` and so on are the shares with that mark at that end.
    """

    def __init__(self, outcomes: list[Outcome], data: Prepared, size: int, threshold: float) -> None:
        first = outcomes[0]
        if any(other.nodes != first.nodes and {*other.nodes} != {*first.nodes} for other in outcomes):
            raise GraphError("the method gave graphs on different vertices; it must keep every column")
        self.resamples, self.threshold, self._size, self._nodes = len(outcomes), threshold, size, first.nodes
        kinds = {outcome.kind for outcome in outcomes}
        self._kind = first.kind if kinds in ({"undirected"}, {"skeleton"}, {"mag"}, {"pag"}) else None
        edges, counts = np.unique(np.concatenate([outcome.edges for outcome in outcomes]), return_counts=True)
        self._pairs, rows = np.unique(edges // 9, return_inverse=True)
        self._counts = np.zeros((len(self._pairs), 9), np.int32)
        self._counts[rows, edges % 9] = counts
        notes = [note for note in first.notes if all(note in other.notes for other in outcomes)]
        graph, evidence = self._consensus(threshold)
        if graph.kind in ("mag", "pag") and not (graph.is_mag() if graph.kind == "mag" else graph.is_pag()):
            notes.append(
                f"Each edge is decided by itself, and together they are no legal {graph.kind.upper()}."
            )
        super().__init__(graph, evidence, data, [*dict.fromkeys([*data.notes, *notes])])

    def consensus(self, threshold: float = 0.5) -> Graph:
        """The pairs that at least this share of the resamples join, each by its commonest edge."""
        return self._consensus(threshold)[0]

    def table(self, threshold: float | None = None) -> pd.DataFrame:
        """A row for each edge of `graph`, or of the consensus at another threshold."""
        return (
            super().table()
            if threshold is None
            else Result(*self._consensus(threshold), self.data, ()).table()
        )

    @property
    def frequencies(self) -> pd.DataFrame:
        """The table of every pair that was ever joined, the most frequent first."""
        return self.table(0).sort_values("frequency", ascending=False, kind="stable", ignore_index=True)

    def frequency(self, x: Label, y: Label) -> float:
        """The share of the resamples in which x and y are adjacent."""
        return self._by_ends.get(self.graph._labels(self.graph._vertices([x, y])), 0.0)

    def plot(self, *, least: float = 0.2, **options: Any) -> Any:
        """Draw the edges of frequency `least` or more. The other options are those of `Graph.plot`."""
        from ..plots import plot_frequencies

        return plot_frequencies(
            self.consensus(min(least, self.threshold)), self._by_ends, self.threshold, **options
        )

    @cached_property
    def _by_ends(self) -> dict[frozenset[Label], float]:
        graph, evidence = self._consensus(0)
        shares = evidence["frequency"].tolist()
        return {frozenset((a, b)): share for (a, _, b), share in zip(graph.edges, shares, strict=True)}

    def _consensus(self, threshold: float) -> tuple[Graph, Evidence]:
        _check_threshold(threshold)
        kept = self._counts.sum(axis=1) / self.resamples >= threshold
        counts, p = self._counts[kept], len(self._nodes)
        a, b = np.array(label_order(self._nodes), dtype=np.int64)[np.array(np.divmod(self._pairs[kept], p))]
        # Of edges that tie, the one with more circles claims less.
        at_a, at_b = np.divmod(8 - counts[:, ::-1].argmax(axis=1), 3)
        graph = Graph._from_arrays(self._nodes, a, b, at_a, at_b, self._kind)
        keys = pair_keys(a, b, p)
        order, (low, high, _, _) = np.argsort(keys), graph._arrays()
        rows = order[np.searchsorted(keys[order], low * p + high)]
        counts = counts[rows]
        evidence = {"frequency": counts.sum(axis=1)}
        if graph.kind not in ("undirected", "skeleton") or self._counts[:, 1:].any():
            turned = np.array(graph._vertices([source for source, _, _ in graph.edges])) != a[rows]
            marks = np.where(
                turned[:, None, None], counts.reshape(-1, 3, 3).swapaxes(1, 2), counts.reshape(-1, 3, 3)
            )
            evidence["edge_frequency"] = counts.max(axis=1)
            for end, totals in ("source", marks.sum(axis=2)), ("target", marks.sum(axis=1)):
                evidence |= {f"{end}_{mark}": totals[:, i] for i, mark in enumerate(_MARKS)}
        return graph, {name: column / self.resamples for name, column in evidence.items()}

    def _findings(self) -> list[str]:
        return [
            f"{self.resamples:,} resamples of {self._size:,} rows: {self._edge_count()} in at least "
            f"{self.threshold:.0%} of them, of {len(self._pairs):,} that came up"
        ]


def _check_threshold(threshold: float) -> None:
    if not (isinstance(threshold, Real) and 0 <= threshold <= 1):
        raise DataError(f"threshold must be a share from 0 to 1, not {threshold!r}")


def bootstrap(
    method: Callable[..., Any],
    data: Any,
    resamples: int = 100,
    seed: int = 0,
    executor: Executor | None = None,
    *,
    threshold: float = 0.5,
    fraction: float = 0.632,
    progress: bool | None = None,
    **options: Any,
) -> Stability:
    """How often each edge and mark comes back when `method` runs on resamples of the rows.

    A row drawn twice would count as new evidence and make noise significant. So a resample holds as many
    rows as an ordinary bootstrap sample has distinct ones, each once.

    Parameters
    ----------
    method
        A learner such as `recover` or `fci`, or any function from data to a result or a `Graph`.
    data
        An array or frame, or a `Covariance`, which is resampled as if its rows were Gaussian.
    resamples, seed
        How many to draw, and from which seed.
    executor
        Any `concurrent.futures.Executor`, or a Dask client. It does not change the result. The data go to
        each worker once.
    threshold
        The least frequency of an edge in the result's `graph`.
    fraction
        The share of the rows in each resample.
    **options
        Passed to `method`. Give ``covariates=`` here, so that their rows are drawn with the data's.

    Examples
    --------
    >>> import ancestral as an
    >>> chain = an.Covariance([[1, 0.5, 0.25], [0.5, 1, 0.5], [0.25, 0.5, 1]], n=500, names="abc")
    >>> bootstrap(an.skeleton, chain, resamples=20, alpha=0.001).table()
      source edge target  frequency
    0      a   --      b        1.0
    1      b   --      c        1.0
    """
    if not callable(method):
        raise DataError(
            f"the method must be a function such as ancestral.recover, not {type(method).__name__}"
        )
    if not (count := checked_count("resamples", resamples)):
        raise DataError("resamples must be at least 1")
    if checked_count("seed", seed) is None:
        raise DataError("seed must be a whole number from 0 up")
    check_probability("fraction", fraction)
    _check_threshold(threshold)
    if "progress" in inspect.signature(method).parameters:
        options["progress"] = False
    source = subsamples_of(method, data, options)
    if not 4 <= (size := round(fraction * source.n)) < source.n:
        raise DataError(
            f"a resample would have {size} of the {source.n} rows; it needs 4 or more, and not all"
        )
    outcomes: dict[int, Outcome] = {}
    with (
        Job((), progress=progress) as job,
        closing(run_resamples(Work(method, source, size, int(seed)), count, executor)) as ready,
    ):
        for finished in ready:
            if finished is not None:
                index, outcome = finished
                first = next(iter(outcomes.values()), outcome)
                outcomes[index] = (
                    outcome._replace(nodes=first.nodes) if outcome.nodes == first.nodes else outcome
                )
            job.report("resamples", len(outcomes), count)
    result = Stability([outcomes[index] for index in range(count)], source.data, size, threshold)
    for note in outcomes[0].warnings:
        if note in result.notes and note not in source.data.notes:
            warned(note)
    return result
