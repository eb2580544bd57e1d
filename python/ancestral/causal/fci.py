"""FCI and RFCI: a PAG from tests of independence."""

from __future__ import annotations

import math
from dataclasses import replace
from numbers import Integral
from typing import Any, Literal, Unpack

from ..errors import DataError, listing
from ..options import check_probability, checked_count
from ..preparation.options import LearnerOptions, Options
from ..preparation.prepare import enter
from ..results.result import repeatable
from ..runtime import Job
from .fci_runs import Learned, ResampledGraphs, Settings, discover
from .knowledge import Knowledge
from .pag_result import PagResult

_COLLIDERS = ("majority", "conservative", "first")
# On a sample, the Possible-D-SEP stage tries the subsets of at most this many variables for each edge.
_CANDIDATES = 8
_EXACT_CANDIDATES = 20


@repeatable
def fci(
    data: Any,
    alpha: float = 0.01,
    knowledge: Knowledge | None = None,
    *,
    colliders: str = "majority",
    max_order: int | None = None,
    max_candidates: int | Literal["auto"] | None = "auto",
    selection: bool = True,
    budget: float = 1,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
    **shared: Unpack[LearnerOptions],
) -> PagResult:
    """The FCI algorithm: a PAG from tests, allowing for hidden variables and selection.

    With an `Oracle` the graph is exactly ``to_pag()``. On a sample the tests can contradict each other, and
    the graph is the legal PAG nearest to them. It is assumed that there is no feedback, and that every
    dependence is strong enough to be seen. Weak ones that are missed give wrong marks, above all false
    ``<->`` edges; for Gaussian data `search` is more accurate, and says how sure each edge is.

    Parameters
    ----------
    data : array, frame, Covariance, Oracle or Prepared
        A row for each observation.
    alpha : float, default 0.01
        The level of each test. Lower gives fewer edges.
    knowledge : Knowledge, optional
        What is known beforehand. It overrules the data.
    colliders : {"majority", "conservative", "first"}, default "majority"
        How the sets that separate a and c decide whether b is a collider between them: by most of them, only
        if all agree, or by the first one found.
    max_order : int, optional
        The size of the largest conditioning set.
    max_candidates : int, "auto" or None, default "auto"
        The Possible-D-SEP stage tests each edge given the subsets of at most this many variables, the nearest
        first. None is no bound. ``"auto"`` is 8 for a sample, 20 for an exact matrix, and no bound for an
        `Oracle`.
    selection : bool, default True
        Whether the rows may have been selected, so that undirected edges can be inferred.
    budget : float, default 1
        The work allowed, as a multiple of the default. ``math.inf`` sets no limit. The notes say where it
        bound.
    seed : int, default 0
        For the resamples behind the result's ``effect``. The graph does not depend on it.
    threads : int, optional
        By default one for each processor.
    progress : bool, optional
        Whether to show a bar; by default on a terminal or in a notebook.
    **shared
        The options of `prepare`.

    Returns
    -------
    PagResult

    See Also
    --------
    rfci : Fewer tests.
    search : A PAG from the likelihood.

    Examples
    --------
    >>> import ancestral as an
    >>> truth = an.Graph("a -> b, u -> b, u -> c, d -> c", latent="u")
    >>> an.fci(an.Oracle(truth)).graph
    Graph('a o-> b, b <-> c, d o-> c', kind='pag')
    """
    is_automatic = isinstance(max_candidates, str) and max_candidates == "auto"
    most = (
        _CANDIDATES
        if is_automatic
        else checked_count('max_candidates, unless "auto" or None,', max_candidates)
    )
    settings = Settings("FCI", alpha, colliders, checked_count("max_order", max_order), bool(selection), most)
    options = Options(**shared)
    job = Job((), threads, progress, budget=budget)
    return _learn(data, options, knowledge, settings, seed, job, widens_if_exact=is_automatic)


@repeatable
def rfci(
    data: Any,
    alpha: float = 0.01,
    knowledge: Knowledge | None = None,
    *,
    colliders: str = "majority",
    max_order: int | None = None,
    selection: bool = True,
    budget: float = 1,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
    **shared: Unpack[LearnerOptions],
) -> PagResult:
    """The RFCI algorithm: `fci` with a few local checks in place of its Possible-D-SEP stage.

    With an `Oracle` every mark is true, but rarely an edge stays that `fci` would remove. On a sample the
    graph is the legal PAG nearest to the tests. The assumptions are those of `fci`.

    Parameters
    ----------
    data : array, frame, Covariance, Oracle or Prepared
        A row for each observation.
    alpha : float, default 0.01
        The level of each test. Lower gives fewer edges.
    knowledge : Knowledge, optional
        What is known beforehand. It overrules the data.
    colliders, max_order, selection, budget, seed, threads, progress
        As for `fci`.
    **shared
        The options of `prepare`.

    Returns
    -------
    PagResult

    See Also
    --------
    fci : The complete algorithm.

    Examples
    --------
    >>> import ancestral as an
    >>> an.rfci(an.Oracle(an.Graph("a -> c, b -> c, c -> d"))).graph
    Graph('a o-> c, b o-> c, c -> d', kind='pag')
    """
    settings = Settings("RFCI", alpha, colliders, checked_count("max_order", max_order), bool(selection))
    options = Options(**shared)
    return _learn(data, options, knowledge, settings, seed, Job((), threads, progress, budget=budget))


def _learn(
    data: Any,
    options: Options,
    knowledge: Knowledge | None,
    settings: Settings,
    seed: int,
    job: Job,
    *,
    widens_if_exact: bool = False,
) -> PagResult:
    check_probability("alpha", settings.alpha)
    if not (isinstance(settings.colliders, str) and settings.colliders in _COLLIDERS):
        raise DataError(f"colliders must be one of {listing(_COLLIDERS)}, not {settings.colliders!r}")
    if not isinstance(seed, Integral):
        raise DataError(f"seed must be a whole number, not {seed!r}")
    with job:
        prepared = enter(data, options, job)
        is_exact = math.isinf(prepared.n)
        if is_exact and widens_if_exact:
            settings = replace(settings, max_candidates=None if prepared.oracle else _EXACT_CANDIDATES)
        found = discover(prepared, knowledge, settings, job)
    plausible = None
    if not is_exact:
        learned = Learned.of(prepared, found)
        plausible = ResampledGraphs.of_run(learned, knowledge, settings, int(seed) % 2**64, job)
    return PagResult(prepared, found, settings, knowledge, plausible)
