import json
import math
import pickle
from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest

import ancestral as an
from baseline import graphs as plain
from graph_cases import EFFORT, built, marks, random_cases, random_mags
from simulate import dag_rows, pairs_of

# Only {b, d, f} separates a from e, and f is adjacent to neither.
FAR_SEPARATOR = an.Graph(
    "t -> a, t -> b, u -> d, u -> e, f -> b, f -> d, b -> e, d -> a",
    latent=["t", "u"],
)


def frame(p=25, n=400, seed=0):
    return pd.DataFrame(dag_rows(p + 3, n, seed)[0][:, :p], columns=[f"v{i}" for i in range(p)])


def adjacencies(graph):
    return {frozenset((a, b)) for a, _, b in graph.edges}


def around_far_separator(count):
    """The graph above with random edges and vertices added."""
    for rng, _, _ in random_cases(count):
        order = ["t", "u", "f", "b", "d", "a", "e"]
        for extra in "vwxyz":
            order.insert(rng.randint(0, len(order)), extra)
        more = [(a, "->", b) for a, b in combinations(order, 2) if rng.random() < 0.12]
        yield an.Graph(
            [*FAR_SEPARATOR.edges, *more],
            order,
            latent=["t", "u", "v"],
            selected=["z"] if rng.random() < 0.3 else [],
        )


def test_an_oracle_gives_the_pag_of_random_graphs():
    for _, graph, hidden in random_cases(2000, (4, 11)):
        truth = built(graph, **hidden)
        found = an.fci(an.Oracle(truth))
        assert found.graph == truth.to_pag() and found.is_legal and not found.notes


def test_an_oracle_gives_the_pag_where_possible_dsep_matters():
    mattered = 0
    for truth in around_far_separator(300):
        found = an.fci(an.Oracle(truth))
        assert found.graph == truth.to_pag()
        mattered += adjacencies(an.skeleton(an.Oracle(truth)).graph) != adjacencies(found.graph)
        for x, y in combinations(found.graph.nodes, 2):
            given = found.separator(x, y)
            assert y in found.graph.adjacent(x) if given is None else truth.m_separated(x, y, given)
    assert mattered > 30


@pytest.mark.parametrize("colliders", ["majority", "conservative", "first"])
def test_the_steps_for_samples_are_also_right_when_the_tests_are(colliders):
    for truth in [
        *around_far_separator(25),
        *(built(graph, **hidden) for _, graph, hidden in random_cases(50)),
    ]:
        data = pd.DataFrame(0.0, range(10), list(an.Oracle(truth).names))
        test = lambda x, y, given, truth=truth: float(truth.m_separated(x, y, given))  # noqa: E731
        assert an.fci(data, test=test, colliders=colliders, max_candidates=None).graph == truth.to_pag()


def test_an_oracle_on_larger_graphs():
    for _, graph, hidden in random_cases(10, (60, 60), density=0.05):
        truth = built(graph, latent=hidden["latent"][:6])
        assert an.fci(an.Oracle(truth)).graph == truth.to_pag()


def test_the_stored_answers(shared):
    for case in json.loads((shared / "answers" / "graphs.json").read_text())["to_pag"]:
        given = case["graph"]
        if len({frozenset(edge[::2]) for edge in given["edges"]}) == len(given["edges"]):
            found = an.fci(
                an.Oracle(an.Graph(given["edges"], given["nodes"], given["latent"], given["selection"]))
            ).graph
            assert found == an.Graph(case["pag"], found.nodes, kind="pag"), case["id"]


def test_every_mark_of_rfci_is_true():
    same = []
    for truth in [
        *around_far_separator(300),
        *(built(graph, **hidden) for _, graph, hidden in random_cases(300)),
    ]:
        found, pag = an.rfci(an.Oracle(truth)).graph, truth.to_pag()
        assert adjacencies(found) >= adjacencies(pag)
        for a, row in marks(found).items():
            for b, mark in row.items():
                assert mark in (
                    plain.CIRCLE,
                    plain.TAIL if a in truth.anterior([b, *truth.selected]) else plain.ARROW,
                )
        same.append(found == pag)
    assert 0.8 < np.mean(same) < 1


