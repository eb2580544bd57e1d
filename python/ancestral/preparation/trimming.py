"""Spectral trimming (Ćevid, Bühlmann and Meinshausen 2020), for data with many columns.

Batches, related samples and many weak factors all give the rows a covariance. A sparse graph alone leaves the
eigenvalues of ZZ'/p near the Marchenko-Pastur bulk, so those above its edge are brought down into it.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .probes import inflation, matching_pursuit
from .row_maps import Shrink
from .worksheet import GLANCE, Floats, Indices, Worksheet, spread_evenly

_FEWEST_COLUMNS, _FEWEST_ROWS = 100, 16
# With more rows the bulk is so narrow that the graph's own modules would be trimmed. Among few columns that
# happens sooner.
_ROWS_PER_COLUMN = 2.5
# Nothing is trimmed unless the correlations of a few columns vary this much more than chance. With
# more rows than columns, a sparse graph alone comes near the first figure, and factors far exceed the second.
_INFLATION, _TALL_INFLATION = 1.15, 1.45
# The median F statistic from which the components count as more than the graph. It is near 1 for a sparse
# graph, however strong its hubs and chains, and near 2 for many weak factors.
_UNEXPLAINED = 1.35
# So many columns are tested, given neighbors from a pool of at most so many.
_TESTED, _POOL = 160, 8000
_MOST_COMPONENTS = 320
_CAP_STEPS = 3
# So many components are kept, for the columns' variances to be regressed on.
_KEPT = 8


@dataclass(frozen=True)
class Trimming:
    """Lowers the rows' largest components, and counts what the rows are then worth."""

    @staticmethod
    def decide(sheet: Worksheet) -> Trimming | None:
        columns = sheet.is_numeric.sum()
        most_rows = columns * min(columns / _FEWEST_COLUMNS, _ROWS_PER_COLUMN)
        if columns < _FEWEST_COLUMNS or not _FEWEST_ROWS <= sheet.n < most_rows:
            return None
        sheet = sheet.within_levels()
        telling = np.flatnonzero(sheet.is_numeric & ~sheet.is_sparse)
        if len(telling) < _FEWEST_COLUMNS:
            telling = np.flatnonzero(sheet.is_numeric)
        least = _INFLATION if sheet.n < columns else _TALL_INFLATION
        if inflation(sheet.filled(spread_evenly(telling, sheet, GLANCE)), sheet.rows) < least:
            return None
        return Trimming() if _beyond_neighbors(sheet, telling) > _UNEXPLAINED else None

    def apply(self, sheet: Worksheet) -> Worksheet:
        columns = np.flatnonzero(sheet.is_numeric)
        values = sheet.within_levels().filled(columns)
        variances, directions = _components(values)
        cap = edge = _edge(sheet, len(columns))
        # The bulk has only the variance that trimming leaves, so its edge falls with the cap.
        for _ in range(_CAP_STEPS):
            cap = edge * (1 - np.maximum(variances - cap, 0).sum() / (sheet.n - 1))
        if not (above := variances > cap).any():
            return sheet
        # A component at the edge may be chance. One far beyond it is not, and falls to the bulk's mean.
        mean = cap / edge
        lowered = mean + (cap - mean) * cap / variances[above]
        before = sheet.rows
        sheet = sheet.mapped(Shrink(directions[:, above], np.sqrt(lowered / variances[above])))
        worth = sheet.worth / max(inflation(sheet.within_levels().probes.given_neighbors, sheet.rows), 1)
        which = "largest component was" if above.sum() == 1 else f"{above.sum()} largest components were"
        note = (
            f"The rows share more than a sparse graph explains, so their {which} trimmed. That leaves "
            f"{before * worth / sheet.worth:,.0f} effective rows; factors=0 keeps all."
        )
        largest = directions[:, above][:, -_KEPT:] * math.sqrt(sheet.n)
        return sheet.changed(note, worth=worth, trimmed=largest)


def _edge(sheet: Worksheet, columns: int) -> float:
    """The largest eigenvalue of ZZ'/p that so many independent columns give."""
    freedom = sheet.n - sheet.spent - 1
    return (1 + math.sqrt(freedom / columns)) ** 2 * (sheet.n - 1) / freedom


def _beyond_neighbors(sheet: Worksheet, columns: Indices) -> float:
    """The median F statistic of the large components, for some columns given their own neighbors.

    In a sparse graph the neighbors screen a variable off from all others, and so from their components.
    """
    pool = spread_evenly(columns, sheet, _POOL)
    tested = np.searchsorted(pool, spread_evenly(pool, sheet, min(_TESTED, len(pool) // 3)))
    values = sheet.filled(pool)
    residuals, bases = matching_pursuit(values.T, tested, sheet.rows)
    # A column must have no part in the components that it is tested against.
    values[:, tested] = 0
    variances, directions = _components(values)
    others = len(pool) - len(tested)
    count = min(int((variances * len(pool) / others > _edge(sheet, others)).sum()), sheet.n // 5)
    if not count:
        return 0
    overlaps, fits = bases @ directions[:, -count:], residuals @ directions[:, -count:]
    apart = (1 + 1e-6) * np.eye(count) - overlaps.mT @ overlaps
    gains = np.vecdot(fits, np.linalg.solve(apart, fits[:, :, None])[:, :, 0])
    freedom = sheet.n - sheet.spent - 1 - count - bases.any(axis=2).sum(axis=1)
    return float(
        np.median(gains / count * freedom / np.maximum(np.vecdot(residuals, residuals) - gains, 1e-9))
    )


def _components(values: Floats) -> tuple[Floats, Floats]:
    """The largest eigenvalues of ZZ'/p in rising order, and their vectors; with few rows, all."""
    n, p = values.shape
    if n <= 2 * _MOST_COMPONENTS:
        variances, directions = np.linalg.eigh(values @ values.T / p)
        return variances, directions
    single = values.astype(np.float32)
    basis = np.random.default_rng(0).standard_normal((n, _MOST_COMPONENTS // 2), dtype=np.float32)
    for _ in range(2):
        basis = np.linalg.qr(single @ (single.T @ basis))[0]
    projected = (basis.T @ single).astype(np.float64)
    variances, rotation = np.linalg.eigh(projected @ projected.T / p)
    return variances, basis @ rotation
