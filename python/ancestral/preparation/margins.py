"""Normal scores for the columns that need them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..data.rows import Rows
from ..errors import listing
from ..runtime import Job, afford


@dataclass(frozen=True)
class Margins:
    """Column j of the data is column `sources[j]` of the `arrays`, side by side."""

    arrays: list[NDArray[np.floating[Any]]]
    sources: NDArray[np.int64]
    nearly_constant: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    skewness: NDArray[np.float64] | None = None
    notes: tuple[str, ...] = ()


def margins(rows: Rows, test: str | None, job: Job) -> Margins:
    """The columns as `test` wants them: untouched, all as normal scores (rank), or some of them (auto)."""
    n, p = rows.values.shape
    sources = np.arange(p, dtype=np.int64)
    if test not in ("auto", "rank"):
        return Margins([rows.values], sources)
    chosen = sources.copy() if test == "rank" else _far_from_normal(_core.moments.shapes(rows.values, job), n)
    if len(chosen) == 0:
        return Margins([rows.values], sources)
    afford(8.0 * n * len(chosen), "ranking the data", 'pass test="pearson"')
    scores = np.empty((len(chosen), n))
    present, commonest = _core.moments.normal_scores([rows.values], chosen, scores, job).T.astype(np.int64)
    sources[chosen] = p + np.arange(len(chosen))
    if test == "rank":
        return Margins(
            [rows.values, scores.T], sources, notes=("All columns were replaced by normal scores.",)
        )
    # Two such columns should share under five rows off their common values: too few for any test.
    others = present - commonest
    flat = (others > 0) & (others <= present / 10) & (others**2 < 5 * present)
    skewness = np.zeros(p)
    skewness[chosen] = np.nan_to_num(_core.moments.shapes(scores.T, job)[:, 0])
    names = [rows.names[j] for j in chosen[~flat].tolist()]
    notes = (f"Columns far from normal were replaced by normal scores: {listing(names)}.",) if names else ()
    return Margins([rows.values, scores.T], sources, chosen[flat], skewness, notes)


def _far_from_normal(shapes: NDArray[np.float64], n: int) -> NDArray[np.int64]:
    """Columns with skewness or heavy tails that both matter and are beyond chance.

    Alone a column must be extreme, so that Gaussian data are never touched. If many are suspect, the data
    are of another kind, and all of those count.
    """
    skewness, kurtosis = np.nan_to_num(shapes).T
    distance = np.maximum(
        abs(skewness) / max(3 * (6 / n) ** 0.5, 0.25), kurtosis / max(5 * (24 / n) ** 0.5, 0.5)
    )
    many = (distance > 1).sum() > 2 + len(distance) / 10
    return np.flatnonzero(distance > (0.7 if many else 2.2))
