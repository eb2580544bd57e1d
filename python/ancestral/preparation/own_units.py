"""Columns for a regression whose coefficients are in the variables' own units."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._core import moments
from ..data.names import positions
from ..errors import DataError, listing
from ..labels import Label
from ..runtime import Job
from . import tuning
from .missing import Maximization
from .options import Options
from .row_maps import Center, Filter, Keep, Regress, Rescale, Shrink
from .survey import Floats, Indices
from .vertices import Vertices
from .worksheet import Worksheet


@dataclass(frozen=True, eq=False)
class OwnUnits:
    """Some variables, adjusted as the learner's were, but never replaced by scores or logs.

    Attributes
    ----------
    positions
        Each label's columns. A nominal variable has an indicator for each level but its first.
    values
        The rows that are complete for these columns, centered; None if only a covariance was given.
    covariance
        Of the columns, from every observed cell.
    rows
        What the rows of `values` are worth, less the degrees of freedom that the adjustment took.
    groups
        A code for each row of `values`, shared by dependent rows; or None.
    means
        Of the columns as they were given; 0 if they are not known.
    is_ordered
        Whether the rows of `values` may be dependent by their order.
    source_rows
        For each row of `values`, the number of the given row that it stands for.
    """

    positions: dict[Label, list[int]]
    values: Floats | None
    covariance: Floats
    rows: float
    groups: Indices | None
    means: Floats
    is_ordered: bool = False
    source_rows: Indices | None = None


def adjusted_columns(
    sheet: Worksheet, columns: Indices, *, pools_groups: bool = False, keeps_factors: bool = False
) -> tuple[Floats, Floats, Indices, float]:
    """Their values with any NaN, their means, each row's place in the table, and the freedom spent."""
    values = sheet.original.take(columns, axis=1).astype(np.float64, copy=False)
    means = np.nanmean(values, axis=0)
    values -= means
    rows, spent = np.arange(len(values)), 0.0
    for row_map in sheet.maps:
        is_spared = keeps_factors and isinstance(row_map, Shrink) and not row_map.is_asked_for
        if (
            row_map.corrects_estimates
            and not is_spared
            and not (pools_groups and isinstance(row_map, Center))
        ):
            values, rows, spent = row_map(values), row_map.sources(rows), spent + row_map.spent
            if isinstance(row_map, Keep):
                shift = np.nanmean(values, axis=0)
                values, means = values - shift, means + shift
    return values, means, rows, spent


def as_declared(sheet: Worksheet, values: Floats, *, filtered: bool = False) -> Floats:
    """Some columns of ``sheet.margins``, standardized, and with only what was declared done to their rows.

    If `filtered`, they get the autoregression and the weights too.
    """
    maps = sheet.maps[1:] if len(values) < len(sheet.original) else sheet.maps
    for row_map in maps:
        is_estimated = isinstance(row_map, Filter | Rescale) and not filtered
        if not (is_estimated or (isinstance(row_map, Shrink) and not row_map.is_asked_for)):
            values = row_map(values - np.nanmean(values, axis=0))
    values = values - (np.nanmean if sheet.has_missing else np.mean)(values, axis=0, dtype=np.float64)
    if sheet.has_missing:
        values[np.isnan(values)] = 0
    values /= np.sqrt(np.einsum("ij,ij->j", values, values) / (len(values) - 1)) + 1e-300
    return values


def given_scores(sheet: Worksheet, columns: Indices) -> Floats:
    """The normal scores of columns as they were given, `as_declared`.

    A depth that was only estimated stays in them, unless it shares its regression with something declared.
    """
    given, table = sheet.original, sheet.table
    if len(sheet.margins) < len(given):
        given = sheet.maps[0](given)
    scores = np.empty((len(columns), len(given)))
    moments.normal_scores([given], columns, scores, sheet.job())
    if sheet.sizes is not None and table.covariates is None and table.groups is None:
        depth = next((row_map for row_map in sheet.maps if isinstance(row_map, Regress)), None)
        sheet = sheet.changed(maps=tuple(row_map for row_map in sheet.maps if row_map is not depth))
    return as_declared(sheet, scores.T)


