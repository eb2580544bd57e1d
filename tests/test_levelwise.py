"""`skeleton` and `upc` against their definitions, the baseline and pcalg."""

import math
import pickle
from itertools import combinations
from statistics import NormalDist

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ancestral as an
from baseline import recovery as baseline
from simulate import dag_rows, pairs_of, precision, with_factors
from tables import assert_same_table

seeds = st.integers(0, 2**32)
AS_THEY_ARE = {"test": "pearson", "rows": "independent", "factors": 0}
alphas = st.sampled_from([0.001, 0.05, 0.3])


def exact(p, pairs, seed=0):
    return an.Covariance(np.linalg.inv(precision(p, pairs, np.random.default_rng(seed))), n=math.inf)


def fisher_z(rows, alpha):
    return baseline.fisher_z(np.corrcoef(rows.T).tolist(), len(rows), alpha)


def assert_upc_equals_the_baseline(rows, alpha):
    found, expected = an.upc(rows, alpha, **AS_THEY_ARE), baseline.upc(rows.shape[1], fisher_z(rows, alpha))
    assert [pairs_of(found.levels[k]) for k in range(len(expected))] == expected
    assert pairs_of(found.graph) == expected[-1]
    return found


@pytest.mark.parametrize("name", ["isoprenoid", "riboflavin", "stock_returns"])
def test_skeleton_has_pcalgs_edges(shared, name):
    found = an.skeleton(pd.read_csv(shared / "data" / f"{name}.csv")).graph
    expected = pd.read_csv(shared / "answers" / f"{name}_skeleton.csv").to_numpy()
    assert {frozenset((a, b)) for a, _, b in found.edges} == set(map(frozenset, expected))
    assert found.kind == "skeleton"


@given(seeds, st.integers(2, 13), st.sampled_from([6, 12, 60, 2000]), alphas)
def test_skeleton_equals_the_baseline(seed, p, n, alpha):
    rows = with_factors(dag_rows(p, n, seed, degree=4)[0], 1, seed)
    assert pairs_of(an.skeleton(rows, alpha).graph) == baseline.skeleton(p, fisher_z(rows, alpha))


@given(seeds, st.integers(2, 13), st.sampled_from([20, 60, 2000]), alphas)
def test_upc_equals_the_baseline_at_every_order(seed, p, n, alpha):
    rows, _ = dag_rows(p, n, seed, degree=4)
    assert_upc_equals_the_baseline(rows, alpha)


@given(seeds, st.integers(2, 8))
def test_exhaustive_levels_are_the_k_graphs(seed, p):
    rows, _ = dag_rows(p, 80, seed)
    levels = an.upc(rows, 0.05, exhaustive=True, **AS_THEY_ARE).levels
    assert [pairs_of(g) for g in levels] == [
        baseline.k_graph(p, fisher_z(rows, 0.05), k) for k in range(p - 1)
    ]


def first_order_by_numpy(rows, alpha, common_only):
    """Each edge of G_1 with its smallest first-order partial correlation."""
    r, n = np.corrcoef(rows.T), len(rows)
    z = -NormalDist().inv_cdf(alpha / 2)
    joined = (abs(r) > np.tanh(z / (n - 3) ** 0.5)) & ~np.eye(len(r), dtype=bool)
    kept = {}
    for x in range(len(r)):
        with np.errstate(all="ignore"):
            partial = abs(r[x][:, None] - r[x] * r) / np.sqrt((1 - r[x] ** 2) * (1 - r**2))
        usable = (joined[x] & joined if common_only else joined[x] | joined) & ~np.eye(len(r), dtype=bool)
        usable[:, x] = False
        least = np.where(usable, partial, 2).min(axis=1)
        kept |= {(x, y): least[y] for y in range(x + 1, len(r)) if joined[x, y]}
    return {pair: least for pair, least in kept.items() if least > np.tanh(z / (n - 4) ** 0.5)}


