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
from .courses import courses
from .knowledge import Knowledge

if TYPE_CHECKING:
    import pandas as pd


class Lagged(NamedTuple):
    """The result of `lagged`.

    Attributes
    ----------
    data : pandas.DataFrame
        The rows that have a full past, under their own index. Beside each variable ``x`` stand ``x_lag1``,
        ``x_lag2`` and so on. The groups come last, with any trends and cycles. The frame tells the
        learners what its columns are.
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


def lagged(
    data: Any, lags: int = 1, groups: Any = None, *, time: Any = None, covariates: Any = None
) -> Lagged:
    """Put the earlier values of each variable beside it, for a learner to find links across and within times.

    It assumes equal steps of time, and links that stay the same throughout and in every group. Trends and
    cycles that the rows follow become covariates.

    Parameters
    ----------
    data : frame or array
        A row for each occasion. Unless `time` is given, the rows of a group are in order, with none missed.
    lags : int, default 1
        How many steps to look back.
    groups : label, labels or values, optional
        Which series each row belongs to: a person, or a person and a day. No lag reaches into another series.
        Learners take the first as their ``groups``, and remove each person's level. Here and in `time`, a
        label may be that of a level of the index.
    time : label or values, optional
        The occasion's number or date; by default the index, if that has dates. Rows may then come in any
        order, and no lag reaches over a missed occasion.
    covariates : label or labels, optional
        Columns for the learners to adjust for, with their lags. They are no variables of the graph.

    Returns
    -------
    data : pandas.DataFrame
        The rows that have a full past, those of each series in time order. A variable that never
        changes within a group gets no lags.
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

    from ..data.series import LaggedFrame, Lags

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
    if time is None and _are_dates(frame.index):
        time = frame.index
    clock, clock_labels = _side(frame, names, time, "time")
    series = np.zeros(len(frame), np.int64) if keys is None else _series(keys)
    afford(16.0 * (steps + 1) * frame.size, f"a table with {steps:,} lags", "take fewer lags or columns")
    occasions = _occasions(series, clock)
    earlier = _earlier_rows(series, occasions, steps)
    # Each series keeps its places in the table, and fills them in time order.
    rows = np.empty(len(frame), np.int64)
    rows[np.argsort(series, kind="stable")] = np.lexsort([occasions, series])
    rows = rows[(earlier[:, rows] >= 0).all(axis=0)]
    if not rows.size:
        raise DataError(f"no row has its {steps} occasions before it; check groups= and time=, or lower lags")
    if (adjusted := [] if covariates is None else covariate_labels(covariates, names, len(frame))) is None:
        raise DataError(
            "covariates= must name columns here, so that they can be lagged; add them to the data"
        )
    positions(names, adjusted)

    variables = [name for name in names if name not in (*key_labels, *clock_labels)]
    own, people = frame[variables], series if keys is None else _series(keys.iloc[:, :1])
    changes = _changes(own, people)
    varying, fixed = own.columns[changes].tolist(), own.columns[~changes].tolist()
    tiers = [[f"{name}_lag{lag}" for name in varying] for lag in range(1, steps + 1)]
    present = frame.take(rows)
    pasts = [
        frame[varying].take(before[rows]).set_axis(tier, axis=1).set_axis(present.index)
        for before, tier in zip(earlier, tiers, strict=True)
    ]
    sides = pd.DataFrame(index=present.index) if keys is None else keys.take(rows).set_axis(present.index)
    if keys is not None and not key_labels:
        sides = sides.rename(columns=lambda name: str(name).replace("covariate", "group"))
    clocks = {"time": occasions}
    if keys is not None and keys.shape[1] > 1:
        clocks[str(sides.columns[1])] = _days(keys.iloc[:, 1], people)
    terms = _courses(frame[varying], adjusted, people, clocks, np.vstack([rows, earlier[:, rows]]))
    parts: list[pd.DataFrame] = [present[variables], *pasts, sides.assign(**terms)]
    table = LaggedFrame(pd.concat(parts, axis="columns", sort=False))
    if not table.columns.is_unique:
        repeated = listing(table.columns[table.columns.duplicated()])
        raise DataError(f"the data have columns named {repeated} already; rename them")
    past_of: dict[Label, tuple[Label, int]] = {
        f"{name}_lag{lag}": (name, lag) for name in varying for lag in range(1, steps + 1)
    }
    adjusted = [*adjusted, *(past for past, (name, _) in past_of.items() if name in adjusted), *terms]
    # pandas cannot group by a label that is both a column and a level of the index.
    table.index = table.index.set_names([None if name in table else name for name in table.index.names])
    table.attrs, table.lags = dict(frame.attrs), Lags(past_of, (*sides,), (*adjusted,))
    in_time = ([name for name in tier if name not in adjusted] for tier in (fixed, *tiers[::-1], varying))
    return Lagged(table, Knowledge([tier for tier in in_time if tier]))


