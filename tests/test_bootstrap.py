import itertools
import math
import multiprocessing
import pickle
import time
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import ancestral as an
from ancestral.stability.sources import subsamples_of
from panels import LINKS, into_present, panel
from tables import assert_same_table

DATA = an.Model.random(an.Graph("a -> c, b -> c, c -> d, d -> e, f"), seed=1).sample(150)
PAIRS = 60 * 59 / 2


@pytest.mark.parametrize("as_covariance", [False, True])
def test_pure_noise_keeps_the_level_of_the_tests(as_covariance):
    noise = np.random.default_rng(0).normal(size=(100, 60))
    data = an.Covariance(np.cov(noise.T), n=100) if as_covariance else noise
    found = an.bootstrap(an.skeleton, data, 60, alpha=0.01, max_order=0)
    # Rows drawn with replacement would give about 0.07.
    assert 0.006 < found.frequencies["frequency"].sum() / PAIRS < 0.014


def test_recover_finds_no_stable_edge_in_noise():
    found = an.bootstrap(an.recover, np.random.default_rng(1).normal(size=(60, 200)), 30)
    assert len(found.graph.edges) <= 1
    assert found.frequencies["frequency"].sum() < 0.01 * 200


@pytest.mark.parametrize(("n", "p"), [(40, 3), (12, 15)])
def test_a_covariance_is_resampled_as_rows_would_be(n, p):
    rng = np.random.default_rng(2)
    rows = rng.normal(size=(n, p)) * np.arange(1, p + 1)
    source, size = subsamples_of(an.skeleton, an.Covariance(np.cov(rows.T), n=n), {}), n * 2 // 3
    drawn = np.array([source.draw(size, rng)[0].matrix for _ in range(1500)])
    direct = np.array([np.cov(rows[rng.choice(n, size, replace=False)].T) for _ in range(1500)])
    scale = np.outer(rows.std(axis=0), rows.std(axis=0))
    np.testing.assert_allclose(drawn.mean(axis=0) / scale, np.cov(rows.T) / scale, atol=0.04)
    assert (drawn / scale).std(axis=0).mean() == pytest.approx((direct / scale).std(axis=0).mean(), rel=0.15)


def test_frequencies_of_edges_and_marks():
    graphs = itertools.cycle(["b o-> a, c", "b o-> a, a o-o c", "b <-> a, c", "a, b, c"])
    found = an.bootstrap(lambda _: an.Graph(next(graphs), ["c", "a", "b"], kind="pag"), DATA, 8)
    assert found.graph == an.Graph("b o-> a, c")
    assert found.table().iloc[0].to_dict() == {
        **{"source": "b", "edge": "o->", "target": "a", "frequency": 0.75, "edge_frequency": 0.5},
        **{"source_tail": 0, "source_arrow": 0.25, "source_circle": 0.5},
        **{"target_tail": 0, "target_arrow": 0.75, "target_circle": 0},
    }
    assert [found.frequency(*pair) for pair in ("ab", "ca", "bc")] == [0.75, 0.25, 0]
    assert (len(found.consensus(0.25).edges), len(found.table(0.8)), len(found.frequencies)) == (2, 0, 2)
    assert "no legal PAG" in found.summary()
    assert {"75%", "25%"} <= {text.get_text() for text in found.plot().texts}


@pytest.mark.parametrize("method", ["recover", "upc", "fci", "search"])
def test_every_learner_finds_the_strong_edges(method):
    found = an.bootstrap(getattr(an, method), DATA, 10)
    assert found.summary().startswith("150 observations of 6 variables")
    assert found.graph.nodes == tuple(DATA.columns)
    assert found.frequency("c", "d") >= 0.8 > found.frequency("a", "f")


@pytest.mark.parametrize("prepare", [lambda rows: rows, lambda rows: an.Covariance(rows.cov(), n=60)])
def test_the_seed_decides_and_column_order_does_not(prepare):
    def run(rows, seed):
        found = an.bootstrap(an.skeleton, prepare(rows), 20, seed, alpha=0.2)
        return [found.frequency(*pair) for pair in itertools.combinations("abcdef", 2)]

    assert run(DATA, 1) == run(DATA.iloc[:, ::-1], 1) != run(DATA, 2)


