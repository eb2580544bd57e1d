"""Columns that repeat another, up to scale and sign, are learned as one variable."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from .._core import moments, sparse
from ..errors import listing
from ..labels import Label
from ..runtime import Job
from .worksheet import Floats, Indices, Mask, Worksheet

# For a column with duplicates, those, each with the sign of its correlation.
Copies: TypeAlias = dict[int, list[tuple[int, float]]]


def merged(sheet: Worksheet) -> Worksheet:
    """With the later labels among duplicates marked as copies of the first."""
    copies = duplicates(sheet.correlations, sheet.order, sheet.is_numeric[sheet.order], sheet.job())
    return sheet.changed(copies=copies) if copies else sheet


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
