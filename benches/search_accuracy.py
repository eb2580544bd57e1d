"""The accuracy of `search` beside FLOP's, on seeded designs with hidden variables.

No constant of the search was chosen on these seeds. `search_accuracy.py 3` uses only the first three.
"""

import math
import sys
from collections import Counter
from statistics import mean

import numpy as np

import ancestral as an
from designs import hidden_dag
from search import flop

STRONG, WEAK = (0.3, 0.9), (0.1, 0.5)
# Observed and hidden variables, mean degree, rows, further hidden variables that only confound, coefficients.
DESIGNS = [
    (10, 2, 3, 500, 0, STRONG),
    (10, 0, 3, 2000, 2, WEAK),
    (20, 4, 3, 1000, 0, STRONG),
    (30, 8, 6, 1000, 0, STRONG),
    (50, 5, 3, 200, 0, STRONG),
    (60, 0, 3, 2000, 25, STRONG),
    (100, 10, 3, 1000, 0, STRONG),
    (200, 20, 3, 100, 0, STRONG),
]
FIRST_SEED = 1001
SURE = 0.9


def mark_f1(found, true):
    ours, theirs = found.to_matrix("pcalg"), true.to_matrix("pcalg")
    right = np.count_nonzero((ours == theirs) & (ours > 0))
    return 2 * right / (np.count_nonzero(ours) + np.count_nonzero(theirs))


def flop_pag(matrix):
    """The PAG of the class of FLOP's DAG."""
    matrix = np.array(matrix)
    edges = [(a, "->", b) for a, b in np.argwhere(matrix == 1).tolist()]
    lines = [(a, "o-o", b) for a, b in np.argwhere(np.triu(matrix == 2)).tolist()]
    edges += an.Graph(lines, kind="pag").representative().edges
    return an.Graph(edges, range(len(matrix))).to_pag()


def count_claims(edges, dag, name, counts):
    """`a -> b` is wrong if a is no ancestor of b, and `a <-> b` if one is an ancestor of the other."""
    for a, kind, b in edges:
        if kind == "->":
            counts[name, kind, a in dag.ancestors(b)] += 1
        elif kind == "<->":
            counts[name, kind, a not in dag.ancestors(b) and b not in dag.ancestors(a)] += 1


def main(seeds):
    """The mean F1 of the edge marks, and then how often the causal claims are wrong."""
    counts = Counter()
    print(
        "| Observed, hidden, degree, rows, confounders, coefficients | `search` | `penalty=2` | FLOP's PAG |"
    )
    print("|---|---|---|---|")
    for *design, confounders, weights in DESIGNS:
        cases = [hidden_dag(*design, seed, confounders, weights) for seed in seeds]
        scores = {"search": [], "penalty": [], "FLOP": []}
        for rows, dag in cases:
            found, true = an.search(rows), dag.to_pag()
            scores["search"].append(mark_f1(found.graph, true))
            scores["penalty"].append(mark_f1(an.search(rows, penalty=2).graph, true))
            count_claims(found.graph.edges, dag, "`search`", counts)
            supported = zip(found.graph.edges, found.table().support, strict=True)
            count_claims(
                [edge for edge, support in supported if support >= SURE], dag, f"support ≥ {SURE}", counts
            )
        observed, _, _, n = design
        if n > observed:  # FLOP needs more rows than variables.
            for (_, matrix), (_, dag) in zip(flop([rows for rows, _ in cases]), cases, strict=True):
                pag = flop_pag(matrix)
                scores["FLOP"].append(mark_f1(pag, dag.to_pag()))
                count_claims(pag.edges, dag, "FLOP's PAG", counts)
        figures = " | ".join(f"{mean(column or [math.nan]):.3f}" for column in scores.values())
        print(
            f"| {', '.join(map(str, [*design, confounders]))}, {weights[0]} to {weights[1]} | {figures} |",
            flush=True,
        )

    print("\n| Edges | Wrong `->` | Wrong `<->` |\n|---|---|---|")
    for name in dict.fromkeys(name for name, _, _ in counts):
        wrong_and_right = ((counts[name, kind, False], counts[name, kind, True]) for kind in ("->", "<->"))
        print(f"| {name} | {' | '.join(f'{wrong} of {wrong + right}' for wrong, right in wrong_and_right)} |")


if __name__ == "__main__":
    main(range(FIRST_SEED, FIRST_SEED + (int(sys.argv[1]) if sys.argv[1:] else 10)))
