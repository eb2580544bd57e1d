"""The data part of the way through their preparation."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._core import moments
from ..data.table import Table
from ..errors import listing
from ..runtime import Job, afford
from .missing import Estimate, Maximization
from .row_maps import Keep, Regress, RowMap
from .survey import Floats, Indices, Mask, Survey

_NONE = np.empty(0, np.int64)
# What each cached property is computed from.
_SOURCES = {
    "survey": {"values"},
    "has_missing": {"values"},
    "correlations": {"values", "spent", "worth"},
    "is_used": {"values", "aside", "copies"},
    "_on_levels": {"values", "aside", "copies"},
    "_unfinished": {"values"},
}


@dataclass(frozen=True, eq=False)
class Worksheet:
    """Values and the record of what was done to them. A stage returns a changed copy.

    Attributes
    ----------
    values, original
        A column for each variable, then the further indicators of the nominal ones; as they are now, and in
        their own units for all the rows of the table.
    owners, order
        The variable of each column; and the columns in the order of their labels, as the core sees them.
    units
        What one unit of each column is in the variable's own units.
    shapes
        The size of each column's skewness as it was given, by which columns are picked to be looked at.
    source_rows, observations
        For each row, the row of the table that it stands for; and how many of those are used.
    maps
        What was done to the rows, in order.
    spent, worth
        The degrees of freedom used, and what each of the others counts for.
    groups
        A code for each row of the table, shared by the rows of a declared group.
    is_ordinal
        Which columns have ordered levels.
    amounts, sizes
        The columns that are counts or parts of a whole, and the depth of each row of the table.
    margins
        The values after the stages on columns, and before those on rows.
    noise_gain
        What the maps have multiplied the variance of noise by.
    persistence
        The autocorrelation that the residuals have in common and the filter has left.
    other_level
        What the chosen level of the groups leaves out, in the columns' own units: the groups' means, or the
        rows' departures from them.
    lost
        The columns' slopes, in their own units, on sums of themselves that were regressed out.
    scores, loadings, factors
        The components that were removed or shrunk, the columns' correlations with them, and how many of the
        first are common factors.
    treatments, aside, copies
        What was done to which columns; why others are left out; and each column's duplicates, with the sign
        of their correlation.
    """

    table: Table
    threads: int | None
    values: Any
    original: Any
    margins: Any
    owners: Indices
    order: Indices
    units: Floats
    shapes: Floats
    is_ordinal: Mask
    source_rows: Indices
    observations: int
    scores: Floats
    loadings: Floats
    lost: Floats
    factors: int = 0
    maps: tuple[RowMap, ...] = ()
    spent: float = 0.0
    worth: float = 1.0
    groups: Indices | None = None
    amounts: Indices = field(default_factory=lambda: _NONE)
    sizes: Floats | None = None
    noise_gain: float = 1.0
    persistence: float = 0.0
    other_level: Floats | None = None
    treatments: tuple[tuple[str, Indices], ...] = ()
    aside: tuple[tuple[str, Indices], ...] = ()
    copies: dict[int, list[tuple[int, float]]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def changed(self, note: str | None = None, **fields: Any) -> Self:
        if note:
            fields.setdefault("notes", (*self.notes, note))
        sheet = replace(self, **fields)
        still_true = (name for name in _SOURCES.keys() & vars(self) if _SOURCES[name].isdisjoint(fields))
        vars(sheet).update({name: vars(self)[name] for name in still_true})
        return sheet

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _SOURCES}

    @property
    def n(self) -> int:
        return int(self.values.shape[0])

    @property
    def rows(self) -> float:
        """The effective sample size, before each pair's own is estimated."""
        return (self.n - self.spent) * self.worth

    @cached_property
    def survey(self) -> Survey:
        return Survey.of(self.values, self.threads)

    @cached_property
    def has_missing(self) -> bool:
        return bool((self.survey.present < self.n).any())

    @cached_property
    def is_used(self) -> Mask:
        """The columns that vary and were not set aside."""
        used = self.survey.deviation > 0
        for _, columns in self.aside:
            used[columns] = False
        used[[j for copies in self.copies.values() for j, _ in copies]] = False
        return used

    @property
    def is_nominal(self) -> Mask:
        """The indicators of levels."""
        nominal = self.table.nominal
        return np.isin(self.owners, nominal) if nominal else np.zeros(len(self.owners), bool)

    @property
    def is_numeric(self) -> Mask:
        return self.is_used & ~self.is_nominal

    @cached_property
    def correlations(self) -> moments.Correlations:
        """Pearson's, of all columns in `order`, with each missing value at its column's mean."""
        return self.correlate(on_demand=False)

    def correlate(self, *, on_demand: bool) -> moments.Correlations:
        values = self.values
        if self.has_missing:
            values = np.where(np.isnan(values), self.survey.mean, values)
        return moments.Correlations.from_columns([values], self.order, on_demand, self.rows, self.job())

    def correlations_among(self, wanted: Mask) -> moments.Correlations:
        """The `correlations` of just some columns, still in `order`."""
        if wanted.all():
            return self.correlations
        return self.correlations.select(np.flatnonzero(wanted[self.order]), self.job())

    def estimated(self, columns: Indices, steps: int | None = None) -> Estimate:
        """Of some standardized columns, by EM. After only a few `steps`, the next call goes on from there."""
        key = columns.tobytes()
        em = self._unfinished.get(key) or Maximization(self.standardized(columns))
        self._unfinished.clear()
        if steps is None:
            return em.estimate(self.job())
        return self._unfinished.setdefault(key, em).estimate(self.job(), steps)

    @cached_property
    def _unfinished(self) -> dict[bytes, Maximization]:
        return {}

    def sample(self, most: int, among: Mask | None = None) -> Indices:
        """At most so many numeric columns, chosen without regard to their labels, order, scale or sign."""
        columns = np.flatnonzero(self.is_numeric if among is None else among)
        if len(columns) <= most:
            return columns
        by_shape = columns[np.argsort(self.shapes[columns], kind="stable")]
        return np.sort(by_shape[(np.arange(most) * 2 + 1) * len(columns) // (2 * most)])

    def narrow(self, columns: Indices) -> Self:
        """Some columns in use and the nominal ones, to be looked at. The records of columns do not follow."""
        columns = np.union1d(columns, np.flatnonzero(self.is_nominal & self.is_used))
        if len(columns) == len(self.owners):
            return self
        taken = {
            name: getattr(self, name)[columns] for name in ("owners", "units", "shapes", "is_ordinal", "lost")
        }
        values, order = self.values[:, columns], np.arange(len(columns))
        return self.changed(values=values, order=order, amounts=_NONE, aside=(), copies={}, **taken)

    def head(self, cells: int) -> Self:
        """Its first rows, up to so many cells, to be looked at."""
        count = max(cells // len(self.owners), 4 * len(self.owners))
        if self.n <= count:
            return self
        first = {"values": self.values[:count], "source_rows": self.source_rows[:count], "maps": ()}
        return self.changed(spent=self.spent * count / self.n, other_level=None, **first)

    def job(self) -> Job:
        return Job((), self.threads)

    def standardized(self, columns: Indices | slice = slice(None)) -> Floats:
        """A copy of some columns with mean 0 and variance 1, or all 0 if they are constant."""
        deviation, remedy = self.survey.deviation[columns], 'pass test="pearson", rows="independent"'
        afford(16.0 * self.n * len(deviation), "a prepared copy of the data", remedy)
        if isinstance(columns, slice) or not self.values.flags.c_contiguous:
            values: Floats = self.values[:, columns] - self.survey.mean[columns]
        else:
            # Indexing would transpose the rows, which takes four times as long.
            values = self.values.take(columns, axis=1).astype(np.float64, copy=False)
            values -= self.survey.mean[columns]
        values *= 1 / np.where(deviation > 0, deviation, np.inf)
        return values

    def filled(self, columns: Indices | slice = slice(None)) -> Floats:
        """As `standardized`, with 0 for the missing values."""
        values = self.standardized(columns)
        if self.has_missing:
            values[np.isnan(values)] = 0
        return values

    def mapped(self, row_map: RowMap, note: str | None = None, **fields: Any) -> Self:
        """With one more thing done to the rows."""
        if isinstance(row_map, Keep):
            values, units = row_map(self.values), self.units
        else:
            values, units = row_map(self.standardized()), self.units * self.survey.deviation
        moved = {"maps": (*self.maps, row_map), "source_rows": row_map.sources(self.source_rows)}
        return self.changed(
            note, values=values, units=units, **(moved | {"spent": self.spent + row_map.spent} | fields)
        )

    def treated(self, treatment: str, columns: Indices, note: str | None, **fields: Any) -> Self:
        """With a record of something done to some columns."""
        return self.changed(note, treatments=(*self.treatments, (treatment, columns)), **fields)

    def without(self, reason: str, columns: ArrayLike) -> Self:
        """With some columns set aside. The reason names their kind, as "Constant columns" does."""
        if not np.size(columns):
            return self
        return self.changed(aside=(*self.aside, (reason, np.asarray(columns, dtype=np.int64))))

    def within_levels(self) -> Self:
        """Adjusted for the nominal columns, which are left out."""
        if not (nominal := self.is_nominal & self.is_used).any():
            return self
        return self.mapped(self._on_levels).without("Nominal columns", np.flatnonzero(nominal))

    @cached_property
    def _on_levels(self) -> Regress:
        return Regress.on(self.filled(np.flatnonzero(self.is_nominal & self.is_used)))

    def listed(self, columns: Iterable[int]) -> str:
        """The labels of some columns, for a message."""
        return listing(dict.fromkeys(self.table.names[self.owners[j]] for j in columns))
