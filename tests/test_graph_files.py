import itertools
import os
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pygraphviz
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ancestral as an
from ancestral import Graph, GraphError
from ancestral.files.graphs import read_graph_and_parts, write_graph
from ancestral.files.networkx import to_networkx
from ancestral.files.parts import plain_columns
from ancestral.results.annotated import from_tables
from release_files import cases

PAG = Graph("b -> a, a <-> c, d -- e, f o-> c, f o-o g, e --o g", nodes=list("abcdefgh"))
MAG = Graph("b -> a, d -> c, a <-> c, d -- e", nodes=list("abcde"))
ENDINGS = ["csv", "tsv", "csv.gz", "txt", "tetrad", "dagitty", "dot", "graphml"]
AWKWARD = [*cases.AWKWARD, "a -> b", "(z)", "target", "$x$", "-->", "...", "'-dose"]


@pytest.fixture
def read(tmp_path):
    def read(text, name="graph.txt", **options):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return an.read_graph(tmp_path / name, **options)

    return read


@st.composite
def graphs(draw, labels):
    nodes = draw(st.lists(labels, min_size=1, max_size=6, unique=True))
    kind = draw(st.sampled_from(["dag", "undirected", "skeleton", "mag", "pag", "cpdag"]))
    symbols = {
        "dag": ["->"],
        "cpdag": ["->", "--"],
        "mag": ["->", "<-", "<->", "--"],
        "pag": ["->", "o->", "<-o", "o-o", "--o", "o--"],
    }
    pairs = itertools.combinations(draw(st.permutations(nodes)), 2)
    edges = [
        (a, draw(st.sampled_from(symbols.get(kind, ["--"]))), b) for a, b in pairs if draw(st.booleans())
    ]
    roles = {v: draw(st.integers(0, 9)) for v in nodes}
    return Graph(edges, nodes, *([v for v in nodes if roles[v] == role] for role in (8, 9)), kind)


@pytest.mark.parametrize("ending", ENDINGS)
@given(graph=graphs(st.sampled_from(list("abcdef")) | st.sampled_from(AWKWARD) | st.text(max_size=4)))
def test_a_round_trip_keeps_everything_or_refuses_by_name(tmp_path_factory, ending, graph):
    path = tmp_path_factory.getbasetemp() / f"trip.{ending}"
    try:
        graph.write(path)
    except GraphError as error:
        assert any(repr(v) in str(error) for v in graph.nodes)
    else:
        assert an.read_graph(path) == graph


@pytest.mark.parametrize("ending", sorted({*ENDINGS} - {"tetrad"}))
def test_awkward_labels_stay_text(tmp_path, ending):
    graph = Graph([(a, "o->", b) for a, b in itertools.pairwise(AWKWARD)])
    graph.write(path := tmp_path / f"g.{ending}")
    assert an.read_graph(path) == graph


@pytest.mark.parametrize("format", ["csv", "tsv", "text", "tetrad", "dagitty", "dot", "graphml"])
def test_the_format_is_told_from_the_content(tmp_path, format):
    PAG.write(tmp_path / "graph", format=format)
    assert an.read_graph(tmp_path / "graph") == PAG


def test_the_edge_table_is_plain_csv(tmp_path):
    Graph([("b", "<->", "=a")], ["b", "c"], latent="b").write(path := tmp_path / "g.csv")
    assert path.read_text() == "source,edge,target\nb,<->,'=a\nc,,\nb,latent,\n"


def test_edge_tables_from_elsewhere(read):
    assert read("Edges\n\nTarget; Source; Edge; score\nb; a; ->; 1,5\n;;;\n", "g.csv") == Graph(
        "a -> b", kind="mag"
    )
    assert read("from,to\na,b\n", kind="dag") == Graph("a -> b")
    assert read("source,target\n1,2\n", kind="undirected", labels=int) == Graph([(1, "--", 2)])
    assert read("source -> target\n").edges == (("source", "->", "target"),)


