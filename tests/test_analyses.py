"""The moth analyses of Richardson and Spirtes, and the functions that they use."""

import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import ancestral as an
from designs import covariance_of, hidden_dag, random_mag

MOTH = an.datasets.moth()
DEMPSTER = an.Graph("max -- min, min -- wind, min -- cloud, rain -- cloud, cloud -- moth, wind -- moth")
WHITTAKER = an.Graph(
    "max -- min, min -- wind, min -- cloud, max -- cloud, rain -- cloud, "
    "min -> moth, wind -> moth, cloud -> moth"
)
FCI = an.Graph("max -> min, cloud -> min, min -> wind, cloud -> rain, cloud -> moth, wind <-> moth")
WITHOUT_MIN = "wind -- rain, rain -> cloud, cloud -> moth, max <-> cloud, max <-> moth"
CHAIN = an.Graph("max -> min, rain -> cloud, min -- cloud")


def test_moth_deviances():
    found = [
        (result.dimension, round(result.deviance, 3))
        for result in (an.fit(g, MOTH) for g in (DEMPSTER, WHITTAKER, FCI))
    ]
    assert found == [(12, 15.857), (14, 4.810), (12, 6.622)]
    assert an.fit_chain_graph(WHITTAKER, MOTH).bic == pytest.approx(an.fit(WHITTAKER, MOTH).bic)


def test_moth_without_min():
    smaller, larger = (an.fit(an.Graph(WITHOUT_MIN + more), MOTH) for more in ("", ", wind -> moth"))
    assert [round(smaller.deviance, 3), smaller.df, round(larger.deviance, 3), larger.df] == [
        10.219,
        5,
        2.005,
        4,
    ]


@pytest.mark.parametrize("fit", [an.fit, an.fit_chain_graph])
def test_the_fci_model_is_nested_in_whittakers(fit):
    test = an.likelihood_ratio_test(an.fit(FCI, MOTH), fit(WHITTAKER, MOTH))
    assert (test.statistic, test.df, test.p_value) == pytest.approx((1.812, 2, 0.404), abs=5e-4)
    with pytest.raises(an.GraphError, match="not nested"):
        an.likelihood_ratio_test(an.fit(DEMPSTER, MOTH), fit(WHITTAKER, MOTH))


def test_nesting_agrees_with_every_separation():
    queries = [
        (x, y, given)
        for x, y in combinations(range(5), 2)
        for size in range(4)
        for given in combinations({*range(5)} - {x, y}, size)
    ]
    rows, rng, models = np.random.default_rng(0).standard_normal((50, 5)), np.random.default_rng(1), []
    for seed in range(90):
        name = rng.permutation(5).tolist()
        edges = random_mag(5, seed, degree=1 + seed % 7 / 2, bidirected=0.6, undirected=seed % 3 * 0.4).edges
        graph = an.Graph([(name[a], edge, name[b]) for a, edge, b in edges], range(5))
        models.append((an.fit(graph, rows), {query for query in queries if graph.m_separated(*query)}))
    nested = 0
    for smaller, more in models:
        for larger, fewer in models:
            if fewer <= more:
                nested += an.likelihood_ratio_test(smaller, larger).statistic > 0
            else:
                with pytest.raises(an.GraphError, match="not nested"):
                    an.likelihood_ratio_test(smaller, larger)
    assert nested > 300


def test_a_chain_graph_is_nested_by_its_own_separations():
    chain = an.fit_chain_graph(CHAIN, MOTH)
    moral = an.fit(an.Graph("max -- min, rain -- cloud, min -- cloud, max -- rain"), MOTH)
    assert an.likelihood_ratio_test(chain, moral).df == 1
    with pytest.raises(an.GraphError, match="not nested"):
        an.likelihood_ratio_test(chain, an.fit(an.Graph("max -> min, rain -> cloud, min <-> cloud"), MOTH))


def test_refuses_fits_to_different_data():
    rows = np.random.default_rng(0).standard_normal((30, 2))
    smaller, graph = an.fit(an.Graph(nodes=[0, 1]), rows), an.Graph([(1, "->", 0)])
    for other in rows[:-1], rows * [1, 2], np.c_[rows[:, 0], rows[::-1, 1]]:
        with pytest.raises(an.DataError, match="different data"):
            an.likelihood_ratio_test(smaller, an.fit(graph, other))
    assert an.likelihood_ratio_test(smaller, an.fit(graph, an.Covariance(np.cov(rows.T), n=30))).df == 1


