"""Large sparse counts with more rows than columns, which are never made dense.

The stages are those of dense data. The core takes the covariates and factors out of the correlations, since
taking them out of the values would fill in the zeros.
"""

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
from . import tuning
from .covariates import adjustment_note, design
from .depth import Depth, depth_design
from .intake import first_worksheet
from .options import Options
from .row_maps import Regress
from .sample_sizes import Design
from .sources import adjusted_vertices
from .survey import Floats, Indices
from .vertices import Vertices
from .weights import BLOCK_CELLS, Weights

# A smaller or fuller matrix is made dense.
_FEWEST_CELLS, _MOST_FILLED = 50_000_000, 0.3
# So many rows show what kind of amounts the matrix holds.
_ROWS_SEEN = 1000
# From so many entries on, a pass over them would hold up Ctrl-C.
_LONG = 10_000_000


def stays_sparse(table: Table, options: Options) -> bool:
    n, p = table.values.shape
    if not (
        table.is_sparse and n > p and n * p >= _FEWEST_CELLS and table.values.nnz <= _MOST_FILLED * n * p
    ):
        return False
    has_missing = np.isnan(table.values.data.sum()) or (
        table.covariates is not None and table.covariates.isna().any(axis=None)
    )
    return options.test != "rank" and table.groups is None and not table.types and not has_missing


def sparse_vertices(table: Table, options: Options, job: Job) -> Vertices:
    order = np.array(label_order(table.names), dtype=np.int64)
    (n, p), is_long = table.values.shape, table.values.nnz > _LONG
    afford(8.0 * p * p + 28.0 * table.values.nnz, f"correlating {p} variables", "use fewer")
    matrix = interruptible(lambda: _sorted_columns(table, order), long=is_long)
    covariates = np.empty((n, 0)) if table.covariates is None else design(table.covariates)
    notes, slopes = [*table.notes], np.empty((p, 0))
    if depth := sparse_depth(matrix, table, options, job):
        matrix, sizes = interruptible(lambda: depth.logs_and_sizes(matrix, table.depth), long=is_long)
        covariates = np.hstack([covariates, powers := depth_design(sizes)])
        slopes = slopes if depth.weights is None else matrix.T @ powers[:, :1]
        notes.append(depth.note)
    if table.covariates is not None:
        notes.append(adjustment_note(table.covariates.columns))
    basis = np.column_stack([np.full(n, n**-0.5), Regress.on(covariates).basis])
    if options.rows == "auto" and (weights := _weights(matrix, basis)):
        matrix.data *= weights.values[matrix.indices]
        # No plain constant may stay in the basis: it would adjust for the weights, which the genes cause.
        basis = np.linalg.qr(basis * weights.values[:, None])[0]
        notes.append(weights.note(table, np.arange(n)))
    arrays = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data, n
    draft = _core.sparse.Draft(*arrays, basis, job)
    entries = np.diff(matrix.indptr)
    # The log of the number of ways to place a column's entries among the rows, roughly.
    arrangements = entries * np.log(n / np.maximum(entries, 1))
    found = adjusted_vertices(
        draft, table.names, draft.deviations == 0, n, options, job, (*notes,), arrangements, slopes
    )
    kept = np.argsort(order)[found.variables.columns]
    if (
        found.correlations is not None
        and len(kept) > 1
        and (options.test == "auto" or options.rows == "auto")
    ):
        _core.sandwich.from_sparse(found.correlations, arrays, kept, Design.plain(len(kept)), job)
        return replace(found, effective_rows=found.correlations.rows)
    return found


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


def sparse_depth(matrix: Any, table: Table, options: Options, job: Job) -> Depth | None:
    """Fitted to some rows. A sparse matrix holds one kind of column, so all are amounts or none."""
    if options.test != "auto" and table.depth is None:
        return None
    n, p = matrix.shape
    rows = np.arange(0, n, n // _ROWS_SEEN or 1)
    seen = Table(
        tuple(range(p)), matrix[rows].toarray(), depth=None if table.depth is None else table.depth[rows]
    )
    if (depth := Depth.fit(first_worksheet(seen, job))) is None or depth.is_closed:
        return None
    if len(depth.columns) < p / 2:
        return None
    weights = None if depth.weights is None else np.bincount(depth.columns, depth.weights, p).astype(float)
    return replace(depth, columns=np.arange(p), weights=weights)


def _weights(matrix: Any, basis: Floats) -> Weights | None:
    n, p = matrix.shape
    loadings, width = matrix.T @ basis, max(BLOCK_CELLS // n, 16)

    def residuals(columns: slice) -> Floats:
        block = matrix[:, columns].toarray(order="F")
        block -= (loadings[columns] @ basis.T).T
        lengths = np.sqrt(np.einsum("ij,ij->j", block, block) / n)
        return np.asarray(block[:, lengths > 1e-9] / lengths[lengths > 1e-9])

    def blocks() -> Iterator[Floats]:
        return (residuals(slice(first, first + width)) for first in range(0, p, width))

    return Weights.fit(residuals(slice(None, None, math.ceil(p / tuning.PROBES))), blocks)
