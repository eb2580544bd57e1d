"""What every learner returns."""

from __future__ import annotations

import html
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial, wraps
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError
from ..graphs.core import edge_arrays
from ..graphs.evidence import Evidence
from ..graphs.graph import Graph
from ..labels import Label
from ..options import checked_count
from ..preparation.options import LearnerOptions, Options
from ..preparation.prepare import enter, remember
from ..preparation.prepared import Prepared
from ..runtime import Job
from .annotated import AnnotatedGraph

if TYPE_CHECKING:
    import pandas as pd

    from ..causal.knowledge import Knowledge

_Learner = TypeVar("_Learner", bound=Callable[..., "Result"])


class Result(AnnotatedGraph):
    """A learned graph, with the evidence for its edges and the data that it was learned from.

    `table` lists the edges and `variables` the variables. `plot` draws them, and `write`, `to_networkx` and
    `to_sparse` take them elsewhere.

    Attributes
    ----------
    graph : Graph
        Its nodes are the variables, in column order.
    data : Prepared
        The data as they were prepared; any function takes them.
    n : int
        The number of observations used; infinite for an exact matrix or an oracle.
    notes : tuple of str
        Whatever was set aside, transformed or cut short, a sentence each.
    knowledge : Knowledge or None
        What the learner was told.

    See Also
    --------
    recover, upc, skeleton, search, fci, rfci, difference, bootstrap : What returns one.

    Examples
    --------
    >>> import ancestral as an
    >>> result = an.recover(an.datasets.moth())
    >>> isinstance(result, an.Result), result.n
    (True, 72)
    """

    # The learner with its settings, which takes prepared data.
    _again: Callable[..., Any]
    # Of a negative control: the line that sets it beside the real result.
    _beside_real: tuple[str, ...] = ()

    def __init__(
        self,
        graph: Graph,
        evidence: Evidence,
        data: Prepared,
        notes: Iterable[str],
        knowledge: Knowledge | None = None,
    ) -> None:
        super().__init__(graph, evidence)
        self.data, self.n, self.notes, self.knowledge = data, data.n, tuple(notes), knowledge
        remember(graph, data)

    def _given_columns(self) -> pd.DataFrame:
        return self.data.columns.reindex(list(self.graph.nodes))

    def _tiers(self) -> Sequence[Sequence[Label]]:
        return () if self.knowledge is None else self.knowledge.tiers

    @cached_property
    def _originals(self) -> NDArray[np.int64]:
        return self.data.variables.originals(self.graph.nodes)

    @property
    def _numeric(self) -> Prepared | None:
        """The data whose correlations the edges are about; None if they are about something else."""
        data = self.data
        if "difference" in self._evidence or self.graph.nodes != data.names:
            return None
        return data.numeric if data.is_correlated else None

    def _stand_ins(self, data: Prepared) -> NDArray[np.int64]:
        """For each vertex of `data`, the position of the one among its copies that has the edges."""
        columns = data.variables.columns
        return np.where(self._originals[columns] < 0, columns, self._originals[columns])

    def _find_modules(self, resolution: float, job: Job) -> NDArray[np.int64]:
        from .modules import correlation_ties

        if (data := self._numeric) is None:
            return super()._find_modules(resolution, job)
        ties = correlation_ties(data, self._stand_ins(data), job)
        return self._network.modules(resolution, job, ties, data.effective_rows)

    def _measures_from_data(self, job: Job) -> dict[str, NDArray[Any]]:
        from .predictability import predictability

        shares = np.full(len(self.graph.nodes), np.nan)
        if (data := self._numeric) is not None:
            shares[self._stand_ins(data)] = predictability(data, *edge_arrays(self.graph)[:2], job)
        return {"predictability": shares}

    def module_scores(self, *, resolution: float = 1) -> pd.DataFrame:
        """Each row's score on each module, to relate to traits; WGCNA calls it the module's eigengene.

        A score is the first principal component of the module's numeric variables, with variance 1 and the
        sign of their sum. They are adjusted for depth, covariates and groups, and keep their common factors.

        Parameters
        ----------
        resolution : float, default 1
            As for `variables`.

        Returns
        -------
        pandas.DataFrame
            A row for each row of the data, and a column for each number in ``variables()["module"]`` but 0.

        Examples
        --------
        >>> import ancestral as an
        >>> data = an.Model.random(an.Graph("a -- b -- c, x -- y")).sample(500)
        >>> an.recover(data).module_scores().shape
        (500, 2)
        """
        import pandas as pd

        from .modules import first_component

        if (data := self._numeric) is None or (values := data.marginal_values()) is None:
            raise DataError("module scores need a network that was learned from rows of numbers")
        modules = self._modules(resolution)
        of_vertices = modules[self._stand_ins(data)]
        numbers = range(1, modules.max(initial=0) + 1)
        scores = {number: first_component(values[:, of_vertices == number]) for number in numbers}
        return pd.DataFrame(scores, data.row_labels).rename_axis(columns="module")

    def intervals(self, level: float = 0.95) -> pd.DataFrame:
        """A confidence interval for the partial correlation of each edge of an undirected network.

        An edge is in the graph because its estimate came out large, so near the threshold the usual interval
        is too far from 0. These are conditional on that selection: that of a weak edge reaches towards 0,
        and that of a strong one is Fisher's. They rest on ``data.effective_rows``.

        Parameters
        ----------
        level : float, default 0.95
            The share of the intervals that should cover.

        Returns
        -------
        pandas.DataFrame
            ``source``, ``target``, ``partial_correlation`` given the other neighbors of both ends, ``lower``
            and ``upper``, in the order of `table`.

        See Also
        --------
        ancestral.fit : Estimates and standard errors for a graph with marks.
        ancestral.bootstrap : How often each edge is found at all.

        Examples
        --------
        >>> import ancestral as an
        >>> chain = an.Covariance([[1, 0.5, 0.25], [0.5, 1, 0.5], [0.25, 0.5, 1]], n=500, names="abc")
        >>> an.recover(chain).intervals().round(2)
          source target  partial_correlation  lower  upper
        0      a      b                 0.45   0.37   0.51
        1      b      c                 0.45   0.37   0.51
        """
        from .intervals import selected_intervals

        return self.table()[["source", "target"]].assign(**selected_intervals(self.graph, self.data, level))

    def negative_control(self, seed: int = 0) -> Self:
        """The same analysis of data in which no edge is true. What it finds, the method invents.

        Each column is shuffled by itself: within groups, regimes and the levels of covariates, and among
        rows of like depth. A series is shifted around in time instead, which keeps its autocorrelation.

        Parameters
        ----------
        seed : int, default 0
            Of the shuffle.

        Returns
        -------
        Result
            Of the same kind. Its summary sets its edges beside this one's.

        Examples
        --------
        >>> import ancestral as an
        >>> data = an.Model.random(an.Graph("a -- b -- c")).sample(500)
        >>> an.recover(data).negative_control().summary().splitlines()[2]
        'Negative control: 0 edges, where the real data have 2. Each column was shuffled by itself.'
        """
        if checked_count("seed", seed) is None:
            raise DataError("seed must be a whole number from 0 up")
        control, note = self._on_shuffled(int(seed))
        real = f"where the real data have {self.graph.edge_count:,}"
        control._beside_real = (f"Negative control: {control._edge_count()}, {real}. {note}",)
        return control

    def _on_shuffled(self, seed: int) -> tuple[Self, str]:
        data, note = self._shuffled(seed)
        return self._again(data), note

    def _shuffled(self, seed: int, regimes: NDArray[np.int64] | None = None) -> tuple[Prepared, str]:
        from .shuffling import shuffled

        table, note = shuffled(self.data, seed, regimes)
        return enter(table, Options(), Job(()), self.data.options), note

    def summary(self) -> str:
        """A few lines on the data, the method, the graph and the notes. Printing the result shows them.

        Returns
        -------
        str
            A line for each.

        Examples
        --------
        >>> import ancestral as an
        >>> an.recover(an.datasets.moth()).summary().splitlines()[0]
        '72 observations of 6 variables'
        """
        rows = "Infinitely many" if self.n == float("inf") else self.n
        opening = f"{rows} observations of {len(self.graph.nodes)} variables"
        notes = (f"Note: {note}" for note in self.notes)
        return "\n".join([opening, *self._findings(), *self._beside_real, *notes])

    def _findings(self) -> list[str]:
        """The summary's lines on the method and the graph."""
        return [self._edge_count()]

    def _edge_count(self) -> str:
        count = self.graph.edge_count
        return "1 edge" if count == 1 else f"{count:,} edges"

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self.summary())}</pre>{self.graph._repr_svg_() or ''}"


def repeatable(learner: _Learner) -> _Learner:
    """Makes a learner's results remember its settings, for their negative control."""

    @wraps(learner)
    def learn(data: Any, *arguments: Any, **options: Any) -> Result:
        options = {name: [*v] if isinstance(v, Iterator) else v for name, v in options.items()}
        result = learner(data, *arguments, **options)
        own = {name: v for name, v in options.items() if name not in LearnerOptions.__optional_keys__}
        result._again = partial(_called, learn, arguments, own)
        return result

    return cast(_Learner, learn)


def _called(learner: Any, arguments: tuple[Any, ...], options: dict[str, Any], data: Any, **more: Any) -> Any:
    return learner(data, *arguments, **options | more)
