"""Two sets of rows as one table, with the side that each row is on."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...data.covariance import Covariance
from ...data.names import positions
from ...data.table import Table, read_table
from ...errors import DataError, listing
from ...graphs.oracle import Oracle
from ...preparation.intake import codes_of_groups
from ...preparation.options import Options
from ...preparation.prepared import Prepared

SIDE = "the side of the comparison"


class Stacked(NamedTuple):
    """Both sets of rows.

    Attributes
    ----------
    table
        The side is one of its covariates, and its groups do not reach across the sides, so that no step of
        the preparation takes a difference of means for a dependence, or merges rows of both sides.
    groups
        The codes of the groups as they were declared, which may reach across.
    """

    table: Table
    is_second: NDArray[np.bool_]
    groups: NDArray[np.int64] | None

    @property
    def is_paired(self) -> bool:
        """Whether some group has rows on both sides."""
        groups = self.groups
        return groups is not None and bool(np.isin(groups[self.is_second], groups[~self.is_second]).any())

    def with_whole_groups(self) -> Table:
        """The table with its groups as declared, to allow for the dependence across the sides."""
        return replace(self.table, groups=pd.DataFrame({"group": self.groups}))


def stacked(first: Any, second: Any, options: Options) -> Stacked:
    """An option on rows names columns of both, or gives values: a pair, or one lot for all the rows."""
    for data in first, second:
        if isinstance(data, Covariance | Oracle | Prepared):
            raise DataError(
                "difference prepares both sides together and permutes them; pass the rows themselves, "
                f"not a {type(data).__name__}"
            )
    sizes = [_row_count(data) for data in (first, second)]
    own = {name: _for_each(getattr(options, name), sizes, name) for name in ("covariates", "groups", "depth")}
    upper, lower = (
        read_table(data, **options.reading() | {name: values[side] for name, values in own.items()})
        for side, data in enumerate((first, second))
    )
    if unshared := {*upper.names} ^ {*lower.names}:
        lacking = listing(name for name in (*upper.names, *lower.names) if name in unshared)
        raise DataError(f"first and second must have the same columns, but only one has {lacking}")
    is_second = np.repeat([False, True], sizes)
    side = pd.DataFrame({SIDE: np.where(is_second, "second", "first")})
    declared, adjusted = _rows_of(upper.groups, lower.groups), _rows_of(upper.covariates, lower.covariates)
    table = replace(
        _values_stacked(upper, lower),
        covariates=side if adjusted is None else adjusted.join(side),
        groups=None if declared is None else declared.join(side),
        notes=tuple(dict.fromkeys([*upper.notes, *lower.notes])),
        depth=None if upper.depth is None or lower.depth is None else np.append(upper.depth, lower.depth),
        series=None
        if upper.series is None or lower.series is None
        else np.append(upper.series, lower.series + upper.series.max() + 1),
        index=_labels_of(upper, lower),
    )
    return Stacked(table, is_second, codes_of_groups(declared))


def _row_count(data: Any) -> int:
    """0 for what is no table, which `read_table` then refuses."""
    if isinstance(data, list | tuple):
        return len(data)
    shape = data.shape if hasattr(data, "shape") else np.shape(data)
    return int(shape[0]) if shape else 0


def _for_each(given: Any, sizes: list[int], option: str) -> tuple[Any, Any]:
    """An option's value for the first set of rows, and for the second."""
    if given is None or isinstance(given, str) or not hasattr(given, "__len__"):
        return given, given
    if isinstance(given, tuple | list) and len(given) == 2 and all(map(np.ndim, given)):
        return given[0], given[1]
    if len(given) == sum(sizes):
        rows = getattr(given, "iloc", given)
        return rows[: sizes[0]], rows[sizes[0] :]
    if isinstance(given, tuple | list) and len(given) not in sizes:
        return given, given
    raise DataError(
        f"{option}= has {len(given):,} values, and the data {sizes[0]:,} and {sizes[1]:,} rows; name a "
        "column, or give a pair: the values for first and those for second"
    )


def _rows_of(upper: pd.DataFrame | None, lower: pd.DataFrame | None) -> pd.DataFrame | None:
    if upper is None or lower is None:
        return None
    if upper.shape[1] != lower.shape[1]:
        raise DataError("covariates= and groups= must have the same columns for first and for second")
    if {*upper.columns} != {*lower.columns}:
        lower = lower.set_axis(upper.columns, axis=1)
    return pd.concat([upper, lower], ignore_index=True)


def _labels_of(upper: Table, lower: Table) -> Any:
    """The rows' labels, each with its side if they would not tell the rows apart."""
    first, second = (pd.Index(table.row_labels(np.arange(table.values.shape[0]))) for table in (upper, lower))
    if (labels := first.append(second)).is_unique:
        return labels
    sides = np.repeat(["first", "second"], [len(first), len(second)])
    return pd.MultiIndex.from_arrays([sides, labels.to_flat_index()])


def _values_stacked(upper: Table, lower: Table) -> Table:
    """In the first table's order of columns, with one coding of each column's levels."""
    order = positions(lower.names, upper.names)
    below = lower.values[:, order]
    levels = {}
    for j, own in enumerate(order):
        if (j in upper.levels) != (own in lower.levels):
            raise DataError(f"column {upper.names[j]!r} is categorical on one side only; convert it")
        if j in upper.levels:
            levels[j] = [*dict.fromkeys([*upper.levels[j], *lower.levels[own]])]
            codes = pd.Series([levels[j].index(level) for level in lower.levels[own]], dtype=float)
            below[:, j] = codes.reindex(below[:, j])
    if upper.is_sparse or lower.is_sparse:
        from scipy import sparse

        values = sparse.vstack([sparse.csc_array(upper.values), sparse.csc_array(below)], format="csc")
        return replace(upper, values=values, levels=levels)
    return replace(upper, values=np.vstack([upper.values, below]), levels=levels)
