"""Which pairs `recover` reports: rivals, copies and exclusions."""

import pickle

import numpy as np
import pandas as pd
import pytest

import ancestral as an
from simulate import dag_rows, network_rows, pairs_of
from tables import assert_same_table

pytestmark = pytest.mark.filterwarnings("ignore:Duplicate columns")


def shared_link(left, right, n, seed):
    """Some near copies of one variable and some of another that depends on it, among noise."""
    rng = np.random.default_rng(seed)
    rows, cause = rng.standard_normal((n, 80)), rng.standard_normal((n, 1))
    effect = rng.standard_normal((n, 1)) - cause
    rows[:, :left] = cause + 0.03 * rows[:, :left]
    rows[:, left : left + right] = effect + 0.03 * rows[:, left : left + right]
    return rows, f"source < {left} <= target < {left + right}"


@pytest.mark.parametrize(
    ("left", "right", "fdr"),
    [(2, 1, None), (5, 1, None), (4, 4, None), (25, 1, None), (2, 1, 0.05), (4, 4, 0.05)],
)
def test_a_link_that_near_copies_share_is_reported(left, right, fdr):
    for seed in range(3):
        rows, between = shared_link(left, right, 200, seed)
        assert len(an.recover(rows, fdr=fdr).table().query(between)) in (1, 2)


def test_the_rivals_are_named_and_the_probability_stays_that_of_the_pair():
    rows, between = shared_link(5, 1, 300, 0)
    found = an.recover(rows)
    (edge,) = found.table().query(between).itertuples()
    named = dict(rival.rstrip(")").split(" (") for rival in edge.rivals.split("; "))
    assert {*named} == {f"{v} -- 5" for v in range(5) if v != edge.source}
    assert max(map(float, named.values())) <= edge.probability + 0.005 < 0.5
    assert edge.partial_correlation == pytest.approx(-(0.5**0.5), abs=0.1)
    assert "rivals" in found.notes[-1]


def test_near_copies_add_up_no_edge_to_noise():
    false = 0
    for seed in range(5):
        table = an.recover(shared_link(25, 1, 300, seed)[0]).table()
        false += len(table.query("source < 25 < target and probability < 0.3"))
    assert false <= 1


def test_without_near_copies_there_are_no_rivals():
    found = an.recover(network_rows("random", 150, 80, 0)[0])
    assert "rivals" not in found.table() and not any("rival" in note for note in found.notes)


@pytest.mark.parametrize(
    "learn", [an.recover, an.upc, an.skeleton, an.fci, lambda data: an.bootstrap(an.upc, data, 5)]
)
def test_copies_change_no_figure_of_the_others(learn):
    frame = pd.DataFrame(dag_rows(12, 200, 1)[0]).add_prefix("v")
    clean = learn(frame)
    hub = clean.variables()["degree"].idxmax()
    found = learn(frame.assign(**{f"w{k}": k * frame[hub] for k in (-2, 1, 3)}))
    variables = found.variables()
    figures = variables.columns[: variables.columns.get_loc("copy_of")]
    pd.testing.assert_frame_equal(variables.loc[frame.columns, figures], clean.variables()[figures])
    assert variables["copy_of"].tolist() == [""] * 12 + [hub] * 3
    assert not variables[["module", "degree", "strength", "betweenness", "pagerank"]].tail(3).any(axis=None)
    assert getattr(found, "estimated_fdr", None) == getattr(clean, "estimated_fdr", None)


def test_the_edges_of_a_transform_rank_just_after_those_of_its_original():
    frame = pd.DataFrame(np.exp(dag_rows(12, 200, 1)[0] / 2)).add_prefix("v")
    hub = an.recover(frame).variables()["degree"].idxmax()
    found = an.recover(frame.assign(w=frame[hub] ** 3))
    pairs = [{*pair} for pair in found.ranking()[["source", "target"]].to_numpy()]
    neighbors = {*found.graph.adjacent("w")} - {hub}
    assert pairs[0] == {hub, "w"} and len(neighbors) > 2
    assert all(pairs.index({"w", v}) == pairs.index({hub, v}) + 1 for v in neighbors)


