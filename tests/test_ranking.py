"""`Recovery.ranking`, against its formula."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ancestral as an
from ancestral.networks import ranking
from simulate import dag_rows

PLAIN = {"test": "pearson", "factors": 0, "rows": "independent"}


def by_formula(rows, found, regulators):
    """The scores, with the probabilities of the pairs that `found` has, which are all the candidates."""
    n, p = rows.shape
    off = 1 - np.eye(p)
    is_source = np.isin(np.arange(p), regulators)
    allowed = (is_source | is_source[:, None]) * off > 0
    given = np.corrcoef(stats.norm.ppf(stats.rankdata(rows, axis=0) / (n + 1)).T)
    own, penalty = np.corrcoef(rows.T), 9 * min(1, p / n) * np.eye(p)

    def standardized(matrix):
        return abs(matrix) / np.sqrt(np.outer(matrix.diagonal(), matrix.diagonal())) * off

    def places(sizes):
        partners = p - 1 if is_source.all() else is_source.sum()
        floor = np.tanh(stats.norm.isf(0.05 / partners / 2) / np.sqrt(n - 3))
        ranks = stats.rankdata(-sizes * allowed, "max", axis=1)
        return np.where(allowed & (sizes >= floor), np.minimum(ranks, ranks.T), np.inf).clip(max=31)

    given_shrunk, own_shrunk = (standardized(r @ np.linalg.inv(r + penalty)) for r in (given, own))
    partial = standardized(np.linalg.inv(own + penalty))
    usual = np.sqrt((partial**2).mean(axis=1))
    near = places(standardized(given)), places(own_shrunk)
    probability, table = np.zeros((p, p)), found.table()
    probability[table.source, table.target] = table.probability
    listed = np.triu((probability > 0) | (np.minimum(*near) <= 30))
    measures = given_shrunk, partial / np.sqrt(np.outer(usual, usual)), -near[0], -near[1]
    inflation = max(n * np.median(own[np.triu_indices(p, 1)] ** 2) / 0.455, 1)
    scores = np.triu(abs(given), 1)
    scores[listed] = 1 + sum(p / (p + stats.rankdata(-measure[listed])) for measure in measures)
    scores += (0.25 + 4 / inflation**2) * probability
    return scores + scores.T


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
    assert np.quantile(abs(ranked.score - expected), 0.99) < 0.02
    assert ranked.score.is_monotonic_decreasing
    for top in 0, 1, 25, len(ranked) // 2, 10**9:
        pd.testing.assert_frame_equal(found.ranking(top), ranked.head(top))


def test_sure_edges_without_a_correlation_are_not_buried():
    causes = np.random.default_rng(0).standard_normal((3, 800, 60))
    rows = np.hstack([causes[0], causes[1], 0.7 * (causes[0] + causes[1]) + causes[2]])
    best = an.recover(rows).ranking(180)
    assert ((best.target - best.source) % 60 == 0).mean() > 0.98


def test_the_order_and_scale_of_columns_do_not_matter():
    frame = pd.DataFrame(dag_rows(60, 40, 0)[0]).add_prefix("v")
    forth, back = (an.recover(data).ranking(100) for data in (frame, 3 * frame.iloc[:, ::-1]))
    pd.testing.assert_frame_equal(forth, back.set_axis(["target", "source", "score"], axis=1)[forth.columns])


def test_the_cut_and_the_form_of_the_data_do_not_matter():
    rows, _ = dag_rows(40, 100, 0)
    expected = an.recover(rows, **PLAIN).ranking(60)
    pd.testing.assert_frame_equal(an.recover(rows, fdr=0.01, **PLAIN).ranking(60), expected, atol=1e-4)
    from_matrix = an.recover(an.Covariance(np.cov(rows.T), n=100)).ranking(60)
    # A matrix has no normal scores.
    assert len(from_matrix.merge(expected, on=["source", "target"])) >= 55


def test_a_knock_out_counts_though_normal_scores_hide_it():
    rows = np.random.default_rng(0).standard_normal((200, 200))
    knocked = np.arange(200)
    rows[knocked, knocked] -= 25
    rows[knocked[:20], knocked[20:40]] -= 25
    best = an.recover(rows).ranking(40)
    assert (best.target - best.source == 20).sum() == 20


def test_a_program_leads_though_it_was_removed_as_a_factor():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((100, 200))
    rows[:, 1:30] += rows[:, :1]
    rows[:, 0] += 0.6 * rng.standard_normal(100)
    best = an.recover(rows).ranking(60)
    assert (best.target < 30).mean() > 0.8 and best.source.mode()[0] == 0


def test_constant_duplicate_and_nominal_columns_are_ranked():
    rng = np.random.default_rng(0)
    site = rng.integers(3, size=300)
    frame = pd.DataFrame(rng.standard_normal((300, 3)), columns=["a", "b", "c"])
    frame = frame.assign(a=frame.a + 2 * site, twin=frame.b, flat=1.0, site=np.array([*"xyz"])[site])
    with pytest.warns(an.DataWarning):
        ranked = an.recover(frame).ranking()
    pairs = [*zip(ranked.source, ranked.target, strict=True)]
    assert len(pairs) == 15 and np.isfinite(ranked.score).all()
    assert {*pairs[:2]} == {("b", "twin"), ("a", "site")}
    assert (ranked.query("source == 'flat' or target == 'flat'").score == 0).all()


def test_the_scores_as_given_lose_only_what_was_declared():
    rng = np.random.default_rng(0)
    depth, batch = rng.lognormal(3, 0.7, 300), np.arange(300) % 2
    counts = rng.poisson(depth[:, None] * rng.lognormal(0, 0.3, (300, 80)))

    def left(values, **declared):
        return abs(np.corrcoef(an.prepare(counts, **declared).given_scores()[:, 0], values)[0, 1])

    assert left(np.log(depth)) > 0.8 and left(np.log(depth), depth=depth) < 0.05
    counts[batch > 0, 0] += 50
    assert left(batch) > 0.5 and left(batch, covariates=batch) < 0.01


def test_an_exact_matrix_ranks_only_pairs_with_a_regulator():
    chain = an.Covariance(0.5 ** abs(np.arange(5) - np.arange(5)[:, None]), n=np.inf)
    ranked = an.recover(chain, regulators=[1]).ranking()
    assert ranked.source.tolist() == [1] * 4 and {*ranked.target[:2]} == {0, 2}


@pytest.mark.parametrize("columns", [0, 1])
def test_without_pairs_the_ranking_is_empty(columns):
    assert an.recover(np.random.default_rng(0).random((80, columns))).ranking().shape == (0, 3)


def test_a_bad_count_is_refused():
    with pytest.raises(an.DataError, match="top must be a whole number"):
        an.recover(dag_rows(5, 50, 0)[0]).ranking(-1)
