"""Columns that are not normal measurements: skewed, ordered, counted, nominal, redundant or incomplete."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse, stats

import ancestral as an
import spoiled as s
from ancestral.preparation import sparse as sparse_route
from ancestral.preparation.worksheet import Survey
from simulate import dag_rows, f1, network_rows, pairs_of

each = pytest.mark.parametrize


def noise(n, p, seed=0):
    return np.random.default_rng(seed).standard_normal((n, p))


def matrix(data):
    from ancestral.runtime import Job

    return data.correlations.table(np.arange(len(data.variables.labels)), Job(()))


def test_the_survey_agrees_with_scipy():
    rows = s.gaps(np.exp(s.serial(noise(700, 5), None) / 2), np.random.default_rng(0))
    rows[:, 3], rows[:, 4] = np.floor(rows[:, 3]).clip(0, 4), s.serial(noise(700, 1), None)[:, 0]
    survey = Survey.of(rows, 1)
    np.testing.assert_allclose(survey.mean, np.nanmean(rows, axis=0))
    np.testing.assert_allclose(survey.deviation, np.nanstd(rows, axis=0, ddof=1))
    np.testing.assert_allclose(survey.skewness, stats.skew(rows, nan_policy="omit"))
    np.testing.assert_allclose(survey.kurtosis, stats.kurtosis(rows, nan_policy="omit"))
    assert (survey.least == np.nanmin(rows, axis=0)).all() and (
        survey.greatest == np.nanmax(rows, axis=0)
    ).all()
    assert (survey.levels[3], survey.is_whole.tolist()) == (5, [0, 0, 0, 1, 0])
    assert survey.at_least[3] == pytest.approx((rows[:, 3] == 0).sum() / survey.present[3])
    assert survey.autocorrelation[4] == pytest.approx(np.corrcoef(rows[1:, 4], rows[:-1, 4])[0, 1], abs=0.01)


@each(
    "ways",
    [
        [s.skewed],
        [s.items],
        [s.some_items],
        [s.gaps_at_random],
        [s.items, s.coded_gaps],
        [s.shares],
        [s.counts],
    ],
    ids=lambda ways: "+".join(way.__name__ for way in ways),
)
def test_the_graph_survives(ways):
    rows, truth = network_rows("random", 24, 3000, 3)
    assert f1(pairs_of(an.recover(s.spoil(rows, ways, 3)).graph), truth) > 0.9


@each("cuts", [(0.2,), (-1.0, -0.2, 0.5, 1.3)])
def test_ordered_levels_give_the_latent_correlations(cuts):
    rows = dag_rows(6, 60_000, 0)[0]
    answers = s.items(rows, np.random.default_rng(0), cuts)
    np.testing.assert_allclose(matrix(an.prepare(answers)), np.corrcoef(rows.T), atol=0.035)
    assert abs(np.corrcoef(answers.T) - np.corrcoef(rows.T)).max() > 0.045


def test_a_note_says_why_uncorrected_levels_count_for_less(shared):
    prepared = an.prepare(an.read_data(shared / "data" / "studies" / "esm.csv.gz").iloc[:, 2:])
    assert prepared.effective_rows < prepared.n / 2 and any("too rare" in note for note in prepared.notes)


def test_ordered_categories_are_their_codes():
    codes = pd.DataFrame(s.items(dag_rows(6, 2000, 0)[0], np.random.default_rng(0)).astype(int) - 1)
    levels = ["never", "rarely", "sometimes", "often", "always"]
    frame = codes.apply(lambda column: pd.Categorical.from_codes(column, levels, ordered=True))
    np.testing.assert_allclose(matrix(an.prepare(frame)), matrix(an.prepare(codes)))
    assert set(an.prepare(frame).columns.type) == {"ordinal"}


def test_a_yes_or_no_cause_is_not_taken_for_a_cut():
    sex = np.arange(4000) % 2
    rows = np.column_stack([sex, noise(4000, 3) + 1.5 * sex[:, None]])
    assert pairs_of(an.upc(np.random.default_rng(0).permutation(rows)).graph) == {(0, 1), (0, 2), (0, 3)}


def test_skewed_causes_that_act_linearly_stay_as_they_are():
    rows = np.random.default_rng(0).exponential(size=(5000, 6)).cumsum(axis=1)
    assert "normal scores" not in set(an.prepare(rows).columns.treatment)


def test_gaps_are_filled_by_maximum_likelihood():
    """With gaps in y alone, that is the regression of y on x among the complete rows (Anderson 1957)."""
    x, y = dag_rows(2, 3000, 0, degree=1)[0].T
    seen = x < 0.5
    slope, intercept = np.polyfit(x[seen], y[seen], 1)
    variance = np.var(y[seen] - slope * x[seen] - intercept) + slope**2 * x.var()
    rows = np.column_stack([x, np.where(seen, y, np.nan)])
    assert an.partial_correlation(rows, 0, 1).r == pytest.approx(slope * x.std() / variance**0.5, abs=1e-3)
    assert an.fit(an.Graph([(0, "->", 1)]), rows).model.coefficients.loc[1, 0] == pytest.approx(
        slope, abs=2e-3
    )


@each("missing", ["use", "testwise"])
def test_a_pair_never_seen_together_is_not_joined(missing):
    rows = noise(600, 5).cumsum(axis=1)
    rows[:300, 0] = rows[300:, 4] = np.nan
    assert 4 not in an.upc(rows, missing=missing).graph.adjacent(0)


def test_codes_are_gaps_only_far_from_the_other_values():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "item": rng.integers(1, 6, 300),
            "scale": rng.integers(1, 10, 300),
            "age": rng.integers(20, 100, 300),
        }
    )
    coded = frame.astype(float).assign(item=frame.item.mask(frame.index < 9, 9))
    data = an.prepare(coded)
    assert data.notes[0] == "9 is far from the other values and was taken as missing in 'item'."
    np.testing.assert_allclose(
        matrix(data), matrix(an.prepare(coded.assign(item=frame.item.mask(frame.index < 9))))
    )
    assert an.prepare(coded, test="pearson").notes == ()


@each("decimals", [12, 2])
@each("ways", [[], [s.gaps]])
def test_a_total_is_set_aside(decimals, ways):
    frame = pd.DataFrame(s.spoil(dag_rows(10, 500, 0)[0], ways, 0))
    with pytest.warns(an.DataWarning, match="others determine.*'mean'"):
        found = an.upc(frame.assign(mean=frame.iloc[:, :5].mean(axis=1, skipna=False).round(decimals)))
    assert set(found.graph.edges) == set(an.upc(frame).graph.edges)
    assert found.data.columns.set_aside["mean"] == "determined by other columns"


@pytest.mark.filterwarnings("ignore:Nearly constant")
@each("way", [s.log_normalized, s.log_cpm, s.centered_logs, s.pearson_residuals])
def test_normalized_counts_are_read_as_the_counts(way):
    table = s.spoil(noise(150, 300), [s.sparse_counts], 0)
    table = table[:, (table > 0).sum(axis=0) > 15]
    raw, normalized = matrix(an.prepare(table)), matrix(an.prepare(way(table, None)))
    pairs = np.triu_indices(len(raw), 1)
    assert np.corrcoef(raw[pairs], normalized[pairs])[0, 1] > 0.9
    assert (
        np.std(normalized[pairs]) < 1.08 / 150**0.5 < 0.8 * np.sqrt(np.mean(np.corrcoef(table.T)[pairs] ** 2))
    )


def test_a_handful_of_samples_of_counts_is_refused():
    with pytest.raises(an.DataError, match=r"too few rows.*agree by chance"):
        an.recover(s.spoil(noise(6, 3000), [s.counts], 0))


def dense_and_sparse(table, monkeypatch, **options):
    monkeypatch.setattr(sparse_route, "_FEWEST_CELLS", 0)
    dense, kept = an.prepare(table, **options), an.prepare(sparse.csr_array(table), **options)
    assert kept.own_values() is None and kept.variables.labels == dense.variables.labels
    assert len(kept.notes) == len(dense.notes)
    return dense, kept


@pytest.mark.filterwarnings("ignore:Nearly constant")
@each("way", [lambda table, _: table, s.log_normalized])
@each("factors", [0, 2])
def test_large_sparse_counts_stay_sparse_and_agree_with_dense_ones(way, factors, monkeypatch):
    table = s.counts(2 * dag_rows(300, 1500, 0)[0], np.random.default_rng(0), -2)
    # Only the dense route gives normal scores to the columns that are mostly filled.
    table = way(table[:, (table > 0).mean(axis=0) < 0.4], None)
    options = {"covariates": np.arange(1500) % 3, "rows": "independent", "factors": factors}
    dense, kept = dense_and_sparse(table, monkeypatch, **options)
    np.testing.assert_allclose(matrix(kept), matrix(dense), atol=1e-6)
    np.testing.assert_allclose(kept.vertices.skewness, dense.vertices.skewness, atol=1e-5)
    if factors:
        slopes = [abs(data.vertices.variance_slopes) for data in (kept, dense)]
        np.testing.assert_allclose(*slopes, atol=3e-3)


@pytest.mark.filterwarnings("ignore:Nearly constant")
def test_sparse_cells_are_weighted_as_dense_ones(shared, monkeypatch):
    table = np.load(shared / "data" / "studies" / "kang_pbmc.npz")["X"]
    filled = (table > 0).mean(axis=0)
    table = table[:, (filled > 0.06) & (filled < 0.4)][:, :1900]
    dense, kept = dense_and_sparse(table, monkeypatch, factors=0)
    assert "differ in noise" in kept.notes[1] and kept.notes[1] == dense.notes[1]
    assert kept.effective_rows == pytest.approx(dense.effective_rows, abs=2)
    # The sparse route takes out the depth after the weights, which moves correlations a little.
    np.testing.assert_allclose(matrix(kept), matrix(dense), atol=0.005)


@pytest.fixture
def clinics():
    rng = np.random.default_rng(0)
    clinic, rows = rng.integers(4, size=800), noise(800, 3, 1)
    rows[:, :2] += np.array([1, -1, -1, 1])[clinic, None]
    rows[:, 2] += 0.6 * rows[:, 1]
    return pd.DataFrame(rows, columns=[*"wxy"]).assign(clinic=clinic.astype(str))


def as_arrow(frame):
    return frame.astype({"clinic": pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))})


def as_polars(frame):
    return pl.DataFrame(frame.to_dict("list")).cast({"clinic": pl.Categorical})


@each("learn", [an.recover, an.upc, an.skeleton, an.fci, an.rfci])
@each("form", [pd.DataFrame, pa.Table.from_pandas, as_arrow, as_polars])
def test_a_nominal_column_is_one_vertex(learn, form, clinics):
    found = {frozenset((a, b)) for a, _, b in learn(form(clinics)).graph.edges}
    assert found == {frozenset(pair) for pair in [("clinic", "w"), ("clinic", "x"), "xy"]}


def test_the_test_of_a_nominal_column_is_the_analysis_of_variance(clinics):
    expected = stats.f_oneway(*(part for _, part in clinics.y.head(40).groupby(clinics.clinic)))
    assert an.partial_correlation(clinics.head(40), "clinic", "y").p_value == pytest.approx(expected.pvalue)


def test_recover_joins_two_nominal_columns(clinics):
    rng = np.random.default_rng(1)
    ward = np.where(rng.random(800) < 0.5, clinics.clinic, rng.choice([*"0123"], 800))
    graph = an.recover(clinics.assign(ward=ward, shift=rng.choice([*"abc"], 800))).graph
    assert (graph.adjacent("ward"), graph.adjacent("shift")) == ({"clinic"}, set())


def test_whole_number_covariates_are_levels(clinics):
    as_text, as_numbers = (
        an.prepare(clinics.astype({"clinic": kind}), covariates="clinic") for kind in (str, int)
    )
    np.testing.assert_allclose(matrix(as_numbers), matrix(as_text))
    assert as_numbers.effective_rows == 800 - 3


def test_rounded_correlations_of_few_rows_are_accepted():
    rounded = np.corrcoef(dag_rows(80, 50, 0)[0].T).round(3)
    assert np.linalg.eigvalsh(rounded)[0] < -1e-3
    np.testing.assert_allclose(an.Covariance(rounded, n=50).matrix, rounded, atol=0.01)


def errors(rows, true):
    """The share of false edges in the result of `recover`, and its F1."""
    found = pairs_of(an.recover(rows).graph)
    return len(found - true) / len(found), f1(found, true)


@each("side", [1, -1])
def test_a_floor_or_ceiling_makes_no_false_edges(side):
    rows, true = dag_rows(20, 3000, 0, degree=2)
    false, score = errors(side * np.maximum(rows / rows.std(axis=0), 0), true)
    assert false < 0.1 and score > 0.9


@pytest.mark.filterwarnings("ignore:Nearly constant")
def test_gaps_under_a_limit_of_detection_are_low_values():
    rng, (rows, true) = np.random.default_rng(0), dag_rows(300, 120, 0, degree=2)
    rows = rows / rows.std(axis=0) + rng.standard_normal(300)
    is_faint = rows < -1.2
    false, score = errors(np.where(is_faint, np.nan, rows), true)
    assert false < 0.2 and score > 0.55
    at_random = np.where(rng.permuted(is_faint, axis=0), np.nan, rows)
    assert "limit of detection" not in str(an.prepare(at_random))


def test_columns_that_miss_the_same_rows_make_no_clique():
    rows, true = dag_rows(400, 120, 0, degree=2)
    rows[:60, :130] = np.nan
    false, score = errors(rows, true)
    assert false < 0.2 and score > 0.5
    false, score = errors(an.prepare(rows).take(np.arange(10, 120)), true)
    assert false < 0.25 and score > 0.45


def with_two_factors(rows, rng):
    return rows / rows.std(axis=0) + 0.8 * rng.standard_normal((len(rows), 2)) @ rng.standard_normal((2, 60))


def leading_components(rows):
    return np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)[0][:, :2]


@each("way", ["removed", "removed and rounded", "as a matrix", "covariates", "found, with a few gaps"])
def test_components_that_were_regressed_out_leave_the_graph_sparse(way):
    rng, (rows, true) = np.random.default_rng(0), dag_rows(60, 1000, 0, degree=2)
    rows = with_two_factors(rows, rng)
    scores = leading_components(rows)
    left = rows - scores @ (scores.T @ rows)
    data = {
        "removed": lambda: left,
        "removed and rounded": lambda: left.round(2),
        "as a matrix": lambda: an.Covariance(np.cov(left.T), n=1000),
        "covariates": lambda: an.prepare(rows, covariates=scores),
        "found, with a few gaps": lambda: np.where(rng.random(rows.shape) < 0.002, np.nan, rows),
    }[way]()
    false, score = errors(data, true)
    assert false < 0.08 and score > 0.9


def test_many_near_copies_are_no_lost_components():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((500, 60))
    rows[:, :12] = rows[:, 12:24] + 0.05 * rows[:, :12]
    found = an.recover(rows)
    assert not found.notes and {(j, j + 12) for j in range(12)} <= pairs_of(found.graph)


@each("genes", [100, 300])
def test_the_commonest_genes_of_real_cells_have_a_sparse_graph(genes, shared):
    counts = np.load(shared / "data/studies/kang_pbmc.npz")["X"]
    commonest = np.argsort(-np.count_nonzero(counts, axis=0))[:genes]
    assert genes / 2 < an.recover(counts[:, commonest]).graph.edge_count < 5 * genes


@pytest.mark.filterwarnings("ignore:Nearly constant")
def test_estimated_counts_are_counts():
    rng = np.random.default_rng(0)
    counts = s.spoil(dag_rows(200, 60, 0)[0], [s.sparse_counts], 0).astype(float)
    counts += rng.random(counts.shape) * (counts > 0) * (rng.random(counts.shape) < 0.3)
    assert "counts of unequal depth" in an.prepare(counts).notes[0]


def test_a_rounded_index_with_unequal_weights_is_set_aside():
    rows = dag_rows(20, 500, 0)[0]
    index = (rows / rows.std(axis=0) @ np.geomspace(0.01, 1, 20)).round(3)
    with pytest.warns(an.DataWarning, match="others determine"):
        assert not an.recover(np.column_stack([rows, index])).graph.neighbors(20)