def _courses(
    frame: pd.DataFrame,
    adjusted: list[Label],
    people: np.ndarray,
    clocks: dict[str, np.ndarray],
    rows: np.ndarray,
) -> dict[str, Any]:
    """The trends and cycles on each clock. `rows` has those of the present, and then those of each lag."""
    numeric = [name for name, dtype in frame.dtypes.items() if dtype.kind in "iuf"]
    values = _within(frame[numeric].to_numpy(np.float64, na_value=np.nan), people)
    is_given = np.array([name in adjusted for name in numeric], bool)
    now, past = values[rows[0]][:, ~is_given], np.hstack([*values[rows[1:]], values[rows[0]][:, is_given]])
    variables, terms = frame.drop(columns=adjusted, errors="ignore"), dict[str, Any]()
    for name, times in clocks.items():
        terms |= courses(now, past, times[rows[0]], name, has_shared=not _changes(variables, times).all())
    return terms


def _changes(frame: pd.DataFrame, groups: np.ndarray) -> np.ndarray:
    """For each column, whether it varies within some group."""
    return np.asarray((frame.ne(frame.groupby(groups).transform("first")) & frame.notna()).any(), bool)


def _are_dates(index: pd.Index[Any]) -> bool:
    """Whether an index has dates, also as objects or as the text that a file leaves them."""
    if index.inferred_type == "string":
        return bool(index.str.match(r"\d{4}-\d\d(-\d\d([T ].*)?)?$").all())
    return index.inferred_type in ("datetime64", "datetime", "date", "period")


def _days(labels: pd.Series[Any], people: np.ndarray) -> np.ndarray:
    """The number of each row's series among its person's: by their labels, or for text in table order."""
    import pandas as pd

    ranks = pd.Series(labels.factorize(sort=labels.dtype.kind != "O" or _are_dates(pd.Index(labels)))[0])
    if labels.dtype.kind in "iu":
        ranks = pd.Series(labels.to_numpy(np.int64))
    return (ranks - ranks.groupby(people).transform("min")).to_numpy()


def _side(
    frame: pd.DataFrame, names: tuple[Label, ...], given: Any, option: str
) -> tuple[pd.DataFrame | None, list[Label]]:
    """The values that an option gives for each row, and the labels of the columns that it names."""
    import pandas as pd

    if given is None:
        return None, []
    if isinstance(given, pd.Index):
        given = given.to_series(index=pd.RangeIndex(len(given)))
    if (labels := covariate_labels(given, names, len(frame))) is None:
        side = aligned(given, len(frame), frame.index, option)
    else:
        levels = [label for label in labels if label not in names and label in frame.index.names]
        columns = frame.iloc[:, positions(names, [label for label in labels if label not in levels])]
        side = columns.copy()
        for label in levels:
            side[label] = frame.index.get_level_values(label)
        side = side[labels]
    if (gaps := side.isna().any(axis=1).to_numpy()).any():
        raise DataError(f"{option}= has no value in row {gaps.argmax()} (from 0); fill it in or drop the row")
    return side, labels or []


