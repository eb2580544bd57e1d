"""The PC-stable skeleton and the uPC procedure."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, Unpack, overload

from .._core import levelwise
from ..errors import DataError
from ..graphs.evidence import Evidence
from ..graphs.graph import Graph
from ..labels import Label
from ..options import check_probability, checked_count
from ..preparation.options import AS_PCALG, AUTOMATIC, Options, SharedOptions
from ..preparation.prepare import enter
from ..preparation.prepared import Prepared
from ..preparation.variables import Variables
from ..results.result import Result, repeatable
from ..runtime import Job, interruptible

_TITLES = {"pc": "PC-stable skeleton", "upc": "uPC", "exhaustive": "Exhaustive uPC"}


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
    levels : sequence of Graph
        ``levels[k]`` is the graph after order k.
    tests : tuple of int
        The number of tests run at each order.
    alpha : float
        The level of each test.

    See Also
    --------
    skeleton, upc : Make one.

    Examples
    --------
    >>> import numpy as np, ancestral as an
    >>> walk = np.random.default_rng(0).standard_normal((200, 3)).cumsum(axis=1)
    >>> [level.edge_count for level in an.upc(walk).levels][:2]
    [3, 2]
    """

    def __init__(
        self,
        native: levelwise.Levels,
        evidence: Evidence,
        data: Prepared,
        notes: Iterable[str],
        procedure: str,
        alpha: float,
    ) -> None:
        self.levels = Levels(native, data.variables, "skeleton" if procedure == "pc" else "undirected")
        self.tests, self.alpha, self._method = tuple(native.tests), alpha, _TITLES[procedure]
        super().__init__(*self.levels._after(len(self.tests) - 1, evidence), data, notes)

    def separator(self, x: Label, y: Label) -> frozenset[Label] | None:
        """The set given which `x` and `y` tested independent.

        Parameters
        ----------
        x, y : label

        Returns
        -------
        frozenset or None
            None if they are adjacent.

        Examples
        --------
        >>> import numpy as np, ancestral as an
        >>> walk = np.random.default_rng(0).standard_normal((200, 3)).cumsum(axis=1)
        >>> an.upc(walk).separator(0, 2)
        frozenset({1})
        """
        return self.levels._variables.separator(x, y, self.levels._native.separator)

    def _findings(self) -> list[str]:
        work = f"{sum(self.tests):,} tests of orders 0 to {len(self.tests) - 1}"
        return [f"{self._method} at alpha {self.alpha:g}: {self._edge_count()}, from {work}"]


@repeatable
def skeleton(
    data: Any,
    alpha: float = 0.01,
    max_order: int | None = None,
    *,
    budget: float = 1,
    threads: int | None = None,
    progress: bool | None = None,
    **shared: Unpack[SharedOptions],
) -> LevelwiseResult:
    """The PC-stable skeleton: the adjacencies of a DAG for the data.

    An edge goes when some set of other neighbors of either end makes its ends test independent. The edges are
    those of pcalg's ``skeleton``. They are the true ones, given enough rows, if the data are faithful to a
    DAG.

    The work is exponential in the largest degree that remains. An order that would pass the budget is
    refused, with the `max_order` that fits, since stopping there silently would give other edges than
    pcalg's.

    Parameters
    ----------
    data : array, frame, Prepared, Covariance or Oracle
        Arrays and frames have a row for each observation.
    alpha : float, default 0.01
        The level of each test. Lower gives fewer edges.
    max_order : int, optional
        The size of the largest conditioning set.
    budget : float, default 1
        The work allowed, as a multiple of the default. ``math.inf`` sets no limit.
    threads : int, optional
        By default one for each processor.
    progress : bool, optional
        Whether to show a bar; by default on a terminal or in a notebook.
    **shared
        The options of `prepare`, but the defaults take rows and columns as they are, as pcalg does:
        Fisher's z, or G² if all columns are categorical.

    Returns
    -------
    LevelwiseResult
        The graph, with the separating sets and the graph after each order.

    Raises
    ------
    DataError
        If the tests would pass the budget.

    See Also
    --------
    fci : Also orients the edges, and allows hidden variables.
    recover, upc : The undirected graph of the dependences given all other variables.

    Examples
    --------
    >>> import ancestral as an
    >>> chain = an.Covariance([[1, 0.5, 0.25], [0.5, 1, 0.5], [0.25, 0.5, 1]], n=500, names="abc")
    >>> found = an.skeleton(chain)
    >>> found.graph.edges, found.separator("a", "c")
    ((('a', '--', 'b'), ('b', '--', 'c')), frozenset({'b'}))
    """
    return _learn("pc", data, alpha, max_order, Job((), threads, progress, budget), Options(**shared))


