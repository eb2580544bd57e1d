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
def test_a_nominal_variable_orients_edges_if_it_is_known_to_be_exogenous(clinics, hidden):
    assert {edge for _, edge, _ in an.search(clinics, hidden=hidden).graph.edges} == {
        "o-o" if hidden else "--"
    }
    found = an.search(clinics, an.Knowledge(exogenous="place"), hidden=hidden)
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
    assert "a" in found.graph.adjacent("place") and "place" not in found.graph.possible_ancestors("y")
    assert "place" in an.search(
        clinics, an.Knowledge(causes=[("x", "place")]), penalty=penalty
    ).graph.children("x")


def choices(rng, *utilities):
    """The option of the greatest utility, which has no order."""
    noisy = np.array(np.broadcast_arrays(*utilities))
    return (noisy + rng.gumbel(size=noisy.shape)).argmax(axis=0)


@pytest.mark.parametrize("penalty", [None, 1])
def test_a_category_may_have_causes(penalty):
    rng = np.random.default_rng(1)
    fare, rain, noise = rng.standard_normal((3, 3000))
    mode = choices(rng, 0, 1.5 * fare, 1.5 * rain)
    rows = pd.DataFrame({"fare": fare, "rain": rain, "mode": np.array([*"pqr"])[mode]})
    found = an.search(rows.assign(time=np.array([0, 1, -1])[mode] + noise), penalty=penalty)
    assert found.graph == an.Graph("fare o-> mode, rain o-> mode, mode -> time")
    # Adjusting for the mode joins its causes, and the fit allows for that.
    assert found.fit.p_value > 0.01 and an.fit(found).deviance == pytest.approx(found.fit.deviance)


def test_a_category_may_be_confounded():
    rng = np.random.default_rng(2)
    a, b, h, noise = rng.standard_normal((4, 5000))
    kind = np.array([*"pqr"])[choices(rng, 0, a + h, 2 * (a + h))]
    found = an.search(pd.DataFrame({"a": a, "b": b, "kind": kind, "y": b + h + noise}))
    assert found.graph == an.Graph("a o-> kind, kind <-> y, b o-> y")


def test_only_categories_and_one_within_another():
    rng = np.random.default_rng(3)
    town, job = rng.integers(6, size=2000), rng.integers(3, size=2000)
    vote = choices(rng, 0, 2.0 * (town == 1) - (job == 0), 2.0 * (job == 1) - (town == 2))
    rows = pd.DataFrame({"town": town, "county": town // 2, "job": job, "vote": vote}).astype(str)
    found = an.search(rows)
    assert {("town", "o->", "vote"), ("job", "o->", "vote")} <= {*found.graph.edges}
    assert found.graph.adjacent("county") == {"town"} and "There is no fit" in found.summary()
    with pytest.raises(an.DataError, match="all of these are nominal"):
        _ = found.bic


def test_a_hidden_variable_is_listed_and_drawn_in_place_of_its_clique():
    rows, _ = sample_of(", ".join([*(f"h -> {v}" for v in "abcdef"), "a -> z"]), 2000, latent=["h"])
    found = an.search(rows)
    likely = found.hidden.query("support > 0.5")
    assert [sorted(children) for children in likely.children] == [[*"abcdef"]]
    table = found.table()
    is_link = (table.source == "z") | (table.target == "z")
    assert (table.direct[is_link] > 0.7).all() and (table.direct[~is_link] < 0.3).all()
    assert "A hidden variable acts on" in found.summary() and "no direct link: 15" in found.summary()
    assert sum(text.get_text() == "hidden 1" for text in found.plot().texts) == 1
    (lines,) = (part for part in found.plot().collections if part.get_gid() == "edges")
    assert len(lines.get_segments()) == 7


def test_nothing_hidden_is_listed_for_a_dag():
    found = an.search(sample_of("a -> c, b -> c, c -> d, d -> e", 2000)[0])
    assert (found.hidden.support < 0.5).all() and (found.table().direct > 0.7).all()
    assert found.discount == 1 and found.targets.empty and "hidden variable acts" not in found.summary()


def sure_edges(result):
    return int((result.table().support >= 0.9).sum())


def test_a_model_that_the_data_reject_is_tempered():
    """Every pair depends a little, which no sparse graph can fit."""
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((2000, 25)) @ (np.eye(25) + 0.035 * rng.standard_normal((25, 25)))
    found = an.search(rows, hidden=False, factors=0)
    assert found.discount > 1.5 and "tempered" in found.summary()
    assert (found.table().adjacency >= 0.9).sum() < an.search(
        rows, hidden=False, penalty=1
    ).graph.edge_count / 2


def test_a_run_that_is_cut_short_is_less_sure():
    rows = hidden_dag(30, 4, 4, 1000, 0)[0]
    whole, short = an.search(rows), an.search(rows, budget=0.001)
    assert whole.discount == 1 < short.discount and sure_edges(short) < 0.7 * sure_edges(whole)


def test_shared_features_are_those_of_the_answer_too():
    found = an.search(hidden_dag(30, 4, 3, 200, 0)[0], effort=0.3)
    assert found.models[0].distance > 0 and found.models[0] in found.shared(within=0).models


def test_a_confounder_is_not_taken_for_one_more_edge():
    samples = (sample_of("a -> x, x <-> y, b -> y, y -> z", 1000, seed) for seed in range(300, 330))
    assert sum(an.search(rows).graph == truth for rows, truth in samples) >= 24


@pytest.mark.parametrize("seed", range(1, 4))
def test_a_confounded_pair_is_found_among_four_variables(seed):
    rows, truth = sample_of("a -> x, x <-> y, b -> y", 5000, seed)
    assert an.search(rows).graph == truth


def test_the_graph_keeps_one_of_several_edges_that_stand_in_for_each_other():
    """A DAG needs a chord across a cycle, and no chord is in most draws."""
    rows, _ = sample_of("a -- b, b -- c, c -- d, d -- e, e -- a", 5000, 1)
    assert an.search(rows, hidden=False).bic < an.search(rows, hidden=False, penalty=1).bic + 15
