"""Partial correlations with their tests, one at a time or many."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from ..data.names import positions
from ..errors import DataError, listing
from ..graphs.structure import as_labels
from ..labels import Label
from ..preparation.options import LINEAR, Options, SharedOptions
from ..preparation.prepare import enter, refuse_oracle
from ..preparation.prepared import Prepared
from ..runtime import Job

_AS_GIVEN = Options(test="pearson").over(LINEAR)


class PartialCorrelation(NamedTuple):
    """A partial correlation with its test.

    Attributes
    ----------
    r : float
        From -1 to 1; NaN if there is no test.
    p_value : float
        Two-sided, of Fisher's z.

    See Also
    --------
    partial_correlation : What makes it.

    Examples
    --------
    >>> import ancestral as an
    >>> r, p_value = an.partial_correlation(an.datasets.moth(), "min", "max")
    >>> round(r, 2), p_value < 0.001
    (0.4, True)
    """

    r: float
    p_value: float


@dataclass(frozen=True, eq=False)
class PartialCorrelations(Sequence[PartialCorrelation]):
    """A sequence with one `PartialCorrelation` for each query.

    Attributes
    ----------
    r, p_value : numpy.ndarray
        The same as arrays.

    See Also
    --------
    partial_correlations : What makes it.

    Examples
    --------
    >>> import ancestral as an
    >>> found = an.partial_correlations(an.datasets.moth(), [("min", "max"), ("max", "rain")])
    >>> len(found), round(found[1].r, 2), (found.p_value < 0.05).tolist()
    (2, -0.09, [True, False])
    """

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
    **shared: Unpack[SharedOptions],
) -> PartialCorrelation:
    """The correlation of `x` and `y` after regressing both on `given`, with its test.

    If `given` determines `x` or `y` there is no test, and both numbers are NaN.

    Parameters
    ----------
    data : array, frame, Covariance or Prepared
        A row for each observation. Only the columns that are named are read.
    x, y : label
        Two columns.
    given : label or iterable of labels, optional
        The columns to hold fixed; by default none.
    **shared
        The options of `prepare`. By default rows and columns are taken as they are, as in pcalg, and every
        observed cell is used. ``test="rank"`` gives the correlation of normal scores.

    Returns
    -------
    PartialCorrelation
        ``r`` and the two-sided ``p_value`` of Fisher's z, which assumes Gaussian rows. If `x` or `y` is
        nominal, the test is Wilks', and ``r`` is the root of the share of variance explained.

    See Also
    --------
    partial_correlations : Many at once.

    Examples
    --------
    >>> import ancestral as an
    >>> data = an.Covariance([[1, 0.5, 0.4], [0.5, 1, 0.5], [0.4, 0.5, 1]], n=100, names="xyz")
    >>> found = an.partial_correlation(data, "x", "z", given="y")
    >>> round(found.r, 3), round(found.p_value, 3)
    (0.2, 0.047)
    """
    return partial_correlations(data, [(x, y, given)], threads=1, **shared)[0]


def partial_correlations(
    data: Any,
    queries: Iterable[Sequence[Any]],
    *,
    threads: int | None = None,
    progress: bool | None = None,
    **shared: Unpack[SharedOptions],
) -> PartialCorrelations:
    """`partial_correlation` for each ``(x, y, given)`` or ``(x, y)`` of `queries`, in one pass over the data.

    Parameters
    ----------
    data : array, frame, Covariance or Prepared
        A row for each observation.
    queries : iterable of tuples
        Each has two labels, and perhaps one label or several to hold fixed.
    threads : int, optional
        By default one for each processor.
    progress : bool, optional
        Whether to show a bar; by default on a terminal or in a notebook.
    **shared
        As for `partial_correlation`. ``missing="drop"`` leaves out the rows that are incomplete for any
        variable of any query, and ``"testwise"`` those incomplete for each query by itself.

    Returns
    -------
    PartialCorrelations
        A sequence, with the arrays ``r`` and ``p_value``.

    See Also
    --------
    partial_correlation : One at a time.

    Examples
    --------
    >>> import ancestral as an
    >>> an.partial_correlations(an.datasets.moth(), [("min", "max"), ("min", "wind", "max")]).r.round(2)
    array([0.4, 0.4])
    """
    options = Options(**shared)
    refuse_oracle(data)
    if callable(options.test) or options.test == "categorical":
        raise DataError(
            "a partial correlation needs numbers: rows or a Covariance, and test must be for numbers too"
        )
    names, vertices, ends = _flattened(queries)
    with Job(names, threads, progress) as job:
        prepared = enter(data, options, job, _AS_GIVEN, for_model=True, only=names)
        prepared = prepared.with_numbers if prepared.options.test == "levels" else prepared
        if len(ends) and prepared.n <= (size := int(np.diff(ends, prepend=0).max())) + 1:
            raise DataError(
                f"too few rows: a test given {size - 2} variables needs {size + 2}, and there are "
                f"{prepared.n}"
            )
        return PartialCorrelations(*_tested(prepared, names, vertices, ends, job).T)


def _tested(
    data: Prepared, names: list[Label], queries: NDArray[np.int64], ends: NDArray[np.int64], job: Job
) -> NDArray[np.float64]:
    """A column that was set aside has no test, and changes nothing when it is given."""
    columns = np.array(positions(data.names, names), dtype=np.int64)[queries]
    all_vertices, all_signs = data.variables.by_position()
    vertices, signs = all_vertices[columns], all_signs[columns]
    starts = ends - np.diff(ends, prepend=0)
    is_testable = (vertices[starts] >= 0) & (vertices[starts + 1] >= 0)
    kept = (vertices >= 0) & np.repeat(is_testable, ends - starts)
    outcomes = np.full((len(ends), 2), np.nan)
    outcomes[is_testable] = data.test.run(vertices[kept], kept.cumsum()[ends[is_testable] - 1], job)
    outcomes[:, 0] *= signs[starts] * signs[starts + 1]
    return outcomes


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
