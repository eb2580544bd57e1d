"""The threads, memory and progress bar that a call into the core may use."""

from __future__ import annotations

import functools
import gc
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any, Self, TypeVar

from .cgroups import room
from .errors import DataError
from .labels import Label

_QUIET_SECONDS = 0.5
_MOST_THREADS = 1024
_T = TypeVar("_T")


def processors() -> int:
    """How many this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def free_memory() -> int:
    """Bytes that this process can still take, as of at most a second ago."""
    return _free_memory(int(time.monotonic()))


@functools.lru_cache(maxsize=1)
def _free_memory(_second: int) -> int:
    import psutil

    free = psutil.virtual_memory().available
    if sys.platform == "linux":
        process = psutil.Process()
        cap, _ = process.rlimit(psutil.RLIMIT_AS)
        if cap != psutil.RLIM_INFINITY:
            free = min(free, cap - process.memory_info().vms)
        free = min([free, *room()])
    return max(free, 0)


def afford(size: float, what: str, remedy: str) -> None:
    """Refuse work of `size` bytes that cannot fit in memory."""
    if size > (free := free_memory()):
        raise DataError(
            f"{what} needs {size / 1e9:.1f} GB of memory and {free / 1e9:.1f} GB are free; {remedy}"
        )


@contextmanager
def collector_paused() -> Iterator[None]:
    """For making very many objects without cycles, which the garbage collector would walk again and again."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


def interruptible(work: Callable[[], _T], *, long: bool) -> _T:
    """Run a call into NumPy or SciPy that cannot be cut into pieces.

    A `long` one runs on its own thread. Ctrl-C then returns at once, and the call ends in the background.
    """
    if not long:
        return work()
    from concurrent.futures import ThreadPoolExecutor, wait

    # No daemon thread will do: OpenBLAS hangs if the process exits during one of its calls.
    pool = ThreadPoolExecutor(1)
    future = pool.submit(work)
    pool.shutdown(wait=False)
    while not wait([future], timeout=0.05).done:
        pass
    return future.result()


class Job:
    """A context for calls into the core, which reads its attributes.

    Parameters
    ----------
    labels
        The label of each vertex, for error messages.
    threads
        How many threads to use; by default one for each processor.
    progress
        Whether to draw a bar once the work has taken half a second; by default only on a terminal or
        in a notebook.
    budget
        The work that a learner may do, as a multiple of its default; ``math.inf`` for no limit.
    """

    def __init__(
        self,
        labels: Sequence[Label],
        threads: int | None = None,
        progress: bool | None = None,
        budget: float = 1,
    ) -> None:
        if threads is not None and not (isinstance(threads, Integral) and 1 <= int(threads) <= _MOST_THREADS):
            raise DataError(f"threads must be a whole number from 1 to {_MOST_THREADS}, not {threads!r}")
        given: object = budget
        if isinstance(given, bool) or not (isinstance(given, Real) and float(given) > 0):
            raise DataError(f"budget must be a positive multiple of the default work, not {budget!r}")
        self.budget = float(budget)
        self.labels = labels
        self.threads = threads or 0
        self.memory = free_memory()
        self._progress = progress
        self._started = time.monotonic()
        self._bar: Any = None
        self._stage: tuple[str, int] | None = None

    def report(self, stage: str, done: int, total: int) -> None:
        """Show that `done` of a stage's `total` steps are finished."""
        if time.monotonic() - self._started < _QUIET_SECONDS or not self._watched():
            return
        if (stage, total) != self._stage:
            from tqdm import auto, std

            self.__exit__()
            bar = auto.tqdm if "ipywidgets" in sys.modules else std.tqdm
            self._bar, self._stage = bar(desc=stage, total=total or None, leave=False), (stage, total)
        self._bar.update(done - self._bar.n)

    def _watched(self) -> bool:
        if self._progress is not None:
            return self._progress
        return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
