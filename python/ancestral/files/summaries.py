"""Totals, means and the like, which people put after the last observation."""

import re
import warnings
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError

Values: TypeAlias = NDArray[np.float64]

# They are looked for among this many observations at the end.
MOST_SUMMARIES = 12


def _counts(values: Values) -> Values:
    return np.asarray(np.isfinite(values).sum(axis=0), dtype=float)


# For each spelling of a label, the statistics that it may stand for.
_STATISTICS: dict[str, Callable[[Values], list[Values]]] = {
    r"(grand|column|row)?(totals?|sums?)": lambda values: [np.nansum(values, axis=0)],
    r"means?|averages?|avg": lambda values: [np.nanmean(values, axis=0)],
    r"medians?": lambda values: [np.nanmedian(values, axis=0)],
    r"sd|std|std?dev[ps]?|standarddeviation": lambda values: [
        np.nanstd(values, axis=0, ddof=ddof) for ddof in (0, 1)
    ],
    r"var|variance": lambda values: [np.nanvar(values, axis=0, ddof=ddof) for ddof in (0, 1)],
    r"sem?|stderr|standarderror": lambda values: [
        np.nanstd(values, axis=0, ddof=1) / np.sqrt(_counts(values))
    ],
    r"min|minimum": lambda values: [np.nanmin(values, axis=0)],
    r"max|maximum": lambda values: [np.nanmax(values, axis=0)],
    r"n|count": lambda values: [_counts(values)],
}
# These are also names of people or things, and can be right by chance, so another statistic must follow them.
_ALSO_NAMES = re.compile(r"n|min|max")
# These may stand among the others, but prove nothing by themselves.
_UNCHECKED = re.compile(r"cv|range|iqr|mode|q[13]|(25|50|75)")


def count_summaries(labels: Sequence[str], values: Values) -> int:
    """How many of the last rows, which `labels` name, are statistics of the others.

    A label is not enough, since a subject may be called Max: the first one must have the right values.
    """
    spelled = [re.sub(r"[\W_]", "", label).lower() for label in labels]
    statistics = [next((f for key, f in _STATISTICS.items() if re.fullmatch(key, s)), None) for s in spelled]
    for position, statistic in enumerate(statistics):
        count = len(labels) - position
        if statistic is None or len(values) - count < 2 or not _is_statistic(statistic, values, count):
            continue
        if _ALSO_NAMES.fullmatch(spelled[position]) and not any(statistics[position + 1 : position + 2]):
            continue
        for later in range(position, len(labels)):
            if statistics[later] is None and not _UNCHECKED.fullmatch(spelled[later]):
                raise DataError(
                    f"{labels[position]!r} sums up those before it, but {labels[later]!r} follows; "
                    "remove what is no observation, or leave it out with drop="
                )
        return count
    return 0


def _is_statistic(statistic: Callable[[Values], list[Values]], values: Values, count: int) -> bool:
    """Whether the row that is `count` from the end is that statistic of those above it, but for rounding."""
    known = np.isfinite(values[-count]) & np.isfinite(values[:-count]).any(axis=0)
    above, stated = values[:-count, known], values[-count, known]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a column of one value has no SD
        candidates = statistic(above)
    rounding = 0.01 * np.nanmax(abs(above), axis=0, initial=0)
    return bool(known.any()) and any(
        (abs(stated - expected) <= rounding + 0.001 * abs(expected)).all() for expected in candidates
    )
