import math
import pickle
from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ancestral as an
from ancestral.models.effects.readings import Mixture, PlausibleGraph, Query, Readings
from ancestral.models.effects.regression import Slope
from designs import random_mag

ARROW = an.Graph("x -> y")
TRIANGLE = an.Graph("z -> x, z -> y, x -> y")
INSTRUMENTED = an.Graph("z -> x -> y, u -> x, u -> y", latent="u")
FORK = an.Graph("a -> x, b -> x, x -> y, lone")


def exact_model(seed, p=8):
    """A DAG, its covariance, and its total effects [outcome, cause]."""
    dag = random_mag(p, seed, bidirected=0, undirected=0)
    model = an.Model.random(dag, seed)
    totals = np.linalg.inv(np.eye(p) - model.coefficients.to_numpy())
    return an.Graph(dag.edges, dag.nodes), model.covariance, totals


def coverage(truth, draws, interval):
    intervals = [interval(np.random.default_rng(seed)) for seed in range(draws)]
    return np.mean([low <= truth <= high for low, high in intervals])


def fork_rows(n=4000, seed=0):
    a, b, e, f, lone = np.random.default_rng(seed).standard_normal((5, n))
    x = a + b + e
    return pd.DataFrame({"a": a, "b": b, "x": x, "y": 0.5 * x + f, "lone": lone})


@pytest.mark.parametrize("seed", range(5))
def test_an_identified_effect_is_the_sum_over_directed_paths(seed):
    dag, covariance, totals = exact_model(seed)
    exact, hidden = an.Covariance(covariance, n=math.inf), an.Graph(dag.edges, dag.nodes, latent=[1])
    for graph in dag, dag.to_cpdag(), hidden, hidden.to_mag(), hidden.to_pag():
        for x, y in permutations({*graph.nodes} - graph.latent, 2):
            found = an.effect(graph, exact, x, y)
            assert found.identified or graph != dag
            expected = totals[y, x] if found.identified else math.nan
            assert found.estimate == pytest.approx(expected, abs=1e-9, nan_ok=True)


@pytest.mark.parametrize("seed", range(8))
def test_the_readings_of_a_cpdag_are_the_effects_in_its_members(seed):
    dag, covariance, _ = exact_model(seed, 6)
    exact, cpdag = an.Covariance(covariance, n=math.inf), dag.to_cpdag()
    for x, y in permutations(dag.nodes, 2):
        found = an.effect(cpdag, exact, x, y)
        possible = {round(an.effect(member, exact, x, y).estimate, 8) for member in cpdag.members()}
        assert {round(reading.estimate, 8) for reading in found.readings} == possible
        assert found.range == pytest.approx((min(possible), max(possible)), abs=1e-7)
        assert found.table().support.sum() == pytest.approx(1)


def test_a_large_clique_gives_a_spread_of_readings():
    graph = an.Graph([(a, "--", b) for a in range(16) for b in range(a)], kind="cpdag")
    found = an.effect(graph, an.Covariance(np.eye(16) + 1, n=math.inf), 0, 1)
    assert not found.identified and found.range == pytest.approx((0, 0.5))


def test_a_covariance_gives_the_interval_of_least_squares():
    rows = an.Model.random(ARROW).sample(12)
    found = an.effect(ARROW, an.Covariance(rows.cov(), n=12), "x", "y", level=0.9)
    line = stats.linregress(rows.x, rows.y)
    assert (found.estimate, found.standard_error, found.p_value) == pytest.approx(
        (line.slope, line.stderr, line.pvalue)
    )
    assert found.interval == pytest.approx(stats.t.interval(0.9, 10, line.slope, line.stderr))


@pytest.mark.parametrize("size", [1, 2, 5])
def test_the_standard_error_is_the_sandwich_of_bell_and_mccaffrey(size):
    rows = an.Model.random(TRIANGLE).sample(43, seed=size)
    groups = np.random.default_rng(0).permutation(43) // size
    design = np.column_stack([rows.x, rows.z, np.ones(43)])
    weights = np.linalg.pinv(design)
    residuals, variance = rows.y.to_numpy() - design @ weights @ rows.y, 0
    for group in set(groups):
        inside = groups == group
        values, vectors = np.linalg.eigh(np.eye(inside.sum()) - design[inside] @ weights[:, inside])
        variance += (weights[0, inside] @ (vectors / np.sqrt(values)) @ vectors.T @ residuals[inside]) ** 2
    found = an.effect(TRIANGLE, rows, "x", "y", groups=groups if size > 1 else None)
    assert (found.estimate, found.standard_error) == pytest.approx((weights[0] @ rows.y, variance**0.5))


