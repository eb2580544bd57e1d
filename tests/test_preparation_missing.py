"""Missing values, and the codes that stand for them."""

import numpy as np
import pandas as pd
import pytest

import ancestral as an
from preparations import errors, matrix, noise
from simulate import dag_rows

each = pytest.mark.parametrize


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


def test_columns_that_miss_the_same_rows_make_no_clique():
    rows, true = dag_rows(400, 120, 0, degree=2)
    rows[:60, :130] = np.nan
    false, score = errors(rows, true)
    assert false < 0.2 and score > 0.5
    false, score = errors(an.prepare(rows).take(np.arange(10, 120)), true)
    assert false < 0.25 and score > 0.45


def test_codes_are_gaps_only_far_from_the_other_values():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "item": rng.integers(1, 6, 300),
            "scale": rng.integers(1, 10, 300),
            "age": rng.integers(20, 100, 300),
        }
    )
    coded = frame.astype(float).assign(item=frame.item.mask(frame.index < 9, 99))
    data = an.prepare(coded)
    assert data.notes[0] == "99 is far from the other values and was taken as missing in 'item'."
    np.testing.assert_allclose(
        matrix(data), matrix(an.prepare(coded.assign(item=frame.item.mask(frame.index < 9))))
    )
    assert an.prepare(coded, test="pearson").notes == ()


def answers(columns):
    return pd.DataFrame(np.random.default_rng(0).integers(1, 6, (300, columns))).add_prefix("q")


def test_a_short_code_needs_several_columns_of_one_scale():
    frame = answers(4)
    is_coded = np.random.default_rng(1).random(frame.shape) < 0.04
    shared = an.prepare(frame.mask(is_coded, 9))
    np.testing.assert_allclose(matrix(shared), matrix(an.prepare(frame.mask(is_coded))))
    assert shared.notes[0].startswith("9 is far") and "taken as missing in 'q0', 'q1'" in shared.notes[0]
    alone = an.prepare(frame.mask(is_coded & (frame.columns == "q0"), 9))
    assert "'q0'" in alone.notes[0] and "missing_values=" in alone.notes[0]
    assert "codes" not in alone.columns.treatment["q0"]


@each("levels", [(0, 1, 2, 8), (-1, 0, 1), (1, 2, 3, 99.5)])
def test_a_dose_or_a_rating_is_no_code(levels):
    x = np.random.default_rng(0).choice(levels, 400)
    frame = pd.DataFrame({"x": x, "y": 0.5 * x + noise(400, 1, 1)[:, 0]})
    assert "codes" not in an.prepare(frame).columns.treatment["x"]
    found = an.effect(an.Graph("x -> y"), frame, "x", "y")
    assert found.estimate == pytest.approx(np.polyfit(frame.x, frame.y, 1)[0])


@each("marks", [0, [0, 77], "0", {"q0": 0, "q1": [0], "q2": 0}])
def test_declared_values_are_missing(marks):
    frame = answers(3)
    is_coded = np.random.default_rng(1).random(frame.shape) < 0.1
    coded = frame.mask(is_coded, 0)
    declared, expected = an.prepare(coded, missing_values=marks), an.prepare(frame.mask(is_coded))
    np.testing.assert_allclose(matrix(declared), matrix(expected))
    assert declared.notes == expected.notes and coded.notna().all(axis=None)


def test_a_value_declared_for_one_column_stays_in_the_others():
    frame = answers(3)
    declared = an.prepare(frame, missing_values={"q1": 5})
    np.testing.assert_allclose(
        matrix(declared), matrix(an.prepare(frame.assign(q1=frame.q1.mask(frame.q1 == 5))))
    )
    with pytest.raises(an.DataError, match="no column 'q9'"):
        an.prepare(frame, missing_values={"q9": 5})


@each("learn", [an.recover, an.upc, an.skeleton, an.fci, an.search])
def test_text_declared_missing_leaves_a_column_of_numbers(learn):
    frame = pd.DataFrame(dag_rows(4, 200, 0)[0], columns=[*"abcd"])
    is_coded = frame.index % 20 == 0
    found = learn(frame.assign(a=frame.a.astype(object).mask(is_coded, "refused")), missing_values="refused")
    assert found.table().equals(learn(frame.assign(a=frame.a.mask(is_coded))).table())
    assert found.graph.edge_count > 0


def test_a_fit_remembers_the_declared_values():
    rows = dag_rows(4, 300, 0)[0]
    is_coded = np.random.default_rng(0).random(rows.shape) < 0.1
    coded, holed = np.where(is_coded, 0, rows), np.where(is_coded, np.nan, rows)
    found = an.fit(an.upc(coded, missing_values=0).graph, coded)
    assert found.bic == pytest.approx(an.fit(an.upc(holed).graph, holed).bic)


def test_dropped_rows_are_named_by_their_labels():
    frame = pd.DataFrame(noise(50, 3), [f"patient {100 + i}" for i in range(50)])
    frame.iloc[[4, 30], 1] = np.nan
    (note,) = an.prepare(frame, missing="drop").notes
    assert note.startswith("2 of 50 rows") and "'patient 104', 'patient 130'" in note


def test_the_share_of_missing_cells_counts_a_nominal_column_once():
    frame = pd.DataFrame(noise(600, 3), columns=[*"abc"]).assign(town=[f"t{k % 30}" for k in range(600)])
    frame.loc[:239, "a"] = np.nan
    assert any(note.startswith("10% of the cells are missing") for note in an.prepare(frame).notes)
