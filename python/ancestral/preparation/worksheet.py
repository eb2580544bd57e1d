"""The data part of the way through their preparation."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core import moments
from ..data.table import Table
from ..errors import listing
from ..labels import label_order
from ..runtime import Job, afford
from .row_maps import Keep, Regress, RowMap

if TYPE_CHECKING:
    from .gaps import Estimate
    from .probes import Probes

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]

# `Survey.levels` stops counting here.
MANY_LEVELS = 13
# The rows are judged by at most this many columns, if a glance at fewer gives cause.
_NARROW = 768
GLANCE = 64
# What each cached property of a worksheet is computed from.
_COLUMNS = {"values", "aside", "copies", "is_ordinal"}
_DERIVED = {
    "survey": {"values"},
    "has_gaps": {"values"},
    "estimates": {"values"},
    "correlations": {"values", "spent", "worth"},
    "is_used": _COLUMNS,
    "is_numeric": _COLUMNS,
    "_narrow": {*_COLUMNS, "spent", "worth", "groups", "sizes", "log_deviations", "treatments"},
    "glance": _COLUMNS,
    "probes": _COLUMNS,
}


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

    @property
    def is_mostly_zero(self) -> Mask:
        """For logs of counts, also once they are adjusted: only those that are mostly 0 are skewed."""
        return (self.skewness > 1) & (self.deviation > 0)

    @staticmethod
    def of(values: NDArray[Any], threads: int | None) -> Survey:
        return Survey(*moments.survey(values, Job((), threads)).T)


class Worksheet:
    """Values and the record of what was done to them. A step returns a changed copy.

    Attributes
    ----------
    values
        A column for each variable, then the further indicators of the nominal ones.
    original
        The same columns in their own units, for all the rows of the table.
    owners
        The variable that each column belongs to.
    is_nominal, is_ordinal
        Which columns are indicators of levels, and which are scores of ordered levels.
    is_cut, level_values
        The ordinal columns and those with a floor or ceiling; and the values when they had just been scored.
    shapes
        The size of each column's skewness as it was given, by which columns are picked to be looked at.
    units
        What one unit of each column is in the variable's own units.
    maps
        What was done to the rows, in order.
    first_found_factor
        The place among them from which factors were looked for, if they were.
    source_rows
        For each row, the row of the table that it stands for.
    groups
        A code for each row of the table, shared by rows that are dependent.
    spent, worth, noise_gain
        Degrees of freedom used up; what one of the others is worth in independent rows; and by how much
        the maps multiply the variance of noise.
    log_deviations, sizes
        For counts and shares, the deviation of each column's logs and the depth of each row of the table.
    treatments, aside
        What was done to which columns, and why others are left out.
    copies
        For a column with duplicates, those, each with the sign of its correlation.
    scores, loadings
        The common factors that were removed, and the columns' correlations with them.
    trimmed
        The rows' scores in the few largest components that were trimmed.
    """

    def __init__(self, table: Table, values: Any, owners: Indices, job: Job) -> None:
        self.table, self.owners, self.threads = table, owners, job.threads or None
        self.values = self.original = values
        self.is_nominal: Mask = np.zeros(len(owners), bool)
        if table.nominal:
            self.is_nominal = np.isin(owners, table.nominal)
        self.is_ordinal: Mask = np.zeros(len(owners), bool)
        self.is_cut: Mask = self.is_ordinal
        self.units: Floats = np.ones(len(owners))
        self.maps: tuple[RowMap, ...] = ()
        self.first_found_factor: int | None = None
        self.source_rows: Indices = np.arange(values.shape[0])
        self.observations: int = values.shape[0]
        self.groups: Indices | None = None
        self.spent, self.worth, self.noise_gain = 0.0, 1.0, 1.0
        self.log_deviations: Floats | None = None
        self.sizes: Floats | None = None
        self.level_values: Floats | None = None
        self.treatments: tuple[tuple[str, Indices], ...] = ()
        self.aside: tuple[tuple[str, Indices], ...] = ()
        self.copies: dict[int, list[tuple[int, float]]] = {}
        self.notes: tuple[str, ...] = ()
        self.scores: Floats = np.empty((values.shape[0], 0))
        self.trimmed = self.scores
        self.loadings: Floats = np.empty((len(owners), 0))
        self.shapes: Floats = abs(self.survey.skewness)
        order = np.array(label_order(table.names), dtype=np.int64)
        # The core sees the columns in the order of their labels, so no result depends on the table's order.
        self.order: Indices = order
        if len(owners) > len(order):
            self.order = np.argsort(np.argsort(order)[owners], kind="stable")

    def changed(self, note: str | None = None, **fields: Any) -> Self:
        sheet = copy.copy(self)
        vars(sheet).update(fields)
        for name, sources in _DERIVED.items():
            if name not in fields and not sources.isdisjoint(fields):
                vars(sheet).pop(name, None)
        if note:
            sheet.notes = (*sheet.notes, note)
        return sheet

    def __copy__(self) -> Self:
        sheet = type(self).__new__(type(self))
        vars(sheet).update(vars(self))
        return sheet

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _DERIVED}

    @property
    def n(self) -> int:
        return int(self.values.shape[0])

    @property
    def rows(self) -> float:
        """What the rows are worth in independent observations."""
        return (self.n - self.spent) * self.worth

    @cached_property
    def survey(self) -> Survey:
        return Survey.of(self.values, self.threads)

    @cached_property
    def has_gaps(self) -> bool:
        return bool((self.survey.present < self.n).any())

    @cached_property
    def estimates(self) -> dict[bytes, Estimate]:
        """How far the EM algorithm has come, for each list of columns that it was run on."""
        return {}

    @cached_property
    def is_used(self) -> Mask:
        """The columns that vary and were not set aside."""
        used = self.survey.deviation > 0
        for _, columns in self.aside:
            used[columns] = False
        used[[j for copies in self.copies.values() for j, _ in copies]] = False
        return used

    @cached_property
    def is_numeric(self) -> Mask:
        return self.is_used & ~self.is_nominal

    @property
    def is_sparse(self) -> Mask:
        """The counts that are mostly 0, which tell little each."""
        return self.is_numeric & self.survey.is_mostly_zero & (self.log_deviations is not None)

    @cached_property
    def correlations(self) -> moments.Correlations:
        """Pearson's, of all columns in `order`, with each gap at its column's mean."""
        return self.correlate(on_demand=False)

    def correlate(self, *, on_demand: bool) -> moments.Correlations:
        values = (
            np.where(np.isnan(self.values), self.survey.mean, self.values) if self.has_gaps else self.values
        )
        return moments.Correlations.from_columns([values], self.order, on_demand, self.rows, self.job())

    def correlations_among(self, wanted: Mask) -> moments.Correlations:
        """The `correlations` of just some columns, still in `order`."""
        if wanted.all():
            return self.correlations
        return self.correlations.select(np.flatnonzero(wanted[self.order]), self.job())

    @cached_property
    def glance(self) -> Floats:
        """A few numeric columns, `filled`: enough to pass clean rows quickly."""
        columns = spread_evenly(np.flatnonzero(self.is_numeric), self, GLANCE)
        return self.filled(slice(None) if len(columns) == len(self.owners) else columns)

    @property
    def narrow(self) -> Worksheet:
        """Enough of the columns to judge the rows by: what makes rows dependent shows in any large part."""
        return self if len(self.owners) <= _NARROW else self._narrow

    @cached_property
    def _narrow(self) -> Worksheet:
        some = spread_evenly(np.flatnonzero(self.is_numeric), self, _NARROW)
        return self.part(np.append(some, np.flatnonzero(self.is_nominal & self.is_used)))

    def part(self, columns: Indices) -> Self:
        """Some columns that are in use, to be looked at. The records of columns no longer apply to it."""
        fields = {
            name: getattr(self, name)[columns]
            for name in ("owners", "is_nominal", "is_ordinal", "units", "shapes")
        }
        survey = Survey(*(figure[columns] for figure in self.survey))
        return self.changed(values=self.values[:, columns], survey=survey, aside=(), copies={}, **fields)

    @cached_property
    def probes(self) -> Probes:
        """What the numeric columns show of the rows."""
        from .probes import Probes

        # A copy does not refer back to this worksheet, so both are freed as soon as it is.
        return Probes(self.narrow.changed())

    def job(self) -> Job:
        return Job((), self.threads)

    def standardized(self, columns: Indices | slice = slice(None)) -> Floats:
        """A copy of some columns with mean 0 and variance 1, or all 0 if they are constant. Gaps stay."""
        deviation = self.survey.deviation[columns]
        afford(
            16.0 * self.n * len(deviation),
            "a prepared copy of the data",
            'pass test="pearson", rows="independent"',
        )
        if isinstance(columns, slice) or not self.values.flags.c_contiguous:
            values: Floats = self.values[:, columns] - self.survey.mean[columns]
        else:
            # Indexing would transpose the rows, which takes four times as long.
            values = self.values.take(columns, axis=1).astype(np.float64, copy=False)
            values -= self.survey.mean[columns]
        values *= 1 / np.where(deviation > 0, deviation, np.inf)
        return values

    def filled(self, columns: Indices | slice = slice(None)) -> Floats:
        """As `standardized`, with 0 in the gaps."""
        values = self.standardized(columns)
        if self.has_gaps:
            values[np.isnan(values)] = 0
        return values

    def mapped(self, row_map: RowMap, note: str | None = None, **fields: Any) -> Self:
        """With one more thing done to the rows."""
        if isinstance(row_map, Keep):
            values, units = row_map(self.values), self.units
        else:
            values, units = row_map(self.standardized()), self.units * self.survey.deviation
        return self.changed(
            note,
            values=values,
            units=units,
            maps=(*self.maps, row_map),
            source_rows=row_map.sources(self.source_rows),
            **({"spent": self.spent + row_map.spent} | fields),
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
        regression = Regress.on(self.filled(np.flatnonzero(nominal)))
        sheet = self.mapped(regression)
        return sheet.without("Nominal columns", np.flatnonzero(nominal))

    def listed(self, columns: Iterable[int]) -> str:
        """The labels of some columns, for a message."""
        return listing(dict.fromkeys(self.table.names[self.owners[j]] for j in columns))


def spread_evenly(columns: Indices, sheet: Worksheet, most: int) -> Indices:
    """At most so many of the columns, chosen without regard to their labels, order, scale or sign."""
    if len(columns) <= most:
        return columns
    by_shape = columns[np.argsort(sheet.shapes[columns], kind="stable")]
    return np.sort(by_shape[(np.arange(most) * 2 + 1) * len(columns) // (2 * most)])
