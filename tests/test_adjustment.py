import json
from itertools import permutations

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
