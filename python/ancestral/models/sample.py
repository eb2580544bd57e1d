"""What a likelihood needs of the data."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from ..data.correlations import as_numeric, correlations_of
from ..errors import DataError, listing
from ..labels import Label, label_order
from ..runtime import Job

Floats: TypeAlias = NDArray[np.float64]
Positions: TypeAlias = NDArray[np.int64]
MOST_SWEEPS = _core.likelihood.MOST_SWEEPS

# With more columns than this, correlations are computed from the rows as the graph asks for them.
_MOST_TABULATED = 100
# Two samples are compared on each variable's correlations with this many others.
_COMPARED = 16


class Sample:
    """The correlations and scales of the variables `names`, which are the `columns` of `correlations`."""

    def __init__(
        self,
        names: tuple[Label, ...],
        correlations: _core.moments.Correlations,
        columns: Positions,
        notes: tuple[str, ...] = (),
        threads: int | None = None,
    ) -> None:
        self.names, self.notes, self.threads = names, notes, threads
        self._correlations, self._columns = correlations, columns
        rows = correlations.rows
        self.n: float = int(rows) if math.isfinite(rows) else rows
        self.deviations: Floats = correlations.deviations[columns] * math.sqrt(1 - 1 / rows)
        """Standard deviations with divisor n."""
        if not self.deviations.all():
            constant = listing(names[v] for v in np.flatnonzero(self.deviations == 0))
            raise DataError(f"a constant variable has no Gaussian likelihood; leave out {constant}")

    @classmethod
    def of(
        cls,
        data: Any,
        names: Sequence[Label] | None = None,
        *,
        missing: str | None = None,
        threads: int | None = None,
        all_pairs: bool = False,
    ) -> Sample:
        """The variables `names` of any numeric data; by default all. Say if `all_pairs` will be read."""
        source = as_numeric(data, missing=missing, columns=names)
        names = tuple(source.names if names is None else names)
        if not names:
            raise DataError("there are no variables to fit; give at least one")
        with Job(names, threads) as job:
            on_demand = len(names) > _MOST_TABULATED and not all_pairs
            correlations = correlations_of(source, names, job, on_demand=on_demand)
        return cls(names, correlations, np.arange(len(names)), getattr(source, "notes", ()), threads)

    def correlations(self, vertices: ArrayLike) -> Floats:
        """The correlation matrix of some variables, by position."""
        columns = self._columns[np.asarray(vertices, dtype=np.int64)]
        with Job(self.names, self.threads) as job:
            return self._correlations.table(columns, job)

    def subset(self, vertices: Sequence[int]) -> Sample:
        names = tuple(self.names[v] for v in vertices)
        return Sample(names, self._correlations, self._columns[list(vertices)], threads=self.threads)

    def estimates(
        self, graph: _core.calculus.NativeGraph, most_sweeps: int = MOST_SWEEPS, progress: bool | None = None
    ) -> _core.likelihood.Estimates:
        """Fit an ancestral graph on these variables to their correlations."""
        with Job(self.names, self.threads, progress) as job:
            return _core.likelihood.fit(graph, self._correlations, self._columns, most_sweeps, job)

    @cached_property
    def saturated(self) -> float:
        """The log determinant of the correlations; NaN if they are singular."""
        with Job(self.names, self.threads) as job:
            found = _core.likelihood.saturated_objective(self._correlations, self._columns, job)
        return math.nan if found is None else found

    @property
    def singularity(self) -> str:
        """Why there is no saturated model."""
        if self.n <= len(self.names):
            return f"the saturated model of {len(self.names):,} variables needs more than {self.n:,} rows"
        return "the saturated model has no estimate, because some variables are linearly dependent"

    def require_saturated(self, work: str) -> None:
        if math.isnan(self.saturated):
            raise DataError(
                f"{work} compares with the saturated model, but {self.singularity}; use recover()"
            )

    def matches(self, other: Sample) -> bool:
        """Whether both have the same size, variables and moments, in any order."""
        alike = self.n == other.n and {*self.names} == {*other.names}
        return alike and np.allclose(self._fingerprint, other._fingerprint, rtol=0, atol=1e-7)

    @cached_property
    def _fingerprint(self) -> Floats:
        order = np.array(label_order(self.names))
        columns = self._columns[order]
        shifts = range(1, min(len(order), _COMPARED + 1))
        pairs = [self._correlations.pairs(columns, np.roll(columns, shift)) for shift in shifts]
        return np.concatenate([np.log(self.deviations[order]), *pairs])

    def __getstate__(self) -> dict[str, Any]:
        """A pickle keeps what a finished fit reads, and not the data."""
        derived = {"saturated": self.saturated, "_fingerprint": self._fingerprint}
        return {name: value for name, value in vars(self).items() if name != "_correlations"} | derived
