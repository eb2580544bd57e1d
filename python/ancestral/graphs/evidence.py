"""The columns that a table of edges may have. Every learner takes their names and meanings from here."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

from numpy.typing import NDArray

# Columns by name, each with a value for every edge of a graph, in the order of its edges.
Evidence: TypeAlias = Mapping[str, NDArray[Any]]


class Column(NamedTuple):
    """A kind of evidence.

    Attributes
    ----------
    meaning
        What the number says.
    of_copies
        Its value on the edge between two copies of one variable.
    role
        A ``"weight"`` is a signed size, which changes sign with either variable. A ``"share"`` runs from 0
        to 1 and says how sure the edge is. Pictures and centralities use the first of each that a table has.
    """

    meaning: str
    of_copies: float
    role: Literal["weight", "share"] | None = None


COLUMNS = {
    "difference": Column("the partial correlation in the second group less that in the first", 0, "weight"),
    "partial_correlation": Column("the correlation that is left given other variables", 1, "weight"),
    "first": Column("the partial correlation in the first group", 1, "weight"),
    "second": Column("the partial correlation in the second group", 1, "weight"),
    "weight": Column("the edge's weight in another tool's file", 1, "weight"),
    "frequency": Column("the share of resamples that join the pair", 1, "share"),
    "support": Column("how sure the edge is, with its marks", 1, "share"),
    "adjacency": Column("how sure it is that an edge joins the pair, whatever its marks", 1),
    "direct": Column("how sure it is that the edge is there, and that no hidden variable induces it", 1),
    "probability": Column("the estimated chance that the edge is real", 1),
    "score": Column("the strength of the evidence, on the learner's own scale", math.inf),
    "p_value": Column("the largest p-value among the tests that the edge met", 0),
    "q_value": Column("the least false discovery rate at which the edge is reported", 0),
}


def column_with_role(evidence: Evidence, role: Literal["weight", "share"]) -> str | None:
    """The name of the column that serves in this role, if there is one."""
    spelled = {name.lower(): name for name in evidence}
    return next((spelled[n] for n, column in COLUMNS.items() if column.role == role and n in spelled), None)
