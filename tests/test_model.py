import numpy as np
import pandas as pd
import pytest

import ancestral as an
from designs import random_mag
from tables import assert_same_table


@pytest.fixture(params=range(6))
def model(request):
    return an.Model.random(random_mag(9, request.param, bidirected=0.5, undirected=0.45), request.param)


def test_covariance_follows_the_definition(model):
    nodes, concentration = list(model.graph.nodes), model.concentration
    sources = model.error_covariance.reindex(index=nodes, columns=nodes, fill_value=0.0)
    sources.loc[concentration.index, concentration.index] = np.linalg.inv(concentration)
    total = np.linalg.inv(np.eye(9) - model.coefficients.to_numpy())
    np.testing.assert_allclose(model.covariance, total @ sources.to_numpy() @ total.T, atol=1e-12)
    np.testing.assert_allclose(model.precision() @ model.covariance.to_numpy(), np.eye(9), atol=1e-10)


def test_partial_correlations_vanish_just_where_the_graph_separates(model):
    rng, matrix = np.random.default_rng(0), model.covariance.to_numpy()
    for _ in range(100):
        x, y, *given = chosen = rng.permutation(9)[: rng.integers(2, 8)].tolist()
        vanishes = abs(np.linalg.inv(matrix[np.ix_(chosen, chosen)])[0, 1]) < 1e-11
        assert vanishes == model.graph.m_separated(x, y, given)


def test_samples_have_the_covariance(model):
    rows = model.sample(100_000, seed=1)
    scale = np.sqrt(np.diag(model.covariance))
    assert (abs(rows.cov() - model.covariance) / np.outer(scale, scale)).max(axis=None) < 0.02
    assert_same_table(model.sample(3, seed=1), model.sample(3, seed=1))


def test_from_covariance_recovers_the_parameters(model):
    """Theorem 3."""
    found = an.Model.from_covariance(model.graph, model.covariance.iloc[::-1, ::-1])
    np.testing.assert_allclose(found._values, model._values, atol=1e-10)


def test_a_complete_mag_reproduces_any_matrix(model):
    """Theorem 2."""
    matrix = np.cov(np.random.default_rng(0).standard_normal((9, 14)))
    np.testing.assert_allclose(
        an.Model.from_covariance(model.graph.completed(), matrix).covariance, matrix, atol=1e-10
    )


def test_is_rebuilt_from_its_matrices(model):
    matrices = {name: getattr(model, name) for name in ("coefficients", "error_covariance", "concentration")}
    assert_same_table(an.Model(model.graph, **matrices).covariance, model.covariance)


def test_random_draws_follow_the_labels(model):
    turned = an.Graph(model.graph.edges, model.graph.nodes[::-1], kind="mag")
    ours, theirs = (an.Model.random(graph, 4).sample(5, 2) for graph in (model.graph, turned))
    pd.testing.assert_frame_equal(ours, theirs, check_like=True)


@pytest.mark.parametrize(
    ("edges", "matrices", "message"),
    [
        ("a -> b", {"coefficients": [[0, 1], [0, 0]]}, r"coefficients\['a', 'b'\] must be 0"),
        ("a -> b", {"error_covariance": [[1, 0.5], [0.5, 1]]}, "must be 0"),
        ("a <-> b", {"error_covariance": [[1, 0.5], [0.2, 1]]}, "symmetric"),
        ("a <-> b", {"error_covariance": [[1, 2], [2, 1]]}, "not positive definite"),
        ("a -- b", {"concentration": [[0, 1], [1, 0]]}, "not positive definite"),
        ("a -- b", {"concentration": [[1]]}, "a row and a column"),
        ("a -> b", {"coefficients": pd.DataFrame({"c": {"a": 1}})}, "'c'"),
    ],
)
def test_refuses_parameters_that_the_graph_lacks(edges, matrices, message):
    with pytest.raises(an.DataError, match=message):
        an.Model(an.Graph(edges), **matrices)


def test_a_covariance_made_in_panels_is_the_inverse_of_the_precision():
    model = an.Model.random(random_mag(600, 1, degree=2), 1)
    matrix = model.covariance.to_numpy()
    assert (matrix == matrix.T).all()
    assert np.allclose(model.precision() @ matrix, np.eye(600))
    assert np.allclose(an.Model.from_covariance(model.graph, matrix).covariance, matrix)


def test_standard_errors_of_a_wide_dag_are_those_of_its_implied_covariance():
    dag = random_mag(900, 2, bidirected=0, undirected=0)
    fit = an.fit(dag, an.Model.random(dag).sample(50))
    implied, variances = fit.model.covariance.to_numpy(), np.diag(fit.model.error_covariance)
    for child, rows in fit.parameters.query("kind == 'coefficient'").groupby("target"):
        inverse = np.linalg.inv(implied[np.ix_(*[rows.source.tolist()] * 2)])
        assert rows.standard_error.tolist() == pytest.approx(
            np.sqrt(variances[child] * inverse.diagonal() / 50)
        )
