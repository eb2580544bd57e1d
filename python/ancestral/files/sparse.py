"""Sparse counts, which stay sparse: Matrix Market files, 10x Genomics folders and AnnData files."""

import os
import re
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import io, sparse

from ..errors import DataError, listing
from ..extras import require
from ..runtime import afford
from .access import READ_ERRORS, FilePath, open_binary, read_text
from .layout import Layout, Reading

_MATRIX = re.compile(r"(.*)matrix\.mtx(\.gz|\.bz2)?")
# What an entry takes while it is sorted into columns, and what pandas takes for each sparse column.
_ENTRY_BYTES, _COLUMN_BYTES = 40, 1_000


def read_sparse(path: FilePath, layout: Layout) -> Reading:
    """A Matrix Market file, or a folder with one. With 10x's lists of names beside it, its rows are genes."""
    file = Path(path).expanduser()
    if file.is_dir():
        matrices = sorted(name for name in os.listdir(file) if _MATRIX.fullmatch(name))
        if len(matrices) != 1:
            found = f"has the matrices {listing(matrices)}" if matrices else "has no matrix.mtx"
            raise DataError(f"this folder {found}; name one file")
        file /= matrices[0]
    matrix = _load_matrix(file)
    genes, barcodes = (
        _list_beside(file, "features") or _list_beside(file, "genes"),
        _list_beside(file, "barcodes"),
    )
    if genes is None:
        return _unnamed_reading(matrix, layout)
    if layout.transpose is False:
        raise DataError("the rows of a 10x matrix are genes, and are read as variables; leave out transpose=")
    if len(genes) != matrix.shape[0] or (barcodes is not None and len(barcodes) != matrix.shape[1]):
        raise DataError(
            f"the matrix is {matrix.shape[0]:,} by {matrix.shape[1]:,}, which the lists of {len(genes):,} "
            f"genes and {len(barcodes or ()):,} barcodes beside it do not fit"
        )
    # A line has the gene's ID, its symbol and, since Cell Ranger 3, the type of feature.
    columns = dict(
        zip(("gene_id", "symbol", "feature_type"), map(list, zip(*genes, strict=False)), strict=False)
    )
    symbols = columns.pop("symbol", columns["gene_id"])
    cells = None if barcodes is None else [line[0] for line in barcodes]
    layout.check_dropped(symbols)
    kept = layout.kept(symbols)
    matrix = sparse.csr_array(matrix)[kept] if layout.drop else matrix
    frame = _sparse_frame(matrix.T, layout, cells, [symbols[j] for j in kept])
    variables = {name: [values[j] for j in kept] for name, values in columns.items()}
    return Reading(frame, [], variables)


def _load_matrix(file: Path) -> Any:
    """The matrix of a Matrix Market file. SciPy gets its name, since it can abort on an open file."""
    file.stat()  # a file that is absent gets the usual error
    try:
        rows, columns, entries, *_ = io.mminfo(str(file))
        afford(_ENTRY_BYTES * entries + _COLUMN_BYTES * max(rows, columns), "the matrix", "read a part of it")
        matrix = sparse.coo_array(io.mmread(str(file)))
    except DataError:
        raise
    except (ValueError, OverflowError, *READ_ERRORS) as cause:
        raise DataError(f"it cannot be read as Matrix Market: {cause}") from cause
    if matrix.dtype.kind == "c":
        raise DataError("it holds complex numbers")
    return matrix


def _unnamed_reading(matrix: Any, layout: Layout) -> Reading:
    """A matrix without names, whose variables are numbered."""
    matrix = matrix.T if layout.transpose else matrix
    layout.check_dropped(range(matrix.shape[1]))
    kept = layout.kept(range(matrix.shape[1]))
    return Reading(
        _sparse_frame(sparse.csc_array(matrix)[:, kept] if layout.drop else matrix, layout, None, kept)
    )


def _list_beside(matrix: Path, kind: str) -> list[list[str]] | None:
    """The lines of the list of genes or barcodes that goes with a matrix, if there is one."""
    if named := _MATRIX.fullmatch(matrix.name):
        for ending in "", ".gz", ".bz2", ".xz":
            if (path := matrix.with_name(f"{named[1]}{kind}.tsv{ending}")).is_file():
                return [line.split("\t") for line in read_text(path).split("\n") if line]
    return None


def _sparse_frame(matrix: Any, layout: Layout, index: list[str] | None, labels: list[Any]) -> pd.DataFrame:
    matrix = sparse.csc_matrix(matrix)
    if layout.missing_numbers:
        matrix.data = np.where(np.isin(matrix.data, layout.missing_numbers), np.nan, matrix.data)
    accessor: Any = pd.DataFrame.sparse
    frame = accessor.from_spmatrix(matrix, index=index, columns=labels)
    if frame.shape[1] and frame.dtypes.iloc[0].fill_value != 0:
        # pandas 3 takes the entries that a matrix of floats leaves out for missing values.
        dtype = pd.SparseDtype(matrix.dtype, 0)
        columns = (column.array for _, column in frame.items())
        zeroed = (pd.arrays.SparseArray(a.sp_values, sparse_index=a.sp_index, dtype=dtype) for a in columns)
        frame = pd.DataFrame(dict(enumerate(zeroed)), index=frame.index, copy=False).set_axis(labels, axis=1)
    return cast("pd.DataFrame", frame)


def read_h5ad(path: FilePath, layout: Layout) -> Any:
    """The AnnData object in a file. Its names may have repeats."""
    require("anndata")
    import anndata

    if layout.missing_words or layout.missing_numbers:
        raise DataError("missing_values= does not apply to AnnData; put NaN in its matrix")
    with open_binary(path):  # a file that is absent gets the usual error
        try:
            data = anndata.read_h5ad(os.path.expanduser(path))
        except (OSError, KeyError, TypeError, ValueError) as cause:
            raise DataError(f"it cannot be read as AnnData: {cause}") from cause
    if data.X is None:
        raise DataError("it has no matrix X")
    data = data.T if layout.transpose else data
    if layout.drop:
        layout.check_dropped(data.var_names)
        data = data[:, layout.kept(data.var_names)].copy()
    return data
