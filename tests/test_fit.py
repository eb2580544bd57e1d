import json
import math
import pickle
from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import ancestral as an
from baseline import models as baseline
from designs import covariance_of, random_mag
from simulate import random_pairs

ANSWERS = json.loads((Path(__file__).parent / "answers" / "fits.json").read_text())


def from_biased(matrix, n, names=None):
    return an.Covariance(np.asarray(matrix) * n / (n - 1), n=n, names=names)


def noise(n, p, seed=0):
    """Rows in which everything is correlated."""
    rng = np.random.default_rng(seed)
    return rng.standard_normal((n, p)) @ (np.eye(p) + rng.standard_normal((p, p)) / math.sqrt(p))


@pytest.mark.parametrize("case", ANSWERS, ids=range(len(ANSWERS)))
def test_equals_ggm_and_lavaan(case):
    p = len(case["estimates"]) - len(case["edges"])
    matrix = np.zeros((p, p))
    matrix[np.triu_indices(p)] = matrix.T[np.triu_indices(p)] = case["upper"]
    result = an.fit(an.Graph(case["edges"], range(p)), from_biased(matrix, case["n"]))
    assert result.converged
    assert result.deviance == pytest.approx(case["deviance"], abs=1e-6)
    np.testing.assert_allclose(result.model._values, case["estimates"], atol=1e-6, rtol=0)
    if case["standard_errors"]:
        np.testing.assert_allclose(result.parameters.standard_error, case["standard_errors"], rtol=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_equals_the_baseline_when_the_model_is_wrong(seed):
    graph, rows = random_mag(9, seed, bidirected=0.5, undirected=0.45), noise(200, 9, seed)
    expected = baseline.deviance(graph.edges, np.cov(rows.T, bias=True).tolist(), 200)
    assert an.fit(graph, rows).deviance == pytest.approx(expected, abs=1e-6)


def test_three_variables_by_hand():
    data = from_biased([[1, 0.5, 0.4], [0.5, 1, 0.5], [0.4, 0.5, 1]], 100, ["X", "Y", "Z"])
    for edges in "X -> Y, Y -> Z", "X -- Y, Y -- Z", "X <-> Y, Y -> Z", "X o-o Y, Y o-o Z":
        result = an.fit(an.Graph(edges), data)
        found = result.deviance, result.df, result.log_likelihood, result.bic, result.aic
        assert found == pytest.approx((4.0822, 1, -396.9134, 816.8526, 803.8268), abs=1e-4)
        assert result.p_value == pytest.approx(stats.chi2.sf(result.deviance, 1))
    assert an.fit(an.Graph("X <-> Y, Y <-> Z"), data).deviance == pytest.approx(17.4353, abs=1e-4)


def test_log_likelihood_is_the_density_of_the_rows():
    graph, rows = random_mag(12, 3, undirected=0.4), noise(50, 12) + 7
    result = an.fit(graph, rows)
    density = stats.multivariate_normal(rows.mean(0), result.model.covariance)
    assert result.log_likelihood == pytest.approx(density.logpdf(rows).sum())
    assert an.fit(graph, covariance_of(rows)).bic == pytest.approx(result.bic)


@pytest.mark.parametrize("seed", range(6))
def test_equivalent_mags_score_the_same(seed):
    rows, pag = noise(300, 6, seed), random_mag(6, seed, degree=2.5, undirected=0).to_pag()
    scores = [an.fit(member, rows).bic for member in pag.members()]
    assert scores == pytest.approx([an.fit(pag, rows).bic] * len(scores), abs=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_a_complete_mag_is_saturated(seed):
    rows = noise(30, 8, seed)
    result = an.fit(random_mag(8, seed, undirected=0.4).completed(), rows)
    assert (result.deviance, result.df, result.p_value) == (0, 0, 1)
    np.testing.assert_allclose(result.model.covariance, np.cov(rows.T, bias=True), atol=1e-8)


def test_units_change_no_deviance_or_test():
    graph, rows = random_mag(10, 1, bidirected=0.5, undirected=0.4), noise(200, 10)
    factors = np.array([1e9, 1e-9, -3, 1, 1e9] * 2)
    plain, scaled = an.fit(graph, rows), an.fit(graph, (rows + 100) * factors)
    assert scaled.deviance == pytest.approx(plain.deviance, abs=1e-7)
    assert scaled.bic == pytest.approx(plain.bic + 2 * 200 * np.log(abs(factors)).sum())
    np.testing.assert_allclose(abs(scaled.parameters.z), abs(plain.parameters.z), rtol=1e-6)
    np.testing.assert_allclose(
        scaled.model.covariance, plain.model.covariance * np.outer(factors, factors), atol=1e-25, rtol=1e-6
    )


@pytest.mark.parametrize("seed", range(8))
def test_standard_errors_come_from_the_fisher_information(seed):
    graph = random_mag(14, seed, degree=2.6, bidirected=0.5, undirected=0.6 * (seed % 2) + 0.2)
    result = an.fit(graph, an.Model.random(graph, seed).sample(400, seed))
    model, precision = result.model, result.model.precision().toarray()

    def implied(values):
        return an.Model._of(model._layout, values).covariance.to_numpy()

    steps = 1e-6 * np.eye(result.dimension)
    slopes = [precision @ (implied(model._values + h) - implied(model._values - h)) / 2e-6 for h in steps]
    information = 400 / 2 * np.einsum("aij,bji->ab", slopes, slopes)
    # Theorem 4: the parameters are locally identified, so the dimension is their number.
    assert np.linalg.matrix_rank(np.reshape(slopes, (result.dimension, -1)), tol=1e-6) == result.dimension
    np.testing.assert_allclose(
        result.parameters.standard_error, np.linalg.inv(information).diagonal() ** 0.5, rtol=1e-5
    )


def test_intervals_cover_and_the_deviance_is_chi_square():
    graph = an.Graph("a -- b, b -- c, c -- d, d -- a, a -> e, b -> f, e <-> f, f <-> g, e -> h, h <-> f")
    model = an.Model.random(graph, 2)
    rows = model.sample(400 * 500, 1)
    fits = [an.fit(graph, rows.iloc[start::400]) for start in range(400)]
    tables = [result.parameters for result in fits]
    covered = np.mean([(t.lower < model._values) & (model._values < t.upper) for t in tables], axis=0)
    assert covered.mean() == pytest.approx(0.95, abs=0.01)
    assert covered.min() > 0.91
    assert stats.kstest([result.p_value for result in fits], "uniform").pvalue > 0.01


def test_finds_the_best_of_several_modes():
    """Seemingly unrelated regressions on few rows, against a search over their two coefficients."""
    graph, several = an.Graph([(0, "->", 2), (1, "->", 3), (2, "<->", 3)], range(4)), 0
    for seed in range(300):
        rng = np.random.default_rng(seed)
        rows = rng.standard_normal((8, 4)) @ rng.standard_normal((4, 4))
        s = np.corrcoef(rows.T)

        def objective(b, s=s):
            first, second = (1 - 2 * b[i] * s[i, i + 2] + b[i] ** 2 for i in (0, 1))
            return first * second - (s[2, 3] - b[0] * s[0, 3] - b[1] * s[1, 2] + b[0] * b[1] * s[0, 1]) ** 2

        grid = np.mgrid[-5:5:0.05, -5:5:0.05].reshape(2, -1)
        best = optimize.minimize(objective, grid[:, objective(grid).argmin()]).fun
        result = an.fit(graph, rows)
        assert result.deviance <= 8 * (math.log(best) - np.linalg.slogdet(s)[1]) + 1e-6
        several += any("several local maxima" in note for note in result.notes)
    assert several > 10


def test_says_when_it_has_not_converged():
    for edges in [(v, "<->", v + 1) for v in range(5)], [(v, "--", (v + 1) % 6) for v in range(6)]:
        with pytest.warns(an.DataWarning, match="not converged"):
            result = an.fit(an.Graph(edges), noise(50, 6), max_iterations=1)
        assert not result.converged
        assert "NOT CONVERGED" in result.summary()


@pytest.mark.parametrize(("symbol", "left"), [("--", 1e-1), ("--", 1e-4), ("<->", 1e-1), ("<->", 1e-2)])
def test_converges_on_nearly_identical_columns(symbol, left):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((100, 1)) + left * rng.standard_normal((100, 6))
    assert an.fit(an.Graph([(v, symbol, (v + 1) % 6) for v in range(6)]), rows).converged


def test_converges_along_a_narrow_ridge():
    rows = noise(30, 4)
    rows[:, 3] = rows[:, :3].sum(1) + 0.1 * rows[:, 3]
    for a, b, c, d in permutations(range(4)):
        assert an.fit(an.Graph([(a, "->", b), (a, "<->", c), (d, "->", a), (b, "<->", c)]), rows).converged


@pytest.mark.parametrize("shape", ["sparse", "wheel", "band"])
def test_undirected_with_more_variables_than_rows(shape):
    edges = {
        "sparse": random_mag(300, 0, undirected=1).edges,
        "wheel": [(0, "--", v) for v in range(1, 300)] + [(v, "--", v % 299 + 1) for v in range(1, 300)],
        "band": [(v, "--", v + step) for step in (1, 2, 3) for v in range(300 - step)],
    }[shape]
    graph, rows = an.Graph(edges, range(300)), noise(25, 300)
    result = an.fit(graph, rows)
    precision = result.model.precision()
    assert result.converged
    assert precision.nnz == 300 + 2 * len(edges)
    assert (result.iterations == 0) == (shape == "band")
    # The estimate is the only one with these zeros that agrees with the sample on the edges.
    implied, at = np.linalg.inv(precision.toarray()), precision.nonzero()
    np.testing.assert_allclose(implied[at], np.cov(rows.T, bias=True)[at], atol=1e-6)
    density = stats.multivariate_normal(rows.mean(0), implied)
    assert result.log_likelihood == pytest.approx(density.logpdf(rows).sum())
    assert math.isnan(result.deviance) and math.isnan(result.p_value)
    assert "needs more than 25 rows" in result.summary()


def test_threads_and_column_order_change_nothing():
    graph = random_mag(400, 0, undirected=0.5)
    rows = an.Model.random(graph).sample(60)
    one, two = an.fit(graph, rows, threads=1), an.fit(graph, rows.iloc[:, ::-1], threads=3)
    assert one.bic == two.bic
    pd.testing.assert_frame_equal(one.parameters, two.parameters)


def test_summary_flags_edges_that_are_not_visible():
    edges, data = "max -> min, cloud -> min, min -> wind", an.datasets.moth()
    lines = an.fit(an.Graph(edges, kind="mag"), data).summary().splitlines()
    assert lines[0].startswith("72 observations of 4 variables")
    assert [line.split("†")[0].strip() for line in lines if "†" in line] == ["max -> min", "cloud -> min", ""]
    assert "†" not in an.fit(an.Graph(edges), data).summary()


def test_latent_vertices_are_marginalized():
    graph = an.Graph("min -> wind, L -> wind, L -> moth", latent="L")
    assert an.fit(graph, an.datasets.moth()).graph == graph.to_mag()


def test_exact_covariance():
    graph = random_mag(9, 0, undirected=0.4)
    model = an.Model.random(graph)
    exact = an.Covariance(model.covariance, n=math.inf)
    result = an.fit(graph, exact)
    np.testing.assert_allclose(result.model._values, model._values, atol=1e-7)
    assert (result.deviance, result.parameters.standard_error.max()) == (0, 0)
    assert an.fit(an.Graph(graph.edges[:1], graph.nodes), exact).p_value == 0
    assert result.summary().startswith("The exact covariance")


def test_a_fit_survives_pickling_and_changes_to_the_data():
    graph, rows = random_mag(120, 0), noise(200, 120)
    expected, result = an.fit(graph, rows.copy()), an.fit(graph, rows)
    rows[:] = 0
    copy = pickle.loads(pickle.dumps(result))
    assert copy.summary() == expected.summary()
    assert an.likelihood_ratio_test(copy, expected).statistic == 0


def test_smallest_inputs():
    assert an.fit(an.Graph(nodes=[0]), [[1.0], [2.0], [6.0]]).model.covariance.iloc[0, 0] == pytest.approx(
        14 / 3
    )
    for symbol in "->", "--", "<->":
        assert "3 observations" in an.fit(an.Graph([(0, symbol, 1)]), noise(3, 2)).summary()
    with pytest.raises(an.DataError, match="no variables"):
        an.fit(an.Graph(), noise(5, 2))


@pytest.mark.parametrize("symbol", ["->", "--", "<->"])
def test_names_linearly_dependent_variables(symbol):
    rows = pd.DataFrame(noise(50, 3), columns=["W", "X", "Y"]).assign(Z=lambda d: d.X + d.Y)
    with pytest.raises(an.DataError, match=r"^'X', 'Y', 'Z' are linearly dependent"):
        an.fit(an.Graph([(a, symbol, b) for a, b in combinations("WXYZ", 2)]), rows)
    with pytest.raises(an.DataError, match="4 rows are too few"):
        an.fit(an.Graph([(a, symbol, b) for a, b in combinations(range(6), 2)]), noise(4, 6))
    assert "linearly dependent" in an.fit(an.Graph(f"X {symbol} Z", "Y"), rows).summary()


def test_refuses_a_cycle_with_no_estimate():
    rows = noise(50, 4)
    rows[:, 1] = rows[:, 0]
    with pytest.raises(an.DataError, match=r"^0, 1 are linearly dependent"):
        an.fit(an.Graph([(v, "--", (v + 1) % 4) for v in range(4)]), rows)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (an.Graph("0 <-> 1, 1 <-> 2, 2 <-> 3, 1 -> 3, 2 -> 0"), r"to_mag\(\)"),
        (an.Graph("0 -> 1, 1 -> 2, 0 <-> 2"), "ancest"),
        (an.Graph("0 -- 1", kind="skeleton"), "skeleton"),
        ("0 -> 1", "expected a Graph"),
    ],
)
def test_refuses_graphs_that_are_no_mag(graph, message):
    with pytest.raises(an.GraphError, match=message):
        an.fit(graph, pd.DataFrame(noise(20, 4), columns=list("0123")))


