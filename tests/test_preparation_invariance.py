"""What must change nothing: clean data, the order and units of columns, and one column more."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ancestral as an
import spoiled as s
from ancestral.preparation import numeric, plan, serial, weights
from preparations import matrix, names, noise, pair_rows
from simulate import dag_rows

each = pytest.mark.parametrize


@each("shape", [(12, 5), (60, 20), (800, 16), (100, 100), (30, 400), (150, 900)])
@each("seed", [0, 1])
def test_clean_rows_are_not_touched(shape, seed):
    data = an.prepare(dag_rows(shape[1], shape[0], seed)[0])
    assert (data.notes, data.effective_rows, data.factors) == ((), shape[0], 0)


def test_sorting_changes_nothing():
    rows = dag_rows(12, 600, 0)[0]
    for ordered in s.in_order(rows, None), rows[rows.sum(axis=1).argsort()]:
        assert an.prepare(ordered).notes == ()


@each("seed", range(5))
def test_rows_sorted_by_a_score_have_no_drift(seed):
    rows = dag_rows(15, 600, seed)[0]
    assert not an.prepare(rows[np.argsort(rows.sum(axis=1))]).notes


@each("ways", [[s.serial, s.gaps], [s.counts], [s.unequal_noise, s.batches]])
def test_threads_and_column_order_change_nothing(ways):
    frame = pd.DataFrame(s.spoil(dag_rows(900, 50, 0)[0], ways, 0)).add_prefix("v")
    before = frame.copy()
    expected = an.upc(frame, 1e-4, threads=1).graph
    assert an.upc(frame.sample(frac=1, axis=1, random_state=0), 1e-4, threads=3).graph == expected
    assert expected.edge_count > 0 and frame.equals(before)


@each("shape", [(500, 12), (300, 70), (60, 400)])
def test_no_stage_changes_clean_data_even_when_asked_to_look(shape, monkeypatch):
    """Most stages are spared by a glance at the columns. Without it they must still find nothing to do."""
    for module in numeric, plan, serial, weights:
        monkeypatch.setattr(module, "looks_gaussian", lambda sheet: False)
    rows = dag_rows(shape[1], shape[0], 2)[0]
    data = an.prepare(rows)
    assert (data.notes, data.effective_rows) == ((), shape[0])
    assert {*data.columns.treatment} == {*data.columns.set_aside} == {""}
    np.testing.assert_allclose(data.values(), stats.zscore(rows, ddof=1), atol=1e-12)
    np.testing.assert_allclose(matrix(data), np.corrcoef(rows.T), atol=1e-6)


SPOILED = [
    [s.skewed],
    [s.serial],
    [s.wild_rows],
    [s.gaps],
    [s.some_items],
    [s.subjects],
    [s.unequal_noise, s.batches],
]


@each("ways", SPOILED, ids=names)
@each("shape", [(400, 12), (80, 300)])
def test_the_order_and_units_of_columns_change_no_correlation_and_no_sample_size(ways, shape):
    frame = pd.DataFrame(s.spoil(dag_rows(shape[1], shape[0], 0)[0], ways, 0)).add_prefix("v")
    rescaled = (frame + 3) * np.resize([1e-6, 2.54, 1e6], shape[1])
    plain, moved = an.prepare(frame), an.prepare(rescaled.sample(frac=1, axis=1, random_state=0))
    assert len(moved.notes) == len(plain.notes) > 0
    np.testing.assert_allclose(matrix(moved), matrix(plain), atol=1e-5)
    np.testing.assert_allclose(pair_rows(moved), pair_rows(plain), rtol=1e-3)


def one_factor(rows, rng):
    return rows + rng.standard_normal((len(rows), 1))


@each("way", [s.skewed, s.serial, s.unequal_noise, s.items, s.gaps, s.subjects, s.counts, one_factor])
@each("p", [15, 50, 100])
def test_one_column_more_changes_little(way, p):
    rows = s.spoil(dag_rows(101, 400, 0, degree=2)[0], [way], 0)
    found = [an.prepare(rows[:, :count]) for count in (p - 1, p, p + 1)]
    for fewer, more in pairwise(found):
        assert abs(matrix(fewer)[:14, :14] - matrix(more)[:14, :14]).mean() < 0.02
        assert more.effective_rows == pytest.approx(fewer.effective_rows, rel=0.1)


def test_a_common_factor_fades_out_as_columns_are_added():
    rows = one_factor(noise(400, 56), np.random.default_rng(1))
    typical = [np.median(matrix(an.prepare(rows[:, :p]))) for p in range(20, 57)]
    assert typical[0] > 0.4 and abs(typical[-1]) < 0.03 and abs(np.diff(typical)).max() < 0.25
