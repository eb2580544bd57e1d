"""From treated rows to correlations, each pair with its effective sample size."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._core import independence, moments
from ..errors import DataError
from ..runtime import afford
from . import tuning
from .covariates import adjustment_note, design
from .duplicates import transforms
from .latent import hermite_coefficients, latent_correlations
from .lost_directions import can_restore, restored
from .options import Options
from .panel import without_bias_of_means
from .residuals import looks_gaussian
from .row_maps import Average
from .sample_sizes import Corrections, with_pair_rows
from .sparsity import edges_saved
from .survey import Floats, Indices
from .vertices import Blocks, Vertices, variables_of
from .worksheet import Worksheet


class _Corrected(NamedTuple):
    """A correlation matrix, the deviations that go with it, and the record of its corrections."""

    matrix: Floats
    deviations: Floats
    cost: Corrections
    notes: tuple[str, ...] = ()
    latent: Indices = np.empty(0, np.int64)

    def towards(self, covariance: Floats, note: str, inflation: Floats | float = 1) -> _Corrected:
        """`covariance` is in the units of `matrix`."""
        scales = np.sqrt(covariance.diagonal())
        return self._replace(
            matrix=covariance / np.outer(scales, scales),
            deviations=self.deviations * scales,
            cost=self.cost._replace(inflation=self.cost.inflation * inflation),
            notes=(*self.notes, note),
        )


def vertices_of(sheet: Worksheet, options: Options, *, on_demand: bool = False) -> Vertices:
    """A vertex for each variable that has a column in use. `on_demand` spares the p x p matrix if it can."""
    used = sheet.is_used
    columns = sheet.order[used[sheet.order]]
    owners = sheet.owners[columns]
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    variables = variables_of(sheet.table.names, owners[firsts], sheet.copies)
    variables = replace(variables, transforms=transforms(sheet))
    aside, notes, p = _set_aside(sheet, owners), [*sheet.notes], len(columns)
    if options.missing == "testwise" and sheet.has_missing:
        notes.append("Each test uses the rows that are complete for its variables.")
        if sheet.table.covariates is not None:
            notes.append(adjustment_note(sheet.table.covariates.columns))
        test = _testwise(sheet, columns)
        return Vertices(variables, test, sheet.observations, sheet.rows, (*notes,), None, True, aside=aside)
    plain = sheet.correlate(on_demand=True) if on_demand and used.all() else sheet.correlations_among(used)
    found = _corrected(sheet, columns, plain, options)
    correlations, cost = plain, Corrections.none(p)
    if found is not None:
        correlations = moments.Correlations.from_covariance(
            found.matrix, np.arange(p), sheet.rows, sheet.job()
        )
        cost = found.cost
        notes += found.notes
    if (missing := 1 - sheet.survey.present[columns[firsts]].sum() / max(sheet.n * len(firsts), 1)) > 0 and p:
        how = "each counts as its column's mean" if cost.completed is None else "the others are used by EM"
        notes.append(f"{100 * missing:.2g}% of the cells are missing; {how}.")
    tails, serial = options.test == "auto" or options.rows == "auto", options.rows == "auto"
    if p > 1 and (tails or missing > 0 or sheet.other_level is not None) and not looks_gaussian(sheet):
        with_pair_rows(correlations, sheet, columns, cost, tails=tails, serial=serial)
    rows = correlations.rows if p else sheet.rows
    if rows < 0.95 * (sheet.n - sheet.spent):
        notes.append(f"Each pair has its own effective sample size; the median is {rows:,.0f}.")
    vertices = Vertices(
        variables,
        independence.Test.gaussian(correlations),
        sheet.observations,
        rows,
        (*notes,),
        correlations,
        has_correlations=True,
        units=sheet.units[columns] * (plain if found is None else found).deviations / correlations.deviations,
        aside=aside,
        latent=np.empty(0, np.int64) if found is None else found.latent,
    )
    if not sheet.is_nominal[columns].any():
        return vertices
    blocks = Blocks(correlations, [block.tolist() for block in np.split(np.arange(p), firsts[1:])])
    return replace(vertices, test=independence.Test.blocks(*blocks), correlations=None, blocks=blocks)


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


def _corrected(
    sheet: Worksheet, columns: Indices, plain: moments.Correlations, options: Options
) -> _Corrected | None:
    """Allows for missing values, lost directions and noise, where rows are plentiful; or else None."""
    p, is_auto = len(columns), options.test == "auto"
    is_steady = 1 < p <= min(tuning.MOST_INVERTED, sheet.n / tuning.ROWS_PER_COLUMN)
    has_missing = is_steady and bool((sheet.survey.present[columns] < sheet.n).any())
    # With missing values the loss of factors is not exact, and would pass for a dense graph.
    may_have_lost = (is_auto or (has_missing and sheet.lost.size > 0)) and can_restore(p, sheet.rows)
    has_levels = is_steady and sheet.other_level is not None
    if not (has_missing or may_have_lost or has_levels or (is_steady and is_auto)):
        return None
    observed = plain.table(np.arange(p), sheet.job())
    found = _Corrected(observed, plain.deviations, Corrections.none(p))
    if has_missing:
        covariance, completed = sheet.estimated(columns)
        found = _Corrected(observed, sheet.survey.deviation[columns], Corrections(np.ones(p), completed))
        found = found.towards(covariance, "")._replace(notes=())
    own_deviations = (found.deviations * sheet.units[columns])[:, None]
    if may_have_lost:
        left = np.ones((p, 1))
        if sheet.table.covariates is not None and not len(sheet.amounts):
            left = (own_deviations / np.nanstd(sheet.original[:, columns], axis=0)[:, None]) ** 2
        slopes = sheet.lost[columns] / own_deviations
        matrix, notes = restored(found.matrix, sheet.rows, slopes, left, sheet.is_ordinal[columns])
        found = found._replace(matrix=matrix, notes=(*found.notes, *notes))
    if any(isinstance(row_map, Average) for row_map in sheet.maps):
        if has_levels and not sheet.scores.size:
            found = _without_noise_of_means(found, sheet.other_level[:, columns] / own_deviations.T)  # type: ignore[index]
    elif has_levels and sheet.table.lags:
        covariance, inflation = without_bias_of_means(found.matrix, sheet, columns)
        found = found.towards(
            covariance, "The lagged links were corrected for removing the means.", inflation
        )
    elif is_steady and is_auto:
        found = _with_latent(found, sheet, columns)
    return None if found.matrix is observed else found


def _denoised(observed: Floats, true: Floats, noise: Floats) -> tuple[Floats, Floats, float]:
    """As much of a correction as leaves every direction some variance: the matrix, the inflations, the share.

    A residual is seen with the noise of its own variable and of its neighbors, which widens its correlations.
    """
    p = len(observed)
    whiten = np.linalg.inv(np.linalg.cholesky(observed + 1e-6 * np.eye(p)))
    most_taken = np.linalg.eigvalsh(whiten @ (observed - true) @ whiten.T)[-1]
    share = min(1.0, (1 - tuning.VARIANCE_KEPT) / max(most_taken, 1e-9))
    matrix = observed + share * (true - observed)
    precision = np.linalg.inv(matrix + 1e-6 * np.eye(p))
    return matrix, 1 + share * ((precision @ noise) * precision).sum(axis=1) / precision.diagonal(), share


def _extent(share: float) -> str:
    return "" if share > 0.995 else f" (the data allow {share:.0%} of the correction)"


def _without_noise_of_means(found: _Corrected, departures: Floats) -> _Corrected:
    noise = departures.T @ departures
    covariance, inflation, share = _denoised(found.matrix, found.matrix - noise, noise)
    return found.towards(
        covariance, f"The noise in the groups' means was taken out{_extent(share)}.", inflation
    )


def _with_latent(found: _Corrected, sheet: Worksheet, columns: Indices) -> _Corrected:
    given = sheet if sheet.values is sheet.original else sheet.changed(values=sheet.original)
    is_tied = sheet.is_ordinal | (given.survey.at_least > 1 - tuning.RELIABLE**5)
    if sheet.margins is not sheet.original:
        is_tied |= np.mean(sheet.original == given.survey.greatest, axis=0) > 1 - tuning.RELIABLE**5
    is_tied[[*sheet.amounts, *(j for j, kind in sheet.table.types.items() if kind == "number")]] = False
    tied = np.flatnonzero((is_tied & ~sheet.is_nominal)[columns]).tolist()
    coefficients = {k: hermite_coefficients(sheet.margins[:, columns[k]]) for k in tied}
    if not (coefficients := {k: h for k, h in coefficients.items() if h[0] ** 2 < tuning.RELIABLE}):
        return found
    left = (found.deviations * sheet.units[columns] / given.survey.deviation[columns]) ** 2 / sheet.noise_gain
    latent, noises = latent_correlations(found.matrix, coefficients, left, sheet.rows)
    if not noises.any():
        return found
    matrix, inflation, share = _denoised(found.matrix, latent, np.diag(noises))
    rows = sheet.rows / np.outer(found.cost.inflation, found.cost.inflation)
    saved = edges_saved(found.matrix, matrix, rows, np.outer(inflation, inflation))
    # A questionnaire's items are cuts unless the data say otherwise, and other columns only if they say so.
    are_items = tuning.ramp(np.sum(noises > 0) / max(len(noises), 4), (tuning.ITEM_SHARE[0], 1))
    strength = float(tuning.ramp(saved / 4 + 2 * tuning.SPARSER[1] * are_items, tuning.SPARSER))
    if not (strength := strength * float(tuning.ramp(share, (0.5, 1)))):
        return found
    matrix, inflation = found.matrix + strength * (matrix - found.matrix), 1 + strength * (inflation - 1)
    cut = np.sort(columns[noises > 0])
    note = (
        f"Tied values were taken as cuts of normal variables{_extent(share * strength)}: {sheet.listed(cut)}."
    )
    return found.towards(matrix, note, inflation)._replace(latent=cut)