def test_a_file_that_does_not_state_its_kind_is_a_mag(read):
    for text in (
        "a -> b",
        "source,edge,target\na,->,b",
        "Graph Nodes:\na;b\nGraph Edges:\n1. a --> b",
        "a->{b}",
    ):
        assert (read(text).kind, read(text, kind="dag")) == ("mag", Graph("a -> b"))


def test_tetrad_notes_and_sections(read):
    text = "Graph Nodes:\nX,(L),[S],Y\n\nGraph Edges:\n1. X <-- L dd nl\n"
    text += "2. S <-o X [S <-o X]:0.9;[no edge]:0.1;\n"
    expected = Graph("L -> X, X o-> S, Y", latent="L", selected="S")
    assert read(text + "\nGraph Attributes:\nScore: -1\n") == expected


def test_dagitty_statements(read):
    text = 'pag G { bb="0,0,1,1" a [u, pos="1,2"]; "s 1" [s] '
    text += 'a -> b <- c -> {d "s 1"} [beta=-.5] e <-@ {f @-@ g} }'
    edges = 'a -> b, c -> b, c -> d, c -> "s 1", f o-> e, g o-> e, f o-o g'
    assert read(text) == Graph(edges, latent="a", selected="s 1")


def test_a_bidirected_edge_in_a_dagitty_dag_is_a_latent_vertex(read):
    assert read("dag { x -> y x <-> y }") == Graph("x -> y, U_x_y -> x, U_x_y -> y", latent="U_x_y")


def test_dot_from_elsewhere(read):
    text = """/* made by hand */ strict digraph "G" { node [shape=box, label=<<b>x</b>>]; a:n -> b -> c
        subgraph cluster { edge [dir=both]; c -> d } d -> e [dir=none] // done
        e -> f [dir=back] }"""
    assert read(text) == Graph("a -> b, b -> c, c <-> d, d -- e, f -> e")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("source,edge,target\na,->,b\nb,=>,c\n", "line 3"),
        ("source,target\na,b\n", "kind="),
        ("Graph Nodes:\na;b\n\nGraph Edges:\n1. a --> c\n", "line 5: 'c'"),
        ("dag {\na -> b\nb ->\n}", "line 4: expected a name"),
        ("dag { a -> b", "expected '}'"),
        ("dag { a -> b -> c -> a }", "cycle"),
        ("source,edge,target,score\na,->,b,1\nTotal,,,1\n", "line 3 has evidence but no target"),
        ("source,edge,target,preparation\na,->,b,[1]\n", "preparation"),
        ("a,b\nb,c\n", "line 1 is 'a,b'"),
        ("a\nb-c\n", "line 2 is 'b-c'"),
        ("0,1\n1,0\n", "coding"),
        ("Graph Nodes:\na;b\n\nGraph Edges:\n1. a --> b\n\n2. a ==> b\n", "line 7"),
        pytest.param("dag " + "{" * 10_000, "nested at most", id="deep"),
        pytest.param(
            "dag { {G} -> {G} }".replace("G", " ".join(map(str, range(3000)))), "at most", id="wide"
        ),
        pytest.param("dag {" + '"\\' * 200_000, "expected a name", id="open quote"),
        ("digraph { a -> b [arrowhead=tee] }", "'tee'"),
        ('<!DOCTYPE g [<!ENTITY a "b">]><graphml/>', "entities"),
        ("<graphml><graph>", "XML"),
    ],
)
def test_bad_files_name_the_cause(read, text, cause):
    with pytest.raises(GraphError, match=cause):
        read(text)


PIECES = [
    *'{}[]=,;\n\n  "\\<>@#():ab1',
    "->",
    " <-> ",
    "-->",
    " o-o ",
    "dag",
    "digraph",
    "subgraph",
    "latent",
    "/*",
]
OPENINGS = [
    "",
    "dag {",
    "digraph {",
    "source,edge,target\n",
    "Graph Nodes:\n",
    "Graph Nodes:\na;b\nGraph Edges:\n",
]


