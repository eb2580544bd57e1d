"""Observations in any container, as one table of numbers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError
from ..labels import Label
from ..runtime import interruptible
from .arrays import LARGE, as_array, real_numbers
from .covariates import aligned, covariate_labels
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
        covariates, groups = (
            None if side is None else side.take(rows) for side in (self.covariates, self.groups)
        )
        return replace(self, values=self.values[rows], covariates=covariates, groups=groups)


def read_table(
    data: Any, columns: Sequence[Label] | None = None, *, covariates: Any = None, groups: Any = None
) -> Table:
    """An array, frame, sparse matrix or AnnData, with just `columns` if they are given.

    `covariates` and `groups` are labels of columns, which are then no variables, or values for each row.
    A frame from `lagged` names its own groups.
    """
    if isinstance(data, Table) and columns is None:
        return data
    body, names, described, annotations = _unpacked(data)
    if groups is None and {*(marked := getattr(body, "attrs", {}).get("groups") or ())} <= {*names}:
        groups = [*marked] or None
    sides: dict[str, pd.DataFrame] = {}
    taken: set[Label] = set()
    for option, given in ("covariates", covariates), ("groups", groups):
        if given is None:
            continue
        available = names if described is None else (*names, *described.columns)
        if (labels := covariate_labels(given, available, body.shape[0])) is None:
            index = getattr(body if described is None else described, "index", None)
            sides[option] = aligned(given, body.shape[0], index, option)
        elif labels:
            sides[option] = _side_columns(body, names, described, labels)
            taken.update(labels)
    if columns is not None or taken:
        wanted = tuple(name for name in names if name not in taken) if columns is None else tuple(columns)
        if wanted != names:
            body, names = _columns(body, positions(names, wanted)), wanted
    values, levels = _numbers(body, names)
    ordered = frozenset(j for j in levels if is_ordered(body.iloc[:, j]))
    notes = (
        getattr(data, "attrs", {}).get("notes", ())
        if described is None
        else data.uns.get("notes_on_reading", ())
    )
    return Table(
        names, values, levels, ordered, sides.get("covariates"), sides.get("groups"), annotations, (*notes,)
    )


def _unpacked(data: Any) -> tuple[Any, tuple[Label, ...], pd.DataFrame | None, Any]:
    """The cells, the columns' labels, and the frames that describe rows and columns."""
    if is_instance(data, "anndata", "AnnData"):
        data = data.to_memory() if data.isbacked else data
        if data.X is None:
            raise DataError("the AnnData has no X; set it to the layer that you want")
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
        # From a SciPy matrix pandas leaves the zeros out as NaN, and then stores no zero.
        columns = [column.array for _, column in body.items()]
        if all(
            column.fill_value == 0 or (np.isnan(column.fill_value) and column.sp_values.all())
            for column in columns
        ):
            return _sparse_matrix(columns), {}
    values, levels = interruptible(partial(numbers_and_levels, body, names), long=body.size > LARGE)
    return real_numbers(values), levels


def _sparse_matrix(columns: list[Any]) -> Any:
    from scipy.sparse import csc_array

    ends = np.cumsum([0, *(column.npoints for column in columns)])
    rows = np.concatenate([column.sp_index.to_int_index().indices for column in columns])
    return csc_array(
        (np.concatenate([column.sp_values for column in columns]), rows, ends),
        (len(columns[0]), len(columns)),
    )
