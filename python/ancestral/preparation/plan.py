"""The stages, in the order in which they are taken."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from ..runtime import afford
from . import tuning
from .codes import MissingCodes
from .covariates import adjusted
from .depth import Depth
from .duplicates import merged
from .intake import check_rows, usable_rows
from .likeness import discounted
from .margins import Margins, ordered_levels
from .options import Options
from .panel import check_occasions
from .relations import Relations
from .residuals import looks_gaussian
from .serial import Autoregression
from .spectral import factors_shrunk, trimmed
from .weights import weighted
from .worksheet import Worksheet

# The most copies of the data that the stages hold at a time.
_COPIES = 6


class Stage(Protocol):
    def transform(self, sheet: Worksheet) -> Worksheet: ...


@dataclass(frozen=True, eq=False)
class Plan:
    """What was fitted to the columns, which holds for other rows of them too.

    Regressions, weights and components belong to the rows at hand, and are estimated for each set of rows.
    """

    options: Options
    cells: tuple[Stage, ...]
    columns: tuple[Stage, ...]
    autoregression: Autoregression

    def transform(self, sheet: Worksheet) -> Worksheet:
        for stage in self.cells:
            sheet = stage.transform(sheet)
        sheet = _with_types(sheet, self.options)
        for stage in self.columns:
            sheet = stage.transform(sheet)
        sheet, _ = _rows_treated(sheet, self.options, self.autoregression, merges=True)
        return _components_shrunk(sheet, self.options)


def fit_plan(sheet: Worksheet, options: Options, *, for_model: bool) -> tuple[Plan, Worksheet]:
    """The plan, and its result. A model of a given graph keeps duplicate columns apart."""
    cells: list[Stage] = []
    columns: list[Stage] = []

    def take(stage: Stage | None, stages: list[Stage]) -> None:
        nonlocal sheet
        if stage is not None:
            stages.append(stage)
            sheet = stage.transform(sheet)

    is_declared = sheet.table.depth is not None or "amount" in sheet.table.types.values()
    if options.test == "auto" or is_declared:
        take(Depth.fit(sheet), cells)
    if options.test in ("auto", "rank", "linear"):
        take(MissingCodes.fit(sheet), cells)
    sheet = _with_types(sheet, options)
    if not for_model:
        check_rows(sheet.n, sheet.rows)
    if options.rows == "auto" and not looks_gaussian(sheet):
        afford(
            _COPIES * 8.0 * sheet.values.size, "preparing the data", 'pass test="pearson", rows="independent"'
        )
    if options.test == "auto":
        if not for_model:
            take(Relations.fit(sheet), columns)
        take(Margins.fit(sheet, options), columns)
    elif options.test == "rank":
        take(Margins((~sheet.is_nominal).astype(float), options.rows == "auto"), columns)
    sheet, autoregression = _rows_treated(sheet, options, None, merges=not for_model)
    sheet = _components_shrunk(sheet, options)
    if not for_model:
        check_rows(sheet.n, sheet.rows)
    return Plan(options, (*cells,), (*columns,), autoregression), sheet


def _with_types(sheet: Worksheet, options: Options) -> Worksheet:
    sheet = usable_rows(sheet, options.missing)
    return sheet.changed(is_ordinal=ordered_levels(sheet)) if options.test == "auto" else sheet


def _rows_treated(
    sheet: Worksheet, options: Options, autoregression: Autoregression | None, *, merges: bool
) -> tuple[Worksheet, Autoregression]:
    """Groups and covariates, then the filter, which is fitted unless it is given, and the weights."""
    if options.missing == "testwise" and sheet.has_missing:
        # Each test has its own rows, and is given the covariates itself.
        options.refuse('missing="testwise"', "groups", "factors")
        return merged(sheet) if merges else sheet, Autoregression()
    if options.level != "between":
        check_occasions(sheet)
    is_ordered = options.rows != "independent"
    sheet = adjusted(sheet.changed(margins=sheet.values), options.level, is_ordered=is_ordered)
    if merges:
        check_rows(sheet.n, sheet.rows)
        sheet = merged(sheet)
    if options.rows != "auto" or options.level == "between":
        return sheet, Autoregression()
    autoregression = autoregression or Autoregression.fit(sheet)
    return weighted(autoregression.transform(sheet)), autoregression


def _components_shrunk(sheet: Worksheet, options: Options) -> Worksheet:
    if not options.finds_factors:
        return factors_shrunk(sheet, int(options.factors)) if options.factors else sheet
    if options.missing == "testwise" and sheet.has_missing:
        return sheet
    p = sheet.is_numeric.sum()
    items = (sheet.is_ordinal & sheet.is_numeric).sum() / p if 0 < p < sheet.n else 0
    strength = float(tuning.ramp(items, tuning.ITEM_SHARE))
    if strength and p > tuning.FACTOR_COLUMNS[0]:
        sheet = factors_shrunk(sheet, None, strength)
    if not strength or options.rows != "auto":
        return sheet
    # A lagged row holds its neighbors' values, so it resembles them by construction.
    return trimmed(sheet) if sheet.table.lags else discounted(trimmed(sheet))
