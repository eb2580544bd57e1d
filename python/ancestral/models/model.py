"""A MAG with parameters."""

from __future__ import annotations

import math
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .._core import numeric
from ..data.covariance import Covariance
from ..data.frames import as_frame
from ..errors import DataError
from ..graphs.graph import Graph
from ..labels import label_order
from ..preparation.prepare import prepare_for
from ..runtime import Job, afford, interruptible
from .implied import Implied
from .layout import Layout, as_mag
from .matrices import Root, afford_square, by_label, labelled
from .sample import Floats, Sample

if TYPE_CHECKING:
    import pandas as pd


class Model:
    """A Gaussian distribution with mean zero, as the linear parameterization of a MAG.

    The vertices with an undirected edge have a joint `concentration` matrix. Every other vertex is a linear
    function of its parents plus an error, and two errors are correlated only across a bidirected edge.

    Parameters
    ----------
    graph : Graph
        A MAG. A PAG or a CPDAG stands for one of its members.
    coefficients, error_covariance, concentration : array or frame, optional
        Matrices like the attributes of those names: frames, or arrays in the order of the graph's nodes.
        The defaults are zero and the identity.

    See Also
    --------
    fit : Estimates a model from data.

    Examples
    --------
    >>> import ancestral as an
    >>> model = an.Model(an.Graph("x -> y"), coefficients=[[0, 0], [2, 0]])
    >>> model.covariance
         x    y
    x  1.0  2.0
    y  2.0  5.0
    """

    def __init__(
        self,
        graph: Graph,
        *,
        coefficients: Any = None,
        error_covariance: Any = None,
        concentration: Any = None,
    ) -> None:
        self._layout = layout = Layout(as_mag(graph))
        self._values: Floats = (layout.source == layout.target).astype(np.float64)
        for what, matrix, mask, vertices in (
            ("coefficients", coefficients, layout.coefficient, np.arange(layout.size)),
            ("error_covariance", error_covariance, layout.covariance, np.flatnonzero(~layout.undirected)),
            ("concentration", concentration, layout.concentration, np.flatnonzero(layout.undirected)),
        ):
            if matrix is not None:
                self._read(what, matrix, mask, vertices)
        self._root()

    def _read(self, what: str, matrix: Any, mask: Any, vertices: Any) -> None:
        layout, labels = self._layout, [self.graph.nodes[v] for v in vertices]
        given = by_label(matrix, labels, what)
        rows, columns = (np.searchsorted(vertices, ends[mask]) for ends in (layout.target, layout.source))
        self._values[mask] = given[rows, columns]
        kept = layout.dense(self._values, mask, vertices)
        if len(stray := np.argwhere(~np.isclose(given, kept, rtol=1e-9, atol=0))):
            row, column = stray[0]
            raise DataError(
                f"{what}[{labels[row]!r}, {labels[column]!r}] must be {kept[row, column]:g}: an entry needs "
                "an edge of its kind, a coefficient stands at [child, parent], and the rest are symmetric"
            )

    @classmethod
    def _of(cls, layout: Layout, values: Floats) -> Self:
        model = cls.__new__(cls)
        model._layout, model._values = layout, values
        return model

    @classmethod
    def from_covariance(cls, graph: Graph, matrix: Any) -> Self:
        """The parameters of a covariance matrix that satisfies the graph's independences.

        Each vertex is regressed on its parents (Richardson and Spirtes 1999, Theorems 2 and 3), and the
        model reproduces the matrix. For any other matrix these are least-squares estimates; `fit` gives
        those of greatest likelihood.

        Parameters
        ----------
        graph : Graph
            A MAG.
        matrix : Covariance, frame or array
            An array follows the order of the graph's nodes, unless they are 0 … p - 1.

        Returns
        -------
        Model

        Examples
        --------
        >>> import ancestral as an
        >>> an.Model.from_covariance(an.Graph("x -> y"), [[1, 2], [2, 5]]).coefficients.loc["y", "x"].item()
        2.0
        """
        layout = Layout(as_mag(graph))
        nodes = layout.graph.nodes
        if isinstance(matrix, Covariance):
            exact = Covariance._unchecked(matrix.matrix, math.inf, matrix.names)
        else:
            has_labels = as_frame(matrix) is not None or {*nodes} == {*range(len(nodes))}
            exact = Covariance(matrix, n=math.inf, names=None if has_labels else nodes)
        sample = Sample.of(prepare_for(graph.subgraph(nodes), exact), nodes)
        if math.isnan(sample.saturated):
            raise DataError("the matrix is singular, and a model's is positive definite; drop a variable")
        values = _regressions(layout, sample)
        model = cls._of(layout, values * layout.units(sample.deviations))
        model._root("the matrix is far from the graph's model, so use fit(): its part for the graph")
        return model

    @classmethod
    def random(cls, graph: Graph, seed: int | None = 0) -> Self:
        """A model with every edge's parameter of random sign and well away from zero.

        Coefficients have sizes from 0.3 to 0.9. The error covariance and the concentration are diagonally
        dominant, with such entries off the diagonal. The draws follow the labels, not their order.

        Parameters
        ----------
        graph : Graph
            A MAG.
        seed : int or None, default 0
            None draws afresh each time.

        Returns
        -------
        Model

        Examples
        --------
        >>> import ancestral as an
        >>> an.Model.random(an.Graph("a -> b, b <-> c"), seed=1).sample(5).shape
        (5, 3)
        """
        layout, random = Layout(as_mag(graph)), np.random.default_rng(seed)
        rank = np.argsort(label_order(layout.graph.nodes))
        ends = np.sort([rank[layout.source], rank[layout.target]], axis=0)
        draws = random.uniform(0.3, 0.9, len(layout.source)) * random.choice([-1, 1], len(layout.source))
        values = draws[np.argsort(np.lexsort(ends))]
        symmetric = ~layout.coefficient & (layout.source != layout.target)
        off_diagonal = abs(layout.sparse(values, symmetric)).sum(axis=0)
        values[layout.edges :] = abs(values[layout.edges :]) + off_diagonal
        return cls._of(layout, values)

    @property
    def graph(self) -> Graph:
        """The MAG."""
        return self._layout.graph

    @property
    def coefficients(self) -> pd.DataFrame:
        """B in X = B X + error: the coefficient of ``a -> b`` is ``coefficients.loc[b, a]``."""
        return self._frame(self._layout.coefficient, np.arange(self._layout.size))

    @property
    def error_covariance(self) -> pd.DataFrame:
        """The covariance of the errors of the vertices that have no undirected edge."""
        return self._frame(self._layout.covariance, np.flatnonzero(~self._layout.undirected))

    @property
    def concentration(self) -> pd.DataFrame:
        """The inverse covariance of the vertices that have an undirected edge. See also `precision`."""
        return self._frame(self._layout.concentration, np.flatnonzero(self._layout.undirected))

    @property
    def covariance(self) -> pd.DataFrame:
        """The implied covariance of all the vertices."""
        return labelled(
            Implied(self._layout, self._values).among(np.arange(self._layout.size)), self.graph.nodes
        )

    def precision(self) -> Any:
        """The inverse of `covariance` as a SciPy sparse array, in the order of the graph's nodes.

        For an undirected graph it has entries only on the diagonal and the edges.

        Returns
        -------
        scipy.sparse.csr_array

        Examples
        --------
        >>> import ancestral as an
        >>> an.Model.random(an.Graph("a -- b, b -- c")).precision().nnz
        7
        """
        from scipy import sparse

        layout = self._layout
        shared = layout.covariance & (layout.source != layout.target)
        confounded = np.isin(layout.target, np.append(layout.source[shared], layout.target[shared]))
        lone = layout.covariance & ~confounded
        blocks = [(1 / self._values[lone], layout.source[lone], layout.source[lone])]
        with Job(()) as job:
            for members, terms in layout.districts(layout.covariance) if shared.any() else ():
                if len(members) > 1:
                    afford_square(len(members), "the precision of a district", copies=12)
                    inverse = numeric.inverse(layout.dense(self._values, terms, members), 0, job)
                    blocks.append(
                        (inverse.ravel(), members.repeat(len(members)), np.tile(members, len(members)))
                    )

        def product() -> Any:
            entries, rows, columns = map(np.concatenate, zip(*blocks, strict=True))
            middle = layout.sparse(self._values, layout.concentration)
            middle += sparse.csc_array((entries, (rows, columns)), shape=middle.shape)
            to_errors = sparse.csc_array(sparse.identity(layout.size)) - layout.sparse(
                self._values, layout.coefficient
            )
            return sparse.csr_array(to_errors.T @ middle @ to_errors)

        return interruptible(product, long=sum(len(block[0]) for block in blocks) > 1_000_000)

    def sample(self, n: int, seed: int | None = 0) -> pd.DataFrame:
        """`n` independent rows, with a column for each vertex.

        Parameters
        ----------
        n : int
            The number of rows.
        seed : int or None, default 0
            None draws other rows each time.

        Returns
        -------
        DataFrame
            Gaussian rows with mean 0.

        Examples
        --------
        >>> import ancestral as an
        >>> an.Model.random(an.Graph("a -> b")).sample(5).shape
        (5, 2)
        """
        import pandas as pd

        if not isinstance(n, Integral) or n < 0:
            raise DataError(f"n must be a whole number of rows, not {n!r}")
        afford(32.0 * n * self._layout.size, f"a sample of {n:,} rows", "draw fewer at a time")
        order = np.array(label_order(self.graph.nodes), dtype=np.int64)
        random, root = np.random.default_rng(seed), self._root(order=order)
        errors = np.empty((len(order), n))
        step = 1 + 2_000_000 // (1 + len(order))
        for start in range(0, n, step):
            # With K = R Rᵀ, the vector K⁻¹ R z has covariance K⁻¹.
            drawn = root.times(random.standard_normal((len(order), min(step, n - start))))
            if (undirected := self._layout.undirected[order]).any():
                drawn[undirected] = root.solve(drawn.copy())[undirected]
            errors[order, start : start + step] = drawn
        rows = Implied(self._layout, self._values).propagate(errors).T
        return pd.DataFrame(rows, columns=list(self.graph.nodes), copy=False)

    def _frame(self, mask: Any, vertices: Any) -> pd.DataFrame:
        return labelled(
            self._layout.dense(self._values, mask, vertices), [self.graph.nodes[v] for v in vertices]
        )

    def _root(
        self, what: str = "the error covariance or the concentration", order: Any = slice(None)
    ) -> Root:
        """The factor of the error covariance and the concentration, as two blocks of one matrix."""
        return Root(self._layout.sparse(self._values, ~self._layout.coefficient)[order][:, order], what)

    def __repr__(self) -> str:
        return f"<Model with {len(self._values):,} parameters of {self.graph!r}>"


def _regressions(layout: Layout, sample: Sample) -> Floats:
    matrix = sample.correlations(np.arange(layout.size))
    values, equations = np.zeros(len(layout.source)), layout.equations()
    for terms in np.split(equations, np.flatnonzero(np.diff(layout.target[equations])) + 1):
        parents, child = layout.source[terms], layout.target[terms]
        values[terms] = np.linalg.solve(matrix[parents[:, None], parents], matrix[parents, child])
    coefficients = layout.sparse(values, layout.coefficient).tocsr()
    for terms in np.array_split(np.flatnonzero(layout.covariance), 1 + len(values) * layout.size // 2**21):
        a, b = layout.source[terms], layout.target[terms]
        with_errors = matrix[a] - coefficients[a] @ matrix
        values[terms] = with_errors[np.arange(len(a)), b] - coefficients[b].multiply(with_errors).sum(axis=1)
    vertices = np.flatnonzero(layout.undirected)
    a, b = (vertices.searchsorted(ends[layout.concentration]) for ends in (layout.source, layout.target))
    with Job(()) as job:
        values[layout.concentration] = numeric.inverse(sample.correlations(vertices), 0, job)[a, b]
    return values
