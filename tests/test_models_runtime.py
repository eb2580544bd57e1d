"""Fitting and searching under Ctrl-C and from several Python threads."""

import _thread
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ancestral as an
from ctrl_c import stopped_by
from designs import hidden_dag

ROWS = np.random.default_rng(0).standard_normal((1500, 700))
DENSE = ROWS[:, :150] @ ROWS[:150, :150]
RING = an.Graph([(v, "<->", (v + step) % 700) for v in range(700) for step in (1, 2, 3)])


@pytest.mark.parametrize(
    "work",
    [lambda: an.search(DENSE, effort=100), lambda: an.fit(RING, ROWS), lambda: an.forward_selection(DENSE)],
    ids=["search", "fit", "forward_selection"],
)
def test_ctrl_c_stops_a_long_call(work):
    start = time.monotonic()
    with stopped_by(_thread.interrupt_main):
        work()
    assert time.monotonic() - start < 5


def test_python_threads_get_the_same_answers():
    def analysis(seed):
        found = an.search(hidden_dag(15, 3, 3, 300, seed % 2)[0])
        return found.graph, found.fit.summary()

    with ThreadPoolExecutor(4) as pool:
        assert [*pool.map(analysis, range(6))] == [analysis(0), analysis(1)] * 3
