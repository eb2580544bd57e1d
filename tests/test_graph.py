import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ancestral as an
from baseline import graphs as plain
from graph_cases import built, random_cases


def test_text_and_triples_give_one_form():
    graph = an.Graph("a <- b <-o 'c d'; e o-- a\n1, \"x, y\" <-> a")
    assert graph.nodes == ("a", "b", "c d", "e", "1", "x, y")
    assert graph.edges == (("b", "->", "a"), ("a", "--o", "e"), ("a", "<->", "x, y"), ("c d", "o->", "b"))
    assert an.Graph(map(list, graph.edges), "1") == graph


@given(st.lists(st.text(), min_size=3, max_size=3, unique=True))
def test_any_labels_survive_the_repr(labels):
    graph = an.Graph([(labels[0], "o->", labels[1])], labels, latent=labels[2])
    assert eval(repr(graph), {"Graph": an.Graph}) == graph


def test_labels_are_kept_and_never_split():
    graph = an.Graph([(np.int64(1), "->", np.str_("1")), ("ab", "->", 1)], latent="ab")
    assert [type(label) for label in graph.nodes] == [int, str, str] and graph.latent == {"ab"}
    assert graph.children("ab") == {1} and graph.m_separated("ab", "1", np.array([1]))


@pytest.mark.parametrize(
    ("edges", "kind"),
    [
        ("", "dag"),
        ("a -> b", "dag"),
        ("a -- b", "undirected"),
        ("a <-> b", "mag"),
        ("a -> b -> c -> a", "mag"),
        ("a o-> b", "pag"),
    ],
)
def test_the_kind_is_inferred(edges, kind):
    assert an.Graph(edges).kind == kind and an.Graph(edges).is_dag() == (kind == "dag")


def test_equality_takes_all_five_parts_in_any_order():
    graph = an.Graph("a -> b, b <-> c, d", latent="d", selected="c")
    graph.m_separated("a", "b")
    turned = an.Graph("d, c <-> b <- a", latent=["d"], selected={"c"})
    assert len({graph, turned, pickle.loads(pickle.dumps(graph)), copy.deepcopy(graph)}) == 1
    parts = {"edges": graph.edges, "nodes": graph.nodes, "latent": "d", "selected": "c"}
    for change in (
        {"edges": "a <- b <-> c"},
        {"nodes": ["d", "e"]},
        {"latent": ()},
        {"selected": "b"},
        {"kind": "pag"},
    ):
        assert an.Graph(**parts | change) != graph
    with pytest.raises(AttributeError):
        graph.kind = "dag"


def test_relations():
    for _, graph, _ in random_cases(50):
        ours = built(graph)
        for v, row in graph.items():
            one_step = {"parents": ">-", "children": "->", "spouses": ">>", "neighbors": "--"}
            for name, ends in one_step.items():
                assert getattr(ours, name)(v) == {w for w in row if row[w] + graph[w][v] == ends}
            for name in "ancestors", "descendants", "anterior":
                assert getattr(ours, name)(v) == getattr(plain, name)(graph, [v])
            assert (
                plain.closure(graph, [v], lambda a, b, g=graph: g[a][b] == g[b][a] == ">") in ours.districts()
            )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"edges": "a->b"}, "spaces"),
        ({"edges": "a -> "}, "cannot read"),
        ({"edges": "a -> 'b"}, "cannot read"),
        ({"edges": "my dose -> b"}, "quotes"),
        ({"edges": [("a", "=>", "b")]}, "is not an edge"),
        ({"edges": [("a", "b")]}, "is not an edge"),
        ({"edges": [(1.5, "->", 2)]}, "1.5 cannot be a vertex"),
        ({"edges": None}, "triples"),
        ({"edges": "a -> a"}, "'a' to itself"),
        ({"edges": "a -> b, b -> a"}, "two edges join 'a' and 'b'"),
        ({"edges": "a -> b", "latent": "c"}, "'c' is not a vertex"),
        ({"edges": "a -> b", "latent": "a", "selected": "a"}, "both latent and selected"),
        ({"edges": "a -> b", "kind": "tree"}, "kind must be"),
        ({"edges": "a o-> b", "kind": "mag"}, "'a' o-> 'b'"),
        ({"edges": "a -> b -> c -> a", "kind": "dag"}, "cycle"),
    ],
)
def test_bad_graphs_name_their_fault(arguments, message):
    with pytest.raises(an.GraphError, match=message):
        an.Graph(**arguments)


def test_compare_counts_by_label():
    found, true = an.Graph("c <-> b <- a, a o-o d"), an.Graph("a -> b -> c, b -> d, e")
    scores = an.compare(found, true)
    assert scores.table()[["found", "true", "shared"]].to_numpy().tolist() == [
        [3, 3, 2],
        [3, 3, 2],
        [1, 3, 1],
    ]
    assert (scores.shd, scores.tails.precision, scores.tails.f1) == (3, 1, 0.5)
    assert an.compare(an.Graph("b -- a, b -- c, b -- d", kind="skeleton"), true).shd == 0
    assert an.compare(an.Graph(nodes="a"), an.Graph(nodes="a")).adjacencies.f1 == 1
    for other in an.Graph([(1, "->", 2)]), an.Graph("a -> b -> c, u -> d", latent="u"), "a -> b":
        with pytest.raises(an.GraphError):
            an.compare(found, other)


def test_pickles_of_release_0_1_0_open():
    stored = pickle.loads((Path(__file__).parent / "answers" / "graphs-0.1.0.pickle").read_bytes())
    expected = [
        an.Graph("u -> a -> s, u -> b -> s, lone", latent="u", selected="s"),
        an.Graph([(2, "--", 0), (0, "--", 1)]),
        an.Graph("a -> b", kind="mag"),
        an.Graph('a o-> "b c", "b c" <-> d, e o-o a, f --o g'),
        an.Graph("a -- b", kind="skeleton"),
        an.Graph(),
    ]
    assert stored == expected
    assert [graph.nodes for graph in stored] == [graph.nodes for graph in expected]


def test_subgraphs_and_new_labels_keep_the_kind_and_the_roles():
    graph = an.Graph("u -> a -> b, u -> b", latent="u", kind="mag")
    assert graph.edge_count == 3 and graph.topological_order() == ["u", "a", "b"]
    assert graph.subgraph(["b", "u"]) == an.Graph("u -> b", latent="u", kind="mag")
    assert graph.subgraph(["b", "u"]).nodes == ("b", "u") and graph.subgraph({"b", "u"}).nodes == ("u", "b")
    assert graph.relabeled(str.upper) == an.Graph("U -> A -> B, U -> B", latent="U", kind="mag")
    with pytest.raises(an.GraphError, match="would be labelled 'b'"):
        graph.relabeled({"a": "b"})
