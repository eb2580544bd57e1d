"""`negative_control`: its data have no true edge, and keep what was declared."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import ancestral as an


def chain(n, p, seed=0):
    noise = np.random.default_rng(seed).standard_normal((n, p))
    for j in range(1, p):
        noise[:, j] = 0.6 * noise[:, j - 1] + 0.8 * noise[:, j]
    return pd.DataFrame(noise).add_prefix("v")


def counts(n, p):
    rng = np.random.default_rng(1)
    depth = rng.lognormal(0, 0.6, n)
    return rng.poisson(3 * depth[:, None] * np.exp(0.7 * chain(n, p).to_numpy())), depth


def given(result):
    return pd.DataFrame(result.data.table.values, columns=result.data.names)


@pytest.mark.parametrize("learner", [an.recover, an.upc, an.skeleton, an.fci, an.rfci, an.search])
def test_every_learner_repeats_itself_on_shuffled_columns(learner):
    data = chain(500, 5)
    real = learner(data)
    control = pickle.loads(pickle.dumps(real)).negative_control()
    assert type(control) is type(real) and real.graph.edge_count == 4 and control.graph.edge_count == 0
    assert "0 edges, where the real data have 4" in control.summary()
    assert np.array_equal(np.sort(given(control), axis=0), np.sort(data, axis=0))
    assert given(control).equals(given(real.negative_control()))
    assert not given(control).equals(given(real.negative_control(seed=1)))


def test_the_settings_are_those_of_the_real_analysis():
    data = chain(300, 12)
    assert an.upc(data, 0.5, max_order=0).negative_control().graph.edge_count > 20
    control = an.recover(data, regulators=iter(["v0"]), test="rank").negative_control()
    assert control.regulators == ("v0",) and {*control.data.columns.treatment} == {"normal scores"}


@pytest.mark.parametrize("option", ["covariates", "groups"])
def test_what_was_declared_is_kept(option):
    site = np.arange(600) % 6
    data = chain(600, 8).add(2.0 * site, axis=0)
    control = an.recover(data.assign(site=site), **{option: "site"}).negative_control()
    assert np.allclose(given(control).groupby(site).mean(), data.groupby(site).mean())
    assert control.graph.edge_count == 0


def test_crossed_covariates_do_not_hold_the_rows_in_place():
    rng = np.random.default_rng(0)
    sides = pd.DataFrame(rng.integers(20, size=(400, 3))).astype(str)
    assert an.recover(chain(400, 8), covariates=sides).negative_control().graph.edge_count == 0


def test_edges_that_rest_on_the_groups_means_go_too():
    group = np.repeat(np.arange(200), np.arange(200) % 4 + 2)
    data = chain(200, 6).iloc[group].reset_index(drop=True)
    data.iloc[:, 2:] += 0.3 * chain(len(group), 4, seed=1).to_numpy()
    for level in "within", "between":
        real = an.recover(data, groups=group, level=level)
        assert real.graph.edge_count >= 4 and real.negative_control().graph.edge_count == 0


@pytest.mark.parametrize("form", ["counts", "declared", "normalized", "sparse"])
def test_counts_keep_their_depth(form):
    values, depth = counts(1000, 40)
    data = {
        "normalized": np.log1p(1e4 * values / values.sum(1, keepdims=True)),
        "sparse": sparse.csr_array(values),
    }
    real = an.recover(data.get(form, values), depth=depth if form == "declared" else None)
    control = real.negative_control()
    totals = np.asarray(control.data.table.values.sum(axis=1))
    assert stats.spearmanr(totals, depth).statistic > 0.85 and "like depth" in control.summary()
    assert real.graph.edge_count >= 35 and control.graph.edge_count <= 1


def test_a_series_keeps_its_autocorrelation():
    series = chain(600, 8).ewm(alpha=0.2).mean().iloc[50:]
    control = an.recover(series).negative_control()
    assert np.allclose(given(control).apply(pd.Series.autocorr), series.apply(pd.Series.autocorr), atol=0.03)
    assert control.graph.edge_count == 0 and "shifted" in control.summary()


def test_regimes_are_kept():
    regime = np.repeat(["control", "drug"], 300)
    data = chain(600, 4).assign(regime=regime)
    data.loc[300:, "v3"] += 3
    control = an.search(data, regimes="regime", targets={"control": [], "drug": ["v3"]}).negative_control()
    assert control.graph.edge_count == 0
    assert np.allclose(given(control).groupby(regime).mean(), data.groupby("regime").mean())


def test_a_difference_goes():
    second = pd.DataFrame(np.random.default_rng(5).standard_normal((300, 5))).add_prefix("v")
    real = an.difference(chain(300, 5), second)
    assert real.graph.edge_count >= 3 and real.negative_control().graph.edge_count == 0


def test_it_needs_rows():
    with pytest.raises(an.DataError, match="shuffles rows"):
        an.recover(an.Covariance(np.eye(3), n=50)).negative_control()


def test_a_bootstrap_is_repeated_with_its_settings():
    real = an.bootstrap(an.upc, chain(300, 6), 12, threshold=0.7, alpha=0.001, test="rank")
    control = real.negative_control()
    assert (control.resamples, control.threshold, control.graph.edge_count) == (12, 0.7, 0)
    assert real.graph.edge_count == 5
    with pytest.raises(an.DataError, match="a method of your own"):
        an.bootstrap(lambda rows: an.upc(rows), chain(300, 6), 3).negative_control()
