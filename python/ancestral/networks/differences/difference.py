"""`difference` and its result."""

from __future__ import annotations

import os
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from ...errors import DataError, listing, warned
from ...executors import check_executor, run_tasks
from ...graphs.core import edge_arrays
from ...graphs.graph import Graph
from ...labels import Label
from ...options import check_probability, checked_count
from ...preparation.options import Options
from ...preparation.prepare import enter
from ...preparation.prepared import Prepared
from ...results.evidence import Evidence
from ...results.result import Result
from ...runtime import Job, afford
from ..recovery import recover
from .permutations import Permutations, permutations_of
from .scan import Floats, Pairs, Prior, Scan, Scanned
from .significance import p_value_of, q_values_of, without_echoes
from .stacking import Stacked, stacked

_FEWEST_ROWS = 8
# A tile holds the interpreter for a part of its time, so more threads than this only take memory.
_MOST_WORKERS = 12
# The square of a typical change, in standard errors, is taken to be at least this.
_LEAST_SIGNAL = 40
# The sides' variances differ by chance within this many standard errors.
_CHANCE_SCALE = 2
# A pair's partial correlation must move with its plain one, by this many standard errors. A stricter test
# would lose true changes, which show less clearly in the partial correlation.
_LEAST_DIRECT_CHANGE = 0.7


class Difference(Result):
    """The result of `difference`. Its `graph` joins the pairs whose direct dependence differs.

    In its table, ``first`` and ``second`` are the partial correlations on each side, given the neighbors of
    both ends, and ``difference`` is the second less the first. ``score`` ranks the pairs, and ``q_value`` is
    the least `fdr` at which a pair is reported.

    Attributes
    ----------
    p_value : float
        Of the hypothesis that no pair differs. It is at least 1 / (1 + permutations).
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
        sizes: tuple[int, int],
        fdr: float,
        permutations: int,
    ) -> None:
        super().__init__(graph, evidence, data, notes)
        self.p_value, self.common, self.sizes = p_value, common, sizes
        self.fdr, self.permutations = fdr, permutations

    def _findings(self) -> list[str]:
        return [
            f"Difference between {self.sizes[0]:,} and {self.sizes[1]:,} rows: {self._edge_count()} at a "
            f"false discovery rate of {self.fdr:g}",
            f"Test of any difference: p = {self.p_value:.3g}, from {self.permutations:,} permutations",
        ]


def difference(
    first: Any,
    second: Any,
    fdr: float = 0.05,
    *,
    permutations: int = 199,
    seed: int = 0,
    executor: Executor | None = None,
    test: str | None = None,
    missing: str | None = None,
    covariates: Any = None,
    factors: int | str | None = None,
    groups: Any = None,
    rows: str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Difference:
    """The pairs whose direct dependence differs between two sets of rows, such as cases and controls.

    Both are prepared together. Every pair is tested, those that only pass on a change of their neighbors are
    left out, and the error rate comes from permuting the rows between the sides. A difference in a variable's
    mean or scale is no difference in dependence. The p-value assumes that rows, or groups, are exchangeable
    if the sides are alike. The pairs are a small set that explains the rest, so few links should differ.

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
    covariates, groups : label, labels or values, optional
        As in `prepare`: columns of both, or a pair of values, for `first` and for `second`. A group is
        permuted whole. One that has rows on both sides, such as a subject before and after, swaps its two
        parts, so different subjects need different labels.
    test, missing, factors, rows : optional
        As in `prepare`.
    threads : int, optional
        By default one for each processor.
    progress : bool, optional
        Whether to show a progress bar; by default on a terminal or in a notebook.

    Returns
    -------
    Difference
        With the pairs as ``graph`` and ``table()``, and ``p_value`` for any difference at all.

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
    if callable(test) or test == "categorical" or missing == "testwise":
        raise DataError('difference needs correlations: no test of your own, "categorical" or "testwise"')
    both = stacked(first, second, covariates, groups)
    sizes = int((~both.is_second).sum()), int(both.is_second.sum())
    _check_sizes(both.is_second)
    with Job((), threads, progress) as job:
        options = Options(test, missing, None, factors, None, rows)
        data = pooled = enter(both.table, options, job)
        notes = []
        if data.groups is not None and both.is_spanned_by(data.groups):
            notes.append("Rows of the two sides are near copies of each other, and were paired.")
            both = both.with_groups(data.groups)
            data = enter(both.table, options, job)
        elif both.groups is not None and both.is_spanned_by(both.groups):
            pooled = enter(both.with_whole_groups(), options, job)
        common = recover(pooled, threads=threads, progress=progress)
        whole, data = data, data.numeric
        values, is_second, flat = _standardized_by_side(data, both)
        if flat:
            notes.append(warned(f"Columns that are constant on one side are not compared: {listing(flat)}."))
        neighbors = _neighbors(common.graph, data)
        known = both.groups if both.groups is not None else data.groups
        units = data.source_rows if known is None else known[data.source_rows]
        drawn = permutations_of(is_second, units, count, seed)
        worth = min(1, data.effective_rows / len(is_second))
        # The products are many and small. On a busy machine, BLAS's threads would mostly wait for each other.
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(_workers(threads)) as pool:
            scan = _scan_of(values, neighbors, drawn, worth, is_second)
            scanned = Scanned.joined(run_tasks(scan, len(scan), executor or pool, job, "pairs"))
            pairs, scores = without_echoes(scan, scanned, fdr, job)
            given = neighbors + _symmetric(pairs.a, pairs.b, len(values))
            before = _partial_correlations(values[:, ~is_second], given, pairs)
            after = _partial_correlations(values[:, is_second], given, pairs)
    p_value = p_value_of(scanned)
    is_direct = _changes_directly(pairs, before, after, is_second, worth)
    q_values = np.ones(len(scores))
    q_values[is_direct] = q_values_of(scores[is_direct], scanned).clip(min=p_value)
    kept = q_values <= fdr
    if drawn.distinct < 2 / fdr:
        notes.append(
            warned(f"The groups can be arranged in only {drawn.distinct} ways, too few to show a difference.")
        )
    columns = {"first": before, "second": after, "difference": after - before}
    columns |= {"score": scores, "q_value": q_values}
    evidence = {name: column[kept] for name, column in columns.items()}
    graph, ordered = data.variables.graph("undirected", pairs.a[kept], pairs.b[kept], evidence=evidence)
    notes = [*whole.notes, *notes]
    return Difference(
        graph, ordered, whole, common, notes, p_value=p_value, sizes=sizes, fdr=fdr, permutations=count
    )