def test_intervals_cover_with_a_rare_exposure():
    def interval(rng):
        x = (np.arange(200) < 10).astype(float)
        data = pd.DataFrame({"x": x, "y": 2 * x + (1 + 3 * x) * rng.standard_normal(200)})
        return an.effect(ARROW, data, "x", "y").interval

    assert 0.91 < coverage(2, 200, interval) < 0.99


def test_intervals_cover_with_clusters():
    clinic = np.repeat(np.arange(12), 20)

    def interval(rng):
        x, noise = rng.standard_normal((2, 12))[:, clinic] + 0.5 * rng.standard_normal((2, 240))
        data = pd.DataFrame({"x": x, "y": x + noise, "clinic": clinic})
        return an.effect(ARROW, data, "x", "y", groups="clinic").interval

    assert 0.9 < coverage(1, 200, interval) < 0.995


@pytest.mark.parametrize("strength", [0.05, 1])
def test_an_instrument_covers_however_weak(strength):
    def estimated(rng):
        z, u, e, f = rng.standard_normal((4, 300))
        x = strength * z + 2 * u + 0.3 * e
        return an.effect(INSTRUMENTED, pd.DataFrame({"z": z, "x": x, "y": 0.5 * x - 2 * u + f}), "x", "y")

    assert coverage(0.5, 200, lambda rng: estimated(rng).interval) > 0.91
    found = estimated(np.random.default_rng(1))
    assert found.instruments == {"z"} and "instrumented by 'z'" in found.summary()
    assert (found.interval[1] - found.interval[0] < 1) == (strength == 1)


def test_a_nominal_confounder_is_adjusted_for_by_level():
    rng = np.random.default_rng(0)
    level = rng.integers(3, size=900)
    x, y = np.array([1, -2, 1])[level] + rng.standard_normal((2, 900))
    data = pd.DataFrame({"z": np.array([*"abc"])[level], "x": x, "y": y})
    assert abs(an.effect(TRIANGLE, data, "x", "y").estimate) < 0.1
    with pytest.raises(an.DataError, match="'z' has more than two levels"):
        an.effect(TRIANGLE, data, "z", "y")


def test_a_minimal_set_serves_where_the_optimal_one_is_not_measured():
    graph, rows = an.Graph("x -> y, lone -> y"), fork_rows(100)
    assert an.effect(graph, rows, "x", "y").adjustment_set == {"lone"}
    assert an.effect(graph, rows[["x", "y"]], "x", "y").adjustment_set == set()


def test_an_open_effect_needs_only_its_own_columns():
    graph, rows = an.Graph("a -> x -> y, a -> y", kind="mag"), fork_rows(100)
    assert [reading.verdict for reading in an.effect(graph, rows, "x", "y").readings] == [
        "effect if unconfounded"
    ]
    found = an.effect(graph, rows[["x", "y"]], "x", "y")
    assert not found.identified and not found.readings and "not identified" in found.summary()


def test_a_regression_that_cannot_be_fitted_is_refused():
    rows = fork_rows(50)
    with pytest.raises(an.DataError, match="'x' is constant, or linearly dependent"):
        an.effect(TRIANGLE, rows.assign(z=2 * rows.x), "x", "y")
    with pytest.raises(an.GraphError, match="both 'x'"):
        an.effect(TRIANGLE, rows, "x", "x")


def test_quitting_smoking_adds_weight(shared):
    data = pd.read_csv(shared / "data" / "studies" / "nhefs.csv.gz")
    edges = [(v, "->", end) for v in data.columns.drop(["qsmk", "wt82_71"]) for end in ("qsmk", "wt82_71")]
    found = an.effect(an.Graph([*edges, ("qsmk", "->", "wt82_71")]), data, "qsmk", "wt82_71")
    assert found.estimate == pytest.approx(3.4, abs=0.15) and 2 < found.interval[0] < 3


