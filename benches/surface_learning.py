"""The data layer and the undirected learners, on a small input, a large one and ten times that."""

import numpy as np
import pandas as pd
from scipy import stats

import ancestral as an
from baseline import recovery as baseline
from harness import report, seconds
from simulate import dag_rows


def compare(work, ours, against, theirs):
    report(work, seconds(ours, 0.5), against, seconds(theirs, 0.5))


def by_inverse(rows, queries):
    matrix = np.corrcoef(rows, rowvar=False)
    chosen = np.array([(x, y, *given) for x, y, given in queries])
    inverses = np.linalg.inv(matrix[chosen[:, :, None], chosen[:, None]])
    r = -inverses[:, 0, 1] / np.sqrt(inverses[:, 0, 0] * inverses[:, 1, 1])
    return r, 2 * stats.norm.sf(abs(np.arctanh(r)) * np.sqrt(len(rows) - chosen.shape[1] - 1))


def correlations(size):
    rows, _ = dag_rows(50, size, 7)
    compare(
        f"`partial_correlation`, n = {size:,}",
        lambda: an.partial_correlation(rows, 0, 1, (2, 3, 4)),
        "NumPy and SciPy (floor)",
        lambda: by_inverse(rows[:, :5], [(0, 1, (2, 3, 4))]),
    )
    few, rng = rows[:200], np.random.default_rng(0)
    queries = [(x, y, given) for x, y, *given in rng.random((size, 50)).argsort()[:, :5].tolist()]
    compare(
        f"`partial_correlations`, {size:,} queries",
        lambda: an.partial_correlations(few, queries),
        "NumPy and SciPy (floor)",
        lambda: by_inverse(few, queries),
    )


def learners(p):
    rows, _ = dag_rows(p, 120, 7, degree=2)
    frame, rng = pd.DataFrame(rows).add_prefix("g"), np.random.default_rng(0)
    matrix, batch = np.cov(rows, rowvar=False), rng.choice(list("abc"), 120)
    holed, levels = np.where(rng.random(rows.shape) < 0.05, np.nan, rows), np.digitize(rows, [-0.5, 0.5])
    covariance, found = an.Covariance(matrix, n=120), an.recover(frame)
    compare(
        f"`Covariance`, p = {p:,}",
        lambda: an.Covariance(matrix, n=120),
        "Cholesky (floor)",
        lambda: np.linalg.cholesky(matrix + np.eye(p)),
    )
    compare(
        f"`.table()`, p = {p:,}",
        found.table,
        "a frame of the edges (floor)",
        lambda: pd.DataFrame(list(found.graph.edges)),
    )
    floor = seconds(lambda: np.corrcoef(rows, rowvar=False), 0.5)
    for work, call in {
        "`skeleton`, a frame": lambda: an.skeleton(frame),
        "`skeleton`, a `Covariance`": lambda: an.skeleton(covariance),
        "`upc`": lambda: an.upc(rows),
        '`upc`, `test="rank"`': lambda: an.upc(rows, test="rank"),
        "`upc`, `covariates=`": lambda: an.upc(frame, covariates=batch),
        "`recover`, a frame": lambda: an.recover(frame),
        "`recover`, `factors=5`, `fdr=0.1`": lambda: an.recover(rows, factors=5, fdr=0.1),
    }.items():
        report(f"{work}, p = {p:,}", seconds(call, 0.5), "`numpy.corrcoef` (floor)", floor)
    compare(
        f'`upc`, `missing="testwise"`, p = {p:,}',
        lambda: an.upc(holed, missing="testwise"),
        "pandas' pairwise `corr`",
        pd.DataFrame(holed).corr,
    )
    pairs = p * (p - 1) / 2
    one = seconds(
        lambda: stats.chi2_contingency(
            stats.contingency.crosstab(*levels.T[:2]).count, False, "log-likelihood"
        )
    )
    ours = seconds(lambda: an.upc(levels, test="categorical"), 0.5)
    report(
        f'`upc`, `test="categorical"`, p = {p:,}', ours, "SciPy's G², one pair times all pairs", one * pairs
    )


def exhaustive(p):
    rows, _ = dag_rows(p, 120, 7)
    independent = baseline.fisher_z(np.corrcoef(rows, rowvar=False).tolist(), 120, 0.01)
    compare(
        f"`upc`, exhaustive to order 2, p = {p}",
        lambda: an.upc(rows, max_order=2, exhaustive=True),
        "pure Python",
        lambda: [baseline.k_graph(p, independent, k) for k in range(3)],
    )


def main() -> None:
    for size in 100, 20_000, 200_000:
        correlations(size)
    for p in 20, 500, 5000:
        learners(p)
    for p in 10, 100:
        exhaustive(p)


if __name__ == "__main__":
    main()
