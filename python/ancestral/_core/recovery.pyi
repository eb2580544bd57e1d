from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..runtime import Job
from .moments import Correlations

def recover(
    correlations: Correlations, skewness: Sequence[float], factors: int, fdr: float | None, job: Job
) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...
