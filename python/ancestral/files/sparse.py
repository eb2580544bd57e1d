"""Sparse counts, which stay sparse: Matrix Market files, 10x Genomics folders and AnnData files."""

import os
import re
from collections import Counter
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import io, sparse

from ..errors import DataError, listing
from ..extras import require
from ..runtime import afford
from .access import READ_ERRORS, FilePath, last_bytes, open_seekable, read_text
from .layout import Layout, Reading

_MATRIX = re.compile(r"(.*)matrix\.mtx(\.gz|\.bz2)?")
# What an entry takes while it is sorted into columns, and what pandas takes for each sparse column.
_ENTRY_BYTES, _COLUMN_BYTES = 40, 1_000


def read_sparse(path: FilePath, layout: Layout, encoding: str | None) -> Reading:
    """A Matrix Market file, or a folder with one. The lists of names beside it say which axis is which."""
    file = Path(path).expanduser()
    if file.is_dir():
        matrices = sorted(name for name in os.listdir(file) if _MATRIX.fullmatch(name))
        if len(matrices) != 1:
            found = f"has the matrices {listing(matrices)}" if matrices else "has no matrix.mtx"
            raise DataError(f"this folder {found}; name one file")
        file /= matrices[0]
    matrix, variables = _load_matrix(file), _features_beside(file, encoding)
    barcodes = _columns_beside(file, "barcodes.tsv", encoding)
    names, cells = variables.pop("symbol", variables.get("gene_id")), barcodes[0] if barcodes else None
    if _has_rows_of_variables(matrix.shape, names, cells, layout.transpose):
        matrix = matrix.T
    labels = names or range(matrix.shape[1])
    layout.check_dropped(labels)
    kept = layout.kept(labels)
    matrix = sparse.csc_array(matrix)[:, kept] if layout.drop else matrix
    reading = Reading(_sparse_frame(matrix, layout, cells, [labels[j] for j in kept]))
    reading.variables = {name: [values[j] for j in kept] for name, values in variables.items()}
    if len(kinds := Counter(reading.variables.get("feature_type", ()))) > 1:
        counts = ", ".join(f"{count:,} of {kind!r}" for kind, count in kinds.items())
        reading.notes.append(f"The file's features are of several types, and all were read: {counts}.")
    return reading


def _has_rows_of_variables(
    shape: tuple[int, int], names: list[str] | None, cells: list[str] | None, transpose: bool | None
) -> bool:
    """As the lengths of the lists say. Where they fit either way, the rows are features, as 10x has them."""
    if not (names or cells):
        return bool(transpose)
    fitting = [
        by_rows
        for by_rows, (p, n) in ((True, shape), (False, shape[::-1]))
        if (not names or len(names) == p) and (not cells or len(cells) == n)
    ]
    if not fitting:
        raise DataError(
            f"the matrix is {shape[0]:,} by {shape[1]:,}, which the lists of {len(names or ()):,} "
            f"features and {len(cells or ()):,} barcodes beside it do not fit"
        )
    if transpose not in (None, *fitting):
        raise DataError(
            "the lists beside the matrix have its variables on the other axis; leave out transpose="
        )
    return fitting[0] if transpose is None else transpose


def _load_matrix(file: Path) -> Any:
    """The matrix of a Matrix Market file. SciPy gets its name, since it can abort on an open file."""
    # It also crashes on a last line that breaks off. A compressed file shows by itself that it was cut.
    with open(file, "rb") as raw:
        if file.suffix.lower() == ".mtx" and not re.fullmatch(rb"[\d\n]", last_bytes(raw, 1)):
            raise DataError(
                "it cannot be read as Matrix Market: it is cut short, or its last line has no end"
            )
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


def _features_beside(matrix: Path, encoding: str | None) -> dict[str, list[str]]:
    """A gene has an ID, a symbol and, since Cell Ranger 3, a type. A peak is named by its place."""
    for name in "features.tsv", "genes.tsv":
        if columns := _columns_beside(matrix, name, encoding):
            return dict(zip(("gene_id", "symbol", "feature_type"), columns, strict=False))
    if len(columns := _columns_beside(matrix, "peaks.bed", encoding)) >= 3:
        return {"symbol": list(map("{}:{}-{}".format, *columns[:3]))}
    return {}


def _columns_beside(matrix: Path, name: str, encoding: str | None) -> list[list[str]]:
    """The columns of a list that goes with a matrix; none if there is no such list."""
    if named := _MATRIX.fullmatch(matrix.name):
        for ending in "", ".gz", ".bz2", ".xz":
            if (path := matrix.with_name(f"{named[1]}{name}{ending}")).is_file():
                lines = read_text(path, encoding).split("\n")
                rows = (line.split("\t") for line in lines if line.strip() and not line.startswith("#"))
                return list(map(list, zip(*rows, strict=False)))
    return []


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
    with open_seekable(path) as file:
        try:
            data = anndata.read_h5ad(file)
        except (OSError, KeyError, TypeError, ValueError) as cause:
            raise DataError(f"it cannot be read as AnnData: {cause}") from cause
    if data.X is None:
        raise DataError("it has no matrix X")
    data = data.T if layout.transpose else data
    if layout.drop:
        layout.check_dropped(data.var_names)
        data = data[:, layout.kept(data.var_names)].copy()
    return data
