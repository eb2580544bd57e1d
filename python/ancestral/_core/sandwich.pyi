from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runtime import Job
from .moments import Correlations

def from_dense(
    correlations: Correlations,
    values: NDArray[np.floating[Any]],
    chosen: NDArray[np.int64],
    residuals: NDArray[np.floating[Any]] | None,
    series: NDArray[np.int64] | None,
    design: object,
    job: Job,
) -> None: ...
def from_sparse(
    correlations: Correlations,
    matrix: tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64], int],
    chosen: NDArray[np.int64],
    design: object,
    job: Job,
) -> None: ...
