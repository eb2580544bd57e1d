"""Tables of observations."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError, listing
from ..extras import require
from . import headers
from .access import FilePath, naming, open_binary, suffix
from .delimited import Delimited
from .grid import Grid
from .workbooks import table_text

if TYPE_CHECKING:
    import pandas as pd


def read_data(
    path: FilePath,
    transpose: bool = False,
    *,
    header: bool | None = None,
    row_names: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    skip: int | None = None,
    encoding: str = "utf-8",
    sheet: str | int | None = None,
) -> pd.DataFrame:
    """Read a table of observations from CSV, TSV, Excel, Parquet or ``.npy``.

    The layout is found from the file. Where it leaves a doubt, the error names the option that settles it.

    Parameters
    ----------
    path
        A local file. Text may be compressed (``.gz``, ``.bz2``, ``.xz``).
    transpose
        Whether the file has a row for each variable.
    header, row_names
        Whether the first row, and the first column, hold names.
    separator, decimal
        The character between cells (a space for any blanks), and the decimal mark.
    skip
        How many lines stand above the table.
    encoding
        That of a text file.
    sheet
        The name or position of a workbook's sheet; needed if several are filled.

    Returns
    -------
    pandas.DataFrame
        A row for each observation and a column for each variable. Variables without names are 0 ... p - 1.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "plants.csv"
    >>> _ = path.write_text("Greenhouse trial\\n\\n;height;NA\\na;1,5;2\\nb;2,5;NA\\n")
    >>> read_data(path)
       height   NA
    a     1.5  2.0
    b     2.5  NaN
    """
    with naming(path, DataError):
        if suffix(path) == ".npy":
            frame = _read_array(path, transpose)
        elif suffix(path) in (".parquet", ".pq"):
            frame = _read_parquet(path, transpose, row_names)
        else:
            if skip is not None and skip < 0:
                raise DataError(f"skip must be 0 or more, not {skip}")
            table = Delimited(table_text(path, encoding, sheet), separator, decimal)
            frame = Grid(table, skip, header, transpose).frame(row_names)
        if frame.empty:
            raise DataError("it holds no data")
        if frame.columns.has_duplicates:
            repeated = frame.columns[frame.columns.duplicated()].unique()
            raise DataError(
                f"more than one variable is named {listing(repeated)}; rename or remove the others"
            )
        return frame


def load_array(path: FilePath) -> NDArray[Any]:
    """The matrix in a ``.npy`` file."""
    with open_binary(path) as file:
        try:
            values = np.lib.format.read_array(file, allow_pickle=False)
        except (ValueError, EOFError, OSError, MemoryError) as cause:
            raise DataError(f"it cannot be read as a NumPy array: {cause}") from cause
    if values.ndim != 2 or values.dtype.kind not in "biuf":
        raise DataError(f"it holds {values.dtype} values of shape {values.shape}, not a matrix of numbers")
    return values.astype(values.dtype.newbyteorder("="), copy=False)


def _read_array(path: FilePath, transpose: bool) -> pd.DataFrame:
    import pandas as pd

    values = load_array(path)
    return pd.DataFrame(values.T if transpose else values, copy=False)


def _read_parquet(path: FilePath, transpose: bool, row_names: bool | None) -> pd.DataFrame:
    require("parquet")
    import pandas as pd
    from pyarrow import ArrowException, parquet

    with open_binary(path) as file:
        try:
            frame: pd.DataFrame = parquet.ParquetFile(file).read().to_pandas()
        except (ArrowException, OSError) as cause:
            raise DataError(f"it cannot be read as Parquet: {cause}") from cause
    if row_names is None and isinstance(frame.index, pd.RangeIndex) and frame.shape[1] > 1:
        name, column = frame.columns[0], frame.iloc[:, 0]
        if headers.is_unnamed(name) or not pd.api.types.is_numeric_dtype(column):
            row_names = headers.is_unnamed(name) or transpose or column.is_unique
        elif pd.api.types.is_integer_dtype(column):
            values = frame.iloc[:, :50].select_dtypes("number").to_numpy(float, na_value=np.nan)
            row_names = headers.numbers_are_row_names(name, values, transpose=transpose)
    if row_names:
        frame = frame.set_index(frame.columns[0]).rename_axis(None)
    return frame.T.infer_objects() if transpose else frame
