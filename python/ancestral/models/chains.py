"""Chain graphs in the sense of Lauritzen, Wermuth and Frydenberg."""

from __future__ import annotations

from collections.abc import Set
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import combinations
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from ..errors import GraphError, listing
from ..graphs.core import edge_arrays, from_arrays, positions, undirected_components
from ..graphs.graph import Graph
from ..labels import Label
from ..preparation.options import SharedOptions
from .fitting import Fit
from .goodness import Goodness
from .layout import checked_graph
from .matrices import afford_square, labelled
from .sample import Floats, Sample
from .summary import parameter_lines

if TYPE_CHECKING:
    import pandas as pd


class ChainFit(Goodness):
    """A chain graph fitted by maximum likelihood.

    Attributes
    ----------
    graph : Graph
        The chain graph.
    converged : bool
        Whether the fit of every component converged.
    notes : tuple of str
        Whatever qualifies the fit.

    See Also
    --------
    fit_chain_graph : Makes one.

    Examples
    --------
    >>> import ancestral as an
    >>> fit = an.fit_chain_graph(an.Graph("min -- wind, wind -> moth"), an.datasets.moth())
    >>> fit.df
    1
    """

    def __init__(self, graph: Graph, sample: Sample) -> None:
        # A component given its parents is an undirected model of both, in which the parents are complete.
        self._parts: list[tuple[list[int], list[int], Fit]] = []
        objective = 0.0
        for component in _ordered_components(graph):
            members = sorted(positions(graph, component))
            parents = sorted(positions(graph, graph.parents(component)))
            both = sample.subset(parents + members)
            joint = Fit(_moral_family(graph, both.names, len(parents)), both)
            objective += joint._objective - (sample.subset(parents).saturated if parents else 0)
            self._parts.append((parents, members, joint))
        converged = all(joint.converged for *_, joint in self._parts)
        super().__init__(graph.edge_count, sample, objective, converged)
        self.graph = graph
        self.notes = sample.notes + tuple(note for *_, joint in self._parts for note in joint.notes)

    @cached_property
    def covariance(self) -> pd.DataFrame:
        """The implied covariance, with divisor n."""
        size = len(self.graph.nodes)
        afford_square(size, "the implied covariance")
        matrix = np.zeros((size, size))
        for parents, members, joint in self._parts:
            precision = joint.model.precision().toarray()[len(parents) :]
            residual = np.linalg.inv(precision[:, len(parents) :])
            slopes = -residual @ precision[:, : len(parents)]
            matrix[members] = slopes @ matrix[parents]
            matrix[:, members] = matrix[members].T
            matrix[np.ix_(members, members)] = residual + matrix[np.ix_(members, parents)] @ slopes.T
        return labelled(matrix, self.graph.nodes)

    def _implied(self) -> Floats:
        deviations = self._sample.deviations
        return np.asarray(self.covariance.to_numpy() / np.outer(deviations, deviations))

    @property
    def parameters(self) -> pd.DataFrame:
        """The `table` with 95% intervals."""
        return self.table()

    def table(self, level: float = 0.95) -> pd.DataFrame:
        """As `Fit.table`. Every edge's parameter is a concentration, given the parents of its component.

        Parameters
        ----------
        level : float, default 0.95
            The coverage of the intervals.

        Returns
        -------
        DataFrame
            A row for each edge and for each vertex.

        Examples
        --------
        >>> import ancestral as an
        >>> fit = an.fit_chain_graph(an.Graph("min -- wind, wind -> moth"), an.datasets.moth())
        >>> len(fit.table())
        5
        """
        import pandas as pd

        parts = []
        for parents, members, joint in self._parts:
            columns, layout = joint._columns(level), joint._layout
            columns["edge"][layout.source < len(parents)] = "->"
            own = layout.target >= len(joint.graph.nodes) - len(members)
            parts.append({name: column[own] for name, column in columns.items()})
        return pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})

    def summary(self, level: float = 0.95) -> str:
        """The test of the model and a table of its estimates, as text.

        Parameters
        ----------
        level : float, default 0.95
            The coverage of the intervals.

        Returns
        -------
        str

        Examples
        --------
        >>> import ancestral as an
        >>> fit = an.fit_chain_graph(an.Graph("min -- wind, wind -> moth"), an.datasets.moth())
        >>> "a chain graph" in fit.summary()
        True
        """
        table = parameter_lines(self.table(level), level)
        return "\n".join([*self._headline("a chain graph"), "", *table, *self.notes]).rstrip()


