"""`difference` and its result."""

from __future__ import annotations

import os
import warnings
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from ...data.table import Table
from ...errors import DataError, DataWarning, listing, warned
from ...executors import check_executor, run_tasks
from ...graphs.core import edge_arrays, from_arrays
from ...graphs.evidence import Evidence
from ...graphs.graph import Graph
from ...options import check_probability, checked_count
from ...preparation.options import LearnerOptions, Options
from ...preparation.prepare import enter
from ...preparation.prepared import Prepared
from ...results.result import Result
from ...results.shuffling import shuffled
from ...runtime import Job, afford
from ..recovery import recover
from .dependence import Dependence, dependence_of
from .partials import adjacency, neighbors_of, partial_correlations, residuals_of
from .permutations import Permutations, permutations_of
from .scan import Floats, Pairs, Prior, Scan, Scanned
from .sides import Sides, check_sizes, sides_of
from .significance import p_value_of, q_values_of, widened, without_echoes
from .stacking import Stacked, stacked
from .strength import Strengths, strengths_of

if TYPE_CHECKING:
    import pandas as pd

# A tile holds the interpreter for a part of its time, so more threads than this only take memory.
_MOST_WORKERS = 12
# The square of a typical change, in standard errors, is taken to be at least this.
_LEAST_SIGNAL = 40
# A pair's partial correlation must move with its plain one, by this many standard errors. A stricter test
# would lose true changes, which show less clearly in the partial correlation.
_LEAST_DIRECT_CHANGE = 0.7


class Difference(Result):
    """The result of `difference`. Its `graph` joins the pairs whose direct dependence differs.

    In its table, ``first`` and ``second`` are the partial correlations on each side, given the neighbors of
    both ends, and ``difference`` is the second less the first. ``score`` ranks the pairs, and ``q_value`` is
    the least `fdr` at which a pair is reported.

    `variables` also has ``strength_first`` and ``strength_second``, the sums of the sizes of a variable's
    partial correlations on each side; ``strength_p_value``, for their difference; and
    ``strength_p_adjusted``, which allows for testing all variables.

    Attributes
    ----------
    p_value : float
        Of the hypothesis that no pair differs. It is at least 1 / (1 + permutations).
    strength : tuple of float
        Each side's overall strength: the sum of the sizes of its partial correlations, over the edges of
        `common`.
    strength_p_value : float
        Of the hypothesis that those two are equal. `variables` has the same test for each variable.
    common : Recovery
        The network of all the rows together.
    sizes : tuple of int
        The number of rows that were given on each side.
    fdr : float
    permutations : int
        As they were asked for.

    See Also
    --------
    difference : What makes it.
    Result : The methods that it shares with every result.

    Examples
    --------
    >>> import numpy as np, ancestral as an
    >>> healthy, ill = np.random.default_rng(0).standard_normal((2, 300, 10))
    >>> ill[:, 1] += 0.8 * ill[:, 0]
    >>> an.difference(healthy, ill).table()[["source", "target", "difference"]].round(1)
       source  target  difference
    0       0       1         0.5
    """

    def __init__(
        self,
        graph: Graph,
        evidence: Evidence,
        data: Prepared,
        common: Result,
        notes: list[str],
        *,
        p_value: float,
        strengths: Strengths,
        sizes: tuple[int, int],
        fdr: float,
        permutations: int,
    ) -> None:
        super().__init__(graph, evidence, data, notes)
        self.p_value, self.common, self.sizes = p_value, common, sizes
        self.fdr, self.permutations = fdr, permutations
        self.strength, self.strength_p_value = strengths.overall, strengths.p_value
        vertices = data.numeric.variables.by_position()[0]
        self._strengths = {name: np.append(own, np.nan)[vertices] for name, own in strengths.columns.items()}

    def _given_columns(self) -> pd.DataFrame:
        columns = super()._given_columns()
        return columns.assign(**self._strengths)[[*self._strengths, *columns]]

    def _on_shuffled(self, seed: int) -> tuple[Self, str]:
        table, note = shuffled(self.data, seed)
        return self._again(table=table), note

    def _findings(self) -> list[str]:
        (first, second), adjusted = self.strength, self._strengths["strength_p_adjusted"]
        differing = [self.data.names[j] for j in np.flatnonzero(adjusted <= self.fdr)]
        return [
            f"Difference between {self.sizes[0]:,} and {self.sizes[1]:,} rows: {self._edge_count()} at a "
            f"false discovery rate of {self.fdr:g}",
            f"Test of any difference: p = {self.p_value:.3g}, from {self.permutations:,} permutations",
            f"Overall strength: {first:.2f} and {second:.2f}, p = {self.strength_p_value:.3g}",
            f"Variables whose strength differs, at an adjusted p of {self.fdr:g}: "
            + (listing(differing) if differing else "none"),
        ]


