"""FCI and RFCI: a PAG from tests of independence."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from .. import _core
from ..errors import DataError, listing
from ..labels import Label
from ..options import check_probability, checked_count
from ..preparation.options import Options
from ..preparation.prepare import enter
from ..runtime import Job
from .knowledge import Knowledge, native_knowledge
from .pag_result import PagResult

_COLLIDERS = ("majority", "conservative", "first")
# On a sample, the Possible-D-SEP stage tries the subsets of at most this many variables for each edge.
_CANDIDATES = 8
_EXACT_CANDIDATES = 20


@dataclass(frozen=True)
class _Settings:
    method: str
    alpha: float
    colliders: str
    max_order: int | None
    selection: bool
    max_candidates: int | None = None


def fci(
    data: Any,
    alpha: float = 0.01,
    knowledge: Knowledge | None = None,
    *,
    colliders: str = "majority",
    max_order: int | None = None,
    max_candidates: int | Literal["auto"] | None = "auto",
    selection: bool = True,
    test: str | Callable[..., Any] | None = None,
    missing: str | None = None,
    covariates: Any = None,
    factors: int | str | None = None,
    groups: Any = None,
    rows: str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> PagResult:
    """The FCI algorithm: a PAG from tests, allowing for hidden variables and selection.

    With an `Oracle` the graph is exactly ``to_pag()``. On a sample it may have marks that no MAG has, and
    the result says so; `search` always gives a PAG, and is usually more accurate for Gaussian data.

    Parameters
    ----------
    data
        An array or frame with a row for each observation, a `Covariance` or an `Oracle`.
    alpha
        The level of each test. Lower gives fewer edges.
    knowledge
        What is known beforehand. It overrules the data.
    colliders
        How the sets that separate a and c decide whether b is a collider between them: by the
        ``"majority"`` of them, only if all agree (``"conservative"``), or by the ``"first"`` one found.
    max_order
        The size of the largest conditioning set.
    max_candidates
        The Possible-D-SEP stage tests each edge given the subsets of at most this many variables, the
        nearest first. None is no bound. ``"auto"`` is 8 for a sample, 20 for an exact matrix, and no
        bound for an `Oracle`.
    selection
        Whether the rows may have been selected, so that undirected edges can be inferred.
    test, missing, covariates, factors, groups, rows, threads, progress
        As for `prepare` and `skeleton`.

    Examples
    --------
    >>> import ancestral as an
    >>> truth = an.Graph("a -> b, u -> b, u -> c, d -> c", latent="u")
    >>> fci(an.Oracle(truth)).graph
    Graph('a o-> b, b <-> c, d o-> c', kind='pag')
    """
    automatic = isinstance(max_candidates, str) and max_candidates == "auto"
    most = (
        _CANDIDATES if automatic else checked_count('max_candidates, unless "auto" or None,', max_candidates)
    )
    settings = _Settings(
        "FCI", alpha, colliders, checked_count("max_order", max_order), bool(selection), most
    )
    options = Options(test, missing, covariates, factors, groups, rows)
    return _discover(data, knowledge, settings, automatic, Job((), threads, progress), options)


def rfci(
    data: Any,
    alpha: float = 0.01,
    knowledge: Knowledge | None = None,
    *,
    colliders: str = "majority",
    max_order: int | None = None,
    selection: bool = True,
    test: str | Callable[..., Any] | None = None,
    missing: str | None = None,
    covariates: Any = None,
    factors: int | str | None = None,
    groups: Any = None,
    rows: str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> PagResult:
    """The RFCI algorithm: `fci` with a few local checks in place of its Possible-D-SEP stage.

    With an `Oracle` every mark is true, but rarely an edge stays that `fci` would remove. The parameters are
    those of `fci`.

    Examples
    --------
    >>> import ancestral as an
    >>> rfci(an.Oracle(an.Graph("a -> c, b -> c, c -> d"))).graph
    Graph('a o-> c, b o-> c, c -> d', kind='pag')
    """
    settings = _Settings("RFCI", alpha, colliders, checked_count("max_order", max_order), bool(selection))
    options = Options(test, missing, covariates, factors, groups, rows)
    return _discover(data, knowledge, settings, False, Job((), threads, progress), options)


def _discover(
    data: Any,
    knowledge: Knowledge | None,
    settings: _Settings,
    automatic: bool,
    job: Job,
    options: Options,
) -> PagResult:
    check_probability("alpha", settings.alpha)
    if not (isinstance(settings.colliders, str) and settings.colliders in _COLLIDERS):
        raise DataError(f"colliders must be one of {listing(_COLLIDERS)}, not {settings.colliders!r}")
    with job:
        problem = enter(data, options, job)
        labels = problem.variables.labels
        oracle = None if problem.oracle is None else problem.oracle._numbered(labels)
        if automatic and math.isinf(problem.n):
            settings = replace(settings, max_candidates=None if oracle else _EXACT_CANDIDATES)
        known = native_knowledge(knowledge, labels, problem.variables.names)
        found = _core.fci.discover(problem.test, known, settings, problem.correlations, oracle, job)
    informed = knowledge is not None and bool(knowledge.tiers or knowledge.causes or knowledge.not_causes)
    method = f"{settings.method} at alpha {settings.alpha:g}"
    return PagResult(problem, found, method, [*_notes(found, settings, labels)], informed)


def _notes(found: _core.fci.Discovery, settings: _Settings, labels: tuple[Label, ...]) -> Iterator[str]:
    if (last := found["cut_short"]) is not None:
        reason = "at max_order" if last == settings.max_order else "for lack of rows"
        yield f"Tests stopped after order {last}, {reason}."
    if bounded := found["bounded"]:
        yield (
            f"The Possible-D-SEP stage reached its bound of {settings.max_candidates} candidates on "
            f"{bounded:,} of the edges; max_candidates= raises it."
        )
    if unmet := [(labels[a], labels[b]) for a, b in found["unmet"]]:
        yield f"The data leave no path for these known causes: {listing(unmet)}."
