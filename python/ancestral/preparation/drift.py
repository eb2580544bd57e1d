"""One hidden cause that changes slowly or periodically down the rows, such as an instrument's drift."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .probes import density, once_per_sheet
from .row_maps import Regress
from .serial import holds_its_past, may_be_serial, unsorted_residuals
from .worksheet import Floats, Worksheet

# The drift in a row is predicted from so many rows on either side, if there are ten rows for each.
_REACH = 12
# A course that correlates so well with a column is that column, and no hidden cause.
_OBSERVED = 0.96
# It is removed if that leaves at most this share of the graph's density.
_SPARSER = 0.95


@dataclass(frozen=True)
class Drift:
    """Regresses out the most persistent sum of the columns, as the neighboring rows predict it.

    A table that is sorted by some score looks the same. But adjusting for a common effect makes the graph
    denser, and adjusting for a common cause makes it sparser.
    """

    @staticmethod
    def decide(sheet: Worksheet) -> Drift | None:
        if not may_be_serial(sheet) or not sheet.probes.are_whitened or holds_its_past(sheet):
            return None
        if (drift := _drift(sheet)) is None:
            return None
        values = sheet.probes.values
        before, after = (np.asarray(np.corrcoef(x.T)) for x in (values, Regress.on(drift)(values.copy())))
        return Drift() if density(after, sheet.rows) < _SPARSER * density(before, sheet.rows) else None

    def apply(self, sheet: Worksheet) -> Worksheet:
        if (drift := _drift(sheet)) is None:
            return sheet
        return sheet.mapped(Regress.on(drift), "The columns share a drift down the rows, which was removed.")


@once_per_sheet
def _drift(sheet: Worksheet) -> Floats | None:
    white, reach = unsorted_residuals(sheet), min(_REACH, sheet.n // 20)
    if white.shape[1] < 3 or not reach:
        return None
    products = white[1:].T @ white[:-1]
    series = white @ np.linalg.eigh(products + products.T)[1][:, -1]
    if abs(series @ sheet.probes.values).max() > _OBSERVED * sheet.n:
        return None
    series = np.pad(series, reach, mode="reflect")
    windows = np.lib.stride_tricks.sliding_window_view(series, 2 * reach + 1)
    neighbors = windows[:, :reach] + windows[:, :reach:-1]
    return np.asarray(neighbors @ np.linalg.lstsq(neighbors, windows[:, [reach]])[0])
