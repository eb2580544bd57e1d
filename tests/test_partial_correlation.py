"""Partial correlations and the other tests of independence."""

import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import ancestral as an
from baseline import recovery as baseline
from simulate import dag_rows, pairs_of


@given(st.integers(0, 2**32), st.permutations(range(8)), st.integers(0, 6), st.sampled_from([12, 700]))
def test_equals_the_baseline(seed, order, size, n):
    rows, _ = dag_rows(8, n, seed)
    x, y, *given = order[: size + 2]
    r = baseline.partial_correlation(baseline.correlation_matrix(rows.tolist()), x, y, given)
    for data in (rows, an.Covariance(np.cov(rows.T), n=n)):
        assert an.partial_correlation(data, x, y, given) == pytest.approx((r, baseline.p_value(r, n, size)))


def test_a_known_p_value():
    matrix = np.eye(7)
    matrix[0, 1] = matrix[1, 0] = 0.5
    found = an.partial_correlation(an.Covariance(matrix, n=20), 0, 1, range(2, 7))
    assert (found.r, found.p_value) == pytest.approx((0.5, 0.0571), abs=5e-5)


def test_the_batch_equals_single_calls():
    frame = pd.DataFrame(dag_rows(4, 50, 0)[0], columns=["ab", "cd", "ef", "gh"])
    queries = [("ab", "cd"), ("ab", "cd", "ef"), ("gh", "ab", {"cd", "ef"})]
    batch = an.partial_correlations(frame, queries)
    assert np.array(list(batch)) == pytest.approx(
        np.array([an.partial_correlation(frame, *q) for q in queries])
    )
    assert batch.r[1] == batch[1].r
    assert len(an.partial_correlations(frame, [])) == 0


def test_a_determined_end_has_no_test():
    rows = np.random.default_rng(0).standard_normal((30, 4))
    rows[:, 2] = rows[:, 0] + rows[:, 1]
    assert all(map(math.isnan, an.partial_correlation(rows, 2, 3, (0, 1))))


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ((0, 0), "must all differ"),
        ((0, 1, 1), "must all differ"),
        ((0, 9), "no column 9"),
        ((0, 1, (2, 3)), "too few rows"),
    ],
)
def test_bad_queries(query, message):
    with pytest.raises(an.DataError, match=message):
        an.partial_correlation(dag_rows(4, 5, 0)[0], *query)


def test_rank_is_the_correlation_of_normal_scores():
    rows = np.round(np.exp(dag_rows(2, 60, 0)[0]), 1)
    scores = stats.norm.ppf(stats.rankdata(rows, axis=0) / 61)
    assert an.partial_correlation(rows, 0, 1, test="rank").r == pytest.approx(np.corrcoef(scores.T)[0, 1])


@pytest.mark.parametrize("method", [an.skeleton, an.upc, an.recover])
def test_rank_ignores_monotone_transforms(method):
    rows, _ = dag_rows(30, 200, 1)
    assert method(np.exp(2 * rows), test="rank").graph == method(rows, test="rank").graph


def test_testwise_deletion_uses_each_tests_complete_rows():
    rows, _ = dag_rows(8, 200, 2)
    rows[np.random.default_rng(0).random(rows.shape) < 0.15] = np.nan

    def by_dropping(x, y, given):
        return an.partial_correlation(rows, x, y, given, missing="drop").p_value

    found, expected = an.skeleton(rows, missing="testwise"), an.skeleton(rows, test=by_dropping)
    assert found.graph == expected.graph
    assert found.table().p_value.tolist() == pytest.approx(expected.table().p_value.tolist())


def g_squared(frame):
    def p_value(x, y, given):
        complete = frame.dropna(subset=[x, y, *given])
        strata = [part for _, part in complete.groupby(list(given))] if given else [complete]
        tests = [stats.chi2_contingency(pd.crosstab(s[x], s[y]), False, "log-likelihood") for s in strata]
        freedom = sum(test.dof for test in tests)
        return stats.chi2.sf(sum(test.statistic for test in tests), freedom) if freedom else None

    return p_value


