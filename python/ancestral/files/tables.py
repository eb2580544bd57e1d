"""Tables of observations: the options, and the choice of a reader."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np

from ..errors import DataError, listing, warned
from ..labels import Label
from ..options import checked_count
from . import repeats, typed
from .access import FilePath, naming, read_text, suffix
from .annotations import Annotations, rows_look_like_variables, with_declared_layout
from .cells import either_number
from .delimited import Delimited
from .grid import read_grid
from .layout import Layout, Reading
from .workbooks import Sheet, is_workbook

_MATRIX_MARKET = "%%MatrixMarket"


def read_data(
    path: FilePath,
    transpose: bool | None = None,
    *,
    drop: Label | Iterable[Label] = (),
    missing_values: str | float | Iterable[str | float] = (),
    repeated: str | None = None,
    header: bool | int | None = None,
    row_names: bool | str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    skip: int | None = None,
    comments: bool | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> Any:
    """Read a table of observations.

    It reads delimited text (also GEO series matrices, GCT, featureCounts, cBioPortal and OTU tables), Excel,
    Parquet, Feather, Stata, SPSS, SAS, ``.npy``, Matrix Market, 10x Genomics folders and ``.h5ad``. The
    layout is found from the file. Where it leaves a doubt, the error names the option that settles it.

    Parameters
    ----------
    path : str or path-like
        A local file, which may be compressed (``.gz``, ``.bz2``, ``.xz``), a 10x folder or a Parquet folder.
    transpose : bool, optional
        Whether the file has a row for each variable. By default only the formats that say so have.
    drop : label or list of labels, optional
        Columns to leave out. Rows may be named too.
    missing_values : str, number or list of them, optional
        Further marks of a missing value, such as ``[-99, "refused"]``.
    repeated : {"number", "mean"}, optional
        Whether variables that share a name are numbered or averaged. By default they are an error, except in
        a 10x folder, where they are numbered.
    header : bool or int, optional
        Whether the first row holds names, or how many rows the header has.
    row_names : bool or str, optional
        Whether the first column holds names, or the header of the column that does.
    separator : str, optional
        The character between cells; a space stands for any blanks.
    decimal : {".", ","}, optional
        The decimal mark. If it is given, the other one may part thousands.
    skip : int, optional
        How many lines stand above the table.
    comments : bool, optional
        Whether rows that start with ``#``, ``//`` or ``!`` are comments.
    encoding : str, optional
        That of the file's text. By default UTF-8, or what a file of Stata, SPSS or SAS declares.
    sheet : str or int, optional
        The name or position of a workbook's sheet; needed if several hold numbers.

    Returns
    -------
    pandas.DataFrame or anndata.AnnData
        A row for each observation and a column for each variable; AnnData for ``.h5ad``. Sparse data stay
        sparse. Variables without names are 0 ... p - 1. A frame's ``attrs["notes"]`` says what was passed
        over or taken for names, and ``attrs["variables"]`` has the file's annotations of the variables.
        Results show them in ``summary()`` and ``variables()``.

    Raises
    ------
    DataError
        If the file is malformed or ambiguous. The message names the line.

    Warns
    -----
    DataWarning
        If the rows are named like genes and `transpose` is not given.

    See Also
    --------
    read_covariance : Read a covariance or correlation matrix.
    prepare : What the learners do to the data.

    Examples
    --------
    >>> from pathlib import Path
    >>> import ancestral as an
    >>> _ = Path("plants.csv").write_text("Greenhouse trial\\n\\n;height;NA\\na;1,5;2\\nb;2,5;-99\\n")
    >>> data = an.read_data("plants.csv", missing_values=-99)
    >>> data
       height   NA
    a     1.5  2.0
    b     2.5  NaN
    >>> data.attrs["notes"]
    ("Line 1 of the file was passed over as a title: 'Greenhouse trial'.",)
    """
    with naming(path, DataError):
        if repeated not in (None, *repeats.WAYS):
            raise DataError(f"repeated must be 'number' or 'mean', not {repeated!r}")
        if decimal not in (None, ".", ","):
            raise DataError(f"the decimal mark must be '.' or ',', not {decimal!r}")
        if not isinstance(header, bool):
            header = checked_count("header", header)
        skip = checked_count("skip", skip)
        layout = Layout(transpose, header, row_names, skip, _several(drop), *_marks(missing_values), decimal)

        if suffix(path) == ".h5ad":
            from .sparse import read_h5ad

            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Variable names are not unique")
                return repeats.settle_anndata(read_h5ad(path, layout), repeated)
        if typed.is_typed(path):
            reading = typed.read_typed(path, layout, encoding)
        elif suffix(path) == ".mtx" or os.path.isdir(os.path.expanduser(path)):
            from .sparse import read_sparse

            reading, repeated = read_sparse(path, layout, encoding), repeated or "number"
        elif is_workbook(path):
            cells = Sheet(path, sheet, decimal, layout.missing_words, comments)
            reading = read_grid(cells, layout := with_declared_layout(cells, layout))
            if cells.passed_over:
                reading.notes.append(
                    f"The sheets {listing(cells.passed_over)} have no numbers and were passed over."
                )
        elif (text := read_text(path, encoding)).startswith(_MATRIX_MARKET):
            raise DataError("this is a Matrix Market file, which is read only under a name that ends in .mtx")
        else:
            table = Delimited(text, separator, decimal, layout.missing_words, comments)
            if decimal is None:
                table.refuse_doubtful_mark()
            reading = read_grid(table, layout := with_declared_layout(table, layout))

        if reading.frame.empty:
            raise DataError("it holds no data")
        if layout.transpose is None and _are_distances(reading.frame):
            raise DataError(
                "it is symmetric with zeros on its diagonal, as distances are, and a network needs the "
                "observations that they came from; if its rows are observations, give transpose=False"
            )
        repeats.settle_frame(reading, repeated)
    if layout.transpose is None and rows_look_like_variables(
        reading.corner, reading.frame.index[:20].tolist()
    ):
        warned(
            f"{os.fspath(path)}: its rows, such as {reading.frame.index[0]!r}, look like variables, not "
            "observations; say which they are with transpose=True or transpose=False"
        )
    return _with_attributes(reading)


def _are_distances(frame: Any) -> bool:
    """Whether a frame is a symmetric square, or one triangle of it, with nothing on its diagonal."""
    is_square = 2 < len(frame) == frame.shape[1]
    if not (is_square and all(isinstance(kind, np.dtype) and kind.kind in "fiu" for kind in frame.dtypes)):
        return False
    if np.nan_to_num((values := frame.to_numpy()).diagonal()).any():
        return False
    agrees = np.isclose(values, values.T) | (np.isnan(values) != np.isnan(values.T))
    np.fill_diagonal(agrees, True)
    return bool(agrees.all() and np.nan_to_num(values).any())


def _several(given: Any) -> tuple[Any, ...]:
    """The items of an option that takes one or many."""
    if given is None:
        return ()
    return (given,) if isinstance(given, str) or not isinstance(given, Iterable) else tuple(given)


def _marks(missing_values: Any) -> tuple[tuple[str, ...], tuple[float, ...]]:
    """The marks of a missing value that are words, and those that are numbers."""
    words, numbers = [], []
    for mark in _several(missing_values):
        if isinstance(missing_values, dict) or not isinstance(mark, str | Real):
            raise DataError(f"missing_values must be a list of words and numbers, not {missing_values!r}")
        if (value := either_number(mark.strip()) if isinstance(mark, str) else float(mark)) is None:
            words.append(str(mark).strip())
        else:
            numbers.append(value)
    return tuple(words), tuple(numbers)


def _with_attributes(reading: Reading) -> Any:
    frame = reading.frame
    if reading.notes:
        frame.attrs["notes"] = tuple(reading.notes)
    if reading.variables:
        labels = frame.columns.tolist()
        frame.attrs["variables"] = Annotations(
            {name: dict(zip(labels, values, strict=True)) for name, values in reading.variables.items()}
        )
    return frame
