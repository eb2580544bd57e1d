"""The accuracy and error rates of `recover` on simulated networks, and its edges on pure noise.

No number of `recover` was chosen on these families or seeds, though dense DAGs and strong trees with other
weights were among the cases that it was developed on.
"""

import warnings
from itertools import pairwise

import numpy as np

import ancestral as an
from simulate import FAMILIES, NOISE, dag_rows, f1, network_rows, pairs_of

SIZES = ((500, 80), (500, 250), (100, 1000))
SEEDS = (40, 41)
RATES = (0.01, 0.05, 0.2)
BINS = (0.2, 0.5, 0.7, 0.9, 0.99, 1)


def row(*cells: object) -> None:
    print("| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |")


def table(*headings: object) -> None:
    print()
    row(*headings)
    print("|---" * len(headings) + "|")


def strong_tree(p, n, seed):
    """Each variable follows an earlier one, by preference one that has many followers."""
    rng = np.random.default_rng(seed)
    rows, pairs, ends = rng.standard_normal((n, p)), set(), [0]
    for child in range(1, p):
        parent, correlation = ends[rng.integers(len(ends))], rng.uniform(0.7, 0.95)
        rows[:, child] = correlation * rows[:, parent] + (1 - correlation**2) ** 0.5 * rows[:, child]
        pairs.add((parent, child))
        ends += [parent, child]
    return rows, pairs


def false_share(result, true):
    found = pairs_of(result.graph)
    return len(found - true) / max(len(found), 1)


def accuracy_and_rates(designs):
    table("Design", "F1", "False edges: claimed", "Real", *(f"At `fdr={rate}`" for rate in RATES))
    for name, cases in designs.items():
        figures = []
        for rows, true in cases:
            found = an.recover(rows)
            asked = [false_share(an.recover(found.data, fdr=rate), true) for rate in RATES]
            score = f1(pairs_of(found.graph), true)
            figures.append([score, found.estimated_fdr, false_share(found, true), *asked])
        row(name, *np.mean(figures, axis=0))


def calibration(cases):
    stated, real = [], []
    for rows, true in cases:
        edges = an.recover(rows, fdr=0.5).table()
        stated += edges.probability.tolist()
        real += [pair in true for pair in zip(edges.source, edges.target, strict=True)]
    stated, real = np.array(stated), np.array(real)
    table("Probability", "Pairs", "Mean stated", "Share real")
    for low, high in pairwise(BINS):
        inside = (stated > low) & (stated <= high)
        row(f"{low} to {high}", f"{inside.sum():,}", stated[inside].mean(), real[inside].mean())


def noise():
    table("Edges per vertex on noise, n = 100", "p = 15", "p = 400", "p = 5,000")
    rng = np.random.default_rng(0)
    with warnings.catch_warnings(action="ignore", category=an.DataWarning):
        for kind, draw in NOISE.items():
            rates = (
                np.mean([an.recover(draw(rng, (100, p))).graph.edge_count for _ in range(repeats)]) / p
                for p, repeats in ((15, 300), (400, 10), (5000, 1))
            )
            row(kind, *(f"{rate:.4f}" for rate in rates))


def main() -> None:
    designs = {
        f"Nine sparse families, p = {p}, n = {n:,}": [
            network_rows(family, p, n, seed) for family in FAMILIES for seed in SEEDS
        ]
        for p, n in SIZES
    }
    for n in 25, 100:
        designs[f"Strong tree with hubs, p = 500, n = {n}"] = [strong_tree(500, n, seed) for seed in SEEDS]
    for n in 80, 400:
        designs[f"DAG of degree 5, p = 500, n = {n}"] = [dag_rows(500, n, seed, degree=5) for seed in SEEDS]
    accuracy_and_rates(designs)
    calibration([case for cases in designs.values() for case in cases])
    noise()


if __name__ == "__main__":
    main()
