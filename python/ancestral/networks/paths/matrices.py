"""A correlation matrix with its inverse."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._core import numeric
from ...data.correlations import as_numeric, correlations_of
from ...data.patterns import pairs_beyond
from ...errors import DataError, listing
from ...graphs.graph import Graph
from ...labels import Label
from ...runtime import Job, afford

Array: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True)
class Matrices:
    """Both matrices, for all the columns of some data."""

    names: tuple[Label, ...]
    n: float
    deviations: Array
    correlations: Array
    precision: Array

    @staticmethod
    def of(data: Any, missing: str | None) -> Matrices:
        source = as_numeric(data, missing=missing)
        names = source.names
        afford(40 * len(names) ** 2, "inverting the covariance matrix", "use recover")
        with Job(names) as job:
            native = correlations_of(source, names, job)
            if native.rows <= len(names):
                raise DataError(
                    f"{native.rows:.0f} rows give a singular matrix for {len(names)} variables; use recover, "
                    "or if these are covariances, pass Covariance(matrix, n=...)"
                )
            if constant := [names[i] for i in np.flatnonzero(native.deviations == 0)]:
                raise DataError(f"the matrix has no inverse, as {listing(constant)} never varies; drop it")
            correlations = native.table(np.arange(len(names)), job)
            precision = numeric.inverse(correlations, numeric.DETERMINED, job)
        return Matrices(names, native.rows, native.deviations, correlations, precision)

    def pattern(self, matrix: Array, threshold: float = numeric.EXACT_ZERO) -> Graph:
        """The graph of the entries of either matrix that exceed `threshold` once its diagonal is 1."""
        a, b, _ = pairs_beyond(matrix, threshold)
        return Graph._from_arrays(self.names, a, b, np.zeros_like(a), np.zeros_like(a), "undirected")


def batches(items: Iterator[Any], size: int) -> Iterator[list[Any]]:
    """As many items at a time as make a modest stack of matrices of this size."""
    while batch := [*islice(items, 1 + 1_000_000 // size**2)]:
        yield batch
