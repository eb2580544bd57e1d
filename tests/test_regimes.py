"""Rows that were pooled from experiments."""

import pickle
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import ancestral as an
from ancestral.cli import main

CHAIN = {"a": {}, "b": {"a": 0.8}, "c": {"b": -0.7}, "d": {"c": 0.6}}
CONFOUNDED = {"h": {}, "x": {"h": 1.0}, "y": {"h": 1.0, "x": 0.5}, "w": {"h": 1.0}}
# The share of its coefficients that a target keeps, and its error's mean and deviation.
SHIFT, SET, NOISE = (1, 1.5, 1), (0, 0, 1), (1, 0, 2.5)


def pooled(system, targets, change=SHIFT, n=500, seed=0):
    rng, parts = np.random.default_rng(seed), []
    for regime, aims in targets.items():
        rows = {}
        for name, parents in system.items():
            keeps, mean, deviation = change if name in aims else (1, 0, 1)
            rows[name] = keeps * sum(rows[u] * b for u, b in parents.items()) + rng.normal(mean, deviation, n)
        parts.append(pd.DataFrame(rows).assign(arm=regime))
    return pd.concat(parts, ignore_index=True).drop(columns="h", errors="ignore")


def sure_arrows(result):
    table = result.table().query("edge == '->' and support >= 0.9")
    return {*(table.source + table.target)}


@pytest.fixture(scope="module")
def drug():
    targets = {"none": [], "drug": ["b"]}
    rows = pooled(CHAIN, targets, SET, n=1500)
    return rows, targets, an.search(rows, regimes="arm", targets=targets)


@pytest.mark.parametrize("change", [SHIFT, SET, NOISE])
def test_an_intervention_of_any_kind_directs_a_chain(change):
    targets = {"none": [], "first": ["a"], "second": ["b"]}
    rows = pooled(CHAIN, targets, change, n=1000)
    found = an.search(rows, regimes="arm", targets=targets)
    assert {"bc"} <= sure_arrows(found) <= {"ab", "bc", "cd"} and "d" in found.graph.children("c")
    assert found.graph.nodes == (*"abcd",) and found.discount == 1
    assert not sure_arrows(an.search(rows[rows.arm == "none"].drop(columns="arm")))


@pytest.mark.parametrize("change", [SHIFT, SET, NOISE])
def test_unknown_targets_are_learned(change):
    rows = pooled(CHAIN, {"none": [], "one": ["b"], "sham": [], "two": ["c", "d"]}, change)
    found = an.search(rows, regimes="arm", targets={"none": [], "one": "b"})
    likely = found.targets.query("support > 0.5")
    assert {*zip(likely.regime, likely.target, likely.known, strict=True)} == {
        ("one", "b", True),
        ("two", "c", False),
        ("two", "d", False),
    }
    assert "two on" in found.summary()


def test_regimes_that_change_nothing_direct_nothing():
    rows = pooled(CHAIN, dict.fromkeys(range(5), ()))
    found = an.search(rows, regimes="arm")
    assert (found.targets.support < 0.5).all() and not sure_arrows(found)


def test_an_experiment_tells_a_cause_from_a_confounder_and_gives_its_effect():
    targets = {"none": [], "drug": ["x"]}
    found = an.search(pooled(CONFOUNDED, targets, n=2000), regimes="arm", targets=targets)
    assert sure_arrows(found) >= {"xy"} and "w" not in found.graph.descendants("x")
    effect = found.effect("x", "y")
    assert effect.interval[0] < 0.5 < effect.interval[1] < 0.65 and "experiment" in effect.reason
    low, high = found.effect("x", "w").interval
    assert low <= 0 <= high < 0.2


def test_the_fit_has_the_estimates_without_intervention(drug):
    rows, targets, found = drug
    fit = an.fit(an.Graph("a -> b -> c -> d"), rows, regimes="arm", targets=targets)
    estimates = fit.table().set_index(["source", "target"])
    control = stats.linregress(*rows[rows.arm == "none"][["a", "b"]].to_numpy().T)
    assert estimates.estimate["a", "b"] == pytest.approx(control.slope, rel=0.005)
    assert estimates.standard_error["a", "b"] == pytest.approx(control.stderr, rel=0.01)
    assert estimates.estimate["b", "c"] == pytest.approx(stats.linregress(rows.b, rows.c).slope, rel=0.005)
    # Each regime has 4 means and 10 covariances. The model has 11 parameters, and 3 more for the target.
    assert fit.df == 14 and "2 regimes" in fit.summary()
    assert (
        an.fit(found).deviance == pytest.approx(found.fit.deviance) == pytest.approx(fit.deviance, rel=0.01)
    )
    assert an.fit(an.Graph("b -> a, b -> c -> d"), rows, regimes="arm", targets=targets).p_value < 1e-9
    assert not an.independence_tests(found.graph, rows).rejected.any()


def test_the_test_of_the_model_keeps_its_level():
    targets, graph = {0: [], 1: ["b"], 2: ["c", "d"]}, an.Graph("a -> b -> c -> d")
    samples = (pooled(CHAIN, targets, (0.3, 1, 2), n=200, seed=seed) for seed in range(60))
    p_values = [an.fit(graph, rows, regimes="arm", targets=targets).p_value for rows in samples]
    assert stats.kstest(p_values, "uniform").pvalue > 0.01


