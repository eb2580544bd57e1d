from collections.abc import Sequence
from typing import TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

from ..runtime import Job
from .calculus import NativeGraph
from .independence import Test
from .moments import Correlations

@final
class NativeKnowledge:
    def __new__(
        cls,
        tiers: Sequence[Sequence[int]],
        not_causes: Sequence[tuple[int, int]],
        causes: Sequence[tuple[int, int]],
        not_adjacent: Sequence[tuple[int, int]],
        job: Job,
    ) -> NativeKnowledge: ...

@type_check_only
class Discovery(TypedDict):
    graph: NativeGraph
    weakest: NDArray[np.float64]
    pairs: NDArray[np.uint32]
    outcomes: NDArray[np.float64]
    sizes: NDArray[np.int32]
    sets: NDArray[np.uint32]
    ambiguous: list[list[int]]
    cut_short: int | None
    bounded: int
    unmet: list[tuple[int, int]]

def discover(
    test: Test,
    knowledge: NativeKnowledge,
    settings: object,
    correlations: Correlations | None,
    oracle: tuple[NativeGraph, list[int], list[int]] | None,
    job: Job,
) -> Discovery: ...
