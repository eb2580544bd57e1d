import numpy as np
from numpy.typing import NDArray

from ..files.cells import Dialect
from ..runtime import Job

def number(cell: str, decimal: str) -> float | None: ...
def split(
    job: Job, text: str, skip: int, dialect: Dialect, width: int, margin: int
) -> tuple[
    NDArray[np.float64],
    NDArray[np.int64],
    NDArray[np.int64],
    str,
    NDArray[np.int64],
    NDArray[np.int64],
    list[str],
]: ...
