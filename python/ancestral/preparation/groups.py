"""Rows that belong together: replicates of a sample, visits of a subject, members of a litter or batch."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..errors import DataError
from .clusters import alike_rows, intraclass, runs_of_rows
from .probes import MEDIAN_SQUARE, once_per_sheet
from .row_maps import Average, Center, group_means
from .serial import holds_its_past
from .worksheet import Floats, Indices, Worksheet, spread_evenly

# At most this many columns are read to tell where the dependence among columns lies.
_COMPARED = 1500
_LONG_SERIES = 15
_FEWEST_GROUPS, _MOST_REPLICATES = 5, 4


@dataclass(frozen=True)
class Groups:
    """A treatment, chosen by where the columns' dependence shows.

    "between": only in the groups' means, as with technical replicates; each group becomes one row.
    "within": the means differ in another way than the rows of a group do; they are taken out.
    "both": alike at both levels; a part of each mean is taken out, which is generalized least squares.
    "neither": short series with lagged columns are left as they are.
    """

    level: Literal["between", "within", "both", "neither"]
    is_declared: bool

    @staticmethod
    def decide(sheet: Worksheet, *, search: bool) -> Groups | None:
        groups = _declared(sheet) if sheet.groups is not None else _found(sheet) if search else None
        if groups is None or not 1 < groups.max() + 1 < sheet.n or not sheet.is_numeric.any():
            return None
        if holds_its_past(sheet):
            # Taking the mean of a short series from it biases its lagged links (Nickell 1981).
            is_long = sheet.n >= _LONG_SERIES * (groups.max() + 1)
            return Groups("within" if is_long else "neither", True) if sheet.groups is not None else None
        return Groups(_level(sheet, groups), sheet.groups is not None)

    def apply(self, sheet: Worksheet) -> Worksheet:
        groups = _declared(sheet) if self.is_declared else _found(sheet)
        if groups is None:
            return sheet
        sizes = np.bincount(groups)
        opening = (
            f"The {sheet.n:,} rows {'are in' if self.is_declared else 'were found to form'} "
            f"{len(sizes):,} groups"
        )
        if not self.is_declared:
            codes = len(sizes) + np.arange(sheet.table.values.shape[0])
            codes[sheet.source_rows] = groups
            sheet = sheet.changed(groups=np.unique(codes, return_inverse=True)[1])
        if self.level == "neither":
            return sheet.changed(
                f"{opening}, too short to remove their means: lasting differences act as hidden causes."
            )
        if self.level == "between":
            if len(sizes) < _FEWEST_GROUPS:
                raise DataError(
                    f"too few rows: the {sheet.n} rows are replicates of only {len(sizes)} samples"
                )
            note = f"{opening}, and each group was averaged to one row."
            return sheet.mapped(Average(groups), note, spent=min(sheet.spent, len(sizes) / 2))
        if self.level == "within":
            note = f"{opening}, whose means were removed: the graph is that within groups."
            return sheet.mapped(Center(groups, np.ones(len(sizes))), note)
        shared = float(np.median(intraclass(sheet.probes.values, groups)).clip(0, 0.99))
        shares = 1 - np.sqrt((1 - shared) / (1 - shared + sizes * shared))
        note = (
            f"{opening}, which hold {shared:.0%} of a typical column's variance; they were weighted for that."
        )
        sheet = sheet.mapped(Center(groups, shares), note)
        # Columns whose groups differ more than the typical one's keep some of their dependence.
        left = np.maximum(intraclass(sheet.probes.values, groups), 0)
        return sheet.changed(worth=sheet.worth / (1 + (sizes @ sizes / sheet.n - 1) * np.median(left**2)))


def _declared(sheet: Worksheet) -> Indices | None:
    return (
        None if sheet.groups is None else np.unique(sheet.groups[sheet.source_rows], return_inverse=True)[1]
    )


@once_per_sheet
def _found(sheet: Worksheet) -> Indices | None:
    groups = alike_rows(sheet)
    return runs_of_rows(sheet) if groups is None else groups


def _level(sheet: Worksheet, groups: Indices) -> Literal["between", "within", "both"]:
    used = spread_evenly(np.flatnonzero(sheet.is_used), sheet, _COMPARED)
    values = sheet.filled(slice(None) if len(used) == len(sheet.owners) else used)
    shared, count = intraclass(values, groups), int(groups.max()) + 1
    of_groups = shared > 1 - 1e-9
    # Two traits of whole groups can only be compared across groups.
    if len(np.unique(sheet.owners[used][of_groups])) > 1:
        return "between" if count >= _FEWEST_GROUPS else "both"
    if of_groups.any():
        values = values[:, ~of_groups]
    if values.shape[1] < 2:
        return "both"
    # Rows that were found by their likeness, in small sets, are replicates.
    if sheet.groups is None and np.median(shared) > 0.5 and sheet.n <= _MOST_REPLICATES * count:
        return "between"
    means = group_means(values, groups)
    within = _correlations(values - means[groups])
    between = _correlations((means - values.mean(axis=0)) * np.sqrt(np.bincount(groups))[:, None])
    pairs, freedom = len(within), sheet.n - count
    # Noise of unequal size widens all the correlations within groups, which is no structure.
    by_chance = float(np.clip(np.median(within**2) / MEDIAN_SQUARE, 1 / freedom, 2 / freedom))
    structure_within, error_within = (
        float(within @ within) - pairs * by_chance,
        2 * math.sqrt(pairs) * by_chance,
    )
    structure_between = float(between @ between) - pairs / (count - 1)
    if (
        np.median(shared) > 0.5
        and count > sheet.n / 25
        and structure_within < max(4 * error_within, structure_between / 4)
    ):
        return "between"
    noise = 1 / freedom + 1 / (count - 1)
    # If the means are like the rows within groups, their correlations are the same, but for chance.
    slope = within @ between / max(structure_within, 1e-12)
    are_alike = (
        ((within - between) ** 2).sum() < noise * (pairs + 3 * math.sqrt(2 * pairs))
        and slope > 0.75
        and structure_within > 4 * error_within
    )
    return "both" if are_alike or of_groups.any() or np.median(shared) < 0.02 < count / sheet.n else "within"


def _correlations(centered: Floats) -> Floats:
    """Of each pair of columns, once."""
    products = centered.T @ centered
    lengths = np.sqrt(products.diagonal()) + 1e-12
    return np.asarray((products / np.outer(lengths, lengths))[np.triu_indices(len(products), 1)])
