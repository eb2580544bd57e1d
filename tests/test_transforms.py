import json
from itertools import combinations, islice, permutations

import pytest

import ancestral as an
from ancestral import _core
from baseline import graphs as plain
from baseline import orientation
from graph_cases import (
    all_graphs,
    built,
    marks,
    random_cases,
    random_mags,
    small_ancestral_graphs,
    small_classes,
)

MOTH = "max o-> min, cloud o-> min, min -> wind, rain o-o cloud, cloud o-> moth, wind <-> moth"


@pytest.fixture(scope="module")
def answers(shared):
    return json.loads((shared / "answers" / "graphs.json").read_text())


def has_undirected(graph):
    return any(symbol == "--" for _, symbol, _ in plain.to_edges(graph))


def test_the_conditions_on_every_graph_of_four_vertices():
    for graph in all_graphs(4):
        ours = built(graph)
        assert (ours.is_ancestral(), ours.is_mag()) == (plain.is_ancestral(graph), plain.is_mag(graph))


def test_form_mag_on_every_small_ancestral_graph():
    splits = [((), ()), ([0], ()), ((), [0]), ([0, 1], ()), ([0], [1]), ((), [0, 1])]
    for graph in small_ancestral_graphs():
        ours = built(graph)
        for latent, selected in splits if len(graph) > 1 else splits[:1]:
            assert marks(ours.to_mag(latent, selected)) == plain.to_mag(graph, latent, selected)


@pytest.mark.parametrize(("count", "sizes", "density"), [(1500, (5, 9), None), (25, (40, 60), 0.06)])
def test_form_mag_and_the_rules_on_random_graphs(count, sizes, density):
    for _, graph, hidden in random_cases(count, sizes, density=density):
        if density:
            hidden = {"latent": hidden["latent"][:8], "selected": hidden["selected"][:1]}
        ours, mag = built(graph, **hidden), plain.to_mag(graph, **hidden)
        assert ours.is_mag() == plain.is_mag(graph)
        assert ours.to_mag() == built(mag, kind="mag") and ours.to_mag().is_mag()
        pag = ours.to_pag()
        assert pag == built(orientation.to_pag(mag), kind="pag") and pag.is_pag()
        assert pag.representative().is_mag() and pag.representative().to_pag() == pag


def test_theorem_1_form_mag_keeps_exactly_the_separations():
    for _, graph, hidden in random_cases(150, (5, 7)):
        assert plain.separations(marks(built(graph).to_mag(**hidden))) == plain.separations(graph, **hidden)


def test_projecting_in_two_steps_equals_one():
    for rng, graph, hidden in random_cases(400, (6, 14)):
        first = {name: [v for v in vertices if rng.random() < 0.5] for name, vertices in hidden.items()}
        second = {name: set(vertices) - set(first[name]) for name, vertices in hidden.items()}
        ours = built(graph)
        assert ours.to_mag(**first).to_mag(**second) == ours.to_mag(**hidden)
        assert ours.to_pag(**first).to_pag(**second) == ours.to_pag(**hidden)


def test_completion_is_a_complete_mag_above_the_graph():
    for _, graph, _ in random_cases(200):
        complete = built(graph).completed()
        assert set(built(graph).edges) <= set(complete.edges) and plain.is_mag(marks(complete))
        assert len(complete.edges) == len(graph) * (len(graph) - 1) // 2


def check_class(members):
    pag = built(members[0]).to_pag()
    assert marks(pag) == plain.shared_marks(members)
    for selection in True, False:
        wanted = [member for member in members if selection or not has_undirected(member)]
        found = list(pag.members(selection=selection))
        assert len(found) == len(wanted) and set(found) == {built(member, kind="mag") for member in wanted}
        facts = pag.ancestral_facts(selection=selection)
        for a, b in permutations(pag.nodes, 2) if wanted else ():
            always = all(a in plain.ancestors(member, [b]) for member in wanted)
            sometimes = any(a in plain.anterior(member, [b]) for member in wanted)
            assert facts[a, b] == (always or (None if sometimes else False))
    assert marks(pag.representative()) in members
    return pag


def test_every_class_on_four_vertices():
    pags = [check_class(members) for members in small_classes()]
    for members, pag in zip(small_classes(), pags, strict=True):
        assert all(built(member).to_pag() == pag and pag.is_equivalent(built(member)) for member in members)
    firsts = [built(members[0]) for members in small_classes()]
    assert not any(first.is_equivalent(second) for first, second in combinations(firsts, 2))


def test_random_classes_against_every_orientation():
    for _, mag in random_mags(120, (5, 8), density=0.35):
        pag = orientation.to_pag(mag)
        if sum(list(row.values()).count(plain.CIRCLE) for row in pag.values()) <= 11:
            candidates = filter(plain.is_mag, plain.orientations(pag))
            check_class([graph for graph in candidates if orientation.to_pag(graph) == pag])


def test_equivalence_is_having_the_same_separations():
    answers = set()
    for rng, mag in random_mags(300, (5, 6), density=0.6):
        other = {v: dict(row) for v, row in reversed(mag.items())}
        for a, _, b in rng.sample(plain.to_edges(mag), min(1, len(plain.to_edges(mag)))):
            other[a][b], other[b][a] = rng.choices("->", k=2)
        if plain.is_ancestral(other):
            same = plain.separations(mag) == plain.separations(other)
            assert built(mag).is_equivalent(built(other)) == same
            answers.add(same)
    assert answers == {True, False}


