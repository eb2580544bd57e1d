"""Columns that others determine: copies and totals."""

import numpy as np
import pandas as pd
import pytest

import ancestral as an
import spoiled as s
from preparations import matrix, noise
from simulate import dag_rows, pairs_of

each = pytest.mark.parametrize


@each("decimals", [12, 2])
@each("ways", [[], [s.gaps]])
def test_a_total_is_set_aside(decimals, ways):
    frame = pd.DataFrame(s.spoil(dag_rows(10, 500, 0)[0], ways, 0))
    with pytest.warns(an.DataWarning, match="others determine.*'mean'"):
        found = an.upc(frame.assign(mean=frame.iloc[:, :5].mean(axis=1, skipna=False).round(decimals)))
    assert set(found.graph.edges) == set(an.upc(frame).graph.edges)
    assert found.data.columns.set_aside["mean"] == "determined by other columns"


def test_a_rounded_index_with_unequal_weights_is_set_aside():
    rows = dag_rows(20, 500, 0)[0]
    index = (rows / rows.std(axis=0) @ np.geomspace(0.01, 1, 20)).round(3)
    with pytest.warns(an.DataWarning, match="others determine"):
        assert not an.recover(np.column_stack([rows, index])).graph.neighbors(20)


def test_many_near_copies_are_no_lost_components():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((500, 60))
    rows[:, :12] = rows[:, 12:24] + 0.05 * rows[:, :12]
    found = an.recover(rows)
    assert not found.notes and {(j, j + 12) for j in range(12)} <= pairs_of(found.graph)


COPIES = {
    "other units": lambda x: 32 + 1.8 * x,
    "other units, rounded": lambda x: (2.2046 * x).round(1),
    "rounded": lambda x: x.round(),
    "float32": lambda x: x.astype(np.float32),
    "reversed and rounded": lambda x: (500 - x / 2.54).round(1),
}


@each("learn", [an.recover, an.upc])
@each("way", COPIES)
@each("ways", [[], [s.gaps]], ids=["complete", "gaps"])
def test_a_copy_up_to_rounding_or_units_takes_no_edge_from_its_original(learn, way, ways):
    frame = pd.DataFrame(70 + 12 * s.spoil(dag_rows(8, 500, 0)[0], ways, 0)).add_prefix("v")
    clean = learn(frame).graph
    hub = max(clean.nodes, key=lambda v: len(clean.adjacent(v)))
    with pytest.warns(an.DataWarning, match="Duplicate"):
        found = learn(frame.assign(w=COPIES[way](frame[hub])))
    kept, copy = (hub, "w") if hub in found.data.variables.labels else ("w", hub)
    assert found.graph.adjacent(copy) == {kept} and found.graph.adjacent(kept) == clean.adjacent(hub) | {copy}
    assert found.graph.edge_count == clean.edge_count + 1
    assert found.data.columns.treatment[copy] == f"merged with {kept}"


def test_the_finer_of_two_copies_stands_for_both():
    frame = pd.DataFrame(70 + 12 * dag_rows(5, 300, 0)[0], columns=[*"bcdef"])
    with pytest.warns(an.DataWarning, match="Duplicate"):
        data = an.prepare(frame.assign(a=frame.b.round()))
    assert data.variables.labels == (*"bcdef",)


@each("error", [0.01, 0.05])
def test_a_second_measurement_is_no_copy(error):
    rows = dag_rows(6, 500, 0)[0]
    assert an.prepare(np.hstack([rows, rows[:, :1] + error * noise(500, 1)])).notes == ()


def test_rare_columns_that_match_by_chance_are_not_joined():
    rows = np.hstack([noise(200, 40), np.eye(200)[:, [7, 7]]])
    with pytest.warns(an.DataWarning, match="match others by chance.*40, 41"):
        assert not an.recover(rows).graph.adjacent(40)


@each("seed", range(2))
def test_a_small_block_of_low_rank_keeps_as_many_columns_as_its_rank(seed):
    angles = np.linspace(0.1, 1.2, 9)
    plane = noise(5000, 2, seed) @ np.array([np.cos(angles), np.sin(angles)])
    with pytest.warns(an.DataWarning, match="others determine"):
        data = an.prepare(np.column_stack([plane, dag_rows(10, 5000, 0)[0]]))
    assert len(data.variables.labels) == 2 + 10


@each("seed", [14, 18])
def test_the_search_for_totals_ends_among_many_exact_relations(seed):
    """Most rows are zeros, so the columns outnumber those that say anything."""
    rows = (np.random.default_rng(seed).random((106, 69)) < 0.1) * (np.arange(106) < 47)[:, None] * 1.0
    with pytest.warns(an.DataWarning, match="others determine"):
        data = an.prepare(rows)
    assert len(matrix(data)) == pytest.approx(np.linalg.matrix_rank(rows), abs=1)
