"""The default search, which samples DAGs with hidden variables."""

import math
import pickle
from collections import Counter
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

import ancestral as an
from designs import hidden_dag


def sample_of(text, n, seed=0, latent=()):
    """Rows of the observed variables, and their true PAG."""
    rows = an.Model.random(an.Graph(text), seed).sample(n, seed)
    return rows.drop(columns=[*latent]), an.Graph(text, latent=latent).to_pag()


@pytest.fixture(scope="module")
def doubtful():
    rows = hidden_dag(12, 2, 3, 300, 3, confounders=2)[0]
    return rows, an.search(rows)


def test_finds_a_hidden_variable_with_several_children():
    text = "h -> a, h -> b, h -> c, h -> d, w -> a, x -> b, y -> c, z -> d"
    rows, truth = sample_of(text, 1000, latent=["h"])
    assert sum(edge == "<->" for _, edge, _ in truth.edges) == 6
    assert an.search(rows).graph == truth


def test_finds_a_hidden_variable_with_many_parents():
    """No DAG near the one without it has part of its gain, so it must be put in whole."""
    text = ", ".join([*(f"{v} -> h" for v in "pqrstu"), *(f"h -> {v}, {v}0 -> {v}" for v in "abc")])
    rows, truth = sample_of(text, 3000, latent=["h"])
    assert an.search(rows).graph == truth


def test_the_summary_names_the_best_and_the_least_supported_edges(doubtful):
    _, found = doubtful
    table, summary = found.table(), found.summary()
    weakest = table.loc[table.support.idxmin()]
    assert f"({weakest.support:.2f})" in summary.split("Least supported: ")[1].split(", ")[0]
    assert f"whatever their marks: {(table.adjacency >= 0.9).sum()}" in summary
    assert "Best supported: a o-o b (1.00)" in an.search(sample_of("a -> b", 500)[0]).summary()


def test_one_common_factor_joins_all_its_items():
    rng = np.random.default_rng(0)
    found = an.search(rng.standard_normal((500, 1)) + rng.standard_normal((500, 12)), effort=0.3)
    assert Counter(edge for _, edge, _ in found.graph.edges) == {"o-o": 66}


def test_noise_has_no_edges():
    assert an.search(np.random.default_rng(0).standard_normal((500, 20))).graph.edges == ()


def test_support_and_weights_are_shares_of_the_draws(doubtful):
    _, found = doubtful
    assert found.graph.is_pag() and all(mag.is_mag() for mag, _ in found.draws)
    classes, edges, pairs = Counter(), Counter(), Counter()
    for mag, weight in found.draws:
        pag = an.Graph(mag.to_pag().edges, found.graph.nodes, kind="pag")
        classes[pag] += weight
        edges.update(dict.fromkeys(pag.edges, weight))
        pairs.update({frozenset([a, b]): weight for a, _, b in pag.edges})
    support = found.table().support
    assert support.tolist() == pytest.approx([edges[edge] for edge in found.graph.edges])
    joined = [pairs[frozenset([a, b])] for a, _, b in found.graph.edges]
    assert found.table().adjacency.tolist() == pytest.approx(joined)
    assert support.min() < 0.8 and support.max() > 0.9
    assert {m.graph: m.weight for m in found.models if m.weight} == pytest.approx(dict(classes))
    assert found.models[0].graph == found.graph == found.fit.graph.to_pag()
    assert sum(classes.values()) == pytest.approx(1)


def test_shared_features_have_their_share_of_the_draws(doubtful):
    _, found = doubtful
    marks = np.array([model.graph.to_matrix("pcalg") for model in found.models])
    weights = np.array([model.weight for model in found.models])
    joined, arrows, tails = (np.tensordot(weights, has, 1) for has in (marks > 0, marks == 2, marks == 3))
    least = 0.803
    expected = (joined > least) * np.select([arrows > least, tails > least], [2, 3], 1)
    shared = found.shared(support=least)
    np.testing.assert_array_equal(shared.graph.to_matrix("pcalg"), expected)
    uncertain = np.argwhere(np.triu((joined < least) & (joined > 1 - least)))
    assert [*map(list, shared.uncertain)] == uncertain.tolist()


def test_another_seed_reverses_no_shared_mark(doubtful):
    rows, found = doubtful
    first, second = (
        np.array(each.shared().graph.to_matrix("pcalg")) for each in (found, an.search(rows, seed=1))
    )
    definite = (first > 1) & (second > 1)
    assert definite.any() and (first == second)[definite].all()


