"""Values as builtins and NumPy arrays, so that a pickle of them opens with any version of any library."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

_BUILTINS = (type(None), bool, int, float, str, bytes, range)
# The key that marks a dict as a frame.
_FRAME = "columns of a frame"


def plain(value: Any) -> Any:
    """A copy with a dict for each frame or series, and with text for any other object, such as a date."""
    import numpy as np

    if type(value) in _BUILTINS:
        return value
    if hasattr(value, "plain"):
        return plain(value.plain())
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind == "O":
            return np.frompyfunc(plain, 1, 1)(np.asarray(value))
        return np.asarray(value) if value.ndim else plain(value.item())
    if hasattr(value, "__array__") or hasattr(value, "columns"):
        return _plain_frame(value)
    if isinstance(value, Iterable) and not isinstance(value, str):
        kind = next((kind for kind in (tuple, frozenset, set) if isinstance(value, kind)), list)
        return kind(map(plain, value))
    return str(value)


def revived(value: Any) -> Any:
    """A dict of options, with frames again where `plain` made dicts of them."""
    if not isinstance(value, dict):
        return value
    if _FRAME not in value:
        return {key: revived(item) for key, item in value.items()}
    import pandas as pd

    columns = [
        values if levels is None else pd.Categorical.from_codes(values, levels, is_ordered)
        for values, levels, is_ordered in value[_FRAME]
    ]
    frame = pd.DataFrame(dict(enumerate(columns)), index=value["index"]).set_axis(value["names"], axis=1)
    return frame.iloc[:, 0] if value["is_series"] else frame


def _plain_frame(value: Any) -> dict[str, Any]:
    """Each column as its numbers, or else as codes with their levels and whether those are ordered."""
    import numpy as np
    import pandas as pd

    is_series = not hasattr(value, "columns") and np.ndim(value) == 1
    if hasattr(value, "to_pandas"):
        value = value.to_pandas()
    frame, columns = pd.DataFrame(value), []
    for _, column in frame.items():
        if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
            columns.append((column.to_numpy(), None, False))
        elif pd.api.types.is_numeric_dtype(column.dtype):
            columns.append((column.to_numpy(np.float64, na_value=np.nan), None, False))
        else:
            levels = column.astype("category").cat
            columns.append((levels.codes.to_numpy(), plain(levels.categories.tolist()), bool(levels.ordered)))
    index = None if isinstance(frame.index, pd.RangeIndex) else plain(frame.index.to_numpy())
    return {_FRAME: columns, "names": plain(frame.columns.tolist()), "index": index, "is_series": is_series}
