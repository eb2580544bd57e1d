"""A correlation matrix with its inverse."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeAlias, Unpack

import numpy as np
from numpy.typing import NDArray

from ..._core import numeric
from ...data.patterns import pairs_beyond
from ...errors import DataError
from ...graphs.core import from_arrays
from ...graphs.graph import Graph
from ...labels import Label
from ...models.sample import Sample
from ...preparation.options import SharedOptions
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
    def of(data: Any, **shared: Unpack[SharedOptions]) -> Matrices:
        sample = Sample.of_all(data, **shared)
        names = sample.names
        afford(40 * len(names) ** 2, "inverting the covariance matrix", "use recover")
        if sample.n <= len(names):
            raise DataError(
                f"{sample.n:.0f} rows give a singular matrix for {len(names)} variables; use recover, "
                "or if these are covariances, pass Covariance(matrix, n=...)"
            )
        correlations = sample.correlations(np.arange(len(names)))
        with Job(names) as job:
            precision = numeric.inverse(correlations, numeric.DETERMINED, job)
        deviations = sample.deviations / (1 - 1 / sample.n) ** 0.5
        return Matrices(names, sample.n, deviations, correlations, precision)

    def pattern(self, matrix: Array, threshold: float = numeric.EXACT_ZERO) -> Graph:
        """The graph of the entries of either matrix that exceed `threshold` once its diagonal is 1."""
        a, b, _ = pairs_beyond(matrix, threshold)
        return from_arrays(self.names, a, b, np.zeros_like(a), np.zeros_like(a), "undirected")


def batches(items: Iterator[Any], size: int) -> Iterator[list[Any]]:
    """As many items at a time as make a modest stack of matrices of this size."""
    while batch := [*islice(items, 1 + 1_000_000 // size**2)]:
        yield batch
