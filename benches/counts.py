"""`recover` on sparse counts of cells: its time beside a dense product, and its memory at atlas size.

`counts.py study` or `counts.py atlas` runs only that size.
"""

import numpy as np
from scipy import sparse

from harness import report, report_memory, seconds
from scale import recovery_cost, run_named
from simulate import dag_rows

BLOCK = 1000
DEPTHS = 20


def cells(n: int, p: int) -> sparse.csr_array:
    """Poisson counts, about 5% filled, whose log means follow a DAG and the cells' depths.

    One block of genes is drawn. The others are the same with the cells of each depth shuffled, which makes
    them independent given the depth.
    """
    rng = np.random.default_rng(0)
    depths = rng.normal(0, 0.5, DEPTHS).repeat(n // DEPTHS)
    logs = dag_rows(BLOCK, n, 1)[0] + rng.normal(-3.9, 1.2, BLOCK) + depths[:, None]
    block = sparse.csr_array(rng.poisson(np.exp(logs)).astype(np.float32))
    orders = (rng.permuted(np.arange(n).reshape(DEPTHS, -1), axis=1).ravel() for _ in range(p // BLOCK))
    return sparse.hstack([block[order] for order in orders], format="csr")[rng.permutation(n)]


def title(counts: sparse.csr_array) -> str:
    n, p = counts.shape
    return f"`recover`, counts of {n:,} cells by {p:,} genes, {counts.nnz / (n * p):.0%} filled"


def cost(counts: sparse.csr_array) -> tuple[float, float]:
    sparse.save_npz("counts.npz", counts, compressed=False)
    return recovery_cost("scipy.sparse.load_npz('counts.npz')")


def study() -> None:
    counts = cells(20_000, 8000)
    (ours, peak), dense = cost(counts), counts.toarray()
    report(title(counts), ours, "the dense float32 product", seconds(lambda: dense.T @ dense), 1)
    report_memory(title(counts), peak, 6000)


def atlas() -> None:
    counts = cells(100_000, 20_000)
    ours, peak = cost(counts)
    # The whole would take 8 GB, and its product minutes.
    part = counts[:5000].toarray()
    report(
        title(counts),
        ours,
        "20 times the dense float32 product of 5,000 cells",
        20 * seconds(lambda: part.T @ part),
    )
    report_memory(title(counts), peak, 6000)


def main() -> None:
    run_named(study, atlas)


if __name__ == "__main__":
    main()
