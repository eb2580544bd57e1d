"""What every result has: its variables, its intervals and its export."""

import itertools
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ancestral as an
from ancestral.results import network
from ancestral.results.annotated import from_tables
from tables import assert_same_table

CHAIN = an.Model(an.Graph("a -> b, b -> c"), coefficients=[[0, 0, 0], [0.8, 0, 0], [0, -0.8, 0]]).sample(400)


def annotated(peer, nodes=None):
    table = nx.to_pandas_edgelist(peer)
    graph = an.Graph([(a, "--", b) for a, b in peer.edges], list(peer) if nodes is None else nodes)
    return from_tables(graph, table.sample(frac=1, random_state=0))


def signed(peer, seed=0):
    rng = np.random.default_rng(seed)
    for *_, edge in peer.edges(data=True):
        edge["partial_correlation"] = rng.uniform(0.05, 0.5) * rng.choice([-1, 1])
    return peer


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_centralities_equal_those_of_networkx(seed, is_weighted):
    peer = nx.gnm_random_graph(40, 35 + 20 * seed, seed)
    found = annotated(signed(peer, seed) if is_weighted else peer).variables()
    for *_, edge in peer.edges(data=True):
        edge["size"] = abs(edge.get("partial_correlation", 1))
        edge["length"] = 1 / edge["size"]
    expected = {
        "degree": dict(peer.degree),
        "strength": dict(peer.degree(weight="size")),
        "expected_influence": dict(peer.degree(weight="partial_correlation")),
        "closeness": nx.closeness_centrality(peer, distance="length"),
        "betweenness": nx.betweenness_centrality(peer, weight="length", normalized=False),
        "pagerank": nx.pagerank(peer, weight="size", tol=1e-12, max_iter=500),
    }
    pd.testing.assert_frame_equal(found[[*expected]], pd.DataFrame(expected), check_dtype=False, atol=1e-8)


def test_a_sample_of_sources_estimates_the_paths(monkeypatch):
    peer = signed(nx.disjoint_union(nx.barabasi_albert_graph(500, 2, 0), nx.path_graph(5)))
    exact = annotated(peer).variables()
    monkeypatch.setattr(network, "_PATH_WORK", 0)
    rough = annotated(peer).variables()
    assert 0.95 < exact["betweenness"].corr(rough["betweenness"]) < 1
    assert rough["betweenness"].sum() == pytest.approx(exact["betweenness"].sum(), rel=0.1)
    np.testing.assert_allclose(rough["closeness"], exact["closeness"], rtol=0.15, equal_nan=False)
    assert rough["betweenness"].tail(5).tolist() == [0, 3, 4, 3, 0]


def test_modules_follow_the_sizes_of_the_weights():
    peer, blocks = nx.complete_graph(12), [2] * 4 + [1] * 5 + [3] * 3
    for a, b, edge in peer.edges(data=True):
        edge["partial_correlation"] = (-1) ** (a + b) * (0.3 if blocks[a] == blocks[b] else 0.02)
    peer.add_node(12)
    assert annotated(peer).variables()["module"].tolist() == [*blocks, 0]
    assert annotated(peer).variables(resolution=0.01)["module"].max() == 1
    with pytest.raises(an.DataError, match="resolution"):
        annotated(peer).variables(resolution=0)


def test_an_edge_that_common_neighbors_contradict_ties_little():
    def modules(sign):
        peer = nx.Graph()
        for a, b in [*itertools.combinations(range(4), 2), *itertools.combinations(range(4, 8), 2)]:
            peer.add_edge(a, b, partial_correlation=0.3)
        peer.add_edges_from([(8, 0), (8, 1)], partial_correlation=0.1)
        peer.add_edges_from(
            [(8, 4, {"partial_correlation": 0.12}), (8, 5, {"partial_correlation": sign * 0.12})]
        )
        return annotated(peer).variables()["module"]

    assert (agreed := modules(1))[8] == agreed[4] != agreed[0]
    assert (opposed := modules(-1))[8] == opposed[0] != opposed[4]


def test_neither_threads_nor_the_order_of_columns_matter():
    peer = signed(nx.gnm_random_graph(300, 700, 1))
    forth, back = (
        annotated(peer).variables(threads=1),
        annotated(peer, range(299, -1, -1)).variables(threads=3),
    )
    assert_same_table(forth, back.sort_index())


@pytest.mark.parametrize(("p", "n", "density"), [(15, 400, 0.3), (40, 20_000, 0.9)])
def test_predictability_is_the_r_squared_on_the_neighbors(p, n, density):
    graph = an.Graph([(a, "->", b) for a, b in nx.gnp_random_graph(p, density, 0).edges], range(p + 1))
    data = an.Model.random(graph).sample(n)
    result = an.recover(data, test="pearson", factors=0, rows="independent")
    centered = data - data.mean()
    for v, found in result.variables()["predictability"].items():
        neighbors = centered[[*result.graph.adjacent(v)]]
        left = centered[v] - neighbors @ np.linalg.lstsq(neighbors, centered[v])[0]
        assert found == pytest.approx(1 - left.var() / centered[v].var(), abs=1e-6)


def test_predictability_is_unknown_without_correlations():
    assert an.upc(CHAIN > 0, test="categorical").variables()["predictability"].isna().all()


