import json
import time
from itertools import permutations

import numpy as np
import pytest

import ancestral as an
from baseline import graphs as plain
from graph_cases import built, marks, random_cases, random_mags, random_sets


def check_against(ours, rng, is_valid):
    """Returns whether the effect that was drawn has an adjustment set."""
    observed = set(an.Oracle(ours).names)
    xs, ys, _ = random_sets(rng, observed)
    candidates = list(plain.subsets(observed - {*xs, *ys}))
    valid = [given for given in candidates if is_valid(xs, ys, given)]
    assert [given for given in candidates if ours.is_adjustment_set(xs, ys, given)] == valid
    assert ours.adjustment_set(xs, ys) in ([s for s in valid if not any(t < s for t in valid)] or [None])
    assert ours.adjustment_set(xs, ys, minimum=True) in (
        [s for s in valid if len(s) == len(valid[0])] or [None]
    )
    return bool(valid)


def test_dags_with_latent_and_selected_vertices():
    outcomes = set()
    for rng, dag, hidden in random_cases(300, (5, 7), undirected=False, bidirected=False):
        selected = set(hidden["latent"][:1] if rng.random() < 0.3 else ())
        ours = built(dag, latent=set(hidden["latent"]) - selected, selected=selected)
        outcomes.add(
            check_against(
                ours,
                rng,
                lambda x, y, z, dag=dag, s=selected: plain.is_adjustment_set(dag, x, y, z | s, True),
            )
        )
    assert outcomes == {True, False}


def test_mags_and_their_visible_edges():
    for rng, mag in random_mags(300, (5, 7), undirected=False):
        ours = built(mag, kind="mag")
        assert all(ours.is_visible(a, b) == plain.is_visible(mag, a, b) for a, b in permutations(mag, 2))
        check_against(ours, rng, lambda x, y, z, mag=mag: plain.is_adjustment_set(mag, x, y, z, False))


def test_a_set_is_valid_in_a_pag_when_it_is_in_every_member():
    for rng, mag in random_mags(200, (5, 7), undirected=False, density=0.35):
        pag = built(mag).to_pag()
        if sum(symbol.count("o") for _, symbol, _ in pag.edges) <= 10:
            members = [marks(member) for member in pag.members(selection=False)]
            check_against(
                pag,
                rng,
                lambda x, y, z, all_=members: all(plain.is_adjustment_set(m, x, y, z, False) for m in all_),
            )


def test_the_stored_answers(shared):
    for case in json.loads((shared / "answers" / "graphs.json").read_text())["adjustment"]:
        graph = an.Graph(case["graph"]["edges"], case["graph"]["nodes"], kind=case["type"])
        for query in case["queries"]:
            assert graph.is_adjustment_set(query["x"], query["y"], query["z"]) == query["valid"], (
                case["id"],
                query,
            )


def test_the_kind_decides_what_an_arrow_rules_out():
    assert an.Graph("X -> Y").adjustment_set("X", "Y") == frozenset()
    assert an.Graph("X -> Y", kind="mag").adjustment_set("X", "Y") is None
    assert an.Graph("A -> C, B -> C, C -> D").is_visible("C", "D") and not an.Graph("X -> Y").is_visible(
        "X", "Y"
    )
    assert not an.Graph("L -> X -> Y", latent="L").is_visible("X", "Y")


@pytest.mark.parametrize(
    ("edges", "given", "message"),
    [
        ("z -- x -> y", (), "selection"),
        ("z -> x -> y", "w", "'w' is not a vertex"),
        ("x -> z -> y <-> x", (), "not ancestral"),
    ],
)
def test_what_the_criterion_does_not_cover_is_refused(edges, given, message):
    with pytest.raises(an.GraphError, match=message):
        an.Graph(edges).is_adjustment_set("x", "y", given)


