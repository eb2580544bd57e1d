"""Learning an equivalence class by its score."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Unpack

from .. import _core
from ..errors import DataError
from ..graphs.kinds import Kind
from ..options import checked_count
from ..preparation.options import Options, SharedOptions
from ..preparation.prepare import enter
from ..runtime import Job
from .knowledge import Knowledge, native_knowledge
from .nominal import nominal_vertices, with_nominal_causes
from .ranking import SearchedData
from .search_result import Findings, SearchResult

# An exact covariance is searched as if it came from this many rows.
_EXACT_ROWS = 1e8
# The default penalty is that of the plain BIC up to this many variables. Beyond, an edge costs
# `_MULTIPLICITY` more each time their number grows by a factor e: an extended BIC (Chen and Chen 2008).
_PLAIN_VARIABLES = 6
_MULTIPLICITY = 3.5
_LISTED = 30


@dataclass(frozen=True)
class Settings:
    """The core's `Settings`."""

    rows: float
    edge_cost: float
    sample: bool
    hidden: bool
    selection: bool
    effort: float
    models: int
    seed: int


def search(
    data: Any,
    knowledge: Knowledge | None = None,
    seed: int = 0,
    *,
    hidden: bool = True,
    penalty: float | None = None,
    effort: float = 1.0,
    budget: float = 1.0,
    models: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    **shared: Unpack[SharedOptions],
) -> SearchResult:
    """Learn a causal graph that allows for hidden variables and selection, with the support for each edge.

    It samples linear DAGs with explicit hidden variables, and returns the legal PAG that agrees best with the
    draws. It assumes linear relations with roughly Gaussian errors, no feedback, and that dependences do not
    cancel. It works with more variables than rows.

    Parameters
    ----------
    data : array, frame, Covariance or Prepared
        A row for each observation. A nominal column is taken as exogenous.
    knowledge : Knowledge, optional
        What is known beforehand. Only graphs that agree with it are considered.
    seed : int, default 0
        The result depends on this and the labels, not on the number of threads or the order of columns.
    hidden : bool, default True
        False assumes that there are no hidden common causes and no selection, and gives a CPDAG.
    penalty : float, optional
        In place of sampling, look for the MAG of least BIC, with its penalty of ln(n) an edge multiplied by
        this. So ``penalty=1`` minimizes the plain BIC. Reported BICs are always plain.
    effort : float, default 1
        Multiplies the number of steps. Raise it if different seeds disagree on edges of high support.
    budget : float, default 1
        The work allowed, as a multiple of the default. ``math.inf`` sets no limit.
    models : int, optional
        How many equivalence classes to list. By default all that were drawn, or with `penalty` the best 30.
    threads : int, optional
        By default one for each processor.
    progress : bool, optional
        Whether to show a bar; by default on a terminal or in a notebook.
    **shared
        The options of `prepare`.

    Returns
    -------
    SearchResult
        Its ``graph`` is the PAG, and its ``table()`` has each edge's ``support``.

    See Also
    --------
    fci : Learns a PAG by tests of independence.
    recover : Learns an undirected network.

    Examples
    --------
    >>> import ancestral as an
    >>> truth = an.Graph("a -> x, x <-> y, b -> y")
    >>> found = an.search(an.Model.random(truth).sample(1000))
    >>> found.graph == truth.to_pag()
    True
    """
    if penalty is not None:
        _check_multiple("penalty", penalty)
    _check_multiple("effort", effort)
    if (listed := checked_count("models", models)) == 0:
        raise DataError(f"models must be at least 1, not {models!r}")
    if not isinstance(seed, Integral):
        raise DataError(f"seed must be a whole number, not {seed!r}")
    if hidden not in (True, False):
        raise DataError(f"hidden must be True or False, not {hidden!r}")
    knowledge = Knowledge() if knowledge is None else knowledge
    options = Options(**shared)
    with Job((), threads, progress, budget=budget) as job:
        prepared = enter(data, options, job)
        variables, correlations = prepared.numeric.variables, prepared.numeric.correlations
        job.labels = variables.labels
        assert correlations is not None
        # An exact covariance leaves nothing in doubt, so there is nothing to sample.
        is_exact = math.isinf(correlations.rows)
        sample, size = penalty is None and not is_exact, _EXACT_ROWS if is_exact else correlations.rows
        if penalty is None:
            excess = math.log(max(len(job.labels) / _PLAIN_VARIABLES, 1))
            penalty = 1 + _MULTIPLICITY * excess / math.log(size)
        edge_cost = penalty * math.log(size)
        settings = Settings(
            rows=size,
            edge_cost=edge_cost,
            sample=sample,
            hidden=bool(hidden),
            selection=not nominal_vertices(prepared),
            effort=effort,
            models=listed or _LISTED,
            seed=int(seed) % 2**64,
        )
        found = _core.search.search(correlations, native_knowledge(knowledge, variables), settings, job)
        findings = Findings.of(variables, found, knowledge)
        if nominal_vertices(prepared):
            findings = with_nominal_causes(findings, prepared, knowledge, settings, job)
    searched, kind = SearchedData(prepared, findings.variables, threads), Kind.PAG if hidden else Kind.CPDAG
    return SearchResult(searched, findings, kind=kind, penalty=float(penalty), listed=listed)


def _check_multiple(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0.01 <= float(value) <= 1e6):
        raise DataError(f"{name} must be a number from 0.01 to a million, not {value!r}")
