"""`recover` and `skeleton` at genome scale, beside the products that any method must compute."""

import tempfile
from collections.abc import Callable
from contextlib import chdir

import numpy as np

import ancestral as an
from harness import peak_megabytes, report, report_memory, seconds
from simulate import dag_rows, with_factors

BLOCK = 2048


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


def compare(
    work: str,
    rows: np.ndarray,
    floor: Callable[[np.ndarray], object],
    times: float | None,
    megabytes: float | None,
) -> None:
    name = "NumPy's float32 products" if floor is products else "`numpy.corrcoef`"
    work = f"`recover`, {work}, p = {rows.shape[1]:,}, n = {len(rows):,}"
    report(work, seconds(lambda: an.recover(rows)), name, seconds(lambda: floor(rows)), times and 1 / times)
    if megabytes:
        np.save("rows.npy", rows)
        report_memory(
            work,
            peak_megabytes("import ancestral, numpy; ancestral.recover(numpy.load('rows.npy'))"),
            megabytes,
        )


def main() -> None:
    def corrcoef(rows: np.ndarray) -> object:
        return np.corrcoef(rows, rowvar=False)

    rows = dag_rows(20_000, 200, 1)[0]
    ours, floor = seconds(lambda: an.skeleton(rows, 1 / 20_000)), seconds(lambda: products(rows))
    report("`skeleton`, alpha 1/p, p = 20,000, n = 200", ours, "NumPy's float32 products", floor, 2)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        compare("sparse", dag_rows(10_000, 200, 1)[0], products, None, 3000)
        compare("sparse", dag_rows(100_000, 200, 1)[0], products, 1.5, 1000)
        compare("three factors", with_factors(dag_rows(2000, 500, 1)[0], 3, 1), products, None, 4000)
        compare("three factors", with_factors(dag_rows(20_000, 500, 1)[0], 3, 1), products, 2.5, 4000)
        compare("tall", dag_rows(200, 100_000, 1)[0], corrcoef, None, None)
        # The input alone is 1,600 MB, so a copy of it would pass this limit.
        compare("tall", dag_rows(200, 1_000_000, 1)[0], corrcoef, 1.5, 2000)
        compare("one hub", star(200), products, None, None)
        compare("one hub", star(2000), products, None, None)


if __name__ == "__main__":
    main()
