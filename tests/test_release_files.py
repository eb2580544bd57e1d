"""Graph files and pickles of version 0.1.0 open whole."""

import json
import pickle
from pathlib import Path

import pytest

import ancestral as an
from ancestral.files.names import MATRIX_FORMATS
from release_files.cases import GRAPHS

FOLDER = Path(__file__).parent / "release_files"
# For each file's name: its format, its text, and the kind that version 0.1.0 read from it.
FILES = json.loads((FOLDER / "graphs.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", FILES)
def test_a_graph_file_opens_whole(tmp_path, name):
    stored, graph = FILES[name], GRAPHS[name.partition(".")[0]]
    (tmp_path / name).write_bytes(stored["text"].encode())
    coding = stored["format"] if stored["format"] in MATRIX_FORMATS else None
    expected = an.Graph(graph.edges, graph.nodes, graph.latent, graph.selected, stored["kind"])
    assert an.read_graph(tmp_path / name, coding) == expected
    assert an.read_graph(tmp_path / name, stored["format"], kind=graph.kind) == graph


@pytest.mark.parametrize("label", ["'-x", "'+1a", "''-x", "' -x", "-x", "'-1"])
def test_a_sign_before_a_word_had_no_guard(tmp_path, label):
    graph, path = an.Graph([(label, "--", "-(b)")]), tmp_path / "edges.csv"
    path.write_text(f"source,edge,target\n{label},--,'-(b)\n")
    assert an.read_graph(path) == graph
    graph.write(path)
    assert an.read_graph(path) == graph


def test_pickled_graphs_open_whole():
    assert pickle.loads((FOLDER / "graphs.pickle").read_bytes()) == GRAPHS


@pytest.mark.parametrize("ending", ["csv", "graphml"])
@pytest.mark.parametrize(
    ("learner", "edges"),
    [("recover", "a -- b, a -- c, b -- c, c -- d, e"), ("fci", "a o-> c, b o-> c, c -> d, e")],
)
def test_a_learned_graph_with_its_evidence_opens(learner, edges, ending):
    assert an.read_graph(FOLDER / f"{learner}.{ending}") == an.Graph(edges)
