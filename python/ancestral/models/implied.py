"""The covariance that a model implies, or any part of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .._core import likelihood
from ..graphs.core import to_core
from ..runtime import Job
from .layout import Layout
from .matrices import Root, afford_square
from .sample import Floats, Positions

# Columns that are computed at a time.
_PANEL = 256


class Implied:
    """(I - B)⁻¹ Ω (I - B)⁻ᵀ, where the inverse of the concentration is a block of Ω."""

    def __init__(self, layout: Layout, values: Floats) -> None:
        self._layout, self._values, self._terms = layout, values, layout.equations()

    def propagate(self, errors: Floats) -> Floats:
        """(I - B)⁻¹ times `errors`, in place."""
        with Job(()) as job:
            likelihood.propagate(errors, *self._equations(self._terms), job)
        return errors

    def among(self, vertices: Positions) -> Floats:
        """The covariance of some distinct vertices. Only their anteriors take part."""
        afford_square(len(vertices), "the implied covariance")
        layout, job = self._layout, Job(())
        kept = to_core(layout.graph).anterior(vertices)
        row = np.full(layout.size, -1)
        row[kept] = np.arange(len(kept))
        targets, sources, weights = self._equations(self._terms[row[layout.target[self._terms]] >= 0])
        errors = self._errors if len(kept) == layout.size else self._errors[kept][:, kept]
        matrix = np.empty((len(vertices), len(vertices)))
        for start in range(0, len(vertices), _PANEL):
            some = slice(start, start + _PANEL)
            effects = np.zeros((len(kept), len(vertices[some])))
            effects[row[vertices[some]], np.arange(effects.shape[1])] = 1
            likelihood.propagate(effects, row[sources[::-1]], row[targets[::-1]], weights[::-1], job)
            panel = errors @ effects
            self._add_undirected(panel, effects, kept)
            likelihood.propagate(panel, row[targets], row[sources], weights, job)
            own = panel[row[vertices[start:]]].T
            matrix[some, start:], matrix[some, :start] = own, matrix[:start, some].T
            matrix[some, some] = (own[:, :_PANEL] + own[:, :_PANEL].T) / 2
        return matrix

    def variances(self, vertices: Positions) -> Floats:
        """The variance of each of some distinct vertices."""
        parts = [
            self.among(vertices[start : start + _PANEL]).diagonal()
            for start in range(0, len(vertices), _PANEL)
        ]
        return np.concatenate([np.empty(0), *parts])

    def blocks(self, sets: Sequence[Positions]) -> Iterator[Floats]:
        """The covariance of each set, which may repeat a vertex. Small ones are computed many at a time."""
        batch = np.cumsum([*map(len, sets)]) // _PANEL
        for members in np.split(np.arange(len(sets)), np.flatnonzero(np.diff(batch)) + 1) if sets else ():
            vertices = np.unique(np.concatenate([sets[i] for i in members]))
            matrix = self.among(vertices)
            for rows in (vertices.searchsorted(sets[i]) for i in members):
                yield matrix[rows[:, None], rows]

    def _equations(self, terms: Positions) -> tuple[Positions, Positions, Floats]:
        return self._layout.target[terms], self._layout.source[terms], self._values[terms]

    def _add_undirected(self, panel: Floats, effects: Floats, kept: Positions) -> None:
        if (inside := self._layout.undirected[kept]).any():
            vertices, root = self._concentration
            rows, columns = (
                vertices.searchsorted(kept[inside]),
                np.zeros((len(vertices), panel.shape[1]), order="F"),
            )
            columns[rows] = effects[inside]
            panel[inside] = root.solve(columns)[rows]

    @cached_property
    def _errors(self) -> Any:
        return self._layout.sparse(self._values, self._layout.covariance).T

    @cached_property
    def _concentration(self) -> tuple[Positions, Root]:
        layout, vertices = self._layout, np.flatnonzero(self._layout.undirected)
        matrix = layout.sparse(self._values, layout.concentration)[vertices][:, vertices]
        return vertices, Root(matrix, "the concentration")
