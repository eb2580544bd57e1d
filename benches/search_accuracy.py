"""The accuracy of `search` on seeded designs with hidden variables."""

import math
from statistics import mean

import numpy as np

import ancestral as an
from designs import hidden_dag
from search import run_peer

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


def main():
    """Mean F1 of the edge marks, and how often a pure BIC search scores at least as well as the true MAG."""
    print("| Design | `search` | `caution=0` | FLOP's PAG | As good as the truth |\n|---|---|---|---|---|")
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


if __name__ == "__main__":
    main()
