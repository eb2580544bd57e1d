"""What a learner works on: its vertices and their test."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .._core import independence, moments
from ..errors import listing
from ..labels import Label
from .duplicates import Copies, duplicates_note
from .survey import Floats, Indices
from .variables import Variables


class Blocks(NamedTuple):
    """The correlations of all columns, indicators of levels included, and the columns of each vertex."""

    correlations: moments.Correlations
    columns: list[list[int]]


@dataclass(frozen=True, eq=False)
class Vertices:
    """The end of a preparation.

    Attributes
    ----------
    correlations
        Those of the vertices, where the test is Fisher's z.
    blocks
        What stands in their place if some variables are nominal.
    has_correlations
        Whether each test yields a partial correlation beside its p-value.
    units
        What the deviations of `correlations` must be multiplied by to be in the variables' own units.
    aside
        The positions of the variables that are left without edges, by the reason.
    latent
        The positions of the variables whose latent correlations are used.
    """

    variables: Variables
    test: independence.Test
    n: float
    effective_rows: float
    notes: tuple[str, ...] = ()
    correlations: moments.Correlations | None = None
    has_correlations: bool = False
    units: Floats | float = 1.0
    aside: tuple[tuple[str, Indices], ...] = ()
    latent: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    loadings: Floats | None = None
    blocks: Blocks | None = None

    @property
    def warnings(self) -> list[str]:
        """A sentence on each kind of column that was set aside or merged."""
        names, columns = self.variables.names, self.variables.columns
        sentences = [
            f"{kind} are left without edges: {listing(names[j] for j in np.sort(positions).tolist())}."
            for kind, positions in self.aside
            if len(positions) and kind != "Nominal columns"
        ]
        if copies := self.variables.copies:
            sentences.append(duplicates_note(names, {int(columns[v]): group for v, group in copies.items()}))
        return sentences


def variables_of(names: Iterable[Label], columns: Indices, copies: Copies) -> Variables:
    """`columns` are the positions of the vertices, and `copies` is by position too."""
    vertices = dict(zip(columns.tolist(), range(len(columns)), strict=True)) if copies else {}
    return Variables(
        tuple(names), columns, {vertices[j]: group for j, group in copies.items() if j in vertices}
    )
