"""The graphs of a covariance matrix and of its inverse."""

from typing import Any, Unpack

from ..._core import calculus
from ...errors import DataError
from ...graphs.core import edge_arrays, from_arrays
from ...graphs.graph import Graph
from ...graphs.marks import ARROW
from ...graphs.oracle import Oracle
from ...networks.levelwise import skeleton
from ...networks.recovery import recover
from ...options import check_probability
from ...preparation.options import SharedOptions
from .matrices import Matrices


def covariance_graph(
    data: Any, alpha: float = 0.01, *, bidirected: bool = False, **shared: Unpack[SharedOptions]
) -> Graph:
    """The graph G_0, which joins the variables that are correlated.

    Parameters
    ----------
    data : array, frame, Prepared, Covariance or Oracle
        An exact matrix (``n=math.inf``) gives its pattern of zeros.
    alpha : float, default 0.01
        For a sample, the level of each pair's test.
    bidirected : bool, default False
        Draw the edges as ``<->``. Only then do `fit` and separation queries read a missing edge as
        marginal independence.
    **shared
        The options of `prepare`. By default rows and columns are taken as they are.

    Returns
    -------
    Graph

    See Also
    --------
    concentration_graph : Dependence given all other variables.

    Examples
    --------
    >>> import math, ancestral as an
    >>> an.covariance_graph(an.Covariance([[2, 1, 0], [1, 2, 1], [0, 1, 2]], n=math.inf)).edges
    ((0, '--', 1), (1, '--', 2))
    """
    found = skeleton(data, alpha, 0, **shared).graph
    a, b, tails, _ = edge_arrays(found)
    marks = tails + ARROW if bidirected else tails
    return from_arrays(found.nodes, a, b, marks, marks, "mag" if bidirected else "undirected")


def concentration_graph(data: Any, alpha: float = 0.01, **shared: Unpack[SharedOptions]) -> Graph:
    """The graph G, which joins the variables that are correlated given all the others.

    An exact matrix (``n=math.inf``) gives the pattern of zeros of its inverse, and an `Oracle` is as exact.
    For a sample each pair is tested at level `alpha`, which needs more rows than variables;
    `recover` does not.

    Parameters
    ----------
    data : array, frame, Prepared, Covariance or Oracle
        Arrays and frames have a row for each observation.
    alpha : float, default 0.01
        For a sample, the level of each pair's test, with no correction for their number.
    **shared
        The options of `prepare`. By default rows and columns are taken as they are.

    Returns
    -------
    Graph

    See Also
    --------
    recover : Estimates the same graph more accurately.
    covariance_graph : Dependence given nothing.

    Examples
    --------
    >>> import math, ancestral as an
    >>> an.concentration_graph(an.Covariance([[4, 2, 1], [2, 4, 2], [1, 2, 4]], n=math.inf)).edges
    ((0, '--', 1), (1, '--', 2))
    """
    check_probability("alpha", alpha)
    if isinstance(data, Oracle):
        options: dict[str, Any] = dict(shared)
        return recover(data, **options).graph
    matrices = Matrices.of(data, **shared)
    order = max(len(matrices.names) - 2, 0)
    if matrices.n <= order + 3:
        raise DataError(
            f"a test given {order} variables needs {order + 4} rows, not {matrices.n:.0f}; use recover"
        )
    return matrices.pattern(matrices.precision, calculus.critical_correlation(alpha, matrices.n, order))
