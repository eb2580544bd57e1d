"""Slow corners: dense problems that only a budget ends, awkward data, and real expression data.

`corners.py FOLDER` also times riboflavin.csv from that folder: the 71 x 4,088 genes of R's package hdi.
"""

import sys
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import ancestral as an
import spoiled as s
from harness import report, report_memory, seconds
from simulate import dag_rows

# What "ends in seconds" is taken to mean.
PATIENCE = 10.0
WIDE = [s.serial, s.unequal_noise, s.wild_rows, s.replicates, s.batches, s.skewed, s.gaps, s.counts]
TALL = [s.serial, s.subjects, s.items, s.gaps, s.total]


def one_factor(n: int, p: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    return rng.standard_normal((n, p)) + rng.standard_normal((n, 1))


def mixed(n: int, p: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    return rng.standard_normal((n, p)) @ rng.standard_normal((p, p))


def star(n: int, p: int) -> np.ndarray:
    rows = np.random.default_rng(0).standard_normal((n, p))
    rows[:, 1:] += 0.5 * rows[:, :1]
    return rows


def ends(learn, rows: np.ndarray) -> None:
    """`skeleton` ends by refusing. The factor is kept, since the dense graph is what takes the time."""
    try:
        learn(rows, factors=0)
    except an.DataError as error:
        if "budget" not in str(error):
            raise


def budgets() -> None:
    cases = [(learn, one_factor, 5000, 40) for learn in (an.upc, an.skeleton, an.fci, an.rfci)]
    cases += [(an.skeleton, star, 5000, 100), (an.search, mixed, 1000, 30), (an.recover, mixed, 5000, 1000)]
    for learn, draw, n, p in cases:
        work = f"`{learn.__name__}`, {draw.__name__.replace('_', ' ')}, {n:,} x {p:,}"
        report(work, seconds(partial(ends, learn, draw(n, p))), "a user's patience", PATIENCE, 1)


def preparation() -> None:
    for n, p, ways in (200, 10_000, WIDE), (20_000, 300, TALL):
        clean = dag_rows(p, n, 1)[0]
        for way in ways:
            rows = s.spoil(clean, [way], 1)
            ours = seconds(lambda rows=rows: an.prepare(rows).correlations, most=1)
            learner = seconds(partial(an.recover, an.prepare(rows)), most=1)
            work = f"`prepare`, {way.__name__.replace('_', ' ')}, {len(rows):,} x {p:,}"
            report(work, ours, "`recover` on the result", learner, 1)


def cliffs() -> None:
    rng, rows = np.random.default_rng(0), dag_rows(600, 1500, 1)[0]
    with_gaps = np.where(rng.random(rows.shape) < 0.1, np.nan, rows)
    ours, floor = (seconds(partial(an.recover, data)) for data in (with_gaps, rows))
    report("`recover`, 10% missing, 1,500 x 600", ours, "none missing", floor, 1 / 5)
    numbers = pd.DataFrame(dag_rows(240, 1500, 1)[0]).add_prefix("x")
    both = numbers.join(pd.DataFrame(rng.choice([*"abc"], (1500, 70))).add_prefix("kind"))
    ours, floor = (seconds(partial(an.recover, data)) for data in (both, numbers))
    report("`recover`, 70 nominal columns beside 1,500 x 240", ours, "none nominal", floor, 1 / 10)
    series = np.asarray(s.spoil(dag_rows(30, 200_000, 1)[0], [s.serial], 1))
    tracemalloc.start()
    an.recover(series)
    work = f"`recover`, serial, 200,000 x 30, beyond the input's {series.nbytes / 1e6:.0f} MB of arrays"
    report_memory(work, tracemalloc.get_traced_memory()[1] / 1e6, 3 * series.nbytes / 1e6)
    tracemalloc.stop()


def riboflavin(folder: Path) -> None:
    rows = pd.read_csv(folder / "riboflavin.csv")
    found, matrix = an.recover(rows), np.eye(rows.shape[1]) + 1 / rows.shape[1]
    inverse, fits = ("`numpy.linalg.inv`", seconds(lambda: np.linalg.inv(matrix))), []
    report(
        "`fit` of riboflavin's recovered graph", seconds(lambda: fits.append(an.fit(found))), *inverse, 1 / 2
    )
    report("Its `summary()`", seconds(fits[0].summary, most=1), *inverse, 1 / 2)
    report("`search`, riboflavin", seconds(lambda: an.search(rows)), *inverse, 1 / 3)


def main() -> None:
    warnings.simplefilter("ignore", an.DataWarning)
    for folder in sys.argv[1:]:
        riboflavin(Path(folder))
    budgets()
    preparation()
    cliffs()


if __name__ == "__main__":
    main()
