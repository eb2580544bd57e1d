import itertools
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex

import ancestral as an
from ancestral.plots.layers import HEIGHT, layered
from ancestral.plots.scene import COOL, WARM

PAG = an.Graph("max o-> min, cloud o-> min, min -> wind, rain o-o cloud, cloud o-> moth, wind <-> moth")
CHAIN = an.Model(an.Graph("a -> b, b -> c"), coefficients=[[0, 0, 0], [0.8, 0, 0], [0, -0.8, 0]]).sample(400)


def part(axes, name):
    return next(collection for collection in axes.collections if collection.get_gid() == name)


def texts(axes):
    return [text.get_text() for text in axes.texts]


def colors(axes):
    return [to_hex(color) for color in part(axes, "edges").get_colors()]


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


@pytest.mark.parametrize("seed", range(40))
def test_no_edge_passes_through_a_vertex_and_no_boxes_overlap(seed):
    rng = np.random.default_rng(seed)
    p, symbols = rng.integers(2, 25), ["->", "<-", "<->", "--", "o->", "o-o", "--o"]
    pairs = [pair for pair in itertools.combinations(range(p), 2) if rng.random() < (2 + seed % 4) / p]
    graph = an.Graph([(a, str(rng.choice(symbols)), b) for a, b in pairs], range(p))
    centers, widths, routes = layered(graph, rng.uniform(5, 120, p), 66)
    half = np.column_stack([widths, np.full(p, HEIGHT)]) / 2
    assert (abs(centers - centers[:, None]) < half + half[:, None]).all(axis=2).sum() == p
    for a, b, route in zip(*graph._arrays()[:2], routes, strict=True):
        points = np.linspace(route[:-1], route[1:], 8).reshape(-1, 1, 2)
        assert not (abs(points - centers) < half - 1e-6).all(axis=2).any()
        assert (abs(route[[0, -1]] - centers[[a, b]]) <= half[[a, b]] + 1e-6).all()


def test_each_mark_stands_at_its_own_end():
    axes = an.Graph("b o-> a, a --o c", nodes=["a", "b", "c"]).plot()
    places = np.array([text.get_position() for text in axes.texts])

    def nearest(name):
        centers = [path.vertices.mean(axis=0) for path in part(axes, name).get_paths()]
        return sorted("abc"[np.hypot(*(places - center).T).argmin()] for center in centers)

    assert (nearest("arrowheads"), nearest("circles")) == (["a"], ["b", "c"])
    assert places[1, 1] > places[0, 1] > places[2, 1]


@pytest.mark.parametrize(("ending", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_files_are_written_outside_pyplot(tmp_path, ending, start):
    PAG.plot(path=tmp_path / f"pag.{ending}")
    assert (tmp_path / f"pag.{ending}").read_bytes().startswith(start)
    assert pyplot.get_fignums() == []


def test_labels_stay_text(tmp_path):
    labels = [r"$\broken{$", "<b>&", "é --> x"]
    graph = an.Graph([(labels[0], "->", labels[1])], labels)
    assert texts(graph.plot(path=tmp_path / "g.png")) == labels
    assert ElementTree.fromstring(graph._repr_svg_()).tag.endswith("svg")


def test_given_axes_are_used():
    _, (left, right) = pyplot.subplots(1, 2)
    assert PAG.plot(ax=right) is right
    assert (texts(left), sorted(texts(right))) == ([], sorted(PAG.nodes))


def test_edges_are_colored_by_sign():
    assert colors(an.upc(CHAIN).plot()) == [WARM, COOL]


def test_a_fit_shows_its_estimates():
    fit = an.fit(an.Graph("a -> b, b -> c, a -> c"), CHAIN)
    axes = fit.plot()
    assert f"{fit.model.coefficients.loc['b', 'a']:.2f}" in texts(axes)
    assert legend(axes) == ["p > 0.05"]


def test_found_against_true():
    axes = an.Graph("a -> b, b -> c, c -> d").plot(truth=an.Graph("b <- a, c -> b, a -> d"))
    assert legend(axes) == ["right (1)", "other marks (1)", "false (1)", "missed (1)"]


def test_a_large_network_and_a_neighborhood():
    tree = an.Graph([(v, "--", v // 3) for v in range(1, 300)], nodes=range(400))
    axes = tree.plot()
    assert len(part(axes, "edges").get_segments()) == 299
    assert "100 vertices without an edge are not shown" in texts(axes)
    assert sorted(texts(tree.plot(around=2))) == ["0", "2", "6", "7", "8"]
    assert len(texts(tree.plot(around=[2], radius=2))) == 15
    assert tree._repr_svg_() is None


@pytest.mark.parametrize("layout", ["layers", "network"])
@pytest.mark.parametrize("edges", ["", "a", "a -- b", "a -> b, b -> c, c -> a, d"])
def test_tiny_graphs(edges, layout):
    assert sorted(texts(an.Graph(edges).plot(layout=layout))) == sorted(an.Graph(edges).nodes)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"around": "sun"}, "'sun'"),
        ({"around": "min", "radius": -1}, "radius"),
        ({"layout": "spring"}, "'layers'"),
        ({"path": "pag.doc"}, ".png"),
        ({"truth": an.Graph("a -> b")}, "lacks 'max'"),
    ],
)
def test_bad_options_name_the_cause(options, cause):
    with pytest.raises(an.GraphError, match=cause):
        PAG.plot(**options)


def test_a_graph_past_the_limit_is_refused():
    with pytest.raises(an.GraphError, match="around="):
        an.Graph([(v, "--", v + 1) for v in range(40_000)]).plot()
