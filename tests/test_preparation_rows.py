"""Rows that are dependent or unequal give the graph of clean ones."""

import numpy as np
import pandas as pd
import pytest

import ancestral as an
import spoiled as s
from preparations import AS_THEY_ARE, chance_edges, names, noise
from simulate import dag_rows, f1, network_rows, pairs_of

each = pytest.mark.parametrize


WAYS = [
    [s.serial],
    [s.oscillating],
    [s.drifting],
    [s.unequal_noise],
    [s.wild_rows],
    [s.replicates],
    [s.subjects],
    [s.serial, s.gaps],
    [s.serial, s.skewed],
    [s.wild_rows, s.gaps],
    [s.replicates, s.gaps],
    [s.unequal_noise, s.batches],
]


@each("ways", WAYS, ids=names)
@each("shape", [(500, 40), (90, 300)])
def test_tests_keep_their_level(ways, shape):
    rows = s.spoil(noise(*shape), ways, 0)
    assert chance_edges(rows) < 0.022 < chance_edges(rows, **AS_THEY_ARE)


@each("ways", WAYS, ids=names)
def test_the_graph_survives(ways):
    rows, truth = network_rows("random", 24, 1500, 3)
    assert (
        f1(pairs_of(an.upc(s.spoil(rows, ways, 3)).graph), truth)
        > f1(pairs_of(an.upc(rows).graph), truth) - 0.1
    )


def test_columns_with_unlike_memories():
    rows = noise(600, 30)
    rows[:, :15] = s.serial(rows[:, :15], None, (0.95,))
    assert chance_edges(rows) < 0.025 < chance_edges(rows, rows="independent")


def test_wild_rows_are_named_and_left_out():
    rows = dag_rows(10, 400, 0)[0]
    rows[[7, 300]] = 30 * noise(2, 10)
    data = an.prepare(rows)
    assert data.notes == ("2 of 400 rows are far from all others and were left out: 7, 300 (from 0).",)
    assert an.upc(data).graph == an.upc(np.delete(rows, [7, 300], axis=0)).graph


def test_shifted_phases_leave_brain_regions_without_edges(shared):
    rows = pd.read_csv(shared / "data/studies/resting_fmri.csv.gz").to_numpy()
    spectrum = np.fft.rfft(rows, axis=0)
    turned = spectrum * np.exp(2j * np.pi * np.random.default_rng(0).random(spectrum.shape))
    assert an.recover(np.fft.irfft(turned, axis=0)).graph.edge_count <= 3
    assert an.recover(rows).graph.edge_count > 60


@each("key", [np.arange(400.0), np.repeat([0.0, 1.0], 200)], ids=["date", "phase"])
def test_what_serial_rows_are_sorted_by_keeps_its_edges(key):
    rows = s.serial(noise(400, 12), None, (0.6,))
    rows[:, :3] += np.outer(key / key.std(), rows.std(axis=0)[:3])
    found = an.recover(np.column_stack([rows, key]))
    assert "serially" in str(found) and {0, 1, 2} <= {*found.graph.neighbors(12)}


@each("course", [np.linspace(-2, 2, 600), 1.5 * np.sin(np.arange(600) * np.pi / 6)], ids=["drift", "season"])
def test_one_hidden_course_is_removed(course):
    rows = noise(600, 15) + np.outer(course, np.random.default_rng(1).standard_normal(15))
    found = an.recover(rows)
    assert found.graph.edge_count <= 2 < an.recover(rows, rows="independent").graph.edge_count / 10
    observed = an.recover(np.column_stack([rows, course]))
    assert "drift" not in str(observed) and len(observed.graph.neighbors(15)) > 10


def test_cumulative_counts_are_series_and_no_sorted_table():
    rows, true = dag_rows(12, 300, 0, degree=2)
    found = an.recover((rows / rows.std(axis=0) + 2).cumsum(axis=0))
    assert "serially" in str(found) and f1(pairs_of(found.graph), true) > 0.8
