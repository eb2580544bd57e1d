"""Correlations of sparse columns against NumPy on the dense ones."""

import numpy as np
import pytest
from scipy import linalg, sparse

import ancestral as an
from ancestral import _core
from ancestral.runtime import Job


def counts(n, p, dtype=np.float64):
    values = np.log1p(np.random.default_rng(n).poisson(np.linspace(0.05, 1, p), (n, p))).astype(dtype)
    values[:, 3], values[:, 4] = 0, 2.5
    return values


def draft(values, covariates, threads=None):
    columns = sparse.csc_array(values)
    arrays = columns.indptr.astype(np.int64), columns.indices.astype(np.int32), columns.data
    basis = linalg.orth(np.column_stack([np.ones(len(values)), covariates]))
    return _core.sparse.Draft(*arrays, len(values), basis, Job(range(values.shape[1]), threads))


def matrix(correlations):
    return correlations.table(np.arange(len(correlations.deviations), dtype=np.int64), Job(()))


def assert_are_those_of_residuals(correlations, values, covariates):
    design = np.column_stack([np.ones(len(values)), covariates])
    residuals = values - design @ np.linalg.lstsq(design, values.astype(np.float64), rcond=None)[0]
    deviations = residuals.std(axis=0, ddof=1)
    varies = deviations > 1e-9
    assert correlations.rows == len(values) + 1 - np.linalg.matrix_rank(design)
    assert np.array_equal(correlations.deviations > 0, varies)
    np.testing.assert_allclose(correlations.deviations, deviations, atol=1e-10)
    expected = np.corrcoef(residuals[:, varies].T)
    np.testing.assert_allclose(matrix(correlations)[np.ix_(varies, varies)], expected, atol=1e-10)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("n", "p"), [(50, 9), (41, 300), (600, 1100), (8300, 20)])
def test_covariates_are_regressed_out(n, p, dtype):
    values = counts(n, p, dtype)
    depth = values.sum(axis=1, dtype=np.float64)
    for covariates in np.empty((n, 0)), np.column_stack([depth, 2 * depth, np.full(n, 0.1), values[:, 6]]):
        assert_are_those_of_residuals(draft(values, covariates).finish(), values, covariates)


@pytest.mark.parametrize(("n", "p"), [(200, 30), (30, 200)])
def test_factors_are_removed_in_place(n, p):
    values, job = counts(n, p), Job(())
    found = draft(values, np.empty((n, 0)))
    weights, deviations = found.factors(2, job), found.deviations
    scores = values / np.where(deviations > 0, deviations, np.inf) @ weights
    assert found.without(weights, None, job) is found
    assert_are_those_of_residuals(found.finish(), values, scores)


@pytest.mark.parametrize(("n", "p"), [(200, 30), (30, 200)])
def test_duplicates_are_found_and_dropped_in_place(n, p):
    values, none, job = counts(n, p), np.empty((n, 0)), Job(())
    values[:, 20] = -2 * values[:, 15]
    found, chosen = draft(values, none), np.delete(np.arange(p), [0, 3, 20])
    assert found.originals(job)[20] == 15
    assert found.pairs(np.array([20]), np.array([15])) == pytest.approx(-1)
    assert_are_those_of_residuals(found.select(chosen, job).finish(), values[:, chosen], none)


def test_threads_do_not_change_the_sums():
    values, none = counts(300, 500), np.empty((300, 0))
    assert np.array_equal(matrix(draft(values, none, 1).finish()), matrix(draft(values, none, 3).finish()))


def test_a_missing_value_is_named():
    values = counts(20, 8)
    values[2, 5] = np.nan
    with pytest.raises(an.DataError, match="5 has a value that is missing"):
        draft(values, np.empty((20, 0)))
