"""Effects and covariances in own units follow the level of the groups, with its corrections."""

import numpy as np
import pandas as pd
import pytest

import ancestral as an
from panels import SERIES, panel


@pytest.mark.parametrize("is_prepared", [False, True])
def test_effects_in_a_short_panel_have_no_bias_from_the_means(is_prepared):
    data = an.lagged(panel(3000, 4, 0, together=0.5), groups="id").data
    data = an.prepare(data) if is_prepared else data
    graph = an.Graph([(f"{a}_lag1", "->", b) for a in SERIES for b in SERIES], kind="dag")
    # Least squares within people gives about -0.07 for the first and -0.3 for the last.
    for x, y, true in ("a_lag1", "a", 0.4), ("a_lag1", "b", 0.35), ("d_lag1", "e", 0):
        assert an.effect(graph, data, x, y).estimate == pytest.approx(true, abs=0.07)


def test_an_effect_between_groups_is_not_diluted_by_the_noise_in_their_means():
    rng = np.random.default_rng(0)
    levels = rng.standard_normal((2000, 2)) @ [[1, 0.9], [0, 1]]
    rows = pd.DataFrame(rng.standard_normal((6000, 2)) + levels.repeat(3, 0), columns=["x", "y"])
    data = an.prepare(rows, groups=np.arange(6000) // 3, level="between")
    assert an.effect(an.Graph("x -> y"), data, "x", "y").estimate == pytest.approx(0.9, abs=0.08)  # not 0.68


def test_the_estimator_is_within_groups_whichever_column_comes_first():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        rng.standard_normal((600, 2)) + rng.normal(0, 2, (100, 2)).repeat(6, 0), columns=[*"ab"]
    )
    rows = rows.assign(size=rng.standard_normal(100).repeat(6), school=np.arange(600) // 6)
    first, last = (
        an.NetworkEstimator(groups="school").fit(d) for d in (rows[["size", *"ab", "school"]], rows)
    )
    np.testing.assert_allclose(first.covariance_.diagonal()[1:], last.covariance_.diagonal()[:2])


def test_what_is_declared_of_a_column_holds_for_its_lags():
    diary = panel(40, 30, 0)
    diary.loc[::50, "b"] = 0.0
    data = an.prepare(an.lagged(diary, groups="id").data, types={"a": "ordinal"}, missing_values={"b": 0})
    assert data.columns.loc[["a", "a_lag1", "c_lag1"], "type"].tolist() == ["ordinal", "ordinal", "number"]
    assert np.isnan(data.table.values[:, data.names.index("b_lag1")]).sum() == 24


def test_independent_rows_have_no_serial_noise_in_their_means():
    rows, options = panel(300, 14, 0), {"groups": "id", "level": "between"}
    assert "serially" in an.prepare(rows, **options).notes[0]
    assert "serially" not in an.prepare(rows, rows="independent", **options).notes[0]