def difference(
    first: Any,
    second: Any,
    fdr: float = 0.05,
    *,
    permutations: int = 199,
    seed: int = 0,
    executor: Executor | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    **shared: Unpack[LearnerOptions],
) -> Difference:
    """The pairs whose direct dependence differs between two sets of rows, such as cases and controls.

    Both are prepared together. Every pair is tested, those that only pass on a change of their neighbors are
    left out, and the error rate comes from permuting the rows between the sides. A difference in a variable's
    mean or scale is no difference in dependence. Nor is answering lower on an ordinal scale. Rows that depend
    on those near them are permuted in blocks. The pairs are a small set that explains the rest, so few links
    should differ.

    Parameters
    ----------
    first, second : array, frame, sparse matrix or AnnData
        Rows of the same variables.
    fdr : float, default 0.05
        The share of false pairs to allow. If the sides are alike, it is the chance that any pair is reported.
    permutations : int, default 199
        More give finer p-values.
    seed : int, default 0
        Of the permutations.
    executor : concurrent.futures.Executor or distributed.Client, optional
        Where to test the pairs. It does not change the result.
    threads : int, optional
        By default one for each processor.
    progress : bool, optional
        Whether to show a progress bar; by default on a terminal or in a notebook.
    **shared
        The options of `prepare`. `covariates`, `groups` and `depth` are columns of both, or a pair of values,
        for `first` and for `second`. A group is permuted whole. One that has rows on both sides, such as a
        subject before and after, swaps its two parts, so different subjects need different labels.

    Returns
    -------
    Difference
        With the pairs as ``graph`` and ``table()``, ``p_value`` for any difference at all, and tests of
        strength.

    See Also
    --------
    recover : One network. Two that are learned apart differ in many edges by chance.

    Examples
    --------
    >>> import numpy as np, ancestral as an
    >>> healthy, ill = np.random.default_rng(0).standard_normal((2, 300, 10))
    >>> ill[:, 1] += 0.8 * ill[:, 0]
    >>> found = an.difference(healthy, ill)
    >>> found.graph.edges, found.p_value
    (((0, '--', 1),), 0.005)
    """
    check_probability("fdr", fdr)
    check_executor(executor)
    if (count := checked_count("permutations", permutations) or 0) + 1 < 1 / fdr:
        raise DataError(
            f"fdr={fdr:g} needs at least {np.ceil(1 / fdr - 1):,.0f} permutations; raise permutations="
        )
    if checked_count("seed", seed) is None:
        raise DataError("seed must be a whole number from 0 up")
    options = Options(**shared)
    options.check()
    if callable(options.test) or options.test == "categorical" or options.missing == "testwise":
        raise DataError('difference needs correlations: no test of your own, "categorical" or "testwise"')
    return _compared(stacked(first, second, options), options, fdr, count, seed, threads, progress, executor)


def _compared(
    both: Stacked,
    options: Options,
    fdr: float,
    count: int,
    seed: int,
    threads: int | None,
    progress: bool | None,
    executor: Executor | None = None,
) -> Difference:
    sizes = int((~both.is_second).sum()), int(both.is_second.sum())
    check_sizes(both.is_second)
    _afford_permutations(count, min(sum(sizes), 80) + len(both.table.names))
    with Job((), threads, progress) as job:
        whole, pooled = _prepared(both, options, job)
        common, data = recover(pooled, threads=threads, progress=progress), whole.numeric
        sides = sides_of(data, both)
        values, is_second, notes = sides.values, sides.is_second, [*whole.notes, *sides.notes]
        dependence = dependence_of(data, sides, both.groups, job)
        neighbors = _neighbors(common.graph, data)
        bundles = permutations_of(is_second, dependence.units, 0, seed).contrasts.shape[1]
        _afford_permutations(count, bundles + len(values) + neighbors.nnz)
        drawn = permutations_of(is_second, dependence.units, count, seed)
        # The products are many and small. On a busy machine, BLAS's threads would mostly wait for each other.
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(_workers(threads)) as pool:
            scan = _scan_of(sides, neighbors, drawn, dependence)
            scanned = Scanned.joined(run_tasks(scan, len(scan), executor or pool, job, "pairs"))
            of_edges = dependence.excess(scanned.edges, sides)
            strengths = strengths_of(scan, scanned.edges, of_edges, job)
            scanned = widened(scanned, scan.prior, dependence.excess(scanned.candidates, sides), of_edges)
            pairs, scores = without_echoes(scan, scanned, fdr, job)
            given = neighbors + adjacency(pairs.a, pairs.b, len(values))
            before = partial_correlations(values[:, ~is_second], given, pairs)
            after = partial_correlations(values[:, is_second], given, pairs)
        is_direct = _changes_directly(pairs, before, after, is_second, dependence.effects(pairs))
    p_value = p_value_of(scanned)
    q_values = np.ones(len(scores))
    q_values[is_direct] = q_values_of(scores[is_direct], scanned).clip(min=p_value)
    kept = q_values <= fdr
    if (length := dependence.length) > 1:
        notes.append(f"The rows depend on those near them, and were permuted in blocks of {length:,}.")
    if drawn.distinct < 2 / fdr:
        notes.append(
            warned(f"The groups can be arranged in only {drawn.distinct} ways, too few to show a difference.")
        )
    columns = {"first": before, "second": after, "difference": after - before}
    columns |= {"score": scores, "q_value": q_values}
    graph, evidence = _graph(data, pairs.take(kept), {name: column[kept] for name, column in columns.items()})
    result = Difference(
        graph,
        evidence,
        whole,
        common,
        notes,
        p_value=p_value,
        strengths=strengths,
        sizes=sizes,
        fdr=fdr,
        permutations=count,
    )
    result._again = partial(_on_table, both, options, fdr, count, seed, threads, progress)
    return result