@pytest.mark.parametrize("method", [an.skeleton, an.upc])
@pytest.mark.parametrize(("n", "strength"), [(50, 0), (50, 2), (50, 300), (400, 1)])
def test_low_precision_screens_decide_as_float64(method, n, strength):
    rows = with_factors(dag_rows(340, n, 1)[0], 2, 1, strength)
    expected = first_order_by_numpy(rows, 0.02, common_only=method is an.upc)
    table = method(rows, 0.02, max_order=1, **AS_THEY_ARE).table()
    assert set(zip(table.source, table.target, strict=True)) == expected.keys()
    marginal = np.corrcoef(rows.T)
    weakest = [min(abs(marginal[pair]), least) for pair, least in expected.items()]
    assert abs(table.partial_correlation).tolist() == pytest.approx(weakest, rel=0.02)


@pytest.mark.parametrize("factors", [0, 3])
@pytest.mark.parametrize("side", [-1, 1])
def test_a_correlation_within_float32_error_of_the_threshold(factors, side):
    rows = with_factors(dag_rows(400, 100, 2)[0], 1, 2, factors)
    pair = min(
        combinations(range(30), 2), key=lambda pair: abs(an.partial_correlation(rows, *pair).p_value - 0.01)
    )
    alpha = an.partial_correlation(rows, *pair).p_value * (1 + side * 1e-9)
    assert (pair in pairs_of(an.skeleton(rows, alpha, max_order=0).graph)) == (side > 0)


def test_upc_finds_every_graph_on_up_to_seven_vertices():
    for seed, graph in enumerate(nx.graph_atlas_g()[1:]):
        pairs = {tuple(sorted(edge)) for edge in graph.edges}
        assert pairs_of(an.upc(exact(len(graph), pairs, seed)).graph) == pairs


def test_upc_where_a_small_separator_is_not_made_of_neighbors():
    pairs = set()
    for first in range(2, 26, 6):
        a, a2, s, t, b, b2 = range(first, first + 6)
        pairs |= {(0, a), (0, a2), (a, s), (a2, s), (s, t), (t, b), (t, b2), (1, b), (1, b2)}
    found = an.upc(exact(26, pairs))
    assert pairs_of(found.graph) == pairs
    assert len(found.separator(0, 1)) == 8


def test_the_t_set_rule_spares_tests_and_changes_nothing_on_a_dag():
    weights = np.zeros((12, 12))
    rng = np.random.default_rng(3)
    for a, b in combinations(range(12), 2):
        weights[b, a] = rng.uniform(0.4, 0.9) * (rng.random() < 0.25)
    total = np.linalg.inv(np.eye(12) - weights)
    data = an.Covariance(total @ total.T, n=math.inf)
    with_rule, without = an.upc(data), an.upc(data, test=an.partial_correlation)
    assert with_rule.graph == without.graph
    assert with_rule.tests[1] < without.tests[1]


def test_k_graphs_need_not_be_nested():
    matrix = [[4, -1, -1, -1], [-1, 2, 0, 0], [-1, 0, 2, 0], [-1, 0, 0, 2]]
    levels = an.upc(an.Covariance(matrix, n=math.inf), exhaustive=True).levels
    assert (1, 2) not in pairs_of(levels[0])
    assert (1, 2) in pairs_of(levels[2])


def test_a_bridge_is_never_tested():
    found = an.upc(an.Covariance([[1, 0.5, 0], [0.5, 1, 0.5], [0, 0.5, 1]], n=math.inf))
    assert found.tests == (3,)
    assert found.levels[5] == found.graph


def test_upc_takes_no_subsets_of_a_hubs_neighbors():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((4000, 61))
    rows[:, 2:] += 0.6 * rows[:, 1:-1]
    rows[:, 1:] += rows[:, :1]
    found = assert_upc_equals_the_baseline(rows, 0.01)
    assert len(found.graph.adjacent(0)) > baseline.CROWDED


