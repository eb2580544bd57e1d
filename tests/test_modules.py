"""Modules that rest on the data too, and the rows' scores on them."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import adjusted_rand_score

import ancestral as an
from ancestral.results.annotated import from_tables
from ancestral.results.modules import joint_communities

SIZES = [120, 60, 30, 12]


def programs(rows=80, seed=0):
    """Genes that follow hidden programs, some downwards, and 100 that follow none; and the programs."""
    rng = np.random.default_rng(seed)
    hidden, owners = rng.standard_normal((rows, len(SIZES))), np.repeat(range(len(SIZES)), SIZES)
    values = rng.standard_normal((rows, len(owners) + 100))
    values[:, : len(owners)] += hidden[:, owners] * rng.choice([-1.3, 1, 1.5], len(owners))
    return pd.DataFrame(values, [f"s{i}" for i in range(rows)]).add_prefix("g"), hidden


def test_a_program_is_one_module_and_noise_is_in_few():
    modules = an.recover(programs()[0]).variables()["module"].to_numpy()
    assert (modules[: sum(SIZES)] == np.repeat([1, 2, 3, 4], SIZES)).mean() > 0.98
    assert np.isin(modules[sum(SIZES) :], [1, 2, 3, 4]).mean() < 0.25


def test_rare_values_that_coincide_by_chance_make_no_modules():
    counts = np.random.default_rng(0).poisson(0.03, (1000, 300))
    assert (an.recover(counts).variables()["module"] > 0).mean() < 0.1


def test_where_rows_are_few_edges_only_place_the_variables_without_a_tie():
    ties, edges = np.zeros((2, 100, 100))
    ties[0, 1] = ties[2, 3] = 1
    edges[1, 2], edges[4, 0], edges[4, 3] = 1, 0.1, 0.2
    found = joint_communities(csr_array(edges + edges.T), csr_array(ties + ties.T), 10, 1, None)
    assert found[:6].tolist() == [2, 2, 1, 1, 1, 0]


def test_modules_do_not_depend_on_the_order_or_scale_of_columns():
    genes = programs()[0]
    forth, back = (an.recover(data).variables()["module"] for data in (genes, 7 * genes.iloc[:, ::-1]))
    pd.testing.assert_series_equal(forth, back[::-1])


def test_scores_follow_the_programs_and_keep_the_names_of_the_rows():
    genes, hidden = programs()
    scores = an.recover(genes).module_scores()
    assert scores.index.equals(genes.index) and scores.columns[:4].tolist() == [1, 2, 3, 4]
    assert (np.corrcoef(scores.iloc[:, :4].T, hidden.T).diagonal(4) > 0.93).all()


def test_a_score_is_the_first_component_of_its_module():
    data = an.Model.random(an.Graph("a -- b -- c, x -- y")).sample(300)
    scores = an.recover(data, test="pearson").module_scores()
    columns = ((data - data.mean()) / data.std())[["a", "b", "c"]].to_numpy()
    axis = np.linalg.eigh(columns.T @ columns)[1][:, -1]
    expected = columns @ axis * np.sign(axis.sum())
    np.testing.assert_allclose(scores[1], expected / expected.std(ddof=1), atol=1e-6)


def test_scores_are_free_of_a_covariate():
    genes, _ = programs()
    batch = np.arange(len(genes)) % 2
    scores = an.recover(genes + 2 * batch[:, None], covariates=batch).module_scores()
    assert abs(scores.corrwith(pd.Series(batch, genes.index))).max() < 0.01


def test_a_covariance_has_modules_and_no_scores():
    result = an.recover(an.Covariance(programs(400)[0].cov(), n=400))
    modules = result.variables()["module"].to_numpy()[: sum(SIZES)]
    assert adjusted_rand_score(modules, np.repeat(range(4), SIZES)) > 0.95
    with pytest.raises(an.DataError, match="rows"):
        result.module_scores()


def test_a_graph_from_a_file_keeps_the_modules_that_it_came_with():
    result = an.recover(programs()[0])
    read = from_tables(result.graph, result.table(), variables := result.variables())
    pd.testing.assert_frame_equal(read.variables()[variables.columns], variables)
    assert len(read.variables().columns) == len(variables.columns)
    assert not read.variables(resolution=1.01)["module"].equals(variables["module"])


def test_a_given_column_with_the_name_of_a_computed_one_is_kept():
    graph, table = an.Graph("a -- b"), pd.DataFrame({"source": ["a"], "target": ["b"]})
    found = from_tables(graph, table, pd.DataFrame({"module": "turquoise"}, [*"ab"])).variables()
    assert found.loc["a", ["module", "module_given"]].tolist() == [1, "turquoise"]


def test_the_programs_of_breast_tumors_come_back(shared):
    genes = pd.read_csv(shared / "data/studies/breast_tumors.csv.gz", index_col=0)
    first, second = (an.recover(genes, seed=seed).variables()["module"] for seed in (2, 3))
    assert adjusted_rand_score(first, second) > 0.85
    markers = ["MKI67", "TOP2A", "CDK1", "BUB1"], ["CD3D", "CD2", "GZMK"], ["IFIT1", "MX1", "OAS2"]
    assert sorted(first[members].nunique() for members in markers) == [1, 1, 1]
    assert first[[members[0] for members in markers]].nunique() == 3
