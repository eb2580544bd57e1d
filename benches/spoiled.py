"""Ways in which real data differ from clean Gaussian rows. Each keeps the graph."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter


def serial(rows, rng, memory=(0.7,)):
    return lfilter([1], [1, *(-m for m in memory)], rows, axis=0)


def oscillating(rows, rng):
    return serial(rows, rng, (1.2, -0.6))


def drifting(rows, rng):
    return rows.cumsum(axis=0)


def unequal_noise(rows, rng):
    return rows / np.sqrt(rng.chisquare(5, (len(rows), 1)) / 5)


def wild_rows(rows, rng, share=0.02):
    spoiled = np.array(rows, dtype=float)
    chosen = rng.choice(len(rows), max(2, round(share * len(rows))), replace=False)
    spoiled[chosen] += 8 * spoiled.std(axis=0) * rng.standard_normal((len(chosen), rows.shape[1]))
    return spoiled


def replicates(rows, rng):
    """Two to four noisy copies of each row, shuffled."""
    copies = np.repeat(rows, rng.integers(2, 5, len(rows)), axis=0)
    return rng.permutation(copies + 0.15 * rows.std(axis=0) * rng.standard_normal(copies.shape))


def subjects(rows, rng, visits=12):
    """Runs of unequal length, each with means of its own."""
    subject = (rng.random(len(rows)) < 1 / visits).cumsum()
    return rows + rows.std(axis=0) * rng.standard_normal((subject[-1] + 1, rows.shape[1]))[subject]


def batches(rows, rng, count=5):
    batch = np.arange(len(rows)) * count // len(rows)
    return rows + 0.8 * rows.std(axis=0) * rng.standard_normal((count, rows.shape[1]))[batch]


def in_order(rows, rng):
    """Sorted by one column within the sign of another. The rows are still independent."""
    return rows[np.lexsort([rows[:, 0], rows[:, 1] > 0])]


def skewed(rows, rng):
    return np.exp(rows / rows.std(axis=0))


def items(rows, rng, cuts=(-1.0, -0.2, 0.5, 1.3)):
    return np.digitize(rows / rows.std(axis=0) + rng.uniform(-0.5, 0.5, rows.shape[1]), cuts) + 1.0


def yes_or_no(rows, rng):
    return items(rows, rng, (0.2,))


def some_items(rows, rng):
    """A third of the columns each: yes/no, five-point and exact."""
    kind = np.arange(rows.shape[1]) % 3
    return np.select([kind == 0, kind == 1], [yes_or_no(rows, rng), items(rows, rng)], rows)


def gaps(rows, rng, share=0.08):
    return np.where(rng.random(rows.shape) < share, np.nan, rows)


def gaps_at_random(rows, rng):
    """Every third column is often missing where the first is high."""
    is_missing = (rows[:, :1] > 0) & (np.arange(rows.shape[1]) % 3 == 1) & (rng.random(rows.shape) < 0.5)
    return np.where(is_missing, np.nan, rows)


def coded_gaps(rows, rng):
    return np.where(rng.random(rows.shape) < 0.03, rng.choice([-99, 999], rows.shape[1]), rows)


def total(rows, rng):
    frame = pd.DataFrame(rows)
    return frame.assign(total=frame.iloc[:, :6].sum(axis=1, skipna=False))


def counts(rows, rng, level=3.5):
    logs = rng.normal(level, 1.2, rows.shape[1]) + rng.normal(0, 0.6, (len(rows), 1))
    return rng.poisson(np.exp(logs + 0.9 * rows / rows.std(axis=0)))


def sparse_counts(rows, rng):
    return counts(rows, rng, level=-0.5)


def shares(rows, rng):
    amounts = np.exp(rows / rows.std(axis=0) + rng.normal(0, 1, rows.shape[1]))
    return amounts / amounts.sum(axis=1, keepdims=True)


def log_cpm(table, rng):
    return np.log2((table + 0.5) / (table.sum(axis=1, keepdims=True) + 1) * 1e6)


def log_normalized(table, rng):
    return np.log1p(table / table.sum(axis=1, keepdims=True) * 1e4)


def centered_logs(table, rng):
    logs = np.log(table + 0.5)
    return logs - logs.mean(axis=1, keepdims=True)


def pearson_residuals(table, rng):
    expected = np.maximum(table.sum(axis=1, keepdims=True) * table.sum(axis=0) / table.sum(), 1e-9)
    return (table - expected) / np.sqrt(expected + expected**2 / 100)


def spoil(rows, ways, seed):
    rng = np.random.default_rng([seed, len(ways)])
    for way in ways:
        rows = way(rows, rng)
    return rows
