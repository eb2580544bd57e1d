from typing import Self, final

import numpy as np
from numpy.typing import NDArray

from ..runtime import Job
from .moments import Correlations

@final
class Draft:
    def __new__(
        cls,
        starts: NDArray[np.int64],
        rows: NDArray[np.int32],
        values: NDArray[np.float64] | NDArray[np.float32],
        row_count: int,
        covariates: NDArray[np.float64],
        job: Job,
    ) -> Self: ...
    @property
    def rows(self) -> float: ...
    @property
    def deviations(self) -> NDArray[np.float64]: ...
    def factors(self, count: int | None, job: Job) -> NDArray[np.float64]: ...
    def without(self, weights: NDArray[np.float64], job: Job) -> Self: ...
    def finish(self) -> Correlations: ...
