"""From treated rows to correlations, and the number of independent rows that they are worth."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._core import independence, moments
from ..errors import DataError
from ..runtime import afford
from .covariates import adjustment_note, design
from .gaps import ROWS_PER_COLUMN, gap_inflation, standardized_covariance
from .latent import hermite_coefficients, latent_correlations, typical
from .lost_directions import can_restore, restored
from .nulls import skewness, variance_slopes
from .options import Options
from .vertices import Blocks, Vertices, variables_of
from .worksheet import Floats, Indices, Survey, Worksheet

# Beyond this many columns, the corrections that need the whole inverse are not made.
_MOST_CORRECTED = 2000
# The correlations of a column whose variance is inflated more than this many times the typical one's are
# shrunk until chance gives it no more edges than that.
_OUTLYING = 1.6


class _Corrected(NamedTuple):
    correlations: moments.Correlations
    deviations: Floats
    notes: list[str]
    latent: Indices


def vertices_of(sheet: Worksheet, options: Options, *, on_demand: bool = False) -> Vertices:
    """A vertex for each variable that has a column in use. `on_demand` spares the p x p matrix if it can."""
    used = sheet.is_used
    columns = sheet.order[used[sheet.order]]
    owners = sheet.owners[columns]
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    variables = variables_of(sheet.table.names, owners[firsts], sheet.copies)
    aside = _set_aside(sheet, owners)
    if options.missing == "testwise" and sheet.has_gaps:
        notes = [*sheet.notes, "Each test uses the rows that are complete for its variables."]
        if sheet.table.covariates is not None:
            notes.append(adjustment_note(sheet.table.covariates.columns))
        test = _testwise(sheet, columns)
        return Vertices(variables, test, sheet.observations, sheet.rows, (*notes,), None, True, aside=aside)
    plain = sheet.correlate(on_demand=True) if on_demand and used.all() else sheet.correlations_among(used)
    correlations, deviations, notes, latent = _corrected(sheet, columns, plain, options)
    rows = correlations.rows if len(columns) else sheet.rows
    found = Vertices(
        variables,
        independence.Test.gaussian(correlations),
        sheet.observations,
        rows,
        (*sheet.notes, *notes),
        correlations,
        has_correlations=True,
        units=sheet.units[columns] * deviations / correlations.deviations,
        skewness=skewness(sheet, columns),
        variance_slopes=variance_slopes(sheet, columns, are_gaps_means=not _is_tall(sheet, columns)),
        aside=aside,
        latent=latent,
    )
    if not sheet.is_nominal[columns].any():
        return found
    blocks = Blocks(correlations, [block.tolist() for block in np.split(np.arange(len(columns)), firsts[1:])])
    return replace(
        found, test=independence.Test.blocks(*blocks), correlations=None, skewness=None, blocks=blocks
    )


def _set_aside(sheet: Worksheet, owners: Indices) -> tuple[tuple[str, Indices], ...]:
    """The variables that have no vertex and are no copies, each under its first reason."""
    left = np.ones(len(sheet.table.names), bool)
    left[owners] = False
    if not left.any():
        return ()
    left[[j for copies in sheet.copies.values() for j, _ in copies]] = False
    least, greatest = (
        extreme.reduce(sheet.original[:, np.flatnonzero(left)]) for extreme in (np.fmin, np.fmax)
    )
    reasons = [("Constant columns", np.flatnonzero(left)[least == greatest]), *sheet.aside]
    reasons.append(
        ("Columns with no variation left" if sheet.maps else "Constant columns", np.flatnonzero(left))
    )
    aside = []
    for reason, columns in reasons:
        positions = np.unique(sheet.owners[columns])
        aside.append((reason, positions[left[positions]]))
        left[positions] = False
    return tuple((reason, positions) for reason, positions in aside if len(positions))


def _testwise(sheet: Worksheet, columns: Indices) -> independence.Test:
    if (nominal := sheet.is_nominal[columns]).any():
        raise DataError(
            f'missing="testwise" takes no nominal column, as {sheet.listed(columns[nominal])} is; leave '
            "it out"
        )
    afford(32.0 * sheet.values.size, "testwise deletion", 'pass missing="drop"')
    covariates = sheet.table.covariates
    given = np.empty((sheet.n, 0)) if covariates is None else design(covariates.take(sheet.source_rows))
    fixed = len(sheet.owners) + np.arange(given.shape[1])
    return independence.Test.testwise([sheet.values, given], np.append(columns, fixed), len(fixed))


def _is_tall(sheet: Worksheet, columns: Indices) -> bool:
    return 1 < len(columns) <= min(_MOST_CORRECTED, sheet.n / ROWS_PER_COLUMN)


def _corrected(
    sheet: Worksheet, columns: Indices, plain: moments.Correlations, options: Options
) -> _Corrected:
    """Allows for gaps, lost directions and ordered levels, where rows are plentiful."""
    p, observed = len(columns), sheet.survey.present[columns] / sheet.n
    has_gaps, ordinal = bool((observed < 1).any()), np.flatnonzero(sheet.is_cut[columns])
    notes, latent = [], ordinal[:0]
    is_tall = _is_tall(sheet, columns)
    if has_gaps:
        how = (
            "every other cell is used, by maximum likelihood"
            if is_tall
            else "each counts as its column's mean"
        )
        notes.append(f"{100 * (1 - observed.mean()):.2g}% of the cells are missing; {how}.")
    is_changed = is_tall and (has_gaps or len(ordinal) > 0)
    # With gaps, the loss of factors is not exact, and would pass for a dense graph.
    is_allowed = options.test == "auto" or (has_gaps and sheet.scores.size > 0)
    may_have_lost = is_allowed and can_restore(p, sheet.rows)
    if not (is_changed or may_have_lost):
        return _Corrected(plain, plain.deviations, notes, latent)
    matrix, inflation = plain.table(np.arange(p), sheet.job()), np.ones(p)
    deviations = plain.deviations
    if has_gaps and is_tall:
        covariance = standardized_covariance(sheet, columns)
        scales = np.sqrt(covariance.diagonal())
        matrix, deviations = covariance / np.outer(scales, scales), sheet.survey.deviation[columns] * scales
    if may_have_lost:
        logs = None if sheet.log_deviations is None or sheet.table.levels else sheet.log_deviations[columns]
        whole, surprises = restored(matrix, sheet.rows, sheet.scores.shape[1], logs)
        if whole is matrix and not is_changed:
            return _Corrected(plain, plain.deviations, notes, latent)
        matrix, notes = whole, notes + surprises
    if has_gaps and is_tall:
        inflation *= gap_inflation(matrix, observed)
    if len(ordinal) and is_tall:
        assert sheet.level_values is not None
        scores = (sheet.level_values[:, j] for j in columns[ordinal])
        coefficients = dict(zip(ordinal.tolist(), map(hermite_coefficients, scores), strict=True))
        left = np.ones(p)
        own = Survey.of(sheet.original, sheet.threads).deviation[columns[ordinal]]
        left[ordinal] = (deviations[ordinal] * sheet.units[columns[ordinal]] / own) ** 2 / sheet.noise_gain
        found = latent_correlations(matrix, coefficients, left, sheet.rows / typical(inflation) ** 2)
        matrix, inflation, latent = found.correlations, inflation * found.inflation, columns[found.corrected]
        if len(latent):
            what = "Ordered levels" if sheet.is_ordinal[latent].all() else "Tied values"
            extent = "" if found.share == 1 else f" (the rows allow {found.share:.0%} of the correction)"
            notes.append(
                f"{what} were taken as cuts of normal variables{extent}: {sheet.listed(np.sort(latent))}."
            )
        elif typical(found.inflation) ** 2 > 1 / 0.95:
            notes.append(
                "The rows are too few, or some levels too rare, to estimate what lies behind the levels. "
                "Coarse levels leave false dependence, which is allowed for; "
                'test="pearson" takes them as exact.'
            )
    usual = typical(inflation)
    shrinking = np.sqrt(np.minimum(1, _OUTLYING * usual / inflation))
    matrix *= np.outer(shrinking, shrinking)
    np.fill_diagonal(matrix, 1)
    rows = max(sheet.rows / usual**2, min(sheet.rows, 4))
    if rows < 0.95 * sheet.rows:
        notes.append(f"The rows count as {rows:,.0f} complete and exact ones.")
    return _Corrected(
        moments.Correlations.from_covariance(matrix, np.arange(p), rows, sheet.job()),
        deviations,
        notes,
        latent,
    )
