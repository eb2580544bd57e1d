"""Declared groups of rows, and the networks within and between them."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ancestral as an
import spoiled as s
from preparations import chance_edges, matrix, noise
from simulate import dag_rows, pairs_of

each = pytest.mark.parametrize


def test_the_level_between_replicates_is_that_of_what_they_measure():
    rows, sample = dag_rows(10, 200, 0)[0], np.tile(np.arange(200), 3)
    copies = rows[sample] + 0.4 * noise(600, 10, 1)
    data, means = an.prepare(copies, groups=sample, level="between"), copies.reshape(3, 200, 10).mean(axis=0)
    np.testing.assert_allclose(data.values(), stats.zscore(means, ddof=1), atol=1e-12)
    assert 100 < data.effective_rows <= 200
    corrected, plain = (np.linalg.norm(r - np.corrcoef(rows.T)) for r in (matrix(data), np.corrcoef(means.T)))
    assert corrected < plain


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


def two_levels(sizes, seed=0):
    """Rows in no order, and their groups. Within groups the edge is 0 -- 1, and between them 2 -- 3."""
    rng = np.random.default_rng(seed)
    group = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    departures, means = rng.standard_normal((len(group), 5)), rng.standard_normal((len(sizes), 5))
    departures[:, 1] += departures[:, 0]
    means[:, 3] += means[:, 2]
    return departures + means[group], group


SIZES = {"equal": [6] * 300, "pairs": [2] * 600, "unequal": [1, 2, 3, 5, 20] * 80}


@each("sizes", SIZES)
@each("learn", [an.recover, an.upc, an.fci, an.search])
def test_each_level_has_its_own_network(learn, sizes):
    rows, group = two_levels(SIZES[sizes])
    within, between = (learn(rows, groups=group, level=level) for level in ("within", "between"))
    assert (pairs_of(within.graph), pairs_of(between.graph)) == ({(0, 1)}, {(2, 3)})
    assert "within groups" in within.notes[0] and "between" in between.notes[0]


@each("sizes", SIZES)
def test_the_levels_have_their_own_correlations_and_rows(sizes):
    rows, group = two_levels(SIZES[sizes])
    count, within = len(SIZES[sizes]), an.prepare(rows, groups=group)
    departures = rows - pd.DataFrame(rows).groupby(group).transform("mean")
    np.testing.assert_allclose(matrix(within), departures.corr(), atol=0.02)
    assert 0.8 < within.effective_rows / (len(rows) - count + 1) <= 1
    between = an.prepare(rows, groups=group, level="between")
    assert count / 4 < between.effective_rows < count


@each("sizes", [[3] * 6000, [1, 2, 3, 10] * 1500], ids=["equal", "unequal"])
def test_the_noise_of_the_means_is_taken_out(sizes):
    rows, group = two_levels(sizes)
    expected = np.eye(5)
    expected[2, 3] = expected[3, 2] = 0.5**0.5
    np.testing.assert_allclose(matrix(an.prepare(rows, groups=group, level="between")), expected, atol=0.05)
    assert pd.DataFrame(rows).groupby(group).mean().corr().loc[0, 1] > 0.15


@each("level", ["within", "between"])
@each("sizes", [[4] * 150, [1, 2, 3, 5, 20] * 30], ids=["equal", "unequal"])
def test_each_levels_tests_keep_their_level_though_the_other_has_edges(level, sizes):
    group, shares = np.repeat(np.arange(150), sizes), []
    for seed in range(8):
        departures, means = noise(len(group), 20, seed), noise(150, 20, 10 + seed)
        other = means if level == "within" else departures
        other[:, 1::2] = 0.6 * other[:, 1::2] + 0.8 * other[:, ::2]
        shares.append(chance_edges(departures + means[group], groups=group, level=level))
    assert np.mean(shares) < 0.016


@each("level", ["within", "between"])
def test_nested_groups_are_told_apart_by_all_their_labels(level):
    """Every school has a class 0."""
    rows, group = two_levels(SIZES["unequal"])
    frame = pd.DataFrame(rows).assign(school=[f"s{g // 4}" for g in group], room=group % 4)
    nested, flat = (
        an.prepare(frame, groups=["school", "room"], level=level),
        an.prepare(rows, groups=group, level=level),
    )
    assert nested.names == (*range(5),) and nested.notes == flat.notes
    np.testing.assert_allclose(matrix(nested), matrix(flat))


def test_a_row_without_a_group_is_one_by_itself():
    rows, group = two_levels([4] * 50)
    data = an.prepare(rows, groups=np.where(group == 0, np.nan, group))
    assert "200 rows are in 53 groups" in data.notes[0] and data.n == 200


def test_undeclared_runs_are_not_merged_and_count_for_less():
    rows = np.repeat(noise(100, 8), 5, axis=0) + 0.3 * noise(500, 8, 1)
    data = an.prepare(rows)
    assert data.n == len(data.values()) == 500 and 40 < data.effective_rows < 200


def test_a_column_that_names_a_panels_units_leaves_its_series_treated():
    rows = np.vstack([s.serial(noise(60, 6, seed), None, (0.9,)) for seed in range(8)])
    found = an.recover(pd.DataFrame(rows).assign(firm=np.repeat([*"abcdefgh"], 60)))
    assert "serially" in str(found)
    assert len([edge for edge in found.graph.edges if "firm" not in edge]) <= 1


@each(
    ("options", "message"),
    [
        ({"level": "between"}, "needs groups="),
        ({"level": "between", "groups": np.arange(60)}, "several rows in some"),
        ({"level": "between", "groups": np.arange(60) % 3}, "a row for each group, and there are 3"),
        ({"level": "both", "groups": np.arange(60) % 6}, "level must be one of 'within', 'between'"),
    ],
)
def test_a_level_that_cannot_be_had_is_refused(options, message):
    with pytest.raises(an.DataError, match=message):
        an.upc(noise(60, 4), **options)
