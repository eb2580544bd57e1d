"""Runs a learner on resamples, here or on an executor."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError, GraphError, held_warnings
from ..graphs.graph import Graph
from ..labels import Label, label_order
from .subsamples import Subsamples

_POLL_SECONDS = 0.2


class Outcome(NamedTuple):
    """One resample's graph. An edge is 9 (a p + b) + 3 at_a + at_b, with a < b as ranks of labels."""

    edges: NDArray[np.int64]
    nodes: tuple[Label, ...]
    kind: str
    notes: tuple[str, ...]
    warnings: list[str]


@dataclass(frozen=True)
class Work:
    """All that a worker needs. Resample i depends on the seed and on i alone."""

    method: Callable[..., Any]
    source: Subsamples
    size: int
    seed: int

    def run(self, index: int) -> Outcome:
        data, options = self.source.draw(self.size, np.random.default_rng([self.seed, index]))
        warnings: list[str] = []
        token = held_warnings.set(warnings)
        try:
            result = self.method(data, **options)
        except DataError as error:
            raise DataError(
                f"in a resample of {self.size:,} of the {self.source.n:,} rows: {error}"
            ) from None
        finally:
            held_warnings.reset(token)
        if not isinstance(graph := getattr(result, "graph", result), Graph):
            raise GraphError(f"the method must return a result or a Graph, not {type(result).__name__}")
        a, b, at_a, at_b = graph._arrays()
        rank = np.argsort(label_order(graph.nodes)).astype(np.int64)
        forth, back = (9 * (rank[u] * len(rank) + rank[v]) for u, v in ((a, b), (b, a)))
        edges = np.where(rank[a] < rank[b], forth + 3 * at_a + at_b, back + 3 * at_b + at_a)
        return Outcome(edges, graph.nodes, graph.kind, getattr(result, "notes", ()), warnings)


def _run_batch(work: Work, indices: range) -> list[tuple[int, Outcome]]:
    return [(index, work.run(index)) for index in indices]


def run_resamples(work: Work, count: int, executor: Any) -> Generator[tuple[int, Outcome] | None, None, None]:
    """Each resample's outcome when it is ready, and None now and then while waiting."""
    if executor is None:
        yield from ((index, work.run(index)) for index in range(count))
        return
    client = executor if hasattr(executor, "scatter") else getattr(executor, "_client", None)
    shared: Any = work
    batches = count
    if client is not None and hasattr(client, "scatter"):  # Dask keeps the data on its workers
        [shared] = client.scatter([work], hash=False)
        executor = client.get_executor() if client is executor else executor
    elif not isinstance(executor, ThreadPoolExecutor):  # the data travel with each batch
        batches = min(count, getattr(executor, "_max_workers", None) or os.cpu_count() or 1)
    pending = {executor.submit(_run_batch, shared, range(first, count, batches)) for first in range(batches)}
    try:
        while pending:
            done, pending = wait(pending, _POLL_SECONDS, FIRST_COMPLETED)
            yield from (outcome for future in done for outcome in future.result())
            yield None
    finally:
        for future in pending:
            future.cancel()
