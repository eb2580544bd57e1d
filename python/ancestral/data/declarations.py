"""What the user declares of cells and columns: a layer, missing values, types and the depth."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError, listing
from ..labels import Label
from .arrays import as_array
from .frames import is_categorical, is_instance, is_ordered, level_codes
from .names import positions

if TYPE_CHECKING:
    import pandas as pd

TYPES = "number", "amount", "ordinal", "yes/no", "nominal"


def chosen_layer(data: Any, layer: str | None) -> Any:
    """An AnnData whose X is that layer. Other data are returned as they are."""
    if type(data).__name__ == "Raw" and hasattr(data, "to_adata"):
        data = data.to_adata()
    if layer is None:
        return data
    if not is_instance(data, "anndata", "AnnData"):
        raise DataError("layer= is for an AnnData; leave it out")
    if layer in data.layers:
        return type(data)(data.layers[layer], data.obs, data.var)
    if layer == "raw" and data.raw is not None:
        return type(data)(data.raw.X, data.obs, data.raw.var)
    known = [*data.layers, *(() if data.raw is None else ["raw"])]
    raise DataError(f"the AnnData has no layer {layer!r}; it has {listing(known) or 'none'}")


def with_missing_values(body: Any, names: tuple[Label, ...], marks: Any) -> Any:
    """A frame without the `marks`: a value or several for all columns, or a dict of them by column."""
    if marks is None:
        return body
    import pandas as pd

    by_column = marks if isinstance(marks, Mapping) else dict.fromkeys(names, marks)
    frame = _as_own_frame(body)
    for j, own in zip(positions(names, [*by_column]), by_column.values(), strict=True):
        listed = pd.Series([own] if isinstance(own, str) or not np.iterable(own) else [*own], dtype=object)
        # A file may hold -99 as text, and the command line gives text for a number.
        forms = [*listed, *listed.map(str), *pd.to_numeric(listed, errors="coerce").dropna()]
        if (is_marked := frame.iloc[:, j].isin(forms)).any():
            column = frame.iloc[:, j].mask(is_marked)
            is_text = column.dtype.kind == "O" and not isinstance(column.dtype, pd.CategoricalDtype)
            numbers = pd.to_numeric(column, errors="coerce") if is_text else column
            frame.isetitem(j, (numbers if numbers.count() == column.count() else column).array)
    return frame


def with_types(body: Any, names: tuple[Label, ...], types: Mapping[Any, str] | None) -> Any:
    """With each declared column in a dtype that means its type."""
    if types is None:
        return body
    import pandas as pd

    if not isinstance(types, Mapping) or not all(kind in TYPES for kind in types.values()):
        raise DataError(f"types must be a dict from columns to {listing(TYPES)}, not {types!r}")
    places = positions(names, [*types])
    if not hasattr(body, "iloc") and "nominal" not in types.values():
        return body
    frame = _as_own_frame(body)
    for j, kind in zip(places, types.values(), strict=True):
        column = frame.iloc[:, j]
        if kind == "nominal":
            frame.isetitem(j, pd.Categorical(column).as_unordered())
        elif is_categorical(column) and kind != "yes/no":
            numbers = pd.to_numeric(column.astype(object), errors="coerce")
            if numbers.count() == column.count():
                frame.isetitem(j, numbers.to_numpy(np.float64))
            elif is_ordered(column) and kind == "number":
                frame.isetitem(j, level_codes(column)[0])
            elif kind == "ordinal" and isinstance(column.dtype, pd.CategoricalDtype):
                frame.isetitem(j, pd.Categorical(column).as_ordered())
            elif not (kind == "ordinal" and is_ordered(column)):
                raise DataError(
                    f"column {names[j]!r} is declared {kind!r}, but has the text "
                    f"{column[numbers.isna() & column.notna()].iloc[0]!r}; make it numbers, or "
                    "ordered categories"
                )
    return frame


def checked_depth(side: pd.DataFrame | None) -> NDArray[np.float64] | None:
    if side is None:
        return None
    if side.shape[1] != 1 or side.dtypes.iloc[0].kind not in "iuf":
        raise DataError("depth= must be one column of numbers")
    depth = side.iloc[:, 0].to_numpy(np.float64, na_value=np.nan)
    if not (is_valid := (depth > 0) & np.isfinite(depth)).all():
        raise DataError(f"depth= is not a positive number in row {is_valid.argmin()} (from 0); drop the row")
    return depth


def _as_own_frame(body: Any) -> pd.DataFrame:
    """A frame whose columns can be replaced without touching the user's."""
    import pandas as pd

    frame: pd.DataFrame = body.copy(deep=False) if hasattr(body, "iloc") else pd.DataFrame(as_array(body))
    return frame
