"""Variables that share a name, as the probes of one gene do."""

from collections import Counter
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError, listing
from ..labels import Label
from .layout import Reading

WAYS = ("number", "mean")


def _repeats(names: Sequence[Label], way: str | None) -> tuple[list[Label], str]:
    """The names that occur more than once, and a note on what is done about them."""
    repeats = [name for name, times in Counter(names).items() if times > 1]
    if repeats and way is None:
        raise DataError(
            f"more than one variable is named {listing(repeats)}; keep them apart with repeated='number', or "
            "average them with repeated='mean'"
        )
    done = "numbered from the second on, with .1, .2 and so on" if way == "number" else "averaged"
    return repeats, f"The variables that share the names {listing(repeats)} were {done}."


def _numbered(names: Sequence[Label]) -> list[Label]:
    """The first of each name keeps it. The others get the next number that makes a new name."""
    taken, last_number = set(names), dict[Label, int]()
    distinct: list[Label] = []
    for name in names:
        if name in last_number:
            last_number[name] = next(k for k in count(last_number[name] + 1) if f"{name}.{k}" not in taken)
            distinct.append(f"{name}.{last_number[name]}")
            taken.add(distinct[-1])
        else:
            last_number[name] = 0
            distinct.append(name)
    return distinct


def settle_frame(reading: Reading, way: str | None) -> None:
    """Give each variable of a reading a name of its own."""
    frame, names = reading.frame, reading.frame.columns.tolist()
    repeats, note = _repeats(names, way)
    if not repeats:
        return
    reading.notes.append(note)
    if way == "number":
        reading.frame = frame.set_axis(_numbered(names), axis=1)
        return
    shared = frame.loc[:, frame.columns.duplicated(keep=False)]
    if text := [name for name, dtype in shared.dtypes.items() if not pd.api.types.is_numeric_dtype(dtype)]:
        raise DataError(f"the variables named {text[0]!r} are not all numbers; use repeated='number'")
    values = pd.DataFrame(shared.to_numpy(float, na_value=np.nan).T, index=shared.columns)
    means = values.groupby(level=0, sort=False).mean().T.set_axis(frame.index)
    if isinstance(shared.dtypes.iloc[0], pd.SparseDtype):
        means = means.astype(pd.SparseDtype(float, 0))
    first = np.flatnonzero(~frame.columns.duplicated())
    reading.frame = pd.concat([frame.drop(columns=repeats), means], axis=1)[frame.columns[first]]
    reading.variables = {name: [column[j] for j in first] for name, column in reading.variables.items()}


def settle_anndata(data: Any, way: str | None) -> Any:
    """An AnnData object in which each variable has a name of its own."""
    from scipy.sparse import csr_array

    repeats, note = _repeats(data.var_names.tolist(), way)
    if not repeats:
        return data
    if way == "number":
        data.var_names = _numbered(data.var_names.tolist())
    else:
        codes, _ = pd.factorize(data.var_names)
        weights = csr_array((1 / np.bincount(codes)[codes], (np.arange(len(codes)), codes)))
        data = type(data)(data.X @ weights, obs=data.obs, var=data.var[~data.var_names.duplicated()])
    data.uns["notes_on_reading"] = [note]
    return data
