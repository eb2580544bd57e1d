"""What a likelihood needs of the data."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from ..data.names import positions
from ..errors import DataError, listing
from ..graphs.graph import Graph
from ..graphs.origin import preparation_of
from ..labels import Label, label_order
from ..preparation.options import LINEAR, Options, SharedOptions
from ..preparation.prepare import enter, prepare_for, refuse_oracle
from ..preparation.prepared import Prepared
from ..runtime import Job

Floats: TypeAlias = NDArray[np.float64]
Positions: TypeAlias = NDArray[np.int64]
MOST_SWEEPS = _core.likelihood.MOST_SWEEPS

# Two samples are compared on each variable's correlations with this many others.
_COMPARED = 16


class Sample:
    """The correlations and scales of the variables `names`, which are the `vertices` of prepared `data`."""

    def __init__(
        self, data: Prepared, vertices: Positions, notes: tuple[str, ...] = (), threads: int | None = None
    ) -> None:
        correlations, labels = data.correlations, data.variables.labels
        assert correlations is not None
        self.data, self.notes, self.threads = data, notes, threads
        self.names = tuple(labels[v] for v in vertices.tolist())
        self._correlations, self._columns = correlations, vertices
        rows = correlations.rows
        self.n: float = round(rows) if math.isfinite(rows) else rows
        deviations = correlations.deviations * data.vertices.units
        self.deviations: Floats = deviations[vertices] * math.sqrt(1 - 1 / rows)
        """Standard deviations with divisor n."""

    @classmethod
    def of(cls, data: Prepared, names: Sequence[Label], threads: int | None = None) -> Sample:
        """Some variables of prepared data, each of which must be a numeric vertex."""
        numeric = data.numeric
        vertices = dict(zip(numeric.variables.labels, itertools.count()))
        if absent := [label for label in names if label not in vertices]:
            positions(data.names, absent)
            if nominal := [label for label in absent if label in data.nominal]:
                raise DataError(
                    f"a nominal variable has no Gaussian likelihood; leave {listing(nominal)} out of the "
                    "graph, "
                    "and adjust for it with covariates="
                )
            raise DataError(
                f"a constant or redundant variable has no Gaussian likelihood; leave out {listing(absent)}"
            )
        return cls(
            numeric, np.array([vertices[label] for label in names], np.int64), data.vertices.notes, threads
        )

    @classmethod
    def of_all(cls, data: Any, threads: int | None = None, **shared: Unpack[SharedOptions]) -> Sample:
        """All the variables of any data, taken as they are unless the options say otherwise."""
        refuse_oracle(data)
        prepared = enter(data, Options(**shared), Job((), threads), LINEAR, for_model=True)
        return cls.of(prepared, _some(prepared.names), threads)

    @classmethod
    def for_graph(
        cls,
        graph: Graph,
        modelled: Graph,
        data: Any,
        threads: int | None = None,
        **shared: Unpack[SharedOptions],
    ) -> tuple[Graph, Sample]:
        """`modelled` is `graph` or its MAG. It is returned without the columns that a learner set aside."""
        prepared = prepare_for(graph, data, threads=threads, **shared)
        kept = {*prepared.numeric.variables.labels}
        if preparation_of(graph)[0] is None or kept >= {*modelled.nodes}:
            return modelled, cls.of(prepared, _some(modelled.nodes), threads)
        positions(prepared.names, modelled.nodes)
        sample = cls.of(prepared, [label for label in modelled.nodes if label in kept], threads)
        sample.notes += (
            "The fit is of the distinct, varying, numeric columns, given any nominal ones; it leaves out "
            f"{listing(label for label in modelled.nodes if label not in kept)}.",
        )
        return modelled.subgraph(sample.names), sample

    def correlations(self, vertices: ArrayLike) -> Floats:
        """The correlation matrix of some variables, by position."""
        columns = self._columns[np.asarray(vertices, dtype=np.int64)]
        with Job(self.names, self.threads) as job:
            return self._correlations.table(columns, job)

    def subset(self, vertices: Sequence[int]) -> Sample:
        return Sample(self.data, self._columns[list(vertices)], threads=self.threads)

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
        return {
            name: value for name, value in vars(self).items() if name not in ("_correlations", "data")
        } | derived


def _some(names: Sequence[Label]) -> Sequence[Label]:
    if not names:
        raise DataError("there are no variables to fit; give at least one")
    return names
