"""`Recovery.ranking`, against its formula."""

import numpy as np
import pandas as pd
import pytest

import ancestral as an
from ancestral.networks import ranking
from simulate import dag_rows

PLAIN = {"test": "pearson", "factors": 0, "rows": "independent"}


def by_formula(rows, found, regulators):
    """The scores, with the probabilities of the pairs that `found` has."""
    n, p = rows.shape
    correlations = np.corrcoef(rows.T)
    inverse = np.linalg.inv(correlations + 9 * min(1, p / n) * np.eye(p))
    partial = abs(inverse) / np.sqrt(np.outer(inverse.diagonal(), inverse.diagonal())) - np.eye(p)
    usual = np.sqrt((partial**2).sum(axis=1) / (p - 1))
    sizes = (abs(correlations) - np.eye(p)) * np.isin(np.arange(p), regulators)
    places = (-sizes).argsort(axis=1).argsort(axis=1) + 1
    nearness = np.where((places <= 10) & (sizes > 1e-9), 1 / places, 0)
    probability, table = np.zeros((p, p)), found.table()
    probability[table.source, table.target] = probability[table.target, table.source] = table.probability
    hubs = np.maximum(popularity(probability, regulators), popularity(nearness, regulators))
    further = (
        probability + np.maximum(nearness, nearness.T) + np.log(np.maximum.outer(hubs, hubs) / hubs.min())
    )
    return partial / np.sqrt(np.outer(usual, usual)) + 2 * further


def popularity(choices, regulators):
    votes = np.array([row[regulators] / max(row[regulators].sum(), 1) for row in choices])
    totals = votes.sum(axis=0)
    real = max(1 - (votes**2).sum(axis=0).mean() / totals.var(), 0)
    shrunk = dict(zip(regulators, 1 - real + real * totals / totals.mean(), strict=True))
    return np.array([shrunk.get(v, min(shrunk.values())) for v in range(len(choices))])


@pytest.mark.parametrize(("p", "n"), [(20, 200), (180, 40)])
@pytest.mark.parametrize("regulators", [None, [3, 7, 19]])
def test_the_scores_are_those_of_the_formula(p, n, regulators, monkeypatch):
    monkeypatch.setattr(ranking, "_BLOCK_ENTRIES", 7 * p)
    rows, _ = dag_rows(p, n, 0)
    found = an.recover(rows, regulators=regulators, fdr=1 - 1e-9, **PLAIN)
    ranked = found.ranking()
    sources = regulators or range(p)
    assert {*map(frozenset, zip(ranked.source, ranked.target, strict=True))} == {
        frozenset((a, b)) for a in sources for b in range(p) if a != b
    }
    assert not ranked.duplicated(["source", "target"]).any() and ranked.source.isin(sources).all()
    expected = by_formula(rows, found, sources)[ranked.source, ranked.target]
    assert np.quantile(abs(ranked.score - expected), 0.99) < 1e-3
    assert ranked.score.is_monotonic_decreasing
    for top in 0, 1, 25, 10**9:
        pd.testing.assert_frame_equal(found.ranking(top), ranked.head(top))


def test_the_cut_and_the_form_of_the_data_do_not_matter():
    rows, _ = dag_rows(40, 100, 0)
    expected = an.recover(rows, **PLAIN).ranking(60)
    pd.testing.assert_frame_equal(an.recover(rows, fdr=0.01, **PLAIN).ranking(60), expected, atol=1e-4)
    from_matrix = an.recover(an.Covariance(np.cov(rows.T), n=100)).ranking(60)
    pd.testing.assert_frame_equal(from_matrix, expected, atol=1e-4)


def test_a_knock_out_counts_though_normal_scores_hide_it():
    rows = np.random.default_rng(0).standard_normal((200, 200))
    knocked = np.arange(200)
    rows[knocked, knocked] -= 25
    rows[knocked[:20], knocked[20:40]] -= 25
    best = an.recover(rows).ranking(20)
    assert (best.target - best.source == 20).all()


def test_a_noisy_regulator_leads_though_it_was_removed_as_a_factor():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((100, 200))
    rows[:, 1:30] += rows[:, :1]
    rows[:, 0] += 0.6 * rng.standard_normal(100)
    assert (an.recover(rows).ranking(29).source == 0).mean() > 0.5


def test_constant_duplicate_and_nominal_columns_are_ranked():
    rng = np.random.default_rng(0)
    site = rng.integers(3, size=300)
    frame = pd.DataFrame(rng.standard_normal((300, 3)), columns=["a", "b", "c"])
    frame = frame.assign(a=frame.a + 2 * site, twin=frame.b, flat=1.0, site=np.array([*"xyz"])[site])
    with pytest.warns(an.DataWarning):
        ranked = an.recover(frame).ranking()
    pairs = [*zip(ranked.source, ranked.target, strict=True)]
    assert len(pairs) == 15 and np.isfinite(ranked.score).all()
    assert pairs[0] == ("b", "twin") and ("a", "site") in pairs[:8]
    assert (ranked.query("source == 'flat' or target == 'flat'").score == 0).all()


@pytest.mark.parametrize("columns", [0, 1])
def test_without_pairs_the_ranking_is_empty(columns):
    assert an.recover(np.random.default_rng(0).random((80, columns))).ranking().shape == (0, 3)


def test_a_bad_count_is_refused():
    with pytest.raises(an.DataError, match="top must be a whole number"):
        an.recover(dag_rows(5, 50, 0)[0]).ranking(-1)