def test_the_search_gives_the_size_of_the_effect_of_quitting(shared):
    data = pd.read_csv(shared / "data" / "studies" / "nhefs.csv.gz")
    born, outcome = ["sex", "race", "age"], ["qsmk", "wt82_71"]
    known = an.Knowledge([born, data.columns.drop(born + outcome), *outcome])
    found = an.search(data, known).effect(*outcome)
    low, high = found.interval_if_cause
    assert 1.5 < low < 3.4 < high < 4.6 and found.interval[0] == 0
    assert f"If it is, the interval is {low:.4g} to {high:.4g}" in found.summary()


@pytest.mark.parametrize("is_drawn, doubt", [(False, 0.05), (True, 0)])
def test_a_drawn_rival_of_a_settled_effect_counts_as_the_member_that_it_is(is_drawn, doubt):
    def readings(*weighted):
        graphs = [an.Graph(text, FORK.nodes, kind="mag") for text, _ in weighted]
        plausible = [
            PlausibleGraph(graph.to_pag(), graph, weight, is_drawn)
            for graph, (_, weight) in zip(graphs, weighted, strict=True)
        ]
        return Readings(plausible, "x", "y", Query(an.prepare(fork_rows()), "x", "y", 0.95))

    settled, unsettled = "a -> x, b -> x, x -> y", "x -> y"
    assert readings((settled, 0.9), (unsettled, 0.1)).support("no effect") == pytest.approx(doubt)
    assert readings((unsettled, 0.9), (settled, 0.1)).support("no effect") == pytest.approx(0.45)


LEARNERS = [an.fci, an.rfci, an.search]


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_learned_effect(learner):
    rows = fork_rows()
    result = learner(rows)
    found = result.effect("x", "y")
    assert found.identified and 0.45 < found.interval[0] < found.estimate < found.interval[1] < 0.55
    assert found.readings[0].verdict == "effect" and found.p_value < 0.05
    assert an.effect(result.graph, rows, "x", "y") == found
    assert an.effect(pickle.loads(pickle.dumps(result.graph)), rows, "x", "y") == found
    assert pickle.loads(pickle.dumps(result)).effect("x", "y") == found
    assert learner(rows[["y", "lone", "x", "b", "a"]]).effect("x", "y").interval == pytest.approx(
        found.interval
    )
    assert learner(rows.assign(y=100 * rows.y)).effect("x", "y").estimate == pytest.approx(
        100 * found.estimate, rel=0.01
    )
    of_matrix = learner(an.Covariance(rows.cov(), n=len(rows))).effect("x", "y")
    assert of_matrix.estimate == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("learner", LEARNERS)
def test_only_the_users_statements_give_a_certain_zero(learner):
    rows = fork_rows()
    result = learner(rows)
    for x, y in ("y", "x"), ("lone", "y"), ("x", "a"):
        found = result.effect(x, y)
        assert found.interval[0] <= 0 <= found.interval[1] and found.interval != (0, 0)
        assert an.effect(FORK, rows, x, y).interval == (0, 0)
    assert learner(rows, knowledge=an.Knowledge(tiers=["x", "y"])).effect("y", "x").interval == (0, 0)
    assert an.effect(an.Graph(result.graph.edges, kind="pag"), rows, "y", "x").interval == (0, 0)


@pytest.mark.parametrize("learner", LEARNERS)
def test_an_open_mark_gives_a_range_unless_the_cause_is_exogenous(learner):
    rows = fork_rows()
    found = learner(rows).effect("a", "y")
    assert not found.identified and math.isnan(found.estimate)
    assert found.range == pytest.approx((0, 0.5), abs=0.08) and "effect if unconfounded" in found.summary()
    found = learner(rows, knowledge=an.Knowledge(exogenous=["a"])).effect("a", "y")
    assert found.identified and found.estimate == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_copy_has_the_effect_in_its_own_units(learner):
    rows = fork_rows()
    with pytest.warns(an.DataWarning):
        result = learner(rows.assign(x2=-2 * rows.x, flat=1.0))
    assert result.effect("x2", "y").estimate == pytest.approx(result.effect("x", "y").estimate / -2)
    for x, y, message in ("x", "x2", "copies"), ("flat", "y", "'flat'"), ("y", "flat", "'flat'"):
        with pytest.raises(an.DataError, match=message):
            result.effect(x, y)


