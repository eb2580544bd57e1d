import numpy as np
from numpy.typing import NDArray

from ..files.delimited import Dialect
from ..runtime import Job

def split(
    job: Job, text: str, skip: int, dialect: Dialect, width: int
) -> tuple[
    NDArray[np.float64],
    NDArray[np.int64],
    NDArray[np.int64],
    str,
    NDArray[np.int64],
    NDArray[np.int64],
    list[str],
]: ...