def test_covariates_are_drawn_with_their_rows():
    batch = np.random.default_rng(3).integers(2, size=200)
    data = np.random.default_rng(4).normal(size=(200, 2)) + 3 * batch[:, None]
    assert an.bootstrap(an.skeleton, data, 10).frequency(0, 1) == 1
    assert an.bootstrap(an.skeleton, data, 10, covariates=batch).frequency(0, 1) < 0.3
    frame = pd.DataFrame(data).assign(batch=np.array(["x", "y"])[batch])
    assert an.bootstrap(an.skeleton, frame, 10, covariates="batch").frequency(0, 1) < 0.3


def test_awkward_columns_warn_once():
    with ThreadPoolExecutor(2) as executor, pytest.warns(an.DataWarning, match="'flat'") as caught:
        found = an.bootstrap(an.skeleton, DATA.assign(flat=1.0), 10, executor=executor)
    assert len(caught) == len(found.notes) == 1


@pytest.mark.parametrize(
    "make", [ThreadPoolExecutor, lambda n: ProcessPoolExecutor(n, multiprocessing.get_context("spawn"))]
)
def test_executors_change_nothing(make):
    with make(2) as executor:
        found = an.bootstrap(an.skeleton, DATA, 11, executor=executor, alpha=0.2)
    assert_same_table(found.frequencies, an.bootstrap(an.skeleton, DATA, 11, alpha=0.2).frequencies)
    assert pickle.loads(pickle.dumps(found)).graph == found.graph


def test_an_executor_gets_the_data_once_for_each_worker():
    class Counting(Executor):
        _max_workers, sent = 3, 0

        def submit(self, function, *arguments):
            self.sent += len(pickle.dumps(arguments))
            (future := Future()).set_result(function(*arguments))
            return future

    rows = np.random.default_rng(0).standard_normal((1000, 10))
    an.bootstrap(an.skeleton, rows, 40, executor=(executor := Counting()))
    assert 3 * rows.nbytes < executor.sent < 4 * rows.nbytes


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")
def test_a_dask_cluster_gives_the_same_and_gets_the_data_once():
    from distributed import Client, LocalCluster

    class Counted:
        """Travels with the data, and counts how often they are serialized here."""

        sent = 0

        def __call__(self, data):
            return an.skeleton(data, alpha=0.2)

        def __getstate__(self):
            type(self).sent += 1
            return {}

    expected = an.bootstrap(Counted(), DATA, 30).frequencies
    place = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with LocalCluster(n_workers=2, threads_per_worker=1, **place) as cluster, Client(cluster) as client:
        for executor in client.get_executor(), client:
            Counted.sent = 0
            assert_same_table(an.bootstrap(Counted(), DATA, 30, executor=executor).frequencies, expected)
            assert 1 <= Counted.sent <= 4


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (DATA, {"resamples": 0}, "resamples"),
        (DATA, {"seed": -1}, "seed"),
        (DATA, {"threshold": 2}, "threshold"),
        (DATA, {"fraction": 1}, "fraction"),
        (DATA.head(4), {}, "3 of the 4 rows"),
        (DATA.mask(DATA > 2), {"missing": "error"}, "missing"),
        (an.Covariance(np.eye(2), n=math.inf), {}, "exact"),
    ],
)
def test_bad_input_names_the_cause(data, options, cause):
    with pytest.raises(an.DataError, match=cause):
        an.bootstrap(an.skeleton, data, **options)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")
def test_an_adaptive_cluster_starts_empty_and_loses_its_worker(tmp_path):
    from distributed import Client, LocalCluster

    def fatal_once(data):
        import os

        (tmp_path / str(time.monotonic_ns())).touch()
        if len(list(tmp_path.iterdir())) == 3:
            os._exit(1)
        return an.skeleton(data, alpha=0.2)

    place = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with LocalCluster(n_workers=0, threads_per_worker=1, **place) as cluster, Client(cluster) as client:
        cluster.adapt(minimum=0, maximum=1, interval="200ms")
        found = an.bootstrap(fatal_once, DATA, 6, executor=client)
    assert len(list(tmp_path.iterdir())) > 6
    assert_same_table(found.frequencies, an.bootstrap(an.skeleton, DATA, 6, alpha=0.2).frequencies)


