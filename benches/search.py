"""`search` beside BOSS-FCI and FLOP, and its accuracy on seeded designs with hidden variables."""

import math
import sys
import tempfile
from statistics import mean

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
# Observed and hidden variables, mean degree, rows, and further hidden variables that only confound.
DESIGNS = [
    (10, 2, 3, 500, 0),
    (15, 3, 4, 5000, 0),
    (50, 10, 4, 500, 0),
    (50, 5, 3, 200, 0),
    (60, 0, 3, 2000, 25),
    (200, 20, 3, 100, 0),
]
SEEDS = range(101, 111)


def run_peer(rows, name, restarts=0):
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/rows.npy", np.ascontiguousarray(rows))
        return peer(PEER, f"{folder}/rows.npy", name, restarts)


def speed():
    for p, peers in (100, {"BOSS-FCI": 10, "FLOP": None}), (500, {"FLOP": 2, "BOSS-FCI": 10}):
        rows, _ = hidden_dag(p, p // 10, 3, 1000, 1)
        ours = seconds(lambda rows=rows: an.search(rows))
        for name, target in peers.items():
            report(f"search, p = {p}", ours, name, run_peer(rows, name)[0], target)
    rows, _ = hidden_dag(5000, 500, 3, 1000, 1)
    report("search, p = 5,000", seconds(lambda: an.search(rows)), "ten times p = 500", 10 * ours)


def mark_f1(found, true):
    if found is None:
        return math.nan
    ours, theirs = found.to_matrix("pcalg"), true.to_matrix("pcalg")
    return (
        2
        * np.count_nonzero(np.where(ours == theirs, ours, 0))
        / (np.count_nonzero(ours) + np.count_nonzero(theirs))
    )


def flop_pag(rows):
    """The PAG of the class of FLOP's DAG; None if there are too few rows for FLOP."""
    if len(rows) <= rows.shape[1]:
        return None
    matrix = np.array(run_peer(rows, "FLOP", 20)[1])
    edges = [(a, "->", b) for a, b in np.argwhere(matrix == 1).tolist()]
    lines = [(a, "o-o", b) for a, b in np.argwhere(np.triu(matrix == 2)).tolist()]
    edges += an.Graph(lines, kind="pag").representative().edges
    return an.Graph(edges, range(len(matrix))).to_pag()


def accuracy():
    """Mean F1 of the edge marks, and how often a pure BIC search scores at least as well as the true MAG."""
    print("| design | search | caution=0 | FLOP's PAG | as good as the truth |")
    for *design, confounders in DESIGNS:
        results = []
        for seed in SEEDS:
            rows, dag = hidden_dag(*design, seed, confounders)
            pure, true = an.search(rows, caution=0), an.fit(dag, rows)
            extra = (pure.penalty - 1) * math.log(len(rows)) * (pure.fit.dimension - true.dimension)
            graphs = an.search(rows).graph, pure.graph, flop_pag(rows)
            results.append(
                [*(mark_f1(graph, dag.to_pag()) for graph in graphs), pure.bic + extra <= true.bic + 1e-6]
            )
        figures = " | ".join(f"{mean(column):.3f}" for column in zip(*results, strict=True))
        print(f"| {', '.join(map(str, [*design, confounders]))} | {figures} |", flush=True)


def main():
    speed()
    accuracy()


if __name__ == "__main__":
    {"speed": speed, "accuracy": accuracy}.get(sys.argv[-1], main)()
