import random
from collections import defaultdict
from functools import cache
from itertools import permutations

import pytest

import ancestral as an
from baseline import graphs as plain
from graph_cases import all_graphs, built, marks, random_ancestral


@cache
def classes():
    """Every DAG on four vertices, grouped by its separations."""
    grouped = defaultdict(set)
    for graph in all_graphs(4, ("->", "<-")):
        if plain.is_ancestral(graph):
            grouped[plain.separations(graph)].add(built(graph))
    return list(grouped.values())


def shared_arrows(dags):
    first = next(iter(dags))
    common = set.intersection(*({*dag.edges} for dag in dags))
    edges = [(a, "->" if (a, "->", b) in common else "--", b) for a, _, b in first.edges]
    return an.Graph(edges, first.nodes, kind="cpdag")


def test_every_class_on_four_vertices():
    assert len(classes()) == 185
    for dags in classes():
        cpdag = shared_arrows(dags)
        assert all(dag.to_cpdag() == cpdag and cpdag.is_equivalent(dag) for dag in dags)
        assert sorted(map(hash, cpdag.members())) == sorted(map(hash, dags))
        assert cpdag.representative() in dags
        facts = cpdag.ancestral_facts()
        for a, b in permutations(range(4), 2):
            answers = {a in dag.ancestors(b) for dag in dags}
            assert facts[a, b] == (answers.pop() if len(answers) == 1 else None)


def test_queries_hold_in_every_member():
    outcomes = set()
    for seed in range(60):
        rng = random.Random(seed)
        dag = built(random_ancestral(rng, 6, undirected=False, bidirected=False))
        cpdag = dag.to_cpdag()
        members = [marks(member) for member in cpdag.members()]
        x, y, *others = rng.sample(range(6), 6)
        for given in plain.subsets(others):
            assert cpdag.m_separated(x, y, given) == dag.m_separated(x, y, given)
            valid = all(plain.is_adjustment_set(member, [x], [y], given, True) for member in members)
            assert cpdag.is_adjustment_set(x, y, given) == valid
            outcomes.add(valid)
    assert outcomes == {True, False}


def test_further_arrows_narrow_the_class():
    for seed in range(100):
        rng = random.Random(seed)
        dag = built(random_ancestral(rng, 5, undirected=False, bidirected=False, density=0.7))
        cpdag = dag.to_cpdag()
        known = {edge for edge in dag.edges if edge in cpdag.edges or rng.random() < 0.3}
        edges = [(a, "->" if (a, "->", b) in known else "--", b) for a, _, b in dag.edges]
        narrowed = an.Graph(edges, dag.nodes, kind="cpdag")
        assert {*narrowed.members()} == {member for member in cpdag.members() if known <= {*member.edges}}
        assert narrowed.to_cpdag() == cpdag


def test_a_line_is_no_selection():
    cpdag = an.Graph("a -> c, b -> c, a -> d, b -> d, c -- d", kind="cpdag")
    assert cpdag.m_separated("a", "b") and not cpdag.m_separated("a", "b", "d")
    assert cpdag.adjustment_set("a", "d") == set() and cpdag.adjustment_set("c", "d") is None
    assert cpdag.kind == "cpdag" and type(cpdag.kind) is str and not cpdag.is_mag()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: an.Graph("a -- b -- c -- d -- a", kind="cpdag").m_separated("a", "c"), "not a CPDAG"),
        (lambda: an.Graph("a <-> b", kind="cpdag"), "'a' <-> 'b' cannot stand"),
        (lambda: an.Graph("a <-> b").to_cpdag(), "use to_pag"),
        (lambda: an.Graph("u -> b", latent="u").to_cpdag(), "'u'"),
        (lambda: an.Graph("a -- b", kind="cpdag").to_mag(), "representative"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(an.GraphError, match=message):
        call()
