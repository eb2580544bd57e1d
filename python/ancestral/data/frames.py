"""pandas, polars and Arrow frames, whose columns may be of any type."""

from __future__ import annotations

import re
import sys
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError
from ..labels import Label

if TYPE_CHECKING:
    import pandas as pd

# Text that holds more distinct whole numbers than this was meant as numbers.
_MOST_DIGIT_LEVELS = 30
# A level that is a number or a range of them: 2, 2+, <1, 18-24.
_NUMBERED = re.compile(
    r"(?:(<|≤|under|below)|(>|≥|over|above))?=? *(-?\d+(?:\.\d+)?) *(\+|(?:-|\u2013|to) *[\d.]+|or \w+)?",
    re.IGNORECASE,
)
# Text that stands in so many rows beside a few numbers is a level, as the K of school grades is.
_FEW_LEVELS, _MANY_ROWS = 12, 30


def is_instance(data: Any, library: str, name: str) -> bool:
    """Whether `data` is of a library's class, without importing that library."""
    return library in sys.modules and isinstance(data, getattr(sys.modules[library], name))


def as_frame(data: Any) -> pd.DataFrame | None:
    """`data` as a pandas frame, if it is a frame of any library."""
    frame: pd.DataFrame | None = None
    if is_instance(data, "pandas", "DataFrame"):
        frame = data
    elif is_instance(data, "pyarrow", "Table"):
        frame = data.to_pandas()
    elif is_instance(data, "polars", "DataFrame"):
        import pandas as pd

        if all(dtype.is_numeric() for dtype in set(data.dtypes)):
            return pd.DataFrame(data.to_numpy(), columns=data.columns, copy=False)
        frame = pd.DataFrame({column.name: column.to_numpy() for column in data})
        for name, dtype in data.schema.items():
            if isinstance(dtype, sys.modules["polars"].Enum):
                frame[name] = pd.Categorical(frame[name], dtype.categories.to_list(), ordered=True)
            elif isinstance(dtype, sys.modules["polars"].Categorical):
                frame[name] = frame[name].astype("category")
    return frame


def is_categorical(column: pd.Series[Any]) -> bool:
    """Whether a column holds levels: categories, truth values, or text other than measurements."""
    import pandas as pd

    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind == "b":
        return True
    if isinstance(column.dtype, pd.ArrowDtype) and hasattr(column.dtype.pyarrow_dtype, "index_type"):
        return True
    if column.dtype.kind not in "OU":
        return False
    content, distinct = pd.api.types.infer_dtype(column), _distinct(column)
    if content == "boolean" or _is_text(distinct).any():
        return True
    return content == "string" and len(distinct) <= _MOST_DIGIT_LEVELS and all(map(str.isdigit, distinct))


def is_ordered(column: pd.Series[Any]) -> bool:
    """Whether a column's type says that its levels have an order, or their names do."""
    return _has_ordered_type(column) or _numbered_levels(column) is not None


def _has_ordered_type(column: pd.Series[Any]) -> bool:
    return bool(getattr(getattr(column.dtype, "pyarrow_dtype", column.dtype), "ordered", False))


def _numbered_levels(column: pd.Series[Any]) -> list[object] | None:
    """Levels such as 0, 1, 2+ in their order. Bare digits may be codes, so one at least must be a range."""
    if column.dtype.kind not in "OU" or _has_ordered_type(column):
        return None
    levels = _distinct(column).tolist()
    found = [
        match for level in levels[:_MOST_DIGIT_LEVELS] if (match := _NUMBERED.fullmatch(str(level).strip()))
    ]
    if len(found) < len(levels) or not any(match[1] or match[2] or match[4] for match in found):
        return None
    keys = [(float(match[3]), bool(match[2] or match[4]) - bool(match[1])) for match in found]
    return [levels[k] for k in sorted(range(len(levels)), key=keys.__getitem__)]


def level_codes(column: pd.Series[Any]) -> tuple[NDArray[np.float64], list[object]]:
    """Each row's level as 0, 1, …, or NaN where it is missing, and the levels in that order."""
    import pandas as pd

    if isinstance(column.dtype, pd.ArrowDtype):
        column = sys.modules["pyarrow"].array(column).to_pandas()
    if (numbered := _numbered_levels(column)) is not None:
        column = column.astype(object).astype(pd.CategoricalDtype(numbered))
    codes, levels = column.factorize(sort=True)
    return np.where(codes < 0, np.nan, codes), levels.tolist()


def numbers_and_levels(
    frame: pd.DataFrame, names: tuple[Label, ...]
) -> tuple[NDArray[Any], dict[int, list[object]]]:
    """The frame as numbers, with NaN where missing, and the levels of each column that holds their codes."""
    dtypes = frame.dtypes.tolist()
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in set(dtypes)):
        return frame.to_numpy(), {}
    if (numeric := np.array([dtype.kind in "fiu" for dtype in dtypes])).all():
        return frame.to_numpy(np.float64, na_value=np.nan), {}
    values, levels = np.empty(frame.shape, order="F"), {}
    values[:, numeric] = frame.iloc[:, numeric].to_numpy(np.float64, na_value=np.nan)
    for position in np.flatnonzero(~numeric).tolist():
        name, column = names[position], frame.iloc[:, position]
        if column.dtype.kind not in "ObU":
            raise DataError(
                f"column {name!r} holds {column.dtype} values; convert it to real numbers or drop it"
            )
        if is_categorical(column):
            values[:, position], levels[position] = level_codes(column)
            _refuse_stray_text(name, column, values[:, position], levels[position])
        else:
            values[:, position] = column.astype(object).where(column.notna(), np.nan).to_numpy(np.float64)
    return values, levels


def _distinct(column: pd.Series[Any]) -> NDArray[np.object_]:
    """The values that are present, once each."""
    import pandas as pd

    values = np.asarray(column.unique(), object)
    return np.asarray(values[pd.notna(values)])


def _is_text(values: NDArray[np.object_]) -> NDArray[np.bool_]:
    import pandas as pd

    return np.asarray(pd.isna(pd.to_numeric(values, errors="coerce")))


def _refuse_stray_text(
    name: Label, column: pd.Series[Any], codes: NDArray[np.float64], levels: list[object]
) -> None:
    if len(levels) <= 2 or column.dtype == "category":
        return
    rows = np.flatnonzero(np.isin(codes, np.flatnonzero(_is_text(np.fromiter(levels, object)))))
    is_level = len(levels) <= _FEW_LEVELS and len(rows) >= _MANY_ROWS
    if 0 < len(rows) < np.isfinite(codes).sum() / 2 and not is_level and not is_ordered(column):
        raise DataError(
            f"column {name!r} has the text {column.iloc[rows[0]]!r} among its numbers, in row "
            f"{column.index[rows].tolist()[0]!r}; correct it or mark it as missing"
        )
