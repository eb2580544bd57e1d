from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..runtime import Job
from .moments import Correlations

def recover(
    correlations: Correlations,
    job: Job,
    *,
    factors: int = 0,
    regulators: Sequence[int] | None = None,
    fdr: float | None = None,
    seed: int = 0,
    tuning: dict[str, float] = ...,
) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.float64], int | None]: ...