def test_is_pag_accepts_only_pags():
    pags = {built(members[0]).to_pag() for members in small_classes()}
    for pag in pags:
        for a, b in ((a, b) for a, row in marks(pag).items() for b in row):
            for mark in "->o":
                changed = marks(pag)
                changed[a][b] = mark
                assert built(changed).is_pag() == (built(changed, kind="pag") in pags)


def test_further_marks_narrow_the_members():
    for rng, mag in random_mags(150, (4, 6)):
        pag = built(mag).to_pag()
        shown = {
            a: {b: mag[a][b] if rng.random() < 0.3 else m for b, m in row.items()}
            for a, row in marks(pag).items()
        }
        ends = [(a, b) for a in shown for b in shown[a] if shown[a][b] != plain.CIRCLE]
        if len(pag.edges) <= 7:
            wanted = {
                m
                for m in pag.members()
                for own in [marks(m)]
                if all(own[a][b] == shown[a][b] for a, b in ends)
            }
            narrowed = built(shown, kind="pag")
            assert set(narrowed.members()) == wanted and narrowed.representative() in wanted


def test_the_stored_answers(answers):
    for step in "mag", "pag":
        for case in answers[f"to_{step}"]:
            given = case["graph"]
            # One case has a -> b beside a <-> b, which stands for a hidden common cause.
            bows = [
                (a, b)
                for a, symbol, b in given["edges"]
                if symbol == "<->" and [a, "->", b] in given["edges"]
            ]
            edges = [
                (a, symbol, b) for a, symbol, b in given["edges"] if symbol != "<->" or (a, b) not in bows
            ]
            edges += [(i, "->", end) for i, bow in enumerate(bows) for end in bow]
            graph = an.Graph(edges, given["nodes"], [*given["latent"], *range(len(bows))], given["selection"])
            found = getattr(graph, f"to_{step}")()
            assert found == an.Graph(case[step], found.nodes, kind=step), case["id"]


def test_the_stored_single_rules(answers):
    for case in answers["single_rule"]:
        before = an.Graph(case["before"], kind="pag")
        after = _core.calculus.apply_rule(before._native, case["rule"], before._job())
        assert an.Graph._from_native(before.nodes, after, "pag") == an.Graph(case["after"], kind="pag")


@pytest.mark.parametrize(
    ("graph", "mag", "pag"),
    [
        (an.Graph("A -> B -> C, L -> B, L -> C", latent="L"), "A -> B -> C, A -> C", "A o-o B o-o C o-o A"),
        (an.Graph("A -> S, B -> S", selected="S"), "A -- B", "A o-o B"),
        (an.Graph("A -- B -- C -- D -- A"), "A -- B -- C -- D -- A", "A -- B -- C -- D -- A"),
        (an.Graph("A -> B -> D, A -> C -> D"), "A -> B -> D, A -> C -> D", "D <- B o-o A o-o C -> D"),
        (an.Graph("X -> Q <-> B -> Y, Q -> Y"), "X -> Q <-> B -> Y, Q -> Y", "X o-> Q <-o B -> Y, Q -> Y"),
        (an.Graph("X -> Q <-> B <-> Y, Q -> Y"), "X -> Q <-> B <-> Y, Q -> Y", "X o-> Q <-> B <-> Y, Q -> Y"),
    ],
)
def test_cases_that_other_tools_got_wrong(graph, mag, pag):
    assert (graph.to_mag(), graph.to_pag()) == (an.Graph(mag, kind="mag"), an.Graph(pag, kind="pag"))


def test_graphs_that_only_look_equivalent():
    assert not an.Graph("A -> B -> D, A -> C -> D").is_equivalent(an.Graph("A <- B <- D, A <- C <- D"))
    assert not an.Graph("X -> Q <-> B -> Y, Q -> Y").is_equivalent(an.Graph("X -> Q <-> B <-> Y, Q -> Y"))
    assert not an.Graph("a -> b").is_equivalent(an.Graph("a -> b, c"))


def test_the_moth_class_has_the_papers_facts():
    facts = an.Graph(MOTH).ancestral_facts()
    denied = {"min": ["cloud", "max"], "wind": ["min", "moth"], "moth": ["cloud", "wind"]}
    assert {(a, b) for a in denied for b in denied[a]} <= facts.non_ancestors
    assert facts.ancestors == {("min", "wind")} and ("rain", "cloud") in facts.undetermined
    assert "min is an ancestor of wind" in repr(facts)
    assert facts.table()["fact"].value_counts()["may be an ancestor of"] == len(facts.undetermined)


def test_equal_graphs_have_equal_members():
    pag = an.Graph("a o-o b o-o c o-o d, b o-o d")
    turned = an.Graph(pag.edges, nodes=list("dbca"))
    assert list(islice(pag.members(), 20)) == list(islice(turned.members(), 20))
    assert turned.representative().nodes == turned.nodes


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ("A <-> B <-> C <-> D, B -> D, C -> A", "separates 'A' and 'D'.*'A', 'B', 'C', 'D'"),
        ("A -> B -> C, A <-> C", "between 'A' and 'C'"),
        ("A -> B -> C -> A", "cycle"),
        ("A -> B -- C", "'B' -- 'C'"),
        ("A o-> B", "'A' and 'B' has a circle"),
    ],
)
def test_a_failed_condition_has_a_witness(edges, message):
    graph = an.Graph(edges)
    for call in (
        [graph.check_mag] if "separates" in message else [graph.check_mag, graph.to_mag, graph.completed]
    ):
        with pytest.raises(an.GraphError, match=message):
            call()
