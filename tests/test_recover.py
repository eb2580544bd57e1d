"""`recover`: accuracy, noise, error rates and data that are not clean."""

import math
import warnings
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import ancestral as an
from designs import random_mag
from simulate import (
    FAMILIES,
    NOISE,
    dag_rows,
    f1,
    network_rows,
    pairs_of,
    precision,
    random_pairs,
    with_factors,
)


def score(rows, truth, **options):
    return f1(pairs_of(an.recover(rows, **options).graph), truth)


@pytest.mark.parametrize("family", FAMILIES)
def test_many_rows_give_the_true_graph(family):
    rows, truth = network_rows(family, 80, 20_000, 0)
    found = pairs_of(an.recover(rows).graph)
    assert truth <= found and f1(found, truth) > 0.985


def test_few_rows_beat_upc():
    cases = [network_rows(family, 300, 150, 1) for family in FAMILIES]
    upc = np.mean([f1(pairs_of(an.upc(rows, 0.001).graph), truth) for rows, truth in cases])
    assert np.mean([score(*case) for case in cases]) > upc + 0.05


def test_finds_the_edge_that_marginal_independence_hides():
    rows = np.random.default_rng(0).standard_normal((500, 40))
    rows[:, 2] += rows[:, 0] + rows[:, 1]
    assert (0, 1) not in pairs_of(an.upc(rows).graph)
    assert pairs_of(an.recover(rows, fdr=0.01).graph) == {(0, 1), (0, 2), (1, 2)}


@pytest.mark.parametrize("correlation", [0.9, 0.99, 0.999])
def test_a_strong_chain_has_no_shortcuts_and_is_no_factor(correlation):
    rows = np.random.default_rng(0).standard_normal((100, 100))
    for j in range(1, 100):
        rows[:, j] = correlation * rows[:, j - 1] + (1 - correlation**2) ** 0.5 * rows[:, j]
    assert pairs_of(an.recover(rows).graph) == {(j, j + 1) for j in range(99)}


@pytest.mark.parametrize("hubs", [1, 3])
def test_observed_hubs_are_no_factors(hubs):
    rows = np.random.default_rng(0).standard_normal((300, 2000 + hubs))
    rows[:, hubs:] += rows[:, np.arange(2000) % hubs]
    found = an.recover(rows)
    assert found.factors == 0
    assert f1(pairs_of(found.graph), {(j % hubs, j + hubs) for j in range(2000)}) > 0.99


def test_an_exact_matrix_gives_its_graph():
    rng = np.random.default_rng(0)
    pairs = random_pairs(60, 400, rng)
    matrix = precision(60, pairs, rng)
    found = an.recover(an.Covariance(np.linalg.inv(matrix), n=math.inf))
    assert pairs_of(found.graph) == pairs
    assert found.table().partial_correlation.tolist() == pytest.approx(
        [-matrix[pair] for pair in sorted(pairs)]
    )


