"""A run of FCI or RFCI on prepared data, and the graphs that resamples of them give."""

from __future__ import annotations

import math
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..graphs.core import from_arrays
from ..graphs.graph import Graph
from ..graphs.kinds import Kind
from ..labels import Label
from ..models.effects import PlausibleGraph
from ..models.subsamples import prepared_subsamples
from ..preparation.options import Options
from ..preparation.prepare import enter
from ..preparation.prepared import Prepared
from ..runtime import Job
from .knowledge import Knowledge, native_knowledge

_RESAMPLES = 50
# The resamples of a small problem share one budget of work. With this many variables each needs a whole one.
_LARGE = 2000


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


class Learned(NamedTuple):
    """A PAG and a MAG of its class, as arrays of edges."""

    labels: tuple[Label, ...]
    pag: tuple[NDArray[Any], ...]
    mag: tuple[NDArray[Any], ...]

    @classmethod
    def of(cls, data: Prepared, found: _core.fci.Discovery) -> Learned:
        return cls(data.variables.labels, found["graph"].arrays(), found["member"].arrays())

    def on(self, labels: tuple[Label, ...]) -> tuple[Graph, Graph]:
        """Both on these labels, which may be more: a column can be constant in some of the rows."""
        index = {label: v for v, label in enumerate(labels)}
        vertices = np.array([index[label] for label in self.labels], dtype=np.int64)

        def graph(edges: tuple[NDArray[Any], ...], kind: Kind) -> Graph:
            a, b, at_a, at_b = edges
            return from_arrays(labels, vertices[a], vertices[b], at_a, at_b, kind)

        return graph(self.pag, Kind.PAG), graph(self.mag, Kind.MAG)


class ResampledGraphs:
    """The plausible graphs of `fci` or `rfci`: those of random halves of the rows.

    A test's z on a half, times √2, is that on all the rows plus a standard normal error. With the critical z
    divided by √2, a half therefore decides as a fresh sample of the full size might.
    """

    def __init__(
        self,
        learned: Learned,
        knowledge: Knowledge | None,
        settings: Settings,
        seed: int,
        threads: int | None,
        budget: float,
    ) -> None:
        self._settings = settings
        self._learned, self._knowledge, self._seed = learned, knowledge, seed
        self._threads, self._budget = threads, budget
        self._found: weakref.WeakKeyDictionary[Prepared, list[PlausibleGraph]] = weakref.WeakKeyDictionary()

    @classmethod
    def of_run(
        cls, learned: Learned, knowledge: Knowledge | None, settings: Settings, seed: int, job: Job
    ) -> ResampledGraphs:
        """`settings` are those of the run on all the rows."""
        critical = -NormalDist().inv_cdf(settings.alpha / 2)
        # Adjustment assumes that there is no selection.
        settings = replace(settings, alpha=math.erfc(critical / 2), selection=False)
        return cls(learned, knowledge, settings, seed, job.threads or None, job.budget)

    def plain(self) -> dict[str, Any]:
        run = {"seed": self._seed, "threads": self._threads, "budget": self._budget}
        return {"resampled": {"learned": self._learned, "settings": vars(self._settings), "run": run}}

    @classmethod
    def from_plain(cls, parts: dict[str, Any], knowledge: Knowledge | None) -> ResampledGraphs:
        return cls(Learned(*parts["learned"]), knowledge, Settings(**parts["settings"]), **parts["run"])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_found"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _found=weakref.WeakKeyDictionary())

    def __call__(self, data: Prepared) -> Sequence[PlausibleGraph]:
        if data not in self._found:
            self._found[data] = self._learned_from(data)
        return self._found[data]

    def _learned_from(self, data: Prepared) -> list[PlausibleGraph]:
        if math.isinf(data.n):
            return [PlausibleGraph(*self._learned.on(self._learned.labels), 1)]
        subsamples, random = prepared_subsamples(data, {}), np.random.default_rng(self._seed)
        labels = tuple(dict.fromkeys(self._learned.labels + data.variables.labels))
        budget = self._budget * min(1, max(1 / _RESAMPLES, len(labels) / _LARGE))
        weighted: dict[Graph, PlausibleGraph] = {}
        for _ in range(_RESAMPLES):
            rows, options = subsamples.draw((subsamples.n + 1) // 2, random)
            with Job((), self._threads, budget=budget) as job:
                half = enter(rows, Options(**options), job)
                found = discover(half, self._knowledge, self._settings, job)
            graph, member = Learned.of(half, found).on(labels)
            earlier = weighted[graph].weight if graph in weighted else 0
            weighted[graph] = PlausibleGraph(graph, member, earlier + 1 / _RESAMPLES)
        return [PlausibleGraph(*self._learned.on(labels), 0), *weighted.values()]
