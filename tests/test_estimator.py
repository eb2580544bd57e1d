import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal
from sklearn.base import clone
from sklearn.covariance import LedoitWolf
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ancestral as an

MODEL = an.Model.random(an.Graph([(f"v{v}", "--", f"v{v + 1}") for v in range(79)]))
TRAIN, TEST = MODEL.sample(60, seed=1), MODEL.sample(300, seed=2)


def test_the_estimate_is_a_gaussian_on_the_recovered_graph():
    fitted = an.NetworkEstimator(shrinkage=0).fit(TRAIN)
    on_graph = fitted.graph_.to_sparse().toarray() + np.eye(80) > 0
    np.testing.assert_array_equal(fitted.precision_ != 0, on_graph)
    np.testing.assert_allclose(fitted.covariance_[on_graph], np.cov(TRAIN.T, bias=True)[on_graph], atol=1e-6)
    expected = multivariate_normal(TRAIN.mean(), fitted.covariance_).logpdf(TEST).mean()
    assert fitted.score(TEST) == pytest.approx(expected)
    assert fitted.score(TEST.iloc[:, ::-1]) == fitted.score(TEST.to_numpy()) == pytest.approx(expected)
    assert fitted.score(TEST) > LedoitWolf().fit(TRAIN).score(TEST)


def test_it_works_inside_scikit_learn():
    pipeline = make_pipeline(StandardScaler(), clone(an.NetworkEstimator(fdr=0.1)))
    search = GridSearchCV(pipeline, {"networkestimator__shrinkage": [0.02, 1]}, cv=2, error_score="raise")
    best = search.fit(TEST).best_estimator_
    assert repr(best[-1]) == "NetworkEstimator(fdr=0.1, shrinkage=0.02)"
    assert pickle.loads(pickle.dumps(best)).score(TRAIN) == best.score(TRAIN)


def test_a_second_fit_replaces_the_first():
    estimator = an.NetworkEstimator().fit(TRAIN)
    assert estimator.covariance_.shape == (80, 80)
    assert estimator.fit(TRAIN.to_numpy()[:, :5]).covariance_.shape == (5, 5)
    assert not hasattr(estimator, "feature_names_in_")


def test_duplicate_columns_have_an_estimate():
    with pytest.warns(an.DataWarning, match="Duplicate"):
        fitted = an.NetworkEstimator().fit(TRAIN.assign(copy=TRAIN["v3"]))
    assert np.linalg.eigvalsh(fitted.precision_).min() > 0


def test_bad_input_names_the_cause():
    with pytest.raises(an.DataError, match="'flat'"), pytest.warns(an.DataWarning):
        an.NetworkEstimator().fit(TRAIN.assign(flat=1))
    with pytest.raises(an.DataError, match="not fitted"):
        an.NetworkEstimator().score(TEST)
    with pytest.raises(an.DataError, match=r"79 features.*expecting 80"):
        an.NetworkEstimator().fit(TRAIN).score(np.ones((3, 79)))
    assert not hasattr(an.NetworkEstimator(), "precision_")


@pytest.mark.filterwarnings("ignore")
def test_it_passes_scikit_learns_checks():
    from sklearn.utils.estimator_checks import check_estimator

    assert sum(outcome["status"] == "passed" for outcome in check_estimator(an.NetworkEstimator())) > 30


@pytest.mark.parametrize("options", [{}, {"norm": "spectral"}, {"scaling": False, "squared": False}])
def test_error_norm_is_scikit_learns(options):
    from sklearn.covariance import EmpiricalCovariance

    ours, theirs = an.NetworkEstimator().fit(np.random.default_rng(0).random((50, 4))), EmpiricalCovariance()
    theirs.covariance_ = ours.covariance_
    assert ours.error_norm(np.eye(4), **options) == pytest.approx(theirs.error_norm(np.eye(4), **options))


def test_a_row_with_missing_values_has_the_density_of_the_others():
    fitted = an.NetworkEstimator().fit(TRAIN)
    rows = TEST[:6].mask(np.random.default_rng(0).random((6, 80)) < [[0], [0.02], [0.3], [0.3], [0.9], [0]])
    densities, distances = [], []
    for row in (rows - fitted.location_).to_numpy():
        seen = ~np.isnan(row)
        covariance = fitted.covariance_[np.ix_(seen, seen)]
        densities.append(multivariate_normal(cov=covariance).logpdf(row[seen]))
        distances.append(row[seen] @ np.linalg.solve(covariance, row[seen]))
    assert fitted.score(rows) == pytest.approx(np.mean(densities))
    np.testing.assert_allclose(fitted.mahalanobis(rows), distances)
    with pytest.raises(an.DataError, match="NaN"):
        an.NetworkEstimator(missing="error").fit(TRAIN).score(rows)


