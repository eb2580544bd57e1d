"""Graphs as matrices, in other tools' codings."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..errors import GraphError, listing
from ..graphs.graph import Graph
from ..graphs.marks import ARROW, MARKS, SYMBOLS, TAIL
from ..graphs.pairs import pair_keys
from ..labels import Label
from ..runtime import afford
from .parts import cautious_kind, refuse_roles

if TYPE_CHECKING:
    import pandas as pd
    from scipy.sparse import csr_array

# For each edge from a to b, the entries (M[a, b], M[b, a]).
CODINGS = {
    "pcalg": {"->": (2, 3), "<->": (2, 2), "--": (3, 3), "o->": (2, 1), "o-o": (1, 1), "--o": (1, 3)},
    "ggm": {"->": (1, 0), "<->": (100, 100), "--": (10, 10)},
    "causal-learn": {
        "->": (-1, 1),
        "<->": (1, 1),
        "--": (-1, -1),
        "o->": (2, 1),
        "o-o": (2, 2),
        "--o": (-1, 2),
    },
    "adjacency": {"->": (1, 0), "--": (1, 1)},
}
_SEVERAL_EDGES = {"ggm": {11, 101, 110, 111}, "causal-learn": {4, 5, 6}}


def _entries(coding: str) -> dict[tuple[int, int], tuple[int, int]]:
    """The entries for each pair of marks, in both directions."""
    if not isinstance(coding, str) or coding not in CODINGS:
        raise GraphError(f"the coding must be one of {listing(CODINGS)}, not {coding!r}")
    forward = {MARKS[symbol]: pair for symbol, pair in CODINGS[coding].items()}
    return forward | {(at_b, at_a): (back, forth) for (at_a, at_b), (forth, back) in forward.items()}


def to_matrix(graph: Graph, coding: str) -> pd.DataFrame:
    """A frame of 8-bit integers, with the vertices on both axes."""
    import pandas as pd

    table = np.zeros((3, 3, 2), np.int8)
    for marks, pair in _entries(coding).items():
        table[marks] = pair
    refuse_roles(graph, "a matrix")
    a, b, at_a, at_b = graph._arrays()
    forth, back = table[at_a, at_b].T
    if (lacking := np.flatnonzero((forth == 0) & (back == 0))).size:
        source, symbol, target = graph.edges[lacking[0]]
        raise GraphError(f"the {coding} coding lacks the edge {source!r} {symbol} {target!r}; use 'pcalg'")
    p = len(graph.nodes)
    afford(p * p, f"a matrix of {p:,} vertices", "use to_sparse()")
    matrix = np.zeros((p, p), np.int8)
    matrix[a, b], matrix[b, a] = forth, back
    labels = pd.Index(list(graph.nodes))
    return pd.DataFrame(matrix, index=labels, columns=labels, copy=False)


def to_sparse(graph: Graph) -> csr_array[np.float64, tuple[int, int]]:
    """Ones at [a, b] for ``a -> b``, and at both [a, b] and [b, a] for any other edge."""
    from scipy.sparse import csr_array

    a, b, at_a, at_b = graph._arrays()
    forth, back = (at_a != ARROW) | (at_b != TAIL), (at_a != TAIL) | (at_b != ARROW)
    rows, columns = np.concatenate([a[forth], b[back]]), np.concatenate([b[forth], a[back]])
    return csr_array((np.ones(len(rows)), (rows, columns)), shape=(len(graph.nodes),) * 2)


def from_matrix(
    m: Any, coding: str, *, names: Sequence[Label] | None = None, kind: str | None = None
) -> Graph:
    """The graph of an array, a frame or a SciPy sparse matrix."""
    entries = _entries(coding)
    matrix, own_names = _unlabeled(m)
    labels = list(own_names if names is None else names)
    if len(labels) != len(own_names) or len(set(labels)) < len(labels):
        raise GraphError(f"the matrix needs {len(own_names)} distinct names, not {listing(labels)}")
    rows, columns = np.array(matrix.nonzero(), dtype=np.int64)
    a, b = np.divmod(np.unique(pair_keys(rows, columns, len(labels))), len(labels))
    forth, back = (np.ravel(matrix[i, j]) if a.size else a for i, j in ((a, b), (b, a)))
    marks = np.full((2, len(a)), -1)
    symbols = []
    for pair_of_marks, pair in entries.items():
        if (found := (forth == pair[0]) & (back == pair[1])).any():
            marks[:, found] = np.reshape(pair_of_marks, (2, 1))
            symbols.append(SYMBOLS[pair_of_marks])
    if (wrong := np.flatnonzero((marks[0] < 0) | (a == b))).size:
        at = wrong[0]
        raise _miscoded(labels[a[at]], labels[b[at]], forth[at], back[at], coding)
    return Graph._from_arrays(labels, a, b, marks[0], marks[1], kind or cautious_kind(symbols))


def _unlabeled(m: Any) -> tuple[Any, Sequence[Label]]:
    """A square matrix that takes arrays of indices, and its labels."""
    names = list(m.columns) if hasattr(m, "columns") else None
    if names is not None and hasattr(m, "index") and list(m.index) not in (names, list(range(len(names)))):
        if m.shape[0] == m.shape[1] and not (m.index.is_unique and set(m.index) == set(names)):
            raise GraphError(f"the rows are {listing(m.index)} but the columns are {listing(names)}")
        m = m.reindex(names) if m.shape[0] == m.shape[1] else m
    sparse = sys.modules.get("scipy.sparse")
    matrix: NDArray[Any]
    try:
        matrix = sparse.csr_array(m) if sparse and sparse.issparse(m) else np.asarray(m)
        matrix = matrix if matrix.dtype.kind in "biuf" else matrix.astype(float)
    except (TypeError, ValueError) as cause:
        raise GraphError(f"the matrix must hold numbers: {cause}") from None
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise GraphError(f"the matrix must be square, not of shape {matrix.shape}")
    return matrix, range(matrix.shape[0]) if names is None else names


def _miscoded(a: Label, b: Label, forth: float, back: float, coding: str) -> GraphError:
    if a == b:
        return GraphError(f"the diagonal must be zero, but it is {forth:g} at {a!r}")
    several = {forth, back} & _SEVERAL_EDGES.get(coding, set()) or (coding == "ggm" and forth == back == 1)
    meaning = "stand for several edges, and a pair takes one" if several else "are no edge; check the coding"
    return GraphError(
        f"in the {coding} coding the entries {forth:g} and {back:g} for {a!r} and {b!r} {meaning}"
    )
