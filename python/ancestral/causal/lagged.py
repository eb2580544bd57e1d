"""Series in time as a table in which each row also holds its past."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..data.arrays import as_array, real_numbers
from ..data.covariates import aligned, covariate_labels
from ..data.frames import as_frame
from ..data.names import checked_names, positions
from ..errors import DataError, listing
from ..labels import Label
from ..options import checked_count
from ..runtime import afford
from .knowledge import Knowledge

if TYPE_CHECKING:
    import pandas as pd


class Lagged(NamedTuple):
    """The result of `lagged`.

    Attributes
    ----------
    data : pandas.DataFrame
        The rows that have a full past, under their own index. Beside each variable ``x`` stand ``x_lag1``,
        ``x_lag2`` and so on. Columns that `groups` named come last.
    knowledge : Knowledge
        A tier for each time, the earliest first.

    See Also
    --------
    lagged : Makes one.

    Examples
    --------
    >>> import pandas as pd, ancestral as an
    >>> an.lagged(pd.DataFrame({"mood": [1, 2, 4]})).data.shape
    (2, 2)
    """

    data: pd.DataFrame
    knowledge: Knowledge


def lagged(data: Any, lags: int = 1, groups: Any = None, *, time: Any = None) -> Lagged:
    """Put the earlier values of each variable beside it, for a learner to find links across and within times.

    It assumes equal steps of time, and links that stay the same throughout and in every group.

    Parameters
    ----------
    data : frame or array
        A row for each occasion. Unless `time` is given, the rows of a group are in order, with none missed.
    lags : int, default 1
        How many steps to look back.
    groups : label, labels or values, optional
        Which series each row belongs to: a person, or a person and a day. No lag reaches into another series.
        Columns that are named here stay in the table, and learners take them as their ``groups``.
    time : label or values, optional
        The occasion's number. Rows may then come in any order, and no lag reaches over a missed occasion.

    Returns
    -------
    data : pandas.DataFrame
        The rows that have a full past. A variable that never changes within a group gets no lags.
    knowledge : Knowledge
        That nothing causes what came before it. Variables without lags are in the first tier.

    See Also
    --------
    search, fci : Learners that take the knowledge.

    Examples
    --------
    >>> import pandas as pd, ancestral as an
    >>> diary = pd.DataFrame({"person": [*"aaabb"], "mood": [1, 2, 3, 7, 8]})
    >>> data, knowledge = an.lagged(diary, groups="person")
    >>> data
       mood  mood_lag1 person
    1     2          1      a
    2     3          2      a
    4     8          7      b
    >>> knowledge.tiers
    (('mood_lag1',), ('mood',))
    """
    import pandas as pd

    if not (steps := checked_count("lags", lags)):
        raise DataError(f"lags must be a whole number from 1 up, not {lags!r}")
    if (frame := as_frame(data)) is None:
        array = as_array(data)
        # pandas groups only the usual floats, and only numbers in the machine's byte order.
        array = real_numbers(array) if array.dtype.kind == "f" else array
        frame = pd.DataFrame(array.astype(array.dtype.newbyteorder("="), copy=False))
    names = checked_names(frame.columns.tolist())
    if steps >= len(frame):
        raise DataError(f"{steps:,} lags need more rows than that, and there are {len(frame):,}")
    keys, key_labels = _side(frame, names, groups, "groups")
    clock, clock_labels = _side(frame, names, time, "time")
    series = np.zeros(len(frame), np.int64) if keys is None else _series(keys)
    afford(16.0 * (steps + 1) * frame.size, f"a table with {steps:,} lags", "take fewer lags or columns")
    earlier = _earlier_rows(series, clock, steps)
    rows = np.flatnonzero((earlier >= 0).all(axis=0))
    if not rows.size:
        raise DataError(f"no row has its {steps} occasions before it; check groups= and time=, or lower lags")

    variables = [name for name in names if name not in (*key_labels, *clock_labels)]
    own = frame[variables]
    changes = (own.ne(own.groupby(series).transform("first")) & own.notna()).any().to_numpy(bool)
    varying, fixed = own.columns[changes].tolist(), own.columns[~changes].tolist()
    tiers = [[f"{name}_lag{lag}" for name in varying] for lag in range(1, steps + 1)]
    if taken := {*map(str, names)}.intersection(name for tier in tiers for name in tier):
        raise DataError(f"the data have columns named {listing(sorted(taken))} already; rename them")
    present = frame.take(rows)
    pasts = [
        frame[varying].take(before[rows]).set_axis(tier, axis=1).set_axis(present.index)
        for before, tier in zip(earlier, tiers, strict=True)
    ]
    table = pd.concat([present[variables], *pasts, present[key_labels]], axis=1)
    table.attrs = frame.attrs | {"groups": key_labels or None}
    return Lagged(table, Knowledge([tier for tier in (fixed, *tiers[::-1], varying) if tier]))


def _side(
    frame: pd.DataFrame, names: tuple[Label, ...], given: Any, option: str
) -> tuple[pd.DataFrame | None, list[Label]]:
    """The values that an option gives for each row, and the labels of the columns that it names."""
    if given is None:
        return None, []
    labels = covariate_labels(given, names, len(frame))
    side = (
        aligned(given, len(frame), frame.index, option)
        if labels is None
        else frame.iloc[:, positions(names, labels)]
    )
    if (gaps := side.isna().any(axis=1).to_numpy()).any():
        raise DataError(f"{option}= has no value in row {gaps.argmax()} (from 0); fill it in or drop the row")
    return side, labels or []


def _series(keys: pd.DataFrame) -> np.ndarray:
    return keys.groupby(list(keys.columns), sort=False, observed=True).ngroup().to_numpy()


def _earlier_rows(series: np.ndarray, clock: pd.DataFrame | None, steps: int) -> np.ndarray:
    """For each lag from 1 and each row, the row that many occasions before it in its series, or -1."""
    import pandas as pd

    if clock is None:
        occasions = pd.Series(series).groupby(series).cumcount().to_numpy()
    elif clock.shape[1] == 1 and clock.dtypes.iloc[0].kind in "iuf" and (clock.iloc[:, 0] % 1 == 0).all():
        occasions = clock.iloc[:, 0].to_numpy(np.int64)
    else:
        raise DataError("time= must be one column of whole numbers that count the occasions, such as 1, 2, 3")
    index = pd.MultiIndex.from_arrays([series, occasions])
    if (repeats := index.duplicated()).any():
        row = repeats.argmax()
        raise DataError(
            f"time {occasions[row]} comes again in row {row} (from 0); tell the series apart with groups="
        )
    shifted = (pd.MultiIndex.from_arrays([series, occasions - lag]) for lag in range(1, steps + 1))
    return np.array([index.get_indexer(wanted) for wanted in shifted])