def test_the_table_has_partial_correlations_and_scores_that_rank():
    rows, truth = network_rows("random", 30, 20_000, 0)
    inverse = np.linalg.inv(np.corrcoef(rows.T))
    table = an.recover(rows).table()
    expected = -inverse[table.source, table.target] / np.sqrt(
        inverse.diagonal()[table.source] * inverse.diagonal()[table.target]
    )
    assert table.partial_correlation.tolist() == pytest.approx(expected, abs=0.01)
    rows, truth = network_rows("random", 400, 100, 0)
    table = an.recover(rows).table().sort_values("score")
    real = [pair in truth for pair in zip(table.source, table.target, strict=True)]
    assert np.mean(real[len(real) // 2 :]) > np.mean(real[: len(real) // 2]) + 0.1


@pytest.mark.parametrize("kind", NOISE)
@pytest.mark.parametrize(("p", "repeats"), [(15, 200), (400, 4), (3000, 1)])
def test_noise_gives_next_to_no_edges(kind, p, repeats):
    rng = np.random.default_rng(p)
    with warnings.catch_warnings(action="ignore", category=an.DataWarning):
        edges = [len(an.recover(NOISE[kind](rng, (100, p))).graph.edges) for _ in range(repeats)]
    assert np.mean(edges) <= 0.01 * p


@pytest.mark.parametrize("rate", [0.05, 0.2])
@pytest.mark.parametrize(("p", "n"), [(300, 100), (60, 300)])
def test_the_false_discovery_rate_holds(rate, p, n):
    cases = [network_rows(family, p, n, seed) for family in FAMILIES for seed in (4, 5)]
    found = [(pairs_of(an.recover(rows, fdr=rate).graph), truth) for rows, truth in cases]
    assert rate / 4 < np.mean([len(edges - truth) / len(edges) for edges, truth in found]) <= rate


@pytest.mark.parametrize("n", [70, 600])
@pytest.mark.parametrize("strength", [0.5, 4])
def test_hidden_factors_are_removed(n, strength):
    rows, truth = network_rows("tree", 400, n, 0)
    assert an.recover(rows).factors == 0
    mixed = with_factors(rows, 3, 0, strength)
    found = an.recover(mixed)
    assert found.notes[0].startswith("3 common factors were removed")
    assert f1(pairs_of(found.graph), truth) > score(rows, truth) - 0.05 > score(mixed, truth, factors=0)


def test_weak_factors_behind_a_strong_one_are_removed():
    rows, truth = network_rows("tree", 400, 300, 0)
    rng = np.random.default_rng(0)
    mixed = rows + rng.standard_normal((300, 3)) @ rng.uniform(0.3, 1.5, (3, 400))
    assert score(mixed, truth) > score(rows, truth) - 0.05


def test_few_variables_have_no_factors():
    assert an.recover(with_factors(dag_rows(20, 500, 0)[0], 1, 0, 3)).factors == 0


def test_a_skewed_column_is_named():
    rows, truth = network_rows("tree", 30, 400, 0)
    rows[:, 3] = np.exp(2 * rows[:, 3])
    found = an.recover(rows)
    assert found.notes[0] == "Column 3 was replaced by normal scores."
    assert f1(pairs_of(found.graph), truth) > 0.95


@pytest.mark.parametrize("noise", [0.001, 0.005, 0.02, 0.1, 0.3])
@pytest.mark.parametrize("family", ["tree", "small world"])
def test_a_near_copy_leaves_the_edges_on_one_of_the_two(family, noise):
    rows, truth = network_rows(family, 40, 3000, 0)
    rng = np.random.default_rng(0)
    for v in range(0, 40, 4):
        copy = rows[:, v] + noise * rows[:, v].std() * rng.standard_normal(3000)
        with warnings.catch_warnings(action="ignore", category=an.DataWarning):
            graph = an.recover(np.column_stack([rows, copy])).graph
        assert {a + b - v for a, b in truth if v in (a, b)} <= graph.adjacent([v]) | graph.adjacent([40])


def test_a_covariance_gives_what_its_rows_give():
    rows, _ = network_rows("random", 400, 120, 0)
    assert an.recover(an.Covariance(np.cov(rows.T), n=120)).graph == an.recover(rows).graph


@pytest.mark.parametrize("n", [50, 300])
def test_near_copies_share_the_probability_of_an_edge(n):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((n, 60))
    hidden = rng.standard_normal(n)
    rows[:, :4] = hidden[:, None] + 0.01 * rows[:, :4]
    rows[:, 4] += hidden
    shares = an.recover(rows, fdr=0.9).table().query("source < 4 and target == 4").probability
    assert len(shares) > 1 and shares.max() < 0.9 and shares.sum() == pytest.approx(1, abs=0.35)


def test_fdr_only_moves_the_cut():
    rows, _ = network_rows("random", 150, 80, 0)
    strict, loose = (an.recover(rows, fdr=q).table().set_index(["source", "target"]) for q in (0.02, 0.3))
    assert 0 < len(strict) < len(loose)
    pd.testing.assert_frame_equal(strict, loose.loc[strict.index])


def test_names_and_threads_do_not_steer_the_sampler_and_the_seed_does():
    rows, _ = dag_rows(120, 60, 0)
    expected = an.recover(rows, threads=1).table()
    pd.testing.assert_frame_equal(an.recover(rows, threads=3).table(), expected)
    renamed = an.recover(rows[:, ::-1]).table()
    assert sorted(renamed.score) == pytest.approx(sorted(expected.score), rel=1e-4)
    assert sorted(an.recover(rows, seed=1).table().score) != pytest.approx(sorted(expected.score), rel=1e-4)


def test_a_dense_dag_has_honest_probabilities():
    rows, truth = dag_rows(150, 100, 0, degree=5)
    found = an.recover(rows)
    edges = pairs_of(found.graph)
    assert f1(edges, truth) > 0.5
    assert len(edges - truth) / len(edges) < 1.5 * found.estimated_fdr + 0.02


@pytest.mark.parametrize("causes", [30, 90])
def test_many_rows_miss_nothing_that_the_inverse_shows(causes):
    rows = np.random.default_rng(0).standard_normal((1500, causes + 1))
    rows[:, 0] += rows[:, 1:].sum(axis=1)
    table = an.recover(rows).table()
    assert len(table) == causes * (causes + 1) // 2
    assert table.partial_correlation.abs().min() > 0.35


def test_a_small_budget_says_where_it_stopped():
    rows, _ = dag_rows(150, 100, 0)
    short, whole = an.recover(rows, budget=1e-4), an.recover(rows, budget=math.inf)
    assert "Stopped after round 1" in short.notes[-1] and not whole.notes
    assert 0 < short.graph.edge_count < whole.graph.edge_count


def test_each_edge_has_a_regulator():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((150, 200))
    rows[:, 10:] += rows[:, np.arange(10, 200) % 10]
    rows[:, 198] += rows[:, 199]
    found = an.recover(rows, regulators=range(10))
    assert all(a < 10 for a, _ in pairs_of(found.graph)) and found.regulators == tuple(range(10))
    assert f1(pairs_of(found.graph), {(v % 10, v) for v in range(10, 200)}) > 0.97


def test_regulators_limit_an_exact_graph():
    graph = an.Graph("a -- b, b -- c, c -- d")
    for exact in an.Oracle(graph), an.Covariance(an.Model.random(graph, seed=0).covariance, n=math.inf):
        found = an.recover(exact, regulators="b")
        assert found.graph.edges == (("a", "--", "b"), ("b", "--", "c"))
        assert {*found.ranking(2).target} == {"a", "c"} and len(found.ranking()) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"regulators": []}, "regulators is empty"),
        ({"regulators": [1, "x"]}, "not among the variables, such as 'x'"),
        ({"regulators": [True, False]}, "must be labels"),
        ({"seed": 0.5}, "seed must be a whole number"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(an.DataError, match=message):
        an.recover(dag_rows(5, 50, 0)[0], **options)


@pytest.mark.parametrize("seed", range(8))
def test_an_oracle_gives_the_pairs_that_are_connected_given_all_others(seed):
    mag = random_mag(10, seed, degree=2)
    graph = an.Graph(mag.edges, mag.nodes, latent=[4], selected=[9] * (seed % 2))
    for oracle in an.Oracle(graph), an.Oracle(graph.to_pag()):
        pairs, everyone = combinations(oracle.names, 2), {*oracle.names}
        edges = [(a, "--", b) for a, b in pairs if not graph.m_separated(a, b, everyone - {a, b})]
        found = an.recover(oracle)
        assert (
            found.graph == an.concentration_graph(oracle) == an.Graph(edges, oracle.names, kind="undirected")
        )
        assert len(found.table()) == len(edges) and found.estimated_fdr == 0


@pytest.mark.parametrize("learn", [an.recover, an.concentration_graph])
def test_a_singular_exact_matrix_names_its_dependent_variables(learn):
    mixing = np.eye(150)[:, :149]
    mixing[149, [3, 100]] = 1
    with pytest.raises(an.DataError, match="3, 100, 149 are linearly dependent"):
        learn(an.Covariance(mixing @ mixing.T, n=math.inf))
