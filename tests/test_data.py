"""The inputs that every learner takes, and the promises about awkward ones."""

import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import ancestral as an
from simulate import dag_rows, pairs_of, with_factors
from tables import assert_same_table

learners = pytest.mark.parametrize("learn", [an.skeleton, an.upc, an.recover])


@pytest.fixture
def frame():
    return pd.DataFrame(dag_rows(8, 300, 5)[0], columns=list("hgfedcba"))


def memory_mapped(rows, folder):
    np.save(folder / "rows.npy", rows)
    return np.load(folder / "rows.npy", mmap_mode="r")


def unaligned(rows, _):
    return np.frombuffer(b"\0" + rows.tobytes(), offset=1).reshape(rows.shape)


FORMS = {
    "float32": lambda rows, _: rows.astype(np.float32),
    "integer": lambda rows, _: rows.astype(np.int16),
    "big-endian": lambda rows, _: rows.astype(">f8"),
    "fortran": lambda rows, _: np.asfortranarray(rows),
    "strided": lambda rows, _: np.repeat(rows, 2, axis=1)[::-1, ::2],
    "memory-mapped": memory_mapped,
    "unaligned": unaligned,
    "masked": lambda rows, _: np.ma.masked_invalid(rows),
    "lists": lambda rows, _: rows.tolist(),
    "sparse": lambda rows, _: sparse.csr_array(rows),
    "nullable": lambda rows, _: pd.DataFrame(rows).convert_dtypes(),
    "objects": lambda rows, _: pd.DataFrame(rows, dtype=object),
}


@learners
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(12, 300), (400, 40)])
def test_every_form_of_array_gives_the_same_graph(learn, form, shape, tmp_path):
    rows = np.round(1000 * dag_rows(*shape, 0)[0])
    before = rows.copy()
    assert learn(FORMS[form](rows, tmp_path)).graph == learn(rows).graph
    assert (rows == before).all()


@learners
def test_frames_keep_their_labels_in_order(learn, frame):
    found = learn(frame)
    assert found.graph.nodes == tuple("hgfedcba")
    assert learn(pl.DataFrame(frame.to_dict("list"))).graph == found.graph
    assert learn(an.Covariance(frame.cov().iloc[::-1], n=300)).graph == found.graph
    edges = found.table()[["source", "target", "partial_correlation"]].to_numpy()
    assert len(edges) > 3
    for a, b, r in edges:
        # An edge of `recover` is an association given all the other variables.
        given = list(frame.columns.drop([a, b])) if learn is an.recover else []
        assert r * an.partial_correlation(frame, a, b, given).r > 0


@learners
@pytest.mark.parametrize("shape", [(40, 400), (400, 60)])
def test_threads_column_order_scale_and_shift_change_nothing(learn, shape):
    frame = pd.DataFrame(with_factors(dag_rows(*shape, 1)[0], 2, 1, 0.5)).add_prefix("v")
    expected = learn(frame, threads=1)
    assert_same_table(learn(frame, threads=5).table(), expected.table())
    assert learn(frame.sample(frac=1, axis=1, random_state=0)).graph == expected.graph
    scales = np.resize([1e9, 1e-9, 1e301, 1e-290, 1], shape[0])
    assert learn((frame + 1e6) * scales).graph == expected.graph


@learners
@pytest.mark.parametrize("p", [8, 400])
def test_constants_are_isolated_and_duplicates_are_one_variable(learn, p):
    frame = pd.DataFrame(dag_rows(p, 100, 5)[0]).add_prefix("v")
    clean = learn(frame).graph
    hub = max(clean.nodes, key=lambda v: len(clean.adjacent(v)))
    with pytest.warns(an.DataWarning) as caught:
        found = learn(frame.assign(flat=0.1, twin=3 - 2 * frame[hub]))
    assert [str(warning.message) for warning in caught] == list(found.notes)
    assert "'flat'" in found.notes[0]
    assert f"'twin', '{hub}'" in found.notes[1]
    assert caught[0].filename == __file__
    assert not found.graph.adjacent("flat")
    alone = learn(frame.assign(twin=3 - 2 * frame[hub]).drop(columns=hub)).graph
    assert found.graph.adjacent("twin") - {hub} == alone.adjacent("twin") != set()
    assert found.graph.adjacent(hub) == {"twin"}
    table = found.table().set_index(["source", "target"]).partial_correlation
    assert table[hub, "twin"] == -1


