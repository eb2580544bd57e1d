"""What the other folders need of a `Graph` beyond its public methods: its positions, arrays and core form."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from .._core import calculus
from ..labels import Label
from .graph import Graph
from .kinds import Kind
from .structure import Vertices

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray


def kind_of(graph: Graph) -> Kind:
    """`graph.kind` as a member of the enum."""
    return graph._kind


def positions(graph: Graph, labels: Vertices) -> list[int]:
    """Where one label or several stand in `graph.nodes`. An unknown label raises a `GraphError`."""
    return graph._vertices(labels)


def pair_positions(graph: Graph, a: Label, b: Label) -> tuple[int, int]:
    """The positions of two labels, which must differ."""
    return graph._pair(a, b)


def edge_arrays(
    graph: Graph,
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.uint8], NDArray[np.uint8]]:
    """The positions a < b of each edge's ends and the codes of its marks at a and b, ordered as `edges`."""
    return graph._arrays()


def from_arrays(
    nodes: Iterable[Label],
    a: ArrayLike,
    b: ArrayLike,
    at_a: ArrayLike,
    at_b: ArrayLike,
    kind: str | None,
) -> Graph:
    """The inverse of `edge_arrays`. The edges, and the ends of each, may come in any order."""
    return Graph._from_arrays(nodes, a, b, at_a, at_b, kind)


def to_core(graph: Graph) -> calculus.NativeGraph:
    """The argument that functions of `_core` take. Its vertex i is `graph.nodes[i]`."""
    return graph._native


def to_core_with_circles(graph: Graph) -> calculus.NativeGraph:
    """The same, but with ``o-o`` for each open edge of a CPDAG."""
    return graph._open_marks


def from_core(nodes: Iterable[Label], graph: calculus.NativeGraph, kind: str | None) -> Graph:
    """A graph that `_core` returned, with a distinct label for each vertex."""
    return Graph._from_native(nodes, graph, kind)


def undirected_components(graph: Graph) -> list[frozenset[Label]]:
    """The sets that ``--`` edges connect. Every vertex is in one of them."""
    return graph._labeled.components("neighbor")