def test_groups_are_drawn_whole():
    subjects, seen = np.arange(150) % 30, []

    def method(rows):
        seen.append(np.bincount(subjects[rows.index], minlength=30))
        return an.Graph(nodes=rows.columns)

    an.bootstrap(method, DATA, 5, groups=subjects)
    assert [sorted(counts) for counts in seen] == [[0] * 11 + [5] * 19] * 5
    assert len({tuple(counts) for counts in seen}) == 5


def test_centralities_of_known_resamples():
    graphs = itertools.cycle(["a -- b, a -- c, x -- y, x -- z"] * 3 + ["a -- b, c -- x, x -- y, x -- z"])
    found = an.bootstrap(lambda _: an.Graph(next(graphs), nodes=[*"zyxcba"]), DATA, 40)
    frame = found.variables().sort_index()
    assert frame["module_frequency"].tolist() == [1, 1, 0.75, 1, 1, 1]
    assert frame["degree_low"].tolist() == [1, 1, 1, 2, 1, 1]
    assert frame["degree_high"].tolist() == [2, 1, 1, 3, 1, 1]
    usual, rare = np.array([[2, 1, 1, 2, 1, 1], [1, 1, 1, 3, 1, 1]])
    expected = (
        np.corrcoef(usual, 29 * usual + 10 * rare)[0, 1],
        np.corrcoef(rare, 30 * usual + 9 * rare)[0, 1],
    )
    assert found.centralities().loc["degree"].tolist() == pytest.approx([*expected, True])


def test_the_centralities_of_noise_are_not_stable():
    found = an.bootstrap(an.skeleton, np.random.default_rng(5).normal(size=(80, 30)), 30, alpha=0.05)
    assert not found.centralities()["stable"].any()


def test_the_table_has_the_mean_partial_correlation():
    table = (
        an.bootstrap(an.recover, DATA, 10).table().merge(an.recover(DATA).table(), on=["source", "target"])
    )
    assert len(table) >= 3
    np.testing.assert_allclose(
        table["partial_correlation_x"], table["partial_correlation_y"], atol=0.1, equal_nan=False
    )


def own_method(rows, **options):
    return an.upc(rows, **options)


def stable_pairs(found):
    return {(a, b) for a, _, b in found.graph.edges}


@pytest.mark.parametrize("method", [an.upc, own_method])
def test_a_depth_given_as_values_is_drawn_with_the_rows(method):
    rng = np.random.default_rng(0)
    depth, logs = rng.lognormal(0, 0.6, 600), rng.normal(0, 0.5, (600, 5))
    logs[:, 1] += logs[:, 0]
    counts = rng.poisson(10 * depth[:, None] * np.exp(logs))
    assert stable_pairs(an.bootstrap(method, counts, 8, depth=depth, alpha=0.001)) == {(0, 1)}


@pytest.mark.parametrize("method", [an.upc, own_method])
@pytest.mark.parametrize(("level", "pair"), [("within", (0, 1)), ("between", (2, 3))])
def test_either_level_of_the_groups_is_resampled(method, level, pair):
    rng = np.random.default_rng(0)
    within, between = rng.standard_normal((1200, 4)), rng.standard_normal((200, 4))
    within[:, 1] += 0.6 * within[:, 0]
    between[:, 3] += 0.9 * between[:, 2]
    found = an.bootstrap(method, within + between.repeat(6, 0), 8, groups=np.arange(1200) // 6, level=level)
    assert stable_pairs(found) == {pair}


@pytest.mark.parametrize(("people", "occasions"), [(40, 40), (1200, 4)])
def test_a_lagged_panel_is_drawn_by_people(people, occasions):
    data, knowledge = an.lagged(panel(people, occasions, 0), groups="id")
    assert into_present(an.bootstrap(an.fci, data, 5, knowledge=knowledge, alpha=0.001).graph) == LINKS
    sizes = set()

    def method(rows):
        sizes.update(rows["id"].value_counts())
        return an.fci(rows, 0.001, knowledge=knowledge)

    assert into_present(an.bootstrap(method, data, 5).graph) == LINKS and sizes == {occasions - 1}
