"""Graphs as matrices, in other tools' codings."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..errors import GraphError, listing
from ..graphs.core import edge_arrays, from_arrays
from ..graphs.graph import Graph
from ..graphs.kinds import Kind
from ..graphs.marks import ARROW, MARKS, SYMBOLS, TAIL
from ..graphs.pairs import pair_keys
from ..labels import Label
from ..runtime import afford
from .access import FilePath
from .cells import COMMENT_MARKS
from .formats.table import delimited_text
from .formulas import guarded
from .parts import Parts, cautious_kind, kind_by_other_tools, refuse_roles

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
# pcalg has another coding for the classes of DAGs, its amat.cpdag.
_PCALG_CPDAG = {"->": (0, 1), "--": (1, 1)}
# The tools behind these codings write a CPDAG as they write other graphs.
_WITH_CPDAGS = ("causal-learn", "adjacency")
_KIND_IN_CORNER = re.compile(r"kind=(\w+)")
_SEVERAL_EDGES = {"ggm": {11, 101, 110, 111}, "causal-learn": {4, 5, 6}}


def _entries(coding: str, kind: str | None) -> dict[tuple[int, int], tuple[int, int]]:
    """The entries for each pair of marks, in both directions."""
    if not isinstance(coding, str) or coding not in CODINGS:
        raise GraphError(f"the coding must be one of {listing(CODINGS)}, not {coding!r}")
    by_symbol = _PCALG_CPDAG if coding == "pcalg" and kind == Kind.CPDAG else CODINGS[coding]
    forward = {MARKS[symbol]: pair for symbol, pair in by_symbol.items()}
    return forward | {(at_b, at_a): (back, forth) for (at_a, at_b), (forth, back) in forward.items()}


def to_matrix(graph: Graph, coding: str) -> pd.DataFrame:
    """A frame of 8-bit integers, with the vertices on both axes."""
    import pandas as pd

    table = np.zeros((3, 3, 2), np.int8)
    for marks, pair in _entries(coding, graph.kind).items():
        table[marks] = pair
    refuse_roles(graph, "a matrix")
    a, b, at_a, at_b = edge_arrays(graph)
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


def to_sparse(graph: Graph, weights: NDArray[Any] | None = None) -> csr_array[np.float64, tuple[int, int]]:
    """An entry at [a, b] for ``a -> b``, and at both [a, b] and [b, a] for any other edge.

    The entries are ones, or `weights`, which are in the order of the edges.
    """
    from scipy.sparse import csr_array

    a, b, at_a, at_b = edge_arrays(graph)
    values = np.ones(len(a)) if weights is None else weights.astype(float)
    forth, back = (at_a != ARROW) | (at_b != TAIL), (at_a != TAIL) | (at_b != ARROW)
    rows, columns = np.concatenate([a[forth], b[back]]), np.concatenate([b[forth], a[back]])
    entries = np.concatenate([values[forth], values[back]])
    return csr_array((entries, (rows, columns)), shape=(len(graph.nodes),) * 2)


def from_matrix(
    m: Any, coding: str, *, names: Sequence[Label] | None = None, kind: str | None = None
) -> Graph:
    """The graph of an array, a frame or a SciPy sparse matrix."""
    matrix, own_names = _unlabeled(m)
    labels = list(own_names if names is None else names)
    if len(labels) != len(own_names) or len(set(labels)) < len(labels):
        raise GraphError(f"the matrix needs {len(own_names)} distinct names, not {listing(labels)}")
    rows, columns = np.array(matrix.nonzero(), dtype=np.int64)
    a, b = np.divmod(np.unique(pair_keys(rows, columns, len(labels))), len(labels))
    forth, back = (np.ravel(matrix[i, j]) if a.size else a for i, j in ((a, b), (b, a)))
    entries = _entries(coding, kind if (np.maximum(forth, back) <= 1).all() else None)
    marks = np.full((2, len(a)), -1)
    symbols = []
    for pair_of_marks, pair in entries.items():
        if (found := (forth == pair[0]) & (back == pair[1])).any():
            marks[:, found] = np.reshape(pair_of_marks, (2, 1))
            symbols.append(SYMBOLS[pair_of_marks])
    if (wrong := np.flatnonzero((marks[0] < 0) | (a == b))).size:
        at = wrong[0]
        raise _miscoded(labels[a[at]], labels[b[at]], forth[at], back[at], coding)
    graph = from_arrays(labels, a, b, marks[0], marks[1], kind or cautious_kind(symbols))
    if kind is None and coding in _WITH_CPDAGS and "--" in symbols and graph.kind == Kind.MAG:
        return from_arrays(labels, a, b, marks[0], marks[1], kind_by_other_tools(graph.edges))
    return graph


def read_matrix(path: FilePath, coding: str, kind: str | None, encoding: str) -> Graph:
    """The graph of a matrix in a file, whose corner may state the kind."""
    from .squares import read_square

    square = read_square(path, encoding)
    stated = _KIND_IN_CORNER.fullmatch(square.corner)
    return from_matrix(
        square.matrix, coding, names=square.names, kind=kind or (stated[1] if stated else None)
    )


def matrix_text(graph: Graph, coding: str) -> str:
    """The matrix as CSV. Its corner states the kind if the entries alone would be read as another."""
    parts = Parts.of(graph)
    parts.refuse_labels(_is_fragile, "a matrix file takes only plain labels")
    implied = kind_by_other_tools(parts.edges) if coding in _WITH_CPDAGS else parts.implied_kind()
    header = ["" if graph.kind == implied else f"kind={graph.kind}", *parts.nodes]
    rows = zip(parts.nodes, to_matrix(graph, coding).to_numpy(), strict=True)
    return delimited_text(chain([header], ([label, *row.tolist()] for label, row in rows)), ",")


def _is_fragile(label: str) -> bool:
    """Whether a label at the start of a row would be lost, trimmed, taken for a comment or run."""
    trimmed = label != label.strip() or not label or not label.isprintable()
    return trimmed or label.startswith(COMMENT_MARKS) or guarded(label) != label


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
    if coding == "ggm" and forth == back == 1:
        meaning = "stand for several edges; ggm's UG() and fitConGraph use the 'adjacency' coding"
    elif {forth, back} & _SEVERAL_EDGES.get(coding, set()):
        meaning = "stand for several edges, and a pair takes one"
    elif coding == "pcalg" and {forth, back} == {0, 1}:
        meaning = "are no edge of a PAG; for an amat.cpdag, give kind='cpdag'"
    else:
        meaning = "are no edge; check the coding"
    return GraphError(
        f"in the {coding} coding the entries {forth:g} and {back:g} for {a!r} and {b!r} {meaning}"
    )
