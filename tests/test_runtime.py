"""Threads, forks, Ctrl-C, progress, memory limits and instruction sets."""

import math
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import ancestral as an
from ancestral import cgroups, runtime
from ctrl_c import stopped_by
from simulate import dag_rows, with_factors

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def python(code, **environment):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | environment
    return subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, check=True, timeout=120
    )


def endless():
    """A complete graph that no test thins."""
    return an.Covariance(np.eye(60) + 1, n=10**9)


def wide():
    return dag_rows(60_000, 100, 0, degree=1)[0]


def dense(n, p):
    rng = np.random.default_rng(0)
    return rng.standard_normal((n, p)) @ rng.standard_normal((p, p))


def counts(n, p):
    rng = np.random.default_rng(0)
    return sparse.random_array(
        (n, p), density=0.05, rng=rng, data_sampler=lambda size: rng.geometric(0.6, size)
    )


def gappy(n, p):
    rows = dense(n, p)
    rows[np.random.default_rng(0).random((n, p)) < 0.1] = np.nan
    return rows


def large_fit():
    ring = an.Graph([(v, "--", (v + step) % 500) for v in range(500) for step in (1, 2, 7)])
    return an.fit(ring, np.random.default_rng(0).standard_normal((100, 500)))


UNLIMITED = {"budget": math.inf, "threads": 1}
LONG_CALLS = {
    "skeleton": (endless, lambda data: an.skeleton(data, **UNLIMITED)),
    "upc": (endless, lambda data: an.upc(data, factors=0, **UNLIMITED)),
    "fci": (endless, lambda data: an.fci(data, factors=0, **UNLIMITED)),
    "recover, wide": (wide, lambda data: an.recover(data, threads=1)),
    "recover, dense": (lambda: dense(2000, 500), lambda data: an.recover(data, **UNLIMITED)),
    "recover, sparse": (lambda: counts(20_000, 3000), lambda data: an.recover(data, threads=1)),
    "search": (lambda: dense(500, 40), lambda data: an.search(data, effort=100, **UNLIMITED)),
    "prepare, gaps": (lambda: gappy(6000, 600), lambda data: an.prepare(data, threads=1)),
    "difference": (
        lambda: dag_rows(4000, 400, 0)[0],
        lambda data: an.difference(data[:200], data[200:], threads=1),
    ),
    "modification_indices": (large_fit, lambda fit: fit.modification_indices()),
}


@posix
@pytest.mark.parametrize(("make", "work"), LONG_CALLS.values(), ids=LONG_CALLS)
def test_ctrl_c_stops_a_call_and_other_threads_run_meanwhile(make, work):
    data, sent = make(), []
    with stopped_by(lambda: (sent.append(time.monotonic()), os.kill(os.getpid(), signal.SIGINT))):
        work(data)
    assert time.monotonic() - sent[0] < 1


# Defines `tables(p)`, which runs every native routine on about p variables.
STUDY = """
import warnings, numpy as np, scipy.sparse, ancestral as an, simulate, spoiled
warnings.simplefilter("ignore", an.DataWarning)
from ancestral.preparation import sparse as sparse_route
sparse_route._FEWEST_CELLS, sparse_route._MOST_FILLED = 0, 1

def tables(p):
    wide, tall = simulate.dag_rows(p, 70, 0)[0], simulate.dag_rows(min(p, 14), 900, 0)[0]
    cases = [wide, simulate.with_factors(wide, 2, 0), simulate.with_factors(tall, 3, 0)]
    results = [learn(rows) for rows in cases for learn in (an.skeleton, an.upc, an.recover)]
    results.append(an.skeleton(wide, 1e-5))
    for way in spoiled.gaps, spoiled.serial, spoiled.skewed, spoiled.items, spoiled.subjects:
        results += [an.upc(spoiled.spoil(rows, [way], 0)) for rows in (wide, tall)]
    results.append(an.upc(scipy.sparse.csr_array(spoiled.spoil(wide, [spoiled.sparse_counts], 0))))
    results.append(an.upc(spoiled.spoil(wide, [spoiled.gaps], 0), missing="testwise"))
    cells = spoiled.spoil(simulate.dag_rows(min(p, 80), 900, 0)[0], [spoiled.sparse_counts], 0)
    results.append(an.recover(scipy.sparse.csr_array(cells), factors=1))
    series, knowledge = an.lagged(spoiled.spoil(tall[:, :4], [spoiled.serial], 0))
    results.append(an.search(series, knowledge=knowledge, effort=0.2))
    results.append(an.upc(wide > 0, test="categorical"))
    results += an.fci(tall), an.search(tall, effort=0.2), an.forward_selection(tall), an.fit(results[2])
    results.append(an.difference(tall[:450], tall[450:] @ np.tri(tall.shape[1])))
    others = [an.edge_exclusion_deviances(tall), results[2].variables(), results[2].ranking(top=20)]
    return [result.table() for result in results] + others
"""


