"""The likelihood ratio test of nested models."""

from __future__ import annotations

from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import partial

from ..errors import DataError, GraphError, listing
from ..graphs.graph import Graph
from ..labels import Label
from .chains import ChainFit, chain_separated
from .fitting import Fit
from .goodness import chi_square_tail, times_rows
from .regime_fit import RegimeFit


@dataclass(frozen=True)
class LikelihoodRatioTest:
    """A chi-square test of a model against a larger one. A small `p_value` rejects the smaller.

    Attributes
    ----------
    statistic : float
        The difference in deviance.
    df : int
        How many more parameters the larger model has.
    p_value : float
        The chance of so large a statistic if the smaller model holds.

    See Also
    --------
    likelihood_ratio_test : Makes one.

    Examples
    --------
    >>> import ancestral as an
    >>> fit = an.fit(an.Graph("min -> wind, wind -> moth"), an.datasets.moth())
    >>> empty = an.fit(an.Graph("min, wind, moth"), an.datasets.moth())
    >>> an.likelihood_ratio_test(empty, fit).df
    2
    """

    statistic: float
    df: int
    p_value: float


def likelihood_ratio_test(smaller: Fit | ChainFit, larger: Fit | ChainFit) -> LikelihoodRatioTest:
    """Test a fitted model against a larger one that contains it.

    The smaller must have every conditional independence of the larger; its graph need not be a subgraph.
    Both must be fits to the same data. The saturated model is not needed, so p may exceed n.

    Parameters
    ----------
    smaller, larger : Fit or ChainFit

    Returns
    -------
    LikelihoodRatioTest
        Its `statistic`, `df` and `p_value`.

    See Also
    --------
    fit : Its `bic` compares models that are not nested.

    Examples
    --------
    >>> import ancestral as an
    >>> smaller = an.fit(an.Graph("min -> wind, wind -> moth"), an.datasets.moth())
    >>> larger = an.fit(an.Graph("min -- wind, wind -- moth, min -- moth"), an.datasets.moth())
    >>> an.likelihood_ratio_test(smaller, larger).df
    1
    """
    for given in smaller, larger:
        if not isinstance(given, Fit | ChainFit):
            raise DataError(f"expected the result of fit() or fit_chain_graph(), not {type(given).__name__}")
        if not given.converged:
            raise DataError(
                "a fit that has not converged cannot be tested; refit it with more max_iterations"
            )
    if odd := {*smaller.graph.nodes} ^ {*larger.graph.nodes}:
        raise DataError(
            f"the fits are to different data: only one has {listing(sorted(odd, key=str))}; "
            "add isolated vertices with Graph(..., nodes=)"
        )
    are_alike = isinstance(smaller, RegimeFit) == isinstance(larger, RegimeFit)
    if not (are_alike and smaller._sample.matches(larger._sample)):
        raise DataError("the fits are to different data; fit both graphs to the same rows, in the same units")
    df = larger.dimension - smaller.dimension
    if df < 0:
        raise GraphError(
            "the first model has more edges, so it is not nested in the second; give the smaller first"
        )
    _check_nested(smaller.graph, larger.graph)
    statistic = times_rows(smaller._objective - larger._objective, smaller.n) if df else 0.0
    return LikelihoodRatioTest(statistic, df, chi_square_tail(statistic, df))


def _check_nested(smaller: Graph, larger: Graph) -> None:
    if _stated(smaller) <= _stated(larger):
        return
    separated = smaller.m_separated if smaller.is_ancestral() else partial(chain_separated, smaller)
    for x, others, given in _defining_independences(larger):
        if others and not separated(x, others, given):
            y = next(y for y in larger.nodes if y in others and not separated(x, {y}, given))
            condition = listing(v for v in larger.nodes if v in given) or "nothing"
            raise GraphError(
                f"the models are not nested: the larger has {x!r} independent of {y!r} given {condition}, "
                "and the smaller does not; compare their BIC instead"
            )


def _stated(graph: Graph) -> set[object]:
    return {edge if edge[1] == "->" else (edge[1], frozenset(edge[::2])) for edge in graph.edges}


def _defining_independences(graph: Graph) -> Iterator[tuple[Label, Set[Label], Set[Label]]]:
    """Statements that imply the pairwise Markov property of a MAG or a chain graph, and so the global one.

    Given its parents and neighbors, a vertex is independent of whatever lies below neither it nor a spouse.
    That leaves the pairs in which each lies below a spouse of the other.
    """
    everything, later = frozenset(graph.nodes), {}
    for x in graph.nodes:
        later[x] = graph.descendants(graph.spouses(x))
        boundary = graph.parents(x) | graph.neighbors(x)
        yield x, everything - _below(graph, x) - later[x] - boundary - {x}, boundary
        for y in later[x] - graph.adjacent(x):
            if y != x and x in later.get(y, ()):
                yield x, {y}, graph.anterior([x, y]) - {x, y}


def _below(graph: Graph, x: Label) -> frozenset[Label]:
    """The vertices that have `x` among their anteriors, and are not among its own."""
    reached = graph.descendants(x)
    while new := graph.neighbors(reached) - reached:
        reached |= graph.descendants(new)
    return reached - graph.anterior(x)
