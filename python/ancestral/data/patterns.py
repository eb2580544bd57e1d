"""Where a symmetric matrix is not zero."""

import numpy as np
from numpy.typing import NDArray

from ..runtime import afford

# Entries that are looked at between two chances for Ctrl-C.
_BAND = 1 << 20
_EDGE_BYTES = 150


def pairs_beyond(
    matrix: NDArray[np.float64], threshold: float
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    """The pairs a < b, in order, whose entries exceed `threshold` once the diagonal is 1, with those."""
    scales, height = matrix.diagonal() ** -0.5, 1 + _BAND // (1 + len(matrix))
    found, count = [(np.arange(0), np.arange(0), np.empty(0))], 0
    for top in range(0, len(matrix), height):
        band = matrix[top : top + height, top:] * scales[top:] * scales[top : top + height, None]
        a, b = np.divmod(np.flatnonzero(abs(band) > threshold), band.shape[1])
        a, b = a[a < b], b[a < b]
        found.append((a + top, b + top, band[a, b]))
        afford(_EDGE_BYTES * (count := count + len(a)), "the graph of the matrix", "use fewer variables")
    a, b, entries = map(np.concatenate, zip(*found, strict=True))
    return a, b, entries
