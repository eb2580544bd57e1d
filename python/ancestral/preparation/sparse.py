"""Large sparse counts with more rows than columns, which are never made dense."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .. import _core
from ..data.table import Table
from ..errors import DataError
from ..labels import label_order
from ..runtime import Job
from .covariates import adjustment_note, design
from .depth import Depth, depth_design, log_base, row_sizes
from .factors import without_factors
from .margins import are_rare
from .noise import UnequalNoise
from .options import Options
from .row_maps import Regress, Rescale
from .sources import adjusted_vertices
from .vertices import Vertices
from .worksheet import Floats, Indices, Worksheet

# A smaller or fuller matrix is made dense, and has every step of the preparation.
_FEWEST_CELLS, _MOST_FILLED = 50_000_000, 0.3
# Dense parts of this many rows, and of this many columns, show what the whole needs.
_ROWS_SEEN, _COLUMNS_SEEN = 500, 256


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
    """Depth, covariates, unequal noise and factors are treated as for dense counts."""
    from scipy.sparse import csc_array

    order = np.array(label_order(table.names), dtype=np.int64)
    matrix = csc_array(table.values[:, order], dtype=np.float64)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if np.isinf(matrix.data).any():
        column = np.searchsorted(matrix.indptr, np.isinf(matrix.data).argmax(), side="right") - 1
        raise DataError(f"column {table.names[order[column]]!r} has an infinite value; correct or drop it")
    n, notes = matrix.shape[0], [*table.notes]
    covariates = np.empty((n, 0)) if table.covariates is None else design(table.covariates)
    rare = np.zeros(len(order), bool)
    if options.test == "auto":
        seen = _worksheet(table.values[:: n // _ROWS_SEEN or 1].toarray(), job)
        if (depth := Depth.decide(seen)) is not None and depth.scale in ("counts", "shares", "logs"):
            covariates = np.hstack([covariates, depth_design(_to_equal_depth(matrix, depth, seen))])
            notes.append(depth.note)
        counts = np.diff(matrix.indptr)
        rare = (counts > 0) & are_rare(counts, n, len(order))
        matrix.data[np.repeat(rare, counts)] = 0
    if table.covariates is not None:
        notes.append(adjustment_note(table.covariates.columns))
    if options.rows == "auto" and (weighted := _evened(matrix, covariates, job)) is not None:
        weights, note = weighted
        matrix.data *= weights[matrix.indices]
        covariates = np.column_stack([covariates, np.ones(n)]) * weights[:, None]
        notes.append(note)
    skewness = _skewness(matrix)
    draft = _core.sparse.Draft(
        matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data, n, covariates, job
    )
    del matrix
    constant = (draft.deviations == 0) & ~rare
    removed = without_factors(draft, None if options.finds_factors else int(options.factors or 0), job)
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
    return replace(
        found,
        aside=(
            ("Constant columns", order[constant]),
            ("Nearly constant columns", order[rare]),
            *found.aside[1:],
        ),
        skewness=skewness[np.argsort(order)[found.variables.columns]] if options.test == "auto" else None,
        loadings=removed.loadings[np.argsort(order)],
    )


def _worksheet(values: Floats, job: Job) -> Worksheet:
    values = values.astype(np.float64, copy=False)
    part = Table(tuple(range(values.shape[1])), values)
    return Worksheet(part, values, np.arange(values.shape[1]), job)


def _to_equal_depth(matrix: Any, depth: Depth, seen: Worksheet) -> Floats:
    """Changes the matrix as `Depth.apply` would, and returns the rows' sizes."""
    if depth.scale == "logs":
        matrix.data = (log_base(seen.values) or np.e) ** matrix.data - 1
    if depth.scale != "counts":
        least = np.full(matrix.shape[0], np.inf)
        np.minimum.at(least, matrix.indices, matrix.data)
        matrix.data /= least[matrix.indices]
    sizes = row_sizes(matrix)
    matrix.data /= sizes[matrix.indices]
    np.log1p(matrix.data, out=matrix.data)
    return sizes


def _evened(matrix: Any, covariates: Floats, job: Job) -> tuple[Floats, str] | None:
    """The weights of the rows and a note, if their noise is unequal."""
    by_count = np.argsort(np.diff(matrix.indptr), kind="stable")
    chosen: Indices = by_count[
        np.linspace(len(by_count) // 4, len(by_count) - 1, _COLUMNS_SEEN).astype(np.int64)
    ]
    seen = _worksheet(matrix[:, np.unique(chosen)].toarray(), job).mapped(Regress.on(covariates))
    seen = seen.changed(log_deviations=seen.survey.deviation)
    if (noise := UnequalNoise.decide(seen)) is None:
        return None
    seen = noise.apply(seen)
    rescale = seen.maps[-1]
    assert isinstance(rescale, Rescale)
    return rescale.weights, seen.notes[-1]


def _skewness(matrix: Any) -> Floats:
    """Of each column, zeros included."""
    n, filled = matrix.shape[0], np.diff(matrix.indptr) > 0
    sums, power = np.zeros((3, len(filled))), np.ones(matrix.nnz)
    for row in sums:
        power *= matrix.data
        row[filled] = np.add.reduceat(power, matrix.indptr[:-1][filled])
    mean, second, third = sums / n
    variance = np.maximum(second - mean**2, 1e-100)
    return np.asarray((third - 3 * mean * second + 2 * mean**3) / variance**1.5)
