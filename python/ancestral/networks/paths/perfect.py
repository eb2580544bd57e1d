"""Whether a matrix has only the independences that its concentration graph shows."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import combinations
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from ..._core import numeric
from ...errors import DataError
from ...graphs.core import positions, to_core
from ...graphs.graph import Graph
from ...graphs.separation import Independence
from ...labels import label_order
from ...options import checked_count
from ...preparation.options import SharedOptions
from ...runtime import Job, interruptible
from .matrices import Array, Matrices, batches

# Large matrices are handled in pieces of about this many multiplications, for Ctrl-C to be seen between.
_PIECE = 5e9
# The search stops beyond this many multiplications.
_MOST_WORK = 4e9


def perfect_markov_violation(
    data: Any, *, max_order: int | None = None, **shared: Unpack[SharedOptions]
) -> Independence | None:
    """An independence of the matrix that is no separation in its concentration graph; None if there is none.

    The matrix is taken as exact, and the witness ``(x, y, given)`` has a smallest set. To answer None, every
    set must be tried in each connected part that is not a tree, which is refused beyond 19 variables.

    Parameters
    ----------
    data : array, frame, Prepared or Covariance
        Arrays and frames have a row for each observation.
    max_order : int, optional
        The size of the largest set to try.
    **shared
        The options of `prepare`. By default rows and columns are taken as they are.

    Returns
    -------
    Independence or None

    See Also
    --------
    upc : Assumes that there is no violation.

    Examples
    --------
    >>> import math, ancestral as an
    >>> print(an.perfect_markov_violation(an.Covariance([[2, 1, 0], [1, 2, 1], [0, 1, 2]], n=math.inf)))
    0 _||_ 2
    """
    max_order = checked_count("max_order", max_order)
    matrices = Matrices.of(data, **shared)
    parts = [*_parts_with_cycles(matrices.pattern(matrices.precision))]
    work = 0.0
    for order in range(max(map(len, parts), default=0) - 2):
        if max_order is not None and order > max_order:
            break
        for part in (part for part in parts if len(part) - 2 > order):
            if order > 0:
                work += math.comb(len(part), order) * (len(part) - order) ** 3
            if work > _MOST_WORK:
                raise DataError(
                    f"no set of up to {order - 1} variables shows a violation, and the larger sets among "
                    f"{len(part)} connected variables are too many to try; pass max_order={order - 1}"
                )
            if found := _cancellation(matrices.precision[np.ix_(part, part)], order):
                x, y, *given = (matrices.names[part[i]] for i in found)
                return Independence(x, y, frozenset(given))
    return None


def _parts_with_cycles(graph: Graph) -> Iterator[NDArray[np.int64]]:
    """The connected parts, in label order, less the trees: every Gaussian on a tree is perfectly Markov."""
    left = {*graph.nodes}
    for label in (graph.nodes[i] for i in label_order(graph.nodes)):
        if label in left:
            part = [*graph.anterior(label)]
            left.difference_update(part)
            vertices = positions(graph, [part[i] for i in label_order(part)])
            if to_core(graph).subgraph(vertices).edge_count() >= len(part):
                yield np.array(vertices)


def _cancellation(precision: Array, order: int) -> list[int] | None:
    """Two vertices and `order` others, given which the two are connected and yet uncorrelated.

    The covariance of x and y is a sum over the neighbors of x. It counts as zero only if the terms cancel, so
    a covariance that has merely faded along a long path does not.
    """
    p = len(precision)
    for batch in batches(combinations(range(p), order), p):
        free = np.ones((len(batch), p), dtype=bool)
        np.put_along_axis(free, np.array(batch, dtype=np.int64), False, axis=1)
        rest = np.nonzero(free)[1].reshape(len(batch), -1)
        blocks = interruptible(partial(_scaled_blocks, precision, rest), long=p > 3000)
        inverses = np.linalg.inv(blocks) if order else numeric.inverse(blocks[0], 0, Job(range(p)))[None]
        sizes = np.abs(inverses, out=inverses)
        for rows in np.array_split(np.arange(p - order), 1 + int(p**3 / _PIECE)):
            terms = abs(blocks[:, rows]) @ sizes
            for i, row, y in np.argwhere((terms > 1e-5) & (sizes[:, rows] < 1e-9 * terms))[:1]:
                return [*sorted(rest[i, [rows[row], y]]), *batch[i]]
    return None


def _scaled_blocks(matrix: Array, subsets: NDArray[np.int64]) -> Array:
    blocks = matrix[subsets[:, :, None], subsets[:, None]]
    scales = np.sqrt(blocks.diagonal(axis1=1, axis2=2))
    blocks /= scales[:, :, None] * scales[:, None]
    return blocks
