"""Partial correlations with their tests, one at a time or many."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from .._core import independence
from .._core import moments as native
from ..data.correlations import correlations_of
from ..data.covariance import Covariance
from ..data.rows import Rows, check_missing, complete_rows, unchecked_rows
from ..errors import DataError, listing
from ..graphs.structure import as_labels
from ..labels import Label
from ..preparation.margins import margins
from ..runtime import Job


class PartialCorrelation(NamedTuple):
    """A partial correlation and the two-sided p-value of Fisher's z."""

    r: float
    p_value: float


@dataclass(frozen=True, eq=False)
class PartialCorrelations(Sequence[PartialCorrelation]):
    """One `PartialCorrelation` for each query, also as the arrays `r` and `p_value`."""

    r: NDArray[np.float64]
    p_value: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.r)

    def __iter__(self) -> Iterator[PartialCorrelation]:
        return map(PartialCorrelation, self.r.tolist(), self.p_value.tolist())

    @overload
    def __getitem__(self, index: int) -> PartialCorrelation: ...
    @overload
    def __getitem__(self, index: slice) -> PartialCorrelations: ...
    def __getitem__(self, index: int | slice) -> PartialCorrelation | PartialCorrelations:
        if isinstance(index, slice):
            return PartialCorrelations(self.r[index], self.p_value[index])
        return PartialCorrelation(float(self.r[index]), float(self.p_value[index]))


def partial_correlation(
    data: Any,
    x: Label,
    y: Label,
    given: Label | Iterable[Label] = (),
    *,
    test: str = "pearson",
    missing: str | None = None,
) -> PartialCorrelation:
    """The correlation of `x` and `y` after regressing both on `given`, with its test.

    If `given` determines `x` or `y` there is no test, and both numbers are NaN.

    Parameters
    ----------
    data
        An array or frame with a row for each observation, or a `Covariance`.
    test
        ``"pearson"``, or ``"rank"`` for the correlation of normal scores.
    missing
        ``"drop"`` or ``"testwise"`` leaves out the rows that are incomplete for these variables.

    Examples
    --------
    >>> import ancestral as an
    >>> data = an.Covariance([[1, 0.5, 0.4], [0.5, 1, 0.5], [0.4, 0.5, 1]], n=100, names="xyz")
    >>> found = an.partial_correlation(data, "x", "z", given="y")
    >>> round(found.r, 3), round(found.p_value, 3)
    (0.2, 0.047)
    """
    return partial_correlations(data, [(x, y, given)], test=test, missing=missing, threads=1)[0]


def partial_correlations(
    data: Any,
    queries: Iterable[Sequence[Any]],
    *,
    test: str = "pearson",
    missing: str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> PartialCorrelations:
    """`partial_correlation` for each ``(x, y, given)`` or ``(x, y)`` of `queries`, in one pass over the data.

    ``missing="drop"`` leaves out the rows that are incomplete for any variable of any query, and
    ``"testwise"`` those incomplete for each query by itself.
    """
    if test not in ("pearson", "gaussian", "rank") or (test == "rank" and isinstance(data, Covariance)):
        raise DataError(f"test must be 'pearson' or, given the rows of the data, 'rank'; it is {test!r}")
    check_missing(missing, ("drop", "testwise"))
    names, vertices, ends = _flattened(queries)
    with Job(names, threads, progress) as job:
        source, n = _source(data, names, test, missing, job, on_demand=len(names) ** 2 > 10 * len(vertices))
        if len(ends) and n <= (size := int(np.diff(ends, prepend=0).max())) + 1:
            raise DataError(
                f"too few rows: a test given {size - 2} variables needs {size + 2}, and there are {n}"
            )
        return PartialCorrelations(*source.run(vertices, ends, job).T)


def _flattened(queries: Iterable[Sequence[Any]]) -> tuple[list[Label], NDArray[np.int64], NDArray[np.int64]]:
    """The labels used, all queries' positions among them end to end, and where each query ends."""
    flat: list[Label] = []
    ends = []
    for query in queries:
        try:
            x, y, given = query if len(query) == 3 else (*query, ())
            labels: list[Any] = [x, y, *(given if type(given) in (tuple, list) else as_labels(given))]
            repeated = len(set(labels)) < len(labels)
        except (TypeError, ValueError):
            raise DataError(
                f"a query is (x, y) or (x, y, given), with labels of columns; {query!r} is not"
            ) from None
        if repeated:
            raise DataError(f"the variables of a test must all differ, and {listing(labels)} do not")
        flat += labels
        ends.append(len(flat))
    index = dict(zip(dict.fromkeys(flat), itertools.count()))
    return (
        list(index),
        np.fromiter(map(index.__getitem__, flat), np.int64, len(flat)),
        np.array(ends, np.int64),
    )


def _source(
    data: Any, names: list[Label], test: str, missing: str | None, job: Job, *, on_demand: bool
) -> tuple[independence.Test, float]:
    if isinstance(data, Covariance):
        return independence.Test.gaussian(correlations_of(data, names, job)), data.n
    rows = unchecked_rows(data, names)
    values = rows.values[complete_rows([rows], missing)[0]]
    columns = margins(Rows(values, rows.names), test, job)
    if missing == "testwise":
        return independence.Test.testwise(columns.arrays, columns.sources, 0), len(values)
    correlations = native.Correlations.from_columns(columns.arrays, columns.sources, on_demand, job)
    return independence.Test.gaussian(correlations), len(values)
