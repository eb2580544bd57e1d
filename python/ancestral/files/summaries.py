"""Totals, means and the like, which people put among their observations."""

import re
import warnings
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import DataError, listing

Values: TypeAlias = NDArray[np.float64]

# No more than this many stand together.
MOST_SUMMARIES = 12


def _counts(values: Values) -> Values:
    return np.asarray(np.isfinite(values).sum(axis=0), dtype=float)


# A sum's label may say what it is the sum of: "Total, all sites", "North subtotal".
_SUM = r"(.* )?(grand|column|row|sub)?totals?( .*)?|sums?|all|overall|totale|totaal|gesamt|insgesamt|summe"
# For each spelling of a label, the statistics that it may stand for.
_STATISTICS: dict[str, Callable[[Values], list[Values]]] = {
    _SUM: lambda values: [np.nansum(values, axis=0)],
    r"means?|averages?|avg": lambda values: [np.nanmean(values, axis=0)],
    r"medians?": lambda values: [np.nanmedian(values, axis=0)],
    r"s ?d|std|std? ?dev ?[ps]?|standard ?deviation": lambda values: [
        np.nanstd(values, axis=0, ddof=ddof) for ddof in (0, 1)
    ],
    r"var|variance": lambda values: [np.nanvar(values, axis=0, ddof=ddof) for ddof in (0, 1)],
    r"s ?e ?m?|std ?err|standard ?error": lambda values: [
        np.nanstd(values, axis=0, ddof=1) / np.sqrt(_counts(values))
    ],
    r"min|minimum": lambda values: [np.nanmin(values, axis=0)],
    r"max|maximum": lambda values: [np.nanmax(values, axis=0)],
    r"n|count": lambda values: [_counts(values)],
}
# These are also names of people or things, and can be right by chance, so another statistic must follow them.
_ALSO_NAMES = re.compile(r"n|min|max")
# These may stand among the others, but prove nothing by themselves.
_UNCHECKED = r"cv|range|iqr|mode|q[13]|(25|50|75)%"
_LABEL = re.compile("|".join([*_STATISTICS, _UNCHECKED]))
_PUNCTUATION, _DIGIT = re.compile(r"(?:[^\w%]|_)+"), re.compile(r"\d")


def _spelled(word: str) -> str:
    return _PUNCTUATION.sub(" ", word).strip().lower()


def is_summary_label(word: object) -> bool:
    """Whether a cell is a word like ``Total`` or ``Std. dev.``"""
    if not isinstance(word, str) or (len(word) > 3 and _DIGIT.search(word) and "total" not in word.lower()):
        return False  # most names of rows end here, and there may be millions
    return _LABEL.fullmatch(_spelled(word)) is not None


def summary_rows(
    rows: NDArray[np.int64], words: NDArray[Any], numbers: Callable[[], Values]
) -> dict[int, str]:
    """The rows that are statistics of others, with their labels. `rows` has the row of each of the `words`.

    A label is not enough, since a subject may be called Max and a rating Average. Of such rows that stand
    together, the first must be that statistic of all the observations, or of those just above or below it.
    A label that fails in one place counts nowhere.
    """
    labelled = pd.Index(words, dtype=object).isin(list(filter(is_summary_label, pd.unique(words))))
    labels: dict[int, str] = dict(sorted(zip(rows[labelled].tolist(), words[labelled], strict=True)))
    if not labels:
        return {}
    values, places = numbers(), np.array(list(labels))
    runs = [run.tolist() for run in np.split(places, np.flatnonzero(np.diff(places) > 1) + 1)]
    runs = [run for run in runs if len(run) > 1 or not _ALSO_NAMES.fullmatch(_spelled(labels[run[0]]))]
    whole = _Block(np.delete(values, [row for run in runs for row in run], axis=0))
    bounds = [[-1], *runs, [len(values)]]
    found, failed, covered = list[int](), set[str](), np.zeros(len(values), bool)
    for before, run, after in zip(bounds, runs, bounds[2:], strict=False):
        for row in run[-MOST_SUMMARIES:]:
            label, rest = _spelled(labels[row]), range(row, run[-1] + 1)
            if labels[row] not in failed and (len(rest) > 1 or not _ALSO_NAMES.fullmatch(label)):
                parts = slice(before[-1] + 1, row), slice(rest.stop, after[0])
                part = slice(None) if whole.gives(label, values[row], is_whole=True) else None
                if part := part or next(
                    (p for p in parts if _Block(values[p]).gives(label, values[row])), None
                ):
                    found += rest
                    covered[part] = True
                    break
            failed.add(labels[row])
    found = [row for row in found if labels[row] not in failed]
    covered[found] = True
    if found and not covered[found[-1] :].all():
        follower = next((repr(word) for word in words[rows == found[-1] + 1]), "another row")
        raise DataError(
            f"{labels[found[-1]]!r} sums up those before it, but {follower} follows; remove what is no "
            "observation, or leave it out with drop="
        )
    return {row: labels[row] for row in found}


def note_on_summaries(found: dict[int, str]) -> list[str]:
    """What to report of such rows."""
    labels = listing(dict.fromkeys(found.values()))
    return [f"The file's {labels}, computed from the observations, was passed over."] if found else []


class _Block:
    """Some observations, each statistic of which is computed once."""

    def __init__(self, values: Values) -> None:
        self._values, self._computed = values, dict[str, list[Values]]()
        self._largest = np.fmax.reduce(abs(values), axis=0, initial=0)
        self._known = np.isfinite(values).any(axis=0)

    def gives(self, label: str, stated: Values, *, is_whole: bool = False) -> bool:
        """Whether a row is the statistic that its label names, but for rounding.

        A total of the whole table need be a sum in only half of its columns, since rates do not add up.
        """
        key = next((key for key in _STATISTICS if re.fullmatch(key, label)), None)
        known = self._known & np.isfinite(stated)
        if key is None or len(self._values) < (1 if key == _SUM else 2) or not known.any():
            return False
        if key not in self._computed:
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of empty columns
                self._computed[key] = _STATISTICS[key](self._values)
        for expected in self._computed[key]:
            with np.errstate(invalid="ignore"):
                agrees = known & (abs(stated - expected) <= 0.01 * self._largest + 0.001 * abs(expected))
            sums = (agrees & (abs(stated) > 1.1 * self._largest)).sum() if is_whole and key == _SUM else 0
            if agrees[known].all() or 2 * sums >= known.sum():
                return True
        return False
