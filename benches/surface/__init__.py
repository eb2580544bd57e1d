"""Every public function and command, at a real size and at ten times that, beside a peer or a floor.

A family is a function from a size to its cases. A case is a name, our call, and the name and call of what
stands beside it. In place of a call there may be a time that is known already.
"""

import gc
from collections.abc import Callable, Iterable

from harness import seconds

Work = Callable[[], object] | float
Cases = Iterable[tuple[str, Work, str, Work]]
Family = Callable[[int], Cases]

FAMILIES: dict[str, tuple[str, int, Family]] = {}


def family(title: str, size: int) -> Callable[[Family], Family]:
    """Lists a family under its function's name."""

    def listed(function: Family) -> Family:
        FAMILIES[function.__name__] = title, size, function
        return function

    return listed


def timed(work: Work) -> float:
    """Very short calls are timed many at a time, or the clock would be most of what is measured."""
    if not callable(work):
        return work
    gc.collect()
    if (once := seconds(work, 0.2, 5)) > 1e-4:
        # The first run may have waited for an import or for fresh memory.
        return min(once, seconds(work, 0, 1)) if 0.2 < once < 1 else once
    repeats = range(int(1e-3 / once))

    def many() -> None:
        for _ in repeats:
            work()

    return seconds(many) / len(repeats)


def print_table(name: str) -> None:
    """A row for each call. A cell has our time, and the other's time over ours."""
    title, size, cases = FAMILIES[name]
    sizes = size, 10 * size
    rows: dict[tuple[str, str], dict[int, str]] = {}
    for size in sizes:
        for call, ours, against, theirs in cases(size):
            time = timed(ours)
            ratio = timed(theirs) / time
            rows.setdefault((call, against), {})[size] = f"{_duration(time)} ({_figure(ratio)}x)"
    print(f"\n## {title}: `{name}`\n\n| Call | Beside | {sizes[0]:,} | {sizes[1]:,} |\n|---|---|---|---|")
    for (call, against), cells in rows.items():
        print(f"| {call} | {against} | {' | '.join(cells.get(size, '') for size in sizes)} |", flush=True)


def _figure(number: float) -> str:
    rounded = float(f"{number:.2g}")
    return f"{rounded:,.0f}" if rounded >= 10 else f"{rounded:f}".rstrip("0").rstrip(".")


def _duration(time: float) -> str:
    unit, scale = ("s", 1) if time >= 1 else ("ms", 1e3) if time >= 1e-3 else ("µs", 1e6)
    return f"{_figure(time * scale)} {unit}"
