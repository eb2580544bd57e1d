"""Skewed columns, ordered levels, floors and ceilings."""

import numpy as np
import pytest

import ancestral as an
import spoiled as s
from preparations import errors, matrix, noise
from simulate import dag_rows, f1, network_rows, pairs_of

each = pytest.mark.parametrize


@pytest.mark.filterwarnings("ignore:Short or nearly")
@each("n", [5, 6, 8, 10, 12])
def test_the_few_orders_of_few_rows_make_no_edges(n):
    rows = np.random.default_rng(n).lognormal(size=(n, 2000))
    assert an.recover(rows).graph.edge_count <= 5
    assert not an.prepare(np.log(rows)).columns.treatment.str.contains("scores").any()
    assert an.prepare(rows, test="rank").effective_rows <= n - 1
    assert an.prepare(rows, test="rank", rows="independent").effective_rows == n


@pytest.mark.filterwarnings("ignore:Short or nearly", "ignore:Duplicate")
def test_ten_skewed_rows_still_show_strong_edges():
    normal = np.random.default_rng(7).standard_normal((10, 1000))
    normal[:, 1:600:2] = normal[:, :600:2] + 0.15 * normal[:, 1:600:2]
    found = an.recover(np.exp(normal))
    real = sum(a % 2 == 0 and b == a + 1 < 600 for a, _, b in found.graph.edges)
    assert real > 180 and 1 - real / found.graph.edge_count < found.estimated_fdr


@each(
    "ways",
    [
        [s.skewed],
        [s.items],
        [s.some_items],
        [s.gaps_at_random],
        [s.items, s.coded_gaps],
        [s.shares],
        [s.counts],
    ],
    ids=lambda ways: "+".join(way.__name__ for way in ways),
)
def test_the_graph_survives(ways):
    rows, truth = network_rows("random", 24, 3000, 3)
    assert f1(pairs_of(an.recover(s.spoil(rows, ways, 3)).graph), truth) > 0.9


@each("cuts", [(0.2,), (-1.0, -0.2, 0.5, 1.3)])
def test_ordered_levels_give_the_latent_correlations(cuts):
    rows = dag_rows(6, 60_000, 0)[0]
    answers = s.items(rows, np.random.default_rng(0), cuts)
    np.testing.assert_allclose(matrix(an.prepare(answers)), np.corrcoef(rows.T), atol=0.035)
    assert abs(np.corrcoef(answers.T) - np.corrcoef(rows.T)).max() > 0.045


def test_a_yes_or_no_cause_is_not_taken_for_a_cut():
    sex = np.arange(4000) % 2
    rows = np.column_stack([sex, noise(4000, 3) + 1.5 * sex[:, None]])
    assert pairs_of(an.upc(np.random.default_rng(0).permutation(rows)).graph) == {(0, 1), (0, 2), (0, 3)}


def test_skewed_causes_that_act_linearly_get_no_added_edges():
    chain = np.random.default_rng(0).exponential(size=(5000, 6)).cumsum(axis=1)
    assert pairs_of(an.recover(chain).graph) == {(j, j + 1) for j in range(5)}


def test_skewed_causes_stay_as_they_are_where_scores_would_bend_their_relations():
    rows = np.random.default_rng(0).exponential(size=(5000, 12))
    for j in range(1, 12):
        rows[:, j] += (-1) ** j * 0.8 * rows[:, j // 2]
    tree, found = {(j // 2, j) for j in range(1, 12)}, an.recover(rows)
    assert "normal scores" not in {*found.data.columns.treatment} and pairs_of(found.graph) == tree
    assert pairs_of(an.recover(rows, test="rank").graph) > tree


@each("side", [1, -1])
def test_a_floor_or_ceiling_makes_no_false_edges(side):
    rows, true = dag_rows(20, 3000, 0, degree=2)
    false, score = errors(side * np.maximum(rows / rows.std(axis=0), 0), true)
    assert false < 0.1 and score > 0.9


@each("first", range(3))
def test_a_knockout_in_each_column_does_not_make_the_plain_values_look_sparser(shared, first):
    rows = np.load(shared / "data" / "gold" / "rogers1000.npz")["X"][first:].astype(float)
    assert "All columns were replaced by normal scores." in an.prepare(rows).notes
