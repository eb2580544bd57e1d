import numpy as np
from numpy.typing import NDArray

from ..runtime import Job

DETERMINED: float
EXACT_ZERO: float

def inverse(matrix: NDArray[np.float64], floor: float, job: Job) -> NDArray[np.float64]: ...
def inverse_diagonal(matrix: NDArray[np.float64], job: Job) -> NDArray[np.float64]: ...
