"""Observations in any container, as one table of numbers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError, listing
from ..labels import Label
from ..runtime import interruptible
from .arrays import LARGE, as_array, real_numbers
from .covariates import aligned, covariate_labels
from .declarations import checked_depth, chosen_layer, with_missing_values, with_types
from .frames import as_frame, is_instance, is_ordered, numbers_and_levels
from .names import checked_names, positions

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Table:
    """The variables, and what is known of their rows and columns.

    Attributes
    ----------
    values
        Float64 or float32 with NaN where missing, or a SciPy sparse matrix. It may be the user's own array,
        so nothing writes to it.
    levels
        For each categorical column, by position, the levels that its codes 0, 1, … stand for.
    ordered
        The categorical columns whose levels have an order.
    covariates, groups
        Frames with the same rows.
    depth
        Each row's declared depth.
    types
        The declared type of some columns, by position.
    lags
        For each column that holds another's past, by position, that column and the lag.
    series
        A code for each row, shared by those that follow one another in time; None without lags.
    index
        The labels of the rows, if they have any.
    annotations
        What the file or container says of each variable, indexed by label: a frame, or what makes one.
    notes
        What the reader of the file had to say.
    """

    names: tuple[Label, ...]
    values: Any
    levels: Mapping[int, list[object]] = field(default_factory=dict)
    ordered: frozenset[int] = frozenset()
    covariates: pd.DataFrame | None = None
    groups: pd.DataFrame | None = None
    annotations: Any = None
    notes: tuple[str, ...] = ()
    depth: NDArray[np.float64] | None = None
    types: Mapping[int, str] = field(default_factory=dict)
    lags: Mapping[int, tuple[int, int]] = field(default_factory=dict)
    series: NDArray[np.int64] | None = None
    index: Any = None

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.values, np.ndarray)

    @property
    def nominal(self) -> list[int]:
        """The columns with three or more levels in no order."""
        return [j for j, levels in self.levels.items() if len(levels) > 2 and j not in self.ordered]

    def numbers(self) -> NDArray[np.floating[Any]]:
        """The values as a dense array, for work that has no place for a nominal column."""
        for j in self.nominal:
            raise DataError(
                f"column {self.names[j]!r} is categorical, with {len(self.levels[j])} levels; drop it"
            )
        return real_numbers(as_array(self.values))

    def take(self, rows: NDArray[Any]) -> Table:
        """Some of the rows, by number."""
        sides = {name: getattr(self, name) for name in ("covariates", "groups", "depth", "series", "index")}
        taken = {name: side.take(rows) for name, side in sides.items() if side is not None}
        return replace(self, values=self.values[rows], **taken)

    def row_labels(self, rows: NDArray[np.int64]) -> Any:
        return rows if self.index is None else self.index.take(rows)

    def listed_rows(self, rows: NDArray[np.int64]) -> str:
        """Their labels, for a message."""
        return listing(self.row_labels(rows).tolist())


def read_table(
    data: Any,
    columns: Sequence[Label] | None = None,
    *,
    covariates: Any = None,
    groups: Any = None,
    types: Mapping[Any, str] | None = None,
    depth: Any = None,
    layer: str | None = None,
    missing_values: Any = None,
) -> Table:
    """An array, frame, sparse matrix or AnnData, with just `columns` if they are given.

    `covariates`, `groups` and `depth` are labels of columns, which are then no variables, or values for each
    row. The other options are those of `prepare`.
    """
    if isinstance(data, Table) and columns is None:
        return data
    body, names, described, annotations = _unpacked(chosen_layer(data, layer))
    index = getattr(body if described is None else described, "index", None)
    lags = data.lags if is_instance(data, "ancestral.data.series", "LaggedFrame") else None
    if lags is not None:
        types, missing_values = (lags.with_pasts(given, names) for given in (types, missing_values))
    body = with_types(with_missing_values(body, names, missing_values), names, types)
    if lags is not None and groups is None:
        groups = [label for label in lags.groups if label in names] or None
    sides: dict[str, pd.DataFrame] = {}
    taken: set[Label] = set()
    for option, given in ("covariates", covariates), ("groups", groups), ("depth", depth):
        if given is None:
            continue
        available = names if described is None else (*names, *described.columns)
        if (labels := covariate_labels(given, available, body.shape[0])) is None:
            sides[option] = aligned(given, body.shape[0], index, option)
        elif labels:
            sides[option] = _side_columns(body, names, described, labels)
            taken.update(labels)
    if lags is not None and (courses := [label for label in lags.covariates if label in {*names} - taken]):
        terms, given = _side_columns(body, names, None, courses), sides.get("covariates")
        sides["covariates"] = terms if given is None else terms.join(given.reset_index(drop=True))
        taken.update(courses)
    if lags is not None and columns is not None and "groups" in sides:
        # The bias of removing the means is corrected for a variable's whole autoregression.
        columns = lags.with_other_times(columns, [name for name in names if name not in taken])
    if columns is not None or taken:
        wanted = tuple(name for name in names if name not in taken) if columns is None else tuple(columns)
        if wanted != names:
            body, names = _columns(body, positions(names, wanted)), wanted
    values, levels = _numbers(body, names)
    uns = getattr(data, "uns", {})
    notes = getattr(data, "attrs", {}).get("notes") if described is None else uns.get("notes_on_reading")
    table = Table(
        names,
        values,
        levels,
        frozenset(j for j in levels if is_ordered(body.iloc[:, j])),
        sides.get("covariates"),
        sides.get("groups"),
        annotations,
        () if notes is None else (*notes,),
        checked_depth(sides.get("depth")),
        {j: types[name] for j, name in enumerate(names) if name in types} if types else {},
        index=index,
    )
    return table if lags is None else _with_lags(table, lags.earlier)


def _with_lags(table: Table, earlier: Mapping[Label, tuple[Label, int]]) -> Table:
    """The first column of the groups tells the person, and all together the series."""
    place = {name: j for j, name in enumerate(table.names)}
    lags = {
        place[past]: (place[now], lag) for past, (now, lag) in earlier.items() if {past, now} <= place.keys()
    }
    if table.groups is None or not lags:
        return replace(table, lags=lags)
    series = table.groups.groupby([*table.groups], sort=False, observed=True, dropna=False).ngroup()
    return replace(table, lags=lags, series=np.asarray(series, np.int64), groups=table.groups.iloc[:, :1])


def _unpacked(data: Any) -> tuple[Any, tuple[Label, ...], pd.DataFrame | None, Any]:
    """The cells, the columns' labels, and the frames that describe rows and columns."""
    if is_instance(data, "anndata", "AnnData"):
        data = data.to_memory() if data.isbacked else data
        if data.X is None:
            raise DataError("the AnnData has no X; name a layer with layer=")
        return _matrix(data.X), checked_names(data.var_names.tolist()), data.obs, data.var
    if (frame := as_frame(data)) is not None:
        return frame, checked_names(frame.columns.tolist()), None, frame.attrs.get("variables")
    matrix = _matrix(data)
    return matrix, tuple(range(matrix.shape[1])), None, None