def _workers(threads: int | None) -> int:
    return min(threads or os.cpu_count() or 1, _MOST_WORKERS)


def _check_sizes(is_second: NDArray[np.bool_]) -> None:
    for name, size in ("first", (~is_second).sum()), ("second", is_second.sum()):
        if size < _FEWEST_ROWS:
            raise DataError(
                f"too few rows: each side needs {_FEWEST_ROWS} that can be used, and {name} has {size}"
            )


def _standardized_by_side(data: Prepared, both: Stacked) -> tuple[Floats, NDArray[np.bool_], list[Label]]:
    """A row for each vertex, 0 if it cannot be compared; each observation's side; and those labels."""
    treated, is_second = data.values(), both.is_second[data.source_rows]
    assert treated is not None
    _check_sizes(is_second)
    afford(40.0 * treated.size, "the residuals of both sides", "compare fewer variables")
    values = np.ascontiguousarray(treated.T)
    is_flat = np.zeros(len(values), bool)
    for side in False, True:
        part = values[:, is_second == side]
        values[:, is_second == side] = part - part.mean(axis=1, keepdims=True)
        # The preparation may have given a constant column a little variation.
        was_constant = _is_constant(both.table.values[both.is_second == side])
        is_flat |= (part.std(axis=1) < 1e-8) | was_constant[data.variables.columns]
    values[is_flat] = 0
    values[~is_flat] = _on_one_scale(values[~is_flat], is_second)
    if (~is_flat).sum() < 2:
        raise DataError("a difference in dependence needs two numeric variables that vary on both sides")
    return values, is_second, [data.variables.labels[v] for v in np.flatnonzero(is_flat)]