@pytest.mark.parametrize("slope", [-1, 1])
@pytest.mark.parametrize("none", [0.025, 0.05, 0.975, 0.9749999999999999, 0.9750000000000001])
def test_a_support_that_equals_a_tail_gives_a_finite_interval(slope, none):
    readings = SimpleNamespace(
        all=[an.Reading("effect", 1 - none, frozenset())],
        slopes={frozenset(): Slope(slope, 0.01, 1000, (0, 0), 0)},
        support=lambda verdict: none,
    )
    low, high = Mixture(readings).interval(0.95)
    assert -1.1 < low <= high < 1.1 and (low <= 0 <= high) == (none >= 0.05)


def test_the_tests_of_a_graphs_independences():
    rows = fork_rows(500)
    table = an.independence_tests(FORK, rows)
    assert len(table) == 7 and not table.rejected.any() and table.p_value.is_monotonic_increasing
    row = table.loc["a _||_ y | x"]
    assert (row.partial_correlation, row.p_value) == pytest.approx(
        an.partial_correlation(rows, "a", "y", "x")
    )
    assert table.adjusted_p_value.iloc[0] == pytest.approx(min(1, 7 * table.p_value.iloc[0]))
    wrong = an.independence_tests(an.Graph("a -> x -> b, x -> y"), rows)
    assert wrong.index[wrong.rejected].tolist() == ["a _||_ b | x"]
    assert an.independence_tests(ARROW, rows).empty


@pytest.mark.parametrize("learner", [an.search, an.fci])
def test_the_effect_of_an_exogenous_variable_is_its_regression_without_an_edge(learner):
    rng = np.random.default_rng(4)
    rows = pd.DataFrame(rng.standard_normal((300, 3)), columns=[*"uvy"]).assign(arm=np.arange(300) % 2)
    rows["y"] += 0.25 * rows.arm - rows.groupby("arm").y.transform("mean")
    result = learner(rows, knowledge=an.Knowledge(exogenous="arm"), rows="independent")
    found = an.effect(result, "arm", "y")
    assert not result.graph.adjacent("arm") and found == result.effect("arm", "y")
    assert found.estimate == pytest.approx(0.25) and 0.01 < found.p_value < 0.05


@pytest.mark.parametrize("ending", ["csv", "tsv", "txt", "graphml", "dot", "dagitty", "tetrad"])
def test_a_file_says_that_its_graph_was_learned(tmp_path, ending):
    rows = an.Model.random(an.Graph("a -> x, b -> x, x -> y"), seed=2).sample(2000, seed=2)
    learned, path = an.search(rows).graph, tmp_path / f"graph.{ending}"
    learned.write(path)
    an.read_graph(path).write(path)
    graph = pickle.loads(pickle.dumps(an.read_graph(path)))
    with pytest.raises(an.GraphError, match=r"was learned.*known=True"):
        an.effect(graph, rows, "x", "y")
    an.Graph(learned.edges).write(path)
    drawn = an.effect(an.read_graph(path), rows, "x", "y")
    assert graph == learned and an.effect(graph, rows, "x", "y", known=True) == drawn


def test_an_effect_names_the_levels_of_a_text_variable():
    arm = np.tile(["sham", "active"], 100)
    rows = pd.DataFrame(
        {"arm": arm, "y": 3 * (arm == "active") + np.random.default_rng(0).standard_normal(200)}
    )
    found = an.effect(an.Graph("arm -> y"), rows, "arm", "y")
    assert found.estimate < -2 and "from its baseline 'active' to 'sham'" in found.summary()


def test_arrows_that_were_read_as_a_mag_name_the_kind():
    rows = an.Model.random(an.Graph("x -> y")).sample(50)
    assert "kind='dag'" in an.effect(an.Graph("x -> y", kind="mag"), rows, "x", "y").summary()
