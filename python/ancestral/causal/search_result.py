"""What `search` returns."""

from __future__ import annotations

import math
from collections.abc import Iterator
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .. import _core
from ..errors import DataError, listing, warned
from ..graphs.core import edge_arrays, from_core, to_core
from ..graphs.graph import Graph
from ..graphs.kinds import Kind
from ..graphs.text import format_edges
from ..models.effects import PlausibleGraph, remember_plausible
from ..models.fitting import Fit
from ..models.goodness import chi_square_tail
from ..preparation.prepared import Prepared
from ..preparation.variables import Variables
from ..results.evidence import Evidence
from .effect_result import CausalResult, ListedGraphs
from .knowledge import Knowledge
from .ranking import RankedModel, SearchedData, SharedFeatures

if TYPE_CHECKING:
    import pandas as pd

    from .._core.calculus import NativeGraph

# Models this close to the best are as good as tied with it, and this far from it are ruled out (Kass and
# Raftery 1995).
_CLOSE, _DECISIVE = 2.0, 10.0
# The support from which the summary counts an edge as sure, and from which `shared` takes a feature.
_SURE, _SHARED = 0.9, 0.95
_REJECTED = 0.01
_MOST_NAMED = 5


class Findings(NamedTuple):
    """What a search found on the vertices of `variables`. The `evidence` is for the edges of the answer."""

    variables: Variables
    found: _core.search.Found
    evidence: Evidence
    knowledge: Knowledge
    is_sampled: bool
    knowledge_cost: float
    completed: float | None

    @classmethod
    def of(cls, variables: Variables, found: _core.search.Found, knowledge: Knowledge) -> Findings:
        evidence = {
            "support": np.array(found.support),
            "adjacency": np.array(found.adjacency),
            "partial_correlation": np.array(found.partial_correlations),
            "score": np.array(found.edge_scores),
        }
        is_sampled = found.distances is None
        return cls(variables, found, evidence, knowledge, is_sampled, found.knowledge_cost, found.completed)


