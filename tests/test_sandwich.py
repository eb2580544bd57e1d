"""Each pair's effective sample size: against its definition, and by the level of its tests."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import ancestral as an
import spoiled as s
from ancestral._core import moments, sandwich
from ancestral.preparation.sample_sizes import Design
from ancestral.runtime import Job
from preparations import AS_THEY_ARE, chance_edges, matrix, names, noise, pair_rows
from simulate import dag_rows, pairs_of

each = pytest.mark.parametrize


def inflations(values, *, in_order=False, is_sparse=False, **design):
    """The core's figure for each pair a < b, with no other stage before it."""
    (n, p), job = values.shape, Job(())
    columns, design = np.arange(p), Design.plain(p)._replace(**design)
    correlations = moments.Correlations.from_columns([np.nan_to_num(values)], columns, False, n, job)
    if is_sparse:
        kept = sparse.csc_array(values)
        arrays = kept.indptr.astype(np.int64), kept.indices.astype(np.int32), kept.data, n
        sandwich.from_sparse(correlations, arrays, columns, design, job)
    else:
        sandwich.from_dense(
            correlations, values, columns, None, np.arange(n) if in_order else None, design, job
        )
    return n / correlations.pair_rows(*np.triu_indices(p, 1), job)


def test_tails_inflate_by_the_mean_product_of_the_squares():
    """White (1980). The other columns are Gaussian, so the typical pair has 1."""
    values = noise(20_000, 6)
    values[:, :2] *= np.random.default_rng(1).lognormal(0, 0.5, (20_000, 1))
    a, b = stats.zscore(values[:, :2]).T
    found = inflations(values)
    assert found[0] == pytest.approx(np.mean(a**2 * b**2) / (1 + 2 * np.mean(a * b) ** 2), rel=1e-3)
    assert found[0] > 2 and found[1:].max() < 1.05
    assert (inflations(values, tails=False) == 1).all()


@each(("first", "second"), [(0.8, 0.8), (0.9, 0.5), (0.9, 0.0)])
def test_serial_rows_inflate_by_bartletts_sum(first, second):
    """For two autoregressions of order 1 it is (1 + ab) / (1 - ab) (Bartlett 1935)."""
    values = noise(30_000, 6)
    values[:, 0], values[:, 1] = (
        s.serial(values[:, 0], None, (first,)),
        s.serial(values[:, 1], None, (second,)),
    )
    expected = (1 + first * second) / (1 - first * second)
    assert inflations(values, in_order=True, tails=False)[0] == pytest.approx(expected, rel=0.1)
    assert inflations(values, tails=False)[0] == 1


def test_after_em_a_pair_has_the_rows_in_which_both_are_observed():
    values = s.gaps(noise(1000, 4), np.random.default_rng(0), 0.3)
    is_seen = 1.0 * ~np.isnan(values)
    together = (is_seen.T @ is_seen)[np.triu_indices(4, 1)]
    np.testing.assert_allclose(1000 / inflations(values, tails=False, completed=True), together, rtol=1e-6)


def test_sparse_columns_have_the_inflations_of_dense_ones():
    rng = np.random.default_rng(0)
    counts = 1.0 * rng.poisson(np.outer(rng.lognormal(0, 0.8, 3000), np.geomspace(0.02, 1, 10)))
    dense = inflations(counts)
    np.testing.assert_allclose(inflations(counts, is_sparse=True), dense, rtol=1e-3)
    assert dense.max() > 2


def test_correlated_gaussian_rows_keep_their_number():
    assert np.mean(inflations(dag_rows(30, 2000, 0)[0], in_order=True) < 1.05) > 0.98


def test_a_p_value_is_fishers_z_on_the_pairs_own_rows():
    rows = noise(600, 4)
    rows[:, 1] += 0.15 * rows[:, 0]
    rows[200:, 1] = np.nan
    data = an.prepare(rows)
    found = an.partial_correlation(data, 0, 1)
    assert pair_rows(data)[0, 1] == pytest.approx(200, rel=0.1)
    z = np.arctanh(abs(found.r)) * np.sqrt(pair_rows(data)[0, 1] - 3)
    assert found.p_value == pytest.approx(2 * stats.norm.sf(z), rel=1e-3)


def some_share_a_scale(rng):
    """No one weight for each row suits both halves of the columns."""
    scales = np.repeat(rng.lognormal(0, 0.6, (2, 600)), 20, axis=0).T
    return rng.standard_normal((600, 40)) * scales


def rare_values(rng):
    return 1.0 * (rng.random((400, 40)) < 0.02)


def missing_together(rng):
    rows = rng.standard_normal((60, 80))
    rows[:35, :50] = np.nan
    return rows


def half_missing(rng):
    return s.gaps(rng.standard_normal((600, 40)), rng, 0.5)


