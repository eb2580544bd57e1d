"""Common factors and other large components, and those that were regressed out beforehand."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ancestral as an
from preparations import chance_edges, errors, noise
from simulate import dag_rows, pairs_of, with_factors

each = pytest.mark.parametrize


def test_a_strong_tree_is_not_taken_for_dependent_rows():
    rng, rows, ends = np.random.default_rng(0), noise(60, 1200), [0]
    for child in range(1, 1200):
        ends += [parent := ends[rng.integers(len(ends))], child]
        rows[:, child] = 0.93 * rows[:, parent] + 0.37 * rows[:, child]
    assert an.prepare(rows).notes == ()


def weak_factors(n, p):
    return noise(n, p) + noise(n, 40, 1) / np.arange(1, 41) ** 0.6 @ noise(40, p, 2)


def test_many_weak_factors_are_trimmed():
    rows = weak_factors(100, 800)
    assert "components were shrunk" in an.prepare(rows).notes[-1]
    assert chance_edges(rows) < 0.02 < 0.2 < chance_edges(rows, factors=0)


def test_many_weak_factors_are_trimmed_though_rows_outnumber_columns():
    rng, (rows, true) = np.random.default_rng(0), dag_rows(250, 400, 0, degree=2)
    rows = rows / rows.std(axis=0) + 0.15 * rng.standard_normal((400, 15)) @ rng.standard_normal((15, 250))
    found = pairs_of(an.recover(rows).graph)
    assert len(found - true) < 0.15 * len(found) and len(found) > len(true) / 2


def with_two_factors(rows, rng):
    return rows / rows.std(axis=0) + 0.8 * rng.standard_normal((len(rows), 2)) @ rng.standard_normal((2, 60))


def leading_components(rows):
    return np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)[0][:, :2]


@each(
    "way", ["removed", "removed and rounded", "as a matrix", "covariates", "found", "found, with a few gaps"]
)
def test_components_that_were_regressed_out_leave_the_graph_sparse(way):
    rng, (rows, true) = np.random.default_rng(0), dag_rows(60, 1000, 0, degree=2)
    rows = with_two_factors(rows, rng)
    scores = leading_components(rows)
    left = rows - scores @ (scores.T @ rows)
    data = {
        "removed": lambda: left,
        "removed and rounded": lambda: left.round(2),
        "as a matrix": lambda: an.Covariance(np.cov(left.T), n=1000),
        "covariates": lambda: an.prepare(rows, covariates=scores),
        "found": lambda: rows,
        "found, with a few gaps": lambda: np.where(rng.random(rows.shape) < 0.002, np.nan, rows),
    }[way]()
    false, score = errors(data, true)
    assert false < 0.08 and score > 0.9


@each("form", [np.asarray, lambda rows: an.Covariance(np.cov(rows.T), n=len(rows))])
def test_loadings_are_correlations_with_the_components(form):
    rows = with_factors(dag_rows(40, 200, 0)[0], 2, 0, 2)
    scores = np.linalg.svd((rows - rows.mean(axis=0)) / rows.std(axis=0), full_matrices=False)[0][:, :2]
    expected = np.corrcoef(rows.T, scores.T)[:40, 40:]
    np.testing.assert_allclose(abs(an.prepare(form(rows), factors=2).loadings), abs(expected), atol=1e-3)
    found = an.prepare(rows, factors=2)
    np.testing.assert_allclose(np.corrcoef(rows.T, found.scores.T)[:40, 40:], found.loadings, atol=1e-3)


def test_the_signs_of_columns_do_not_change_the_factors():
    rows = with_factors(dag_rows(300, 80, 0)[0], 3, 0, 0.4)
    signs = np.where(np.arange(300) % 7, 1, -1)
    plain, turned = an.prepare(rows), an.prepare(rows * signs)
    assert plain.factors > 0
    np.testing.assert_allclose(abs(turned.loadings), abs(plain.loadings), atol=1e-9)


def test_every_component_that_was_shrunk_has_loadings_and_scores():
    frame = pd.DataFrame(weak_factors(100, 800), [f"s{i}" for i in range(100)]).add_prefix("g")
    data = an.prepare(frame)
    count = int(re.search(r"(\d+) of their principal components", str(data))[1])
    expected = [f"factor_{k + 1}" for k in range(data.factors)]
    expected += [f"component_{data.factors + k + 1}" for k in range(count)]
    assert [*data.loadings] == [*data.scores] == expected and data.factors > 0
    assert data.loadings.index.equals(frame.columns) and data.scores.index.equals(frame.index)
    # Away from the scores each column is as it was given, but for its scale.
    basis = np.linalg.qr(np.column_stack([np.ones(100), data.scores]))[0]
    given, left = (
        x - basis @ (basis.T @ x) for x in (frame[[*data.variables.labels]].to_numpy(), data.values())
    )
    np.testing.assert_allclose(stats.zscore(left), stats.zscore(given), atol=1e-6)


def test_scores_follow_the_hidden_factor_in_the_rows_that_are_kept():
    hidden = pd.Series(noise(200, 1, 1)[:, 0], np.arange(200) + 1000)
    frame = pd.DataFrame(noise(200, 80) + hidden.to_numpy()[:, None], hidden.index)
    frame.iloc[[3, 50], 0] = np.nan
    data = an.prepare(frame, missing="drop")
    assert data.scores.index.equals(frame.dropna().index) and data.scores.factor_1.corr(hidden) > 0.98
    assert data.loadings.factor_1.mean() == pytest.approx(0.5**0.5, abs=0.05)


def test_without_components_the_frames_have_labels_and_no_columns():
    data = an.prepare(noise(30, 5))
    assert (data.loadings.shape, data.scores.shape) == ((5, 0), (30, 0))
