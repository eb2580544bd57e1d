"""The entry point for fits."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral
from typing import Any, Unpack

from ..errors import DataError, listing
from ..graphs.core import kind_of
from ..graphs.graph import Graph
from ..graphs.origin import preparation_of
from ..labels import Label
from ..preparation.options import SharedOptions
from ..preparation.prepare import prepare_for
from ..results.result import Result
from .fitting import Fit
from .layout import as_mag, given_nominal
from .regime_fit import RegimeFit
from .regimes import regimes_for
from .sample import MOST_SWEEPS, Sample


def fit(
    graph: Graph | Result,
    data: Any = None,
    *,
    regimes: Any = None,
    targets: Mapping[Any, Any] | None = None,
    max_iterations: int = MOST_SWEEPS,
    threads: int | None = None,
    progress: bool | None = None,
    **shared: Unpack[SharedOptions],
) -> Fit:
    """Fit a Gaussian graphical model by maximum likelihood.

    The model is linear, with Gaussian errors. Tests and intervals take the graph as given, so they are too
    kind to a graph that was learned from the same rows.

    Parameters
    ----------
    graph : Graph or result of a learner
        Any MAG, so also a DAG, an undirected graph or a covariance graph. A PAG or a CPDAG is fitted through
        one of its members, and a graph with latent or selected vertices through its `to_mag()`. If that has
        more parameters, as the MAG of a factor model does, the fit indices are NaN.
    data : array, frame, Prepared or Covariance
        Matched to the graph by label. Other columns are not used. There may be more variables than rows, if
        the graph is sparse enough for the estimate to exist. For a result, the default is its own data.
    regimes, targets : optional
        For rows that were pooled from experiments, as in `search`; by default those with which the graph was
        learned. Every regime's targets must be given, or have been learned.
    max_iterations : int, default 100,000
        The most sweeps over any one district. A fit that needs more warns, and has ``converged=False``.
    threads : int, optional
        By default one for each processor.
    progress : bool, optional
        Whether to show a bar; by default on a terminal or in a notebook.
    **shared
        The options of `prepare`. By default the data are treated as the graph's learner treated them; for a
        graph that you drew, rows and columns are taken as they are, and every observed cell is used.

    Returns
    -------
    Fit
        The estimates, the test of the model, and fit indices.

    See Also
    --------
    likelihood_ratio_test : Compares two fits.
    fit_chain_graph : For arrows into undirected edges.
    effect : The total effect of one variable on another.

    Examples
    --------
    >>> import ancestral as an
    >>> edges = "max -> min, cloud -> min, min -> wind, cloud -> rain, cloud -> moth, wind <-> moth"
    >>> result = an.fit(an.Graph(edges), an.datasets.moth())
    >>> round(result.deviance, 3), result.df
    (6.622, 9)
    """
    if not isinstance(max_iterations, Integral) or not 1 <= max_iterations < 2**63:
        raise DataError(f"max_iterations must be a positive whole number, not {max_iterations!r}")
    if isinstance(graph, Result):
        graph, data = graph.graph, graph.data if data is None else data
    mag = as_mag(graph)
    if data is None:
        raise DataError("a graph needs data to be fitted to; pass them, or pass a learner's result instead")
    notes: tuple[str, ...] = ()
    if kind_of(graph).is_class:
        notes = (
            f"The estimates are those of one member of the {graph.kind.upper()}. Every member has the same "
            "deviance and BIC.",
        )
    elif mag is not graph:
        notes = ("The graph has latent or selected vertices, so its MAG on the others was fitted.",)
    if factors := _factors(graph, mag):
        notes += (
            f"The MAG has more parameters than the model with the latent {listing(factors)}, so its fit "
            "tests only that model's independences, and there are no fit indices. Test a factor model with a "
            "package for structural equations.",
        )
    data, pooled = regimes_for(graph, data, regimes, targets)
    if preparation_of(graph)[0] is not None:
        data, shared = prepare_for(graph, data, threads=threads, **shared), SharedOptions()
        mag = given_nominal(mag, data.nominal)
    mag, sample = Sample.for_graph(graph, mag, data, threads, **shared)
    if pooled is None:
        fitted = Fit(mag, sample, notes, most_sweeps=max_iterations, progress=progress)
    else:
        fitted = RegimeFit(mag, sample, pooled, notes, most_sweeps=max_iterations)
    fitted._is_looser = bool(factors)
    return fitted


def _factors(graph: Graph, mag: Graph) -> list[Label]:
    """The latent vertices with many edges, if they constrain the correlations in ways that the MAG cannot."""
    degrees = {label: len(graph.adjacent(label)) for label in graph.nodes if label in graph.latent}
    # The two edges of a confounder of one pair make one parameter.
    parameters = graph.edge_count - [*degrees.values()].count(2)
    return [label for label, degree in degrees.items() if degree > 3] if parameters < mag.edge_count else []