def test_a_regulator_that_is_a_copy_has_the_edges():
    a, noise, other = np.random.default_rng(0).standard_normal((3, 200))
    frame = pd.DataFrame({"a": a, "b": 2 * a, "tf": -a, "y": a + noise, "z": other})
    found = an.recover(frame, regulators=["tf"])
    weights = found.table().set_index(["source", "target"]).partial_correlation.round(0).to_dict()
    assert weights == {("a", "tf"): -1, ("b", "tf"): -1, ("tf", "y"): -1}
    assert found.variables()["copy_of"].tolist() == ["tf", "tf", "", "", ""]
    assert found.variables()["degree"].tolist() == [0, 0, 1, 1, 0]
    assert found.variables()["module"].tolist() == [0, 0, 1, 1, 0]
    assert found.variables().loc["tf", "predictability"] == pytest.approx(0.5, abs=0.1)
    assert found.ranking().target.tolist() == ["a", "b", "y", "z"]


def are_close(a, b):
    return 0 < b - a < 8


def test_excluded_pairs_leave_the_edges_and_the_ranking_and_nothing_takes_their_place():
    rows, _ = dag_rows(60, 150, 0)
    whole, listed = an.recover(rows), [(b, a) for a in range(60) for b in range(60) if are_close(a, b)]
    table = whole.table().query("target - source >= 8").reset_index(drop=True)
    ranked = whole.ranking().query("target - source >= 8").reset_index(drop=True)
    assert 0 < len(table) < whole.graph.edge_count
    for exclude in are_close, listed, iter(listed), np.array(listed), pd.DataFrame(listed):
        found = pickle.loads(pickle.dumps(an.recover(rows, exclude=exclude)))
        assert_same_table(found.table(), table)
        for top in 5, 700, None:
            pd.testing.assert_frame_equal(found.ranking(top), ranked[:top])
    assert an.recover(rows, exclude=whole.table()).graph.edge_count == 0
    assert an.recover(rows, exclude=lambda a, b: True).ranking(5).empty
    assert an.recover(rows, exclude=[]).graph == whole.graph


def test_the_false_discovery_rate_is_kept_among_the_edges_that_are_left():
    rows, _ = network_rows("random", 300, 80, 0)
    whole = an.recover(rows, fdr=0.2)
    surest = whole.table().query("probability > 0.99")
    left = an.recover(rows, fdr=0.2, exclude=surest)
    assert 0 < left.graph.edge_count < whole.graph.edge_count - len(surest)
    assert left.estimated_fdr <= 0.2 and pairs_of(left.graph) < pairs_of(whole.graph)


def test_exclusion_holds_for_nominal_columns_copies_and_oracles():
    rng = np.random.default_rng(0)
    site, a = rng.integers(3, size=300), rng.standard_normal(300)
    frame = pd.DataFrame({"a": a + 2 * site, "site": np.array([*"xyz"])[site]}).assign(b=lambda f: f.a)
    assert an.recover(frame).graph.edge_count == 2
    assert an.recover(frame, exclude=[("site", "a"), ("a", "b")]).graph.edge_count == 0
    assert an.recover(an.Oracle(an.Graph("a -> b -> c")), exclude=[("b", "a")]).graph.edges == (
        ("b", "--", "c"),
    )


@pytest.mark.parametrize(
    ("exclude", "cause"),
    [([(0, 99)], "99"), ((0, 1), "no pair"), ("ab", "no pair"), ([(0, 1, 2)], "no pair")],
)
def test_a_bad_exclusion_is_refused(exclude, cause):
    with pytest.raises(an.DataError, match=cause):
        an.recover(dag_rows(5, 50, 0)[0], exclude=exclude)