def test_an_exact_matrix_gives_the_pag():
    names = list(FAR_SEPARATOR.nodes)
    slopes, rng = np.eye(len(names)), np.random.default_rng(0)
    for a, _, b in FAR_SEPARATOR.edges:
        slopes[names.index(b), names.index(a)] = -rng.uniform(0.5, 1)
    observed = list(an.Oracle(FAR_SEPARATOR).names)
    matrix = pd.DataFrame(np.linalg.inv(slopes.T @ slopes), names, names).loc[observed, observed]
    for n in math.inf, 10**7:
        found = an.fci(an.Covariance(matrix, n=n))
        assert found.graph == FAR_SEPARATOR.to_pag() and found.separator("a", "e") == {"b", "d", "f"}
    bounded = an.fci(an.Covariance(matrix, n=10**7), max_candidates=2)
    assert bounded.separator("a", "e") is None and "bound of 2 candidates" in bounded.notes[0]


def test_the_moth_data_give_the_papers_class():
    paper = an.Graph("max o-> min, cloud o-> min, min -> wind, rain o-o cloud, cloud o-> moth, wind <-> moth")
    found = an.fci(an.datasets.moth(), 0.05)
    assert found.graph == paper and found.is_legal
    assert found.summary().startswith("72 observations of 6 variables")
    assert an.fci(an.datasets.moth(), 0.05, colliders="first").graph != paper


@pytest.mark.parametrize("method", [an.fci, an.rfci])
def test_column_order_and_threads_change_nothing(method):
    for seed in range(4):
        data = frame(seed=seed)
        found, again = (
            method(data, 0.05, threads=1),
            method(data.sample(frac=1, axis=1, random_state=seed), 0.05, threads=3),
        )
        assert found.graph == again.graph and found.graph.nodes == tuple(data)
        assert found.separations().equals(again.separations())


def test_the_result_holds_its_evidence_and_pickles():
    data = frame()
    found = pickle.loads(pickle.dumps(an.fci(data)))
    table = found.table()
    assert list(table) == ["source", "edge", "target", "partial_correlation", "p_value"]
    assert (table["p_value"] < 0.01).all() and len(found.separations()) > 10
    for x, y, given, r, p_value in found.separations().itertuples(index=False):
        test = an.partial_correlation(data, x, y, given)
        assert (
            given == found.separator(y, x)
            and p_value >= 0.01
            and (r, p_value) == pytest.approx((test.r, test.p_value))
        )


def noisy_cases(count):
    """Few rows and a high level, so that the tests contradict each other."""
    for seed in range(count * EFFORT):
        rng = np.random.default_rng(seed)
        p = int(rng.integers(6, 16))
        mixing = np.eye(p) + rng.normal(0, 0.7, (p, p)) * (rng.random((p, p)) < 2 / p)
        yield rng, rng.standard_normal((int(rng.integers(60, 400)), p)) @ mixing


@pytest.mark.parametrize("method", [an.fci, an.rfci])
@pytest.mark.parametrize("selection", [True, False])
def test_the_graph_is_a_legal_pag_on_the_same_adjacencies(method, selection):
    mended = 0
    for rng, rows in noisy_cases(150):
        colliders = str(rng.choice(["majority", "conservative", "first"]))
        found = method(rows, 0.1, colliders=colliders, selection=selection, test="pearson", factors=0)
        assert found.graph.is_pag() and found.is_legal
        assert adjacencies(found.graph) == adjacencies(found.raw_graph)
        assert selection or not any("--" in symbol for _, symbol, _ in found.graph.edges)
        if found.raw_graph.is_pag() and selection:
            assert found.graph == found.raw_graph and not found.given_up
        assert ("raw_graph" in found.summary()) == (found.graph != found.raw_graph)
        mended += found.graph != found.raw_graph
    assert mended > 30


def test_the_least_supported_verdict_is_given_up():
    """Two colliders at b would make a third of (a, b, d), which the tests deny."""
    # Without selection no MAG has these separations, so the rules' graph cannot stand as it is.
    ring = an.Graph("w -- x -- y -- z -- w")

    def learned(fall_for_d_and_e):
        def test(x, y, given):
            pair = {x, y}
            if pair & {*ring.nodes}:
                return float(not pair <= {*ring.nodes} or ring.m_separated(x, y, {*given} & {*ring.nodes}))
            if "b" in pair:
                return 0.0
            if pair == {"a", "d"}:
                return 0.5 if "b" in given else 1e-9
            falls = {frozenset("ac"): 1e-20, frozenset("de"): fall_for_d_and_e}
            if frozenset(pair) in falls:
                return falls[frozenset(pair)] if "b" in given else 0.5
            return 0.5

        return an.fci(pd.DataFrame(0.0, range(10), [*"abcdewxyz"]), test=test, selection=False)

    weak, strong = learned(1e-3), learned(1e-15)
    assert weak.given_up == (("d", "b", "e"),) and "d" in weak.graph.children("b")
    assert not strong.given_up
    assert strong.graph.subgraph([*"abcde"]) == an.Graph("a o-> b, c o-> b, d o-> b, e o-> b")