@learners
def test_a_constant_column_changes_nothing_else(learn, frame):
    with pytest.warns(an.DataWarning):
        assert_same_table(learn(frame.assign(flat=1)).table(), learn(frame).table())


@learners
def test_identical_columns_form_a_star(learn):
    with pytest.warns(an.DataWarning, match="Duplicate"):
        assert len(learn(np.tile(np.arange(20.0)[:, None], 400)).graph.edges) == 399


@learners
def test_an_exact_sum_gives_no_nan(learn, frame):
    table = learn(frame.assign(total=frame.a + frame.b), test="pearson").table()
    assert len(table) > 0
    assert not table.isna().any(axis=None)


@pytest.mark.parametrize("learn", [an.skeleton, an.upc, an.recover, an.fci, an.rfci, an.search])
@pytest.mark.parametrize("seed", range(2))
def test_a_block_of_low_rank_ends(learn, seed):
    rng = np.random.default_rng(seed)
    angles = np.linspace(0.1, 1.2, 45)
    plane = rng.standard_normal((5000, 2)) @ np.array([np.cos(angles), np.sin(angles)])
    table = learn(np.column_stack([plane, dag_rows(10, 5000, 0)[0]])).table()
    assert len(table) >= 44
    assert not table.isna().any(axis=None)


@learners
@pytest.mark.parametrize("p", [0, 1, 2])
def test_very_few_columns(learn, p):
    rows = np.arange(40.0)[:, None] + np.random.default_rng(0).standard_normal((40, p))
    found = learn(rows)
    assert (len(found.graph.nodes), len(found.table())) == (p, p // 2)


@learners
def test_missing_values(learn, frame):
    holed = frame.copy()
    holed.loc[[7, 9], "c"] = np.nan
    with pytest.raises(an.DataError, match=r"column 'c' has a missing value in row 7.*missing="):
        learn(holed, missing="error")
    found = learn(holed, missing="drop")
    assert found.graph == learn(frame.drop([7, 9])).graph
    assert found.summary().startswith("298 observations of 8 variables")
    with pytest.raises(an.DataError, match="column 5 has a missing value"):
        learn(np.ma.masked_array(frame.to_numpy(), holed.isna()), missing="error")


@learners
def test_a_two_level_column_is_taken_as_zero_and_one(learn, frame):
    found = learn(frame.assign(sex=np.where(frame.a > 0, "m", "f")))
    assert found.notes[0] == "Column 'sex' is taken as 0 for 'f' and 1 for 'm'."
    assert found.graph == learn(frame.assign(sex=1 * (frame.a > 0))).graph


@pytest.mark.parametrize("p", [8, 400])
def test_covariates_are_conditioned_on_with_their_degrees_of_freedom(p):
    rng = np.random.default_rng(0)
    batch, age = rng.choice(list("xyz"), 60), rng.standard_normal(60)
    frame = pd.DataFrame(dag_rows(p, 60, 0)[0] + 3 * (batch == "x")[:, None] + age[:, None])
    found = an.skeleton(frame.assign(batch=batch, age=age), max_order=0, covariates=["batch", "age"])
    coded = frame.assign(y=1.0 * (batch == "y"), z=1.0 * (batch == "z"), age=age)
    expected = an.partial_correlations(coded, [(a, b, ("y", "z", "age")) for a, _, b in found.graph.edges])
    assert found.table().p_value.tolist() == pytest.approx(expected.p_value)
    given = pd.DataFrame({"batch": batch, "age": age})
    for data, covariates in [
        (frame, given),
        (frame, given.sample(frac=1, random_state=0)),
        (frame.to_numpy(), coded[["y", "z", "age"]].to_numpy()),
        (an.Covariance(coded.cov(), n=60), ["y", "z", "age"]),
    ]:
        assert an.skeleton(data, max_order=0, covariates=covariates).graph == found.graph


@pytest.mark.parametrize("shape", [(60, 300), (400, 50)])
def test_factors_are_the_leading_principal_components(shape):
    rows = with_factors(dag_rows(*shape, 0)[0], 2, 0, 2)
    units = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    scores = np.linalg.svd(units, full_matrices=False)[0][:, :2]
    removed, adjusted = (
        an.upc(rows, test="pearson", **way) for way in ({"factors": 2}, {"covariates": scores})
    )
    assert pairs_of(removed.graph) == pairs_of(adjusted.graph) != set()
    assert pairs_of(an.upc(rows, factors=2).graph) == pairs_of(an.upc(rows, covariates=scores).graph)


@learners
@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda f: f.head(3), {}, "too few rows"),
        (lambda f: f.head(0), {}, "too few rows"),
        (lambda f: f.assign(c=f.c.mask(f.index == 4, np.inf)), {}, "'c' is infinite in row 4"),
        (lambda f: f.assign(c=np.nan), {"missing": "drop"}, "'c' has no values"),
        (lambda f: f.assign(site=[f"s{i}" for i in f.index]), {}, r"'site' has 300 levels.*groups="),
        (lambda f: f.assign(c=f.c.astype(object).mask(f.index == 4, "n/d")), {}, "'n/d' among its numbers"),
        (lambda f: f.assign(day=pd.Timestamp("2020")), {}, "'day' holds datetime"),
        (lambda f: f.rename(columns={"a": "b"}), {}, "more than one column is named 'b'"),
        (lambda f: f.rename(columns={"a": (1, 5)}), {}, r"5\) is neither"),
        (lambda f: f.cov(), {}, "look like a covariance"),
        (lambda f: f.a.to_numpy(), {}, "2-D"),
        (lambda f: f.to_numpy() * 1j, {}, "complex"),
        (lambda f: "data.csv", {}, "read_data"),
        (lambda f: f, {"test": "spearman"}, "test must be"),
        (lambda f: f, {"missing": "impute"}, "missing='impute'"),
        (lambda f: f, {"threads": 0}, "threads must be"),
        (lambda f: f, {"factors": -1}, "factors"),
        (lambda f: f, {"factors": 7}, "factors=7"),
        (lambda f: f, {"covariates": "q"}, "no column 'q'"),
        (lambda f: f, {"covariates": np.ones(5)}, "5 rows"),
        (lambda f: an.Covariance(f.cov(), n=9), {"test": "rank"}, "needs the rows"),
    ],
)
def test_bad_input_names_its_cause(learn, frame, spoil, options, message):
    with pytest.raises(an.DataError, match=message):
        learn(spoil(frame), **options)