def test_the_share_of_a_doubtful_edge_follows_the_evidence():
    def share(r):
        matrix = np.eye(4)
        matrix[0, 1] = matrix[1, 0] = r
        found = an.search(an.Covariance(matrix, n=400))
        return sum(weight for mag, weight in found.draws if 1 in mag.adjacent(0))

    none, weak, strong = map(share, (0, 0.15, 0.27))
    assert none < 0.2 < weak < 0.9 < 0.99 < strong


def test_partial_correlations_are_given_the_other_parents():
    rows, _ = sample_of("a -> c, b -> c, c -> d", 2000)
    table = an.search(rows).table()
    expected = [an.partial_correlation(rows, *test).r for test in [("a", "c", "b"), ("b", "c", "a"), "cd"]]
    assert table.sort_values("source").partial_correlation.tolist() == pytest.approx(expected)


@pytest.mark.parametrize(("seed", "hidden"), [*product(range(4), [True, False])])
def test_every_draw_obeys_knowledge_that_the_data_contradict(seed, hidden):
    rows = hidden_dag(12, 3, 4, 500, seed, confounders=2)[0]
    v = np.random.default_rng(seed).permutation(12).tolist()
    apart = [*combinations(v[6:10], 2)]
    knowledge = an.Knowledge(
        tiers=[v[2:4], v[4:6]],
        not_causes=[(v[10], v[11])],
        causes=[(v[2], v[6])],
        not_adjacent=apart,
        adjacent=[(v[0], v[11]), (v[3], v[10])],
        exogenous=v[:2],
    )
    found = an.search(rows, knowledge, hidden=hidden, effort=0.3)
    assert "Consensus" in found.summary() and "The knowledge bound the search" in found.summary()
    for mag in {found.fit.graph, *(mag for mag, _ in found.draws)}:
        assert mag.is_mag() and (hidden or all(edge == "->" for _, edge, _ in mag.edges))
        assert not {*v[4:6]} & mag.ancestors(v[2:4]) and v[10] not in mag.ancestors(v[11])
        assert v[2] in mag.ancestors(v[6])
        assert not any(a in mag.adjacent(b) for a, b in apart)
        assert v[11] in mag.adjacent(v[0]) and v[10] in mag.adjacent(v[3])
        assert all(mag.adjacent(a) == mag.children(a) for a in v[:2])


def test_new_kinds_of_knowledge_set_marks():
    rows, _ = sample_of("arm -> dose, dose -> pain", 1000)
    found = an.search(rows, an.Knowledge(exogenous="arm"))
    assert found.graph == an.Graph("arm -> dose, dose -> pain", kind="pag")
    assert not any("knowledge" in note for note in found.notes)
    neither = an.Knowledge(not_causes=[("arm", "pain"), ("pain", "arm")], adjacent=[("arm", "pain")])
    assert ("arm", "<->", "pain") in an.search(rows, neither).graph.edges


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        ({"exogenous": "b", "causes": [("a", "b")]}, "'b' is exogenous"),
        ({"exogenous": ["a", "b"], "adjacent": [("a", "b")]}, "allows no edge"),
        ({"exogenous": "b", "tiers": ["a", "b"], "adjacent": [("a", "b")]}, "allows no edge"),
        ({"not_adjacent": [("b", "a")], "adjacent": [("a", "b")]}, "allows no edge"),
    ],
)
def test_contradictory_knowledge_is_refused(statements, message):
    with pytest.raises(an.GraphError, match=message):
        an.Knowledge(**statements)


@pytest.mark.parametrize("seed", range(4))
def test_a_known_cause_that_the_data_do_not_show_is_direct_and_named(seed):
    rows, _ = sample_of("dose -> level, level -> pain", 2000, seed)
    rows["weather"] = np.random.default_rng(seed + 50).standard_normal(2000)
    found = an.search(rows, an.Knowledge(causes=[("weather", "pain")]))
    assert found.graph.adjacent("weather") == {"pain"}
    assert any("little sign of weather -> pain" in note for note in found.notes)


def test_a_known_cause_may_act_through_others():
    rows, _ = sample_of("dose -> level, level -> pain", 2000)
    found = an.search(rows, an.Knowledge(causes=[("dose", "pain")]))
    assert found.graph == an.Graph("dose -> level, level -> pain", kind="pag")


def test_knowledge_about_a_copy_holds_for_its_original():
    rows, _ = sample_of("a -> b", 300)
    with pytest.warns(an.DataWarning):
        found = an.search(rows.assign(z=rows.a), an.Knowledge(exogenous="z"))
    assert {("a", "->", "b"), ("z", "->", "b")} <= {*found.graph.edges}


