"""Trends and cycles in time, which would otherwise link every series that shares them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# The chance of finding a course where there is none, and the most cycles and powers of time that are taken.
_LEVEL, _MOST_CYCLES, _MOST_POWERS = 0.001, 6, 3
# Up to so many occasions, with so many rows each, get a mean of their own: any course is then allowed for.
_MOST_WAVES, _ROWS_PER_WAVE = 20, 10
# A cycle must repeat this often, and is compared with so many frequencies on either side.
_REPEATS, _NEIGHBORS = 4, 12
# Frequencies are tried this many times more finely than the span resolves, for spans up to the second.
_FINER, _LONGEST_SPAN = 8, 2_000_000


def courses(
    now: Floats, before: Floats, occasions: NDArray[np.int64], name: str, *, has_shared: bool
) -> dict[str, Any]:
    """Columns for the trends and cycles that the rows follow beyond what their own past explains.

    `now` and `before` are standardized within the people, without missing values. The columns' labels start
    with the `name` of the clock. `has_shared` says that some variable is the same for everyone, as the
    weather is: it would be lost with the occasions' means.
    """
    times = occasions - occasions.min()
    if len(now) < 4 * (before.shape[1] + _NEIGHBORS) or not now.size or not times.any():
        return {}
    is_panel = times.max() < _MOST_WAVES and len(now) >= _ROWS_PER_WAVE * (times.max() + 1) and not has_shared
    if is_panel and _are_needed(now, before, np.equal.outer(times, np.unique(times)[1:]) * 1.0):
        return {f"{name}_step": times.astype(str)}
    found = _trends(now, before, times) if times.max() > 1 else {}
    while len(found) < _MOST_POWERS + 2 * _MOST_CYCLES and times.max() < _LONGEST_SPAN / now.shape[1]:
        residuals = _left(now, np.column_stack([before, *found.values()]))
        if (period := _period(residuals, times)) is None or f"sine_{period:.4g}" in found:
            break
        angles = math.tau * times / period
        found |= {f"sine_{period:.4g}": np.sin(angles), f"cosine_{period:.4g}": np.cos(angles)}
    return {f"{name}_{term}": column for term, column in found.items()}


def _are_needed(now: Floats, before: Floats, terms: Floats) -> bool:
    """Whether some column needs the `terms`, by an F test given the past."""
    from scipy.special import fdtrc

    without, within = (
        (_left(now, given) ** 2).sum(axis=0) + 1e-9 for given in (before, np.hstack([before, terms]))
    )
    count, freedom = terms.shape[1], len(now) - before.shape[1] - terms.shape[1] - 1
    return bool(fdtrc(count, freedom, (without / within - 1).max() * freedom / count) * now.shape[1] < _LEVEL)


def _left(values: Floats, given: Floats) -> Floats:
    given = np.column_stack([np.ones(len(given)), given])
    return np.asarray(values - given @ np.linalg.lstsq(given, values)[0])


def _trends(now: Floats, before: Floats, times: NDArray[np.int64]) -> dict[str, Floats]:
    """The powers of time up to the last that some column needs, by an F test given the past."""
    from scipy.special import fdtrc

    scaled = 2 * times / times.max() - 1
    powers = scaled[:, None] ** np.arange(1, min(_MOST_POWERS, times.max() - 1) + 1)
    given = (np.hstack([before, powers[:, :k]]) for k in range(powers.shape[1] + 1))
    squares = np.array([(_left(now, terms) ** 2).sum(axis=0) for terms in given]) + 1e-9
    freedom = len(now) - before.shape[1] - powers.shape[1] - 1
    statistics = (-np.diff(squares, axis=0) / squares[-1] * freedom).max(axis=1)
    needed = np.flatnonzero(fdtrc(1, freedom, statistics) * statistics.size * now.shape[1] < _LEVEL)
    return {f"power_{k + 1}": powers[:, k] for k in range(needed.max(initial=-1) + 1)}


def _period(residuals: Floats, times: NDArray[np.int64]) -> float | None:
    """That of the highest peak of the columns' mean periodogram, if chance would not make it."""
    from scipy.special import gammaincc

    variances, axes = np.linalg.eigh(residuals.T @ residuals)
    kept = variances > 1e-9 * variances[-1]
    span, count = int(times.max()) + 1, int(kept.sum())
    sums = np.zeros((span, count))
    np.add.at(sums, times, residuals @ axes[:, kept] / np.sqrt(variances[kept]))
    power = (abs(np.fft.rfft(sums, _FINER * span, axis=0)) ** 2).sum(axis=1)
    first = _FINER * _REPEATS
    if not count or len(power) <= first:
        return None
    peak = first + int(power[first:].argmax())
    # White residuals have a mean power of 1 each. A missed lag raises it over a whole range, and is no cycle.
    around = power[max(peak - _FINER * _NEIGHBORS, 1) : peak + _FINER * _NEIGHBORS]
    level = max(np.median(around) / (count - 1 / 3), 1)
    # At a period of 2 there is no sine, and half the degrees of freedom.
    halved = 0.5 if peak > len(power) - _FINER else 1
    if gammaincc(halved * count, halved * power[peak] / level) * 2 * span > _LEVEL:
        return None
    period = _FINER * span / peak
    return float(round(period)) if abs(_FINER * span / round(period) - peak) <= _FINER / 4 else period
