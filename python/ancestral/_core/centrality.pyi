from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..runtime import Job

def path_sums(
    starts: NDArray[np.int64],
    columns: NDArray[np.int64],
    lengths: NDArray[np.float64],
    sources: Sequence[tuple[int, float]],
    job: Job,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
