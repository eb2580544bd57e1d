"""Every function that takes data, on every kind of array and on degenerate ones."""

import itertools
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import ancestral as an
from simulate import dag_rows
from spoiled import sparse_counts, spoil

ROWS = np.rint(100 * dag_rows(6, 80, 0)[0])


def chain(data, symbol):
    return an.Graph([(v, symbol, v + 1) for v in range(data.shape[1] - 1)], range(data.shape[1]))


def evidence(result):
    return result.table().select_dtypes("number").to_numpy(float)


CALLS = {
    "recover": lambda data: evidence(an.recover(data)),
    "upc": lambda data: evidence(an.upc(data)),
    "ranks": lambda data: evidence(an.skeleton(data, test="rank")),
    "testwise": lambda data: evidence(an.skeleton(data, missing="testwise")),
    "categorical": lambda data: evidence(an.upc(data > 0, test="categorical")),
    "fci": lambda data: evidence(an.fci(data)),
    "rfci": lambda data: evidence(an.rfci(data)),
    "search": lambda data: evidence(an.search(data, effort=0.1)),
    "bootstrap": lambda data: evidence(an.bootstrap(an.recover, data, 3)),
    "partial_correlation": lambda data: an.partial_correlation(data, 0, 1),
    "covariance_graph": lambda data: an.covariance_graph(data).to_matrix("ggm"),
    "concentration_graph": lambda data: an.concentration_graph(data).to_matrix("ggm"),
    "path_decomposition": lambda data: an.path_decomposition(data, 0, 1).weight,
    "perfect_markov_violation": lambda data: an.perfect_markov_violation(data) is None,
    "fit, directed": lambda data: evidence(an.fit(chain(data, "->"), data)),
    "fit, bidirected": lambda data: evidence(an.fit(chain(data, "<->"), data)),
    "fit, undirected": lambda data: evidence(an.fit(chain(data, "--"), data)),
    "fit_chain_graph": lambda data: evidence(an.fit_chain_graph(chain(data, "->"), data)),
    "effect": lambda data: an.effect(chain(data, "->"), data, 0, 1).interval,
    "forward_selection": lambda data: evidence(an.forward_selection(data)),
    "edge_exclusion_deviances": lambda data: an.edge_exclusion_deviances(data).deviance,
    "prepare": lambda data: an.prepare(data, covariates=np.arange(len(data)) % 2).values(),
    "groups": lambda data: evidence(an.recover(data, groups=np.arange(len(data)) // 2)),
    "difference": lambda data: an.difference(data, np.asarray(data)[::-1, ::-1], permutations=19).p_value,
    "ranking": lambda data: an.recover(data).ranking().score,
    "lagged": lambda data: an.lagged(data).data,
    "NetworkEstimator": lambda data: an.NetworkEstimator().fit(data).covariance_,
}
calls = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def layouts(values, folder):
    np.save(folder / "values.npy", values)
    yield np.load(folder / "values.npy", mmap_mode="r")
    yield from (values.astype(dtype) for dtype in (np.float32, np.int16, ">f8", np.longdouble, object))
    yield np.asfortranarray(values)
    yield values[::-1, ::-1].repeat(2, axis=1)[::-1, ::-2]
    yield np.ma.masked_array(values)
    yield from (pd.DataFrame(values).astype(dtype) for dtype in ("Int64", "Float32", "float64[pyarrow]"))


@calls
def test_the_layout_and_type_of_an_array_change_nothing(call, tmp_path):
    expected = np.asarray(call(ROWS), dtype=float)
    assert np.isfinite(expected).any()
    for data in layouts(ROWS, tmp_path):
        assert np.allclose(np.asarray(call(data), dtype=float), expected, rtol=1e-5, equal_nan=True)


@pytest.mark.filterwarnings("ignore:Short or nearly constant")
def test_sparse_counts_stay_sparse_in_any_format(monkeypatch):
    monkeypatch.setattr("ancestral.preparation.sparse._FEWEST_CELLS", 0)
    monkeypatch.setattr("ancestral.preparation.sparse._MOST_FILLED", 1)
    counts = sparse.csr_array(spoil(dag_rows(60, 900, 0)[0], [sparse_counts], 0))
    # Each count in two parts, one of them often a stored zero, in no order.
    cells, order = counts.tocoo(), np.random.default_rng(0).permutation(2 * counts.nnz)
    parts = np.append(cells.data // 2, cells.data - cells.data // 2)
    split = sparse.coo_array((parts[order], np.tile(cells.coords, 2)[:, order]), counts.shape)
    long_indices = counts.tocsc()
    long_indices.indices, long_indices.indptr = (
        a.astype(np.int64) for a in (long_indices.indices, long_indices.indptr)
    )
    formats = [counts.asformat(name) for name in ("csc", "coo", "lil", "dok", "bsr")]
    types = [counts.astype(dtype) for dtype in (np.uint16, np.int64, np.float32)]
    expected = evidence(an.recover(counts))
    assert len(expected) > 20
    for data in *formats, *types, sparse.csc_matrix(counts), split, long_indices:
        found = an.recover(data)
        assert found.data.own_values() is None and np.allclose(evidence(found), expected)
        assert (data.toarray() == counts.toarray()).all()


def test_a_covariance_takes_them_too(tmp_path):
    matrix = np.array([[4.0, 2, 1], [2, 5, 0], [1, 0, 3]])
    for given in [*layouts(matrix, tmp_path), pl.DataFrame(matrix)]:
        assert (an.Covariance(given, n=9).matrix == matrix).all()


def degenerate_data():
    """Each table, with the causes for which it may be refused. One that has none must give numbers."""
    for n, p in itertools.product((0, 1, 2, 3, 4, 80), (0, 1, 2, 6)):
        few_rows = ["rows", "1 sample", "no values"] if n < 80 else []
        few_columns = ["no column", "no variables", "0 feature", "not a vertex", "0 complete", "two numeric"]
        yield ROWS[:n, :p], few_rows + (few_columns if p < 2 else [])
    yield ROWS[:, [0] * 6], ["dependent", "two numeric"]
    yield np.ones((80, 6)), ["constant", "that vary"]
    yield np.eye(6), ["rows"]
    yield np.random.default_rng(0).poisson(0.03, (80, 6)).astype(float), []


@calls
@pytest.mark.parametrize("scale", [1, 1e-150, 1e150])
def test_degenerate_data_give_numbers_or_an_error_that_names_the_cause(call, scale):
    for data, causes in degenerate_data():
        with warnings.catch_warnings(action="ignore", category=an.DataWarning):
            try:
                found = np.asarray(call(scale * data), dtype=float)
            except (an.DataError, an.GraphError) as error:
                assert any(cause in str(error) for cause in causes), f"shape {data.shape}: {error}"
            else:
                # A constant column has no partial correlation, and no other answer is all NaN.
                is_undefined = call is CALLS["partial_correlation"] and causes
                assert found.size == 0 or is_undefined or not np.isnan(found).all()


@pytest.mark.parametrize("name", [name for name in CALLS if name not in ("categorical", "lagged")])
def test_an_infinity_is_named(name):
    data = ROWS.copy()
    data[:, 1] = np.where(np.arange(80) >= 7, np.inf, data[:, 1])
    with pytest.raises(an.DataError, match="column 1 is infinite"):
        CALLS[name](data)