@settings(max_examples=600)
@given(st.sampled_from(OPENINGS), st.lists(st.sampled_from(PIECES)))
def test_any_text_gives_a_graph_or_a_graph_error(tmp_path_factory, opening, pieces):
    (path := tmp_path_factory.getbasetemp() / "fuzz.txt").write_text(opening + "".join(pieces))
    try:
        assert isinstance(an.read_graph(path), Graph)
    except GraphError as error:
        assert "fuzz.txt" in str(error)


def test_users_files(shared):
    paths = [path for path in (shared / "files").glob("*/*") if ".cov." not in path.name]
    found = {path.stem: an.read_graph(path) for path in paths}
    counts = {
        name: (found[name].kind, len(found[name].edges)) for name in ("PAG8", "sachs.graph", "spirtes_pag")
    }
    assert counts == {"PAG8": ("pag", 21), "sachs.graph": ("mag", 20), "spirtes_pag": ("pag", 795)}
    assert (found["Didelez_2010"].selected, len(found["M-bias"].latent)) == ({"S"}, 2)
    assert an.read_graph(shared / "data/sachs_consensus.csv") == found["sachs.graph"]


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    (path := tmp_path / "g.tetrad").write_text("old")
    with pytest.raises(GraphError, match="'a b'"):
        Graph('"a b" -> c').write(path)
    monkeypatch.setattr("shutil.copymode", lambda *_: os.close(-1))
    with pytest.raises(OSError):
        PAG.write(path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


# What causal-learn 0.1.4.8 holds and prints for PAG, and what ggm 2.5's makeMG and write.table give for MAG.
CAUSAL_LEARN = [
    [0, 1, 1, 0, 0, 0, 0, 0],
    [-1, 0, 0, 0, 0, 0, 0, 0],
    [1, 0, 0, 0, 0, 1, 0, 0],
    [0, 0, 0, 0, -1, 0, 0, 0],
    [0, 0, 0, -1, 0, 0, -1, 0],
    [0, 0, 2, 0, 0, 0, 2, 0],
    [0, 0, 0, 0, 2, 2, 0, 0],
    [0, 0, 0, 0, 0, 0, 0, 0],
]
CAUSAL_LEARN_TEXT = (
    "Graph Nodes:\na;b;c;d;e;f;g;h\n\nGraph Edges:\n"
    "1. b --> a\n2. a <-> c\n3. f o-> c\n4. d --- e\n5. e --o g\n6. f o-o g\n"
)
GGM = '"a" "b" "c" "d" "e"\n"a" 0 0 100 0 0\n"b" 1 0 0 0 0\n"c" 100 0 0 0 0\n"d" 0 0 1 0 10\n"e" 0 0 0 10 0\n'


def test_codings_equal_the_peers(read, tmp_path):
    assert PAG.to_matrix("causal-learn").to_numpy().tolist() == CAUSAL_LEARN
    assert Graph.from_matrix(CAUSAL_LEARN, "causal-learn", names=PAG.nodes) == PAG
    PAG.write(tmp_path / "g.tetrad")
    assert (tmp_path / "g.tetrad").read_text() == CAUSAL_LEARN_TEXT
    assert read(GGM, format="ggm") == MAG
    assert Graph("a o-> b").to_matrix("pcalg").to_numpy().tolist() == [[0, 2], [1, 0]]


@pytest.mark.parametrize(
    ("coding", "graph"),
    [("pcalg", PAG), ("causal-learn", PAG), ("ggm", MAG), ("adjacency", Graph("b -> a, b -- c, d"))],
)
def test_matrices_round_trip(tmp_path, coding, graph):
    assert Graph.from_matrix(graph.to_matrix(coding), coding) == graph
    assert Graph.from_matrix(graph.to_matrix(coding).iloc[::-1], coding) == graph
    graph.write(tmp_path / "m.csv", format=coding)
    assert an.read_graph(tmp_path / "m.csv", coding) == graph


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: PAG.to_matrix("ggm"), "'f' o-> 'c'"),
        (lambda: PAG.to_matrix("amat"), "'pcalg'"),
        (lambda: Graph("u -> a", latent="u").to_matrix("pcalg"), "'u'"),
        (lambda: Graph.from_matrix([[0, 101], [100, 0]], "ggm"), "several edges"),
        (lambda: Graph.from_matrix([[0, 4], [5, 0]], "causal-learn"), "several edges"),
        (lambda: Graph.from_matrix([[0, 1], [0, 0]], "pcalg"), "no edge.*kind='cpdag'"),
        (lambda: Graph.from_matrix([[0, 1], [1, 0]], "ggm"), r"UG\(\).*'adjacency'"),
        (lambda: Graph.from_matrix([[0, np.nan], [0, 0]], "adjacency"), "nan"),
        (lambda: Graph.from_matrix(np.eye(2), "adjacency"), "diagonal"),
        (lambda: Graph.from_matrix(np.ones((2, 3)), "adjacency"), "square"),
        (lambda: Graph.from_matrix(pd.DataFrame(0, ["a", "b"], ["a", "c"]), "ggm"), "rows are"),
    ],
)
def test_matrices_refuse_by_name(call, cause):
    with pytest.raises(GraphError, match=cause):
        call()


