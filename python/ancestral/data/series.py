"""A frame that says which of its columns hold the past of others."""

from __future__ import annotations

from typing import NamedTuple

import pandas as pd

from ..labels import Label


class Lags(NamedTuple):
    """What `lagged` hands to the learners, by the labels of columns.

    Attributes
    ----------
    earlier
        For each column that holds another's past, that column and the lag.
    groups
        The first tells whose rows they are. With the others it tells the series.
    covariates
        To be adjusted for: those that were named, with their lags, and trends and cycles in time.
    """

    earlier: dict[Label, tuple[Label, int]]
    groups: tuple[Label, ...] = ()
    covariates: tuple[Label, ...] = ()


class LaggedFrame(pd.DataFrame):
    """A frame with its `lags`. Copies and selections keep them; ``pandas.DataFrame(frame)`` drops them."""

    _metadata = ["lags"]  # noqa: RUF012
    lags = Lags({})

    @property
    def _constructor(self) -> type[LaggedFrame]:
        return LaggedFrame
