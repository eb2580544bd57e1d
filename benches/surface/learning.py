"""The data layer and the learners."""

import math
import tempfile
import warnings
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.covariance import GraphicalLassoCV

import ancestral as an
from baseline import recovery as baseline
from designs import hidden_dag
from simulate import dag_rows, with_factors

from . import family, timed


def by_inverse(rows, queries):
    matrix = np.corrcoef(rows, rowvar=False)
    chosen = np.array([(x, y, *given) for x, y, given in queries])
    inverses = np.linalg.inv(matrix[chosen[:, :, None], chosen[:, None]])
    r = -inverses[:, 0, 1] / np.sqrt(inverses[:, 0, 0] * inverses[:, 1, 1])
    return r, 2 * stats.norm.sf(abs(np.arctanh(r)) * np.sqrt(len(rows) - chosen.shape[1] - 1))


@family("Partial correlations, by rows or queries", 100, 20_000, 200_000)
def correlations(size):
    rows, _ = dag_rows(50, size, 7)
    few, rng, floor = rows[:200], np.random.default_rng(0), "floor: NumPy and SciPy"
    queries = [(x, y, given) for x, y, *given in rng.random((size, 50)).argsort()[:, :5].tolist()]
    one = partial(by_inverse, rows[:, :5], [(0, 1, (2, 3, 4))])
    yield "`partial_correlation`", lambda: an.partial_correlation(rows, 0, 1, (2, 3, 4)), floor, one
    many = partial(by_inverse, few, queries)
    yield "`partial_correlations`", lambda: an.partial_correlations(few, queries), floor, many


@family("Undirected graphs from 120 rows, by variables", 20, 500, 5000)
def learners(p):
    rows, _ = dag_rows(p, 120, 7, degree=2)
    frame, rng = pd.DataFrame(rows).add_prefix("g"), np.random.default_rng(0)
    matrix, batch = np.cov(rows, rowvar=False), rng.choice(list("abc"), 120)
    holed, levels = np.where(rng.random(rows.shape) < 0.05, np.nan, rows), np.digitize(rows, [-0.5, 0.5])
    covariance, found, definite = an.Covariance(matrix, n=120), an.recover(frame), matrix + np.eye(p)
    confounded = with_factors(rows, 2, 7)
    cholesky = "floor: `numpy.linalg.cholesky`", lambda: np.linalg.cholesky(definite)
    corrcoef = "floor: `numpy.corrcoef`", timed(lambda: np.corrcoef(rows, rowvar=False))
    yield "`Covariance`", lambda: an.Covariance(matrix, n=120), *cholesky
    yield "`covariance_graph`", lambda: an.covariance_graph(rows), *corrcoef
    yield "`skeleton` of a frame", lambda: an.skeleton(frame), *corrcoef
    yield "`skeleton` of a `Covariance`", lambda: an.skeleton(covariance), *corrcoef
    yield "`upc`", lambda: an.upc(rows), *corrcoef
    yield '`upc`, `test="rank"`', lambda: an.upc(rows, test="rank"), *corrcoef
    yield "`upc`, `covariates=`", lambda: an.upc(frame, covariates=batch), *corrcoef
    pairwise = "floor: pandas' pairwise `corr`", pd.DataFrame(holed).corr
    yield '`upc`, `missing="testwise"`', lambda: an.upc(holed, missing="testwise"), *pairwise
    one = timed(lambda: stats.chi2_contingency(stats.contingency.crosstab(*levels.T[:2]).count, False, 0))
    scipy = "SciPy's G², one pair times all", one * math.comb(p, 2)
    yield '`upc`, `test="categorical"`', lambda: an.upc(levels, test="categorical"), *scipy
    yield "`recover` of a frame", lambda: an.recover(frame), *corrcoef
    yield "`recover`, `factors=5`, `fdr=0.1`", lambda: an.recover(rows, factors=5, fdr=0.1), *corrcoef
    yield "`recover`, two factors left in", lambda: an.recover(confounded, factors=0), *corrcoef
    yield "`.table()`", found.table, "floor: a frame of the edges", lambda: pd.DataFrame([*found.graph.edges])
    resampled = "floor: 10 runs", lambda: [an.recover(frame[:76]) for _ in range(10)]
    yield "`bootstrap`, 10 resamples", lambda: an.bootstrap(an.recover, frame, 10), *resampled


