"""The concentration graph of high-dimensional data."""

from __future__ import annotations

import math
from collections.abc import Iterable
from numbers import Integral
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from .._core import moments as native
from .._core import numeric, recovery
from ..data.patterns import pairs_beyond
from ..errors import DataError
from ..graphs.core import edge_arrays, from_arrays, positions
from ..graphs.graph import Graph
from ..graphs.oracle import Oracle
from ..labels import Label, plain_labels
from ..options import check_probability, checked_count
from ..preparation.options import Options, SharedOptions
from ..preparation.prepare import enter
from ..preparation.prepared import Prepared
from ..preparation.variables import Variables
from ..results.evidence import Evidence
from ..results.result import Result
from ..runtime import Job
from .nominal import with_nominal_edges
from .ranking import Probabilities, ranked_pairs

if TYPE_CHECKING:
    import pandas as pd


class Recovery(Result):
    """The result of `recover`.

    In its table, ``probability`` is the estimated chance that the edge is real, and ``score`` is the log odds
    of that, which still ranks the edges whose probability rounds to 1. ``partial_correlation`` is given the
    other neighbors of both ends.

    Attributes
    ----------
    estimated_fdr : float
        The share of false edges that their probabilities imply.
    factors : int
        How many common factors were removed.
    regulators : tuple or None
        The variables of which each edge has one, if `recover` was given any.

    See Also
    --------
    Result : What every result has, such as ``graph``, ``table`` and ``plot``.

    Examples
    --------
    >>> import numpy as np, ancestral as an
    >>> walk = np.random.default_rng(0).standard_normal((200, 4)).cumsum(axis=1)
    >>> found = an.recover(walk)
    >>> found.estimated_fdr < 0.01, found.table().probability.round(2).tolist()
    (True, [1.0, 1.0, 1.0])
    """

    def __init__(
        self,
        graph: Graph,
        evidence: Evidence,
        data: Prepared,
        notes: Iterable[str],
        regulators: tuple[Label, ...] | None,
        others: Probabilities | None = None,
    ) -> None:
        """`others` are the pairs that were weighed, and not chosen."""
        super().__init__(graph, evidence, data, notes)
        probabilities = evidence["probability"]
        self.estimated_fdr = float(1 - probabilities.mean()) if len(probabilities) else 0.0
        self.factors, self.regulators = data.factors, regulators
        self._others = others

    def ranking(self, top: int | None = None, *, progress: bool | None = None) -> pd.DataFrame:
        """The pairs of variables, most promising first, whether they were chosen as edges or not.

        It is meant for regulatory networks, where measurements are noisy and the graph is only part of the
        evidence. A pair's score is ``t + 2 * (probability + 1 / k + log(h))``. Here ``t`` is the size of its
        partial correlation with measurement noise allowed for, over the usual size at its two ends. One end
        is the other's ``k``-th most correlated partner, and ``h`` says how much of a hub the more popular end
        is. The score is no probability; `fdr` does not change it.

        Parameters
        ----------
        top : int, optional
            How many pairs to give; by default all. With it, memory is linear in the data.
        progress : bool, optional
            Whether to show a progress bar; by default on a terminal or in a notebook.

        Returns
        -------
        pandas.DataFrame
            ``source``, ``target`` and ``score``. If there are regulators, each pair has one as its source.
            Otherwise the source is the earlier column, and no direction is meant.

        Examples
        --------
        >>> import numpy as np, ancestral as an
        >>> walk = np.random.default_rng(0).standard_normal((200, 4)).cumsum(axis=1)
        >>> an.recover(walk, regulators=[0]).ranking().target.tolist()[0]
        1
        """
        chosen = Probabilities(*edge_arrays(self.graph)[:2], self._evidence["probability"])
        regulators = None if self.regulators is None else np.array(positions(self.graph, self.regulators))
        with Job((), None, progress) as job:
            weighed = [chosen] if self._others is None else [chosen, self._others]
            return ranked_pairs(self.data, weighed, regulators, checked_count("top", top), job)

    def _findings(self) -> list[str]:
        return [
            f"Concentration graph: {self._edge_count()}, an estimated {self.estimated_fdr:.0%} of them false"
        ]


