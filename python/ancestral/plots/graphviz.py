"""The one call into Graphviz. It sees numbers only, never a label."""

import threading
from collections.abc import Iterable
from typing import Any

import numpy as np
from pygraphviz import AGraph

from .scene import Points

# Graphviz keeps its state in globals.
_LOCK = threading.Lock()


def laid_out(program: str, statements: Iterable[str]) -> Any:
    """The directed graph of these statements in DOT, with the positions that `program` gives it."""
    with _LOCK:
        graph = AGraph(string='digraph { node [label=""]; ' + "; ".join(statements) + " }")
        graph.layout(program)
    return graph


def centers(graph: Any, vertices: Iterable[int]) -> Points:
    """The positions of some vertices, in points."""
    return np.array([graph.get_node(v).attr["pos"].split(",") for v in vertices], float).reshape(-1, 2)


def moved_apart(points: Points, boxes: Points) -> Points:
    """Places near `points` at which boxes of these widths and heights do not overlap (Dwyer et al. 2005)."""
    statements = ['overlap=vpsc; sep="+0"; splines=none; node [shape=box, fixedsize=true]']
    for v, ((x, y), (width, height)) in enumerate(zip((72 * points).tolist(), boxes.tolist(), strict=True)):
        statements.append(f'{v} [pos="{x:.2f},{y:.2f}", width={width:.3f}, height={height:.3f}]')
    return centers(laid_out("nop", statements), range(len(points))) / 72