def test_chain_graph_meets_its_definition():
    result = an.fit_chain_graph(CHAIN, MOTH)
    implied = result.covariance.loc[
        ["max", "rain", "min", "cloud"], ["max", "rain", "min", "cloud"]
    ].to_numpy()
    precision, sample = np.linalg.inv(implied), MOTH.matrix[np.ix_([1, 3, 0, 4], [1, 3, 0, 4])] * 71 / 72
    assert [implied[0, 1], precision[0, 3], precision[1, 2]] == pytest.approx([0, 0, 0], abs=1e-9)
    ratio = precision @ sample
    assert result.deviance == pytest.approx(72 * (np.trace(ratio) - np.linalg.slogdet(ratio)[1] - 4))
    moral = an.fit(an.Graph("max -- min, rain -- cloud, min -- cloud, max -- rain"), MOTH)
    assert result.deviance == pytest.approx(moral.deviance - 72 * math.log(1 - 0.09**2))
    table = result.parameters.set_index(["source", "edge", "target"])
    assert len(table) == result.dimension == 7
    assert table.estimate["max", "->", "min"] == pytest.approx(precision[0, 2])
    assert "a chain graph" in result.summary()


@pytest.mark.parametrize(
    "edges", ["max <-> min", "max -> min, min -- wind, wind -- max", "max -> min, min -- wind, wind -> max"]
)
def test_refuses_what_is_no_chain_graph(edges):
    with pytest.raises(an.GraphError, match="chain graph"):
        an.fit_chain_graph(an.Graph(edges), MOTH)


def test_forward_selection_retraces_dempster():
    result = an.forward_selection(MOTH)
    steps = ["-".join(sorted(pair)) for pair in result.table()[["source", "target"]].to_numpy()]
    assert steps == ["cloud-rain", "cloud-min", "max-min", "min-wind", "cloud-moth", "moth-wind"]
    assert (result.graph, round(result.fit.p_value, 3)) == (DEMPSTER, 0.070)
    assert "15.857" in result.summary()


def mixtures(seed):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((60, 7)) @ (np.eye(7) + seed * rng.standard_normal((7, 7)))


def near_copies(noise):
    rows = np.random.default_rng(0).standard_normal((200, 8))
    rows[:, 1::2] = rows[:, ::2] + noise * rows[:, 1::2]
    rows[:, 2:] += 0.5 * rows[:, :-2]
    return rows


@pytest.mark.parametrize(
    ("rows", "alpha"),
    [
        *((mixtures(seed), 0.9) for seed in range(1, 5)),
        (near_copies(1e-3), 0.05),
        (np.random.default_rng(0).standard_normal((300, 12)).cumsum(axis=1).cumsum(axis=1), 0.05),
        (hidden_dag(18, 3, 3, 300, 1)[0], 0.05),
    ],
)
def test_forward_selection_takes_the_best_edge_at_every_step(rows, alpha):
    edges, vertices, data = [], range(rows.shape[1]), covariance_of(rows)
    for step in an.forward_selection(rows, alpha).table().itertuples():
        absent = [(a, "--", b) for a, b in combinations(vertices, 2) if (a, "--", b) not in edges]
        best = min(an.fit(an.Graph([*edges, edge], vertices), data).deviance for edge in absent)
        assert step.deviance == pytest.approx(best, abs=1e-5)
        edges.append((step.source, "--", step.target))
    assert edges


def test_forward_selection_follows_labels_and_not_columns_or_threads():
    frame = pd.DataFrame(hidden_dag(90, 15, 2.5, 900, 2)[0]).add_prefix("v")
    found, turned = an.forward_selection(frame), an.forward_selection(frame.iloc[:, ::-1], threads=1)
    assert found.graph == turned.graph
    assert found.table().gain.tolist() == pytest.approx(turned.table().gain.tolist())
    assert found.table().deviance.iloc[-1] == pytest.approx(found.fit.deviance)


def test_forward_selection_names_columns_too_close_to_fit():
    with pytest.raises(an.DataError, match="too nearly equal"):
        an.forward_selection(near_copies(3e-5))


def test_edge_exclusion_deviances_are_those_of_fits():
    table = an.edge_exclusion_deviances(MOTH)
    assert len(table) == 15
    for row in table.itertuples():
        kept = [(a, "--", b) for a, b in combinations(MOTH.names, 2) if {a, b} != {row.source, row.target}]
        result = an.fit(an.Graph(kept), MOTH)
        assert (row.deviance, row.p_value) == pytest.approx((result.deviance, result.p_value))


@pytest.mark.parametrize("p", [1, 2, 257, 1100])
def test_edge_exclusion_deviances_in_pieces_are_those_of_one_inverse(p):
    rows = np.random.default_rng(p).standard_normal((p + 50, p))
    rows[:, 1:] += rows[:, :-1]
    table, inverse = an.edge_exclusion_deviances(rows), np.linalg.inv(rows.T @ (rows - rows.mean(0)))
    a, b = table.source.to_numpy(int), table.target.to_numpy(int)
    assert (a < b).all()
    assert len(np.unique(a * p + b)) == len(table) == p * (p - 1) // 2
    assert np.allclose(table.partial_correlation, -inverse[a, b] / np.sqrt(inverse[a, a] * inverse[b, b]))
    assert table.deviance.is_monotonic_decreasing


@pytest.mark.parametrize("method", [an.forward_selection, an.edge_exclusion_deviances])
def test_the_saturated_model_needs_rows(method):
    with pytest.raises(an.DataError, match="more than 4 rows"):
        method(np.random.default_rng(0).standard_normal((4, 5)))