def _series(keys: pd.DataFrame) -> np.ndarray:
    return (
        keys.reset_index(drop=True).groupby(list(keys.columns), sort=False, observed=True).ngroup().to_numpy()
    )


def _within(values: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Standardized departures from each person's mean, with 0 where they are missing."""
    import pandas as pd

    finite = pd.DataFrame(np.where(np.isfinite(values), values, np.nan))
    departures = np.nan_to_num((finite - finite.groupby(people).transform("mean")).to_numpy())
    return np.asarray(departures / (departures.std(axis=0) + 1e-300))


def _occasions(series: np.ndarray, clock: pd.DataFrame | None) -> np.ndarray:
    """Each row's time, counted in steps."""
    import pandas as pd

    if clock is None:
        return pd.Series(series).groupby(series).cumcount().to_numpy()
    times = clock.iloc[:, 0]
    if clock.shape[1] == 1 and times.dtype.kind in "iuf" and (times % 1 == 0).all():
        return times.to_numpy(np.int64)
    if clock.shape[1] == 1 and isinstance(times.dtype, pd.PeriodDtype):
        return times.astype("int64").to_numpy() // times.dtype.freq.n
    try:
        if clock.shape[1] == 1 and times.dtype.kind in "MOU":
            return _steps(pd.DatetimeIndex(pd.to_datetime(times, format="ISO8601")), series)
    except (TypeError, ValueError) as error:
        if isinstance(error, DataError):
            raise
    raise DataError(
        "time= must be one column of whole numbers that count the occasions, such as 1, 2, 3, or of dates, "
        "such as 2024-01-31"
    )


def _steps(dates: pd.DatetimeIndex, series: np.ndarray) -> np.ndarray:
    """Dates as whole numbers. The step is the commonest: in months, weekdays or days if it is that long."""
    order = np.lexsort([dates.to_numpy("datetime64[s]"), series])
    follows = np.diff(series[order]) == 0

    def usual_step(counts: np.ndarray) -> int:
        steps, repeats = np.unique(np.diff(counts[order])[follows], return_counts=True)
        return int(steps[repeats.argmax()]) if len(steps) else 0

    local = dates.tz_localize(None).to_numpy()
    days = local.astype("datetime64[D]")
    weekdays = np.busday_count(days.min(), days)
    calendars = [local.astype("datetime64[M]"), days, dates.to_numpy("datetime64[ms]")]
    # Daily rows that never fall on a weekend are trading or working days, and Monday follows Friday.
    if usual_step(days.astype(np.int64)) == 1 and np.is_busday(days).all():
        calendars[1] = weekdays
    for counts in (calendar.astype(np.int64) for calendar in calendars):
        if (step := usual_step(counts)) and np.diff(counts[order])[follows].all():
            break
    steps = (counts - counts.min()) / max(step, 1)
    starts = steps[order][np.append(True, ~follows)] % 1
    steps -= starts[series]
    if (is_off := abs(steps - steps.round()) > 0.25).any():
        raise DataError(
            f"time {dates[is_off.argmax()]} in row {is_off.argmax()} (from 0) is not a whole number of "
            "steps from the others; give time= as the occasions' numbers"
        )
    return np.asarray(steps.round().astype(np.int64))


def _earlier_rows(series: np.ndarray, occasions: np.ndarray, steps: int) -> np.ndarray:
    """For each lag from 1 and each row, the row that many occasions before it in its series, or -1."""
    import pandas as pd

    index = pd.MultiIndex.from_arrays([series, occasions])
    if (repeats := index.duplicated()).any():
        row = repeats.argmax()
        raise DataError(
            f"time {occasions[row]} comes again in row {row} (from 0); tell the series apart with groups="
        )
    shifted = (pd.MultiIndex.from_arrays([series, occasions - lag]) for lag in range(1, steps + 1))
    return np.array([index.get_indexer(wanted) for wanted in shifted])