@pytest.mark.parametrize("missing", [None, "testwise"])
def test_categorical_frames_get_g_squared(missing):
    levels = np.digitize(dag_rows(5, 150, 3)[0], [-1.5, -0.3, 0.5])
    frame = pd.DataFrame(np.array(list("wxyz"))[levels], columns=list("abcde"))
    if missing:
        frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.05)
    found, expected = an.skeleton(frame, 0.1, missing=missing), an.skeleton(frame, 0.1, test=g_squared(frame))
    assert found.graph == expected.graph
    assert found.table().p_value.tolist() == pytest.approx(expected.table().p_value.tolist())
    assert len(found.tests) > 2


def test_categorical_covariates_stratify():
    rng = np.random.default_rng(0)
    batch = rng.integers(3, size=3000)
    codes = np.column_stack([batch + rng.integers(2, size=3000) for _ in range(2)])
    assert pairs_of(an.upc(codes, test="categorical").graph) == {(0, 1)}
    assert not an.upc(codes, test="categorical", covariates=batch).graph.edges


def test_sachs_discrete_shows_the_known_pathways(shared):
    found = an.upc(pd.read_csv(shared / "data" / "sachs_discrete.csv"), test="categorical")
    assert {("mek", "raf"), ("akt", "erk"), ("pip2", "plc")} <= pairs_of(found.graph)


def test_a_users_test_is_checked_and_its_errors_pass_through():
    rows, _ = dag_rows(3, 20, 0)
    with pytest.raises(an.DataError, match="must return a p-value"):
        an.skeleton(rows, test=lambda x, y, given: True)
    with pytest.raises(ZeroDivisionError):
        an.skeleton(rows, test=lambda data, x, y, given: 1 / (len(data) - 20))


def test_an_oracle_is_pointed_to_m_separated():
    with pytest.raises(an.DataError, match="m_separated"):
        an.partial_correlation(an.Oracle(an.Graph("a -> b")), "a", "b")


@pytest.mark.parametrize("levels", [2, 5, 20])
def test_g_squared_is_the_same_by_bit_sets_and_by_rows(levels):
    cuts = stats.norm.ppf(np.arange(1, levels) / levels)
    frame = pd.DataFrame(
        np.digitize(np.random.default_rng(0).standard_normal((9000, 4)).cumsum(axis=1), 2 * cuts)
    )
    found = an.skeleton(frame, 0.9, 1, test="categorical")
    expected = an.skeleton(frame, 0.9, 1, test=g_squared(frame))
    assert found.graph == expected.graph and found.graph.edges
    assert found.table().p_value.tolist() == pytest.approx(expected.table().p_value.tolist())


@pytest.mark.parametrize("alpha", [1e-6, 0.05, 0.9])
def test_the_screen_of_categorical_pairs_loses_none(alpha):
    codes = np.digitize(dag_rows(45, 130, 1)[0], [-0.5, 0.5, 2])

    def p_value(x, y, given):
        counts = stats.contingency.crosstab(codes[:, x], codes[:, y]).count
        return stats.chi2_contingency(counts, False, "log-likelihood").pvalue

    assert (
        an.skeleton(codes, alpha, 0, test="categorical").graph
        == an.skeleton(codes, alpha, 0, test=p_value).graph
    )


@pytest.mark.parametrize("alpha", [1e-6, 0.05, 0.9])
def test_the_screen_of_incomplete_pairs_loses_none(alpha):
    rows, _ = dag_rows(110, 300, 2)
    rows[np.random.default_rng(0).random(rows.shape) < np.linspace(0, 0.93, 110)] = np.nan
    pairs = list(combinations(range(110), 2))
    p_values = an.partial_correlations(rows, pairs, missing="testwise").p_value
    expected = {pair for pair, p_value in zip(pairs, p_values, strict=True) if not p_value >= alpha}
    assert pairs_of(an.skeleton(rows, alpha, 0, missing="testwise").graph) == expected
