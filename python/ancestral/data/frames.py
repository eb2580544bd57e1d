"""pandas and polars frames, whose columns may be of any type."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError
from ..labels import Label

if TYPE_CHECKING:
    import pandas as pd


def as_frame(data: Any) -> pd.DataFrame | None:
    """`data` as a pandas frame, if it is a frame of either library."""
    if "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame):
        frame: pd.DataFrame = data
        return frame
    if "polars" in sys.modules and isinstance(data, sys.modules["polars"].DataFrame):
        import pandas as pd

        if all(dtype.is_numeric() for dtype in set(data.dtypes)):
            return pd.DataFrame(data.to_numpy(), columns=data.columns, copy=False)
        return pd.DataFrame({column.name: column.to_numpy() for column in data})
    return None


def is_categorical(column: pd.Series[Any]) -> bool:
    """Whether a column holds levels: categories, truth values, or text that is not all numbers."""
    import pandas as pd

    if column.dtype.kind != "O" or isinstance(column.dtype, pd.CategoricalDtype):
        return column.dtype.kind in "Ob"
    return pd.api.types.infer_dtype(column) == "boolean" or len(_text(column)) > 0


def level_codes(column: pd.Series[Any]) -> tuple[NDArray[np.float64], list[object]]:
    """Each row's level as 0, 1, …, or NaN where it is missing, and the levels in that order."""
    codes, levels = column.factorize(sort=True)
    return np.where(codes < 0, np.nan, codes), levels.tolist()


def numeric_values(frame: pd.DataFrame, names: tuple[Label, ...]) -> tuple[NDArray[Any], list[str]]:
    """The frame as numbers, with NaN where missing, and a note on each two-level column taken as 0/1."""
    dtypes = frame.dtypes.tolist()
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in set(dtypes)):
        return frame.to_numpy(), []
    if (numeric := np.array([dtype.kind in "fiu" for dtype in dtypes])).all():
        return frame.to_numpy(np.float64, na_value=np.nan), []
    values, notes = np.empty(frame.shape, order="F"), []
    values[:, numeric] = frame.iloc[:, numeric].to_numpy(np.float64, na_value=np.nan)
    for position in np.flatnonzero(~numeric).tolist():
        name, column = names[position], frame.iloc[:, position]
        if column.dtype.kind not in "Ob":
            raise DataError(
                f"column {name!r} holds {column.dtype} values; convert it to real numbers or drop it"
            )
        if not is_categorical(column):
            values[:, position] = column.astype(object).where(column.notna(), np.nan).to_numpy(np.float64)
            continue
        values[:, position], levels = level_codes(column)
        if len(levels) > 2:
            raise DataError(_not_numeric(name, column, len(levels)))
        if len(levels) == 2:
            notes.append(f"Column {name!r} is taken as 0 for {levels[0]!r} and 1 for {levels[1]!r}.")
    return values, notes


def _text(column: pd.Series[Any]) -> pd.Series[Any]:
    """The cells that are neither numbers nor missing."""
    import pandas as pd

    return column[pd.to_numeric(column.astype(object), errors="coerce").isna() & column.notna()]


def _not_numeric(name: Label, column: pd.Series[Any], levels: int) -> str:
    if 0 < len(text := _text(column)) < column.count() / 2:
        return (
            f"column {name!r} has the text {text.iloc[0]!r} among its numbers, in row "
            f"{text.index.tolist()[0]!r}; correct it or mark it as missing"
        )
    return (
        f"column {name!r} is categorical, with {levels} levels; adjust for it with covariates=[{name!r}], "
        "or drop it"
    )
