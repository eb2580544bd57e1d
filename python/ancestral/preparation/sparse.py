"""Large sparse counts with more rows than columns, which are never made dense."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .. import _core
from ..data.table import Table
from ..errors import DataError
from ..labels import label_order
from ..runtime import Job, afford, interruptible
from .covariates import adjustment_note, design
from .depth import Depth, depth_design, log_base
from .factors import without_factors
from .margins import are_rare
from .noise import RowVariances
from .nulls import slopes_beyond_chance
from .options import Options
from .row_maps import Regress
from .sources import adjusted_vertices, restored_vertices
from .vertices import Vertices
from .worksheet import Floats, Indices, Survey, Worksheet

# A smaller or fuller matrix is made dense, and has every step of the preparation.
_FEWEST_CELLS, _MOST_FILLED = 50_000_000, 0.3
# So many rows show what kind of amounts the matrix holds.
_ROWS_SEEN = 500
# Columns are made dense in blocks of about so many cells, which stay in cache.
_BLOCK_CELLS = 2**19
# From so many entries on, a pass over them would hold up Ctrl-C.
_LONG = 10_000_000


def stays_sparse(table: Table, options: Options) -> bool:
    n, p = table.values.shape
    if not (
        table.is_sparse and n > p and n * p >= _FEWEST_CELLS and table.values.nnz <= _MOST_FILLED * n * p
    ):
        return False
    has_gaps = np.isnan(table.values.data.sum()) or (
        table.covariates is not None and table.covariates.isna().any(axis=None)
    )
    return options.test != "rank" and table.groups is None and not has_gaps


def sparse_vertices(table: Table, options: Options, job: Job) -> Vertices:
    """Depth, covariates, unequal noise, factors and closure are treated as for dense counts."""
    order = np.array(label_order(table.names), dtype=np.int64)
    (n, p), entries = table.values.shape, table.values.nnz
    afford(8.0 * p * p + 20.0 * entries, f"correlating {p} variables", "use fewer")
    matrix = interruptible(lambda: _sorted_columns(table, order), long=entries > _LONG)
    covariates = np.empty((n, 0)) if table.covariates is None else design(table.covariates)
    notes, rare, depth, worth = [*table.notes], np.zeros(p, bool), None, 1.0
    if options.test == "auto":
        depth = interruptible(lambda: _to_equal_depth(matrix, job), long=entries > _LONG)
        counts = np.diff(matrix.indptr)
        rare = (counts > 0) & are_rare(counts, n, p)
        matrix.data[np.repeat(rare, counts)] = 0
    if depth is not None:
        sizes, note = depth
        covariates = np.hstack([covariates, depth_design(sizes)])
        notes.append(note)
        log_deviations = _deviations(matrix)
    if table.covariates is not None:
        notes.append(adjustment_note(table.covariates.columns))
    basis = np.column_stack([np.full(n, n**-0.5), Regress.on(covariates).basis])
    if depth is not None and options.rows == "auto" and (uneven := _unequal_noise(matrix, basis, job)):
        weights, worth, note = uneven.evened()
        matrix.data *= weights[matrix.indices]
        # No plain constant may stay in the basis: it would adjust for the weights, which the genes cause.
        basis = np.linalg.qr(basis * weights[:, None])[0]
        notes.append(note)

    starts, rows = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False)
    draft = _core.sparse.Draft(starts, rows, matrix.data, n, basis, job)
    draft.rows *= worth
    deviations = draft.deviations
    removed = without_factors(draft, None if options.finds_factors else int(options.factors or 0), job)
    constant = (deviations == 0) & ~rare
    found = adjusted_vertices(
        draft,
        table.names,
        constant | rare,
        n,
        replace(options, factors=0),
        job,
        (*notes, *removed.notes),
        for_model=False,
    )
    aside = ("Constant columns", order[constant]), ("Nearly constant columns", order[rare]), *found.aside[1:]
    found = replace(found, aside=aside, loadings=removed.loadings[np.argsort(order)])
    if options.test != "auto":
        return found
    kept = np.argsort(order)[found.variables.columns]
    found = restored_vertices(found, None if depth is None else log_deviations[kept], job)
    factors = matrix @ (removed.weights / np.where(deviations > 0, deviations, np.inf)[:, None])
    skewness, slopes = _shapes(matrix, basis, factors, job)
    return replace(found, skewness=skewness[kept], variance_slopes=slopes[kept] if slopes.size else None)


def _sorted_columns(table: Table, order: Indices) -> Any:
    """A copy in compressed columns of float64, which stores no zeros."""
    from scipy.sparse import csc_array

    matrix = csc_array(table.values)[:, order].astype(np.float64, copy=False)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if np.isinf(matrix.data).any():
        column = np.searchsorted(matrix.indptr, np.isinf(matrix.data).argmax(), side="right") - 1
        raise DataError(f"column {table.names[order[column]]!r} has an infinite value; correct or drop it")
    return matrix


def _to_equal_depth(matrix: Any, job: Job) -> tuple[Floats, str] | None:
    """Changes a matrix of counts, their shares or their logs. Returns the rows' sizes and a note."""
    n, p = matrix.shape
    seen = matrix[np.arange(0, n, n // _ROWS_SEEN or 1)].toarray()
    depth = Depth.decide(Worksheet(Table(tuple(range(p)), seen), seen, np.arange(p), job))
    if depth is None or depth.scale not in ("counts", "shares", "logs"):
        return None
    if depth.scale == "logs":
        matrix.data *= math.log(log_base(seen) or math.e)
        np.expm1(matrix.data, out=matrix.data)
    return depth.equalize(matrix, has_depth=True), depth.note


def _deviations(matrix: Any) -> Floats:
    """Of each column, zeros included."""
    columns = np.split(matrix.data, matrix.indptr[1:-1])
    mean, second = np.array([(cells.sum(), cells @ cells) for cells in columns]).T / matrix.shape[0]
    return np.asarray(np.sqrt(np.maximum(second - mean**2, 0)))


def _residuals(matrix: Any, basis: Floats, job: Job) -> Iterator[tuple[Survey, Floats]]:
    """For a few columns at a time, the survey and the squares of their residuals given `basis`."""
    n, p = matrix.shape
    loadings, width = matrix.T @ basis, max(_BLOCK_CELLS // n, 16)
    for first in range(0, p, width):
        block = matrix[:, first : first + width].toarray(order="F")
        block -= (loadings[first : first + width] @ basis.T).T
        yield Survey.of(block, job.threads or None), np.square(block, out=block)


def _unequal_noise(matrix: Any, basis: Floats, job: Job) -> RowVariances | None:
    """The variances of the rows, if they differ."""
    sums, kurtosis = np.zeros(matrix.shape[0]), []
    for survey, squares in _residuals(matrix, basis, job):
        is_sparse = survey.is_mostly_zero
        sums += squares @ np.where(is_sparse, survey.deviation, np.inf) ** -2
        kurtosis += survey.kurtosis[is_sparse].tolist()
    variances = RowVariances.of_sparse(sums, np.array(kurtosis)) if kurtosis else None
    return variances if variances and variances.differ() else None


def _shapes(matrix: Any, basis: Floats, factors: Floats, job: Job) -> tuple[Floats, Floats]:
    """The skewness of each column's residuals, and the slopes of their variance on the factors."""
    n = matrix.shape[0]
    directions = np.linalg.qr(factors - basis @ (basis.T @ factors))[0]
    scores = directions * math.sqrt(n - 1)
    skewness, slopes = [], []
    for survey, squares in _residuals(matrix, np.hstack([basis, directions]), job):
        variances = np.where(survey.deviation > 0, survey.deviation, np.inf) ** 2
        skewness.append(survey.skewness)
        found = squares.T @ scores / n / variances[:, None] - scores.mean(axis=0)
        slopes.append(slopes_beyond_chance(found, survey.kurtosis, n))
    return np.concatenate(skewness), np.vstack(slopes)