class SearchResult(CausalResult):
    """The outcome of `search`.

    Its `table` has these columns for each edge:

    ``support``
        The share of the draws whose class has the edge with these very marks.
    ``adjacency``
        The share that join the pair, with any marks. If it is high and ``support`` is low, the dependence is
        sure and its direction is not.
    ``partial_correlation``
        Of its ends, given their other parents in the fitted MAG.
    ``score``
        The rise in the penalized BIC if that edge alone is dropped from the fitted MAG.

    Attributes
    ----------
    graph : Graph
        A PAG, or with ``hidden=False`` a CPDAG.
    models : list of RankedModel
        Distinct classes: that of `graph`, then the others by falling ``weight``.
    draws : tuple of (Graph, float)
        The MAGs that all the chains drew, with weights that sum to 1.
    fit : Fit
        The fit of a MAG in the class of `graph`.
    knowledge : Knowledge
        What the search took as given.
    penalty : float
        The multiple of the BIC's penalty in ``score``.

    See Also
    --------
    search : Makes one.

    Examples
    --------
    >>> import ancestral as an
    >>> found = an.search(an.Model.random(an.Graph("a -> c, b -> c"), seed=1).sample(2000, seed=1))
    >>> found.graph, found.table().adjacency.tolist()
    (Graph('a o-> c, b o-> c', kind='pag'), [1.0, 1.0])
    """

    def __init__(
        self, data: SearchedData, findings: Findings, *, kind: Kind, penalty: float, listed: int | None
    ) -> None:
        self.penalty, self._is_sampled = penalty, findings.is_sampled
        variables, found, knowledge = findings.variables, findings.found, findings.knowledge

        def model(native: tuple[NativeGraph, NativeGraph, float], distance: float) -> RankedModel:
            mag, marked, weight = native
            graphs = from_core(variables.labels, mag, Kind.MAG), from_core(variables.labels, marked, kind)
            return RankedModel(data, *graphs, weight, distance)

        draws = [model(draw, math.nan) for draw in found.draws]
        self.draws = tuple((draw.mag, draw.weight) for draw in draws)
        if found.distances is None:
            distances, self._reach = _distances([weight for _, _, weight in found.classes]), math.inf
        else:
            distances, self._reach = found.distances
        self._classes = list(map(model, found.classes, distances))
        # The draws of the plain search also hold the ends of its chains.
        self._pooled = self._classes if found.distances is None else draws
        self.models = self._classes[:listed]
        self.fit = self.models[0].fit

        marked = self.models[0]._marked
        graph, ordered = variables.graph(kind, *edge_arrays(marked), findings.evidence)
        notes = [
            *data.prepared.notes,
            *self.fit.notes,
            *_knowledge_notes(marked, findings),
            *_limit_notes(data.prepared, self.fit, findings),
        ]
        super().__init__(graph, ordered, data.prepared, dict.fromkeys(notes), knowledge)
        if math.isfinite(self.n):
            plausible = [PlausibleGraph(marked, self.models[0].mag, 0)]
            plausible += [PlausibleGraph(m._marked, m.mag, m.weight, self._is_sampled) for m in draws]
            remember_plausible(self.graph, knowledge, ListedGraphs(plausible))

    @property
    def bic(self) -> float:
        """The plain BIC of `fit`."""
        return self.fit.bic

    def model_table(self) -> pd.DataFrame:
        """A row for each of `models`.

        Returns
        -------
        pandas.DataFrame
            Each model's figures, and the edges that it ``has`` or ``lacks`` beside `graph`.

        Examples
        --------
        >>> import ancestral as an
        >>> len(an.search(an.datasets.moth(), penalty=1, models=4).model_table())
        4
        """
        import pandas as pd

        def beyond(graph: Graph, other: Graph) -> str:
            common = {*other.edges}
            return ", ".join(format_edges(edge for edge in graph.edges if edge not in common))

        figures = "dimension", "deviance", "p_value", "bic", "distance", "weight"
        return pd.DataFrame(
            {name: getattr(model, name) for name in figures}
            | {"has": beyond(model.graph, self.graph), "lacks": beyond(self.graph, model.graph)}
            for model in self.models
        )

    def shared(self, within: float | None = None, *, support: float | None = None) -> SharedFeatures:
        """The edges, marks and ancestors that the plausible models agree on. Read only these causally.

        By default a feature needs 95% of the draws of all chains. With ``penalty=``, it needs every model
        within 2 of the best, provided that `models` reaches so far.

        Parameters
        ----------
        within : float, optional
            Take the features of all the models within this ``distance`` of the best. It warns if `models` was
            cut off before that distance.
        support : float, optional
            Take the features that have at least this share of the draws; over 0.5 and at most 1.

        Returns
        -------
        SharedFeatures

        Examples
        --------
        >>> import ancestral as an
        >>> found = an.search(an.Model.random(an.Graph("a -> c, b -> c"), seed=1).sample(2000, seed=1))
        >>> found.shared(support=0.8).graph
        Graph('a o-> c, b o-> c', kind='pag')
        """
        if within is not None and support is not None:
            raise DataError("give within or support, not both")
        if within is None and support is None and not self._is_sampled and self._reach >= _CLOSE:
            within = _CLOSE
        if within is None:
            support = _SHARED if support is None else support
            if not (isinstance(support, Real) and 0.5 < support <= 1):
                raise DataError(f"support must be a number over 0.5 and at most 1, not {support!r}")
            return SharedFeatures([model for model in self._pooled if model.weight > 0], support)
        if not (isinstance(within, Real) and within >= 0):
            raise DataError(f"within must be a number from 0 up, not {within!r}")
        if within > self._reach:
            warned(
                f"The models that were kept reach a distance of only {self._reach:.3g}, so others within "
                f"{within:g} may lack these features; search again with a larger models=."
            )
        return SharedFeatures([model for model in self._classes if model.distance <= within])

    def _findings(self) -> list[str]:
        if not self._is_sampled:
            method = f"BIC search with penalty {self.penalty:.3g}"
        elif self.graph.kind == Kind.CPDAG:
            method = f"Consensus of {len(self.draws)} sampled DAGs"
        else:
            method = f"Consensus of {len(self.draws)} sampled DAGs with hidden variables"
        lines = [f"{method}: {self._edge_count()}, BIC {self.bic:,.3f}"]
        lines += self._support_lines()
        if not self._is_sampled:
            within = min(_CLOSE, self._reach)
            close = sum(model.distance <= within for model in self.models) - 1
            lines.append(f"Other classes that score within {within:.2g} of it: {close}")
        if (p_value := _corrected_p_value(self.fit)) < _REJECTED:
            lines.append(
                f"The data reject this model (deviance {self.fit.deviance:,.1f} on {self.fit.df:,} df, "
                f"p = {p_value:.2g}): it lacks some dependence, so a missing edge does not show independence"
            )
        return lines

    def _support_lines(self) -> list[str]:
        """How many edges are sure, and which have the most support and the least."""
        support, adjacency = self._evidence["support"], self._evidence["adjacency"]
        if not len(support):
            return []

        def named(indices: list[int]) -> str:
            edges = format_edges(self.graph.edges[i] for i in indices)
            return ", ".join(f"{edge} ({support[i]:.2f})" for edge, i in zip(edges, indices, strict=True))

        lines = [
            f"Edges with support of {_SURE} or more: {np.count_nonzero(support >= _SURE):,}; "
            f"as sure to be there, whatever their marks: {np.count_nonzero(adjacency >= _SURE):,}"
        ]
        order: list[int] = np.argsort(-support, kind="stable").tolist()
        if np.count_nonzero(support >= _SURE) <= _MOST_NAMED:
            lines.append(f"Best supported: {named(order[:_MOST_NAMED])}")
            order = order[_MOST_NAMED:]
        if weakest := [i for i in order[::-1][:_MOST_NAMED] if support[i] < _SURE]:
            lines.append(f"Least supported: {named(weakest)}")
        return lines


