"""Every public function and command at three sizes, beside a peer or a floor.

A family is a function from a size to its cases. A case is a name, our call, and the name and call of what
stands beside it. In place of a call there may be a time that is known already.
"""

import gc
from collections.abc import Callable, Iterable
from typing import Any

from harness import seconds

Work = Callable[[], object] | float
Cases = Iterable[tuple[str, Work, str, Work]]
Family = Callable[[Any], Cases]

FAMILIES: dict[str, tuple[str, tuple[Any, ...], Family]] = {}


def family(title: str, *sizes: Any) -> Callable[[Family], Family]:
    """Lists a family under its function's name."""

    def listed(function: Family) -> Family:
        FAMILIES[function.__name__] = title, sizes, function
        return function

    return listed


def timed(work: Work) -> float:
    """Very short calls are timed many at a time, or the clock would be most of what is measured."""
    if not callable(work):
        return work
    gc.collect()
    if (once := seconds(work, 0.3, 7)) > 1e-4:
        # The first run may have waited for fresh memory.
        return min(once, seconds(work, 1, 3)) if 0.1 < once < 3 else once
    repeats = range(int(1e-3 / once))

    def many() -> None:
        for _ in repeats:
            work()

    return seconds(many) / len(repeats)


def print_table(name: str) -> None:
    """A row for each call. A cell has our time, and the other's time over ours."""
    title, sizes, cases = FAMILIES[name]
    rows: dict[tuple[str, str], dict[Any, str]] = {}
    for size in sizes:
        for call, ours, against, theirs in cases(size):
            time = timed(ours)
            rows.setdefault((call, against), {})[size] = (
                f"{_duration(time)} ({_figure(timed(theirs) / time)}x)"
            )
    heads = [" x ".join(f"{n:,}" for n in (size if isinstance(size, tuple) else [size])) for size in sizes]
    print(
        f"\n## {title}: `{name}`\n\n| Call | Beside | {' | '.join(heads)} |\n|---|---|{'---|' * len(sizes)}"
    )
    for (call, against), cells in rows.items():
        print(f"| {call} | {against} | {' | '.join(cells.get(size, '') for size in sizes)} |", flush=True)


def _figure(number: float) -> str:
    rounded = float(f"{number:.2g}")
    return f"{rounded:,.0f}" if rounded >= 10 else f"{rounded:f}".rstrip("0").rstrip(".")


def _duration(time: float) -> str:
    unit, scale = ("s", 1) if time >= 1 else ("ms", 1e3) if time >= 1e-3 else ("µs", 1e6)
    return f"{_figure(time * scale)} {unit}"
