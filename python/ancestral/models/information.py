"""Standard errors from the expected Fisher information, which has a block for each district.

Everything here is for one observation. A singular block gives NaN.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from ..runtime import Job, afford
from .layout import Layout, groups
from .model import Model
from .sample import Floats, Positions


def variances(model: Model, job: Job) -> Floats:
    """The asymptotic variance of each parameter, in the order of the model's layout."""
    layout = model._layout
    found = 2 * model._values**2
    districts = model.graph._native.districts()
    district_of = np.empty(layout.size, dtype=np.int64)
    district_of[np.concatenate(districts)] = np.repeat(np.arange(len(districts)), [*map(len, districts)])
    directed = np.flatnonzero(~layout.concentration)
    for members, terms in zip(
        districts, groups(district_of[layout.target[directed]], len(districts)), strict=True
    ):
        if len(terms) > 1:
            found[directed[terms]] = _district(model, np.array(members), directed[terms], job)
    if layout.undirected.any():
        found[layout.concentration] = _undirected(model, job)[layout.concentration]
    return found


def _inverse_diagonal(information: Floats, job: Job) -> Floats:
    diagonal = _core.likelihood.inverse_diagonal(information, job)
    return np.full(len(information), np.nan) if diagonal is None else np.array(diagonal)


def moments(
    matrix: Floats, a: Positions, b: Positions, rows: tuple[Positions, Positions] | None = None
) -> Floats:
    """The covariances of the products X_a X_b with those of the pairs `rows`, by default the same pairs."""
    c, d = rows or (a, b)
    afford(16.0 * len(a) * len(c), f"the information about {len(a):,} linked parameters", "use .model alone")
    found = np.empty((len(c), len(a)))
    for start in range(0, len(c), 256):
        some = slice(start, start + 256)
        of_c, of_d = matrix[c[some]], matrix[d[some]]
        found[some] = of_c.take(a, 1) * of_d.take(b, 1) + of_c.take(b, 1) * of_d.take(a, 1)
    return found


def _symmetric_information(matrix: Floats, a: Positions, b: Positions) -> Floats:
    """The information about the entries [a, b] of a covariance or a concentration, given its inverse."""
    information = moments(matrix, a, b)
    information[a == b] /= 2
    information[:, a == b] /= 2
    return information


def _district(model: Model, members: Positions, terms: Positions, job: Job) -> Floats:
    layout, implied = model._layout, model._implied
    is_slope = layout.coefficient[terms]
    slopes, errors = terms[is_slope], terms[~is_slope]
    parents = layout.source[slopes]
    among_parents = implied[parents[:, None], parents]
    found = np.empty(len(terms))
    if len(members) == 1:
        variance = model._values[errors[0]]
        found[is_slope], found[~is_slope] = variance * _inverse_diagonal(among_parents, job), 2 * variance**2
        return found

    child, a, b = (
        members.searchsorted(v) for v in (layout.target[slopes], layout.source[errors], layout.target[errors])
    )
    omega = np.zeros((len(members), len(members)))
    omega[a, b] = omega[b, a] = model._values[errors]
    inverse = np.asarray(np.linalg.inv(omega), dtype=np.float64)
    # The regression of each parent on the district's errors, which is not zero if it descends from a member.
    with_errors = implied[members[:, None], parents]
    np.subtract.at(with_errors, child, model._values[slopes, None] * among_parents)
    effects, of_child = (inverse @ with_errors).T, inverse[child]
    mixed = (of_child[:, a] * effects[:, b] + of_child[:, b] * effects[:, a]) * np.where(a == b, 0.5, 1.0)
    blocks = [[of_child[:, child] * among_parents, mixed], [mixed.T, _symmetric_information(inverse, a, b)]]
    found[is_slope], found[~is_slope] = np.split(_inverse_diagonal(np.block(blocks), job), [len(slopes)])
    return found


def _undirected(model: Model, job: Job) -> Floats:
    """Like the estimates, their variances add over the parts of the graph, less the separators."""
    layout = model._layout
    found, position = np.zeros(len(model._values)), _positions(layout)
    for vertices, shared, complete in _core.likelihood.decompose(model.graph._native, job):
        for some, sign, is_clique in (vertices, 1, complete), (vertices[:shared], -1, True):
            implied = model._implied[np.ix_(some, some)]
            if is_clique:
                a, b = np.triu_indices(len(some))
                inverse = np.linalg.inv(implied)
                part = inverse[a, a] * inverse[b, b] + inverse[a, b] ** 2
            else:
                a, b = _pairs_among(layout, some)
                part = _inverse_diagonal(_symmetric_information(implied, a, b), job)
            found[[position[some[i], some[j]] for i, j in zip(a.tolist(), b.tolist(), strict=True)]] += (
                sign * part
            )
    return found


def _positions(layout: Layout) -> dict[tuple[int, int], int]:
    ends = zip(layout.source.tolist(), layout.target.tolist(), strict=True)
    return {pair: term for term, (a, b) in enumerate(ends) for pair in ((a, b), (b, a))}


def _pairs_among(layout: Layout, vertices: list[int]) -> tuple[Any, Any]:
    """The ends, as positions in `vertices`, of the parameters that lie among them."""
    local = np.full(layout.size, -1)
    local[vertices] = np.arange(len(vertices))
    a, b = local[layout.source], local[layout.target]
    inside = (a >= 0) & (b >= 0)
    return a[inside], b[inside]
