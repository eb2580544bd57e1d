"""The preparation, the learners and their results."""

import math
from copy import copy
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import ancestral as an
from counts import cells
from designs import hidden_dag
from simulate import dag_rows

from . import family, timed


def by_inverse(rows, queries):
    matrix = np.corrcoef(rows, rowvar=False)
    chosen = np.array([(x, y, *given) for x, y, given in queries])
    inverses = np.linalg.inv(matrix[chosen[:, :, None], chosen[:, None]])
    r = -inverses[:, 0, 1] / np.sqrt(inverses[:, 0, 0] * inverses[:, 1, 1])
    return r, 2 * stats.norm.sf(abs(np.arctanh(r)) * np.sqrt(len(rows) - chosen.shape[1] - 1))


@family("Networks from 200 rows, by variables", 500)
def networks(p):
    rows, _ = dag_rows(p, 400, 7, degree=2)
    frame, other = (pd.DataFrame(half).add_prefix("g") for half in np.split(rows, 2))
    rows, random = rows[:200], np.random.default_rng(0)
    holed, levels = np.where(random.random(rows.shape) < 0.05, np.nan, rows), np.digitize(rows, [-0.5, 0.5])
    matrix, found = np.cov(rows, rowvar=False), an.recover(frame)
    corrcoef = "floor: `numpy.corrcoef`", timed(lambda: np.corrcoef(rows, rowvar=False))
    learning = timed(lambda: an.recover(frame))
    yield "`prepare`", lambda: an.prepare(frame), *corrcoef
    yield "`Covariance`", lambda: an.Covariance(matrix, n=200), *corrcoef
    yield "`covariance_graph`", lambda: an.covariance_graph(frame), *corrcoef
    yield "`skeleton`", lambda: an.skeleton(frame), *corrcoef
    yield "`upc`", lambda: an.upc(frame), *corrcoef
    yield '`upc`, `missing="testwise"`', lambda: an.upc(holed, missing="testwise"), *corrcoef
    yield '`upc`, `test="categorical"`', lambda: an.upc(levels, test="categorical"), *corrcoef
    yield "`recover`", learning, *corrcoef
    recover = "floor: `recover`", learning
    yield "`recover`, 5% of the cells missing", lambda: an.recover(holed), *recover
    yield "`.ranking(100_000)`", lambda: found.ranking(100_000), *recover
    yield "`.table()` and `.variables()`", lambda: (found.table(), copy(found).variables()), *recover
    yield "`.intervals()`", found.intervals, *recover
    found.variables()  # the calls below reuse its centralities
    yield "`.to_networkx()` and `.to_sparse()`", lambda: (found.to_networkx(), found.to_sparse()), *recover
    yield "`.write`, GraphML", partial(found.write, "network.graphml"), *recover
    yield "`.plot`, PNG", partial(found.plot, path="network.png"), *recover
    yield "`.plot`, HTML", partial(found.plot, path="network.html"), *recover
    yield "`difference`", lambda: an.difference(frame, other), *recover
    yield (
        "`NetworkEstimator`, `fit`, `score`",
        lambda: an.NetworkEstimator().fit(frame).score(other),
        *recover,
    )


@family("Counts of 1,000 genes, 5% filled, by cells", 2000)
def single_cells(n):
    counts = cells(n, 1000)
    dense = counts.toarray()
    product = "floor: the dense float32 product", timed(lambda: dense.T @ dense)
    learning = timed(lambda: an.recover(counts))
    yield "`prepare`", lambda: an.prepare(counts), *product
    yield "`recover`", learning, *product
    yield "`difference`", lambda: an.difference(counts[::2], counts[1::2]), "floor: `recover`", learning


@family("A questionnaire of 25 items, with 1% of the answers missing, by people", 2800)
def questionnaire(n):
    random = np.random.default_rng(0)
    traits = random.multivariate_normal(np.zeros(5), 0.2 + 0.8 * np.eye(5), n)
    scores = np.digitize(traits.repeat(5, axis=1) + random.standard_normal((n, 25)), [-2, -1, 0, 1, 2])
    answers = pd.DataFrame(np.where(random.random(scores.shape) < 0.01, np.nan, scores)).add_prefix("item")
    complete = answers.dropna().to_numpy()
    queries = [(x, y, given) for x, y, *given in random.random((n, 25)).argsort()[:, :5].tolist()]
    inverses = "floor: NumPy and SciPy", lambda: by_inverse(complete, queries)
    yield "`partial_correlations`, as many", lambda: an.partial_correlations(complete, queries), *inverses
    pairwise = "floor: pandas' `corr`", timed(answers.corr)
    yield (
        "`partial_correlation`",
        lambda: an.partial_correlation(answers, "item0", "item1", "item2"),
        *pairwise,
    )
    yield "`lagged`", lambda: an.lagged(answers), *pairwise
    yield "`prepare`", lambda: an.prepare(answers), *pairwise
    learning = timed(lambda: an.recover(answers))
    yield "`recover`", learning, *pairwise
    yield "`difference`", lambda: an.difference(answers[::2], answers[1::2]), "floor: `recover`", learning

    def stability():
        resampled = an.bootstrap(an.recover, answers, 20)
        return resampled.centralities(), resampled.variables()

    yield "`bootstrap` of 20, with centralities", stability, "floor: 20 times `recover`", 20 * learning


@family("Hidden variables, from 700 rows, by variables", 20)
def discovery(p):
    rows, dag = hidden_dag(p, p // 6, 2.5, 700, 9)
    tiers, tested, best = [range(p // 2), range(p // 2, p)], an.fci(rows), an.search(rows)
    x, _, y = best.graph.edges[0]
    skeleton = "floor: `skeleton`", timed(lambda: an.skeleton(rows))
    yield "`fci`", lambda: an.fci(rows), *skeleton
    yield "`fci`, arbitrary `Knowledge`", lambda: an.fci(rows, knowledge=an.Knowledge(tiers)), *skeleton
    yield "`rfci`", lambda: an.rfci(rows), *skeleton
    yield "`.separations()`", tested.separations, *skeleton
    yield "`fci`, then `.effect`", lambda: an.fci(rows).effect(x, y), *skeleton
    yield "`search`", lambda: an.search(rows), *skeleton
    yield "`search`, `hidden=False`", lambda: an.search(rows, hidden=False), *skeleton
    yield "`.model_table()` and `.shared()`", lambda: (best.model_table(), best.shared()), *skeleton
    yield "`.effect`", lambda: best.effect(x, y), *skeleton
    yield "`fci` of an `Oracle`", lambda: an.fci(an.Oracle(dag)), "floor: `to_pag`", dag.to_pag


@family("An exact matrix, by variables", 200)
def matrices(p):
    ring = np.eye(p) + 0.45 * (np.roll(np.eye(p), 1, 0) + np.roll(np.eye(p), -1, 0))
    exact = an.Covariance(np.linalg.inv(ring), n=math.inf)
    inverse = "floor: `numpy.linalg.inv`", timed(lambda: np.linalg.inv(ring))
    yield "`concentration_graph`", lambda: an.concentration_graph(exact), *inverse
    yield "`path_decomposition`", lambda: an.path_decomposition(exact, 0, 3), *inverse
    yield "`perfect_markov_violation`", lambda: an.perfect_markov_violation(exact, max_order=0), *inverse
