from itertools import combinations, product

import pytest

import ancestral as an
from baseline import graphs as plain
from graph_cases import built, random_cases, random_sets, small_ancestral_graphs


def separated(graph, xs, ys, given):
    return all(plain.m_separated(graph, x, y, set(given)) for x, y in product(xs, ys))


def test_every_query_on_every_small_ancestral_graph():
    for graph in small_ancestral_graphs():
        ours, truth = built(graph), plain.separations(graph)
        for x, y in combinations(graph, 2):
            for given in plain.subsets(set(graph) - {x, y}):
                assert ours.m_separated(x, y, given) == ((x, y, given) in truth)


def test_sets_batches_and_witnesses():
    for rng, graph, hidden in random_cases(300):
        ours, selected = built(graph, **hidden), set(hidden["selected"])
        queries = [random_sets(rng, set(graph) - selected) for _ in range(8)]
        truth = [separated(graph, x, y, {*given, *selected}) for x, y, given in queries]
        assert (
            [ours.m_separated(*query) for query in queries] == truth == ours.m_separated_many(iter(queries))
        )
        for xs, ys, given in queries:
            found = [
                p
                for x, y in product(xs, ys)
                for p in plain.connecting_paths(graph, x, y, {*given, *selected})
            ]
            shortest = [path for path in found if len(path) == min(map(len, found))]
            assert ours.connecting_path(xs, ys, given) in (shortest or [None])


def test_separators_are_minimal_or_smallest_and_observed():
    for rng, graph, hidden in random_cases(400):
        ours = built(graph, **hidden)
        observed = set(an.Oracle(ours).names)
        xs, ys, _ = random_sets(rng, observed)
        candidates = plain.subsets(observed - {*xs, *ys})
        valid = [given for given in candidates if separated(graph, xs, ys, {*given, *hidden["selected"]})]
        minimal = [given for given in valid if not any(other < given for other in valid)]
        assert ours.separator(xs, ys) in (minimal or [None])
        assert ours.separator(xs, ys, minimum=True) in (
            [s for s in valid if len(s) == len(valid[0])] or [None]
        )


def test_lemmas_3_and_4_an_inducing_path_is_what_cannot_be_separated():
    for _, graph, hidden in random_cases(150, (4, 7)):
        ours = built(graph, **hidden)
        observed = an.Oracle(ours).names
        separable = {(x, y) for x, y, _ in plain.separations(graph, **hidden)}
        for x, y in combinations(observed, 2):
            path = ours.inducing_path(x, y)
            assert path in (list(plain.inducing_paths(graph, x, y, **hidden)) or [None])
            assert path == built(graph).inducing_path(x, y, **hidden)
            above = (ours.anterior([x, y, *hidden["selected"]]) & set(observed)) - {x, y}
            assert (path is None) == ((x, y) in separable) == ours.m_separated(x, y, above)


def test_a_pag_answers_for_its_class():
    for rng, graph, hidden in random_cases(200):
        ours = built(graph, **hidden)
        pag = ours.to_pag()
        queries = [random_sets(rng, pag.nodes) for _ in range(10)]
        assert pag.m_separated_many(queries) == ours.m_separated_many(queries)
        assert pag.separator(*queries[0][:2]) == ours.separator(*queries[0][:2])


def test_independences_cover_each_missing_edge():
    for _, graph, hidden in random_cases(100):
        ours = built(graph, **hidden)
        mag, statements = ours.to_mag(), ours.independences()
        assert [(x, y) for x, y, _ in statements] == [
            (x, y) for x, y in combinations(mag.nodes, 2) if y not in mag.adjacent(x)
        ]
        for x, y, given in statements:
            assert plain.m_separated(graph, x, y, given | ours.selected)
            assert not any(ours.m_separated(x, y, given - {v}) for v in given)


def test_cases_that_other_tools_got_wrong():
    spouses = an.Graph([(1, "<->", 2), (2, "<->", 3)])
    assert spouses.m_separated(1, 3) and not spouses.m_separated(1, 3, 2)
    assert spouses.separator(1, 3) == frozenset() and an.Graph("A -> B").separator("A", "B") is None
    graph = an.Graph("A -> B, A -> E, B -> C, B -> D, D -> C, D -> F, E -> D, E -> F")
    assert (graph.separator("C", "F"), graph.separator("F", "C")) == ({"B", "D"}, {"D", "E"})
    assert an.Graph("A -> X, A -> B, B -> X, C -> B, C -> Y").separator("X", "Y", minimum=True) == {"C"}
    assert an.Graph("A <-> B, B <-> C, C <-> D, B -> D, C -> A").separator("A", "D") is None


def test_a_bidirected_edge_may_join_a_vertex_to_its_ancestor():
    graph = an.Graph("z -> x -> m -> y, x <-> y")
    assert graph.m_separated("z", "m", "x") and graph.connecting_path("z", "y", ["x", "m"]) == ["z", "x", "y"]


@pytest.mark.parametrize("query", ["m_separated", "connecting_path"])
@pytest.mark.parametrize(
    ("graph", "arguments", "message"),
    [
        (an.Graph("a -> b"), ("a", "zz"), "'zz' is not a vertex"),
        (an.Graph("a -> b -> c"), ("a", "c", ["b", ["b"]]), r"\['b'\] is not a vertex"),
        (an.Graph("a -> b -> c"), ("a", "c", None), "None is not a vertex"),
        (an.Graph("a -> b"), ("a", ["a", "b"]), "'a' is in both x and y"),
        (an.Graph("a -> b"), ("a", "b", "b"), "'b' is "),
        (an.Graph("a -> b", selected="b"), ("a", "b"), "'b' is "),
        (an.Graph("a -> b -> c -> a"), ("a", "b"), "cycle through 'a', 'b', 'c'"),
        (an.Graph("a -> b -- c"), ("a", "c"), "'b' -- 'c'"),
        (an.Graph("a -- b", kind="skeleton"), ("a", "b"), "skeleton"),
        (an.Graph("a o-> b <-o c, d --o b"), ("a", "c"), "not a PAG"),
    ],
)
def test_bad_queries_name_their_fault(query, graph, arguments, message):
    with pytest.raises(an.GraphError, match=message):
        getattr(graph, query)(*arguments)


@pytest.mark.parametrize(
    "batch", [[("a", "b")], ["abc"], [("a", "c", ()), ("a", "a", ())], [("a", "z", ())], 7]
)
def test_a_bad_batch_is_refused(batch):
    with pytest.raises(an.GraphError):
        an.Graph("a -> b -> c").m_separated_many(batch)
