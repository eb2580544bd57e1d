import pickle

import numpy as np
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
