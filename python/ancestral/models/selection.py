"""Choosing an undirected graph by deviances, as Dempster and Whittaker did."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from .._core import likelihood
from ..graphs.core import from_arrays
from ..graphs.marks import TAIL
from ..labels import label_order
from ..options import check_probability
from ..preparation.options import SharedOptions
from ..runtime import Job
from .fitting import Fit
from .goodness import Goodness
from .matrices import afford_square
from .sample import Sample

if TYPE_CHECKING:
    import pandas as pd


class Selection:
    """The result of `forward_selection`.

    Attributes
    ----------
    graph : Graph
        The last model.
    fit : Fit
        Its fit.
    notes : tuple of str
        Whatever qualifies that fit.

    See Also
    --------
    forward_selection : Makes one.

    Examples
    --------
    >>> import ancestral as an
    >>> steps = an.forward_selection(an.datasets.moth())
    >>> steps.graph.edge_count
    6
    """

    def __init__(self, fit: Fit, steps: list[tuple[Any, ...]]) -> None:
        self.fit, self.graph, self.notes = fit, fit.graph, fit.notes
        self._steps = steps

    def table(self) -> pd.DataFrame:
        """The edges in the order they were added.

        Returns
        -------
        DataFrame
            `source`, `edge` and `target`; the `gain`, which is the fall in deviance; and the `deviance`, `df`
            and `p_value` of the model so far.

        Examples
        --------
        >>> import ancestral as an
        >>> steps = an.forward_selection(an.datasets.moth())
        >>> len(steps.table())
        6
        """
        import pandas as pd

        return pd.DataFrame(
            self._steps, columns=["source", "edge", "target", "gain", "deviance", "df", "p_value"]
        )

    def summary(self) -> str:
        """The last model's test and the steps that led to it.

        Returns
        -------
        str

        Examples
        --------
        >>> import ancestral as an
        >>> steps = an.forward_selection(an.datasets.moth())
        >>> "forward selection" in steps.summary()
        True
        """
        steps = (
            self.table().to_string(index=False, float_format="{:.3f}".format) if self._steps else "No edges."
        )
        return "\n".join([*self.fit._headline("forward selection"), "", steps, *self.notes])

    def __repr__(self) -> str:
        return f"<Selection of {len(self._steps):,} edges, p = {self.fit.p_value:.3g}>"


def forward_selection(
    data: Any,
    alpha: float = 0.05,
    *,
    threads: int | None = None,
    progress: bool | None = None,
    **shared: Unpack[SharedOptions],
) -> Selection:
    """Dempster's covariance selection.

    From the empty graph it adds the undirected edge that lowers the deviance most, until the deviance's
    p-value exceeds `alpha`. It assumes Gaussian data, and needs more rows than variables.

    Parameters
    ----------
    data : array, frame, Prepared or Covariance
        Arrays and frames have a row for each observation.
    alpha : float, default 0.05
        The level at which a model is rejected.
    threads : int, optional
        By default one for each processor.
    progress : bool, optional
        Whether to show a bar; by default on a terminal or in a notebook.
    **shared
        The options of `prepare`. By default rows and columns are taken as they are.

    Returns
    -------
    Selection
        The last graph, its fit, and a table of the steps.

    See Also
    --------
    recover : Far faster, and takes more variables than rows.

    Examples
    --------
    >>> import ancestral as an
    >>> an.forward_selection(an.datasets.moth())
    <Selection of 6 edges, p = 0.0699>
    """
    check_probability("alpha", alpha)
    sample = Sample.of_all(data, threads, **shared)
    sample.require_saturated("forward selection")
    afford_square(len(sample.names), "forward selection", copies=8)
    order = label_order(sample.names)
    pairs: list[list[int]] = []
    steps: list[tuple[Any, ...]] = []
    current = Goodness(0, sample, 0.0)
    with Job([sample.names[v] for v in order], threads, progress) as job:
        selection = likelihood.Selection(sample._correlations, sample._columns[order], job)
        while current.p_value <= alpha and (step := selection.step(job)):
            pairs.append(pair := sorted(order[v] for v in step[:2]))
            before, current = current, Goodness(len(pairs), sample, step[2])
            edge = sample.names[pair[0]], "--", sample.names[pair[1]]
            steps.append(
                (*edge, before.deviance - current.deviance, current.deviance, current.df, current.p_value)
            )
            job.report("adding edges", len(steps), 0)
    (a, b), tails = np.reshape(pairs, (-1, 2)).T, np.full(len(pairs), TAIL)
    return Selection(Fit(from_arrays(sample.names, a, b, tails, tails, "undirected"), sample), steps)
