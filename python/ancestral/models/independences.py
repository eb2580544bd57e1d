"""Tests of the independences that a graph implies."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from ..errors import DataError
from ..graphs.graph import Graph
from ..options import check_probability
from ..preparation.options import SharedOptions
from ..preparation.prepare import prepare_for
from .correlation import partial_correlations
from .effects.readings import in_order
from .layout import checked_graph
from .regimes import regimes_for
from .sample import Floats

if TYPE_CHECKING:
    import pandas as pd


def independence_tests(
    graph: Graph,
    data: Any,
    *,
    alpha: float = 0.05,
    regimes: Any = None,
    targets: Mapping[Any, Any] | None = None,
    threads: int | None = None,
    **shared: Unpack[SharedOptions],
) -> pd.DataFrame:
    """Test each independence that a graph implies, to see where the data contradict it.

    There is one test for each pair of observed vertices that can be separated, given a minimal separator. The
    tests are those of `partial_correlation`, so they see linear dependence. They are valid for a graph that
    was drawn without these data; a learned graph was chosen to pass them.

    Parameters
    ----------
    graph : Graph
        Of any kind but a skeleton.
    data : array, frame, Covariance or Prepared
        A row for each observation. Columns may be nominal.
    alpha : float, default 0.05
        The chance that a true graph has any test rejected.
    regimes, targets : optional
        For rows that were pooled from experiments, as in `fit`. Pooling makes variables dependent, so the
        tests use the controls' rows; `fit` tests the model on all.
    threads : int, optional
        By default one for each processor.
    **shared
        The options of `prepare`.

    Returns
    -------
    pandas.DataFrame
        A row for each test, the worst first, indexed by the statement as text. The columns are ``x``, ``y``,
        ``given``, ``partial_correlation``, ``p_value``, Holm's ``adjusted_p_value``, and whether that is
        below `alpha`: ``rejected``.

    See Also
    --------
    Graph.independences : The statements.
    fit : One test of the whole graph.

    Examples
    --------
    >>> import ancestral as an
    >>> tests = an.independence_tests(an.Graph("max -> min -> wind, cloud"), an.datasets.moth())
    >>> tests.index[tests.rejected].tolist()
    ['cloud _||_ min']
    """
    import pandas as pd

    check_probability("alpha", alpha)
    statements = checked_graph(graph).independences()
    data, pooled = regimes_for(graph, data, regimes, targets)
    prepared = prepare_for(graph, data, threads=threads, **shared)
    if pooled is not None:
        if not (controls := pooled.without_targets_in(graph.nodes)):
            raise DataError(
                "these tests need the rows of a regime without targets; fit() tests the model on all"
            )
        prepared = prepared.take(np.flatnonzero(np.isin(pooled.codes, controls)))
    queries = [(x, y, in_order(given)) for x, y, given in statements]
    found = partial_correlations(prepared, queries, threads=threads)
    adjusted = _holm(found.p_value)
    index = pd.Index([*map(str, statements)], name="statement")
    table = pd.DataFrame(statements, index, ["x", "y", "given"]).assign(
        partial_correlation=found.r,
        p_value=found.p_value,
        adjusted_p_value=adjusted,
        rejected=adjusted < alpha,
    )
    return table.take(np.lexsort((-abs(found.r), found.p_value)))


def _holm(p_values: Floats) -> Floats:
    """A test that could not be made is NaN, and does not count."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