def causal_cases(count):
    """A graph of each kind, the DAG with latent vertices that it stands for, and a cause with an outcome."""
    for rng, dag, hidden in random_cases(count, (5, 8), undirected=False, bidirected=False):
        latent = hidden["latent"][:2]
        whole, partial = built(dag), built(dag, latent=latent)
        x, y = sorted(rng.sample(an.Oracle(partial).names, 2), key=lambda v: len(whole.ancestors(v)))
        for graph in whole, whole.to_cpdag(), partial, partial.to_mag(), partial.to_pag():
            yield graph, whole, x, y


def valid_sets(graph, x, y):
    candidates = plain.subsets(set(an.Oracle(graph).names) - {x, y})
    return [frozenset(given) for given in candidates if graph.is_adjustment_set(x, y, given)]


def random_model(dag):
    """The covariance and the total effects [outcome, cause] of random coefficients."""
    rng, slopes = np.random.default_rng(0), np.zeros((len(dag.nodes),) * 2)
    for a, _, b in dag.edges:
        slopes[b, a] = rng.uniform(0.3, 1) * rng.choice([-1, 1])
    effects = np.linalg.inv(np.eye(len(slopes)) - slopes)
    return effects @ effects.T, effects


def partial_covariance(covariance, given):
    given = sorted(given)
    return covariance - covariance[:, given] @ np.linalg.solve(
        covariance[np.ix_(given, given)], covariance[given]
    )


def test_all_minimal_sets():
    most = 0
    for graph, _, x, y in causal_cases(300):
        valid, found = valid_sets(graph, x, y), graph.adjustment_sets(x, y)
        assert {*found} == {given for given in valid if not any(other < given for other in valid)}
        assert [*map(len, found)] == sorted(map(len, {*found}))
        most = max(most, len(found))
    assert most >= 3


def test_too_many_minimal_sets_are_refused():
    graph = an.Graph(", ".join(f"x <- a{i} -> b{i} -> y" for i in range(6)))
    assert len(graph.adjustment_sets("x", "y")) == 64
    with pytest.raises(an.GraphError, match="more than 63"):
        graph.adjustment_sets("x", "y", limit=63)


def test_the_optimal_set_has_the_least_variance():
    compared = 0
    for graph, dag, x, y in causal_cases(150):
        valid, best = valid_sets(graph, x, y), graph.optimal_adjustment_set(x, y)
        assert best in (valid or [None])
        if graph.kind in ("mag", "pag") or graph.latent:
            valid = [given for given in valid if given <= graph.ancestors([x, y])]
        covariance, _ = random_model(dag)

        def variance(given, covariance=covariance, x=x, y=y):
            return (
                partial_covariance(covariance, {*given, x})[y, y]
                / partial_covariance(covariance, given)[x, x]
            )

        if valid and y in dag.descendants(x):
            assert variance(best) <= min(map(variance, valid)) * (1 + 1e-9)
            compared += 1
    assert compared > 100


def test_instruments_give_the_effect():
    needed = 0
    for graph, dag, x, y in causal_cases(400):
        covariance, effects = random_model(dag)
        for z, given in graph.instruments(x, y).items():
            rest = partial_covariance(covariance, given)
            assert rest[z, y] / rest[z, x] == pytest.approx(effects[y, x], abs=1e-7)
            assert not graph.latent & {z, *given}
            needed += graph.adjustment_set(x, y) is None
    assert needed > 0
    assert not an.Graph("z -> x -> y, z -> y, u -> x, u -> y", latent="u").instruments("x", "y")


def test_instruments_take_linear_time():
    size = 50_000
    edges = [(v, "->", v + 1) for v in range(size)] + [
        ("u", "->", size - 1),
        ("u", "->", size),
        (0, "->", size),
    ]
    graph, start = an.Graph(edges, latent="u"), time.process_time()
    assert graph.instruments(size - 1, size) == dict.fromkeys(range(1, size - 1), frozenset([0]))
    assert time.process_time() - start < 10
