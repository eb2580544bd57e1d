"""Rows that are dependent or unequal give the graph of clean ones, and clean ones are left alone."""

import numpy as np
import pandas as pd
import pytest

import ancestral as an
import spoiled as s
from simulate import dag_rows, f1, network_rows, pairs_of

AS_THEY_ARE = {"test": "pearson", "rows": "independent", "factors": 0}
each = pytest.mark.parametrize


def names(ways):
    return "+".join(way.__name__ for way in ways)


def noise(n, p, seed=0):
    return np.random.default_rng(seed).standard_normal((n, p))


def chance_edges(data, **options):
    """The share of pairs that are dependent at level 0.01."""
    graph = an.upc(data, 0.01, 0, **options).graph
    return graph.edge_count / (len(graph.nodes) * (len(graph.nodes) - 1) / 2)


@each("shape", [(12, 5), (60, 20), (800, 16), (100, 100), (30, 400), (150, 900)])
@each("seed", [0, 1])
def test_clean_rows_are_not_touched(shape, seed):
    data = an.prepare(dag_rows(shape[1], shape[0], seed)[0])
    assert (data.notes, data.effective_rows, data.factors) == ((), shape[0], 0)


def test_a_strong_tree_is_not_taken_for_dependent_rows():
    rng, rows, ends = np.random.default_rng(0), noise(60, 1200), [0]
    for child in range(1, 1200):
        ends += [parent := ends[rng.integers(len(ends))], child]
        rows[:, child] = 0.93 * rows[:, parent] + 0.37 * rows[:, child]
    assert an.prepare(rows).notes == ()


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


def test_many_weak_factors_are_trimmed():
    rows = noise(100, 800) + noise(100, 40, 1) / np.arange(1, 41) ** 0.6 @ noise(40, 800, 2)
    assert "trimmed" in an.prepare(rows).notes[-1]
    assert chance_edges(rows) < 0.02 < 0.2 < chance_edges(rows, factors=0)


def test_columns_with_unlike_memories():
    rows = noise(600, 30)
    rows[:, :15] = s.serial(rows[:, :15], None, (0.95,))
    assert chance_edges(rows) < 0.025 < chance_edges(rows, rows="independent")


def test_sorting_changes_nothing():
    rows = dag_rows(12, 600, 0)[0]
    for ordered in s.in_order(rows, None), rows[rows.sum(axis=1).argsort()]:
        assert an.prepare(ordered).notes == ()


def test_wild_rows_are_named_and_left_out():
    rows = dag_rows(10, 400, 0)[0]
    rows[[7, 300]] = 30 * noise(2, 10)
    data = an.prepare(rows)
    assert data.notes == ("2 of 400 rows are far from all others and were left out: 7, 300 (from 0).",)
    assert an.upc(data).graph == an.upc(np.delete(rows, [7, 300], axis=0)).graph


def test_declared_replicates_are_averaged():
    rows, sample = dag_rows(10, 200, 0)[0], np.tile(np.arange(200), 3)
    copies = rows[sample] + 0.4 * noise(600, 10, 1)
    found = an.skeleton(copies, groups=sample)
    assert found.data.effective_rows == 200
    assert found.graph == an.skeleton(copies.reshape(3, 200, 10).mean(axis=0)).graph


def test_declared_subjects_lose_their_means():
    subject = np.random.default_rng(0).permutation(600) // 10
    frame = pd.DataFrame(dag_rows(10, 600, 0)[0] + 2 * noise(60, 10, 1)[subject]).assign(subject=subject)
    found = an.upc(frame, groups="subject")
    assert found.data.effective_rows == 600 - 59
    assert found.graph == an.upc(frame, covariates="subject").graph


def test_a_trait_of_whole_groups_keeps_its_edge():
    litter = np.arange(400) // 4
    dose = noise(100, 1)[litter, 0]
    frame = pd.DataFrame(noise(400, 3, 1) + noise(100, 3, 2)[litter], columns=[*"xyz"])
    found = an.upc(frame.assign(x=frame.x + dose, dose=dose), groups=litter)
    assert found.graph.edges == (("x", "--", "dose"),)


def test_interleaved_series_are_followed_within_their_groups():
    rows = np.stack([s.serial(noise(100, 25, seed), None, (0.85,)) for seed in range(5)], axis=1).reshape(
        500, 25
    )
    assert chance_edges(rows, groups=np.tile(np.arange(5), 100)) < 0.025


def test_shifted_phases_leave_brain_regions_without_edges(shared):
    rows = pd.read_csv(shared / "data/studies/resting_fmri.csv.gz").to_numpy()
    spectrum = np.fft.rfft(rows, axis=0)
    turned = spectrum * np.exp(2j * np.pi * np.random.default_rng(0).random(spectrum.shape))
    assert an.recover(np.fft.irfft(turned, axis=0)).graph.edge_count <= 3
    assert an.recover(rows).graph.edge_count > 60


def sparse_cells(seed, cells=1000, genes=1500):
    """Independent counts given the depth and the type of cell. The first 150 genes are those of one type."""
    rng = np.random.default_rng(seed)
    means = np.outer(rng.lognormal(0, 0.5, cells), rng.lognormal(-2.5, 1, genes))
    means[:, :150] *= np.where(rng.random((cells, 1)) < 0.2, 20, 0.05)
    return rng.poisson(means)


@pytest.mark.filterwarnings("ignore:Nearly constant")
@pytest.mark.parametrize("seed", range(2))
def test_a_type_of_cell_makes_no_clique_and_rare_genes_no_pairs(seed):
    data = an.prepare(sparse_cells(seed))
    assert data.factors >= 1 or "trimmed" in str(data)
    for cells in data, data.take(np.arange(700)):
        assert an.recover(cells).graph.edge_count < 50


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


@each("seed", range(5))
def test_rows_sorted_by_a_score_have_no_drift(seed):
    rows = dag_rows(15, 600, seed)[0]
    assert not an.prepare(rows[np.argsort(rows.sum(axis=1))]).notes


def test_many_weak_factors_are_trimmed_though_rows_outnumber_columns():
    rng, (rows, true) = np.random.default_rng(0), dag_rows(250, 400, 0, degree=2)
    rows = rows / rows.std(axis=0) + 0.15 * rng.standard_normal((400, 15)) @ rng.standard_normal((15, 250))
    found = pairs_of(an.recover(rows).graph)
    assert len(found - true) < 0.15 * len(found) and len(found) > len(true) / 2


def test_cumulative_counts_are_series_and_no_sorted_table():
    rows, true = dag_rows(12, 300, 0, degree=2)
    found = an.recover((rows / rows.std(axis=0) + 2).cumsum(axis=0))
    assert "serially" in str(found) and f1(pairs_of(found.graph), true) > 0.8
