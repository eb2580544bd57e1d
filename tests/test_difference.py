import multiprocessing
import os
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from threadpoolctl import threadpool_info, threadpool_limits

import ancestral as an
from ancestral.networks.differences.difference import _workers
from ancestral.networks.differences.permutations import permutations_of
from ancestral.networks.differences.scan import Prior, Scan, Scanned
from differences import DESIGNS, KINDS, answers, chains, planted, rewired, scored
from tables import assert_same_table

FIRST, SECOND, TRUTH = planted(30, 400, 3, KINDS, 0)


def pairs(result):
    return {frozenset((a, b)) for a, _, b in result.graph.edges}


def test_twenty_changes_among_600_variables():
    first, second, truth = planted(600, 200, 20, KINDS, 0)
    found = an.difference(first, second)
    assert scored(found, truth)[0] > 0.8
    assert found.p_value == 1 / 200


def test_the_table_has_the_partial_correlation_on_each_side():
    found = an.difference(FIRST, SECOND, 0.01)
    assert pairs(found) == TRUTH
    table = found.table()
    for column, rows in ("first", FIRST), ("second", SECOND):
        inverse = np.linalg.inv(np.cov(rows.T))
        partial = -inverse / np.sqrt(np.outer(inverse.diagonal(), inverse.diagonal()))
        np.testing.assert_allclose(table[column], partial[table["source"], table["target"]], atol=0.06)
    np.testing.assert_allclose(table["difference"], table["second"] - table["first"], equal_nan=False)
    assert found.variables()["strength"].sum() == pytest.approx(2 * table["difference"].abs().sum())
    assert "400 and 400 rows: 3 edges" in pickle.loads(pickle.dumps(found)).summary()


def test_like_samples_give_uniform_p_values():
    results = [
        an.difference(*planted(12, 60, 0, KINDS, seed)[:2], 0.1, permutations=39) for seed in range(80)
    ]
    assert 0.4 < np.mean([result.p_value for result in results]) < 0.65
    assert sum(bool(result.graph.edges) for result in results) <= 13


def test_a_small_side_beside_a_large_one_keeps_the_level():
    rows = np.random.default_rng(0).standard_normal((20, 115, 200))
    for step in range(1, 5):
        rows[..., step::5] += 1.1 * rows[..., step - 1 :: 5]
    p_values = [an.difference(some[:15], some[15:], permutations=39).p_value for some in rows]
    assert np.mean(p_values) > 0.35


def test_means_and_scales_are_no_difference():
    first, second, _ = planted(30, 400, 0, KINDS, 1)
    rng = np.random.default_rng(0)
    found = an.difference(first, second * rng.uniform(0.4, 2.5, 30) + rng.normal(0, 1, 30))
    assert found.graph.edges == ()
    assert found.p_value > 0.05


def test_many_small_changes_show_in_the_p_value_alone():
    rng = np.random.default_rng(0)
    first, second = rng.standard_normal((2, 200, 200))
    first[:, 100:] += 0.5 * first[:, :100]
    second[:, 100:] += 0.63 * second[:, :100]
    found = an.difference(first, second, factors=0)
    assert found.p_value <= 0.01
    assert len(found.graph.edges) < 10


def subjects(count, rng, slope=0.0):
    """Each subject has a dependence of its own between the first two variables."""
    rows = rng.standard_normal((count, 40, 4))
    rows[..., 1] += rng.normal(slope, 0.8, (count, 1)) * rows[..., 0]
    return rows


