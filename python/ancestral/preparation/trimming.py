"""Spectral trimming (Ćevid, Bühlmann and Meinshausen 2020), for data with more columns than rows.

Batches, related samples and many weak factors all give the rows a covariance. A sparse graph alone leaves the
eigenvalues of ZZ'/p near the Marchenko-Pastur bulk, so those above its edge are brought down to it.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .probes import inflation
from .row_maps import Shrink
from .worksheet import Floats, Worksheet

_FEWEST_COLUMNS, _FEWEST_ROWS = 100, 16
# Rows are trimmed if the correlations among the residuals vary this many times more than they should.
_INFLATION = 1.25
_MOST_COMPONENTS = 320


@dataclass(frozen=True)
class Trimming:
    """Caps the rows' largest components, and counts what the rows are then worth."""

    @staticmethod
    def decide(sheet: Worksheet) -> Trimming | None:
        if not _FEWEST_ROWS <= sheet.n < sheet.is_numeric.sum() >= _FEWEST_COLUMNS:
            return None
        sheet = sheet.within_levels()
        if inflation(sheet.glance, sheet.rows) < 1.15:
            return None
        return Trimming() if inflation(sheet.probes.given_neighbors, sheet.rows) > _INFLATION else None

    def apply(self, sheet: Worksheet) -> Worksheet:
        columns = np.flatnonzero(sheet.is_numeric)
        values = sheet.within_levels().filled(columns)
        variances, directions = _components(values)
        freedom = sheet.n - sheet.spent - 1
        edge = (1 + math.sqrt(freedom / len(columns))) ** 2
        cap = edge * np.einsum("ij,ij->", values, values) / len(columns) / freedom
        if not (above := variances > cap).any():
            return sheet
        before = sheet.rows
        sheet = sheet.mapped(Shrink(directions[:, above], np.sqrt(cap / variances[above])))
        worth = sheet.worth / max(inflation(sheet.within_levels().probes.given_neighbors, sheet.rows), 1)
        note = (
            f"The rows share more than a sparse graph explains, so their {above.sum()} largest components were "
            f"trimmed. That leaves {before * worth / sheet.worth:.0f} effective rows; factors=0 keeps all."
        )
        return sheet.changed(note, worth=worth)


def _components(values: Floats) -> tuple[Floats, Floats]:
    """The largest eigenvalues of ZZ'/p and their vectors: all of them, unless the rows are very many."""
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
