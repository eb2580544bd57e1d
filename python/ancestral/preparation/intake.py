"""The first worksheet of a table, and the rows that are fit to use."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..data.arrays import as_array, looks_like_covariance, looks_like_distances, real_numbers
from ..data.table import Table
from ..errors import DataError
from ..labels import label_order
from ..runtime import Job, afford
from . import tuning
from .row_maps import Keep
from .survey import Indices, Mask, Survey
from .worksheet import Worksheet

if TYPE_CHECKING:
    import pandas as pd

FEWEST_ROWS = 4


def first_worksheet(table: Table, job: Job) -> Worksheet:
    """The table's values, with indicators in place of the codes of each nominal column."""
    values = real_numbers(as_array(table.values))
    n, p = values.shape
    if n < 2:
        raise DataError(f"too few rows: the data have only {n}, and each row must be one observation")
    if looks_like_covariance(values):
        raise DataError(
            "the data look like a covariance or correlation matrix; pass Covariance(matrix, n=...)"
        )
    if looks_like_distances(values):
        raise DataError("the data look like a matrix of distances; pass the observations, a row for each")
    owners, further = [np.arange(p)], []
    if table.nominal:
        values = values.copy()
    for j in table.nominal:
        if (count := len(table.levels[j])) > min(n / tuning.ROWS_PER_LEVEL, tuning.MOST_LEVELS):
            raise DataError(
                f"column {table.names[j]!r} has {count} levels in {n} rows, too many for a variable; drop "
                "it, or name it in groups= if it tells which rows belong together"
            )
        block = indicators(values[:, j], count, table.names[j])
        values[:, j] = block[:, 0]
        further.append(block[:, 1:])
        owners.append(np.full(count - 2, j))
    values, columns = np.hstack([values, *further]) if further else values, np.concatenate(owners)
    survey = Survey.of(values, job.threads or None)
    for j in columns[survey.present == 0][:1]:
        raise DataError(f"column {table.names[j]!r} has no values at all; drop it")
    for j in np.flatnonzero(np.isinf(survey.least) | np.isinf(survey.greatest))[:1]:
        row = np.isinf(values[:, j]).argmax()
        raise DataError(f"column {table.names[j]!r} is infinite in row {row} (from 0); correct or drop it")
    for j in (j for j, kind in table.types.items() if kind == "yes/no" and survey.levels[j] > 2):
        raise DataError(f"column {table.names[j]!r} is declared yes/no, but has more than two values")
    two_levels = (
        f"Column {table.names[j]!r} is taken as 0 for {levels[0]!r} and 1 for {levels[1]!r}."
        for j, levels in table.levels.items()
        if len(levels) == 2
    )
    # The core sees the columns in the order of their labels, so no result depends on the table's order.
    order = np.array(label_order(table.names), dtype=np.int64)
    none = np.empty((len(columns), 0))
    sheet = Worksheet(
        table,
        job.threads or None,
        values=values,
        original=values,
        margins=values,
        owners=columns,
        order=np.argsort(np.argsort(order)[columns], kind="stable") if further else order,
        units=np.ones(len(columns)),
        shapes=abs(survey.skewness),
        is_ordinal=np.zeros(len(columns), bool),
        source_rows=np.arange(n),
        observations=n,
        scores=np.empty((n, 0)),
        loadings=none,
        lost=none,
        groups=codes_of_groups(table.groups),
        notes=(*table.notes, *two_levels),
    )
    vars(sheet)["survey"] = survey
    return sheet


def indicators(codes: np.ndarray, count: int, name: object) -> np.ndarray:
    """A column for each level but the first, with NaN where the code is."""
    afford(32.0 * count * len(codes), f"the {count:,} levels of {name!r}", "group them")
    return np.where(np.isnan(codes)[:, None], np.nan, codes[:, None] == np.arange(1, count))


def codes_of_groups(labels: pd.DataFrame | None) -> Indices | None:
    """0, 1, … in the order of first appearance. A row without a label is a group by itself."""
    if labels is None:
        return None
    codes = labels.groupby(list(labels.columns), sort=False, observed=True).ngroup()
    alone = codes.isna().to_numpy()
    return np.where(alone, codes.max() + alone.cumsum(), codes).astype(np.int64)


def usable_rows(sheet: Worksheet, missing: str | None) -> Worksheet:
    """Without the rows that `missing` drops, those that are empty, and those that lack a covariate."""
    covariates = sheet.table.covariates
    lacking = np.empty((sheet.n, 0), bool) if covariates is None else covariates.isna().to_numpy()
    if not sheet.has_missing and not lacking.any():
        return sheet
    is_missing = np.isnan(sheet.values[:, : len(sheet.table.names)])
    hopeless = is_missing.all(axis=1) | (
        lacking.any(axis=1) & (missing != "testwise" or not sheet.has_missing)
    )
    names = [*sheet.table.names, *(() if covariates is None else covariates.columns)]
    dropped, note = incomplete_rows(np.hstack([is_missing, lacking]), names, missing, hopeless)
    if not dropped.any():
        return sheet
    note = f"{note[:-1]}: {sheet.table.listed_rows(np.flatnonzero(dropped))}." if note else None
    return sheet.mapped(Keep(np.flatnonzero(~dropped)), note, observations=int((~dropped).sum()))


def incomplete_rows(
    is_missing: Mask, names: Sequence[object], missing: str | None, hopeless: Mask | None = None
) -> tuple[Mask, str | None]:
    """The rows to drop, which include the `hopeless` ones, and a note on them."""
    if missing == "error" and is_missing.any():
        j = int(is_missing.any(axis=0).argmax())
        raise DataError(
            f"column {names[j]!r} has a missing value in row {is_missing[:, j].argmax()} (from 0); leave out "
            'missing="error" to use the cells that are present'
        )
    dropped = (
        is_missing.any(axis=1)
        if missing == "drop"
        else is_missing.all(axis=1)
        if hopeless is None
        else hopeless
    )
    if (kept := len(is_missing) - dropped.sum()) < 2:
        raise DataError(
            f"too few rows: the data have {kept} complete rows of {len(is_missing)}, and each row must be "
            "one observation"
        )
    note = f"{dropped.sum():,} of {len(is_missing):,} rows have missing values and were dropped."
    return np.asarray(dropped), note if dropped.any() else None


def check_rows(n: float, left: float) -> None:
    """Refuse data whose `n` rows are worth too few for any test."""
    if left < FEWEST_ROWS:
        worth = f", worth {max(left, 0):.0f} after covariates, factors and dependence" if left < n else ""
        raise DataError(
            f"too few rows: a test needs at least {FEWEST_ROWS} observations, and there are {n:.0f}{worth}"
        )