def test_any_knowledge_leaves_a_mag_that_obeys_it():
    for rng, rows in noisy_cases(150):
        order = rng.permutation(rows.shape[1]).tolist()
        knowledge = an.Knowledge(
            tiers=[order[:2], order[2:4], order[4:6]],
            causes=[(order[2], order[4])],
            not_causes=[(order[3], order[5])],
            exogenous=order[:1],
            adjacent=[(order[0], order[5]), (order[2], order[3])],
            not_adjacent=[(order[1], order[4])],
        )
        graph = (an.fci if rng.random() < 0.5 else an.rfci)(rows, 0.1, knowledge, factors=0).graph
        assert graph.representative().is_mag()
        assert graph.children(order[0]) == graph.adjacent(order[0]) >= {order[5]}
        assert order[3] in graph.adjacent(order[2]) and order[4] not in graph.adjacent(order[1])
        assert not any(knowledge.rules_out(a, b) for a in order for b in graph.descendants(a) - {a})


def test_knowledge_of_a_duplicate_holds():
    a, noise = np.random.default_rng(0).standard_normal((2, 300))
    data = pd.DataFrame({"a": a, "b": 2 * a, "y": a + noise})
    with pytest.warns(an.DataWarning):
        assert not an.fci(data, knowledge=an.Knowledge(not_adjacent=[("b", "y")])).graph.adjacent("y")


def test_a_required_edge_stays_and_can_separate_others():
    truth = an.Graph("a -> b -> c, d")
    for method in an.fci, an.rfci:
        found = method(an.Oracle(truth), knowledge=an.Knowledge(adjacent=[("a", "c"), ("a", "d")]))
        assert adjacencies(found.graph) == {frozenset(pair) for pair in ("ab", "bc", "ac", "ad")}


@pytest.mark.parametrize("method", [an.fci, an.rfci])
def test_the_budget_stops_the_tests_and_says_where(method):
    rng = np.random.default_rng(0)
    items = rng.standard_normal((5000, 1)) + rng.standard_normal((5000, 24))
    stopped = method(items, factors=0, budget=1e-3)
    assert "budget=10" in stopped.notes[0] and "after order" in stopped.notes[0] and stopped.graph.is_pag()
    assert stopped.graph == method(items, factors=0, budget=1e-3, threads=1).graph
    assert method(items, factors=0, budget=0.01).notes[0] != stopped.notes[0]
    with pytest.raises(an.DataError, match="larger budget"):
        method(frame(), 0.3, budget=1e-7)


def test_the_shared_options():
    data = frame(8)
    plain_graph = an.fci(data).graph
    assert an.fci(np.exp(data), test="rank").graph == an.fci(data, test="rank").graph
    gaps = pd.concat([data, data[:3] * np.nan])
    assert an.fci(gaps, missing="drop").graph == an.fci(gaps, missing="testwise").graph == plain_graph
    assert an.rfci(data, covariates=["v0"]).graph.nodes == tuple(data)[1:]
    assert "factor" in an.fci(data, factors=1).notes[0]
    assert "order 0" in an.fci(data, max_order=0).notes[0]
    with pytest.warns(an.DataWarning):
        awkward = an.fci(
            data.assign(flat=1.0, w=data["v1"]), knowledge=an.Knowledge(not_adjacent=[("flat", "v2")])
        )
    assert (
        awkward.graph.adjacent("w") == plain_graph.adjacent("v1") | {"v1"}
        and awkward.separator("flat", "w") == set()
    )


@pytest.mark.parametrize("p", [1, 2])
def test_very_few_columns(p):
    found = an.fci(np.random.default_rng(0).standard_normal((50, p)))
    assert (
        found.graph == an.Graph(nodes=range(p), kind="pag")
        and found.table().empty
        and found.separations().empty
    )


@pytest.mark.parametrize(
    "options", [{"alpha": 2}, {"colliders": "most"}, {"max_candidates": -1}, {"max_order": 1.5}]
)
def test_bad_options_are_named(options):
    with pytest.raises(an.DataError, match=next(iter(options))):
        an.fci(frame(4), **options)


def test_each_kind_of_knowledge_on_one_edge():
    oracle = an.Oracle(an.Graph("A -> B"))
    for statement, edges in [
        ({"not_causes": [("B", "A")]}, "A o-> B"),
        ({"tiers": ["A", "B"]}, "A o-> B"),
        ({"causes": [("A", "B")]}, "A -> B"),
        ({"not_causes": [("B", "A"), ("A", "B")]}, "A <-> B"),
        ({"not_adjacent": [("B", "A")]}, "A, B"),
    ]:
        for method in an.fci, an.rfci:
            found = method(oracle, knowledge=an.Knowledge(**statement))
            assert found.graph == an.Graph(edges, kind="pag") and found.is_legal


