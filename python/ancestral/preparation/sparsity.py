"""Which of two readings of the columns is right: a wrong one bends their relations, and so adds edges."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import tuning
from .survey import Floats


def edges_saved(usual: Floats, other: Floats, rows: Floats | float, inflation: Floats | float = 1) -> float:
    """The share of the edges of the `usual` correlations that the `other` ones do without.

    `rows` are the effective rows of each pair, which the other reading divides by `inflation`. If its
    strongest edges have less evidence, all are given more, so that a mere loss of power does not count.
    """
    ridge = 1e-6 * np.eye(len(usual))
    before = squared_z(np.linalg.inv(usual + ridge), rows)
    after = squared_z(np.linalg.inv(other + ridge), rows / inflation)
    strongest = np.argsort(before)[-len(usual) // 2 :]
    after *= max(np.median(before[strongest] / (after[strongest] + 1e-300)), 1) ** 0.5
    return (edge_count(before) - edge_count(after)) / (edge_count(before) + tuning.SPREAD)


def squared_z(precision: NDArray[Any], rows: Floats | float) -> Floats:
    """Of each pair's partial correlation."""
    squares = rows * precision**2 / np.outer(precision.diagonal(), precision.diagonal())
    return np.asarray(squares[np.triu_indices(len(precision), 1)])


def edge_count(squares: Floats) -> float:
    """A soft count, in which a pair is half an edge at z = 2."""
    return float((squares / (squares + 4)).sum())
