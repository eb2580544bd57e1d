"""The graphs of a covariance matrix and of its inverse."""

from typing import Any, Unpack

from ..._core import calculus
from ...errors import DataError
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
    data
        Rows, a `Covariance` or an `Oracle`. An exact matrix (``n=math.inf``) gives its pattern of zeros.
    alpha
        For a sample, the level of each pair's test.
    bidirected
        Draw the edges as ``<->``. Only then do `fit` and separation queries read a missing edge as
        marginal independence.

    Examples
    --------
    >>> import math, ancestral as an
    >>> covariance_graph(an.Covariance([[2, 1, 0], [1, 2, 1], [0, 1, 2]], n=math.inf)).edges
    ((0, '--', 1), (1, '--', 2))
    """
    found = skeleton(data, alpha, 0, **shared).graph
    a, b, tails, _ = found._arrays()
    marks = tails + ARROW if bidirected else tails
    return Graph._from_arrays(found.nodes, a, b, marks, marks, "mag" if bidirected else "undirected")


def concentration_graph(data: Any, alpha: float = 0.01, **shared: Unpack[SharedOptions]) -> Graph:
    """The graph G, which joins the variables that are correlated given all the others.

    An exact matrix (``n=math.inf``) gives the pattern of zeros of its inverse, and an `Oracle` is as exact.
    For a sample each pair is tested at level `alpha`, which needs more rows than variables;
    `recover` does not.

    Examples
    --------
    >>> import math, ancestral as an
    >>> concentration_graph(an.Covariance([[4, 2, 1], [2, 4, 2], [1, 2, 4]], n=math.inf)).edges
    ((0, '--', 1), (1, '--', 2))
    """
    check_probability("alpha", alpha)
    if isinstance(data, Oracle):
        return recover(data, **shared).graph
    matrices = Matrices.of(data, **shared)
    order = max(len(matrices.names) - 2, 0)
    if matrices.n <= order + 3:
        raise DataError(
            f"a test given {order} variables needs {order + 4} rows, not {matrices.n:.0f}; use recover"
        )
    return matrices.pattern(matrices.precision, calculus.critical_correlation(alpha, matrices.n, order))