def test_a_known_cause_need_not_be_adjacent():
    knowledge = an.Knowledge(causes=[("a", "c")])
    assert an.fci(an.Oracle(an.Graph("a -> b -> c")), knowledge=knowledge).graph == an.Graph(
        "a -> b -> c", kind="pag"
    )
    assert "('a', 'c')" in an.fci(an.Oracle(an.Graph("a -> b <- c")), knowledge=knowledge).notes[0]


def test_true_knowledge_gives_true_marks():
    for rng, mag in random_mags(600, (5, 10), undirected=False):
        truth = built(mag, kind="mag")
        order = sorted(mag, key=lambda v: len(truth.ancestors(v)))
        placed = [v for v in order if rng.random() < 0.6]
        pairs = rng.sample(list(permutations(mag, 2)), 3)
        knowledge = an.Knowledge(
            tiers=[placed[:2], placed[2:4], placed[4:]],
            causes=[(a, b) for a, b in pairs if a in truth.ancestors(b)],
            not_causes=[(a, b) for a, b in pairs if a not in truth.ancestors(b)],
            not_adjacent=[(a, b) for a, b in pairs if b not in mag[a]],
        )
        found, pag = an.fci(an.Oracle(truth), knowledge=knowledge), marks(truth.to_pag())
        assert adjacencies(found.graph) == adjacencies(truth) and found.is_legal
        for a, row in marks(found.graph).items():
            assert all(mark in (mag[a][b], pag[a][b]) for b, mark in row.items())


def test_wrong_tiers_leave_no_more_edges_for_the_later_stages():
    rows, _ = dag_rows(60, 500, 0)
    tiers = an.Knowledge(tiers=[[v] for v in range(60)])
    assert pairs_of(an.fci(rows, knowledge=tiers).graph) <= pairs_of(an.skeleton(rows).graph)


def test_knowledge_saves_tests():
    truth = built(next(random_cases(1, (14, 14), undirected=False, bidirected=False, density=0.3))[1])
    order, counts = sorted(truth.nodes, key=lambda v: len(truth.ancestors(v))), []
    for knowledge in None, an.Knowledge(tiers=order):
        calls = []
        test = lambda x, y, given, calls=calls: calls.append(x) or float(truth.m_separated(x, y, given))  # noqa: E731
        an.fci(np.zeros((10, 14)), knowledge=knowledge, test=test)
        counts.append(len(calls))
    assert counts[1] < 0.7 * counts[0]


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        ({"tiers": [["a", "b"], ["b"]]}, "'b' is in two tiers"),
        ({"tiers": ["a", "c"], "causes": [("c", "b"), ("b", "a")]}, "tiers rule that out"),
        ({"causes": [("a", "b"), ("b", "c")], "not_causes": [("a", "c")]}, "'a' does not cause 'c'"),
        ({"causes": [("a", "b"), ("b", "a")]}, "cause each other"),
        ({"causes": [("a", "b"), ("b", "c"), ("c", "a")]}, "cycle"),
        ({"not_adjacent": [("a", "a")]}, "'a' with itself"),
        ({"causes": ("ab", "cd")}, "'ab' is not a pair"),
        ({"tiers": ["a", "zz"]}, "names 'zz'"),
    ],
)
def test_contradictions_and_unknown_labels_raise(statements, message):
    with pytest.raises(an.GraphError, match=message):
        an.fci(an.Oracle(an.Graph("a -> b -> c")), knowledge=an.Knowledge(**statements))


@pytest.mark.parametrize("options", [{}, {"colliders": "conservative"}, {"max_order": 2}])
def test_the_fast_gaussian_votes_equal_tests_one_by_one(options):
    matrix = np.corrcoef(frame(14, 150, seed=3).T)

    def fisher(x, y, given):
        inverse = np.linalg.inv(matrix[np.ix_([x, y, *given], [x, y, *given])])
        z = math.atanh(inverse[0, 1] / math.sqrt(inverse[0, 0] * inverse[1, 1]))
        return math.erfc(abs(z) * math.sqrt((147 - len(given)) / 2))

    fast, slow = (an.fci(an.Covariance(matrix, n=150), 0.1, test=test, **options) for test in (None, fisher))
    assert fast.ambiguous and (fast.raw_graph, fast.ambiguous) == (slow.raw_graph, slow.ambiguous)
