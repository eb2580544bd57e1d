from typing import TypedDict, type_check_only

import numpy as np
from numpy.typing import NDArray

from ..runtime import Job
from .calculus import NativeGraph
from .independence import Test
from .moments import Correlations
from .search import NativeKnowledge

@type_check_only
class Discovery(TypedDict):
    graph: NativeGraph
    member: NativeGraph
    by_rules: NativeGraph
    given_up: list[list[int]]
    weakest: NDArray[np.float64]
    pairs: NDArray[np.uint32]
    outcomes: NDArray[np.float64]
    sizes: NDArray[np.int32]
    sets: NDArray[np.uint32]
    ambiguous: list[list[int]]
    cut_short: int | None
    over_budget: bool
    votes_skipped: bool
    bounded: int
    bound_by_budget: int | None
    unmet: list[tuple[int, int]]

def discover(
    test: Test,
    knowledge: NativeKnowledge,
    settings: object,
    correlations: Correlations | None,
    oracle: tuple[NativeGraph, list[int], list[int]] | None,
    job: Job,
) -> Discovery: ...
