import numpy as np
import pandas as pd
import pytest

import ancestral as an

DIARY = pd.DataFrame(
    {
        "id": [*"abababa"],
        "day": [1, 1, 2, 2, 3, 4, 4],
        "x": [10, 20, 11, 21, 12, 23, 13],
        "sex": [*"fmfmfmf"],
    },
    index=[*"ABCDEFG"],
)


def test_lags_stay_within_a_series():
    data, knowledge = an.lagged(DIARY[["id", "x"]], 2, "id")
    assert data.to_dict("split") == {
        "index": [*"EFG"],
        "columns": ["x", "x_lag1", "x_lag2", "id"],
        "data": [[12, 11, 10, "a"], [23, 21, 20, "b"], [13, 12, 11, "a"]],
    }
    assert knowledge.tiers == (("x_lag2",), ("x_lag1",), ("x",))
    assert an.lagged(DIARY[["x"]], 2, DIARY["id"].to_numpy()).data.equals(data.drop(columns="id"))


def test_time_orders_the_rows_and_no_lag_spans_a_missed_occasion():
    data, knowledge = an.lagged(DIARY[::-1], groups="id", time="day")
    assert data["x_lag1"].to_dict() == {"C": 10, "D": 20, "E": 11, "G": 12}
    assert knowledge.tiers == (("sex",), ("x_lag1",), ("x",))
    assert list(data) == ["x", "sex", "x_lag1", "id"]


def test_an_array_with_a_gap():
    data, _ = an.lagged(np.array([[1, 5], [np.nan, 6], [3, 7]]))
    assert list(data) == [0, 1, "0_lag1", "1_lag1"]
    np.testing.assert_array_equal(data, [[np.nan, 6, 1, 5], [3, 7, np.nan, 6]])


def panel(people, days, seed):
    """Yesterday's x moves today's y, and y moves z on the same day. People's levels are correlated."""
    rng = np.random.default_rng(seed)
    rows = rng.standard_normal((days + 20, people, 3))
    for day in range(1, len(rows)):
        rows[day] += rows[day - 1] @ [[0.5, 0.4, 0], [0, 0.4, 0], [0, 0, 0.4]]
        rows[day, :, 2] += 0.5 * rows[day, :, 1]
    rows = rows[20:] + rng.normal(0, 2, (people, 1)) * (people > 1)
    return pd.DataFrame(rows.reshape(-1, 3), columns=[*"xyz"]).assign(id=np.tile(np.arange(people), days))


@pytest.mark.parametrize(("people", "days"), [(1, 2000), (40, 50)])
def test_search_finds_the_links_across_and_within_days(people, days):
    data, knowledge = an.lagged(panel(people, days, 0), groups="id")
    graph = an.search(data, knowledge=knowledge).graph
    assert "id" not in graph.nodes
    into_today = {(a, b) for a, symbol, b in graph.edges if symbol.endswith(">") and "lag" not in b}
    assert into_today == {("x_lag1", "x"), ("x_lag1", "y"), ("y_lag1", "y"), ("z_lag1", "z"), ("y", "z")}


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (DIARY, {"lags": 0}, "lags must"),
        (DIARY, {"lags": 7}, "there are 7"),
        (DIARY, {"lags": 4, "groups": "id"}, "no row has"),
        (DIARY, {"groups": "who"}, "'who'"),
        (DIARY, {"time": "day"}, "time 1 comes again in row 1"),
        (DIARY, {"time": "sex"}, "whole numbers"),
        (DIARY.assign(id=["a", None, *"ababa"]), {"groups": "id"}, "row 1"),
        (DIARY.assign(x_lag1=0), {}, "'x_lag1'"),
    ],
)
def test_bad_input_names_the_cause(data, options, cause):
    with pytest.raises(an.DataError, match=cause):
        an.lagged(data, **options)


def test_takes_numbers_in_either_byte_order():
    rows = np.arange(8.0).reshape(4, 2)
    assert an.lagged(rows.astype(">f8")).data.equals(an.lagged(rows).data)