def test_groups_are_permuted_whole():
    def share_rejected(**options):
        cases = (subjects(20, np.random.default_rng(seed)).reshape(2, -1, 4) for seed in range(25))
        return np.mean([an.difference(*case, permutations=39, **options).p_value <= 0.05 for case in cases])

    assert share_rejected(groups=np.arange(800) // 40) <= 0.16
    assert share_rejected(rows="independent") > 0.3


def test_subjects_on_both_sides_are_their_own_controls():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((2, 12, 100, 4))
    slopes = rng.normal(0, 0.8, (12, 1)) + np.array([0, 0.4])[:, None, None]
    rows[..., 1] += slopes * rows[..., 0]
    before, after = (
        pd.DataFrame(side.reshape(-1, 4)).assign(subject=np.arange(1200) // 100) for side in rows
    )
    assert pairs(an.difference(before, after, groups="subject")) == {frozenset((0, 1))}
    strangers = before["subject"], after["subject"] + 12
    assert an.difference(before.iloc[:, :4], after.iloc[:, :4], groups=strangers).p_value > 0.05


def test_near_copies_that_are_declared_make_no_common_edges():
    rng = np.random.default_rng(0)
    first, second = rng.standard_normal((80, 600)) + 0.3 * rng.standard_normal((2, 80, 600))
    second[:, 1] = second[:, 0] + 0.4 * rng.standard_normal(80)
    found = an.difference(first, second, groups=(np.arange(80), np.arange(80)))
    assert pairs(found) == {frozenset((0, 1))}
    assert found.common.graph.edge_count < 10


def compared(design, link, seeds):
    draw = DESIGNS[design]
    return [an.difference(*draw(np.random.default_rng(seed), link), permutations=39) for seed in seeds]


@pytest.mark.parametrize(
    "design",
    [
        "Runs of about 6 rows",
        "A quarter of the columns serial",
        "Four levels, one side lower",
        "The lower side is small",
    ],
)
def test_awkward_rows_keep_the_level_and_the_power(design):
    alike = compared(design, 0.5, range(25))
    assert np.mean([found.p_value for found in alike]) > 0.35
    assert sum(found.p_value <= 0.05 for found in alike) <= 4
    assert sum(found.strength_p_value <= 0.05 for found in alike) <= 4
    assert sum(frozenset((0, 1)) in pairs(found) for found in compared(design, -0.2, range(5))) >= 4


def test_blocks_are_for_dependent_rows_only():
    runs = DESIGNS["Runs of about 6 rows"](np.random.default_rng(0), 0.5)
    assert "in blocks of" in an.difference(*runs).summary()
    assert "in blocks of" not in an.difference(*runs, rows="independent").summary()
    assert "in blocks of" not in compared("Sorted by a column", 0.5, [0])[0].summary()
    assert_same_table(
        an.difference(FIRST, SECOND).table(), an.difference(FIRST, SECOND, rows="independent").table()
    )


def test_lower_answers_leave_the_strengths_equal_in_large_samples():
    rng = np.random.default_rng(0)
    first, second = answers(chains(rng, 20_000, 8)), answers(chains(rng, 20_000, 8), -1.2)
    assert np.divide(*an.difference(first, second).strength) == pytest.approx(1, abs=0.04)
    assert np.divide(*an.difference(first, second, test="pearson").strength) > 1.15


def test_lower_answers_in_too_few_rows_are_warned_of():
    rng = np.random.default_rng(0)
    with pytest.warns(an.DataWarning, match="too few to allow for it"):
        an.difference(answers(chains(rng, 50, 60)), answers(chains(rng, 50, 60), -1))


def test_copies_share_changes_and_are_not_joined():
    a, b = next(iter(TRUTH))
    with pytest.warns(an.DataWarning, match="Duplicate"):
        found = an.difference(*(np.column_stack([rows, -2 * rows[:, a]]) for rows in (FIRST, SECOND)), 0.01)
    assert pairs(found) == TRUTH | {frozenset((30, b))}
    changes = found.table().set_index(["source", "target"])["difference"]
    assert changes[b, 30] == -changes[min(a, b), max(a, b)]
    assert found.variables()["strength_first"][30] == found.variables()["strength_first"][a]


def test_strengths_are_sums_of_partial_correlations():
    rng = np.random.default_rng(0)
    sides = [pd.DataFrame(chains(rng, 1500, 8, link), columns=[*"hgfedcba"]) for link in (0.6, 0.2)]
    found = an.difference(*sides, permutations=999)
    variables, edges = found.variables(), found.common.table()
    for side, name, overall in zip(sides, ("strength_first", "strength_second"), found.strength, strict=True):
        inverse = np.linalg.inv(side.corr())
        sizes = pd.DataFrame(abs(inverse) / np.sqrt(np.outer(*[inverse.diagonal()] * 2)), [*side], [*side])
        edges["size"] = [sizes.loc[a, b] for a, b in zip(edges["source"], edges["target"], strict=True)]
        expected = edges.melt("size", ["source", "target"]).groupby("value")["size"].sum()
        np.testing.assert_allclose(variables[name], expected[variables.index], atol=0.06)
        assert overall == pytest.approx(edges["size"].sum(), abs=0.06)
    assert found.strength_p_value < 0.01
    assert (variables["strength_p_adjusted"] >= variables["strength_p_value"]).all()
    assert "adjusted p of 0.05: 'h', 'g'\n" in found.summary()


def test_a_reversed_edge_changes_no_strength():
    rng = np.random.default_rng(0)
    found = an.difference(chains(rng, 800, 8), chains(rng, 400, 8, -0.5))
    assert found.p_value == 1 / 200
    assert found.strength_p_value > 0.05


def test_a_constant_column_is_warned_of_once():
    sides = (np.column_stack([rows, np.ones(400)]) for rows in (FIRST, SECOND))
    with pytest.warns(an.DataWarning) as caught:
        an.difference(*sides, groups=(np.arange(400) // 4,) * 2)
    messages = [str(warning.message) for warning in caught]
    assert len(messages) == len(set(messages))


def test_declared_missing_values_types_and_row_labels_reach_both_sides():
    holes = np.random.default_rng(0).random(FIRST.shape) < 0.02
    coded, empty = (
        [pd.DataFrame(np.where(holes, code, rows)) for rows in (FIRST, SECOND)] for code in (0.5, np.nan)
    )
    found = an.difference(*coded, missing_values=0.5, types={3: "ordinal"})
    assert_same_table(found.table(), an.difference(*empty, types={3: "ordinal"}).table())
    assert found.variables()["type"][3] == "ordinal"
    assert found.data.row_labels[400] == ("second", 0)


def test_depth_is_declared_for_each_side():
    rng = np.random.default_rng(0)
    depths = rng.lognormal(0, 0.05, 400), rng.lognormal(0, 0.7, 400)
    sides = [rng.poisson(30 * depth[:, None], (400, 6)) for depth in depths]
    assert an.difference(*sides, test="pearson").p_value == 1 / 200
    found = an.difference(*sides, depth=depths)
    assert found.common.graph.edges == found.graph.edges == ()


def test_the_level_between_groups_compares_their_means():
    rng = np.random.default_rng(0)
    sides = [chains(rng, 200, 4, link).repeat(5, axis=0) + chains(rng, 1000, 4) for link in (0.7, -0.7)]
    groups = np.arange(2000) // 5
    assert pairs(an.difference(*sides, 0.01, groups=groups, level="between")) == {frozenset((0, 1))}
    assert pairs(an.difference(*sides, 0.01, groups=groups)) == set()


def test_only_the_allowed_processors_count(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {3, 5, 8}, raising=False)
    assert _workers(None) == 3


def test_a_worker_limits_its_own_blas_threads(monkeypatch):
    monkeypatch.setattr(Scan, "_scanned", lambda *_: threadpool_info())
    with threadpool_limits(2, "blas"):
        libraries = Scan(*[None] * 7)(0)
    assert all(library["num_threads"] == 1 for library in libraries if library["user_api"] == "blas")


def test_too_few_groups_are_said_to_be():
    with pytest.warns(an.DataWarning, match="only 6 ways"):
        found = an.difference(FIRST, SECOND, groups=np.arange(800) // 200)
    assert found.graph.edges == ()
    assert found.p_value > 0.1


@pytest.mark.parametrize("seed", range(5))
def test_arrangements_keep_groups_whole_and_pairs_apart(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(60 * seed + 20, size=700)
    is_second = np.where(groups % 3 == 0, rng.random(700) < 0.5, groups % 3 == 1)
    drawn = permutations_of(is_second, groups, 30, seed)
    weights = drawn.contrasts[:, drawn.bundles]
    np.testing.assert_array_equal(weights[0] > 0, is_second)
    np.testing.assert_allclose(
        [weights.sum(axis=1), (weights**2).sum(axis=1)], [[0] * 31, [1] * 31], atol=1e-12
    )
    moved = pd.DataFrame(((weights > 0) != is_second).T)
    assert (moved.groupby(groups).nunique() == 1).all(axis=None)
    assert len(moved.T.drop_duplicates()) > 25


def test_the_scan_by_tiles_equals_the_definition(monkeypatch):
    monkeypatch.setattr("ancestral.networks.differences.scan._SCREEN", 0.5)
    rng = np.random.default_rng(0)
    rows = rng.standard_t(5, (140, 60))
    rows = np.hstack([stats.zscore(side, axis=1) for side in np.split(rows, [24], axis=1)])
    contrasts, prior = (
        permutations_of(np.arange(20) >= 8, np.arange(20), 9, 0).contrasts / 3**0.5,
        Prior(0.1, 30, 0.6),
    )
    residuals, joined = rng.standard_normal((140, 60)), rng.random((140, 140)) < 0.1
    scan = Scan(rows, residuals, sparse.csr_array(joined * 1.0), np.arange(0, 60, 3), contrasts, 1, prior)
    found = Scanned.joined([scan(index) for index in range(len(scan))])
    a, b = np.triu_indices(140, 1)
    products = rows[a] * rows[b]
    c = products.mean(axis=1, keepdims=True)
    u = products - np.where(abs(c) > 0.1, c, 0) * (rows[a] ** 2 + rows[b] ** 2) / 2
    sides = contrasts.repeat(3, axis=1) > 0
    changes = np.array([(np.corrcoef(rows[:, side]) - np.corrcoef(rows[:, ~side]))[a, b] for side in sides])
    changes *= np.sqrt(24 * 36 / 60) / u.std(axis=1)
    pooled = np.where(joined[a, b], c[:, 0], (residuals[a] * residuals[b]).mean(axis=1))
    pooled *= np.sqrt(60 / np.maximum((products**2).mean(axis=1), 1))
    scores, is_candidate = prior.score(pooled, changes), abs(changes) > prior.least_change(pooled)
    seen = found.candidates.take(np.lexsort((found.candidates.b, found.candidates.a)))
    assert len(scan) == 3 and len(seen.a) > 50
    expected = np.array([a, b, pooled, changes[0]])[:, is_candidate[0]]
    np.testing.assert_allclose([seen.a, seen.b, seen.pooled, seen.differences / seen.errors], expected)
    np.testing.assert_allclose(found.null_scores, np.sort(scores[1:][is_candidate[1:]]))
    np.testing.assert_allclose(found.squares, (changes[:, joined[a, b]] ** 2).sum(axis=1))


@pytest.mark.parametrize("factor", [0, -1])
@pytest.mark.parametrize("n", [200, 5000])
def test_the_pairs_around_a_change_are_not_reported(n, factor):
    *samples, truth = rewired(60, n, 4, factor, 0, (0.6, 0.8))
    assert pairs(an.difference(*samples, 0.01)) == truth


def test_a_pair_that_a_third_variable_ties_more_tightly_is_not_reported():
    rng = np.random.default_rng(0)
    first, second = rng.standard_normal((2, 2000, 6))
    for side, spread in (first, 1), (second, 3):
        side[:, 0] *= spread
        side[:, 1:3] += side[:, :1]
    found = an.difference(first, second, test="pearson", factors=0, rows="independent")
    assert pairs(found) == {frozenset((0, 1)), frozenset((0, 2))}


@pytest.mark.parametrize(
    "make", [ThreadPoolExecutor, lambda n: ProcessPoolExecutor(n, multiprocessing.get_context("spawn"))]
)
def test_executors_change_nothing(make):
    first, second, _ = planted(140, 200, 5, KINDS, 0)
    with make(2) as executor:
        found = an.difference(first, second, executor=executor)
    assert len(found.table()) >= 3
    assert_same_table(found.table(), an.difference(first, second).table())


def test_containers_and_the_order_of_columns_change_nothing():
    expected = an.difference(FIRST, SECOND)
    assert an.difference(sparse.csr_array(FIRST), SECOND).graph == expected.graph
    anndata = pytest.importorskip("anndata")
    cells = (anndata.AnnData(sparse.csr_matrix(rows)) for rows in (FIRST, SECOND))
    assert an.difference(*cells).graph == expected.graph.relabeled(str)
    turned = an.difference(
        pd.DataFrame(FIRST).iloc[:, ::-1], pd.DataFrame(SECOND).sample(frac=1, axis=1, random_state=0)
    )
    assert turned.graph == expected.graph
    np.testing.assert_allclose(
        np.sort(turned.table()["score"]), np.sort(expected.table()["score"]), equal_nan=False
    )


def test_a_covariate_that_acts_on_one_side_is_adjusted_for():
    rng = np.random.default_rng(0)
    first, second = (pd.DataFrame(rows).assign(batch="x") for rows in rng.standard_normal((2, 300, 5)))
    second.loc[::2, "batch"] = "y"
    second.loc[::2, [0, 1]] += 2
    assert pairs(an.difference(first.iloc[:, :5], second.iloc[:, :5])) == {frozenset((0, 1))}
    assert pairs(an.difference(first, second, covariates="batch")) == set()


def test_levels_are_matched_by_name():
    rng = np.random.default_rng(0)
    frames = [
        pd.DataFrame({"x": x, "y": rng.normal(size=300), "z": x + rng.normal(size=300) > 0})
        for x in rng.normal(size=(2, 300))
    ]
    first, second = (
        frame.assign(z=frame["z"].map({True: "yes", False: "no"}).astype("category")) for frame in frames
    )
    assert (
        an.difference(first, second.assign(z=second["z"].cat.reorder_categories(["yes", "no"]))).p_value
        > 0.05
    )


def test_a_column_that_varies_on_one_side_only_is_not_compared():
    with pytest.warns(an.DataWarning, match="one side are not compared: 30"):
        found = an.difference(
            np.column_stack([FIRST, np.zeros(400)]), np.column_stack([SECOND, FIRST[:, 0]]), 0.01
        )
    assert pairs(found) == TRUTH


@pytest.mark.parametrize(
    ("second", "options", "cause"),
    [
        (SECOND[:, :29], {}, "only one has 29"),
        ([[1.0, 2.0], [3.0]], {}, "rows"),
        (SECOND[:5], {}, "second has 5"),
        (an.Covariance(np.eye(30), n=50), {}, "the rows themselves"),
        (SECOND, {"fdr": 0.001}, "999 permutations"),
        (SECOND, {"permutations": 10**10}, "GB of memory"),
        (SECOND, {"level": "between"}, "needs groups="),
        (SECOND, {"fdr": 2}, "fdr"),
        (SECOND, {"seed": None}, "seed"),
        (SECOND, {"groups": np.arange(400)}, "give a pair"),
        (SECOND, {"executor": 4}, "executor"),
        (SECOND, {"test": "categorical"}, "correlations"),
    ],
)
def test_bad_input_names_the_cause(second, options, cause):
    with pytest.raises(an.DataError, match=cause):
        an.difference(FIRST, second, **options)


def test_halves_of_real_data_do_not_differ(shared):
    answers = an.read_data(shared / "data/studies/bfi.csv.gz").sample(frac=1, random_state=0)
    assert an.difference(answers[:1400], answers[1400:]).graph.edges == ()
