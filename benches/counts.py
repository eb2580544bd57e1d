"""`recover` on sparse counts of cells: its time beside a dense product, and its memory at atlas size."""

import tempfile
from contextlib import chdir

import numpy as np
from scipy import sparse

import ancestral as an
from harness import peak_megabytes, report, report_memory, seconds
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
    logs = dag_rows(BLOCK, n, 1)[0] + rng.normal(-4.1, 1.2, BLOCK) + depths[:, None]
    block = sparse.csr_array(rng.poisson(np.exp(logs)).astype(np.float32))
    orders = (rng.permuted(np.arange(n).reshape(DEPTHS, -1), axis=1).ravel() for _ in range(p // BLOCK))
    return sparse.hstack([block[order] for order in orders], format="csr")[rng.permutation(n)]


def title(counts: sparse.csr_array) -> str:
    n, p = counts.shape
    return f"`recover`, counts of {n:,} cells by {p:,} genes, {counts.nnz / (n * p):.0%} filled"


def main() -> None:
    counts = cells(20_000, 8000)
    dense = counts.toarray()
    product = seconds(lambda: dense.T @ dense)
    report(title(counts), seconds(lambda: an.recover(counts)), "the dense float32 product", product, 1)
    counts = cells(100_000, 20_000)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        sparse.save_npz("counts.npz", counts, compressed=False)
        code = "import ancestral, scipy.sparse; ancestral.recover(scipy.sparse.load_npz('counts.npz'))"
        report_memory(title(counts), peak_megabytes(code), 6000)


if __name__ == "__main__":
    main()
