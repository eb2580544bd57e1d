from typing import final

import numpy as np
from numpy.typing import NDArray

from ..runtime import Job
from .calculus import NativeGraph
from .moments import Correlations

MOST_SWEEPS: int

@final
class Selection:
    def __new__(cls, correlations: Correlations, columns: NDArray[np.int64], job: Job) -> Selection: ...
    def step(self, job: Job) -> tuple[int, int, float] | None: ...

@final
class Estimates:
    @property
    def vertices(self) -> NDArray[np.float64]: ...
    @property
    def edges(self) -> NDArray[np.float64]: ...
    @property
    def objective(self) -> float: ...
    @property
    def sweeps(self) -> int: ...
    @property
    def unconverged(self) -> list[int]: ...
    @property
    def multimodal(self) -> list[int]: ...

def fit(
    graph: NativeGraph, correlations: Correlations, columns: NDArray[np.int64], most_sweeps: int, job: Job
) -> Estimates: ...
def saturated_objective(correlations: Correlations, columns: NDArray[np.int64], job: Job) -> float | None: ...
def decompose(graph: NativeGraph, job: Job) -> list[tuple[list[int], int, bool]]: ...
def propagate(
    rows: NDArray[np.float64],
    targets: NDArray[np.int64],
    sources: NDArray[np.int64],
    weights: NDArray[np.float64],
    job: Job,
) -> None: ...
def information(
    inverse: NDArray[np.float64], a: NDArray[np.int64], b: NDArray[np.int64], job: Job
) -> NDArray[np.float64]: ...