def test_sparse_adjacency():
    graph = Graph("b -> a, b -- c", nodes=list("abc"))
    assert graph.to_sparse().toarray().tolist() == [[0, 0, 0], [1, 0, 1], [0, 1, 0]]
    assert Graph.from_matrix(graph.to_sparse(), "adjacency", names=graph.nodes) == graph


@given(graphs(st.integers(0, 9) | st.sampled_from(AWKWARD)))
def test_networkx_round_trip(graph):
    assert Graph.from_networkx(graph.to_networkx()) == graph


def test_graphml_and_networkx_agree(tmp_path):
    PAG.write(tmp_path / "ours.graphml")
    assert Graph.from_networkx(nx.read_graphml(tmp_path / "ours.graphml")) == PAG
    nx.write_graphml(nx.path_graph("abc"), tmp_path / "theirs.graphml")
    assert (
        an.read_graph(tmp_path / "theirs.graphml")
        == Graph("a -- b -- c")
        == Graph.from_networkx(nx.path_graph("abc"))
    )


CPDAG = Graph("a -> c, b -> c, a -> d, b -> d, c -- d", kind="cpdag")


def test_a_cpdag_from_other_tools(read):
    tetrad = (
        "Graph Nodes:\na;b;c;d\n\nGraph Edges:\n1. a --> c\n2. b --> c\n3. a --> d\n4. d <-- b\n5. c --- d\n"
    )
    assert read(tetrad) == read("pdag { {a b} -> {c -- d} }") == CPDAG
    amat = [[0, 0, 0, 0], [0, 0, 0, 0], [1, 1, 0, 1], [1, 1, 1, 0]]  # pcalg: amat[c, a] = 1 for a -> c
    assert Graph.from_matrix(amat, "pcalg", names="abcd", kind="cpdag") == CPDAG
    assert CPDAG.to_matrix("pcalg").loc[list("abcd"), list("abcd")].to_numpy().tolist() == amat
    for coding in "causal-learn", "adjacency":
        assert Graph.from_matrix(CPDAG.to_matrix(coding), coding) == CPDAG


