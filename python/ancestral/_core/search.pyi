from collections.abc import Sequence
from typing import final

from ..runtime import Job
from .calculus import NativeGraph
from .moments import Correlations

LARGEST_DISTRICT: int

@final
class NativeKnowledge:
    def __new__(
        cls,
        tiers: Sequence[Sequence[int]],
        not_causes: Sequence[tuple[int, int]],
        causes: Sequence[tuple[int, int]],
        not_adjacent: Sequence[tuple[int, int]],
        adjacent: Sequence[tuple[int, int]],
        exogenous: Sequence[int],
        job: Job,
    ) -> NativeKnowledge: ...
    def cause_forbidden(self, a: int, b: int) -> bool: ...

@final
class Found:
    @property
    def mags(self) -> list[NativeGraph]: ...
    @property
    def objectives(self) -> list[float]: ...
    @property
    def distances(self) -> list[float]: ...
    @property
    def reach(self) -> float: ...
    @property
    def edge_scores(self) -> list[float]: ...
    @property
    def work(self) -> float: ...

def search(
    correlations: Correlations,
    knowledge: NativeKnowledge,
    options: tuple[float, float, float, float, int, int],
    job: Job,
) -> Found: ...
def pag_of(mag: NativeGraph, knowledge: NativeKnowledge, job: Job) -> NativeGraph: ...