def _distances(weights: list[float]) -> list[float]:
    greatest = max(weights)
    return [2 * math.log(greatest / weight) if weight else math.inf for weight in weights]


def _corrected_p_value(fit: Fit) -> float:
    """The p-value of the deviance, scaled to have the right mean if all variables are independent.

    The plain one rejects true models when the variables are more than a few percent of the rows.
    """
    from scipy.special import digamma

    size = len(fit.graph.nodes)
    if not fit.df or math.isinf(fit.n) or fit.n <= size + 1:
        return math.nan
    halves = (fit.n - 1 - np.arange(size)) / 2
    expected = fit.n * float((digamma(halves[0]) - digamma(halves)).sum())
    return chi_square_tail(fit.deviance * math.comb(size, 2) / expected, fit.df)


def _limit_notes(data: Prepared, fit: Fit, findings: Findings) -> Iterator[str]:
    """What the search left out, assumed or cut short."""
    if len(fit.graph.nodes) < len(findings.variables.names):
        yield "The fit and the models' figures are for the distinct, varying, numeric columns."
    if max(map(len, to_core(fit.graph).districts()), default=0) >= _core.search.LARGEST_DISTRICT:
        yield (
            f"A district reached the limit of {_core.search.LARGEST_DISTRICT} variables, so some "
            "confounding may show as other edges; try factors=."
        )
    if nominal := [label for label in findings.variables.labels if label in data.nominal]:
        yield f"Nominal variables were taken as exogenous: {listing(nominal)}."
    if findings.completed is not None:
        yield (
            f"Stopped at the budget of work after {math.floor(100 * findings.completed)}% of the planned "
            "steps; budget=10 allows ten times as much."
        )


def _knowledge_notes(marked: Graph, findings: Findings) -> list[str]:
    """Where the knowledge, and not the data, shaped the graph."""
    notes, knowledge = [], findings.knowledge
    stated = {frozenset(pair) for pair in (*knowledge.causes, *knowledge.adjacent)}
    scored = zip(marked.edges, findings.evidence["score"], strict=True) if stated else ()
    if weak := [edge for edge, score in scored if score < 0 and frozenset(edge[::2]) in stated]:
        named = ", ".join(format_edges(weak[:_MOST_NAMED]))
        more = f" and {len(weak) - _MOST_NAMED:,} more" if len(weak) > _MOST_NAMED else ""
        notes.append(f"The data give little sign of {named}{more}, which the knowledge calls for.")
    if findings.knowledge_cost > _DECISIVE:
        notes.append(
            f"The knowledge bound the search: a graph that breaks it has a penalized BIC lower by "
            f"{findings.knowledge_cost:,.0f}."
        )
    return notes
