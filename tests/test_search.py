import functools
import math
import pickle
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

import ancestral as an
from designs import covariance_of, hidden_dag, random_mag

MOTH = an.datasets.moth()


@functools.cache
def classes(p):
    """One MAG of every equivalence class on p vertices, undirected edges included."""
    pairs, found = [*combinations(range(p), 2)], {}
    marks = np.array([(0, 1), (1, 0), (1, 1), (0, 0)], dtype=np.uint8)
    for count in range(len(pairs) + 1):
        for joined in combinations(pairs, count):
            a, b = np.array(joined, dtype=np.int64).reshape(-1, 2).T
            # The complete skeleton has one class, and so needs one choice of marks.
            for choice in product(range(4 if count < len(pairs) else 1), repeat=count):
                graph = an.Graph._from_arrays(range(p), a, b, *marks[list(choice)].T, "mag")
                if graph.is_mag():
                    found.setdefault(graph.to_pag(), graph)
    return found


def small_data(p, seed):
    """From a random MAG, a DAG with hidden vertices, or no sparse model at all."""
    rng, n = np.random.default_rng(seed), [30, 200, 2000][seed // 3 % 3]
    if seed % 3 == 0:
        graph = random_mag(p, seed, degree=2.2, bidirected=0.6, undirected=seed % 2)
        return covariance_of(an.Model.random(graph, seed).sample(n, seed))
    if seed % 3 == 1:
        return covariance_of(hidden_dag(p, 2, 2.5, n, seed, confounders=1)[0])
    return covariance_of(rng.standard_normal((n, p)) @ (np.eye(p) + rng.standard_normal((p, p)) * 3 / n**0.5))


@pytest.mark.parametrize(("p", "seed"), [*product([2, 3], range(3)), *product([4], range(27))])
def test_lists_the_classes_that_enumeration_finds(p, seed):
    data = small_data(p, seed)
    scores = sorted(an.fit(mag, data).bic for mag in classes(p).values())
    found = an.search(data, penalty=1)
    expected = [score for score in scores[:5] if score < scores[0] + 6]
    assert [model.bic for model in found.models[: len(expected)]] == pytest.approx(expected, abs=1e-5)
    assert found.bic == pytest.approx(scores[0], abs=1e-5)


@pytest.mark.parametrize("seed", [0, 20, 30, 40, 60])
def test_finds_the_optimum_on_five_variables(seed):
    """Every skeleton that could win is tried with all marks."""
    data, marks = small_data(5, seed), np.array([(0, 1), (1, 0), (1, 1), (0, 0)], dtype=np.uint8)
    found, pairs = an.search(data, penalty=1), [*combinations(range(5), 2)]
    # Some set separates each pair without an edge, and that independence alone costs this much deviance.
    least = {}
    for pair in pairs:
        sets = [given for size in range(4) for given in combinations({*range(5)} - {*pair}, size)]
        least[pair] = min(
            -data.n * math.log1p(-(an.partial_correlation(data, *pair, given).r ** 2)) for given in sets
        )
    best = found.fit.deviance + math.log(data.n) * len(found.graph.edges)
    for joined in (some for count in range(10) for some in combinations(pairs, count)):
        price = math.log(data.n) * len(joined)
        if price + max(least[pair] for pair in pairs if pair not in joined) < best:
            a, b = np.array(joined, dtype=np.int64).reshape(-1, 2).T
            ends = (marks[list(choice)].T for choice in product(range(4), repeat=len(joined)))
            graphs = (an.Graph._from_arrays(range(5), a, b, *at, "mag") for at in ends)
            for mag in filter(an.Graph.is_mag, graphs):
                assert an.fit(mag, data).deviance + price > best - 1e-5


def test_every_seed_finds_a_well_hidden_optimum():
    data = small_data(5, 209)
    assert len({an.search(data, seed=seed, penalty=1).graph for seed in range(8)}) == 1


def test_the_best_four_moth_models():
    found = an.search(MOTH, penalty=1)
    scores = [model.deviance + math.log(72) * model.dimension for model in found.models[:4]]
    assert scores == pytest.approx([57.682, 57.855, 57.902, 57.942], abs=5e-4)
    paper = "max o-> min, cloud o-> min, min -> wind, rain o-o cloud, cloud o-> moth, wind <-> moth"
    assert found.models[3].graph == an.Graph(paper)
    assert found.graph == found.models[0].graph


@pytest.mark.parametrize("penalty", [2, 1])
def test_models_are_distinct_legal_and_exactly_scored(penalty):
    rows, _ = hidden_dag(25, 5, 3.5, 500, 0, confounders=5)
    found = an.search(rows, penalty=penalty)
    assert len({model.graph for model in found.models}) == len(found.models) > 10
    assert sum(model.weight for model in found.models) == pytest.approx(1)

    def score(model):
        return model.bic + (found.penalty - 1) * math.log(500) * model.dimension

    for model in found.models:
        assert model.mag.is_mag() and model.mag.to_pag() == model.graph
        assert model.bic == pytest.approx(an.fit(model.graph, rows).bic, abs=1e-5)
        assert model.distance == pytest.approx(score(model) - score(found.models[0]), abs=1e-5)
    assert sorted(found.models, key=lambda model: model.distance) == found.models
    assert found.model_table().loc[0, ["has", "lacks", "distance"]].tolist() == ["", "", 0]


def test_shared_features_hold_in_every_close_model():
    found = an.search(MOTH, penalty=1)
    shared = found.shared(1)
    graphs = [model.graph for model in found.models if model.bic <= found.bic + 1]
    joined = [{frozenset(edge[::2]) for edge in graph.edges} for graph in graphs]
    assert len(shared.models) == len(graphs) >= 4
    assert {frozenset(edge[::2]) for edge in shared.graph.edges} == set.intersection(*joined)
    assert {*map(frozenset, shared.uncertain)} == set.union(*joined) - set.intersection(*joined)
    marks = np.array([graph.to_matrix("pcalg") for graph in graphs])
    expected = np.where(marks.min(0) == marks.max(0), marks[0], 1) * (marks.min(0) > 0)
    np.testing.assert_array_equal(shared.graph.to_matrix("pcalg"), expected)
    assert ("min", "wind") in found.shared(0).ancestors
    assert ("moth", "wind") not in shared.ancestors | shared.non_ancestors
    with pytest.warns(an.DataWarning, match="larger models="):
        an.search(MOTH, penalty=1, models=2).shared(1)


@pytest.mark.parametrize("seed", range(6))
def test_an_exact_covariance_gives_the_true_class(seed):
    mag = random_mag(10, seed, degree=2.6, bidirected=0.4, undirected=0)
    found = an.search(an.Covariance(an.Model.random(mag, seed).covariance, n=math.inf))
    assert found.graph == mag.to_pag()
    assert "Infinitely many" in found.summary()


def test_finds_selection():
    cycle = an.Graph("a -- b, b -- c, c -- d, d -- e, e -- a, a -> f, f -> g")
    rows = an.Model.random(cycle).sample(5000)
    assert an.search(rows).graph == cycle.to_pag()
    assert all(
        edge != "--" for _, edge, _ in an.search(rows, an.Knowledge(not_causes=[("g", "a")])).graph.edges
    )


def test_scores_at_least_as_well_as_the_truth():
    cases = [hidden_dag(30, 4, 3, 1000, seed, confounders=6) for seed in range(10)]
    assert all(an.search(rows, penalty=1).bic <= an.fit(dag, rows).bic + 1e-6 for rows, dag in cases)


@pytest.mark.parametrize("seed", range(18))
def test_finds_the_optimum_among_mags_that_agree_with_the_knowledge(seed):
    data, (a, b, c, d) = small_data(4, seed), np.random.default_rng(seed).permutation(4).tolist()
    knowledge, agrees = [
        (an.Knowledge(causes=[(a, b)], not_adjacent=[(a, b)]), lambda g: a in g.ancestors(b) - g.adjacent(b)),
        (
            an.Knowledge(not_causes=[(a, b), (b, a)]),
            lambda g: a not in g.ancestors(b) and b not in g.ancestors(a),
        ),
        (an.Knowledge(tiers=[[a], [b, c]]), lambda g: not {b, c} & g.ancestors(a)),
        (
            an.Knowledge(causes=[(a, b), (c, d)], not_causes=[(a, d)]),
            lambda g: a in g.ancestors(b) - g.ancestors(d) and c in g.ancestors(d),
        ),
        (an.Knowledge(exogenous=[a, b]), lambda g: all(g.adjacent(v) == g.children(v) for v in (a, b))),
        (
            an.Knowledge(adjacent=[(a, b), (c, d)], tiers=[a, c]),
            lambda g: b in g.adjacent(a) and d in g.adjacent(c) and c not in g.ancestors(a),
        ),
    ][seed % 6]

    def is_allowed(mag):
        return agrees(mag) and all(edge != "--" for _, edge, _ in mag.edges)

    best = min(
        an.fit(mag, data).bic for pag, mag in classes(4).items() if any(map(is_allowed, pag.members()))
    )
    found = an.search(data, knowledge, penalty=1)
    assert found.bic == pytest.approx(best, abs=1e-5)
    assert all(is_allowed(model.mag) for model in found.models)


def test_knowledge_sets_marks_and_bars_edges():
    rows = an.Model.random(an.Graph("A -> B")).sample(200)
    assert an.search(rows, an.Knowledge(not_causes=[("B", "A")])).graph.edges == (("A", "o->", "B"),)
    assert an.search(rows, an.Knowledge(causes=[("B", "A")])).graph.edges == (("B", "->", "A"),)
    assert an.search(rows, an.Knowledge(not_adjacent=[("B", "A")])).graph.edges == ()
    with pytest.raises(an.GraphError, match="no way for 'A' to cause 'B'"):
        an.search(rows, an.Knowledge(causes=[("A", "B")], not_adjacent=[("A", "B")]))
    with pytest.raises(an.GraphError, match="'C'"):
        an.search(rows, an.Knowledge(causes=[("A", "C")]))


def test_wrong_tiers_are_obeyed_in_a_large_graph():
    rows, _ = hidden_dag(60, 6, 3, 500, 1)
    mag = an.search(rows, an.Knowledge(tiers=[range(20), range(40, 60)]), penalty=2).fit.graph
    assert mag.is_mag()
    assert max(mag.ancestors(range(20))) < 40


@pytest.mark.parametrize("p", [30, 100])
def test_knowledge_adds_little_work_even_when_wrong(p, monkeypatch):
    rows, _ = hidden_dag(p, p // 10, 3, 1000, 1)
    native, work = an._core.search.search, []

    def counted(*arguments):
        found = native(*arguments)
        work.append(found.work)
        return found

    monkeypatch.setattr(an._core.search, "search", counted)
    arrows = [(a, b) for a, edge, b in an.search(rows, penalty=2).fit.graph.edges if edge == "->"][::4]
    statements = [{"tiers": [part.tolist() for part in np.array_split(range(p), t)]} for t in (2, 5, p)]
    for pairs in arrows, [(b, a) for a, b in arrows]:
        statements += [{"causes": pairs}, {"not_causes": pairs}]
    for statement in [*statements, {"not_adjacent": arrows}]:
        for model in an.search(rows, an.Knowledge(**statement), penalty=2).models:
            mag = model.mag
            assert mag.is_mag()
            assert all(a in mag.ancestors(b) for a, b in statement.get("causes", ()))
            assert not any(a in mag.ancestors(b) for a, b in statement.get("not_causes", ()))
    assert 0 < max(work[1:]) < 3 * work[0]


def test_a_spent_budget_is_independent_of_threads_and_order():
    rows = pd.DataFrame(hidden_dag(60, 6, 3, 1000, 1)[0]).add_prefix("x")
    known = an.Knowledge(tiers=[[name] for name in rows])
    for options in {"penalty": 2}, {"budget": 0.02}:
        found = an.search(rows, known, threads=1, **options)
        assert "budget of work" in found.summary()
        assert an.search(rows.iloc[:, ::-1], known, threads=3, **options).graph == found.graph


@pytest.mark.parametrize("options", [{"penalty": 2}, {"effort": 0.2}])
def test_threads_order_and_units_change_nothing(options):
    rows = pd.DataFrame(hidden_dag(50, 8, 4, 300, 2)[0]).add_prefix("x")
    found = an.search(rows, threads=1, **options)
    assert an.search(rows.iloc[:, ::-1], threads=3, **options).graph == found.graph
    assert an.search(rows * np.tile([1e9, -1e-9], 25), **options).graph == found.graph
    assert an.search(covariance_of(rows), **options).graph == found.graph


def test_more_variables_than_rows():
    rows, dag = hidden_dag(300, 0, 2, 60, 0, weights=(0.7, 1))
    found = an.search(rows, effort=0.2)
    ours, true = ({frozenset(edge[::2]) for edge in graph.edges} for graph in (found.graph, dag))
    assert found.graph.is_pag()
    assert len(ours & true) > 0.9 * len(ours) > 0.5 * len(true)
    assert math.isfinite(found.bic) and math.isnan(found.models[0].deviance)


def test_awkward_columns():
    rows = pd.DataFrame(hidden_dag(8, 0, 3, 200, 0)[0], columns=[*"abcdefgh"])
    with pytest.warns(an.DataWarning):
        found = an.search(rows.assign(total=rows.a + rows.b))
    assert found.graph.is_pag() and math.isfinite(found.bic)
    with pytest.warns(an.DataWarning):
        found = an.search(rows.assign(constant=1.0, copy=-rows.c))
    assert found.graph.is_pag()
    assert found.graph.adjacent("copy") - {"c"} == an.search(rows).graph.adjacent("c")
    assert not found.graph.adjacent("constant")
    assert len(found.table()) == len(found.graph.edges)


@pytest.mark.parametrize(("n", "p"), [(4, 2), (4, 40), (5, 6), (7, 12), (50, 1)])
@pytest.mark.parametrize("penalty", [None, 1])
def test_few_rows_or_columns(n, p, penalty):
    found = an.search(np.random.default_rng(0).standard_normal((n, p)), penalty=penalty)
    assert found.graph.is_pag() and math.isfinite(found.bic)
    assert found.summary().startswith(f"{n} observations of {p} variables")


def test_all_columns_identical_or_constant():
    for rows, edges in (np.arange(9.0)[:, None] * np.ones(4), 6), (np.ones((9, 4)), 0):
        with pytest.warns(an.DataWarning):
            found = an.search(rows)
        assert len(found.graph.edges) == edges
        assert "9 observations" in found.summary()


def test_a_result_survives_pickling():
    found = an.search(MOTH, an.Knowledge(not_causes=[("moth", "wind")]))
    copy = pickle.loads(pickle.dumps(found))
    assert copy.model_table().equals(found.model_table())
    assert copy.fit.summary() == found.fit.summary()


@pytest.mark.parametrize(
    "options",
    [
        {"penalty": 0},
        {"penalty": math.nan},
        {"effort": -1},
        {"models": 0},
        {"seed": "a"},
        {"hidden": "no"},
        {"budget": -1},
    ],
)
def test_refuses_bad_options(options):
    with pytest.raises(an.DataError, match=next(iter(options))):
        an.search(MOTH, **options)