def _matrix(data: Any) -> Any:
    if not (hasattr(data, "tocsc") and data.ndim == 2):
        return as_array(data)
    # Compressed rows stay as they are: a copy of an atlas takes a gigabyte.
    return data if data.format == "csr" else data.tocsc()


def _columns(body: Any, chosen: list[int]) -> Any:
    return body.iloc[:, chosen] if hasattr(body, "iloc") else body[:, chosen]


def _side_columns(
    body: Any, names: tuple[Label, ...], described: pd.DataFrame | None, labels: list[Label]
) -> pd.DataFrame:
    import pandas as pd

    outside = [] if described is None else [label for label in labels if label in described.columns]
    inside = [label for label in labels if label not in outside]
    part = _columns(body, positions(names, inside))
    side = pd.DataFrame(part if hasattr(part, "iloc") else as_array(part)).set_axis(inside, axis=1)
    side = side.reset_index(drop=True)
    return side if described is None else side.join(described[outside].reset_index(drop=True))


def _numbers(body: Any, names: tuple[Label, ...]) -> tuple[Any, dict[int, list[object]]]:
    if hasattr(body, "tocsc"):
        return body, {}
    if not hasattr(body, "iloc"):
        return real_numbers(body), {}
    if names and all(hasattr(dtype, "fill_value") for dtype in set(body.dtypes.tolist())):
        columns = [column.array for _, column in body.items()]
        if all(column.fill_value == 0 for column in columns) or _has_zeros_as_nan(columns):
            return _sparse_matrix(columns), {}
    values, levels = interruptible(partial(numbers_and_levels, body, names), long=body.size > LARGE)
    return real_numbers(values), levels


def _has_zeros_as_nan(columns: list[Any]) -> bool:
    """From a SciPy matrix pandas leaves the zeros out as NaN. Amounts that come down to them show that."""
    if not all(np.isnan(column.fill_value) and column.sp_values.all() for column in columns):
        return False
    cells = np.concatenate([column.sp_values for column in columns])
    return bool(cells.size and abs(cells).min() < 3 * cells.std())


def _sparse_matrix(columns: list[Any]) -> Any:
    from scipy.sparse import csc_array

    ends = np.cumsum([0, *(column.npoints for column in columns)])
    rows = np.concatenate([column.sp_index.to_int_index().indices for column in columns])
    return csc_array(
        (np.concatenate([column.sp_values for column in columns]), rows, ends),
        (len(columns[0]), len(columns)),
    )