@pytest.mark.parametrize("penalty", [None, 2])
def test_without_hidden_variables_the_result_is_a_cpdag(penalty):
    text = "e -> a, a -> c, b -> c, c -> d, e -> f"
    rows, _ = sample_of(text, 2000)
    found = an.search(rows, hidden=False, penalty=penalty)
    assert found.graph == an.Graph(text).to_cpdag() and found.shared().graph.kind == "cpdag"
    informed = an.search(rows, an.Knowledge(tiers=["a", "e"]), hidden=False, penalty=penalty)
    assert {("a", "->", "e"), ("e", "->", "f")} <= {*informed.graph.edges}


def test_selection_is_found_beside_a_hidden_variable():
    text = "a -- b, b -- c, c -- d, d -- a, a -> x, x <-> y, z -> y"
    rows, truth = sample_of(text, 20000)
    found = an.search(rows)
    assert found.graph == truth and "Consensus" in found.summary()


def test_the_summary_says_when_the_data_reject_the_model():
    rows, _ = sample_of("a -> b, b -> c", 500)
    assert "reject" not in an.search(rows).summary()
    apart = an.Knowledge(not_adjacent=[("a", "b")])
    assert "The data reject this model" in an.search(rows, apart).summary()
    wide = an.search(np.random.default_rng(0).standard_normal((100, 60)), effort=0.1)
    assert wide.fit.p_value < 1e-6 and "reject" not in wide.summary()


@pytest.mark.parametrize("penalty", [None, 1])
def test_the_budget_binds_on_dense_data_and_can_be_lifted(penalty):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.standard_normal((2000, 10)) @ rng.standard_normal((10, 10)))
    short = an.search(rows, penalty=penalty, budget=0.001, effort=0.2)
    assert short.graph.is_pag() and "Stopped at the budget of work" in short.summary()
    assert "budget" not in an.search(rows, penalty=penalty, budget=math.inf, effort=0.2).summary()


@pytest.fixture(scope="module")
def clinics():
    rng = np.random.default_rng(0)
    clinic = rng.integers(3, size=900)
    x, y = np.array([1, -2, 1])[clinic] + rng.standard_normal((2, 900))
    z, other = x + rng.standard_normal(900), rng.standard_normal(900)
    return pd.DataFrame(
        {"y": y, "x": x, "place": np.array(["north", "south", "west"])[clinic], "z": z, "a": other}
    )


@pytest.mark.parametrize("hidden", [True, False])
def test_a_nominal_variable_is_an_exogenous_cause_that_orients_edges(clinics, hidden):
    found = an.search(clinics, hidden=hidden)
    assert {*found.graph.edges} == {("place", "->", "x"), ("place", "->", "y"), ("x", "->", "z")}
    table = found.table()
    assert (
        (table.support > 0.6).all() and (table.score > 100).all() and (table.partial_correlation > 0.5).all()
    )
    assert found.data.nominal == ("place",) and all("place" in mag.nodes for mag, _ in found.draws)
    assert found.effect("x", "z").estimate == pytest.approx(1, abs=0.1)
    assert math.isfinite(pickle.loads(pickle.dumps(found)).models[1].bic)


@pytest.mark.parametrize("penalty", [None, 1])
def test_knowledge_holds_for_a_nominal_variable(clinics, penalty):
    known = an.Knowledge(not_causes=[("place", "y")], adjacent=[("a", "place")])
    found = an.search(clinics, known, penalty=penalty)
    assert "a" in found.graph.children("place") and "place" not in found.graph.ancestors("y")
    with pytest.raises(an.GraphError, match="takes the nominal 'place' as exogenous"):
        an.search(clinics, an.Knowledge(causes=[("x", "place")]))


@pytest.mark.parametrize("seed", range(1, 4))
def test_a_confounded_pair_is_found_among_four_variables(seed):
    rows, truth = sample_of("a -> x, x <-> y, b -> y", 5000, seed)
    assert an.search(rows).graph == truth


def test_the_graph_keeps_one_of_several_edges_that_stand_in_for_each_other():
    """A DAG needs a chord across a cycle, and no chord is in most draws."""
    rows, _ = sample_of("a -- b, b -- c, c -- d, d -- e, e -- a", 5000, 1)
    assert an.search(rows, hidden=False).bic < an.search(rows, hidden=False, penalty=1).bic + 15
