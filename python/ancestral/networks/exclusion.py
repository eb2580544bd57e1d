"""The pairs that `recover` was told not to report."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..data.frames import as_frame
from ..data.names import positions
from ..errors import DataError
from ..graphs.pairs import pair_keys
from ..labels import Label

Excluded: TypeAlias = Iterable[Iterable[Label]] | Callable[[Any, Any], object]


class Exclusion:
    """Called with the positions of pairs' ends among `names`, it says which pairs are excluded."""

    def __init__(self, exclude: Excluded, names: Sequence[Label]) -> None:
        self._names, self._test = names, exclude if callable(exclude) else None
        ends = np.array([] if callable(exclude) else positions(names, _ends(exclude)), np.int64)
        self._keys = pair_keys(ends[::2], ends[1::2], len(names))

    def __call__(self, a: NDArray[np.int64], b: NDArray[np.int64]) -> NDArray[np.bool_]:
        if (test := self._test) is None:
            return np.isin(pair_keys(a, b, len(self._names)), self._keys)
        labels = zip(*(map(self._names.__getitem__, ends.tolist()) for ends in (a, b)), strict=True)
        return np.fromiter((bool(test(x, y) or test(y, x)) for x, y in labels), bool, len(a))


def _ends(pairs: Any) -> list[Label]:
    """The labels of all pairs, end to end. A frame has them as source and target, or as its two columns."""
    if (frame := as_frame(pairs)) is not None:
        named = frame[["source", "target"]] if {"source", "target"} <= {*frame.columns} else frame
        pairs = named.itertuples(index=False, name=None)
    ends = []
    for pair in pairs if np.iterable(pairs) and not isinstance(pairs, str) else [pairs]:
        if isinstance(pair, str) or not np.iterable(pair) or len(both := [*pair]) != 2:
            raise DataError(
                f"exclude takes pairs of labels or a function of two, and {pair!r:.60} is no pair"
            )
        ends += both
    return ends