@repeatable
def upc(
    data: Any,
    alpha: float = 0.01,
    max_order: int | None = None,
    exhaustive: bool = False,
    *,
    budget: float = 1,
    threads: int | None = None,
    progress: bool | None = None,
    **shared: Unpack[SharedOptions],
) -> LevelwiseResult:
    """Malouche's uPC procedure: the concentration graph of a perfectly Markov distribution.

    It thins the covariance graph G_0 by tests of rising order until each edge is settled, that is, has
    survived a set that separates its ends. It cannot find an edge that G_0 lacks; `recover` can. If an order
    would pass the budget, the result is the graph before it, which has extra edges, and a note says so.

    Parameters
    ----------
    data, alpha, max_order
        As for `skeleton`.
    exhaustive : bool, default False
        Give the k-graphs by their definition: every pair given every k other variables, afresh at each
        order. They need not be nested. More than 10¹¹ tests, times `budget`, are refused.
    budget, threads, progress
        As for `skeleton`.
    **shared
        The options of `prepare`.

    Returns
    -------
    LevelwiseResult
        The graph, with the separating sets and the graph after each order.

    See Also
    --------
    recover : More accurate, and needs no `alpha`.
    perfect_markov_violation : Checks the assumption on an exact matrix.

    Examples
    --------
    >>> import math, numpy as np, ancestral as an
    >>> cycle = np.eye(4) + 0.3 * (np.roll(np.eye(4), 1, 0) + np.roll(np.eye(4), -1, 0))
    >>> found = an.upc(an.Covariance(np.linalg.inv(cycle), n=math.inf))
    >>> [len(level.edges) for level in found.levels]
    [6, 6, 4]
    """
    return _learn(
        "exhaustive" if exhaustive else "upc",
        data,
        alpha,
        max_order,
        Job((), threads, progress, budget),
        Options(**shared),
    )


def _learn(
    procedure: str, data: Any, alpha: float, max_order: int | None, job: Job, options: Options
) -> LevelwiseResult:
    check_probability("alpha", alpha)
    max_order = checked_count("max_order", max_order)
    with job:
        prepared = enter(data, options, job, AS_PCALG if procedure == "pc" else AUTOMATIC)
        native, weakest = levelwise.learn(prepared.test, procedure, alpha, max_order, job)
    last, notes = len(native.tests) - 1, prepared.notes
    if native.over_budget and procedure == "pc":
        raise DataError(
            f"order {last + 1} may take {native.next_tests:.1e} tests, which would pass the budget of work; "
            f"pass max_order={last}, or a larger budget (math.inf for none), or remove common factors with "
            "factors="
        )
    if native.over_budget:
        notes += (
            f"Tests stopped after order {last}, at the budget of work, so some edges may be extra; "
            f"budget={10 * job.budget:g} allows ten times as much.",
        )
    elif native.cut_short:
        cause = "at max_order" if last == max_order else "for lack of rows"
        notes += (f"Tests stopped after order {last}, {cause}.",)
    return LevelwiseResult(native, prepared.evidence(weakest), prepared, notes, procedure, alpha)
