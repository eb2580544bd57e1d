"""Columns that describe the rows and are no variables of the graph: covariates and groups."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import DataError
from ..labels import Label
from .frames import as_frame

if TYPE_CHECKING:
    import pandas as pd


def aligned(values: Any, rows: int, index: pd.Index[Any] | None, option: str) -> pd.DataFrame:
    """Values with a row for each observation, as a frame. Pandas objects are matched to `index`."""
    import pandas as pd

    given = as_frame(values)
    if given is None:
        given = pd.DataFrame(values if isinstance(values, pd.Series | pd.Categorical) else np.asarray(values))
    if len(given) != rows:
        raise DataError(
            f"the {option} have {len(given)} rows and the data {rows}; give one for each observation"
        )
    is_labelled = given.index.is_unique and not isinstance(given.index, pd.RangeIndex)
    if index is not None and index.is_unique and is_labelled:
        if index.isin(given.index).all():
            given = given.loc[index]
        elif not isinstance(index, pd.RangeIndex):
            absent = index.difference(given.index)[0]
            raise DataError(f"the {option} have no row {absent!r}; index them as the data, or pass an array")
    return given.rename(columns=lambda name: name if isinstance(name, str) else f"covariate {name}")


def covariate_labels(covariates: Any, names: Sequence[Label], rows: float) -> list[Label] | None:
    """The labels that `covariates` gives; None if it gives values instead."""
    if isinstance(covariates, str) or not isinstance(covariates, Iterable):
        return [covariates]
    if len(getattr(covariates, "shape", ())) > 1:
        return None
    items = list(covariates)
    if items and not isinstance(items[0], str) and isinstance(items[0], Iterable):
        return None
    are_columns = len(set(items)) == len(items) < len(names) and set(items) <= set(names)
    if len(items) == rows:
        # A number for each row, such as 0, 1, 2, …, is a value, though an array's columns have those labels.
        return items if are_columns and all(isinstance(item, str) for item in items) else None
    return items if are_columns or isinstance(covariates, list | tuple | set | frozenset | range) else None
