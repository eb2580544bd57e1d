"""The learners at their defaults on data that are not clean."""

import sys
import warnings

import numpy as np

import ancestral as an
import spoiled as s
from simulate import dag_rows, f1, network_rows

SEEDS = 101, 102, 103
AS_THEY_ARE = {"test": "pearson", "rows": "independent", "factors": 0}
ANY_SHAPE = [
    [s.serial],
    [s.oscillating],
    [s.drifting],
    [s.unequal_noise],
    [s.wild_rows],
    [s.replicates],
    [s.subjects],
    [s.batches],
    [s.in_order],
    [s.skewed],
    [s.gaps],
    [s.coded_gaps],
    [s.counts],
    [s.counts, s.log_cpm],
    [s.shares],
    [s.serial, s.gaps],
    [s.serial, s.skewed],
    [s.serial, s.wild_rows],
    [s.wild_rows, s.gaps],
    [s.wild_rows, s.skewed],
    [s.replicates, s.skewed],
    [s.replicates, s.gaps],
    [s.subjects, s.gaps],
    [s.unequal_noise, s.batches],
    [s.serial, s.counts],
]
TALL = [
    [s.items],
    [s.yes_or_no],
    [s.some_items],
    [s.gaps_at_random],
    [s.total],
    [s.items, s.gaps, s.total],
    [s.items, s.coded_gaps],
    [s.serial, s.items],
    [s.subjects, s.items],
    [s.skewed, s.total],
]
WIDE = [
    [s.sparse_counts],
    [s.sparse_counts, s.log_normalized],
    [s.sparse_counts, s.centered_logs],
    [s.sparse_counts, s.pearson_residuals],
    [s.counts, s.pearson_residuals],
    [s.replicates, s.counts],
]
DESIGNS = {
    "`recover`, 150 by 600": (
        an.recover,
        lambda seed: network_rows("random", 600, 150, seed),
        ANY_SHAPE + WIDE,
    ),
    "`recover`, 2,000 by 30": (
        an.recover,
        lambda seed: network_rows("random", 30, 2000, seed),
        ANY_SHAPE + TALL,
    ),
    "`fci`, 800 by 16": (an.fci, lambda seed: dag_rows(16, 800, seed, degree=2), ANY_SHAPE + TALL),
}


def scores(learn, draw, ways, seeds=SEEDS, **options):
    """The means of F1 and of the share of false edges."""
    figures = []
    for seed in seeds:
        rows, truth = draw(seed)
        graph = learn(s.spoil(rows, ways, seed), **options).graph
        found = {frozenset((a, b)) for a, _, b in graph.edges}
        true = {frozenset(pair) for pair in truth}
        figures.append([f1(found, true), len(found - true) / max(len(found), 1)])
    return np.mean(figures, axis=0)


def main(word=""):
    """A row of F1 scores and false shares for each design."""
    warnings.simplefilter("ignore", an.DataWarning)
    print("| Design | Clean | Spoiled: mean | Worst | Taken as they are |\n|---|---|---|---|---|")
    for title, (learn, draw, cases) in DESIGNS.items():
        named = {", ".join(way.__name__.replace("_", " ") for way in ways): ways for ways in cases}
        named = {name: ways for name, ways in named.items() if word in name}
        ours = {name: scores(learn, draw, ways) for name, ways in named.items()}
        plain = [scores(learn, draw, ways, SEEDS[:1], **AS_THEY_ARE) for ways in named.values()]
        worst = max(ours, key=lambda name: ours[name][1])
        cells = [
            scores(learn, draw, []),
            np.mean([*ours.values()], axis=0),
            ours[worst],
            np.mean(plain, axis=0),
        ]
        shown = [f"{score:.2f}, {false:.0%} false" for score, false in cells]
        shown[2] += f" ({worst})"
        print(f"| {title}, {len(ours)} kinds | {' | '.join(shown)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