def runs_in_some_columns(rng):
    rows = rng.standard_normal((600, 40))
    rows[:, :20] += 2 * np.repeat(rng.standard_normal((60, 20)), 10, axis=0)
    return rows


def series_of_every_memory(rng):
    return np.column_stack([s.serial(rng.standard_normal(600), None, (m,)) for m in np.linspace(0, 0.95, 40)])


def a_few_random_walks(rng):
    rows = rng.standard_normal((400, 40))
    rows[:, :16] = rows[:, :16].cumsum(axis=0)
    return rows


DEPENDENT = [
    some_share_a_scale,
    missing_together,
    runs_in_some_columns,
    series_of_every_memory,
    a_few_random_walks,
]


@each("make", [*DEPENDENT, half_missing, rare_values])
def test_the_tests_keep_their_level(make):
    """The nominal level is 0.01. Where Fisher's z on all rows is far from it, it is shown to be."""
    tables = [make(np.random.default_rng(seed)) for seed in range(4)]
    assert np.mean([chance_edges(rows) for rows in tables]) < 0.016
    if make is not half_missing:
        assert np.mean([chance_edges(np.nan_to_num(rows), **AS_THEY_ARE) for rows in tables]) > 0.025


@each("make", DEPENDENT)
def test_the_discount_leaves_real_edges(make):
    rows = make(np.random.default_rng(0))
    rows[:, -1] += 1.5 * rows[:, -2]
    p = rows.shape[1]
    assert (p - 2, p - 1) in pairs_of(an.upc(rows, 0.01, 0).graph)


def test_a_trait_of_whole_groups_is_tested_across_groups():
    """Moulton (1986): 40 groups of 15 rows, and 10 traits that are unrelated to 20 measurements."""
    group, shares = np.random.default_rng(0).permutation(600) // 15, []
    for seed in range(4):
        traits, levels = np.hsplit(noise(40, 30, seed)[group], [10])
        rows = np.hstack([traits, levels + noise(600, 20, 10 + seed)])
        found = (an.upc(rows, 0.01, 0, groups=given).graph for given in (group, None))
        shares.append([sum(a < 10 <= b for a, b in pairs_of(graph)) / 200 for graph in found])
    declared, undeclared = np.mean(shares, axis=0)
    assert declared < 0.02 < undeclared


def test_one_nearly_empty_column_leaves_the_rows_of_other_pairs():
    rows = dag_rows(10, 1000, 0)[0]
    holed = np.column_stack([rows, np.where(np.arange(1000) % 25, np.nan, noise(1000, 1)[:, 0])])
    data = an.prepare(holed)
    assert np.nanmin(pair_rows(data)[:10, :10]) > 900 and np.nanmax(pair_rows(data)[10]) < 41
    assert data.effective_rows > 950
    np.testing.assert_allclose(matrix(data)[:10, :10], np.corrcoef(rows.T), atol=1e-3)
    assert pairs_of(an.upc(data).graph) == pairs_of(an.upc(rows).graph)


def test_one_nearly_empty_column_does_not_bias_a_fit():
    frame = pd.DataFrame(noise(2000, 3), columns=[*"xyz"])
    frame = frame.assign(y=frame.y + 0.5 * frame.x, z=frame.z.where(frame.index < 30))
    slope = an.fit(an.Graph("x -> y, y -> z"), frame).model.coefficients.loc["y", "x"]
    assert slope == pytest.approx(np.polyfit(frame.x, frame.y, 1)[0], abs=1e-3)


def test_two_series_cost_only_their_own_pair():
    rows = noise(2000, 12)
    rows[:, :2] = s.serial(rows[:, :2], None, (0.9,))
    found = pair_rows(an.prepare(rows))
    assert 2000 / 15 < found[0, 1] < 2000 / 6 and np.nanmin(found[2:, 2:]) > 1700


@each("ways", [[s.unequal_noise], [s.drifting], [s.subjects, s.skewed], [s.wild_rows], [s.items]], ids=names)
def test_skeleton_and_pearson_stay_fishers_z_on_all_rows(ways):
    rows = s.spoil(noise(300, 12) + 0.4 * noise(300, 1, 1), ways, 0)
    r = np.corrcoef(rows.T)
    p_values = 2 * stats.norm.sf(np.arctanh(abs(r - np.eye(12))) * np.sqrt(297))
    expected = {(a, b) for a, b in np.argwhere(np.triu(p_values < 0.01)).tolist()}
    for found in (
        an.skeleton(rows, 0.01, max_order=0),
        an.upc(rows, 0.01, 0, test="pearson", rows="independent"),
    ):
        table = found.table()
        assert pairs_of(found.graph) == expected != set() and found.data.notes == ()
        np.testing.assert_allclose(
            table.p_value, p_values[table.source, table.target], rtol=1e-6, atol=1e-300
        )
        assert np.nanmin(pair_rows(found.data)) == 300