def _moral_family(graph: Graph, labels: tuple[Label, ...], parents: int) -> Graph:
    part, place = graph.subgraph(labels), {label: v for v, label in enumerate(labels)}
    places = np.array([place[label] for label in part.nodes])
    a, b = (places[ends] for ends in edge_arrays(part)[:2])
    first, second = np.triu_indices(parents, 1)
    a, b = np.concatenate([a, first]), np.concatenate([b, second])
    return from_arrays(labels, a, b, np.zeros(len(a)), np.zeros(len(a)), "undirected")


def _ordered_components(graph: Graph) -> list[frozenset[Label]]:
    """The chain components, each after those of its parents. Refuses any other graph."""
    for a, symbol, b in graph.edges:
        if symbol not in ("->", "--"):
            raise GraphError(
                f"a chain graph has only -> and --, not {a!r} {symbol} {b!r}; use fit() for a MAG"
            )
    if graph.latent or graph.selected:
        raise GraphError("a chain graph cannot have latent or selected vertices; use fit() for its MAG")
    components = undirected_components(graph)
    home = {v: number for number, component in enumerate(components) for v in component}
    earlier = {number: sorted(home[v] for v in graph.parents(some)) for number, some in enumerate(components)}
    try:
        return [components[number] for number in TopologicalSorter(earlier).static_order()]
    except CycleError as error:
        culprits = [v for v in graph.nodes if home[v] in error.args[1]]
        raise GraphError(
            f"not a chain graph: a cycle through {listing(culprits)} follows its arrows; remove or turn one"
        ) from None


def chain_separated(graph: Graph, x: Label, others: Set[Label], given: Set[Label]) -> bool:
    """Whether `given` separates `x` from `others` in the moral graph of their anterior set."""
    anterior = graph.anterior({x, *others, *given})
    pairs = {frozenset((a, b)) for a, _, b in graph.edges if b in anterior}
    for component in undirected_components(graph):
        if component <= anterior:
            pairs.update(map(frozenset, combinations(graph.parents(component), 2)))
    moral = Graph([(a, "--", b) for a, b in pairs], graph.nodes, kind="undirected")
    return moral.m_separated(x, others, given)


def fit_chain_graph(
    graph: Graph, data: Any, *, threads: int | None = None, **shared: Unpack[SharedOptions]
) -> ChainFit:
    """Fit a chain graph, read in the sense of Lauritzen, Wermuth and Frydenberg, by maximum likelihood.

    Unlike a MAG, a chain graph may have arrows into the ends of an undirected edge. The model is Gaussian.

    Parameters
    ----------
    graph : Graph
        With ``->`` and ``--``, and no cycle that follows its arrows.
    data : array, frame, Prepared or Covariance
        Matched to the graph by label.
    threads : int, optional
        By default one for each processor.
    **shared
        The options of `prepare`, as in `fit`.

    Returns
    -------
    ChainFit
        The figures of a `fit`, with the implied `covariance` in place of a `model`.

    See Also
    --------
    fit : For MAGs.

    Examples
    --------
    >>> import ancestral as an
    >>> weather = "max -- min, min -- wind, min -- cloud, max -- cloud, rain -- cloud"
    >>> whittaker = an.Graph(weather + ", min -> moth, wind -> moth, cloud -> moth")
    >>> round(an.fit_chain_graph(whittaker, an.datasets.moth()).deviance, 3)
    4.81
    """
    return ChainFit(*Sample.for_graph(checked_graph(graph), graph, data, threads, **shared))
