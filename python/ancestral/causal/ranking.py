"""The equivalence classes that a search found, and what they have in common."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import DataError
from ..graphs.core import edge_arrays, from_arrays
from ..graphs.graph import Graph
from ..graphs.kinds import Kind
from ..graphs.marks import ARROW, CIRCLE, TAIL
from ..graphs.text import format_edges
from ..labels import Label
from ..models.effects.readings import in_order
from ..models.fitting import Fit
from ..models.layout import given_nominal
from ..models.regime_fit import RegimeFit
from ..models.regimes import Regimes
from ..models.sample import Sample
from ..preparation.prepared import Prepared
from ..preparation.variables import Variables
from .knowledge import Pair

# What a model passes on from its fit.
_FIGURES = ("n", "dimension", "df", "deviance", "p_value", "log_likelihood", "bic", "aic", "converged")
# Sums of weights are off by less than this.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class SearchedData:
    """The data of one search, and the vertices of its models."""

    prepared: Prepared
    variables: Variables
    regimes: Regimes | None
    threads: int | None

    @cached_property
    def labels(self) -> tuple[Label, ...]:
        """Those of the core's vertices: the variables, and then any regimes."""
        return (*self.variables.labels, *(self.regimes.labels(self.variables.names) if self.regimes else ()))

    def without_regimes(self, graph: Graph) -> Graph:
        return graph if self.regimes is None else graph.subgraph(self.variables.labels)

    def regimes_in(self, mag: Graph) -> Regimes | None:
        """The regimes, with the variables that each one's vertex is joined to in this MAG on `labels`."""
        vertices = self.labels[len(self.variables.labels) :]
        return self.regimes and replace(
            self.regimes, reached=tuple((*in_order(mag.adjacent(v)),) for v in vertices)
        )

    @cached_property
    def sample(self) -> Sample:
        if self.variables.labels and {*self.variables.labels} <= {*self.prepared.nominal}:
            raise DataError("a Gaussian fit needs numeric variables, and all of these are nominal")
        return Sample.of(self.prepared, self.prepared.numeric.variables.labels, self.threads)

    def __getstate__(self) -> dict[str, Any]:
        """A pickled `Sample` can fit nothing new, so it is made again."""
        return {name: value for name, value in vars(self).items() if name != "sample"}


class RankedModel:
    """An equivalence class among the `models` of a `search`.

    It also has the figures of its `fit`: ``deviance``, ``df``, ``p_value``, ``bic``, ``aic``,
    ``log_likelihood``, ``dimension``, ``n`` and ``converged``.

    Attributes
    ----------
    mag : Graph
        One member, which agrees with the knowledge. Constant and duplicate columns are not in it.
    weight : float
        The share of the draws, from all chains, that fall in this class. With ``penalty=`` it is the
        posterior probability among the models listed, which is proportional to exp(-`distance` / 2).
    distance : float
        Twice the log of the greatest weight over this one. With ``penalty=1`` that is a difference in BIC.

    See Also
    --------
    SearchResult : Holds them.

    Examples
    --------
    >>> import ancestral as an
    >>> best, second = an.search(an.datasets.moth(), penalty=1).models[:2]
    >>> best.distance, best.bic < second.bic
    (0.0, True)
    """

    def __init__(self, data: SearchedData, mag: Graph, marked: Graph, weight: float, distance: float) -> None:
        """Both graphs are on ``data.labels``."""
        self._data, self._whole_mag, self._marked = data, mag, marked
        self.mag, self.weight, self.distance = data.without_regimes(mag), weight, distance

    @cached_property
    def graph(self) -> Graph:
        """The PAG, or with ``hidden=False`` the CPDAG, on all the columns."""
        return self._data.variables.graph(
            self._marked.kind, *edge_arrays(self._data.without_regimes(self._marked))
        )[0]

    @cached_property
    def fit(self) -> Fit:
        """The fit of the numeric variables of `mag`, given any nominal ones."""
        sample, regimes = self._data.sample, self._data.regimes_in(self._whole_mag)
        mag = given_nominal(self.mag, self._data.prepared.nominal)
        mag = mag if mag.nodes == sample.names else mag.subgraph(sample.names)
        return Fit(mag, sample) if regimes is None else RegimeFit(mag, sample, regimes)

    @cached_property
    def _why_unfit(self) -> str | None:
        """A class is an answer even if it has no Gaussian estimate."""
        try:
            _ = self.fit
        except DataError as error:
            return str(error)
        return None

    def __getattr__(self, name: str) -> Any:
        if name not in _FIGURES:
            raise AttributeError(f"a model has no attribute {name!r}")
        return getattr(self.fit, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *_FIGURES]

    def __repr__(self) -> str:
        bic = "" if self._why_unfit else f"BIC {self.bic:,.3f}, "
        return f"<{bic}weight {self.weight:.3f}: {self.graph!r}>"