def _on_table(both: Stacked, *settings: Any, table: Table) -> Difference:
    return _compared(both._replace(table=table), *settings)


def _workers(threads: int | None) -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(threads or allowed or 1, _MOST_WORKERS)


def _afford_permutations(count: int, width: int) -> None:
    """Each keeps about ten numbers for each bundle, variable and edge, which `width` counts."""
    afford(80.0 * count * width, f"permutations={count:,}", "ask for fewer")


def _prepared(both: Stacked, options: Options, job: Job) -> tuple[Prepared, Prepared]:
    """The rows to compare, and those for the common network, in which a group on both sides is one group."""
    options = replace(options, covariates=None, groups=None, depth=None)
    data = enter(both.table, options, job)
    if not both.is_paired:
        return data, data
    with warnings.catch_warnings(action="ignore", category=DataWarning):  # they were just given
        return data, enter(both.with_whole_groups(), options, job)


def _neighbors(graph: Graph, data: Prepared) -> Any:
    """The adjacency matrix of the data's vertices."""
    a, b, _, _ = edge_arrays(graph.subgraph(data.variables.labels))
    return adjacency(a, b, len(data.variables.labels))


def _graph(data: Prepared, pairs: Pairs, evidence: Evidence) -> tuple[Graph, Evidence]:
    """Copies of a variable share its changes. They are copies on both sides, so they are not joined."""
    # Only in a graph with marks does each copy get its original's edges.
    graph, evidence = data.variables.graph("cpdag", pairs.a, pairs.b, evidence=evidence)
    a, b, at_a, at_b = edge_arrays(graph)
    vertices = data.variables.by_position()[0]
    kept = vertices[a] != vertices[b]
    graph = from_arrays(graph.nodes, a[kept], b[kept], at_a[kept], at_b[kept], "undirected")
    return graph, {name: column[kept] for name, column in evidence.items()}


def _changes_directly(
    pairs: Pairs, before: Floats, after: Floats, is_second: NDArray[np.bool_], effects: Floats
) -> NDArray[np.bool_]:
    """Whether the partial correlations bear out each pair's change, or cannot be computed."""
    error = np.sqrt((1 / is_second.sum() + 1 / (~is_second).sum()) * effects)
    first, second = np.arctanh(np.clip([before, after], -1 + 1e-12, 1 - 1e-12))
    change = np.sign(pairs.differences) * (second - first) / error
    return np.asarray(np.isnan(change) | (change >= _LEAST_DIRECT_CHANGE))


def _scan_of(sides: Sides, neighbors: Any, drawn: Permutations, dependence: Dependence) -> Scan:
    """A change is expected to be as large as a common edge is, and at least large enough to be seen."""
    values, (p, n), worth = sides.values, sides.values.shape, 1 / dependence.kept
    squares = sum(((values[neighbors_of(neighbors, v)] @ values[v] / n) ** 2).sum() for v in range(p))
    signal = max(n * worth * squares / max(neighbors.nnz, 1), _LEAST_SIGNAL)
    prior = Prior(min(max(neighbors.nnz, p) / (p * (p - 1)), 0.5), signal, float(sides.is_second.mean()))
    order = np.argsort(drawn.bundles, kind="stable")
    starts = np.flatnonzero(np.diff(drawn.bundles[order], prepend=-1))
    values = values.take(order, axis=1)
    residuals = residuals_of(values, neighbors)
    return Scan(values, residuals, neighbors, starts, drawn.contrasts, worth, prior, dependence.bounds())
