"""A run of FCI or RFCI on prepared data, and the graphs that resamples of them give."""

from __future__ import annotations

import math
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np

from .. import _core
from ..graphs.core import from_arrays, from_core
from ..graphs.graph import Graph
from ..graphs.kinds import Kind
from ..labels import Label
from ..models.effects import PlausibleGraph
from ..preparation.options import Options
from ..preparation.prepare import enter
from ..preparation.prepared import Prepared
from ..runtime import Job
from .knowledge import Knowledge, native_knowledge

_RESAMPLES = 50
# The share of the budget of work that each resample has.
_BUDGET_SHARE = 0.1


@dataclass(frozen=True)
class Settings:
    """The options of `fci` or `rfci`, checked. The core reads them by name."""

    method: str
    alpha: float
    colliders: str
    max_order: int | None
    selection: bool
    max_candidates: int | None = None


def discover(
    data: Prepared, knowledge: Knowledge | None, settings: Settings, job: Job
) -> _core.fci.Discovery:
    """The core's findings, on the vertices of `data`."""
    labels = data.variables.labels
    oracle = None if data.oracle is None else data.oracle._numbered(labels)
    known = native_knowledge(knowledge, data.variables)
    return _core.fci.discover(data.test, known, settings, data.correlations, oracle, job)


class ResampledGraphs:
    """The plausible graphs of `fci` or `rfci`: those of random halves of the rows.

    A test's z on a half, times √2, is that on all the rows plus a standard normal error. With the critical z
    divided by √2, a half therefore decides as a fresh sample of the full size might.
    """

    def __init__(
        self, knowledge: Knowledge | None, settings: Settings, seed: int, threads: int | None, budget: float
    ) -> None:
        critical = -NormalDist().inv_cdf(settings.alpha / 2)
        # Adjustment assumes that there is no selection.
        self._settings = replace(settings, alpha=math.erfc(critical / 2), selection=False)
        self._knowledge, self._seed, self._threads, self._budget = knowledge, seed, threads, budget
        self._found: weakref.WeakKeyDictionary[Prepared, list[PlausibleGraph]] = weakref.WeakKeyDictionary()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_found"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _found=weakref.WeakKeyDictionary())

    def __call__(self, data: Prepared) -> Sequence[PlausibleGraph]:
        if data not in self._found:
            self._found[data] = self._learned_from(data)
        return self._found[data]

    def _learned_from(self, data: Prepared) -> list[PlausibleGraph]:
        from ..stability.subsamples import subsamples_of

        subsamples, random = subsamples_of(discover, data, {}), np.random.default_rng(self._seed)
        weighted: dict[Graph, PlausibleGraph] = {}
        for _ in range(_RESAMPLES):
            rows, options = subsamples.draw((subsamples.n + 1) // 2, random)
            with Job((), self._threads, budget=self._budget * _BUDGET_SHARE) as job:
                half = enter(rows, Options(**options), job)
                found = discover(half, self._knowledge, self._settings, job)
            labels = half.variables.labels
            graph = _on_all(data.variables.labels, labels, found["graph"], Kind.PAG)
            member = _on_all(data.variables.labels, labels, found["member"], Kind.MAG)
            earlier = weighted[graph].weight if graph in weighted else 0
            weighted[graph] = PlausibleGraph(graph, member, earlier + 1 / _RESAMPLES)
        return sorted(weighted.values(), key=lambda plausible: -plausible.weight)


def _on_all(
    everything: tuple[Label, ...], labels: tuple[Label, ...], graph: _core.calculus.NativeGraph, kind: Kind
) -> Graph:
    """A column that does not vary in a half has no edges there."""
    if labels == everything:
        return from_core(labels, graph, kind)
    index = {label: v for v, label in enumerate(everything)}
    vertices = np.array([index[label] for label in labels], dtype=np.int64)
    a, b, at_a, at_b = graph.arrays()
    return from_arrays(everything, vertices[a], vertices[b], at_a, at_b, kind)
