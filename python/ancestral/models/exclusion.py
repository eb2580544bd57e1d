"""What each edge of the complete undirected graph is worth.

NumPy cannot be interrupted within a call, so the work is done in pieces.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from .._core import numeric
from ..preparation.options import SharedOptions
from ..runtime import Job, interruptible
from .matrices import afford_square
from .sample import Floats, Positions, Sample

if TYPE_CHECKING:
    import pandas as pd

# The pairs that are handled at a time.
_PAIRS = 1 << 19


def edge_exclusion_deviances(data: Any, **shared: Unpack[SharedOptions]) -> pd.DataFrame:
    """For each pair, the deviance of the complete undirected graph without that edge.

    It is -n ln(1 - r²), where r is the pair's partial correlation given all other variables, and has one
    degree of freedom. It assumes Gaussian data, and needs more rows than variables.

    Parameters
    ----------
    data : array, frame, Prepared or Covariance
        Arrays and frames have a row for each observation.
    **shared
        The options of `prepare`. By default rows and columns are taken as they are.

    Returns
    -------
    DataFrame
        The columns `source`, `target`, `partial_correlation`, `deviance` and `p_value`, with the largest
        deviance first.

    See Also
    --------
    forward_selection : Adds edges to the empty graph instead.

    Examples
    --------
    >>> import ancestral as an
    >>> an.edge_exclusion_deviances(an.datasets.moth()).loc[0, ["source", "target"]].tolist()
    ['min', 'max']
    """
    import pandas as pd
    from scipy.special import erfc

    sample = Sample.of_all(data, **shared)
    sample.require_saturated("an exclusion deviance")
    size, labels = len(sample.names), np.array(sample.names, dtype=object)
    afford_square(size, "the table of exclusion deviances", copies=8)
    with Job(sample.names) as job:
        matrix = numeric.inverse(sample.correlations(np.arange(size)), 0, job)
    scale, count = matrix.diagonal() ** -0.5, size * (size - 1) // 2
    starts = np.concatenate([[0], np.cumsum(np.arange(size - 1, 0, -1))])
    correlations = np.empty(count)
    for v in range(size - 1):
        correlations[starts[v] : starts[v + 1]] = -matrix[v, v + 1 :] * scale[v] * scale[v + 1 :]
    del matrix
    (source, target), figures = np.empty((2, count), dtype=np.int32), np.empty((3, count))
    done = 0
    for pairs in _strongest_first(correlations):
        some, done = slice(done, done + len(pairs)), done + len(pairs)
        a, r = np.searchsorted(starts, pairs, "right") - 1, correlations[pairs]
        source[some], target[some] = a, a + 1 + pairs - starts[a]
        deviance = np.where(abs(r) > numeric.EXACT_ZERO, sample.n, 0) * -np.log1p(-(r**2))
        figures[:, some] = r, deviance, erfc(np.sqrt(deviance / 2))
    names = pd.Series(labels).array
    columns = interruptible(
        lambda: {"source": names.take(source), "target": names.take(target)}, long=count > 10 * _PAIRS
    )
    columns |= dict(zip(["partial_correlation", "deviance", "p_value"], figures, strict=True))
    return pd.DataFrame(columns, copy=False)


def _strongest_first(values: Floats) -> Iterator[Positions]:
    """The positions in falling order of size, ties in their own order, in runs of about `_PAIRS`."""
    cuts = np.sort(-abs(values[::1024]))[_PAIRS // 1024 :: _PAIRS // 1024]
    runs: list[list[Positions]] = [[np.arange(0)] for _ in range(len(cuts) + 1)]
    for start in range(0, len(values), _PAIRS):
        run = np.searchsorted(cuts, -abs(values[start : start + _PAIRS])).astype(np.uint16)
        parts = np.split(start + np.argsort(run, kind="stable"), np.bincount(run).cumsum()[:-1])
        for held, part in zip(runs, parts, strict=False):
            held.append(part)
    for held in runs:
        positions = np.concatenate(held)
        held.clear()
        ranked = interruptible(partial(_ranked, values, positions), long=len(positions) > 4 * _PAIRS)
        yield from np.array_split(ranked, 1 + len(ranked) // _PAIRS)


def _ranked(values: Floats, positions: Positions) -> Positions:
    return positions[np.argsort(-abs(values[positions]), kind="stable")]
