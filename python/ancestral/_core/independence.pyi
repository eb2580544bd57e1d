from collections.abc import Callable, Sequence
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from ..runtime import Job
from .calculus import NativeGraph
from .moments import Correlations

@final
class Test:
    @staticmethod
    def gaussian(correlations: Correlations) -> Test: ...
    @staticmethod
    def blocks(correlations: Correlations, blocks: Sequence[Sequence[int]]) -> Test: ...
    @staticmethod
    def testwise(
        arrays: Sequence[NDArray[np.floating[Any]]], chosen: NDArray[np.int64], covariates: int
    ) -> Test: ...
    @staticmethod
    def categorical(codes: NDArray[np.uint8], covariates: int) -> Test: ...
    @staticmethod
    def callable(function: Callable[[int, int, list[int]], float | None], vertices: int) -> Test: ...
    @staticmethod
    def oracle(
        graph: NativeGraph, observed: Sequence[int], selected: Sequence[int], labels: Sequence[object]
    ) -> Test: ...
    def run(self, vertices: NDArray[np.int64], ends: NDArray[np.int64], job: Job) -> NDArray[np.float64]: ...

def given_nominal(
    correlations: Correlations,
    blocks: Sequence[Sequence[int]],
    nominal: Sequence[int],
    vertices: NDArray[np.int64],
    ends: NDArray[np.int64],
    job: Job,
) -> NDArray[np.float64]: ...
