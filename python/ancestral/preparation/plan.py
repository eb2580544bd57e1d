"""Decides which steps the data need, in the order in which they are taken."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeAlias

from ..labels import Label
from .codes import MissingCodes, with_odd_zeros_noted
from .covariates import adjusted
from .depth import Depth
from .detection import DetectionLimit
from .determined import Determined
from .drift import Drift
from .duplicates import merged
from .factors import CommonFactors
from .groups import Groups
from .intake import check_rows, usable_rows
from .margins import Margins
from .noise import UnequalNoise, WildRows
from .options import Options
from .serial import Serial
from .trimming import Trimming
from .worksheet import Worksheet

Step: TypeAlias = Callable[[Worksheet], Worksheet]


class Decision(Protocol):
    def apply(self, sheet: Worksheet) -> Worksheet: ...


@dataclass(frozen=True, eq=False)
class Plan:
    """What was decided for the variables `names`. It can be applied to other rows of them."""

    options: Options
    names: tuple[Label, ...]
    steps: tuple[Step, ...]

    def apply(self, sheet: Worksheet) -> Worksheet:
        for step in self.steps:
            sheet = step(sheet)
        return sheet


@dataclass(frozen=True)
class _Progress:
    """The steps so far, and what they have made of the data."""

    sheet: Worksheet
    steps: tuple[Step, ...] = ()

    def then(self, step: Step) -> _Progress:
        return _Progress(step(self.sheet), (*self.steps, step))

    def taking(self, decision: Decision | None) -> _Progress:
        return self if decision is None else self.then(decision.apply)


def decide(sheet: Worksheet, options: Options, *, for_model: bool) -> tuple[Plan, Worksheet]:
    """The plan, and its result. A model of a given graph keeps duplicate columns apart."""
    done = _Progress(sheet)
    if options.test in ("auto", "rank", "linear"):
        done = done.taking(MissingCodes.decide(done.sheet))
    done = done.then(partial(usable_rows, missing=options.missing))
    if not for_model:
        check_rows(done.sheet.n, done.sheet.rows)
    if options.test == "auto":
        done = done.taking(Depth.decide(done.sheet)).then(with_odd_zeros_noted)
        done = done.taking(Determined.decide(done.sheet))
        if options.missing == "use":
            done = done.taking(DetectionLimit.decide(done.sheet))
    if options.rows == "auto":
        done = done.taking(WildRows.decide(done.sheet))
    margins = Margins.decide(done.sheet, options.test) if options.test in ("auto", "rank") else None
    treated = _rows_treated(done.taking(margins), options, for_model)
    if (
        margins
        and options.test == "auto"
        and (fewer := margins.reconsidered(done.sheet, treated.sheet)) is not margins
    ):
        treated = _rows_treated(done.taking(fewer), options, for_model)
    done = _factors_removed(treated, options)
    if not for_model:
        check_rows(done.sheet.n, done.sheet.rows)
    return Plan(options, sheet.table.names, done.steps), done.sheet


def _rows_treated(done: _Progress, options: Options, for_model: bool) -> _Progress:
    if options.missing == "testwise" and done.sheet.has_gaps:
        # Each test has its own rows, and is given the covariates itself.
        options.refuse('missing="testwise"', "groups", "factors")
        return done.then(merged)
    is_automatic = options.rows == "auto"
    if is_automatic and done.sheet.treatments:
        done = done.taking(WildRows.decide(done.sheet))
    done = done.then(adjusted)
    if not for_model:
        check_rows(done.sheet.n, done.sheet.rows)
        done = done.then(merged)
    done = done.taking(Groups.decide(done.sheet, search=is_automatic))
    if is_automatic:
        done = done.taking(Serial.decide(done.sheet) or Drift.decide(done.sheet))
        done = done.taking(UnequalNoise.decide(done.sheet))
    return done


def _factors_removed(done: _Progress, options: Options) -> _Progress:
    if not options.finds_factors:
        return done.taking(CommonFactors(int(options.factors))) if options.factors else done
    sheet = done.sheet
    # The traits behind a questionnaire's items are what its network shows.
    are_items = sheet.is_ordinal.sum() > sheet.is_numeric.sum() / 2 and sheet.n > sheet.is_numeric.sum()
    if are_items or (options.missing == "testwise" and sheet.has_gaps):
        return done
    done = done.then(_before_found_factors)
    removed = done.taking(CommonFactors(None))
    # Where many components stand out, their number is arbitrary. Trimming treats them all alike.
    trimming = Trimming.decide(removed.sheet) if options.rows == "auto" else None
    return done.taking(trimming) if trimming or removed.sheet is done.sheet else removed


def _before_found_factors(sheet: Worksheet) -> Worksheet:
    return sheet.changed(first_found_factor=len(sheet.maps))