@pytest.mark.parametrize(
    ("matrix", "n", "message"),
    [
        ([[1, 0.9, 0.9], [0.9, 1, -0.9], [0.9, -0.9, 1]], 50, "not positive semidefinite.*0, 1, 2"),
        ([[1, 0.5], [0.4, 1]], 50, "not symmetric"),
        ([[1, np.nan], [np.nan, 1]], 50, "missing or infinite"),
        ([[-1, 0], [0, 1]], 50, "negative variance"),
        ([[1, 0, 0], [0, 1, 0]], 50, "square"),
        (np.eye(2), 2.5, "n must be"),
        (np.eye(2), math.nan, "n must be"),
    ],
)
def test_bad_covariances(matrix, n, message):
    with pytest.raises(an.DataError, match=message):
        an.Covariance(matrix, n=n)


def test_semidefiniteness_is_checked_across_panels():
    matrix = np.corrcoef(dag_rows(700, 30, 0)[0].astype(np.float32).T, dtype=np.float32)
    assert len(an.Covariance(matrix, n=30).names) == 700
    matrix[3, 690] = matrix[690, 3] = matrix[3, 690] + 0.2
    with pytest.raises(an.DataError, match="690"):
        an.Covariance(matrix, n=30)


def test_a_covariance_stays_read_only_through_a_pickle():
    again = pickle.loads(pickle.dumps(an.datasets.moth(), protocol=4))
    assert (again.n, again.names) == (72, an.datasets.moth().names) and not again.matrix.flags.writeable


def test_row_numbers_are_values_though_columns_have_those_labels():
    rows = np.random.default_rng(0).standard_normal((30, 50))
    assert an.prepare(rows, covariates=np.arange(30)).names == tuple(range(50))
    assert an.prepare(rows, covariates=np.arange(3)).names == tuple(range(3, 50))


def test_rounded_correlations_of_few_rows_are_accepted():
    rounded = np.corrcoef(dag_rows(80, 50, 0)[0].T).round(3)
    assert np.linalg.eigvalsh(rounded)[0] < -1e-3
    np.testing.assert_allclose(an.Covariance(rounded, n=50).matrix, rounded, atol=0.01)
