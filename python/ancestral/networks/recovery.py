"""The concentration graph of high-dimensional data."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from .._core import moments as native
from .._core import numeric, recovery
from ..data.patterns import pairs_beyond
from ..errors import DataError
from ..graphs.core import edge_arrays, from_arrays, positions
from ..graphs.evidence import Evidence
from ..graphs.graph import Graph
from ..graphs.oracle import Oracle
from ..graphs.pairs import pair_keys
from ..labels import Label, plain_labels
from ..options import check_probability, checked_count
from ..preparation.options import Options, SharedOptions
from ..preparation.prepare import enter
from ..preparation.prepared import Prepared
from ..preparation.variables import Variables
from ..results.result import Result, repeatable
from ..runtime import Job
from .choice import Choice
from .exclusion import Excluded, Exclusion
from .nominal import with_nominal_edges
from .ranking import Scored, joined, ranked_pairs

if TYPE_CHECKING:
    import pandas as pd

# The core's default `fdr` where some variables are no regulators.
_FDR_WITH_REGULATORS = 0.05


class Recovery(Result):
    """The result of `recover`.

    In its table, ``probability`` is the estimated chance that the edge is real, and ``score`` is the log odds
    of that, which still ranks the edges whose probability rounds to 1. ``partial_correlation`` is given the
    other neighbors of both ends. Where the data cannot tell which of some near copies a link belongs to, the
    most probable pair is the edge. The table then has a column ``rivals``, which names the others, each with
    its probability.

    Attributes
    ----------
    estimated_fdr : float
        The share of false edges that their probabilities imply, leaving out those that join copies.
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
        exclusion: Exclusion | None,
        others: Scored | None = None,
    ) -> None:
        """`others` are the pairs that were weighed and are no edges, with their probabilities."""
        super().__init__(graph, evidence, data, notes)
        self.factors, self.regulators = data.factors, regulators
        self._exclusion, self._others = exclusion, others
        a, b, _, _ = edge_arrays(graph)
        probabilities = evidence["probability"][(self._originals[a] < 0) & (self._originals[b] < 0)]
        self.estimated_fdr = float(1 - probabilities.mean()) if len(probabilities) else 0.0

    @cached_property
    def _originals(self) -> NDArray[np.int64]:
        swapped = _regulators_first(self.regulators, self.data.variables)
        originals = self.data.variables.originals(self.graph.nodes)[swapped]
        return np.where(originals < 0, -1, swapped[originals])

    def ranking(self, top: int | None = None, *, progress: bool | None = None) -> pd.DataFrame:
        """The pairs of variables, most promising first, whether they were chosen as edges or not.

        Use it where the graph is only part of the evidence, as in regulatory networks with noisy
        measurements. It fuses a pair's ranks by its correlation, by its place among the partners of its
        ends, and by its partial correlation under a ridge penalty. The probability of an edge counts as far
        as the data look like a sparse Gaussian model. The score is no probability, and `fdr` does not change
        it. Pairs that were excluded are left out.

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
        weighed = Scored(*edge_arrays(self.graph)[:2], self._evidence["probability"])
        weighed = weighed if self._others is None else joined(weighed, self._others)
        regulators = None if self.regulators is None else np.array(positions(self.graph, self.regulators))
        stand_ins = self._stand_ins(self.data if self.data.oracle is not None else self.data.numeric)
        top = checked_count("top", top)
        with Job((), None, progress) as job:
            return ranked_pairs(self.data, weighed, stand_ins, regulators, self._exclusion, top, job)

    def _findings(self) -> list[str]:
        return [
            f"Concentration graph: {self._edge_count()}, an estimated {self.estimated_fdr:.0%} of them false"
        ]


@repeatable
def recover(
    data: Any,
    *,
    fdr: float | None = None,
    regulators: Iterable[Label] | None = None,
    exclude: Excluded | None = None,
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
    exclude : list of pairs, frame or function, optional
        Pairs to keep out of the edges and the ranking, such as neighbors on a chromosome: pairs of labels, or
        a function of two labels that is true for them in either order. They stay in the model, so their
        dependence passes to no other pair. `fdr` is kept among the edges that are left.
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
        exclusion = None if exclude is None else Exclusion(exclude, prepared.names)
        if prepared.oracle is not None:
            return _from_oracle(prepared.oracle, prepared, named, exclusion)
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
        has_targets = named is not None and len(named) < len(prepared.names)
        rate = _FDR_WITH_REGULATORS if fdr is None and has_targets else fdr
        swapped = _regulators_first(named, problem.variables)
        columns = swapped[problem.variables.columns]
        choice = Choice(pairs, log_odds, np.arange(len(partial)), partial)
        weighed = Scored(*columns[pairs].T, choice.probabilities)
        if exclusion is not None:
            choice = choice.without(exclusion(*columns[pairs].T), rate)
        chosen, choice = len(choice.edges), choice.with_rivals(problem, rate, job)
        if added := len(choice.edges) - chosen:
            notes.append(
                f"{added:,} of the edges pass{'es' * (added == 1)} the cut only together with rivals, "
                "which are the same link to a near copy; the table names them."
            )
        candidates = Scored(*columns[choice.pairs].T, choice.probabilities)
        evidence = {
            "partial_correlation": choice.partial_correlations,
            "score": choice.log_odds[choice.edges],
            "probability": candidates.values[choice.edges],
        }
        graph, ordered = problem.variables.graph(
            "undirected", *choice.pairs[choice.edges].T, evidence=evidence
        )
        graph, ordered = with_nominal_edges(graph, ordered, prepared, fdr, job)
    graph, ordered = _allowed(*_swapped(graph, ordered, swapped, problem.variables), named, exclusion)
    if choice.rivals:
        ordered = {**ordered, "rivals": _named_rivals(graph, candidates, choice.rivals)}
    keys = (pair_keys(*ends[:2], len(graph.nodes)) for ends in (weighed, edge_arrays(graph)))
    others = weighed.take(~np.isin(*keys))
    return Recovery(graph, ordered, prepared, notes, named, exclusion, others)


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


def _regulators_first(regulators: tuple[Label, ...] | None, variables: Variables) -> NDArray[np.int64]:
    """Each column's position, with a regulator and the column that it is a copy of exchanged.

    So a regulator is the center of its copies' star, and has the edges.
    """
    swapped, named = np.arange(len(variables.names)), {*(regulators or ())}
    for v, copies in variables.copies.items():
        members = [int(variables.columns[v]), *(j for j, _ in copies)]
        center = next((j for j in members if variables.names[j] in named), members[0])
        swapped[[members[0], center]] = center, members[0]
    return swapped


def _swapped(
    graph: Graph, evidence: Evidence, swapped: NDArray[np.int64], variables: Variables
) -> tuple[Graph, Evidence]:
    """The graph with some columns and their copies exchanged."""
    if (swapped == np.arange(len(swapped))).all():
        return graph, evidence
    (a, b, *marks), signs = edge_arrays(graph), variables.by_position()[1]
    signs = signs * signs[swapped]
    evidence = {**evidence, "partial_correlation": evidence["partial_correlation"] * signs[a] * signs[b]}
    order = np.argsort(pair_keys(swapped[a], swapped[b], len(swapped)))
    graph = from_arrays(graph.nodes, swapped[a], swapped[b], marks[0], marks[1], "undirected")
    return graph, {name: values[order] for name, values in evidence.items()}


def _allowed(
    graph: Graph, evidence: Evidence, regulators: tuple[Label, ...] | None, exclusion: Exclusion | None
) -> tuple[Graph, Evidence]:
    """Drops the edges that are excluded or lack a regulator: of copies, nominal columns or an exact graph."""
    if regulators is None and exclusion is None:
        return graph, evidence
    is_regulator = np.zeros(len(graph.nodes), bool)
    is_regulator[positions(graph, regulators or graph.nodes)] = True
    a, b, *marks = edge_arrays(graph)
    kept = (is_regulator[a] | is_regulator[b]) & (True if exclusion is None else ~exclusion(a, b))
    graph = from_arrays(graph.nodes, a[kept], b[kept], marks[0][kept], marks[1][kept], "undirected")
    return graph, {name: values[kept] for name, values in evidence.items()}


def _named_rivals(graph: Graph, candidates: Scored, rivals: dict[int, list[int]]) -> NDArray[Any]:
    """For each edge a text such as ``a -- c (0.31); a -- d (0.22)``, which is empty for most."""
    nodes, texts = graph.nodes, np.full(graph.edge_count, "", object)
    keys, (first, second, probabilities) = pair_keys(*edge_arrays(graph)[:2], len(nodes)), candidates
    places = np.searchsorted(keys, pair_keys(first[[*rivals]], second[[*rivals]], len(nodes)))
    for edge, others in zip(places, rivals.values(), strict=True):
        ends = np.sort([first[others], second[others]], axis=0).T.tolist()
        texts[edge] = "; ".join(
            f"{nodes[a]} -- {nodes[b]} ({share:.2f})"
            for (a, b), share in zip(ends, probabilities[others], strict=True)
        )
    return texts


def _from_exact(correlations: native.Correlations, job: Job) -> tuple[NDArray[Any], ...]:
    """An exact matrix needs no estimate: the edges are the entries of its inverse that are not zero."""
    matrix = correlations.table(np.arange(len(correlations.deviations)), job)
    a, b, entries = pairs_beyond(numeric.inverse(matrix, numeric.DETERMINED, job), numeric.EXACT_ZERO)
    return np.column_stack([a, b]), np.full(len(a), np.inf), -entries


def _from_oracle(
    oracle: Oracle, prepared: Prepared, regulators: tuple[Label, ...] | None, exclusion: Exclusion | None
) -> Recovery:
    graph = oracle._concentration_graph()
    certain = np.ones(graph.edge_count)
    evidence = {"score": np.inf * certain, "probability": certain}
    return Recovery(*_allowed(graph, evidence, regulators, exclusion), prepared, (), regulators, exclusion)