@family("Dearer methods on 200 rows, by variables", 10, 100, 1000)
def estimators(p):
    rows, _ = dag_rows(p, 200, 7, degree=2)
    estimate = partial(an.NetworkEstimator().fit, rows)
    yield "`NetworkEstimator.fit`", estimate, "floor: `recover`", lambda: an.recover(rows)
    if p <= 100:
        with warnings.catch_warnings(action="ignore"):
            yield (
                "`NetworkEstimator.fit`",
                estimate,
                "`GraphicalLassoCV`",
                lambda: GraphicalLassoCV().fit(rows),
            )
        independent = baseline.fisher_z(np.corrcoef(rows, rowvar=False).tolist(), 200, 0.01)
        plain = "pure Python", lambda: [baseline.k_graph(p, independent, k) for k in range(3)]
        yield "`upc`, exhaustive to order 2", lambda: an.upc(rows, max_order=2, exhaustive=True), *plain


@family("Hidden variables, from 700 rows, by variables", 12, 120, 1200)
def discovery(p):
    rows, dag = hidden_dag(p, p // 6, 2.5, 700, 9)
    tiers, found, oracle = [range(p // 2), range(p // 2, p)], an.fci(rows), an.Oracle(dag)
    skeleton = "floor: `skeleton`", timed(lambda: an.skeleton(rows))
    yield "`fci`", lambda: an.fci(rows), *skeleton
    yield "`fci`, arbitrary `Knowledge`", lambda: an.fci(rows, knowledge=an.Knowledge(tiers)), *skeleton
    yield "`rfci`", lambda: an.rfci(rows), *skeleton
    yield "`.separations()`", found.separations, *skeleton
    yield "`search`", lambda: an.search(rows), *skeleton
    yield "`search`, `.model_table()`", lambda: an.search(rows).model_table(), *skeleton
    yield "`fci` of an `Oracle`", lambda: an.fci(oracle), "floor: `to_pag`", dag.to_pag
    yield "`recover` of an `Oracle`", lambda: an.recover(oracle), "floor: `to_mag`", dag.to_mag


@family("An exact matrix, by variables", 30, 300, 3000)
def matrices(p):
    ring = np.eye(p) + 0.45 * (np.roll(np.eye(p), 1, 0) + np.roll(np.eye(p), -1, 0))
    exact = an.Covariance(np.linalg.inv(ring), n=math.inf)
    inverse = "floor: `numpy.linalg.inv`", timed(lambda: np.linalg.inv(ring))
    yield "`recover`", lambda: an.recover(exact), *inverse
    yield "`concentration_graph`", lambda: an.concentration_graph(exact), *inverse
    yield "`path_decomposition`", lambda: an.path_decomposition(exact, 0, 3), *inverse
    yield "`perfect_markov_violation`", lambda: an.perfect_markov_violation(exact, max_order=0), *inverse


@family("Reading a network learned from 200 rows, by variables", 30, 1000, 10_000)
def reading(p):
    rows, _ = dag_rows(p, 400, 7, degree=3)
    frame = pd.DataFrame(rows).add_prefix("g")
    found = an.recover(frame[:200])
    peer = found.to_networkx()
    learning = "floor: `recover`", timed(lambda: an.recover(frame[:200]))
    yield "`.variables()`", found.variables, *learning
    if p <= 1000:
        betweenness = partial(nx.betweenness_centrality, peer, weight="weight")
        yield "`.variables()`", found.variables, "networkx's betweenness alone", betweenness
        stability = partial(an.bootstrap, an.recover, frame[:200], 10)
        resampling = "floor: `bootstrap`, 10 resamples", timed(stability)
        yield "`bootstrap` and its `.variables()`", lambda: stability().variables(), *resampling
    yield "`.intervals()`", found.intervals, *learning
    yield "`.to_networkx()`", found.to_networkx, *learning
    yield "`.to_sparse()`", found.to_sparse, *learning
    with tempfile.TemporaryDirectory() as folder:
        yield "`.write`, GraphML", partial(found.write, f"{folder}/network.graphml"), *learning
        yield "`.plot`, PNG", partial(found.plot, path=f"{folder}/network.png"), *learning
        yield "`.plot`, PNG, `top=100`", partial(found.plot, path=f"{folder}/top.png", top=100), *learning
        yield "`.plot`, HTML", partial(found.plot, path=f"{folder}/network.html"), *learning
    if p <= 1000:
        yield "`difference`, 200 rows a side", partial(an.difference, frame[:200], frame[200:]), *learning
    shifted = "floor: pandas' `shift`", lambda: pd.concat([frame, frame.shift()], axis=1).copy()
    yield "`lagged`", partial(an.lagged, frame), *shifted