@posix
@pytest.mark.parametrize("p", [5, 400])
def test_a_forked_child_gets_its_parents_results(p):
    """Short work skips the thread pool, so small sizes take other paths."""
    python(f"""{STUDY}
import os, signal
expected = tables({p})
if os.fork() == 0:
    signal.alarm(100)
    os._exit(not all(found.equals(table) for found, table in zip(tables({p}), expected)))
assert os.wait()[1] == 0
""")


def test_calls_from_several_threads_agree():
    rows, _ = dag_rows(500, 80, 0)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: an.recover(rows).graph, range(8))) == {an.recover(rows).graph}


def test_every_instruction_set_gives_the_same_results():
    code = f"""{STUDY}
import pickle, sys
pickle.dump((an._core.moments.instruction_set(), tables(400)), sys.stdout.buffer)
"""
    runs = dict(pickle.loads(python(code, ANCESTRAL_SIMD=name).stdout) for name in ("", "avx2", "scalar"))
    if len(runs) == 1:
        pytest.skip("this processor has no vector instructions to compare")
    for tables in runs.values():
        for table, scalar in zip(tables, runs["scalar"], strict=True):
            assert table.select_dtypes("number").notna().any(axis=None)
            pd.testing.assert_frame_equal(table, scalar, rtol=1e-5)


def test_progress_shows_only_when_watched(capsys, monkeypatch):
    monkeypatch.setattr(runtime, "_QUIET_SECONDS", 0)

    def slow(x, y, given):
        time.sleep(0.02)
        return 1.0

    rows, _ = dag_rows(6, 10, 0)
    an.skeleton(rows, test=slow)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    an.skeleton(rows, test=slow)
    assert "order 0" in capsys.readouterr().err
    an.skeleton(rows, test=slow, progress=False)
    assert capsys.readouterr().err == ""


def test_work_beyond_memory_is_refused_with_its_size(monkeypatch):
    monkeypatch.setattr(runtime, "free_memory", lambda: 10**8)
    rows = with_factors(dag_rows(12_000, 40, 0)[0], 1, 0, 9)
    with pytest.raises(an.DataError, match=r"needs 1\.\d GB of memory and 0\.1 GB are free"):
        an.skeleton(rows)


@pytest.mark.parametrize(
    ("group", "folder", "limit", "used"),
    [
        ("0::/job/step", "", "memory.max", "anon"),
        ("4:memory:/job/step", "memory", "memory.limit_in_bytes", "total_rss"),
    ],
)
def test_a_control_group_above_the_process_limits_its_memory(tmp_path, group, folder, limit, used):
    (tmp_path / "groups").write_text(f"2:cpu:/job\n{group}\n")
    job = tmp_path / folder / "job"
    (job / "step").mkdir(parents=True)
    (job / "step" / limit).write_text("max\n")
    (job / limit).write_text("1000\n")
    (job / "memory.stat").write_text(f"file 600\n{used} 300\n")
    assert [*cgroups.room(str(tmp_path / "groups"), str(tmp_path))] == [700]
    assert [*cgroups.room(str(tmp_path / "absent"), str(tmp_path))] == []


def test_a_clique_of_duplicates_beyond_memory_is_refused():
    with pytest.warns(an.DataWarning), pytest.raises(an.DataError, match=r"GB.*duplicate columns"):
        an.fci(np.repeat(np.arange(20.0)[:, None], 200_000, axis=1))


@posix
def test_ctrl_c_leaves_a_library_call_that_cannot_be_stopped():
    release = threading.Event()
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        runtime.interruptible(release.wait, long=True)
    release.set()
    assert runtime.interruptible(lambda: 3, long=True) == 3
    with pytest.raises(ZeroDivisionError):
        runtime.interruptible(lambda: 1 / 0, long=True)


@pytest.mark.parametrize(
    "work",
    [
        lambda rows: an.covariance_graph(rows + 3 * rows[:, :1]),
        lambda rows: an.fci(rows + 3 * rows[:, :1], max_order=0),
        lambda rows: an.upc(rows + 3 * rows[:, :1], max_order=1).levels[0],
        lambda rows: an.Knowledge(causes=[(v, v + 1) for v in range(1500)]),
        lambda rows: an.recover(counts(3000, 3000)),
        lambda rows: an.recover(counts(20_000, 2500)),
        lambda rows: an.prepare(gappy(1200, 450)).correlations,
        lambda rows: an.lagged(rows, 30),
        lambda rows: an.difference(*np.random.default_rng(0).standard_normal((2, 60, 7500))),
        lambda rows: an.fit(an.Graph([(v, "--", v + 1) for v in range(399)]), rows).modification_indices(),
    ],
    ids=[
        "covariance_graph",
        "fci",
        "levels",
        "Knowledge",
        "densified",
        "sparse",
        "gaps",
        "lagged",
        "difference",
        "indices",
    ],
)
def test_results_that_outgrow_their_input_are_refused_too(monkeypatch, work):
    monkeypatch.setattr(runtime, "free_memory", lambda: 3 * 10**7)
    with pytest.raises(an.DataError, match="GB of memory"):
        work(np.random.default_rng(0).standard_normal((60, 1500)))
