"""The targets of the regimes in the sampled DAGs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from .._core import calculus
from ..labels import Label
from .ranking import SearchedData

# A target in a smaller share of the draws is not listed.
_LISTED = 0.1


class Target(NamedTuple):
    """A row of `SearchResult.targets`."""

    regime: Any
    target: Label
    support: float
    known: bool


def target_shares(dags: Sequence[calculus.NativeGraph], data: SearchedData) -> list[Target]:
    """By regime, and the best supported first. The DAGs' first vertices are ``data.labels``."""
    if data.regimes is None:
        return []
    labels = data.variables.labels
    counts = [Counter[int]() for _ in data.regimes.names]
    for dag in dags:
        a, b, _, _ = dag.arrays()
        is_target = (b >= len(labels)) & (b < len(data.labels))
        for v, r in zip(a[is_target].tolist(), b[is_target].tolist(), strict=True):
            counts[r - len(labels)][v] += 1
    found = []
    for name, known, count in zip(data.regimes.names, data.regimes.targets, counts, strict=True):
        if known is not None:
            found += [Target(name, label, 1.0, True) for label in known]
        else:
            shares = ((labels[v], times / len(dags)) for v, times in count.most_common())
            found += [Target(name, label, share, False) for label, share in shares if share >= _LISTED]
    return found
