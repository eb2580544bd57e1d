"""Data made ready for a learner."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..errors import listing, warned
from ..labels import Label
from .variables import Evidence, Variables


@dataclass(frozen=True)
class Problem:
    """Data made ready for a learner.

    Attributes
    ----------
    variables
        Which columns the core's vertices are. It turns the core's edges into a `Graph`.
    n
        The observations used, before any are spent on covariates or factors.
    test
        The independence test on those vertices.
    correlations
        Their correlations, where the test is Fisher's z on complete rows.
    skewness
        For each vertex, the skewness that normal scores could not remove; None unless ``test="auto"``.
    factors
        How many common factors were removed.
    has_correlations
        Whether each test yields a partial correlation beside its p-value.
    """

    variables: Variables
    n: float
    test: _core.independence.Test
    notes: tuple[str, ...] = ()
    correlations: _core.moments.Correlations | None = None
    skewness: NDArray[np.float64] | None = None
    factors: int = 0
    has_correlations: bool = False

    def evidence(self, outcomes: NDArray[np.float64]) -> Evidence:
        """The columns of a table, from rows of partial correlation and p-value."""
        columns = {"partial_correlation": outcomes[:, 0]} if self.has_correlations else {}
        return columns | {"p_value": outcomes[:, 1]}


def distinct_variables(
    names: tuple[Label, ...],
    columns: NDArray[np.int64],
    originals: NDArray[np.int64],
    signs: NDArray[np.float64],
) -> tuple[Variables, list[str]]:
    """Merge duplicates, with a warning.

    The column at `columns[i]` repeats the one at `columns[originals[i]]`, which may be itself.
    """
    own = originals == np.arange(len(columns))
    vertices = own.cumsum() - 1
    copies: dict[int, list[tuple[int, float]]] = {}
    for i in np.flatnonzero(~own).tolist():
        copies.setdefault(int(vertices[originals[i]]), []).append((int(columns[i]), float(signs[i])))
    variables = Variables(names, columns[own], copies)
    if not copies:
        return variables, []
    groups = [listing([variables.labels[v], *(names[i] for i, _ in group)]) for v, group in copies.items()]
    more = f"; and {len(groups) - 8:,} more groups" if len(groups) > 8 else ""
    return variables, [
        warned(f"Duplicate columns are learned as one variable: {'; '.join(groups[:8])}{more}.")
    ]


def set_aside(names: Sequence[Label], groups: Mapping[str, NDArray[np.int64]]) -> list[str]:
    """Warn of each kind of column that is left without edges, and return those warnings as notes."""
    return [
        warned(f"{kind} are left without edges: {listing(names[i] for i in np.sort(columns).tolist())}.")
        for kind, columns in groups.items()
        if len(columns)
    ]