@pytest.mark.parametrize("method", [an.skeleton, an.upc])
def test_separators_separate_and_p_values_are_the_largest(method):
    rows = with_factors(dag_rows(12, 300, 4)[0], 1, 4)
    met = {}

    def spy(x, y, given):
        p_value = an.partial_correlation(rows, x, y, given).p_value
        met[x, y] = max(met.get((x, y), 0), p_value)
        return p_value

    found = method(rows, 0.05, **AS_THEY_ARE)
    for x, y in combinations(range(12), 2):
        separator = found.separator(x, y)
        assert (separator is None) == ((x, y) in pairs_of(found.graph))
        assert separator is None or an.partial_correlation(rows, x, y, separator).p_value >= 0.05
    if method is an.skeleton:
        assert method(rows, 0.05, test=spy).graph == found.graph
        assert found.table().p_value.tolist() == pytest.approx([met[a, b] for a, _, b in found.graph.edges])


def test_tests_are_counted():
    full = exact(7, set(combinations(range(7), 2)))
    assert an.upc(full, exhaustive=True).tests == tuple(21 * math.comb(5, k) for k in range(6))


def test_an_oracle_gives_the_mags_adjacencies():
    dag = an.Graph("a -> b, l -> b, l -> c, c -> d, d -> s, e -> s", latent="l", selected="s")
    found = an.skeleton(an.Oracle(dag)).graph
    assert pairs_of(found) == pairs_of(dag.to_mag())
    assert found.nodes == ("a", "b", "c", "d", "e")


def test_upc_ends_where_chance_neighbors_leave_no_set_to_test():
    found = an.upc(np.random.default_rng(0).standard_normal((60, 5000)))
    assert len(found.levels) < 12
    assert_upc_equals_the_baseline(dag_rows(80, 100, 0)[0], 0.05)


def test_limits_on_the_order_are_noted():
    rows = with_factors(dag_rows(12, 500, 0)[0], 2, 0)
    found = an.skeleton(rows, max_order=1)
    assert found.notes == ("Tests stopped after order 1, at max_order.",)
    with pytest.raises(IndexError, match="order 2 was not run"):
        found.levels[2]
    assert "lack of rows" in an.skeleton(rows[:4], alpha=0.99).notes[0]
    with pytest.raises(an.DataError, match="max_order=3"):
        an.upc(dag_rows(200, 50, 0)[0], exhaustive=True)


def test_a_result_survives_pickling():
    found = an.upc(dag_rows(15, 300, 0)[0])
    again = pickle.loads(pickle.dumps(found))
    assert list(again.levels) == list(found.levels)
    assert all(again.separator(*pair) == found.separator(*pair) for pair in combinations(range(15), 2))
    assert_same_table(again.table(), found.table())
    assert again.summary().startswith("300 observations of 15 variables")


def test_upc_stops_at_the_budget_and_skeleton_names_the_order_that_fits():
    dense = an.Covariance(np.eye(40) + 1, n=10**6)
    found = an.upc(dense, budget=0.001, factors=0)
    assert len(found.levels) == 4
    assert "after order 3, at the budget" in found.notes[-1]
    assert len(an.upc(dense, budget=0.01, factors=0).levels) == 5
    with pytest.raises(an.DataError, match=r"order 4 may take 1\.2e\+08 tests.*max_order=3"):
        an.skeleton(dense, budget=0.002)
    assert an.skeleton(dense, max_order=3, budget=0.002).tests[3] == 2 * 780 * math.comb(38, 3)
    assert an.skeleton(dense, max_order=4, budget=math.inf).notes[-1].endswith("at max_order.")


def test_an_order_that_passes_the_budget_midway_is_dropped_on_any_number_of_threads():
    rows = with_factors(dag_rows(30, 2000, 0)[0], 1, 0)
    for budget in np.geomspace(1e-6, 1e-3, 12):
        one, three = (an.upc(rows, budget=budget, factors=0, threads=threads) for threads in (1, 3))
        assert one.tests == three.tests
        assert one.graph == three.graph == an.upc(rows, max_order=len(one.tests) - 1, factors=0).graph


def test_a_slow_test_gets_fewer_runs():
    found = an.upc(np.eye(12), test=lambda x, y, given: 0.0, budget=0.005)
    assert "at the budget" in found.notes[-1]
    assert sum(found.tests) < 6000
