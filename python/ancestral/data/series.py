"""A frame that says which of its columns hold the past of others."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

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

    def with_other_times(self, columns: Sequence[Label], names: Collection[Label]) -> tuple[Label, ...]:
        """The `columns`, and then the same variables at their other times, where those are among `names`."""
        variables = {self.earlier.get(label, (label,))[0] for label in columns}
        others = (name for name in names if self.earlier.get(name, (name,))[0] in variables)
        return (*dict.fromkeys([*columns, *others]),)

    def with_pasts(self, declared: Any, names: Collection[Label]) -> Any:
        """What is declared by column holds for a column's lags too, as far as they are among `names`."""
        if not isinstance(declared, Mapping):
            return declared
        pasts = {past: now for past, (now, _) in self.earlier.items() if now in declared and past in names}
        return {**{past: declared[now] for past, now in pasts.items()}, **declared}


class LaggedFrame(pd.DataFrame):
    """A frame with its `lags`. Copies and selections keep them; ``pandas.DataFrame(frame)`` drops them."""

    _metadata = ["lags"]  # noqa: RUF012
    lags = Lags({})

    @property
    def _constructor(self) -> type[LaggedFrame]:
        return LaggedFrame
