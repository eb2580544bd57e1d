"""Graph files and pickles of versions 0.1.0 and 0.2.0 open whole, and new pickles hold plain data."""

import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ancestral as an
from ancestral.files.names import MATRIX_FORMATS
from release_files.cases import GRAPHS
from release_files.v2.make import study

FOLDER = Path(__file__).parent / "release_files"
RELEASES = {"0.1.0": FOLDER, "0.2.0": FOLDER / "v2"}
# For each release and file's name: its format, its text, and the kind that the release read from it.
FILES = {
    (release, name): stored
    for release, folder in RELEASES.items()
    for name, stored in json.loads((folder / "graphs.json").read_text(encoding="utf-8")).items()
}
LEARNED = json.loads((FOLDER / "v2" / "learned.json").read_text())


@pytest.mark.parametrize(("release", "name"), FILES)
def test_a_graph_file_opens_whole(tmp_path, release, name):
    stored, graph = FILES[release, name], GRAPHS[name.partition(".")[0]]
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


@pytest.mark.parametrize("release", RELEASES)
def test_pickled_graphs_open_whole(release):
    assert pickle.loads((RELEASES[release] / "graphs.pickle").read_bytes()) == GRAPHS


@pytest.mark.parametrize("ending", ["csv", "graphml"])
@pytest.mark.parametrize(
    ("learner", "edges"),
    [("recover", "a -- b, a -- c, b -- c, c -- d, e"), ("fci", "a o-> c, b o-> c, c -> d, e")],
)
def test_a_learned_graph_with_its_evidence_opens(learner, edges, ending):
    assert an.read_graph(FOLDER / f"{learner}.{ending}") == an.Graph(edges)


class PlainUnpickler(pickle.Unpickler):
    """It knows only the builtins, NumPy and `Graph`."""

    def find_class(self, module, name):
        assert module.partition(".")[0] in ("builtins", "numpy") or name == "Graph", (module, name)
        return super().find_class(module, name)


def through_plain_data(graph):
    return PlainUnpickler(io.BytesIO(pickle.dumps(graph))).load()


@pytest.mark.parametrize("name", LEARNED)
@pytest.mark.parametrize("is_saved_again", [False, True])
def test_a_pickled_learned_graph_keeps_its_edges_and_its_effect(name, is_saved_again):
    graph, facts = pickle.loads((FOLDER / "v2" / "learned.pickle").read_bytes())[name], LEARNED[name]
    graph = through_plain_data(graph) if is_saved_again else graph
    assert [[*map(list, graph.edges)], [*graph.nodes], graph.kind] == [
        facts[key] for key in ("edges", "nodes", "kind")
    ]
    if "effect" in facts:
        found = an.effect(graph, study(), "x", "y")
        assert [found.estimate, *found.interval] == pytest.approx(facts["effect"], rel=1e-6, nan_ok=True)
    elif name == "recover_values":
        numbers, sides = (
            study().drop(columns="site"),
            {"covariates": study().site, "groups": np.arange(400) // 2},
        )
        assert an.fit(graph, numbers).bic == pytest.approx(an.fit(graph, numbers, **sides).bic)


@pytest.mark.parametrize("ending", ["csv", "graphml"])
@pytest.mark.parametrize("learner", ["recover", "search", "fci", "bootstrap", "difference"])
def test_a_result_of_the_second_release_opens(learner, ending):
    graph, facts = an.read_graph(FOLDER / "v2" / f"{learner}.{ending}"), LEARNED[learner]
    assert graph == an.Graph(facts["edges"], facts["nodes"], kind=facts["kind"])
    if "effect" in facts:
        with pytest.raises(an.GraphError, match="was learned"):
            an.effect(graph, study(), "x", "y")


@pytest.mark.parametrize("learner", [an.search, an.fci])
@pytest.mark.parametrize("dtype", ["str", "category", "frame"])
def test_a_new_pickle_holds_plain_data_and_loses_nothing(learner, dtype):
    rows = study().set_axis([f"row {i}" for i in range(400)])
    # In another order, so that they must be matched by their index.
    sites = rows.pop("site")[::-1]
    sites = (
        pd.DataFrame({"site": sites, "age": pd.array(range(400), "Int64")})
        if dtype == "frame"
        else sites.astype(dtype)
    )
    found = learner(rows, knowledge=an.Knowledge([["a", "b"], ["x", "y"]]), covariates=sites)
    graph = through_plain_data(through_plain_data(found.graph))
    assert graph == found.graph
    assert an.effect(graph, rows, "x", "y").interval == pytest.approx(found.effect("x", "y").interval)
    assert an.effect(graph, rows, "y", "a").interval == (0, 0)
    through_plain_data(graph)