@pytest.mark.parametrize("coding", ["pcalg", "causal-learn", "ggm", "adjacency"])
@given(graph=graphs(st.sampled_from([*AWKWARD, "a", "1", "2.5", "1,5", "x|y", "nan"]) | st.text(max_size=3)))
def test_a_matrix_file_keeps_everything_or_refuses_by_name(tmp_path_factory, coding, graph):
    path = tmp_path_factory.getbasetemp() / "matrix.csv"
    try:
        graph.write(path, coding)
    except GraphError as error:
        assert any(repr(v) in str(error) for v in graph.nodes)
    else:
        assert an.read_graph(path, coding) == graph


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("pag { b @-- a }", Graph("a --o b")),
        ("dag { Node [latent] Node -> edge -> subgraph }", Graph("Node -> edge -> subgraph", latent="Node")),
        ("dag { edge [u] Graph [s] edge -> Graph }", Graph("edge -> Graph", latent="edge", selected="Graph")),
        ('graph { kind="undirected" u [latent] u -- v }', Graph("u -- v", latent="u")),
        ("digraph { a, b -> c, d }", Graph("a -> c, a -> d, b -> c, b -> d", kind="mag")),
        ("digraph { a, b [role=latent] }", Graph(nodes=["a", "b"], latent=["a", "b"], kind="mag")),
        ('digraph { edge [dir=both] a -> b [dir="", arrowhead=""] }', Graph("a -> b", kind="mag")),
        ('graph { a -- "b" + "c" }', Graph("a -- bc")),
    ],
)
def test_the_finer_points_of_dagitty_and_dot(read, text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    "rest",
    [
        "2. B ... C [no edge]:0.9;[B --> C]:0.1\n",
        "Ambiguous triples (i.e. list of triples for which there is\nambiguous data):\n<A, B, C>\n",
        "\nDotted underline triples:\n<A, B, C>\n",
        "\nRun on Monday, with alpha 0.01.\nA --> C was dropped\n",
    ],
)
def test_what_may_follow_tetrads_edges(read, rest):
    assert read("Graph Nodes:\nA;B;C\n\nGraph Edges:\n1. A --> B\n" + rest) == Graph("A -> B, C", kind="mag")


