"""The search over MAGs by BIC."""

from __future__ import annotations

import math
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from ..errors import DataError, warned
from ..graphs.graph import Graph
from ..graphs.text import format_edges
from ..models.fitting import Fit
from ..models.sample import Sample
from ..options import checked_count
from ..preparation.options import Options
from ..preparation.prepare import enter
from ..preparation.prepared import Prepared
from ..results.result import Result
from ..runtime import Job
from .knowledge import Knowledge, native_knowledge
from .ranking import Context, RankedModel, SharedFeatures

if TYPE_CHECKING:
    import pandas as pd

# An exact covariance is searched as if it came from this many rows.
_EXACT_ROWS = 1e8
# The default score is the plain BIC up to this many variables. Beyond, an edge costs `_MULTIPLICITY` more
# each time their number grows by a factor e, and a circle earns up to `_CAUTION`.
_PLAIN_VARIABLES = 6
_MULTIPLICITY = 3.5
_CAUTION = 0.75
# Models this close to the best are as good as tied with it (Kass and Raftery 1995).
_CLOSE = 2.0


class SearchResult(Result):
    """The outcome of `search`.

    The `score` column of `table()` is the rise in the penalized BIC if that edge alone is dropped from the
    fitted MAG.

    Attributes
    ----------
    graph
        The PAG of the best model.
    models
        The best distinct classes, best first: each has `graph`, `deviance`, `bic`, `weight` and more.
    fit
        The fit of a MAG in the best class.
    penalty, caution
        The settings of the score that was minimized.
    """

    def __init__(
        self, problem: Prepared, context: Context, found: _core.search.Found, penalty: float, caution: float
    ) -> None:
        self.penalty, self.caution, self._reach = penalty, caution, found.reach
        mags = [Graph._from_native(context.sample.names, mag, "mag") for mag in found.mags]
        distances = np.array(found.distances)
        weights = np.exp(-distances / 2) / np.exp(-distances / 2).sum()
        figures = zip(mags, found.objectives, distances.tolist(), weights.tolist(), strict=True)
        self.models = [RankedModel(context, *model) for model in figures]
        self.fit = Fit(mags[0], context.sample)
        notes = [*dict.fromkeys([*problem.notes, *self.fit.notes])]
        if len(mags[0].nodes) < len(problem.variables.names):
            notes.append("The fit and the models' figures are for the distinct, varying columns.")
        if max(map(len, mags[0]._native.districts()), default=0) >= _core.search.LARGEST_DISTRICT:
            notes.append(
                f"A district reached the limit of {_core.search.LARGEST_DISTRICT} variables, so some "
                "confounding may show as other edges; try factors=."
            )
        evidence = {"score": np.array(found.edge_scores)}
        graph, ordered = problem.variables.graph("pag", *self.models[0]._pag._arrays(), evidence)
        super().__init__(graph, ordered, problem, notes)

    @property
    def bic(self) -> float:
        """The plain BIC of the best model."""
        return self.fit.bic

    def model_table(self) -> pd.DataFrame:
        """A row for each of `models`: its figures, and the edges that it `has` or `lacks` beside the best."""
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

    def shared(self, within: float = _CLOSE) -> SharedFeatures:
        """The features common to all models whose score is `within` this distance of the best.

        Only these deserve to be read causally. It warns if `models` was cut off before that distance.
        """
        _check_number("within", within, 0)
        if within > self._reach:
            warned(
                f"The models that were kept reach a distance of only {self._reach:.3g}, so others within "
                f"{within:g} may lack these features; search again with a larger models=."
            )
        return self._shared(within)

    def _shared(self, within: float) -> SharedFeatures:
        return SharedFeatures([model for model in self.models if model.distance <= within])

    def _findings(self) -> list[str]:
        score = f"BIC search with penalty {self.penalty:.3g}" + f" and caution {self.caution:.3g}" * (
            self.caution > 0
        )
        lines = [f"{score}: {self._edge_count()}, BIC {self.bic:,.3f}"]
        within = min(_CLOSE, self._reach)
        if len((close := self._shared(within)).models) == 1:
            return [*lines, f"No other class scores within {within:.2g} of it"]
        same = len({*close.graph.edges} & {*self.graph.edges})
        return [
            *lines,
            f"{len(close.models)} classes score within {within:.2g} of the best. They share "
            f"{len(close.graph.edges):,} adjacencies, {same:,} of them with the marks shown; see .shared()",
        ]


