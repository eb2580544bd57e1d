"""`search` beside FLOP, on dense data, and at genome scale."""

import tempfile
from pathlib import Path

import numpy as np

import ancestral as an
from designs import hidden_dag
from harness import peer, report, seconds

RIBOFLAVIN = Path(__file__).parents[2] / "shared" / "data" / "riboflavin.csv"
RESTARTS = 20
FLOP = """
import json, sys, time, numpy, flopsearch
found = []
for rows in numpy.load(sys.argv[1]):
    start = time.perf_counter()
    matrix = flopsearch.flop(numpy.ascontiguousarray(rows), 2.0, restarts=int(sys.argv[2]))
    found.append([time.perf_counter() - start, matrix.tolist()])
print(json.dumps(found))
"""


def flop(samples, restarts=RESTARTS):
    """The seconds that FLOP takes on each of some samples of one shape, and the matrix of its CPDAG."""
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/samples.npy", np.array(samples))
        return peer(FLOP, f"{folder}/samples.npy", restarts)


def once(work):
    """Both sides of each comparison are timed by one run."""
    return seconds(work, most=1)


def main():
    an.search(hidden_dag(5, 0, 2, 100, 0)[0])  # Loads the modules.
    for p, target in (100, 0.5), (500, 1):
        rows, _ = hidden_dag(p, p // 10, 3, 1000, 1)
        ours = once(lambda rows=rows: an.search(rows))
        report(f"`search`, p = {p}", ours, f"FLOP, {RESTARTS} restarts", flop([rows])[0][0], target)
        ours = once(lambda rows=rows: an.search(rows, penalty=2))
        report(f"`search(penalty=2)`, p = {p}", ours, "FLOP, no restarts", flop([rows], 0)[0][0])
    rng = np.random.default_rng(0)
    for p in 20, 30, 40:
        rows = rng.standard_normal((5000, p)) @ rng.standard_normal((p, p))
        ours = once(lambda rows=rows: an.search(rows))
        report(f"`search`, {p} densely correlated variables", ours, "ten seconds", 10, 1)
    if RIBOFLAVIN.exists():
        genes = an.read_data(RIBOFLAVIN)
        matrix = rng.standard_normal((genes.shape[1], genes.shape[1]))
        inverse = once(lambda: np.linalg.inv(matrix))
        report("`search`, riboflavin", once(lambda: an.search(genes)), "`numpy.linalg.inv`", inverse, 1 / 3)


if __name__ == "__main__":
    main()