def test_bridge_strength_is_the_strength_towards_other_groups():
    peer = nx.barbell_graph(3, 0)
    nx.set_edge_attributes(peer, 0.5, "partial_correlation")
    peer.edges[2, 3]["partial_correlation"] = -0.1
    result = annotated(peer)
    assert result.variables()["bridge_strength"].tolist() == [0, 0, 0.1, 0.1, 0, 0]
    scales = {0: "x", 1: "y", 2: "y", 3: "y", 4: "x"}
    own = from_tables(result.graph, result.table(), pd.DataFrame({"scale": scales}))
    for communities in scales, pd.Series(scales)[::-1], "scale":
        found = own.variables(communities=communities)["bridge_strength"]
        np.testing.assert_array_equal(found, [1, 0.5, 0.5, 0.5, 0.5, np.nan])
    for bad in "size", {"a": 1}, [1] * 6, {0: [1, 2]}:
        with pytest.raises(an.DataError, match="communities"):
            own.variables(communities=bad)


def test_another_tools_weights_may_have_any_scale_and_spelling():
    peer = signed(nx.connected_caveman_graph(4, 5))
    table = nx.to_pandas_edgelist(peer).assign(
        Weight=lambda edges: 1000 * edges.pop("partial_correlation").abs()
    )
    found = from_tables(annotated(peer).graph, table).variables()
    np.testing.assert_allclose(found["strength"], 1000 * annotated(peer).variables()["strength"])
    assert found["module"].groupby(found.index // 5).nunique().tolist() == [1] * 4


def test_variables_say_what_was_done_to_each_column():
    with pytest.warns(an.DataWarning):
        frame = an.recover(CHAIN.assign(flat=1.0)).variables()
    assert frame.loc["flat", ["module", "degree", "set_aside"]].tolist() == [0, 0, "constant"]
    assert frame["degree"].tolist() == [1, 2, 1, 0]


@pytest.mark.parametrize("learn", [an.recover, an.upc, an.fci, an.search])
def test_every_result_has_variables(learn):
    result = pickle.loads(pickle.dumps(learn(CHAIN)))
    assert result.variables()["betweenness"].to_dict() == {"a": 0, "b": 1, "c": 0}


def test_a_graph_without_edges():
    result = an.recover(an.Covariance(np.eye(3), n=50))
    assert result.variables()[["module", "strength", "closeness"]].to_numpy().tolist() == [[0, 0, 0]] * 3
    assert (len(result.intervals()), result.to_sparse().nnz) == (0, 0)


def test_export_keeps_signs_and_columns(tmp_path):
    result = an.recover(CHAIN)
    ab, bc = result.table()["partial_correlation"]
    assert ab > 0 > bc
    np.testing.assert_array_equal(result.to_sparse().toarray(), [[0, ab, 0], [ab, 0, bc], [0, bc, 0]])
    assert result.to_sparse("probability")[1, 2] > 0.99
    assert result.to_networkx().edges["b", "c"]["weight"] == -bc
    result.write(tmp_path / "chain.graphml")
    for peer in result.to_networkx(), nx.read_graphml(tmp_path / "chain.graphml"):
        assert peer.edges["b", "c"]["partial_correlation"] == pytest.approx(bc)
        assert peer.nodes["b"]["strength"] == pytest.approx(ab - bc)
    with pytest.raises(an.GraphError, match="'probability'"):
        result.to_sparse("size")


def test_the_interval_of_a_strong_edge_is_that_of_fisher():
    data = an.Model.random(an.Graph("a -- b, b -- c, c -- d"), seed=3).sample(2000)
    found = an.recover(data).intervals(0.9).set_index(["source", "target"]).loc["b", "c"]
    r = an.partial_correlation(data, "b", "c", ["a", "d"]).r
    reach = stats.norm.ppf(0.95) / np.sqrt(2000 - 2 - 3)
    assert found.tolist() == pytest.approx(np.tanh(np.arctanh(r) + np.array([0, -reach, reach])), abs=1e-4)


def test_intervals_cover_although_weak_edges_were_chosen_for_being_large():
    p, covered = 300, []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        partial = np.diag(rng.uniform(0.1, 0.4, p - 1) * rng.choice([-1, 1], p - 1), 1)
        data = rng.multivariate_normal(np.zeros(p), np.linalg.inv(np.eye(p) - partial - partial.T), 150)
        found = an.recover(data).intervals()
        truth = partial[found["source"], found["target"]]
        covered += [*(found["lower"] <= truth) & (truth <= found["upper"])]
    assert len(covered) > 300
    assert 0.92 < np.mean(covered) < 0.985


def test_intervals_of_copies_keep_their_signs():
    with pytest.warns(an.DataWarning):
        found = an.recover(CHAIN.assign(d=-CHAIN["c"])).intervals().set_index(["source", "target"])
    r, lower, upper = found.loc["b", "c"]
    assert lower < r < upper < 0
    assert found.loc["c", "d"].tolist() == [-1, -1, -1]


def test_intervals_are_refused_where_they_mean_nothing():
    with pytest.raises(an.GraphError, match="fit"):
        an.fci(CHAIN).intervals()
    with pytest.raises(an.DataError, match="correlations"):
        an.upc(CHAIN > 0, test="categorical").intervals()
    with pytest.raises(an.DataError, match="level"):
        an.recover(CHAIN).intervals(95)


def test_the_modules_of_bfi_are_the_five_traits(shared):
    answers = an.read_data(shared / "data/studies/bfi.csv.gz")
    items = [f"{trait}{i}" for trait, i in itertools.product("ACENO", range(1, 6))]
    for data in answers, answers[items]:
        modules = an.recover(data).variables().loc[items, "module"].to_numpy().reshape(5, 5)
        assert (modules == modules[:, :1]).all()
        assert len(set(modules[:, 0])) == 5


def test_so_are_those_of_its_resamples(shared):
    items = an.read_data(shared / "data/studies/bfi.csv.gz").iloc[:, :25].dropna()
    modules = an.bootstrap(an.recover, items, 60).variables()["module"]
    assert modules.nunique() == len({(item[0], module) for item, module in modules.items()}) == 5
