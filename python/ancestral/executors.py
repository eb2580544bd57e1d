"""Runs numbered tasks that share their data: here, on any executor, or on a Dask cluster."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import closing
from typing import Any, TypeVar

from .errors import DataError
from .runtime import Job, processors

_T = TypeVar("_T")
_POLL_SECONDS = 0.2
# Dask warns of a task that is much larger than this.
_PIECE_BYTES = 4_000_000


def check_executor(executor: object) -> None:
    """Refuse what can run no tasks."""
    if executor is not None and not hasattr(executor, "submit"):
        raise DataError(f"executor must be a concurrent.futures.Executor or a Dask client, not {executor!r}")


def run_tasks(task: Callable[[int], _T], count: int, executor: Any, job: Job, stage: str) -> list[_T]:
    """``[task(0), task(1), …]``, with progress. An error or Ctrl-C cancels what has not started."""
    results: dict[int, _T] = {}
    with closing(_as_they_finish(task, count, executor)) as batches:
        for batch in batches:
            results |= batch
            job.report(stage, len(results), count)
    return [results[index] for index in range(count)]


def _as_they_finish(task: Callable[[int], _T], count: int, executor: Any) -> Generator[dict[int, _T]]:
    """Results by their numbers, and none now and then while waiting."""
    if executor is None:
        yield from ({index: task(index)} for index in range(count))
        return
    client = executor if hasattr(executor, "scatter") else getattr(executor, "_client", None)
    shared: Any = task
    batches = count
    if client is not None and hasattr(client, "scatter"):
        shared = _placed_on(client, task)
        executor = client.get_executor() if client is executor else executor
    elif not isinstance(executor, ThreadPoolExecutor):  # the data travel with each batch
        batches = min(count, getattr(executor, "_max_workers", None) or processors())
    pending = {executor.submit(_run_batch, shared, range(first, count, batches)) for first in range(batches)}
    try:
        while pending:
            done, pending = wait(pending, _POLL_SECONDS, FIRST_COMPLETED)
            yield {index: result for future in done for index, result in future.result().items()}
    finally:
        for future in pending:
            future.cancel()


def _run_batch(task: Callable[[int], _T], indices: range) -> dict[int, _T]:
    return {index: task(index) for index in indices}


def _placed_on(client: Any, value: object) -> Any:
    """A Dask future of the value, which is sent once.

    Scattered data need a worker to be there, and die with it. The arguments of tasks wait at the scheduler,
    which asks for workers, and runs the tasks again when one is lost.
    """
    import cloudpickle  # type: ignore[import-untyped]

    whole = cloudpickle.dumps(value)
    starts = range(0, len(whole), _PIECE_BYTES)
    pieces = [client.submit(bytes, whole[start : start + _PIECE_BYTES], pure=False) for start in starts]
    return client.submit(_from_pieces, *pieces, pure=False)


def _from_pieces(*pieces: bytes) -> Any:
    return pickle.loads(b"".join(pieces))