def of_worksheet(
    sheet: Worksheet, labels: Sequence[Label], options: Options, vertices: Vertices | None, *, has_cause: bool
) -> OwnUnits:
    """Groups keep their means unless a learner removed them and the cause (the first) varies within them.

    `vertices` are given if their correlations were corrected for what the chosen level leaves out.
    """
    blocks = [np.flatnonzero(sheet.owners == j) for j in positions(sheet.table.names, labels)]
    ends = np.cumsum([len(block) for block in blocks]).tolist()
    places = {
        label: [*range(end - len(block), end)] for label, block, end in zip(labels, blocks, ends, strict=True)
    }
    centers = [row_map for row_map in sheet.maps if isinstance(row_map, Center)]
    is_drawn = options.rows != "auto" and options.level is None and not sheet.table.lags
    pools_groups = any(is_drawn or (has_cause and center.is_constant[blocks[0]].all()) for center in centers)
    values, means, rows, spent = adjusted_columns(sheet, np.concatenate(blocks), pools_groups=pools_groups)
    complete = ~np.isnan(values).any(axis=1)
    kept = values[complete] - values[complete].sum(axis=0) / max(complete.sum(), 1)
    if complete.all() or len(values) < tuning.ROWS_PER_COLUMN * values.shape[1]:
        filled = np.nan_to_num(values - np.nanmean(values, axis=0))
        covariance = filled.T @ filled / (len(values) - 1)
    else:
        scales = np.nanstd(values, axis=0)
        standardized = (values - np.nanmean(values, axis=0)) / np.where(scales > 0, scales, 1)
        covariance = Maximization(standardized).estimate(sheet.job()).covariance * np.outer(scales, scales)
    worth = (len(values) - spent) * complete.mean() * (1 if pools_groups else sheet.worth)
    groups = None if sheet.groups is None else sheet.groups[rows[complete]]
    is_ordered = options.rows != "independent"
    own = OwnUnits(places, kept, covariance, float(worth), groups, means, is_ordered, rows[complete])
    return (
        own if vertices is None or pools_groups else _corrected(own, sheet, np.concatenate(blocks), vertices)
    )


def _corrected(own: OwnUnits, sheet: Worksheet, columns: Indices, vertices: Vertices) -> OwnUnits:
    """Under the linear map that takes the treated columns' covariance to the corrected one."""
    correlations = vertices.correlations if vertices.blocks is None else vertices.blocks[0]
    if correlations is None or own.values is None or not sheet.is_used[columns].all():
        return own
    used, job = sheet.order[sheet.is_used[sheet.order]], sheet.job()
    places = np.array([np.flatnonzero(used == j)[0] for j in columns])
    scales = (sheet.units * sheet.survey.deviation)[columns]
    ratios = (correlations.deviations * vertices.units)[places] / scales
    wanted = correlations.table(places, job) * np.outer(ratios, ratios)
    treated = sheet.standardized(columns)
    treated = treated[~np.isnan(treated).any(axis=1)]
    if len(treated) <= tuning.ROWS_PER_COLUMN * len(columns):
        return own
    given = np.atleast_2d(np.cov(treated.T))
    roots = [np.linalg.cholesky(matrix + 1e-9 * np.eye(len(columns))).T for matrix in (given, wanted)]
    mapping = np.linalg.solve(*roots) * scales / scales[:, None]
    a, b = np.triu_indices(len(columns), 1)
    rows = np.min(correlations.pair_rows(places[a], places[b], job), initial=own.rows)
    return replace(
        own, values=own.values @ mapping, covariance=mapping.T @ own.covariance @ mapping, rows=float(rows)
    )


def of_correlations(vertices: Vertices, labels: Sequence[Label]) -> OwnUnits:
    """For data whose rows are not kept. A variable that was set aside has no variance."""
    variables, correlations = vertices.variables, vertices.correlations
    assert correlations is not None
    positions(variables.names, labels)
    found = [variables.vertex(label) for label in labels]
    if copies := [
        label
        for label, v in zip(labels, found, strict=True)
        if v is not None and variables.labels[v] != label
    ]:
        raise DataError(f"{listing(copies)} repeats another column and was merged with it; use that one")
    present = np.array([v is not None for v in found])
    chosen = np.array([v for v in found if v is not None], dtype=np.int64)
    deviations = (correlations.deviations * vertices.units)[chosen]
    covariance = np.zeros((len(labels), len(labels)))
    covariance[np.ix_(present, present)] = correlations.table(chosen, Job(())) * np.outer(
        deviations, deviations
    )
    return OwnUnits(
        {label: [j] for j, label in enumerate(labels)},
        None,
        covariance,
        correlations.rows,
        None,
        np.zeros(len(labels)),
    )