def recover(
    data: Any,
    *,
    fdr: float | None = None,
    regulators: Iterable[Label] | None = None,
    seed: int = 0,
    budget: float = 1,
    threads: int | None = None,
    progress: bool | None = None,
    **shared: Unpack[SharedOptions],
) -> Recovery:
    """The concentration graph, in which two variables are joined if they are dependent given all others.

    It works with far more variables than rows, and has nothing to tune. A Gibbs sampler over graphs gives
    each edge a probability, under a prior on degrees, triangles and effects that is estimated from the data.

    It assumes that the prepared data are Gaussian, and that one end of each edge has under 64 neighbors and
    under half as many as there are rows. With 1.5 rows or more for each variable, the graph may be dense.

    Parameters
    ----------
    data : array, frame, Prepared, Covariance or Oracle
        A row for each observation. An exact `Covariance` is inverted, and an `Oracle` gives its true graph.
    fdr : float, optional
        The share of false edges to allow, between 0 and 1. It moves the cut and changes no probability. By
        default false and missed edges are balanced, for the best expected F1; with `regulators` it is 0.05,
        since dependence among their targets is not modeled and passes for weak edges.
    regulators : iterable of labels, optional
        Only pairs with one of these variables can be edges. Time then grows with their number times that of
        all variables.
    seed : int, default 0
        Seeds the sampler. The result does not depend on the threads or on the order of a frame's columns.
    budget : float, default 1
        The work allowed, as a multiple of the default. ``math.inf`` sets no limit.
    threads : int, optional
        By default one for each processor.
    progress : bool, optional
        Whether to show a progress bar; by default on a terminal or in a notebook.
    **shared
        The options of `prepare`.

    Returns
    -------
    Recovery
        The undirected graph, a probability for each edge, and a ranking of all pairs.

    See Also
    --------
    fit : The precision matrix on the graph.
    bootstrap : Which edges come back in subsets of the rows.
    search : Directions, where the variables are few.

    Examples
    --------
    >>> import numpy as np, ancestral as an
    >>> walk = np.random.default_rng(0).standard_normal((200, 4)).cumsum(axis=1)
    >>> an.recover(walk).graph.edges
    ((0, '--', 1), (1, '--', 2), (2, '--', 3))
    """
    if fdr is not None:
        check_probability("fdr", fdr)
    if not isinstance(seed, Integral):
        raise DataError(f"seed must be a whole number, not {seed!r}")
    with Job((), threads, progress, budget=budget) as job:
        prepared = enter(data, Options(**shared), job)
        named = _checked_regulators(regulators, prepared.names)
        if prepared.oracle is not None:
            return _from_oracle(prepared.oracle, prepared, named)
        problem, notes = prepared.numeric, [*prepared.notes]
        job.labels = problem.variables.labels
        assert problem.correlations is not None
        if math.isinf(problem.n):
            pairs, log_odds, partial = _from_exact(problem.correlations, job)
        else:
            pairs, log_odds, partial, unsettled_after = recovery.recover(
                problem.correlations,
                job,
                factors=problem.factors,
                regulators=_vertices(named, problem.variables),
                fdr=fdr,
                seed=int(seed) % 2**64,
            )
            if unsettled_after is not None:
                notes.append(
                    f"Stopped after round {unsettled_after} at the budget of work, so edges may be missing; "
                    f"budget={10 * budget:g} allows ten times as much."
                )
        chosen, probabilities = len(partial), 1 / (1 + np.exp(-log_odds))
        a, b = pairs[:chosen].T
        evidence = {
            "partial_correlation": partial,
            "score": log_odds[:chosen],
            "probability": probabilities[:chosen],
        }
        first, second = problem.variables.columns[pairs[chosen:]].T
        others = Probabilities(first, second, probabilities[chosen:])
        graph, ordered = problem.variables.graph("undirected", a, b, evidence=evidence)
        graph, ordered = with_nominal_edges(graph, ordered, prepared, fdr, job)
    return Recovery(*_with_a_regulator(graph, ordered, named), prepared, notes, named, others)


def _checked_regulators(regulators: Any, names: tuple[Label, ...]) -> tuple[Label, ...] | None:
    """The regulators once each, in column order."""
    if regulators is None:
        return None
    listed = [regulators] if isinstance(regulators, str) or not np.iterable(regulators) else [*regulators]
    if not listed:
        raise DataError("regulators is empty; leave it out to allow all pairs")
    given = plain_labels(listed, lambda label: DataError(f"regulators must be labels, not {label!r}"))
    known = set(names)
    if unknown := [label for label in given if label not in known]:
        raise DataError(
            f"{len(unknown)} of the regulators are not among the variables, such as {unknown[0]!r}"
        )
    chosen = set(given)
    return tuple(name for name in names if name in chosen)


def _vertices(regulators: tuple[Label, ...] | None, variables: Variables) -> list[int] | None:
    """The vertices that stand for the regulators, in order. Those that were set aside have none."""
    if regulators is None:
        return None
    vertices = map(variables.vertex, set(regulators).intersection(variables.names))
    return sorted({vertex for vertex in vertices if vertex is not None})


def _with_a_regulator(
    graph: Graph, evidence: Evidence, regulators: tuple[Label, ...] | None
) -> tuple[Graph, Evidence]:
    """Drops the edges without a regulator, which an exact graph has, and so may a regulator's duplicate."""
    if regulators is None:
        return graph, evidence
    is_regulator = np.zeros(len(graph.nodes), bool)
    is_regulator[positions(graph, regulators)] = True
    a, b, *marks = edge_arrays(graph)
    kept = is_regulator[a] | is_regulator[b]
    graph = from_arrays(graph.nodes, a[kept], b[kept], marks[0][kept], marks[1][kept], "undirected")
    return graph, {name: values[kept] for name, values in evidence.items()}


def _from_exact(correlations: native.Correlations, job: Job) -> tuple[NDArray[Any], ...]:
    """An exact matrix needs no estimate: the edges are the entries of its inverse that are not zero."""
    matrix = correlations.table(np.arange(len(correlations.deviations)), job)
    a, b, entries = pairs_beyond(numeric.inverse(matrix, numeric.DETERMINED, job), numeric.EXACT_ZERO)
    return np.column_stack([a, b]), np.full(len(a), np.inf), -entries


def _from_oracle(oracle: Oracle, prepared: Prepared, regulators: tuple[Label, ...] | None) -> Recovery:
    graph = oracle._concentration_graph()
    certain = np.ones(graph.edge_count)
    evidence = {"score": np.inf * certain, "probability": certain}
    return Recovery(*_with_a_regulator(graph, evidence, regulators), prepared, (), regulators)
