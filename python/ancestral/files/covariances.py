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
    path : str or path-like
        A text file, a workbook or a ``.npy`` file. Names may stand above the columns, before the rows,
        or both. What follows a line ``/knowledge`` is left to `read_knowledge`.
    n : float, optional
        The number of observations. It is needed unless the file states it, and then takes its place.
    encoding : str, default "utf-8"
        That of a text file.
    sheet : str or int, optional
        The name or position of a workbook's sheet; needed if several hold numbers.

    Returns
    -------
    Covariance
        The learners and `fit` take it in place of rows.

    Raises
    ------
    DataError
        If the numbers make no symmetric matrix, or the number of observations is unknown.

    See Also
    --------
    read_data : Read rows of observations.

    Examples
    --------
    >>> from pathlib import Path
    >>> import ancestral as an
    >>> _ = Path("soil.txt").write_text("45\\nK NA\\n1.0\\n-.10 1.0\\n")
    >>> covariance = an.read_covariance("soil.txt")
    >>> covariance.n, list(covariance.names), float(covariance.matrix[0, 1])
    (45, ['K', 'NA'], -0.1)
    """
    with naming(path, DataError):
        matrix, names, stated, _ = read_square(path, encoding, sheet)
        if (n := stated if n is None else n) is None:
            raise DataError("it does not state the number of observations; give it as n=")
        return Covariance(matrix, n=n, names=names)
