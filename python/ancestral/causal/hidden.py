"""The hidden variables that the sampled DAGs agree on."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._core import calculus, search
from ..graphs.marks import CIRCLE, TAIL
from ..models.sample import Positions

# Hidden variables of two draws are the same if over this share of the children of either are those of both.
_OVERLAP = 0.5
# One that is in a smaller share of the draws is not listed.
_LISTED = 0.25


class HiddenVariable(NamedTuple):
    """The vertices that are its children in most of the draws that have it, and those draws' share."""

    children: list[int]
    support: float


def hidden_variables(found: search.Found, observed: int) -> list[HiddenVariable]:
    """The best supported first. A DAG's hidden variables are its vertices from `observed` on.

    The set of children that overlaps a set of the most draws is taken, with its closest match in each of
    them, and then the next.
    """
    from scipy.sparse import csr_array

    dags, classes = found.dags, [marked for _, marked, _ in found.draws]
    families = [
        (draw, children)
        for draw, dag in enumerate(dags)
        for children in _families(dag, classes[draw], observed)
    ]
    if not families:
        return []
    draws = np.array([draw for draw, _ in families])
    sizes = np.array([len(children) for _, children in families])
    members = np.concatenate([children for _, children in families])
    sets = csr_array((np.ones(len(members)), members, np.append(0, sizes.cumsum())), (len(sizes), observed))
    common = (sets @ sets.T).tocoo()
    overlaps = common.data / (sizes[common.row] + sizes[common.col] - common.data)
    is_close = overlaps > _OVERLAP
    alike = csr_array((overlaps[is_close], (common.row[is_close], common.col[is_close])), common.shape)

    agreed, is_free = [], np.ones(len(families), bool)
    for center in np.argsort(-alike.sum(axis=1), kind="stable").tolist():
        if not is_free[center]:
            continue
        span = slice(*alike.indptr[center : center + 2])
        near = alike.indices[span][np.argsort(-alike.data[span], kind="stable")]
        near = near[is_free[near]]
        matches = near[np.unique(draws[near], return_index=True)[1]]
        if (support := len(matches) / len(dags)) >= _LISTED:
            is_free[matches] = False
            children = np.flatnonzero(sets[matches].sum(axis=0) >= len(matches) / 2)
            agreed.append(HiddenVariable(children.tolist(), support))
    return sorted(agreed, key=lambda hidden: (-hidden.support, hidden.children))


def _families(dag: calculus.NativeGraph, marked: calculus.NativeGraph, observed: int) -> list[Positions]:
    """The observed children of each hidden variable that has two or more. `marked` is the DAG's class.

    A sole parent that has none itself might as well be a child, and counts as one unless the class rules that
    out.
    """
    a, b, at_a, _ = dag.arrays()
    tails, heads = np.where(at_a == TAIL, a, b), np.where(at_a == TAIL, b, a)
    first, second, at_first, at_second = marked.arrays()
    is_open = np.isin(tails, np.r_[first[at_first == CIRCLE], second[at_second == CIRCLE]])
    is_reversible = is_open & (np.bincount(heads)[heads] == 1) & ~np.isin(tails, heads)
    is_loading = (a < observed) & (b >= observed) & ((at_a != TAIL) | is_reversible)
    children, parents = a[is_loading], b[is_loading]
    order = np.argsort(parents, kind="stable")
    runs = np.split(children[order], np.flatnonzero(np.diff(parents[order])) + 1)
    return [run for run in runs if len(run) > 1]