def test_refuses_bad_data():
    graph, rows = an.Graph("a -> b"), pd.DataFrame(noise(20, 2), columns=["a", "b"])
    for data, message in [
        (rows.rename(columns={"b": "B"}), "'b'"),
        (rows.assign(b=1.0), "constant.*'b'"),
        (rows[:1], "row"),
    ]:
        with pytest.raises(an.DataError, match=message):
            an.fit(graph, data)
    with pytest.raises(an.DataError, match="missing"):
        an.fit(graph, rows.assign(b=rows.b.shift()), missing="error")
    assert an.fit(graph, rows.assign(b=rows.b.shift(), text="unused"), missing="drop").n == 19


@pytest.mark.parametrize("common", [0, 1])
@pytest.mark.parametrize("p", [15, 25, 40, 70])
def test_a_large_district_has_the_deviance_of_its_estimates(p, common):
    """Such a fit tries random starts, which are nearly singular."""
    rows = np.random.default_rng(common).standard_normal((100, p))
    rows += common * rows[:, :1]
    band = an.Graph([(a, "<->", b) for a, b in combinations(range(p), 2) if b - a < 3])
    fit = an.fit(band, rows)
    ratio = np.linalg.solve(fit.model.covariance, np.cov(rows.T, bias=True))
    assert fit.deviance == pytest.approx(100 * (np.trace(ratio) - np.linalg.slogdet(ratio)[1] - p), abs=1e-6)


