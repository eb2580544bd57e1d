"""Fit indices, standardized estimates and modification indices against lavaan and their definitions."""

import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest

import ancestral as an
from ancestral.models import information
from designs import random_mag
from tables import assert_same_table

ANSWERS = json.loads((Path(__file__).parent / "answers" / "fit_indices.json").read_text())


def edges_of(table):
    return list(zip(table.source, table.edge, table.target, strict=True))


@pytest.mark.parametrize("case", ANSWERS, ids=range(len(ANSWERS)))
def test_equals_lavaan(case):
    n, matrix = case["n"], np.array(case["matrix"])
    fit = an.fit(an.Graph(case["edges"], range(len(matrix))), an.Covariance(matrix * n / (n - 1), n=n))
    assert [fit.rmsea, *fit.rmsea_interval, fit.cfi, fit.tli, fit.srmr] == pytest.approx(
        case["indices"], abs=1e-5
    )
    assert fit.table().standardized.tolist() == pytest.approx(case["standardized"], abs=1e-5)
    table = fit.modification_indices()
    assert sorted(edges_of(table)) == sorted(map(tuple, case["new"]))
    found = table.set_index(["source", "edge", "target"]).loc[[*map(tuple, case["new"])]]
    assert found.statistic.tolist() == pytest.approx(case["statistics"], rel=1e-3, abs=1e-4)
    assert found.expected_estimate.tolist() == pytest.approx(case["expected"], rel=1e-3, abs=1e-4)
    assert table.statistic.round(3).is_monotonic_decreasing


@pytest.mark.parametrize(("seed", "undirected"), [(0, 0), (1, 0.5), (2, 0.5), (3, 0.6), (4, 1)])
def test_modification_indices_foretell_the_refit(seed, undirected):
    graph = random_mag(6, seed, degree=2.5, bidirected=0.4, undirected=undirected)
    rows = an.Model.random(graph, seed).sample(100_000, seed) * np.arange(1, 7)
    data = an.Covariance(rows.cov(), n=len(rows))
    fit, refits = an.fit(graph, data), 0
    table = fit.modification_indices()
    for edge, row in zip(edges_of(table), table.itertuples(), strict=True):
        larger = an.Graph([*graph.edges, edge], graph.nodes)
        assert larger.is_ancestral() == row.ancestral
        if row.ancestral and larger.is_mag():
            refit, refits = an.fit(larger, data), refits + 1
            assert fit.deviance - refit.deviance == pytest.approx(row.statistic, rel=0.05, abs=0.01)
            estimate = refit.table().set_index(["source", "edge", "target"]).estimate[edge]
            assert estimate == pytest.approx(row.expected_estimate, rel=0.05, abs=1e-4)
    assert refits >= 3


def test_undirected_edges_are_standardized_to_partial_correlations():
    rows = an.Model.random(an.Graph("a -- b, b -- c, a -- c")).sample(80) * [1, 5, 20]
    table = an.fit(an.Graph("a -- b, b -- c, a -- c"), rows).table()
    inverse = np.linalg.inv(rows.corr())
    partial = [-inverse[a, b] / math.sqrt(inverse[a, a] * inverse[b, b]) for a, b in ((0, 1), (0, 2), (1, 2))]
    assert table.standardized.tolist() == pytest.approx([*partial, *1 / inverse.diagonal()])


def test_indices_at_the_limits():
    moth = an.datasets.moth()
    saturated = an.fit(an.Graph("min -> max"), moth)
    assert (saturated.rmsea, saturated.rmsea_interval, saturated.cfi, saturated.tli) == (0, (0, 0), 1, 1)
    assert saturated.srmr == pytest.approx(0)
    assert saturated.modification_indices().empty
    graph = an.Graph("a -> b, b -> c")
    exact = an.fit(graph, an.Covariance(an.Model.random(graph).covariance, n=math.inf))
    assert (exact.rmsea, exact.cfi, exact.modification_indices().statistic.max()) == (0, 1, 0)
    ring = an.Graph([(v, "--", (v + 1) % 30) for v in range(30)])
    wide = an.fit(ring, an.Model.random(ring).sample(20))
    assert np.isnan([wide.rmsea, *wide.rmsea_interval, wide.cfi, wide.tli, wide.srmr]).all()
    assert len(wide.modification_indices()) == wide.df


def test_a_chain_graph_and_a_pickle_have_the_indices_too():
    graph, moth = an.Graph("max -- min, min -> wind, wind -> moth"), an.datasets.moth()
    fit, chain = an.fit(graph, moth), an.fit_chain_graph(graph, moth)
    assert (chain.rmsea, chain.cfi, chain.srmr) == pytest.approx((fit.rmsea, fit.cfi, fit.srmr))
    again = pickle.loads(pickle.dumps(an.fit(graph, moth)))
    assert again.summary() == fit.summary()
    with pytest.raises(an.DataError, match="pickled"):
        again.modification_indices()


def test_a_result_is_fitted_to_its_own_data():
    rows = an.Model.random(an.Graph("a -> c, b -> c, c -> d")).sample(400)
    for found in an.upc(rows), an.fci(rows):
        own, given = (
            fit.table().drop(columns=["z", "p_value"]) for fit in (an.fit(found), an.fit(found.graph, rows))
        )
        assert_same_table(own, given)
        assert an.fit(found, rows[:100]).n == 100
    with pytest.raises(an.DataError, match="needs data"):
        an.fit(found.graph)


def test_a_huge_models_summary_lists_its_strongest_edges(monkeypatch):
    monkeypatch.setattr(information, "_QUICK_PARAMETERS", 50)
    ring = an.Graph([(v, "--", (v + 1) % 40) for v in range(40)])
    fit = an.fit(ring, an.Model.random(ring).sample(100))
    table, listed = fit.table()[:40], [line.split() for line in fit.summary().splitlines() if " -- " in line]
    expected = table.standardized[table.standardized.abs().nlargest(30).index]
    assert [float(cells[-1]) for cells in listed] == pytest.approx(expected.tolist(), abs=5e-4)


def test_a_factor_model_gets_no_indices_from_its_mag():
    items = [f"q{j}" for j in range(5)]
    rows = an.Model.random(an.Graph("q0 -> q1 -> q2, q3 -> q4")).sample(300)
    fit = an.fit(an.Graph([("f", "->", item) for item in items], latent="f"), rows)
    assert np.isnan([fit.cfi, fit.tli, fit.rmsea, fit.srmr, fit.p_value]).all()
    assert "latent 'f'" in fit.summary()
    confounded = an.Graph("u -> q0, u -> q1, q1 -> q2", latent="u")
    assert an.fit(confounded, rows).cfi == an.fit(confounded.to_mag(), rows).cfi
