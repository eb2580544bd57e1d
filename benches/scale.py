"""`recover` and `skeleton` at genome scale, beside the products that any method must compute.

`scale.py hub tall` runs only the groups of rows that are named.
"""

import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np

import ancestral as an
from harness import peak_megabytes, report, report_memory, seconds
from simulate import dag_rows, with_factors

BLOCK = 2048
# The first call on a few numbers does the imports.
FRESH = """
import pathlib, sys, ancestral, numpy, scipy.sparse
sys.path.append({folder!r})
from harness import seconds
ancestral.recover(numpy.random.default_rng(0).lognormal(size=(100, 60)))
data = {data}
pathlib.Path("seconds.txt").write_text(str(seconds(lambda: ancestral.recover(data))))
"""


def products(rows: np.ndarray) -> None:
    """The float32 correlations of all pairs, each pair once, a block at a time."""
    units = ((rows - rows.mean(axis=0)) / rows.std(axis=0)).T.astype(np.float32, order="C")
    for first in range(0, len(units), BLOCK):
        for second in range(first, len(units), BLOCK):
            units[first : first + BLOCK] @ units[second : second + BLOCK].T


def star(neighbors: int) -> np.ndarray:
    rows = np.random.default_rng(0).standard_normal((300, neighbors + 1))
    rows[:, 1:] += rows[:, :1]
    return rows


def corrcoef(rows: np.ndarray) -> object:
    return np.corrcoef(rows, rowvar=False)


def compare(
    work: str,
    rows: np.ndarray,
    floor: Callable[[np.ndarray], object],
    times: float | None = None,
    megabytes: float | None = None,
) -> None:
    name = "NumPy's float32 products" if floor is products else "`numpy.corrcoef`"
    work = f"`recover`, {work}, p = {rows.shape[1]:,}, n = {len(rows):,}"
    np.save("rows.npy", rows)
    ours, peak = recovery_cost("numpy.load('rows.npy')")
    report(work, ours, name, seconds(lambda: floor(rows)), times and 1 / times)
    if megabytes:
        report_memory(work, peak, megabytes)


def recovery_cost(data: str) -> tuple[float, float]:
    """The seconds of `recover` on what the expression loads, and the peak megabytes of that fresh Python."""
    code = FRESH.format(folder=str(Path(__file__).resolve().parent), data=data)
    peak = peak_megabytes(code)
    return float(Path("seconds.txt").read_text()), peak


def run_named(*groups: Callable[[], None]) -> None:
    """Runs the groups that the command line names, or else all, in a temporary folder."""
    by_name = {group.__name__: group for group in groups}
    if not set(sys.argv[1:]) <= set(by_name):
        sys.exit(f"The groups are: {', '.join(by_name)}")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in sys.argv[1:] or by_name:
            by_name[name]()


def skeleton() -> None:
    rows = dag_rows(20_000, 200, 1)[0]
    ours, floor = seconds(lambda: an.skeleton(rows, 1 / 20_000)), seconds(lambda: products(rows))
    report("`skeleton`, alpha 1/p, p = 20,000, n = 200", ours, "NumPy's float32 products", floor, 2)


def wide() -> None:
    compare("sparse", dag_rows(20_000, 200, 1)[0], products, 3, 3000)
    compare("sparse", dag_rows(100_000, 200, 1)[0], products, 1.5, 1000)


def threads() -> None:
    rows = dag_rows(20_000, 200, 1)[0]
    two, one = (seconds(partial(an.recover, rows, threads=count), budget=5) for count in (2, 1))
    report("`recover` on two threads, p = 20,000, n = 200", two, "one thread", one, 1.7)


def factors() -> None:
    compare("three factors", with_factors(dag_rows(2000, 500, 1)[0], 3, 1), products, None, 4000)
    compare("three factors", with_factors(dag_rows(20_000, 500, 1)[0], 3, 1), products, 2.5, 4000)


def tall() -> None:
    compare("tall", dag_rows(200, 100_000, 1)[0], corrcoef)
    # The input alone is 1,600 MB, so a copy of it would pass this limit.
    compare("tall", dag_rows(200, 1_000_000, 1)[0], corrcoef, 1.5, 2000)


def hub() -> None:
    compare("one hub", star(200), products)
    compare("one hub", star(2000), products)


def main() -> None:
    run_named(skeleton, wide, threads, factors, tall, hub)


if __name__ == "__main__":
    main()
