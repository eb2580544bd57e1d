"""How often each edge and mark comes back when a learner sees part of the rows."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import Any

from ..errors import DataError, warned
from ..executors import check_executor, run_tasks
from ..options import check_probability, checked_count
from ..preparation.options import LearnerOptions
from ..runtime import Job
from .resampling import Resampling
from .sources import is_learner, subsamples_of
from .stability import Stability, check_threshold


def bootstrap(
    method: Callable[..., Any],
    data: Any,
    resamples: int = 100,
    seed: int = 0,
    executor: Executor | None = None,
    *,
    threshold: float = 0.5,
    fraction: float = 0.632,
    progress: bool | None = None,
    **options: Any,
) -> Stability:
    """How often each edge and mark comes back when `method` runs on resamples of the rows.

    A row drawn twice would count as new evidence and make noise significant. So a resample holds as many
    rows as an ordinary bootstrap sample has distinct ones, each once. Groups of rows are drawn whole.

    Parameters
    ----------
    method : callable
        A learner such as `recover` or `fci`, for which the data are prepared once; or any function from data
        to a result or a `Graph`.
    data : array, frame, sparse matrix, AnnData, Prepared or Covariance
        A `Covariance` is resampled as if its rows were Gaussian.
    resamples : int, default 100
        How many to draw.
    seed : int, default 0
        Of the draws.
    executor : concurrent.futures.Executor or distributed.Client, optional
        Where to run them. It does not change the result, and the data go to each worker once. A Dask cluster
        may have no worker yet, and may lose some.
    threshold : float, default 0.5
        The least frequency of an edge in the result's `graph`.
    fraction : float, default 0.632
        The share of the rows, or of the groups, in each resample.
    progress : bool, optional
        Whether to show a progress bar; by default on a terminal or in a notebook.
    **options
        Passed to `method`. Give ``covariates=``, ``groups=``, ``depth=`` and ``regimes=`` here, so that they
        are drawn with the rows. The frame of `lagged` brings its own groups.

    Returns
    -------
    Stability
        With each edge's frequency in ``table()``, and the stability of the centralities and modules in
        ``centralities()`` and ``variables()``.

    See Also
    --------
    Result.intervals : Intervals for the partial correlations, without resampling.

    Examples
    --------
    >>> import ancestral as an
    >>> chain = an.Covariance([[1, 0.5, 0.25], [0.5, 1, 0.5], [0.25, 0.5, 1]], n=500, names="abc")
    >>> stability = an.bootstrap(an.skeleton, chain, resamples=20, alpha=0.001)
    >>> stability.frequency("a", "b"), stability.frequency("a", "c")
    (1.0, 0.0)
    """
    if not callable(method):
        raise DataError(
            f"the method must be a function such as ancestral.recover, not {type(method).__name__}"
        )
    if not (count := checked_count("resamples", resamples)):
        raise DataError("resamples must be at least 1")
    if checked_count("seed", seed) is None:
        raise DataError("seed must be a whole number from 0 up")
    check_probability("fraction", fraction)
    check_threshold(threshold)
    check_executor(executor)
    if "progress" in inspect.signature(method).parameters:
        options["progress"] = False
    source = subsamples_of(method, data, options)
    if not 4 <= (size := round(fraction * source.n)) < source.n:
        raise DataError(
            f"a resample would have {size} of the {source.n} rows; it needs 4 or more, and not all"
        )
    with Job((), progress=progress) as job:
        outcomes = run_tasks(Resampling(method, source, size, int(seed)), count, executor, job, "resamples")
    result = Stability(outcomes, source.data, size, threshold, options.get("knowledge"))
    if is_learner(method) and options.get("regimes") is None:
        own = {name: value for name, value in options.items() if name not in LearnerOptions.__optional_keys__}
        own.update(resamples=count, seed=seed, threshold=threshold, fraction=fraction, progress=progress)
        result._again = partial(bootstrap, method, **own)
    for note in outcomes[0].warnings:
        if note in result.notes and note not in source.data.notes:
            warned(note)
    return result
