from collections.abc import Sequence
from typing import final

from ..runtime import Job
from .calculus import NativeGraph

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
    def classes(self) -> list[tuple[NativeGraph, NativeGraph, float]]: ...
    @property
    def draws(self) -> list[tuple[NativeGraph, NativeGraph, float]]: ...
    @property
    def dags(self) -> list[NativeGraph]: ...
    @property
    def distances(self) -> tuple[list[float], float] | None: ...
    @property
    def support(self) -> list[float]: ...
    @property
    def adjacency(self) -> list[float]: ...
    @property
    def direct(self) -> list[float]: ...
    @property
    def edge_scores(self) -> list[float]: ...
    @property
    def partial_correlations(self) -> list[float]: ...
    @property
    def knowledge_cost(self) -> float: ...
    @property
    def completed(self) -> float | None: ...
    @property
    def work(self) -> float: ...

def search(moments: object, knowledge: NativeKnowledge, settings: object, job: Job) -> Found: ...