def test_an_effect_leaves_out_the_regimes_that_cut_its_path(drug):
    rows, targets, found = drug
    effect = an.effect(an.Graph("a -> b -> c -> d"), rows, "a", "c", regimes="arm", targets=targets)
    assert effect.interval[0] < -0.56 < effect.interval[1] < -0.45
    again = an.effect(pickle.loads(pickle.dumps(found.graph)), rows[::-1], "b", "d")
    assert again.estimate == pytest.approx(found.effect("b", "d").estimate) == pytest.approx(-0.42, abs=0.04)


def test_a_graph_file_does_not_forget_that_there_were_regimes(drug, tmp_path):
    rows, targets, found = drug
    found.write(tmp_path / "a.graphml")
    graph = an.read_graph(tmp_path / "a.graphml")
    with pytest.raises(an.DataError, match="regimes="):
        an.fit(graph, rows)
    assert an.fit(graph, rows, regimes="arm", targets=targets).deviance == pytest.approx(found.fit.deviance)


def test_neither_the_container_nor_the_order_matters(drug):
    rows, targets, found = drug
    shuffled = rows.sample(frac=1, random_state=0)
    other = an.search(shuffled[[*"dcba"]], regimes=shuffled.arm.to_numpy(), targets=targets, threads=1)
    assert other.graph == found.graph
    assert sorted(other.table().support) == pytest.approx(sorted(found.table().support))
    array = np.column_stack([rows.drop(columns="arm"), rows.arm == "drug"])
    assert (1, "->", 2) in an.search(array, regimes=4, targets={0: [], 1: [1]}).graph.edges


def test_a_knockout_may_be_constant_and_a_variable_nominal_or_exogenous():
    targets = {"none": [], "out": ["b"], "more": ["a"]}
    rows = pooled(CHAIN, {"none": [], "out": ["b"]}, (0, -2, 0))
    rows = pd.concat([rows, pooled(CHAIN, {"more": ["a"]}, seed=1)], ignore_index=True)
    rows["d"] = np.array(["mid", "low", "top"])[np.digitize(rows.d, [-0.5, 0.5])]
    found = an.search(rows, an.Knowledge(exogenous="a"), regimes="arm", targets=targets, test="pearson")
    assert found.graph == an.Graph("a -> b -> c -> d", kind="pag") and sure_arrows(found) >= {"ab", "bc"}


def test_bootstrap_draws_the_regimes_with_the_rows(drug):
    rows, targets, _ = drug
    stability = an.bootstrap(an.search, rows, 4, regimes="arm", targets=targets, effort=0.3)
    assert ("b", "->", "c") in stability.graph.edges and "arm" not in stability.graph.nodes


def test_the_picture_has_the_regimes(drug):
    assert "regime drug" in {text.get_text().replace("\n", " ") for text in drug[2].plot().texts}


def test_the_command_line(drug, tmp_path, monkeypatch):
    rows, _, found = drug
    monkeypatch.chdir(tmp_path)
    rows.replace({"arm": {"drug": "b"}}).to_csv("rows.csv", index=False)

    def run(command):
        done = CliRunner().invoke(main, shlex.split(f"{command} --regimes arm --control none"))
        assert done.exit_code == 0, done.output
        return done.stdout

    run(
        "search rows.csv --named-targets -o a.csv --bootstrap 2 "
        "--learned-targets t.csv --hidden-variables h.csv"
    )
    assert an.read_graph("a.csv") == found.graph
    assert pd.read_csv("t.csv").to_numpy().tolist() == [["b", "b", 1, True]]
    assert "2 regimes" in run("fit a.csv rows.csv --target b b")
    assert " is -0.3" in run("effect search rows.csv b d --target b b")
    assert " is -0.3" in run("effect 'a -> b -> c -> d' rows.csv b d --target b b --kind dag")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"targets": {"none": []}}, "needs regimes="),
        ({"regimes": "group"}, "no column 'group'"),
        ({"regimes": "a"}, "many rows share"),
        ({"regimes": ["arm", "a"]}, "one column"),
        ({"regimes": [None, *"x" * 2999]}, "no value in row 0"),
        ({"regimes": "arm", "targets": {"placebo": []}}, "the regimes are 'drug', 'none'"),
        ({"regimes": "arm", "targets": {"drug": ["q"]}}, "targets 'q', which the data lack"),
        ({"regimes": "arm", "targets": ["b"]}, "must be a dict"),
        ({"regimes": "arm", "penalty": 1}, "takes no regimes"),
    ],
)
def test_bad_designs_are_named(drug, options, message):
    with pytest.raises(an.DataError, match=message):
        an.search(drug[0], **options)


def test_a_model_needs_rows_and_every_regime(drug):
    with pytest.raises(an.DataError, match="needs rows"):
        an.search(an.datasets.moth(), regimes=[0, 1])
    with pytest.raises(an.DataError, match="lacks 'drug'"):
        an.fit(an.Graph("a -> b"), drug[0], regimes="arm", targets={"none": []})
    with pytest.raises(an.DataError, match="targets 'q', which the data lack"):
        an.fit(an.Graph("a -> b"), drug[0], regimes="arm", targets={"none": [], "drug": "q"})
