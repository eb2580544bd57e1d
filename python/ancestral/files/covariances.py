"""Covariance and correlation tables."""

from ..data.covariance import Covariance
from ..errors import DataError
from .access import FilePath, naming
from .squares import read_square


def read_covariance(
    path: FilePath, n: float | None = None, *, encoding: str = "utf-8", sheet: str | int | None = None
) -> Covariance:
    """Read a covariance or correlation matrix: a square, a triangle, or a file in Tetrad's format.

    Parameters
    ----------
    path
        A text file, a workbook or a ``.npy`` file. Names may stand above the columns, before the rows,
        or both.
    n
        The number of observations. It is needed unless the file states it, and then takes its place.
    encoding, sheet
        As in `read_data`.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "cov.txt"
    >>> _ = path.write_text("45\\nK NA\\n1.0\\n-.10 1.0\\n")
    >>> covariance = read_covariance(path)
    >>> covariance.n, list(covariance.names), float(covariance.matrix[0, 1])
    (45, ['K', 'NA'], -0.1)
    """
    with naming(path, DataError):
        matrix, names, stated = read_square(path, encoding, sheet)
        if (n := stated if n is None else n) is None:
            raise DataError("it does not state the number of observations; give it as n=")
        return Covariance(matrix, n=n, names=names)
