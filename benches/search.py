"""`search` beside BOSS-FCI and FLOP."""

import tempfile

import numpy as np

import ancestral as an
from designs import hidden_dag
from harness import peer, report, seconds

PEER = """
import json, sys, time, numpy, pandas, flopsearch, tetrad_port
rows = numpy.load(sys.argv[1]); frame = pandas.DataFrame(rows).add_prefix("x"); start = time.perf_counter()
if sys.argv[2] == "BOSS-FCI":
    tetrad_port.TetradPort(verbose=False).run_boss_fci(frame, alpha=0.01, penalty_discount=2)
    print(json.dumps([time.perf_counter() - start, None]))
else:
    matrix = flopsearch.flop(rows, 2.0, restarts=int(sys.argv[3]))
    print(json.dumps([time.perf_counter() - start, matrix.tolist()]))
"""


def run_peer(rows, name, restarts=0):
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/rows.npy", np.ascontiguousarray(rows))
        return peer(PEER, f"{folder}/rows.npy", name, restarts)


def main():
    for p, peers in (100, {"BOSS-FCI": 10, "FLOP": None}), (500, {"FLOP": 2, "BOSS-FCI": 10}):
        rows, _ = hidden_dag(p, p // 10, 3, 1000, 1)
        ours = seconds(lambda rows=rows: an.search(rows))
        for name, target in peers.items():
            report(f"`search`, p = {p}", ours, name, run_peer(rows, name)[0], target)
    rows, _ = hidden_dag(5000, 500, 3, 1000, 1)
    report("`search`, p = 5,000", seconds(lambda: an.search(rows)), "ten times p = 500", 10 * ours)


if __name__ == "__main__":
    main()
