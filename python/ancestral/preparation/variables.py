"""The map between the user's columns and the vertices that the core learns."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import GraphError
from ..graphs.core import from_arrays
from ..graphs.evidence import COLUMNS, Evidence
from ..graphs.graph import Graph
from ..graphs.kinds import Kind
from ..graphs.marks import CIRCLE, TAIL
from ..graphs.pairs import pair_keys
from ..labels import Label
from ..runtime import afford, interruptible

_EDGE_BYTES = 130
_UNMARKED = Kind.UNDIRECTED, Kind.SKELETON


@dataclass(frozen=True)
class Variables:
    """The core sees one vertex for each distinct, varying column, in label order.

    Attributes
    ----------
    names
        All variables, in column order.
    columns
        For each vertex, its position in `names`.
    copies
        For a vertex with duplicates, their positions in `names`, each with the sign of its correlation.
    transforms
        The positions of those duplicates that have only the same ranks, as a log has.
    """

    names: tuple[Label, ...]
    columns: NDArray[np.int64]
    copies: Mapping[int, list[tuple[int, float]]] = field(default_factory=dict)
    transforms: frozenset[int] = frozenset()

    @cached_property
    def labels(self) -> tuple[Label, ...]:
        """The label of each vertex."""
        return tuple(map(self.names.__getitem__, self.columns.tolist()))

    @cached_property
    def _vertices(self) -> dict[Label, int | None]:
        vertices: dict[Label, int | None] = dict.fromkeys(self.names)
        vertices.update(zip(self.labels, itertools.count()))
        vertices.update(
            (self.names[position], v) for v, copies in self.copies.items() for position, _ in copies
        )
        return vertices

    def vertex(self, label: Label) -> int | None:
        """The vertex that stands for a column; None if the column was set aside."""
        try:
            return self._vertices[label]
        except (KeyError, TypeError):
            raise GraphError(f"{label!r} is not one of the variables") from None

    def by_position(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """For each of `names`, its vertex or else -1, and the sign of its correlation with that vertex."""
        vertices, signs = np.full(len(self.names), -1), np.ones(len(self.names))
        vertices[self.columns] = np.arange(len(self.columns))
        for v, copies in self.copies.items():
            for position, sign in copies:
                vertices[position], signs[position] = v, sign
        return vertices, signs

    def originals(self, labels: Sequence[Label]) -> NDArray[np.int64]:
        """For each of `labels`, the place among them of the column that it is a copy of, or else -1."""
        place = dict(zip(labels, itertools.count()))
        of = {self.names[j]: self.labels[v] for v, copies in self.copies.items() for j, _ in copies}
        return np.array([place.get(of[label], -1) if label in of else -1 for label in labels], np.int64)

    def separator(
        self, x: Label, y: Label, find: Callable[[int, int], list[int] | None]
    ) -> frozenset[Label] | None:
        """What `find` says of two vertices, for two columns. A column set aside is independent of all."""
        a, b = self.vertex(x), self.vertex(y)
        if x == y:
            raise GraphError(f"a separator needs two different variables, not {x!r} twice")
        if a is None or b is None:
            return frozenset()
        found = None if a == b else find(a, b)
        return None if found is None else frozenset(self.labels[v] for v in found)

    def graph(
        self,
        kind: str,
        a: ArrayLike,
        b: ArrayLike,
        at_a: ArrayLike = TAIL,
        at_b: ArrayLike = TAIL,
        evidence: Evidence | None = None,
    ) -> tuple[Graph, Evidence]:
        """The core's edges as a graph on all columns, and their evidence in the order of its edges.

        In a graph without marks a copy is joined to its original alone, given which it depends on nothing.
        A transform is a variable of its own, and marks would say which copy is the cause. So those get
        their original's edges, and are joined to one another.
        """
        edges = [np.asarray(a, np.int64), np.asarray(b, np.int64)]
        edges += [np.full(len(edges[0]), marks, np.uint8) for marks in (at_a, at_b)]
        sizes = np.ones(len(self.columns), np.int64)
        sizes[[*self.copies]] = [len(self._with_edges(v, kind)) for v in self.copies]
        count = int(sizes[edges[0]] @ sizes[edges[1]] + sizes @ (sizes - 1) // 2)
        remedy = "keep one of each set of duplicate columns" if count > len(edges[0]) else "lower alpha"
        afford(_EDGE_BYTES * count, f"a graph of {count:,} edges", remedy)
        return interruptible(lambda: self._graph(kind, edges, evidence or {}), long=count > 1_000_000)

    def _with_edges(self, v: int, kind: str) -> list[tuple[int, float]]:
        """The columns that get the edges of a vertex, with their signs."""
        copies = (c for c in self.copies.get(v, ()) if kind not in _UNMARKED or c[0] in self.transforms)
        return [(int(self.columns[v]), 1.0), *copies]

    def _graph(self, kind: str, edges: Sequence[NDArray[Any]], evidence: Evidence) -> tuple[Graph, Evidence]:
        first, second, at_a, at_b = edges
        if not self.copies:
            first, second = self.columns[first], self.columns[second]
        else:
            is_line = (at_a == TAIL) & (at_b == TAIL)
            selected = np.append(first[is_line], second[is_line])
            first, second, source, signs = self._with_copies(first, second, kind)
            # In a PAG no arrowhead can stand at a vertex that has an undirected edge, so no circle does.
            is_open = (kind == "pag") & ~np.isin(self.by_position()[0][first], selected)
            marks = np.where(is_open, CIRCLE, TAIL).astype(np.uint8)
            at_a, at_b = (np.where(source < 0, marks, np.append(at, TAIL)[source]) for at in (at_a, at_b))
            evidence = {
                key: np.append(values, COLUMNS[key].of_copies)[source]
                * (signs if COLUMNS[key].role == "weight" else 1)
                for key, values in evidence.items()
            }
        graph = from_arrays(self.names, first, second, at_a, at_b, kind)
        order = np.argsort(pair_keys(first, second, len(self.names)), kind="stable")
        return graph, {key: values[order] for key, values in evidence.items()}

    def _with_copies(self, a: NDArray[np.int64], b: NDArray[np.int64], kind: str) -> tuple[NDArray[Any], ...]:
        """The edges among columns: both ends, the edge that each repeats (-1 among copies), its sign."""
        groups = [self._with_edges(v, kind) for v in range(len(self.columns))]
        sizes = np.array([len(group) for group in groups])
        starts = sizes.cumsum() - sizes
        positions, signs = map(np.array, zip(*itertools.chain.from_iterable(groups), strict=True))
        counts = sizes[a] * sizes[b]
        within = [starts[v] + np.array(np.triu_indices(sizes[v], 1)) for v in self.copies]
        source = np.repeat(np.arange(len(a)), counts)
        left, right = np.divmod(np.arange(len(source)) - (counts.cumsum() - counts)[source], sizes[b][source])
        first, second = np.hstack([np.array([starts[a][source] + left, starts[b][source] + right]), *within])
        source = np.pad(source, (0, len(first) - len(source)), constant_values=-1)
        edges = positions[first], positions[second], source, signs[first] * signs[second]
        rays = [(groups[v][0][0], j, -1, s) for v in self.copies for j, s in {*self.copies[v]} - {*groups[v]}]
        return tuple(map(np.append, edges, zip(*rays, strict=True))) if rays else edges
