"""Any numeric data as the core's correlations."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from ..labels import Label
from ..runtime import Job
from .covariance import Covariance
from .names import positions
from .rows import Rows, as_rows, check_missing


def as_numeric(
    data: Any, *, missing: str | None = None, columns: Sequence[Label] | None = None
) -> Rows | Covariance:
    """A `Covariance` as it is, and anything else as checked rows, of just `columns` if they are given."""
    if isinstance(data, Covariance):
        check_missing(missing, ("drop",))
        return data
    return as_rows(data, missing=missing, columns=columns)


def correlations_of(
    source: Rows | Covariance, columns: Sequence[Label], job: Job, *, on_demand: bool = False
) -> "_core.moments.Correlations":
    """The correlations among `columns`, in that order.

    With `on_demand`, rows never become a p x p matrix, so time and memory are linear in p.
    """
    chosen = np.array(positions(source.names, columns), dtype=np.int64)
    if isinstance(source, Covariance):
        return _core.moments.Correlations.from_covariance(source.matrix, chosen, source.n, job)
    return _core.moments.Correlations.from_columns([source.values], chosen, on_demand, job)
