"""Where each parameter of a MAG stands."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import GraphError
from ..graphs.core import edge_arrays, kind_of, to_core
from ..graphs.graph import Graph
from ..graphs.kinds import Kind
from ..graphs.marks import TAIL
from ..labels import Label
from .matrices import afford_square
from .sample import Floats, Positions


def checked_graph(graph: Any) -> Graph:
    """Refuse what is not a graph, or not one that states a model."""
    if not isinstance(graph, Graph):
        raise GraphError(f"expected a Graph, not {type(graph).__name__}; make one with Graph('a -> b')")
    if graph.kind == Kind.SKELETON:
        raise GraphError(
            "a skeleton has adjacencies only and states no model; use recover(), fci() or search()"
        )
    return graph


def as_mag(graph: Any) -> Graph:
    """The MAG to parameterize: a member of a PAG or CPDAG, or the MAG on the observed vertices."""
    graph = checked_graph(graph)
    mag: Graph = graph.representative() if kind_of(graph).is_class else graph
    if mag.latent or mag.selected:
        return mag.to_mag()
    mag.check_mag()
    return mag


def given_nominal(mag: Graph, nominal: Sequence[Label]) -> Graph:
    """The MAG of the other variables given the nominal ones, which are left without edges.

    A fit adjusts for the nominal variables, and that joins the causes of each.
    """
    given = [label for label in nominal if label in mag.nodes]
    if not any(mag.parents(label) or mag.spouses(label) for label in given) or len(given) == len(mag.nodes):
        return mag
    return Graph(
        Graph(mag.edges, mag.nodes, selected=given, kind=Kind.MAG).to_mag().edges, mag.nodes, kind=Kind.MAG
    )


def _groups(keys: Positions, count: int) -> list[Positions]:
    """For each number below `count`, the positions at which `keys` has it."""
    order = np.argsort(keys, kind="stable")
    ends = np.bincount(keys, minlength=count).cumsum().tolist()
    return [order[start:end] for start, end in zip([0, *ends], ends, strict=False)]


class Layout:
    """A MAG has a parameter on each edge, in the order of `Graph.edges`, and then one on each vertex.

    Parameter i belongs to the vertices `source[i]` and `target[i]`, and exactly one of the masks
    `coefficient`, `covariance` and `concentration` holds at i.
    """

    def __init__(self, graph: Graph) -> None:
        a, b, at_a, at_b = edge_arrays(graph)
        self.graph, self.size, self.edges = graph, len(graph.nodes), len(a)
        vertices, backward = np.arange(self.size), at_a > at_b
        self.source: Positions = np.concatenate([np.where(backward, b, a), vertices])
        self.target: Positions = np.concatenate([np.where(backward, a, b), vertices])
        undirected = (at_a == TAIL) & (at_b == TAIL)
        self.undirected = np.zeros(self.size, dtype=bool)
        """Whether each vertex has an undirected edge."""
        self.undirected[a[undirected]] = self.undirected[b[undirected]] = True
        self.coefficient = np.concatenate([at_a != at_b, np.zeros(self.size, dtype=bool)])
        self.concentration = np.concatenate([undirected, self.undirected])
        self.covariance = ~(self.coefficient | self.concentration)

    def symbols(self) -> NDArray[np.str_]:
        """The edge of each parameter. A vertex has that of the matrix in which its parameter stands."""
        return np.select([self.coefficient, self.concentration], ["->", "--"], "<->")

    def units(self, deviations: Floats) -> Floats:
        """What each parameter is multiplied by when each variable is multiplied by its deviation."""
        source, target = deviations[self.source], deviations[self.target]
        return np.select(
            [self.coefficient, self.covariance], [target / source, source * target], 1 / (source * target)
        )

    def equations(self) -> Positions:
        """The positions of the coefficients, each vertex's together and after those of its ancestors."""
        directed = np.flatnonzero(self.coefficient)
        rank = np.argsort(to_core(self.graph).topological_order(self.graph.nodes))
        return directed[np.argsort(rank[self.target[directed]], kind="stable")]

    def districts(self, mask: Any) -> list[tuple[Positions, Positions]]:
        """The members of each district, and the positions of those of its parameters that `mask` has."""
        districts, terms = to_core(self.graph).districts(), np.flatnonzero(mask)
        home = np.empty(self.size, dtype=np.int64)
        for number, members in enumerate(districts):
            home[members] = number
        own = _groups(home[self.target[terms]], len(districts))
        return [(np.array(members), terms[some]) for members, some in zip(districts, own, strict=True)]

    def dense(self, values: Floats, terms: Any, vertices: Positions) -> Floats:
        """As `sparse`, for parameters among the sorted `vertices`, which are its rows and columns."""
        afford_square(len(vertices), "a matrix")
        matrix = np.zeros((len(vertices), len(vertices)))
        a, b = vertices.searchsorted(self.source[terms]), vertices.searchsorted(self.target[terms])
        matrix[a, b] = np.where(self.coefficient[terms], 0, values[terms])
        matrix[b, a] = values[terms]
        return matrix

    def sparse(self, values: Floats, mask: Any) -> Any:
        """A p x p SciPy array with the chosen parameters at [target, source], and mirrored if symmetric."""
        from scipy.sparse import csc_array

        mirrored = mask & ~self.coefficient & (self.source != self.target)
        rows = np.concatenate([self.target[mask], self.source[mirrored]])
        columns = np.concatenate([self.source[mask], self.target[mirrored]])
        entries = np.concatenate([values[mask], values[mirrored]])
        return csc_array((entries, (rows, columns)), shape=(self.size, self.size))
