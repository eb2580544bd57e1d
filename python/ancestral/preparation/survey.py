"""One pass over each column, for all that the stages need to know of it."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._core import moments
from ..runtime import Job

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]

# `Survey.levels` stops counting here.
MANY_LEVELS = 13


class Survey(NamedTuple):
    """Figures for each column, over its values that are present. `Summary` in the core defines them."""

    present: Floats
    mean: Floats
    deviation: Floats
    skewness: Floats
    kurtosis: Floats
    least: Floats
    greatest: Floats
    at_least: Floats
    is_whole: Floats
    levels: Floats
    autocorrelation: Floats

    @staticmethod
    def of(values: NDArray[Any], threads: int | None) -> Survey:
        return Survey(*moments.survey(values, Job((), threads)).T)