def search(
    data: Any,
    knowledge: Knowledge | None = None,
    seed: int = 0,
    *,
    penalty: float | None = None,
    caution: float | None = None,
    effort: float = 1.0,
    models: int = 30,
    test: str | None = None,
    missing: str | None = None,
    covariates: Any = None,
    factors: int | str | None = None,
    groups: Any = None,
    rows: str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> SearchResult:
    """The PAG of the MAG with the lowest BIC, allowing for hidden variables and selection.

    The search is a heuristic: it anneals over orders of the variables and then over MAGs. It always returns
    a legal PAG, and works with more variables than rows.

    Parameters
    ----------
    data
        An array or frame with a row for each observation, or a `Covariance`.
    knowledge
        What is known beforehand. Only MAGs that agree with it are considered.
    seed
        The result depends on this and the labels, not on the number of threads or the order of columns.
    penalty
        Multiplies the BIC's penalty of ln(n) an edge. The default is 1 for up to six variables and then
        grows, because more pairs give more chances of a false edge. Reported BICs are always plain.
    caution
        Taken off the score for each circle in the PAG, so that of two classes that fit about as well, the
        one that claims less wins. The default is 0 for up to six variables or when `penalty` is given, and
        otherwise up to 0.75. So ``penalty=1`` minimizes the plain BIC.
    effort
        Multiplies the time spent searching.
    models
        How many of the best equivalence classes to keep.
    test, missing, covariates, factors, groups, rows, threads, progress
        As for `prepare` and `skeleton`.

    Examples
    --------
    >>> from ancestral import Model
    >>> truth = Graph("a -> x, x <-> y, b -> y")
    >>> found = search(Model.random(truth).sample(1000))
    >>> found.graph == truth.to_pag()
    True
    """
    _check_number("penalty", penalty, 0.01)
    _check_number("caution", caution, 0)
    _check_number("effort", effort or 0, 0.01)
    if not (kept := checked_count("models", models)):
        raise DataError(f"models must be at least 1, not {models!r}")
    if not isinstance(seed, Integral):
        raise DataError(f"seed must be a whole number, not {seed!r}")
    options = Options(test, missing, covariates, factors, groups, rows)
    with Job((), threads, progress) as job:
        problem = enter(data, options, job).numeric
        job.labels = problem.variables.labels
        labels, correlations = problem.variables.labels, problem.correlations
        assert correlations is not None
        known = native_knowledge(knowledge, labels, problem.variables.names)
        size = _EXACT_ROWS if math.isinf(correlations.rows) else correlations.rows
        penalty, caution = _prior(len(labels), size, penalty, caution)
        settings = (size, penalty * math.log(size), caution, float(effort), kept, int(seed) % 2**64)
        found = _core.search.search(correlations, known, settings, job)
    sample = Sample.of(problem, labels, threads)
    return SearchResult(problem, Context(problem.variables, knowledge, sample), found, penalty, caution)


def _prior(variables: int, rows: float, penalty: float | None, caution: float | None) -> tuple[float, float]:
    """The penalty and the caution. The default penalty is an extended BIC (Chen and Chen 2008)."""
    if penalty is not None:
        return float(penalty), float(caution or 0)
    excess = math.log(max(variables / _PLAIN_VARIABLES, 1))
    caution = min(2 * excess, _CAUTION) if caution is None else float(caution)
    return 1 + _MULTIPLICITY * excess / math.log(rows), caution


def _check_number(name: str, value: object, least: float) -> None:
    if value is not None and not (isinstance(value, Real) and least <= float(value) <= 1e6):
        raise DataError(f"{name} must be a number from {least:g} to a million, not {value!r}")
