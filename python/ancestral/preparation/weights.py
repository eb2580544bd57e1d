"""Rows of unequal variance, outliers among them. A row is a normal one times a scale of its own.

Each row is divided by its estimated scale, as under a multivariate t distribution. No row is dropped.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from ..data.table import Table
from . import tuning
from .residuals import inverse_power, is_tall, looks_gaussian
from .row_maps import Regress, Rescale, multiplied
from .survey import Floats, Indices
from .worksheet import Worksheet

# Columns are read in blocks of about so many cells, which stay in cache.
BLOCK_CELLS = 2**18
# So many columns show whether rows that look normal need to be read whole.
_GLANCE = 48


class Weights(NamedTuple):
    """The reciprocal of each row's scale."""

    values: Floats

    @staticmethod
    def fit(probes: Floats, blocks: Callable[[], Iterable[Floats]]) -> Weights | None:
        """`blocks` gives all the standardized columns, a few at a time, to be overwritten. `probes` are some.

        A scale that the columns share makes their squares covary, by the variance of the rows' variances. A
        row's mean square is shrunk to 1 as far as chance explains the spread among the rows.
        """
        n, p = probes.shape
        # Gaussian columns with correlation r have squares that covary by 2r².
        overlap = max(((probes.T @ probes / n) ** 2).sum() - p, 0) / max(p * (p - 1), 1) - 1 / n
        sums, total, own, squared = np.zeros(n), 0.0, 0.0, 0.0
        for block in blocks():
            squares = np.square(block, out=block)
            variances = np.einsum("ij,ij->j", squares, squares) / n - 1
            # A column of rare values says little of a row.
            says = 1 / np.maximum(variances, 2)
            sums += squares @ says
            total, own, squared = total + says.sum(), own + says**2 @ variances, squared + says @ says
        if total**2 <= 1.01 * squared:
            return None
        means, crossed = sums / total, 1 - squared / total**2
        by_chance = own / total**2 + 2 * max(overlap, 0) * crossed
        error = by_chance * math.sqrt((2 + 6 * by_chance) / n) / crossed
        spread = (means.var() - by_chance) / crossed
        spread = tuning.beyond_chance(max(spread, 0), tuning.CHANCE * error + tuning.UNEQUAL)
        if spread <= 0:
            return None
        reliability = min(spread / means.var(), 1)
        # No row is so quiet that it could outweigh many.
        variances = 1 + reliability * (means / means.mean() - 1)
        quiet, loud = np.quantile(variances, [0.1, 1 - tuning.COMMON])
        return Weights(np.maximum(variances, max(quiet / 2, loud / tuning.CHANCE**2)) ** -0.5)

    def note(self, table: Table, source_rows: Indices) -> str:
        low, middle, high = np.quantile(self.values, [0.05, 0.5, 0.95])
        note = (
            f"The rows differ in scale, by a factor of {high / low:.1f} among most, and were weighted for it"
        )
        least = np.argsort(self.values, kind="stable")[: np.sum(self.values < middle / tuning.CHANCE)]
        return (
            f"{note}; the outliers are {table.listed_rows(source_rows[least])}." if len(least) else f"{note}."
        )


def weighted(sheet: Worksheet) -> Worksheet:
    """With its rows at one scale, and still adjusted for the covariates."""
    # A rare answer is no sign of a noisy row, and weights that a few columns call for would harm the others.
    is_measured = sheet.is_numeric & ~sheet.is_ordinal
    columns = np.flatnonzero(is_measured)
    if len(columns) < max(2, sheet.is_numeric.sum() / 3):
        return sheet
    if looks_gaussian(sheet):
        first_rows = sheet.head(BLOCK_CELLS * math.ceil(len(sheet.owners) / _GLANCE))
        glance = first_rows.narrow(sheet.sample(_GLANCE)).head(BLOCK_CELLS)
        if glance is not sheet and weighted(glance) is glance:
            return sheet
    if is_tall(sheet):
        values = sheet.within_levels().filled(columns)
        values = multiplied(values, inverse_power(values, 0.5))
        values /= np.sqrt(np.einsum("ij,ij->j", values, values) / sheet.n) + 1e-300
        found = Weights.fit(values[:, : tuning.PROBES], lambda: [values])
    else:
        parts = np.array_split(columns, 1 + sheet.n * len(columns) // BLOCK_CELLS)
        scale = math.sqrt(sheet.n / (sheet.n - 1))
        probes = scale * sheet.filled(sheet.sample(tuning.PROBES, is_measured))
        found = Weights.fit(probes, lambda: (scale * sheet.filled(part) for part in parts))
    if found is None:
        return sheet
    last = sheet.maps[-1] if sheet.maps else None
    regression = last if isinstance(last, Regress) else Regress.on(np.empty((sheet.n, 0)))
    gain = sheet.noise_gain * float(np.mean(found.values**2))
    note = found.note(sheet.table, sheet.source_rows)
    return sheet.mapped(Rescale(regression.weighted(found.values)), note, noise_gain=gain)
