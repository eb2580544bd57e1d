"""Columns that repeat another, up to scale and sign, are learned as one variable."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from .._core import moments, sparse
from ..errors import listing
from ..labels import Label
from ..runtime import Job
from . import tuning
from .survey import Floats, Indices, Mask
from .worksheet import Worksheet

# For a column with duplicates, those, each with the sign of its correlation.
Copies: TypeAlias = dict[int, list[tuple[int, float]]]
BY_CHANCE = "Short or nearly constant columns that match others by chance"


def merged(sheet: Worksheet) -> Worksheet:
    """With the later labels among duplicates marked as copies of the first."""
    found = duplicates(sheet.correlations, sheet.order, sheet.is_numeric[sheet.order], sheet.job())
    if not found and not sheet.copies:
        return sheet
    copies = dict(sheet.copies)
    for j, group in found.items():
        theirs = [(k, sign * other) for i, sign in group for k, other in copies.pop(i, ())]
        copies[j] = [*copies.get(j, ()), *group, *theirs]
    arrangements = {j: _arrangements(sheet.original[:, j]) for j in copies}
    copies, matches = told_from_chance(copies, arrangements, int(sheet.is_numeric.sum()) + len(copies))
    return sheet.changed(copies=copies).without(BY_CHANCE, matches)


def transforms(sheet: Worksheet) -> frozenset[int]:
    """The copies that are no straight line in their original, as they were given."""

    def is_curved(*pair: int) -> bool:
        values = sheet.original[:, pair]
        return bool(np.corrcoef(values[~np.isnan(values).any(axis=1)].T)[0, 1] ** 2 < 1 - tuning.ROUNDED)

    return frozenset(k for j, group in sheet.copies.items() for k, _ in group if is_curved(j, k))


def _arrangements(column: Floats) -> float:
    """The log of the number of orders in which a column's values could stand."""
    counts = np.unique(column[~np.isnan(column)], return_counts=True)[1]
    return math.lgamma(counts.sum() + 1) - sum(math.lgamma(count + 1) for count in counts[counts > 1])


def told_from_chance(
    copies: Copies, arrangements: Mapping[int, float] | Floats, p: int
) -> tuple[Copies, list[int]]:
    """The copies that no two of `p` unrelated columns would be, and the columns of the other sets.

    Two genes that were each seen in one cell, the same one, are equal and yet have nothing in common.
    """
    needed = math.log(tuning.ODDS_OF_A_MATCH * p * (p - 1) / 2 + 1)
    real = {j: group for j, group in copies.items() if arrangements[j] > needed or p < tuning.FEWEST_COUNTS}
    return real, [k for j in copies.keys() - real.keys() for k in (j, *(i for i, _ in copies[j]))]


def duplicates(
    correlations: moments.Correlations | sparse.Draft, columns: Indices, eligible: Mask, job: Job
) -> Copies:
    """`correlations` are those of `columns`."""
    originals = correlations.originals(job)
    later = np.flatnonzero((originals != np.arange(len(columns))) & eligible & eligible[originals])
    if not len(later):
        return {}
    return grouped(
        columns[originals[later]], columns[later], np.sign(correlations.pairs(later, originals[later]))
    )


def grouped(originals: Indices, repeats: Indices, signs: Floats) -> Copies:
    copies: Copies = {}
    for original, repeat, sign in zip(originals.tolist(), repeats.tolist(), signs.tolist(), strict=True):
        copies.setdefault(original, []).append((repeat, sign))
    return copies


def duplicates_note(names: Sequence[Label], copies: Mapping[int, list[tuple[int, float]]]) -> str:
    sets = [listing([names[j], *(names[i] for i, _ in group)]) for j, group in copies.items()]
    more = f"; and {len(sets) - 8:,} more groups" if len(sets) > 8 else ""
    return f"Duplicate columns are learned as one variable: {'; '.join(sets[:8])}{more}."