class SharedFeatures:
    """What some models agree on; the result of `SearchResult.shared`.

    Attributes
    ----------
    models : tuple of RankedModel
        The models compared.
    support : float
        The share of their weight that a feature needs. With 1, every model has it.
    graph : Graph
        The shared edges, with a circle where no mark is shared; among CPDAGs, ``--`` where no direction is.
        It need not be a legal PAG.
    uncertain : tuple of pairs
        The pairs on which the models agree neither that an edge joins them nor that none does.

    See Also
    --------
    SearchResult.shared : Makes one.

    Examples
    --------
    >>> import ancestral as an
    >>> shared = an.search(an.datasets.moth(), penalty=1).shared(within=2)
    >>> "moth" in shared.graph.adjacent("wind")
    True
    """

    def __init__(self, models: Sequence[RankedModel], support: float = 1.0) -> None:
        self.models, self.support = tuple(models), support
        weights = np.array([model.weight if support < 1 else 1.0 for model in models])
        self._weights = weights / weights.sum()
        nodes, kind = models[0].graph.nodes, models[0].graph.kind
        edges = [edge_arrays(model.graph) for model in models]
        a, b, at_a, at_b = map(np.concatenate, zip(*edges, strict=True))
        edge_weights = np.repeat(self._weights, [model.graph.edge_count for model in models])
        keys, pair = np.unique(a * len(nodes) + b, return_inverse=True)
        first, second = np.divmod(keys, len(nodes))

        joined = np.bincount(pair, edge_weights, len(keys))
        is_shared = joined >= support - _ROUNDING
        marks = np.full((2, len(keys)), TAIL if kind == Kind.CPDAG else CIRCLE, np.uint8)
        for end, at in enumerate((at_a, at_b)):
            for mark in TAIL, ARROW:
                weight = np.bincount(pair, edge_weights * (at == mark), len(keys))
                marks[end, weight >= support - _ROUNDING] = mark
        at_first, at_second = marks[:, is_shared]
        self.graph = from_arrays(nodes, first[is_shared], second[is_shared], at_first, at_second, kind)
        is_uncertain = ~is_shared & (joined > 1 - support + _ROUNDING)
        uncertain = zip(first[is_uncertain], second[is_uncertain], strict=True)
        self.uncertain = tuple((nodes[i], nodes[j]) for i, j in uncertain)

    @cached_property
    def ancestors(self) -> frozenset[Pair]:
        """The pairs (a, b) for which the models agree that a is an ancestor of b in every member."""
        return self._agreed(model.graph.ancestral_facts().ancestors for model in self.models)

    @cached_property
    def non_ancestors(self) -> frozenset[Pair]:
        """The pairs (a, b) for which the models agree that a is an ancestor of b in no member."""
        return self._agreed(model.graph.ancestral_facts().non_ancestors for model in self.models)

    def _agreed(self, facts: Iterable[Iterable[Pair]]) -> frozenset[Pair]:
        totals: defaultdict[Pair, float] = defaultdict(float)
        for pairs, weight in zip(facts, self._weights.tolist(), strict=True):
            for pair in pairs:
                totals[pair] += weight
        return frozenset(pair for pair, total in totals.items() if total >= self.support - _ROUNDING)

    def __repr__(self) -> str:
        edges = self.graph.edges
        shown = ", ".join(format_edges(edges)) if 0 < len(edges) <= 20 else f"{len(edges):,} edges"
        return f"<{len(self.models)} models share {shown}; {len(self.uncertain):,} more pairs are uncertain>"
