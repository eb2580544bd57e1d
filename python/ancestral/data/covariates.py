"""Covariates: columns to adjust for, which are not variables of the graph."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError
from ..labels import Label
from ..runtime import afford
from .frames import as_frame, is_categorical, level_codes
from .names import checked_names, positions
from .rows import Rows, as_array, unchecked_rows

if TYPE_CHECKING:
    import pandas as pd


def split_covariates(data: Any, covariates: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The variables and the covariates, as frames with the same rows.

    `covariates` is labels of columns of `data`, or values with a row for each observation.
    """
    import pandas as pd

    frame = as_frame(data)
    labelled = frame is not None
    if frame is None:
        frame = pd.DataFrame(as_array(data), copy=False)
    names = checked_names(frame.columns.tolist())
    if (labels := covariate_labels(covariates, names, len(frame))) is not None:
        chosen = np.isin(np.arange(len(names)), positions(names, labels))
        return frame.iloc[:, ~chosen], frame.iloc[:, chosen]
    given = as_frame(covariates)
    if given is None:
        given = pd.DataFrame(
            covariates if isinstance(covariates, pd.Series | pd.Categorical) else np.asarray(covariates)
        )
    if len(given) != len(frame):
        raise DataError(
            f"the covariates have {len(given)} rows and the data {len(frame)}; give one for each observation"
        )
    if (
        labelled
        and given.index.is_unique
        and frame.index.is_unique
        and not isinstance(given.index, pd.RangeIndex)
    ):
        if not isinstance(frame.index, pd.RangeIndex) and not frame.index.isin(given.index).all():
            absent = frame.index.difference(given.index)[0]
            raise DataError(
                f"the covariates have no row {absent!r}; index them as the data, or pass an array"
            )
        given = given.loc[frame.index] if frame.index.isin(given.index).all() else given
    return frame, given.rename(columns=lambda name: name if isinstance(name, str) else f"covariate {name}")


def covariate_labels(covariates: Any, names: Sequence[Label], rows: float) -> list[Label] | None:
    """The labels that `covariates` gives; None if it gives values instead."""
    if isinstance(covariates, str) or not isinstance(covariates, Iterable):
        return [covariates]
    if len(getattr(covariates, "shape", ())) > 1:
        return None
    items = list(covariates)
    if items and not isinstance(items[0], str) and isinstance(items[0], Iterable):
        return None
    plain = isinstance(covariates, list | tuple | set | frozenset | range)
    if (plain and len(items) != rows) or (
        len(set(items)) == len(items) < len(names) and set(items) <= set(names)
    ):
        return items
    return None


def design(covariates: pd.DataFrame) -> Rows:
    """The covariates as numbers: a categorical one becomes an indicator for each level but its first."""
    blocks: list[NDArray[Any]] = [np.empty((len(covariates), 0))]
    names = []
    for name, column in sorted(covariates.items(), key=lambda item: str(item[0])):
        if is_categorical(column):
            codes, levels = level_codes(column)
            if len(levels) > len(column) - 4:
                raise DataError(
                    f"the covariate {name!r} has {len(levels)} levels in {len(column)} rows; leave it out"
                )
            afford(32.0 * len(levels) * len(column), f"the {len(levels):,} levels of {name!r}", "group them")
            blocks.append(
                np.where(np.isnan(codes)[:, None], np.nan, codes[:, None] == np.arange(1, len(levels)))
            )
        else:
            blocks.append(unchecked_rows(column.to_frame()).values)
        names += [str(name)] * blocks[-1].shape[1]
    return Rows(np.hstack(blocks), tuple(names))
