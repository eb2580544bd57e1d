"""Threads, forks, Ctrl-C, progress, memory limits and instruction sets."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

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


@posix
@pytest.mark.parametrize(
    ("learn", "make"),
    [(an.skeleton, endless), (an.upc, endless), (an.recover, lambda: dag_rows(60_000, 100, 0, degree=1)[0])],
)
def test_ctrl_c_stops_a_call_and_other_threads_run_meanwhile(learn, make):
    rows, sent = make(), []
    with stopped_by(lambda: (sent.append(time.monotonic()), os.kill(os.getpid(), signal.SIGINT))):
        learn(rows, threads=1)
    assert time.monotonic() - sent[0] < 1


@posix
def test_a_forked_child_can_learn():
    python("""
import os, ancestral as an, simulate
rows, _ = simulate.dag_rows(500, 80, 0)
expected = an.recover(rows).graph, an.skeleton(rows).graph
if os.fork() == 0:
    os._exit((an.recover(rows).graph, an.skeleton(rows).graph) != expected)
assert os.wait()[1] == 0
""")


def test_calls_from_several_threads_agree():
    rows, _ = dag_rows(500, 80, 0)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: an.recover(rows).graph, range(8))) == {an.recover(rows).graph}


def test_every_instruction_set_gives_the_same_results():
    code = """
import pickle, sys, numpy, ancestral as an, simulate
sparse, _ = simulate.dag_rows(600, 70, 0)
tall, _ = simulate.dag_rows(30, 900, 0)
cases = [sparse, simulate.with_factors(sparse, 2, 0), simulate.with_factors(tall, 3, 0)]
tables = [learn(rows).table() for rows in cases for learn in (an.skeleton, an.upc, an.recover)]
holed = numpy.where(numpy.random.default_rng(0).random(sparse.shape) < 0.05, numpy.nan, sparse)
tables += an.upc(holed, missing="testwise").table(), an.upc(sparse > 0, test="categorical").table()
tables += an.fci(tall).table(), an.search(tall).fit.table(), an.forward_selection(tall).table()
tables += [an.fit(an.recover(sparse).graph, sparse).table(), an.edge_exclusion_deviances(tall)]
pickle.dump((an._core.moments.instruction_set(), tables), sys.stdout.buffer)
"""
    runs = dict(pickle.loads(python(code, ANCESTRAL_SIMD=name).stdout) for name in ("", "avx2", "scalar"))
    if len(runs) == 1:
        pytest.skip("this processor has no vector instructions to compare")
    for tables in runs.values():
        for table, scalar in zip(tables, runs["scalar"], strict=True):
            assert table[["source", "target"]].equals(scalar[["source", "target"]])
            numbers = (frame.select_dtypes(float) for frame in (table, scalar))
            assert np.allclose(*numbers, rtol=1e-5, equal_nan=True)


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
        an.recover(np.repeat(np.arange(20.0)[:, None], 200_000, axis=1))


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
        lambda rows: an.recover(rows.T, covariates=[f"batch {row // 2}" for row in range(1500)]),
        lambda rows: an.Knowledge(causes=[(v, v + 1) for v in range(1500)]),
    ],
    ids=["covariance_graph", "fci", "levels", "covariates", "Knowledge"],
)
def test_results_that_outgrow_their_input_are_refused_too(monkeypatch, work):
    monkeypatch.setattr(runtime, "free_memory", lambda: 3 * 10**7)
    with pytest.raises(an.DataError, match="GB of memory"):
        work(np.random.default_rng(0).standard_normal((60, 1500)))
