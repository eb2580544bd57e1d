"""The PC-stable skeleton and the uPC procedure."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, overload

from .._core import levelwise
from ..graphs.graph import Graph
from ..labels import Label
from ..options import check_probability, checked_count
from ..preparation.options import AS_PCALG, AUTOMATIC, Options
from ..preparation.prepare import enter
from ..preparation.variables import Variables
from ..results.evidence import Evidence
from ..results.result import Result
from ..runtime import Job, interruptible


class Levels(Sequence[Graph]):
    """The graph after each order, made when it is asked for.

    Past the order at which the procedure finished, the graph no longer changes.
    """

    def __init__(self, native: levelwise.Levels, variables: Variables, kind: str) -> None:
        self._native, self._variables, self._kind = native, variables, kind

    def __len__(self) -> int:
        return len(self._native.tests)

    def __iter__(self) -> Iterator[Graph]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, graph: object) -> bool:
        return any(level == graph for level in self)

    @overload
    def __getitem__(self, order: int) -> Graph: ...
    @overload
    def __getitem__(self, order: slice) -> list[Graph]: ...
    def __getitem__(self, order: int | slice) -> Graph | list[Graph]:
        if isinstance(order, slice):
            return [self[k] for k in range(len(self))[order]]
        if order < -len(self) or (order >= len(self) and self._native.cut_short):
            raise IndexError(f"order {order} was not run; the orders are 0 to {len(self) - 1}")
        return self._after(min(order, len(self) - 1) % len(self))[0]

    def _after(self, order: int, evidence: Evidence | None = None) -> tuple[Graph, Evidence]:
        work = sum(self._native.tests[order + 1 :]) + sum(map(len, (evidence or {}).values()))
        edges = interruptible(partial(self._native.edges_after, order), long=work > 5_000_000)
        return self._variables.graph(self._kind, edges[:, 0], edges[:, 1], evidence=evidence)

    def __repr__(self) -> str:
        return f"Levels(orders 0 to {len(self) - 1})"

    def __getstate__(self) -> tuple[Any, ...]:
        return self._native.state(), self._variables, self._kind

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._native, self._variables, self._kind = levelwise.Levels(state[0]), state[1], state[2]


class LevelwiseResult(Result):
    """The result of `skeleton` or `upc`.

    In its table, ``p_value`` is the largest that the edge met, and ``partial_correlation`` is that test's.

    Attributes
    ----------
    levels
        ``levels[k]`` is the graph after order k.
    tests
        The number of tests run at each order.
    """

    levels: Levels
    tests: tuple[int, ...]
    alpha: float
    _method: str

    def separator(self, x: Label, y: Label) -> frozenset[Label] | None:
        """The set given which `x` and `y` tested independent; None if they are adjacent."""
        return self.levels._variables.separator(x, y, self.levels._native.separator)

    def _findings(self) -> list[str]:
        work = f"{sum(self.tests):,} tests of orders 0 to {len(self.tests) - 1}"
        return [f"{self._method} at alpha {self.alpha:g}: {self._edge_count()}, from {work}"]


def skeleton(
    data: Any,
    alpha: float = 0.01,
    max_order: int | None = None,
    *,
    test: str | Callable[..., Any] | None = None,
    missing: str | None = None,
    covariates: Any = None,
    factors: int | str | None = None,
    groups: Any = None,
    rows: str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> LevelwiseResult:
    """The PC-stable skeleton: the adjacencies of a DAG for the data.

    An edge goes when some set of other neighbors of either end makes its ends test independent. The time
    is exponential in the largest degree that remains; `max_order` bounds it.

    Parameters
    ----------
    data
        An array or frame with a row for each observation, a `Covariance` or an `Oracle`.
    alpha
        The level of each test. Lower gives fewer edges.
    max_order
        The size of the largest conditioning set.
    test, missing, covariates, factors, groups, rows
        As for `prepare`, but the defaults take rows and columns as they are, as pcalg does: Fisher's z, or G²
        if all columns are categorical.
    threads, progress
        The number of threads, and whether to show a progress bar; both are chosen by default.

    Examples
    --------
    >>> import ancestral as an
    >>> chain = an.Covariance([[1, 0.5, 0.25], [0.5, 1, 0.5], [0.25, 0.5, 1]], n=500, names="abc")
    >>> found = an.skeleton(chain)
    >>> found.graph.edges, found.separator("a", "c")
    ((('a', '--', 'b'), ('b', '--', 'c')), frozenset({'b'}))
    """
    options = Options(test, missing, covariates, factors, groups, rows)
    return _learn("pc", data, alpha, max_order, Job((), threads, progress), options)


def upc(
    data: Any,
    alpha: float = 0.01,
    max_order: int | None = None,
    exhaustive: bool = False,
    *,
    test: str | Callable[..., Any] | None = None,
    missing: str | None = None,
    covariates: Any = None,
    factors: int | str | None = None,
    groups: Any = None,
    rows: str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> LevelwiseResult:
    """Malouche's uPC procedure: the concentration graph of a perfectly Markov distribution.

    It thins the covariance graph G_0 by tests of rising order until each edge is settled, that is, has
    survived a set that separates its ends. It cannot find an edge that G_0 lacks; `recover` can.

    Parameters
    ----------
    exhaustive
        Give the k-graphs by their definition: every pair given every k other variables, afresh at each
        order. They need not be nested. More than 10¹¹ tests are refused.
    data, alpha, max_order, threads, progress
        As for `skeleton`.
    test, missing, covariates, factors, groups, rows
        As for `prepare`.

    Examples
    --------
    >>> import math, numpy as np, ancestral as an
    >>> cycle = np.eye(4) + 0.3 * (np.roll(np.eye(4), 1, 0) + np.roll(np.eye(4), -1, 0))
    >>> found = an.upc(an.Covariance(np.linalg.inv(cycle), n=math.inf))
    >>> [len(level.edges) for level in found.levels]
    [6, 6, 4]
    """
    options = Options(test, missing, covariates, factors, groups, rows)
    return _learn(
        "exhaustive" if exhaustive else "upc", data, alpha, max_order, Job((), threads, progress), options
    )


def _learn(
    procedure: str, data: Any, alpha: float, max_order: int | None, job: Job, options: Options
) -> LevelwiseResult:
    check_probability("alpha", alpha)
    max_order = checked_count("max_order", max_order)
    with job:
        problem = enter(data, options, job, AS_PCALG if procedure == "pc" else AUTOMATIC)
        native, weakest = levelwise.learn(problem.test, procedure, alpha, max_order, job)
    last, notes = len(native.tests) - 1, problem.notes
    if native.cut_short:
        notes += (
            f"Tests stopped after order {last}, "
            + ("at max_order." if last == max_order else "for lack of rows."),
        )
    levels = Levels(native, problem.variables, "skeleton" if procedure == "pc" else "undirected")
    result = LevelwiseResult(*levels._after(last, problem.evidence(weakest)), problem, notes)
    result.levels, result.tests, result.alpha = levels, tuple(native.tests), alpha
    result._method = {"pc": "PC-stable skeleton", "upc": "uPC", "exhaustive": "Exhaustive uPC"}[procedure]
    return result