def test_new_rows_are_adjusted_by_the_fitted_regression():
    rng, plain = np.random.default_rng(0), MODEL.sample(600, seed=3).iloc[:, :5]
    age, site = rng.normal(50, 10, 600), rng.integers(0, 3, 600)
    rows = plain.add(age + 9 * (site == 1), axis=0).assign(age=age, site=site)
    terms = np.column_stack([age, site[:, None] == np.arange(3)])
    residuals = rows[plain.columns] - terms @ np.linalg.lstsq(terms[:400], rows[plain.columns][:400])[0]

    fitted = an.NetworkEstimator(covariates=["age", "site"], rows="independent").fit(rows[:400])
    expected = multivariate_normal(cov=fitted.covariance_).logpdf(residuals)
    assert fitted.score(rows[400:]) == pytest.approx(expected[400:].mean())
    assert fitted.score(rows[-1:].iloc[:, ::-1]) == pytest.approx(expected[-1])
    assert np.isfinite(fitted.score(rows[400:].assign(site=7)))

    array = rows.to_numpy()[:, [5, 0, 1, 2, 3, 4, 6]]
    fitted = an.NetworkEstimator(covariates=[0, 6], rows="independent").fit(array[:400])
    assert fitted.score(array[400:]) == pytest.approx(expected[400:].mean())

    values, sides = array[:, 1:6], array[:, [0, 6]]
    fitted = an.NetworkEstimator(covariates=sides[:400], rows="independent").fit(values[:400])
    assert fitted.score(values[:400]) == pytest.approx(expected[:400].mean())
    assert fitted.score(values[400:], covariates=sides[400:]) == pytest.approx(expected[400:].mean())
    with pytest.raises(an.DataError, match="covariates="):
        fitted.score(values[200:])


def test_a_level_keeps_its_code_in_rows_that_lack_the_other():
    rows = TEST.iloc[:, :4].assign(smokes=np.where(TEST["v4"] > 0, "yes", "no"))
    fitted, smokers = an.NetworkEstimator().fit(rows), (rows.smokes == "yes").to_numpy()
    np.testing.assert_allclose(fitted.mahalanobis(rows[smokers]), fitted.mahalanobis(rows)[smokers])


@pytest.mark.parametrize(("level", "pair"), [("within", (0, 1)), ("between", (2, 3))])
def test_new_groups_are_scored_at_the_estimators_level(level, pair):
    rng = np.random.default_rng(0)
    within, between, groups = rng.standard_normal((4800, 4)), rng.normal(0, 2, (800, 4)), np.arange(4800) // 6
    within[:, 1] += 0.6 * within[:, 0]
    between[:, 3] += 0.9 * between[:, 2]
    rows = within + between[groups]
    fitted = clone(an.NetworkEstimator(fdr=0.01, groups=groups[:2400], level=level)).fit(rows[:2400])
    assert [(a, b) for a, _, b in fitted.graph_.edges] == [pair]
    assert fitted.mahalanobis(rows[2400:], groups=groups[2400:]).mean() == pytest.approx(4, rel=0.12)
    with pytest.raises(an.DataError, match="with groups="):
        fitted.score(rows[2400:])


def test_new_rows_are_scored_at_their_depth():
    rng = np.random.default_rng(0)
    depth = rng.lognormal(0, 0.4, 4000)
    counts = pd.DataFrame(rng.poisson(50 * depth[:, None], (4000, 4)), columns=[*"abcd"]).assign(total=depth)
    fitted = an.NetworkEstimator(depth="total").fit(counts[:2000])
    assert fitted.n_features_in_ == 4 and not fitted.graph_.edges
    assert fitted.mahalanobis(counts[2000:]).mean() == pytest.approx(4, rel=0.1)


def test_declarations_hold_for_fitting_and_scoring():
    anndata = pytest.importorskip("anndata")
    rows = MODEL.sample(200, seed=3).iloc[:, :4]
    gapped = rows.mask(np.arange(800).reshape(200, 4) % 37 == 0)
    expected = an.NetworkEstimator(types={"v0": "ordinal"}).fit(gapped)
    assert expected.result_.data.columns.loc["v0", "type"] == "ordinal"
    cells = anndata.AnnData(
        rows.set_axis(rows.index.astype(str)), layers={"coded": gapped.fillna(7).to_numpy()}
    )
    found = an.NetworkEstimator(types={"v0": "ordinal"}, layer="coded", missing_values=7).fit(cells)
    np.testing.assert_allclose(found.precision_, expected.precision_)
    assert found.score(cells) == pytest.approx(expected.score(gapped))