@pytest.mark.parametrize("noise", [1e-1, 1e-2, 1e-3])
@pytest.mark.parametrize("p", [24, 150])
def test_cycles_through_near_copies_converge(p, noise):
    rng = np.random.default_rng(p)
    rows = rng.standard_normal((3 * p, p))
    rows[:, 1::2] = rows[:, ::2] + noise * rows[:, 1::2]
    pairs = {(v, v + 1) for v in range(0, p, 2)} | random_pairs(p, p, rng)
    fit = an.fit(an.Graph([(a, "--", b) for a, b in pairs], range(p)), rows)
    implied, observed = fit.model.covariance.to_numpy(), np.cov(rows.T, bias=True)
    assert fit.converged and fit.iterations < 1000
    for a, b in pairs:
        assert np.allclose(implied[np.ix_([a, b], [a, b])], observed[np.ix_([a, b], [a, b])], atol=1e-6)


def test_a_large_block_is_fitted_alike_on_any_number_of_threads():
    ring = an.Graph([(v, "--", (v + step) % 2100) for v in range(2100) for step in (1, 37)])
    rows = an.Model.random(ring).sample(60)
    one, two = (an.fit(ring, rows, threads=threads).model for threads in (1, 2))
    assert (one.precision() != two.precision()).nnz == 0
    a, b = ring.to_sparse().nonzero()
    assert np.allclose(one.covariance.to_numpy()[a, b], rows.cov(ddof=0).to_numpy()[a, b], atol=1e-6)
