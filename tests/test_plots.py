import itertools
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex

import ancestral as an
from ancestral.plots.layers import HEIGHT, layered
from ancestral.plots.scene import COOL, PLAIN_FILL, WARM
from ancestral.results.annotated import from_tables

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


def weighted(edges, column="partial_correlation", symbol="--", variables=None):
    table = pd.DataFrame(edges, columns=["source", "target", column])
    return from_tables(an.Graph([(a, symbol, b) for a, b, _ in edges]), table, variables)


def three_traits():
    """All pairs of 18 items are joined, and those of one trait strongly."""
    rng, items = np.random.default_rng(0), [f"{trait}{i}" for i in range(6) for trait in "ABC"]
    pairs = itertools.combinations(items, 2)
    return [(a, b, rng.uniform(0.2, 0.4) if a[0] == b[0] else rng.uniform(-0.06, 0.06)) for a, b in pairs]


def places(axes):
    return {text.get_text(): np.array(text.get_position()) for text in axes.texts}


def fills(axes):
    return [to_hex(color) for color in part(axes, "dots").get_facecolors()]


@pytest.mark.parametrize("seed", range(40))
def test_no_edge_passes_through_a_vertex_and_no_boxes_overlap(seed):
    rng = np.random.default_rng(seed)
    p, symbols = rng.integers(2, 25), ["->", "<-", "<->", "--", "o->", "o-o", "--o"]
    pairs = [pair for pair in itertools.combinations(range(p), 2) if rng.random() < (2 + seed % 4) / p]
    graph = an.Graph([(a, str(rng.choice(symbols)), b) for a, b in pairs], range(p))
    tiers = np.array_split(rng.permutation(p)[: p * 2 // 3 + 1], 2) if seed % 2 else []
    centers, widths, routes, borders = layered(graph, rng.uniform(5, 120, p), 66, tiers)
    if tiers:
        assert centers[tiers[0], 1].min() > borders[0] > centers[tiers[1], 1].max()
    half = np.column_stack([widths, np.full(p, HEIGHT)]) / 2
    assert (abs(centers - centers[:, None]) < half + half[:, None]).all(axis=2).sum() == p
    for a, b, route in zip(*graph._arrays()[:2], routes, strict=True):
        points = np.linspace(route[:-1], route[1:], 8).reshape(-1, 1, 2)
        assert not (abs(points - centers) < half - 1.5).all(axis=2).any()
        assert (abs(route[[0, -1]] - centers[[a, b]]) <= half[[a, b]] + 2).all()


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
    axes = weighted([("a", "b", 0.2), ("b", "c", -0.5)]).plot()
    assert (colors(axes), legend(axes)) == ([WARM, COOL], ["positive", "negative"])
    assert sorted(colors(an.upc(CHAIN).plot())) == sorted([WARM, COOL])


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


@pytest.mark.parametrize("layout", ["layers", "network", "modules"])
@pytest.mark.parametrize("edges", ["", "a", "a -- b", "a -> b, b -> c, c -> a, d"])
def test_tiny_graphs(edges, layout):
    graph = an.Graph(edges)
    axes = graph.plot(layout=layout)
    if layout == "modules" and edges:
        assert len(part(axes, "dots").get_offsets()) == len(graph.nodes)
    else:
        assert sorted(texts(axes)) == sorted(graph.nodes)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"around": "sun"}, "'sun'"),
        ({"around": "min", "radius": -1}, "radius"),
        ({"top": 0}, "top must"),
        ({"top": 2}, "weights"),
        ({"color": "hue"}, "'strength'"),
        ({"color": [1, 2]}, "6 values"),
        ({"color": {"sun": 1}}, "by label"),
        ({"tiers": [["min"], ["sun"]]}, "'sun'"),
        ({"tiers": [["min"], ["min"]]}, "two tiers"),
        ({"tiers": [["min"]], "layout": "network"}, "tiers need"),
        ({"layout": "layers", "path": "pag.html"}, "a page"),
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
        an.Graph([(v, "--", v + 1) for v in range(400)]).plot(layout="layers")


def test_strong_edges_pull_together_and_weak_ones_fade():
    axes = weighted(three_traits()).plot()
    at = places(axes)
    for item, place in at.items():
        nearest, distance = min(
            ((v, np.hypot(*(place - at[v]))) for v in at if v != item), key=lambda x: x[1]
        )
        assert nearest[0] == item[0]
        assert distance > np.sqrt(part(axes, "dots").get_sizes().max())
    opacities, widths = part(axes, "edges").get_colors()[:, 3], np.array(part(axes, "edges").get_linewidths())
    assert opacities[:-45].max() < 0.3 < 0.6 < opacities[-45:].min()
    assert widths[:-45].max() < widths[-45:].min() / 2
    assert fills(axes) == fills(axes)[:3] * 6 and len(set(fills(axes))) == 3


def test_the_order_of_columns_moves_nothing():
    forth, back = (places(weighted(three_traits()[::step]).plot()) for step in (1, -1))
    np.testing.assert_allclose(
        [forth[v] for v in forth], [back[v] for v in forth], atol=1e-6, equal_nan=False
    )


def test_top_keeps_the_strongest_of_either_sign():
    axes = weighted([("a", "b", 0.2), ("b", "c", -0.5), ("c", "d", 0.3), ("d", "e", -0.1)]).plot(top=2)
    assert sorted(texts(axes)) == ["The 2 strongest of 4 edges", "b", "c", "d"]
    assert colors(axes) == [WARM, COOL]


