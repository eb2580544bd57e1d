from collections.abc import Sequence
from typing import final

from ..labels import Label

@final
class NativeKnowledge:
    def __new__(
        cls,
        labels: Sequence[Label],
        tiers: Sequence[Sequence[int]],
        not_causes: Sequence[tuple[int, int]],
        causes: Sequence[tuple[int, int]],
        not_adjacent: Sequence[tuple[int, int]],
    ) -> NativeKnowledge: ...
