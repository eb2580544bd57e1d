"""What each mechanism of `recover` buys: F1, error rates and time with one of them turned off.

`python benches/ablation.py name=value ...` tries other values of the numbers in recovery/tuning.rs instead.
"""

import math
import sys
import time

import numpy as np

import ancestral as an
from accuracy import row, strong_tree, table
from ancestral._core import recovery
from ancestral.runtime import Job
from simulate import FAMILIES, dag_rows, f1, network_rows

WITHOUT = {
    "nothing": {},
    "moves to rivals": {"rival_overlap": math.inf},
    "the plain correlation": {"marginal_chance": 1e-300},
    "degrees in the prior": {"degree_deviation": 1e-3},
    "closeness in the prior": {"closeness_deviation": 1e-3},
    "estimated effect sizes": {"expected_edges": 1e9},
    "imputed weak edges": {"counted_z": 0},
    "pairs two steps apart": {"two_step_z": math.inf},
    "rounds after the second": {"settled": 1},
    "dropping of candidates": {"negligible": 1e-300},
    "screens of residuals after the first": {"fruitful": math.inf},
    "half of the chains": {"chains": 1},
    "rest for steady pairs": {"precision": 0},
}


def measure(rows, true, tuning):
    """F1, the claimed and the real share of false edges, and CPU seconds."""
    data = an.prepare(rows, test="pearson", factors=0, rows="independent")
    with Job((), 1) as job:
        start = time.process_time()
        pairs, log_odds, partials, _ = recovery.recover(data.correlations, job, tuning=tuning)
        seconds = time.process_time() - start
    found = {*map(tuple, np.sort(data.variables.columns[pairs[: len(partials)]]).tolist())}
    claimed = np.mean(1 / (1 + np.exp(np.minimum(log_odds[: len(partials)], 50))))
    return f1(found, true), claimed, len(found - true) / len(found), seconds


def main(settings=()):
    designs = {
        "sparse": [network_rows(family, 300, 100, seed) for seed, family in enumerate(FAMILIES)],
        "dense DAG": [dag_rows(300, 100, seed, degree=5) for seed in range(2)],
        "strong tree": [strong_tree(400, 40, seed) for seed in range(2)],
    }
    tried = {text: {text.partition("=")[0]: float(text.partition("=")[2])} for text in settings}
    table("With" if tried else "Without", *(f"{name}: F1, claimed / false" for name in designs), "CPU s")
    for name, tuning in ({"the defaults": {}} | tried if tried else WITHOUT).items():
        figures = [np.array([measure(*case, tuning) for case in cases]) for cases in designs.values()]
        cells = ("{:.3f}, {:.2f} / {:.2f}".format(*part.mean(axis=0)) for part in figures)
        row(name, *cells, sum(part[:, 3].sum() for part in figures))


if __name__ == "__main__":
    main(sys.argv[1:])