def test_graphviz_shows_each_label_as_it_is(tmp_path):
    labels = [*(label for label in AWKWARD if label == label.strip()), "a\\n", "end\\", "%5"]
    Graph(nodes=labels).write(tmp_path / "g.dot")
    svg = pygraphviz.AGraph(tmp_path / "g.dot").draw(format="svg", prog="dot")
    assert [text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")] == labels


def test_roles_pass_between_graphml_and_networkx(tmp_path):
    graph = Graph("u -> x, u -> y, y -> s", latent="u", selected="s")
    graph.write(tmp_path / "ours.graphml")
    nx.write_graphml(graph.to_networkx(), tmp_path / "theirs.graphml")
    assert Graph.from_networkx(nx.read_graphml(tmp_path / "ours.graphml")) == graph
    assert an.read_graph(tmp_path / "theirs.graphml") == graph


def test_a_gzip_file_names_its_content(tmp_path):
    PAG.write(tmp_path / "edges.csv.gz")
    assert (tmp_path / "edges.csv.gz").read_bytes()[10:20] == b"edges.csv\0"


SIGNED = Graph([("b", "--", "-a"), ("b", "--", "c")], ["lone"])
TABLE = pd.DataFrame(
    {
        "source": ["c", "-a"],
        "target": ["b", "b"],
        "Weight": [-0.5, 0.25],
        "score": [np.inf, np.nan],
        "order": [1, 2],
        "given": ["=SUM(A1)", "x, y"],
    }
)
VARIABLES = pd.DataFrame(
    {
        "module": pd.array([1, 1, 2, None], dtype="Int64"),
        "score": [0.5, 1.5, 2.5, 0.0],
        "hub": [False, True, False, False],
        "name": ["@one", "007", "<c>", None],
    },
    index=["-a", "b", "c", "lone"],
)


@pytest.mark.parametrize("ending", ["csv", "tsv", "graphml"])
def test_evidence_and_the_variables_columns_come_back(tmp_path, ending):
    write_graph(SIGNED, path := tmp_path / f"g.{ending}", table=TABLE, variables=VARIABLES)
    graph, parts = read_graph_and_parts(path, None, None, str, "utf-8")
    table, variables = parts.tables()
    assert graph == SIGNED
    pd.testing.assert_frame_equal(table[TABLE.columns[2:]], TABLE.iloc[:, 2:], check_dtype=False)
    variables = variables.reindex(VARIABLES.index).rename(columns={"name_": "name"})
    assert plain_columns(variables) == plain_columns(VARIABLES)


def test_other_programs_see_the_evidence(tmp_path):
    write_graph(SIGNED, tmp_path / "g.graphml", table=TABLE, variables=VARIABLES)
    for found in (
        nx.read_graphml(tmp_path / "g.graphml"),
        to_networkx(SIGNED, table=TABLE, variables=VARIABLES),
    ):
        assert found.edges["b", "c"] == {"edge": "--", **TABLE.iloc[0, 2:]}
        assert found.nodes["c"].items() >= {"module": 2, "score": 2.5, "hub": False}.items()
        assert "module" not in found.nodes["lone"]
    text = (tmp_path / "g.graphml").read_text()
    ids = [key.get("id") for key in ElementTree.fromstring(text).findall("{*}key")]
    assert ">Infinity<" in text and len(set(ids)) == len(ids)
    matrix = from_tables(SIGNED, TABLE).to_sparse("Weight").toarray()
    assert matrix[SIGNED.nodes.index("b")].tolist() == [0, 0, 0.25, -0.5] and (matrix == matrix.T).all()


def test_no_cell_of_an_edge_table_is_a_formula(tmp_path):
    write_graph(SIGNED, tmp_path / "g.csv", table=TABLE, variables=VARIABLES)
    cells = pd.read_csv(tmp_path / "g.csv", dtype=str, keep_default_na=False).drop(columns="edge").to_numpy()
    assert {cell for cell in cells.ravel() if cell.startswith(tuple("=+-@'"))} == {
        "'-a",
        "'=SUM(A1)",
        "'@one",
        "-0.5",
    }


def test_graphml_has_a_weight_that_is_not_read_back_as_evidence(tmp_path):
    import networkx

    result = an.recover(an.datasets.moth())
    result.write(path := tmp_path / "a.graphml")
    edge = networkx.read_graphml(path).edges["moth", "wind"]
    assert edge["weight"] == -edge["partial_correlation"] > 0
    assert list(read_graph_and_parts(path, None, None, str, "utf-8")[1].tables()[0]) == list(result.table())


YED = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="http://www.yworks.com/xml/graphml">
<key id="d" for="all" yfiles.type="graphics"/><key id="w" for="edge" attr.name="weight" attr.type="double"/>
<graph edgedefault="directed">
<node id="n0"><data key="d"><y:GenericNode><y:NodeLabel>rain<y:LabelModel/></y:NodeLabel></y:GenericNode></data></node>
<node id="n1"><data key="d"><y:ShapeNode><y:NodeLabel>mud</y:NodeLabel></y:ShapeNode></data></node>
<edge source="n0" target="n1"><data key="w">2.5</data>
<data key="d"><y:PolyLineEdge><y:Arrows source="none" target="none"/></y:PolyLineEdge></data></edge>
</graph></graphml>"""  # noqa: E501


@pytest.mark.parametrize(
    "text",
    [
        YED,
        "Source,Target,Type,weight\nrain,mud,Undirected,2.5\n",
        'graph { 0 [label=rain]; 1 [label="mud"]; 0 -- 1 [weight=2.5] }',
        'graph { rain [label="Rain, mm"]; mud [label=Mud]; rain -- mud [weight=2.5] }',
    ],
    ids=["yEd", "Gephi", "DOT with numbers", "DOT with names"],
)
def test_other_tools_labels_and_weights(tmp_path, text):
    (tmp_path / "a").write_text(text)
    graph, parts = read_graph_and_parts(tmp_path / "a", None, None, str, "utf-8")
    assert graph == an.Graph("rain -- mud") and parts.evidence == {"weight": [2.5]}
