"""Numbers such as -99 that stand for a missing value."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..errors import listing
from .depth import looks_like_counts
from .worksheet import MANY_LEVELS, Worksheet

_NINES = [10**digits - last for digits in range(1, 9) for last in (1, 2, 3)]
_REPEATED = [digit * (10**digits - 1) // 9 for digits in range(2, 7) for digit in (6, 7, 8)]
_CODES = np.array(
    [sign * code for code in [*_NINES, *_REPEATED, 9.99, 99.9, 99.99, 999.9, 9999.9] for sign in (1, -1)]
)
_CODES = np.unique(np.concatenate([_CODES, _CODES.astype(np.float32), [-1]]))
# A code lies beyond the other values by this many of their deviations, and by this share of their range.
_DEVIATIONS, _RANGE = 2.5, 0.6
# Among more columns than this, zeros are taken for readings under a limit of detection.
_MOST_NOTED = 100


@dataclass(frozen=True)
class MissingCodes:
    """Values that look like codes, are far from all the others of their column, and are repeated."""

    codes: dict[int, list[float]]

    @staticmethod
    def decide(sheet: Worksheet) -> MissingCodes | None:
        survey = sheet.survey
        ends = np.array([survey.least, survey.greatest])
        is_code = _CODES[np.searchsorted(_CODES, ends).clip(max=len(_CODES) - 1)] == ends
        suspects = np.flatnonzero(is_code.any(axis=0) & (survey.levels > 2))
        if not len(suspects) or looks_like_counts(sheet):
            return None
        far = {j: _far_codes(sheet.values[:, j]) for j in suspects.tolist() if j not in sheet.table.levels}
        values, counts = np.unique(np.concatenate([[], *far.values()]), return_counts=True)
        codes = {j: np.intersect1d(found, values[counts > 1]).tolist() for j, found in far.items()}
        return (
            MissingCodes({j: found for j, found in codes.items() if found}) if any(codes.values()) else None
        )

    def apply(self, sheet: Worksheet) -> Worksheet:
        values = sheet.values.copy()
        for j, codes in self.codes.items():
            values[np.isin(values[:, j], codes), j] = np.nan
        codes = [float(f"{code:.7g}") for code in sorted(set().union(*self.codes.values()))]
        shown = listing(int(code) if code.is_integer() else code for code in codes)
        note = f"{shown} is far from the other values and was taken as missing in {sheet.listed(self.codes)}."
        columns = np.array([*self.codes])
        return sheet.treated("missing-value codes", columns, note, values=values, original=values)


def _far_codes(column: np.ndarray) -> np.ndarray:
    """The cells that hold a code far from the other values. Small whole numbers may be answers, too."""
    present = column[~np.isnan(column)].astype(np.float64)
    looks_coded = np.isin(present, _CODES)
    others = present[~looks_coded]
    if len(others) < max(4, len(present) / 10) or np.ptp(others) == 0:
        return np.empty(0)
    # The answers 7, 8 and 9 of a scale from 1 to 9 join the others, one after another.
    while True:
        margin = max(_DEVIATIONS * others.std(), _RANGE * np.ptp(others))
        is_far = looks_coded & ((present < others.min() - margin) | (present > others.max() + margin))
        if (~is_far).sum() == len(others):
            return np.asarray(present[is_far])
        others = present[~is_far]


def with_odd_zeros_noted(sheet: Worksheet) -> Worksheet:
    """A 0 far below a column's other values may be a gap or a true 0. Only the data's owner can tell."""
    survey, odd = sheet.survey, []
    has_zeros = (
        (survey.least == 0) & (survey.at_least * survey.present > 1.5) & (survey.levels == MANY_LEVELS)
    )
    if not has_zeros.any() or len(has_zeros) > _MOST_NOTED or sheet.log_deviations is not None:
        return sheet
    for j in np.flatnonzero(has_zeros):
        others = sheet.values[:, j][sheet.values[:, j] > 0]
        if others.min() > others.std():
            odd.append(int(j))
    note = (
        f"0 is far below the other values of {sheet.listed(odd)}. It was taken as a value; if it marks a "
        "gap, make it NaN."
    )
    return sheet.changed(note) if odd else sheet
