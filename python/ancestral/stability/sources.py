"""What the resamples of a method are drawn from: prepared data, a covariance, or the rows as given."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeAlias

import numpy as np

from ..data.arrays import as_array
from ..data.covariance import Covariance
from ..data.covariates import aligned, covariate_labels
from ..data.frames import as_frame
from ..errors import DataError
from ..graphs.oracle import Oracle
from ..models.regimes import POOLED, split_regimes
from ..models.subsamples import CovarianceSubsamples, PreparedSubsamples, prepared_subsamples, some_rows
from ..networks.levelwise import skeleton
from ..preparation.intake import codes_of_groups
from ..preparation.options import AS_PCALG, AUTOMATIC, Options
from ..preparation.prepare import enter
from ..preparation.prepared import Prepared
from ..runtime import Job

_SHARED = [field.name for field in fields(Options)]


class RowSubsamples:
    """Draws rows as they were given, with what describes them, for a method of the user's own."""

    def __init__(self, method: Callable[..., Any], data: Any, options: dict[str, Any]) -> None:
        import pandas as pd

        from ..data.series import LaggedFrame

        self._rows: Any = as_array(data) if (frame := as_frame(data)) is None else frame
        self.n, self._options, self._sides = len(self._rows), dict(options), {}
        # The method prepares them itself, so all that is known here is their names and number.
        self.data = Prepared(self._rows, Options(test=method))
        self._groups = None
        if isinstance(frame, LaggedFrame) and (people := [*{*frame.lags.groups[:1]} & {*frame.columns}]):
            self._groups = codes_of_groups(frame[people].reset_index(drop=True))
        for option in "covariates", "groups", "depth", "regimes":
            if (given := options.get(option)) is None:
                continue
            if (labels := covariate_labels(given, self.data.names, self.n)) is None:
                self._sides[option] = aligned(given, self.n, None if frame is None else frame.index, option)
            if option == "groups":
                keys = pd.DataFrame(self._rows)[labels] if labels else self._sides[option]
                # In a lagged table the first tells the person, and the others only part that person's series.
                self._groups = codes_of_groups(keys.iloc[:, :1] if isinstance(frame, LaggedFrame) else keys)
        parameters = inspect.signature(method).parameters
        if "groups" not in parameters and all(p.kind != p.VAR_KEYWORD for p in parameters.values()):
            self._options.pop("groups", None)
            self._sides.pop("groups", None)

    def draw(self, size: int, random: np.random.Generator) -> tuple[Any, dict[str, Any]]:
        """The data and the options for one call of the method."""
        rows = some_rows(self.n, self._groups, size, random)
        sides = {option: side.take(rows).reset_index(drop=True) for option, side in self._sides.items()}
        return self._rows.take(rows, axis=0), self._options | sides


Subsamples: TypeAlias = PreparedSubsamples | RowSubsamples | CovarianceSubsamples


def is_learner(method: Callable[..., Any]) -> bool:
    """Whether it is one of the library's own."""
    return getattr(method, "__module__", "").startswith("ancestral.")


def subsamples_of(method: Callable[..., Any], data: Any, options: dict[str, Any]) -> Subsamples:
    """The way to draw from these data. For the library's own learners they are prepared once, as a whole."""
    if not (is_learner(method) or isinstance(data, Prepared | Covariance | Oracle)):
        return RowSubsamples(method, data, options)
    shared = Options(**{name: options[name] for name in _SHARED if name in options})
    options = dict(options)
    data, regimes = split_regimes(data, options.pop("regimes", None), options.pop("targets", None))
    defaults = AS_PCALG if method is skeleton else AUTOMATIC if regimes is None else POOLED
    whole = enter(data, shared, Job((), options.get("threads")), defaults)
    if math.isinf(whole.n):
        raise DataError("an oracle or an exact matrix has no sampling error; bootstrap takes a sample")
    if isinstance(data, Covariance):
        return CovarianceSubsamples(data, options, whole)
    return prepared_subsamples(whole, {name: options[name] for name in options.keys() - _SHARED}, regimes)
