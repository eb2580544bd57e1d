"""The result of `bootstrap`."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError, GraphError
from ..graphs.core import edge_arrays, from_arrays, kind_of, positions
from ..graphs.evidence import Evidence
from ..graphs.graph import Graph
from ..graphs.kinds import Kind
from ..graphs.pairs import pair_keys
from ..labels import Label, label_order
from ..preparation.prepared import Prepared
from ..results.annotated import AnnotatedGraph
from ..results.result import Result
from ..runtime import Job
from .resampling import Outcome

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ..causal.knowledge import Knowledge
    from ..plots.picture import Options
    from .centralities import Centralities

_MARKS = ("tail", "arrow", "circle")


class Stability(Result):
    """The result of `bootstrap`. Its `graph` is the `consensus` at `threshold`.

    In its tables ``frequency`` is the share of resamples that join the pair. For a method that finds marks,
    ``edge_frequency`` is the share with exactly the edge shown, which is the commonest one, and
    ``source_arrow``, ``target_tail`` and so on are the shares with that mark at that end.
    ``partial_correlation`` is the mean over the resamples that join the pair, if the method gives one.

    Attributes
    ----------
    resamples : int
    threshold : float
        As they were asked for.

    See Also
    --------
    bootstrap : What makes it.
    Result : The methods that it shares with every result.

    Examples
    --------
    >>> import ancestral as an
    >>> chain = an.Covariance([[1, 0.5, 0.25], [0.5, 1, 0.5], [0.25, 0.5, 1]], n=500, names="abc")
    >>> stability = an.bootstrap(an.skeleton, chain, 20)
    >>> stability.graph.edges
    (('a', '--', 'b'), ('b', '--', 'c'))
    """

    def __init__(
        self,
        outcomes: list[Outcome],
        data: Prepared,
        size: int,
        threshold: float,
        knowledge: Knowledge | None,
    ) -> None:
        first = outcomes[0]
        if any(other.nodes != first.nodes and {*other.nodes} != {*first.nodes} for other in outcomes):
            raise GraphError("the method gave graphs on different vertices; it must keep every column")
        self.resamples, self.threshold, self._size, self._nodes = len(outcomes), threshold, size, first.nodes
        self._outcomes = [outcome._replace(nodes=first.nodes) for outcome in outcomes]
        # A consensus of DAGs may have a cycle.
        is_one_kind = all(other.kind == first.kind != Kind.DAG for other in outcomes)
        self._kind = first.kind if is_one_kind else None
        keys = np.concatenate([pair_keys(outcome.a, outcome.b, len(first.nodes)) for outcome in outcomes])
        self._pairs, rows = np.unique(keys, return_inverse=True)
        self._counts = np.zeros((len(self._pairs), 9), np.int32)
        np.add.at(self._counts, (rows, np.concatenate([outcome.marks for outcome in outcomes])), 1)
        self._measured: Centralities | None = None
        self._weights = None
        weights = [outcome.weights for outcome in outcomes if outcome.weights is not None]
        if len(weights) == len(outcomes):
            self._weights = np.bincount(rows, np.concatenate(weights)) / np.bincount(rows)
        notes = [note for note in first.notes if all(note in other.notes for other in outcomes)]
        graph, evidence = self._consensus(threshold)
        if (graph.kind == Kind.MAG and not graph.is_mag()) or (graph.kind == Kind.PAG and not graph.is_pag()):
            notes.append(
                f"Each edge is decided by itself, and together they are no legal {graph.kind.upper()}."
            )
        super().__init__(graph, evidence, data, dict.fromkeys([*data.notes, *notes]), knowledge)

    def _on_shuffled(self, seed: int) -> tuple[Self, str]:
        if not hasattr(self, "_again"):
            raise DataError(
                "a bootstrap of regimes, or of a method of your own, has no negative control; take that of "
                "the learner's result"
            )
        return super()._on_shuffled(seed)

    def consensus(self, threshold: float = 0.5) -> Graph:
        """The pairs that at least this share of the resamples join, each by its commonest edge.

        Parameters
        ----------
        threshold : float, default 0.5
            From 0 to 1.

        Returns
        -------
        Graph
            Each edge is decided by itself, so it need not be a legal MAG or PAG.

        Examples
        --------
        >>> import ancestral as an
        >>> chain = an.Covariance([[1, 0.5, 0.25], [0.5, 1, 0.5], [0.25, 0.5, 1]], n=500, names="abc")
        >>> stability = an.bootstrap(an.skeleton, chain, 20)
        >>> stability.consensus(0.9).edges
        (('a', '--', 'b'), ('b', '--', 'c'))
        """
        return self._consensus(threshold)[0]

    def table(self, threshold: float | None = None) -> pd.DataFrame:
        """A row for each edge of `graph`, or of the consensus at another threshold.

        Parameters
        ----------
        threshold : float, optional
            From 0 to 1; by default that of `graph`.

        Returns
        -------
        pandas.DataFrame
            ``source``, ``edge`` and ``target``, then the shares that the class describes.

        Examples
        --------
        >>> import ancestral as an
        >>> chain = an.Covariance([[1, 0.5, 0.25], [0.5, 1, 0.5], [0.25, 0.5, 1]], n=500, names="abc")
        >>> stability = an.bootstrap(an.skeleton, chain, 20)
        >>> stability.table(0.9)["frequency"].tolist()
        [1.0, 1.0]
        """
        return super().table() if threshold is None else AnnotatedGraph(*self._consensus(threshold)).table()

    @property
    def frequencies(self) -> pd.DataFrame:
        """The table of every pair that was ever joined, the most frequent first."""
        return self.table(0).sort_values("frequency", ascending=False, kind="stable", ignore_index=True)

    def frequency(self, x: Label, y: Label) -> float:
        """The share of the resamples in which x and y are adjacent.

        Parameters
        ----------
        x, y : label
            Two variables, in either order.

        Returns
        -------
        float
            0 for a pair that never came up.

        Examples
        --------
        >>> import ancestral as an
        >>> chain = an.Covariance([[1, 0.5, 0.25], [0.5, 1, 0.5], [0.25, 0.5, 1]], n=500, names="abc")
        >>> stability = an.bootstrap(an.skeleton, chain, 20)
        >>> stability.frequency("b", "a")
        1.0
        """
        a, b = self._ranks[positions(self.graph, [x, y])]
        key = pair_keys(a, b, len(self._nodes))
        first, last = self._pairs.searchsorted([key, key + 1])
        return float(self._counts[first:last].sum() / self.resamples)

    def variables(
        self,
        *,
        resolution: float = 1,
        communities: Mapping[Any, Any] | pd.Series | str | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> pd.DataFrame:
        """A row for each variable: its place in the consensus, and how much that varies among the resamples.

        Parameters
        ----------
        resolution, communities, threads, progress
            As for `Result.variables`.

        Returns
        -------
        pandas.DataFrame
            The columns of `Result.variables`, with the modules of the resamples' mean network. Then
            ``module_frequency``, the share of the resamples that put the variable in the module most like its
            own; and ``strength_low``, ``strength_high`` and so on for each centrality, between which 95% of
            the resamples lie.

        See Also
        --------
        centralities : Whether a centrality is stable enough to rank the variables by.

        Examples
        --------
        >>> import ancestral as an
        >>> chain = an.Covariance([[1, 0.5, 0.25], [0.5, 1, 0.5], [0.25, 0.5, 1]], n=500, names="abc")
        >>> stability = an.bootstrap(an.skeleton, chain, 20)
        >>> stability.variables()[["degree", "degree_low", "module_frequency"]].loc["b"].tolist()
        [2.0, 2.0, 1.0]
        """
        frame = super().variables(
            resolution=resolution, communities=communities, threads=threads, progress=progress
        )
        with Job(self._nodes, threads, progress) as job:
            resampled = self._centralities(threads, job)
            shares = resampled.module_frequencies(frame["module"].to_numpy(), resolution, job)
        return frame.assign(module_frequency=shares, **resampled.ranges())

    def centralities(self, *, threads: int | None = None, progress: bool | None = None) -> pd.DataFrame:
        """How well each centrality repeats from one resample to another.

        Parameters
        ----------
        threads, progress
            As for `Result.variables`.

        Returns
        -------
        pandas.DataFrame
            A row for each centrality. A resample's values are correlated, over the variables, with the mean
            of the other resamples'. ``correlation`` is the median of that, 95% of the resamples reach
            ``lowest``, and ``stable`` says whether that is at least 0.7.

        Examples
        --------
        >>> import ancestral as an
        >>> data = an.Model.random(an.Graph("a -- b -- c -- d, b -- e, b -- f")).sample(2000)
        >>> bool(an.bootstrap(an.recover, data, 20).centralities().loc["strength", "stable"])
        True
        """
        with Job(self._nodes, threads, progress) as job:
            return self._centralities(threads, job).agreement()

    def plot(
        self, *, least: float = 0.2, truth: Graph | None = None, **options: Unpack[Options]
    ) -> Axes | None:
        """Draw the edges with their frequencies. Those under `threshold` are dashed.

        Parameters
        ----------
        least : float, default 0.2
            The least frequency of an edge that is drawn.
        truth, **options
            As for `Result.plot`.

        Returns
        -------
        matplotlib.axes.Axes or None
            None for a `path` that ends in ``.html``.

        Examples
        --------
        >>> import ancestral as an
        >>> axes = an.bootstrap(an.fci, an.datasets.moth(), 20).plot(least=0.3)
        """
        from ..plots import plot_edges

        graph, evidence = self._consensus(min(least, self.threshold))
        return plot_edges(self, graph, evidence, truth, self.threshold, options)

    def _find_modules(self, resolution: float, job: Job) -> NDArray[np.int64]:
        """Those of the resamples' mean network, on the variables that have an edge in the consensus.

        The consensus itself lacks the weak edges, which together may decide where a variable belongs.
        """
        from ..results.network import Network

        graph, evidence = self._consensus(0)
        a, b, _, _ = edge_arrays(graph)
        means = evidence["frequency"] * evidence.get("partial_correlation", 1)
        is_joined = np.isin([a, b], edge_arrays(self.graph)[:2]).all(axis=0)
        network = Network(self._nodes, a[is_joined], b[is_joined], means[is_joined], self._originals >= 0)
        return network.modules(resolution, job)

    def _centralities(self, threads: int | None, job: Job) -> Centralities:
        from .centralities import Centralities

        if self._measured is None:
            self._measured = Centralities(self._outcomes, self._nodes, self._originals >= 0, threads, job)
        return self._measured

    @cached_property
    def _ranks(self) -> np.ndarray:
        """Each variable's place among the sorted labels."""
        return np.argsort(label_order(self._nodes))

    def _consensus(self, threshold: float) -> tuple[Graph, Evidence]:
        check_threshold(threshold)
        p, by_rank = len(self._nodes), np.argsort(self._ranks)
        rows = np.flatnonzero(self._counts.sum(axis=1) / self.resamples >= threshold)
        a, b = (by_rank[ranks] for ranks in np.divmod(self._pairs[rows], p))
        order = np.argsort(pair_keys(a, b, p))  # that of the graph's edges
        rows, a, b = rows[order], a[order], b[order]
        counts = self._counts[rows]
        # Of edges that tie, the last has more circles, and claims less.
        at_a, at_b = np.divmod(8 - counts[:, ::-1].argmax(axis=1), 3)
        graph = from_arrays(self._nodes, a, b, at_a, at_b, self._kind)
        totals = {"frequency": counts.sum(axis=1)}
        if not kind_of(graph).is_undirected or self._counts[:, 1:].any():
            by_marks = counts.reshape(-1, 3, 3)
            marks_at_a, marks_at_b = by_marks.sum(axis=2), by_marks.sum(axis=1)
            sources = np.array(positions(graph, [source for source, _, _ in graph.edges]), np.int64)
            from_a = (sources == a)[:, None]
            totals["edge_frequency"] = counts.max(axis=1)
            for end, is_a in ("source", from_a), ("target", ~from_a):
                marks = np.where(is_a, marks_at_a, marks_at_b)
                totals |= {f"{end}_{mark}": marks[:, code] for code, mark in enumerate(_MARKS)}
        evidence = {name: total / self.resamples for name, total in totals.items()}
        if self._weights is not None:
            evidence["partial_correlation"] = self._weights[rows]
        return graph, evidence

    def _findings(self) -> list[str]:
        drawn = (
            f"{self._size:,} rows"
            if self.data.groups is None
            else f"about {self._size:,} rows, in whole groups"
        )
        return [
            f"{self.resamples:,} resamples of {drawn}: {self._edge_count()} in at least "
            f"{self.threshold:.0%} of them, of {len(self._pairs):,} that came up"
        ]


def check_threshold(threshold: float) -> None:
    """Refuse what is no share."""
    if not (isinstance(threshold, Real) and 0 <= threshold <= 1):
        raise DataError(f"threshold must be a share from 0 to 1, not {threshold!r}")