def _on_one_scale(values: Floats, is_second: NDArray[np.bool_]) -> Floats:
    """Centered rows with mean square 1, whose sides' scales differ no more than by chance.

    A chance difference stays, since removing it would set the observed arrangement apart from the others.
    """
    log_ratio, noise = np.zeros(len(values)), np.zeros(len(values))
    for sign, side in (-1, ~is_second), (1, is_second):
        squares = values[:, side] ** 2
        variance = squares.mean(axis=1)
        log_ratio += sign * np.log(variance)
        noise += squares.var(axis=1) / variance**2 / side.sum()
    beyond_chance = (1 - _CHANCE_SCALE**2 * noise / np.maximum(log_ratio**2, 1e-12)).clip(0)
    values = values * np.where(is_second, np.exp(-beyond_chance * log_ratio / 2)[:, None], 1)
    return np.asarray(values / np.sqrt((values**2).mean(axis=1, keepdims=True)))


def _is_constant(values: Any) -> NDArray[np.bool_]:
    """For each column of a dense or sparse matrix, whether it has at most one value."""
    if isinstance(values, np.ndarray):
        return np.asarray(~(np.fmin.reduce(values) < np.fmax.reduce(values)))
    return np.ravel((values.max(axis=0) - values.min(axis=0)).toarray() == 0)


def _symmetric(a: NDArray[Any], b: NDArray[Any], size: int) -> Any:
    return csr_array((np.ones(2 * len(a)), (np.concatenate([a, b]), np.concatenate([b, a]))), (size, size))


def _neighbors(graph: Graph, data: Prepared) -> Any:
    """The adjacency matrix of the data's vertices."""
    a, b, _, _ = edge_arrays(graph.subgraph(data.variables.labels))
    return _symmetric(a, b, len(data.variables.labels))


def _row(matrix: Any, v: int) -> NDArray[Any]:
    return np.asarray(matrix.indices[matrix.indptr[v] : matrix.indptr[v + 1]])


def _left_over(targets: Floats, regressors: Floats) -> Floats:
    """The residuals of each row of `targets`, with mean square 1, or 0 if nothing is left."""
    products = regressors @ regressors.T + 1e-9 * targets.shape[1] * np.eye(len(regressors))
    residuals = targets - np.linalg.solve(products, regressors @ targets.T).T @ regressors
    sizes = np.sqrt((residuals**2).mean(axis=1, keepdims=True))
    return np.asarray(residuals / np.where(sizes > 1e-6, sizes, np.inf))


def _residuals(values: Floats, neighbors: Any) -> Floats:
    return np.vstack([_left_over(values[[v]], values[_row(neighbors, v)]) for v in range(len(values))])


def _partial_correlations(values: Floats, neighbors: Any, pairs: Pairs) -> Floats:
    """Of each pair given the neighbors of both ends; NaN where the rows are too few for that."""
    found = np.full(len(pairs.a), np.nan)
    for i, ends in enumerate(np.column_stack([pairs.a, pairs.b])):
        given = np.setdiff1d(np.concatenate([_row(neighbors, v) for v in ends]), ends)
        if len(given) + 3 < values.shape[1]:
            found[i] = _left_over(values[ends], values[given]).prod(axis=0).mean()
    return found


def _changes_directly(
    pairs: Pairs, before: Floats, after: Floats, is_second: NDArray[np.bool_], worth: float
) -> NDArray[np.bool_]:
    """Whether the partial correlations bear out each pair's change, or cannot be computed."""
    error = np.sqrt((1 / is_second.sum() + 1 / (~is_second).sum()) / worth)
    first, second = np.arctanh(np.clip([before, after], -1 + 1e-12, 1 - 1e-12))
    change = np.sign(pairs.differences) * (second - first) / error
    return np.asarray(np.isnan(change) | (change >= _LEAST_DIRECT_CHANGE))


def _scan_of(
    values: Floats, neighbors: Any, drawn: Permutations, worth: float, is_second: NDArray[np.bool_]
) -> Scan:
    """A change is expected to be as large as a common edge is, and at least large enough to be seen."""
    p, n = values.shape
    squares = sum(((values[_row(neighbors, v)] @ values[v] / n) ** 2).sum() for v in range(p))
    signal = max(n * worth * squares / max(neighbors.nnz, 1), _LEAST_SIGNAL)
    prior = Prior(min(max(neighbors.nnz, p) / (p * (p - 1)), 0.5), signal, float(is_second.mean()))
    order = np.argsort(drawn.bundles, kind="stable")
    starts = np.flatnonzero(np.diff(drawn.bundles[order], prepend=-1))
    values = values.take(order, axis=1)
    return Scan(values, _residuals(values, neighbors), neighbors, starts, drawn.contrasts, worth, prior)
