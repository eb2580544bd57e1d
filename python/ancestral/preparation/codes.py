"""Numbers such as -99 that stand for a missing value."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ..errors import listing
from . import tuning
from .survey import MANY_LEVELS, Floats
from .worksheet import Worksheet

_NINES = [10**digits - last for digits in range(1, 9) for last in (1, 2, 3)]
_REPEATED = [digit * (10**digits - 1) // 9 for digits in range(2, 7) for digit in (6, 7, 8)]
_CODES = np.outer([1, -1], [*_NINES, *_REPEATED, 9.99, 99.9, 99.99, 999.9, 9999.9]).ravel()
_CODES = np.unique(np.concatenate([_CODES, _CODES.astype(np.float32), [-1]]))


@dataclass(frozen=True)
class MissingCodes:
    """Values that are usual as codes, lie far from all the others of their column, and are repeated.

    A dose may be 8 and a rating -1. So a code of one digit counts only if several columns have it beside the
    same scale of consecutive whole numbers. Other suspects stay values, and are only `doubtful`.
    """

    codes: dict[int, list[float]]
    doubtful: dict[int, list[float]]

    @staticmethod
    def fit(sheet: Worksheet) -> MissingCodes:
        survey = sheet.survey
        is_measured = survey.levels > 2
        is_measured[[*sheet.table.levels, *sheet.amounts]] = False
        ends = np.array([survey.least, survey.greatest])
        is_code = _CODES[np.searchsorted(_CODES, ends).clip(max=len(_CODES) - 1)] == ends
        cells, scales = {}, {}
        for j in np.flatnonzero(is_code.any(axis=0) & is_measured).tolist():
            cells[j], scales[j] = _far_codes(sheet.values[:, j])
        repeats = Counter(code for found in cells.values() for code in found)
        sharing = Counter((code, scales[j]) for j, found in cells.items() for code in set(found) if scales[j])
        codes: dict[int, list[float]] = {}
        doubtful: dict[int, list[float]] = {}
        # Among thousands of short columns, some have such a value at one end by chance.
        by_chance = is_measured.sum() // tuning.WIDE
        for j, code in ((j, code) for j, found in cells.items() for code in sorted(set(found))):
            if repeats[code] > 1 + by_chance:
                is_sure = abs(code) > 9 or sharing[code, scales[j]] >= tuning.SHARING_A_CODE + by_chance
                (codes if is_sure else doubtful).setdefault(j, []).append(code)
        has_zeros = (survey.least == 0) & (survey.at_least * survey.present > 1.5)
        for j in np.flatnonzero(has_zeros & is_measured & (survey.levels == MANY_LEVELS)).tolist():
            others = sheet.values[:, j][sheet.values[:, j] > 0]
            if others.min() > others.std():
                doubtful.setdefault(j, []).append(0)
        return MissingCodes(codes, doubtful)

    def transform(self, sheet: Worksheet) -> Worksheet:
        if self.doubtful:
            sheet = sheet.changed(
                f"{_shown(self.doubtful)} is far from the other values of {sheet.listed(self.doubtful)}. It "
                "was taken as a value; if it marks a missing one, say so with missing_values=."
            )
        if not self.codes:
            return sheet
        values = sheet.values.copy()
        for j, codes in self.codes.items():
            values[np.isin(values[:, j], codes), j] = np.nan
        original = np.where(np.isnan(values), np.nan, sheet.original)
        note = (
            f"{_shown(self.codes)} is far from the other values and was taken as missing in "
            f"{sheet.listed(self.codes)}."
        )
        columns = np.array([*self.codes])
        return sheet.treated("missing-value codes", columns, note, values=values, original=original)


def _shown(codes: dict[int, list[float]]) -> str:
    rounded = [float(f"{code:.7g}") for code in sorted(set().union(*codes.values()))]
    return listing(int(code) if code.is_integer() else code for code in rounded)


def _far_codes(column: Floats) -> tuple[list[float], tuple[float, float] | None]:
    """The cells that hold a code far from the other values; and the ends of those, if they are a scale."""
    present = column[~np.isnan(column)].astype(np.float64)
    looks_coded = np.isin(present, _CODES)
    others = present[~looks_coded]
    if len(others) < max(4, len(present) / 10) or np.ptp(others) == 0:
        return [], None
    # The answers 7, 8 and 9 of a scale from 1 to 9 join the others, one after another.
    while True:
        margin = max(tuning.CODE_DEVIATIONS * others.std(), tuning.CODE_RANGE * np.ptp(others))
        is_far = looks_coded & ((present < others.min() - margin) | (present > others.max() + margin))
        if (~is_far).sum() == len(others):
            break
        others = present[~is_far]
    levels = np.unique(others)
    return present[is_far].tolist(), (levels[0], levels[-1]) if (np.diff(levels) == 1).all() else None