def test_top_passes_over_scattered_pairs():
    pairs = [(f"a{v}", f"b{v}", 0.9) for v in range(60)]
    chains = [(f"{name}{v}", f"{name}{v + 1}", 0.8 - v / 100) for name in "xy" for v in range(40)]
    named = texts(weighted(pairs + chains).plot(top=60))
    assert "The 60 strongest of 140 edges, passing over pieces of under 6" in named
    assert {name for name in named if len(name) < 4} == {f"{name}{v}" for name in "xy" for v in range(31)}
    assert len(part(weighted(pairs + chains).plot(top=100), "edges").get_segments()) == 100


def test_long_names_in_an_overview_cover_nothing_and_stay_in_the_picture():
    def name(v):
        return f"1-docosahexaenoylglycerophosphocholine {v}"[::-1]

    rings = [(name(v), name(v - v % 6 + (v + 1) % 6), 0.5) for v in range(90)]
    axes = weighted(rings + [(name(v), name(v + 6), 0.05) for v in range(0, 60, 6)]).plot(layout="modules")
    axes.figure.draw_without_rendering()
    captions = [text.get_window_extent() for text in axes.texts if "(6)" in text.get_text()]
    dots = axes.transData.transform(part(axes, "dots").get_offsets())
    assert len(captions) == 15
    for box in captions:
        assert box.count_overlaps(captions) == 1 and box.count_contains(dots) == 0
        assert axes.figure.bbox.count_contains(box.corners()) == 4


def test_colors_by_column_by_label_and_by_position():
    kinds = pd.DataFrame({"kind": ["_x", "$y", "_x", None]}, index=[*"abcd"])
    result = weighted([("a", "b", 0.1), ("b", "c", 0.2), ("c", "d", 0.4)], variables=kinds)
    for color in "kind", {"c": "_x", "a": "_x", "b": "$y"}, kinds["kind"][::-1], ["_x", "$y", "_x", None]:
        a, b, c, d = fills(axes := result.plot(color=color, layout="network"))
        assert a == c != b != d == PLAIN_FILL
        assert legend(axes)[2:] == ["$y", "_x", "other"]
    axes = result.plot(color="strength", layout="network")
    assert np.argsort(-part(axes, "dots").get_facecolors().sum(axis=1)).tolist() == [0, 1, 3, 2]
    assert set(fills(result.plot(color=False, layout="network"))) == {PLAIN_FILL}


def test_support_is_written_and_doubt_is_dashed():
    axes = weighted([("a", "b", 0.93), ("b", "c", 0.4)], "support", "->").plot()
    assert {"93%", "40%"} <= set(texts(axes))
    assert [dashes is not None for _, dashes in part(axes, "edges").get_linestyles()] == [True, False]


def test_tiers_outrank_arrows():
    at = places(an.Graph("a -> b, b -> c, d").plot(tiers=an.Knowledge([["d", "c"], ["a"], ["b"]])))
    assert min(at["c"][1], at["d"][1]) > at["a"][1] > at["b"][1]


@pytest.mark.parametrize("learn", [an.fci, an.search])
def test_a_result_keeps_the_tiers_of_its_knowledge(learn):
    axes = learn(CHAIN, knowledge=an.Knowledge([["c"], ["b"], ["a"]])).plot()
    at = places(axes)
    assert at["c"][1] > axes.lines[0].get_ydata()[0] > at["b"][1] > axes.lines[1].get_ydata()[0] > at["a"][1]


def test_an_overview_counts_its_tiny_modules():
    ring = [(f"r{v}", "--", f"r{(v + step) % 8}") for v in range(8) for step in (1, 2, 3)]
    axes = an.Graph([*ring, *((f"a{v}", "--", f"b{v}") for v in range(12))]).plot(layout="modules")
    assert "12 modules of under 5 vertices are not shown" in [text.get_text() for text in axes.texts]
    (dots,) = (part for part in axes.collections if part.get_gid() == "dots")
    assert len(dots.get_offsets()) == 8


def test_thousands_of_variables_are_shown_by_module():
    stars = [(f"hub{v % 6}", f"g{v}", 0.3) for v in range(1200)]
    axes = weighted(stars + [(f"hub{v}", f"hub{v + 1}", 0.1) for v in range(5)]).plot()
    assert sorted(text.split("\n")[1] for text in texts(axes) if "(201)" in text) == [
        f"hub{v}" for v in range(6)
    ]
    assert [len(part(axes, name).get_segments()) for name in ("bands", "edges")] == [5, 1200]
    centers, radii = np.array([disc.center for disc in axes.patches]), [disc.radius for disc in axes.patches]
    for i, j in itertools.combinations(range(6), 2):
        assert np.hypot(*(centers[i] - centers[j])) > radii[i] + radii[j]


def test_a_star_too_large_for_stress():
    axes = an.Graph([(0, "--", v) for v in range(1, 700)]).plot()
    dots = np.array(part(axes, "dots").get_offsets())
    assert np.hypot(*(dots - dots.mean(axis=0)).T).argmin() == 0


def test_a_fitted_line_has_the_color_of_an_arrow_of_the_same_sign():
    rows = an.Model.random(an.Graph("a -> b")).sample(200)

    def colors(edges):
        return part(an.fit(an.Graph(edges), rows).plot(), "edges").get_colors()[:, :3].tolist()

    assert colors("a -- b") == colors("a -> b")
