"""What each column is: inferred, or declared with `types=`."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats

import ancestral as an
import spoiled as s
from ancestral.preparation.survey import Survey
from preparations import matrix, noise
from simulate import dag_rows

each = pytest.mark.parametrize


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


def test_ordered_categories_are_their_codes():
    codes = pd.DataFrame(s.items(dag_rows(6, 2000, 0)[0], np.random.default_rng(0)).astype(int) - 1)
    levels = ["never", "rarely", "sometimes", "often", "always"]
    frame = codes.apply(lambda column: pd.Categorical.from_codes(column, levels, ordered=True))
    np.testing.assert_allclose(matrix(an.prepare(frame)), matrix(an.prepare(codes)))
    assert set(an.prepare(frame).columns.type) == {"ordinal"}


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


@pytest.fixture
def patients():
    rng = np.random.default_rng(0)
    ward, latent = rng.integers(4, size=600), dag_rows(4, 600, 0)[0]
    frame = pd.DataFrame(np.digitize(latent, (-1, 0, 1)), columns=["pain", "mood", "sleep", "dose"])
    level = np.array([1, -1, -1, 1])[ward] + rng.standard_normal(600)
    return frame.assign(ward=ward, level=level, smokes=rng.integers(2, size=600))


def test_types_are_inferred_and_overruled(patients):
    inferred = an.prepare(patients).columns.type
    assert inferred[["dose", "level", "smokes"]].tolist() == ["ordinal", "number", "yes/no"]
    declared = an.prepare(patients, types={"dose": "number", "ward": "nominal"}).columns
    assert declared.type.to_dict() == inferred.to_dict() | {"dose": "number", "ward": "nominal"}
    assert declared.treatment["dose"] == "" and "normal scores" in declared.treatment["pain"]


def test_declaring_the_inferred_types_changes_nothing(patients):
    inferred = an.prepare(patients)
    declared = an.prepare(patients, types={**inferred.columns.type.drop("level")})
    assert declared.notes == inferred.notes
    np.testing.assert_allclose(matrix(declared), matrix(inferred))


def test_levels_declared_numbers_keep_their_pearson_correlations(patients):
    items = patients[["dose", "mood", "pain", "sleep"]]
    declared = an.prepare(items, types=dict.fromkeys(items, "number"))
    np.testing.assert_allclose(matrix(declared), items.corr())


@each("form", [pd.DataFrame, np.asarray])
def test_codes_declared_nominal_are_as_text(patients, form):
    """The level is high in the first and last wards, which no straight line shows."""
    frame = patients[["ward", "level"]].set_axis([0, 1], axis=1)
    before, declared = frame.copy(), an.upc(form(frame), types={0: "nominal"})
    assert an.upc(frame).graph.edge_count == 0 and declared.graph.edge_count == 1
    assert declared.table().equals(an.upc(frame.astype({0: str})).table()) and frame.equals(before)


def test_categories_declared_ordinal_keep_their_order(patients):
    words = pd.Categorical.from_codes(patients.pain, ["none", "mild", "bad", "awful"])
    declared = an.prepare(patients.assign(pain=words), types={"pain": "ordinal"})
    np.testing.assert_allclose(matrix(declared), matrix(an.prepare(patients)))


@each(
    ("types", "message"),
    [
        ({"dose": "integer"}, "types must be a dict.*'ordinal'"),
        (["dose"], "types must be a dict"),
        ({"dosage": "number"}, "no column 'dosage'"),
        ({"dose": "yes/no"}, "'dose' is declared yes/no, but has more than two"),
        ({"level": "amount"}, "'level' is declared an amount, but has negative"),
        ({"town": "number"}, "'town' is declared 'number', but has the text 'Ayr'"),
    ],
)
def test_a_type_that_cannot_be_is_refused(patients, types, message):
    with pytest.raises(an.DataError, match=message):
        an.prepare(patients.assign(town=["Ayr", "Ely", "Rye"] * 200), types=types)


@each("levels", [["0", "1", "2", "3+"], ["<1", "1", "2", ">2"]])
def test_numbers_with_an_open_end_are_levels(patients, levels):
    data = an.prepare(patients.assign(pain=np.array(levels)[patients.pain]))
    assert data.columns.type["pain"] in ("ordinal", "nominal") and data.n == 600
    assert {*data.levels("pain")} == {*levels}
    assert an.upc(data).graph.adjacent("pain") == an.upc(patients).graph.adjacent("pain") != set()


@each(
    "option",
    [{"types": {0: "number"}}, {"depth": 0}, {"layer": "raw"}, {"missing_values": 9}, {"level": "between"}],
    ids=lambda option: next(iter(option)),
)
def test_a_covariance_has_no_cells_to_declare(option):
    with pytest.raises(an.DataError, match=f"{next(iter(option))}= does not apply to a Covariance"):
        an.upc(an.Covariance(np.eye(3), n=50), **option)


def test_text_with_thousands_of_levels_is_refused():
    matches = pd.DataFrame(noise(8000, 3), columns=[*"abc"]).assign(day=[f"d{k // 5}" for k in range(8000)])
    with pytest.raises(an.DataError, match=r"'day' has 1600 levels.*groups="):
        an.recover(matches)
    assert an.recover(matches, groups="day").data.n == 8000


def test_a_table_may_have_no_column_of_numbers():
    cycles = pd.DataFrame({"a": [*"xyz"] * 20, "b": [*"uuvvww"] * 10})
    assert an.search(cycles).graph.nodes == ("a", "b")
