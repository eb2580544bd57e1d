"""Standard errors from the expected Fisher information, which has a block for each district.

Everything here is for one observation. A singular block gives NaN.
"""

from __future__ import annotations

import numpy as np

from .._core import likelihood, numeric
from ..graphs.core import to_core
from ..graphs.pairs import pair_keys
from ..runtime import Job, afford
from .implied import Implied
from .layout import Layout
from .sample import Floats, Positions

# The information about this many linked parameters is inverted in about two seconds.
_QUICK_PARAMETERS = 4000


def variances(layout: Layout, values: Floats, job: Job) -> Floats:
    """The asymptotic variance of each parameter."""
    found, implied = 2 * values**2, Implied(layout, values)
    if not layout.concentration.all():
        districts = [district for district in layout.districts(~layout.concentration) if len(district[1]) > 1]
        families = [
            np.append(members, layout.source[terms[layout.coefficient[terms]]])
            for members, terms in districts
        ]
        for (members, terms), matrix in zip(districts, implied.blocks(families), strict=True):
            found[terms] = _district(layout, values, members, terms, matrix, job)
    if layout.undirected.any():
        found[layout.concentration] = _undirected(layout, implied, job)[layout.concentration]
    return found


def are_quick(layout: Layout, job: Job) -> bool:
    """Whether `variances` takes a few seconds at most, as far as the undirected edges go."""
    if layout.concentration.sum() <= _QUICK_PARAMETERS:
        return True
    graph = to_core(layout.graph)
    blocks = [vertices for vertices, _, complete in likelihood.decompose(graph, job) if not complete]
    return all(len(block) + graph.subgraph(block).edge_count() <= _QUICK_PARAMETERS for block in blocks)


def _afford(count: int) -> None:
    afford(24.0 * count**2, f"the information about {count:,} linked parameters", "use .model alone")


def _district(
    layout: Layout, values: Floats, members: Positions, terms: Positions, implied: Floats, job: Job
) -> Floats:
    """`implied` is the covariance of the members, and then of the parent in each of their coefficients."""
    is_slope, size = layout.coefficient[terms], len(members)
    slopes, errors = terms[is_slope], terms[~is_slope]
    among_parents, found = implied[size:, size:], np.empty(len(terms))
    if size == 1:
        variance = values[errors[0]]
        found[is_slope] = variance * numeric.inverse_diagonal(among_parents, job)
        found[~is_slope] = 2 * variance**2
        return found
    _afford(len(terms))
    child, a, b = (
        members.searchsorted(v) for v in (layout.target[slopes], layout.source[errors], layout.target[errors])
    )
    inverse = numeric.inverse(layout.dense(values, errors, members), 0, job)
    # The regression of each parent on the district's errors, which is not zero if it descends from a member.
    with_errors = implied[:size, size:].copy()
    np.subtract.at(with_errors, child, values[slopes, None] * among_parents)
    effects, of_child = (inverse @ with_errors).T, inverse[child]
    mixed = (of_child[:, a] * effects[:, b] + of_child[:, b] * effects[:, a]) * np.where(a == b, 0.5, 1.0)
    blocks = [
        [of_child[:, child] * among_parents, mixed],
        [mixed.T, likelihood.information(inverse, a, b, job)],
    ]
    found[is_slope], found[~is_slope] = np.split(
        numeric.inverse_diagonal(np.block(blocks), job), [len(slopes)]
    )
    return found


def _undirected(layout: Layout, implied: Implied, job: Job) -> Floats:
    """Like the estimates, their variances add over the parts of the graph, less the separators."""
    graph = to_core(layout.graph)
    found, parts = np.zeros(len(layout.source)), likelihood.decompose(graph, job)
    keys = pair_keys(layout.source, layout.target, layout.size)
    order, sets = np.argsort(keys), [np.array(part[0]) for part in parts]
    keys = keys[order]
    for (_, shared, complete), vertices, matrix in zip(parts, sets, implied.blocks(sets), strict=True):
        for size, sign, is_clique in (len(vertices), 1, complete), (shared, -1, True):
            a, b, _, _ = graph.subgraph(vertices[:size].tolist()).arrays()
            a, b = np.append(a, np.arange(size)), np.append(b, np.arange(size))
            if is_clique:
                inverse = numeric.inverse(matrix[:size, :size], 0, job)
                part = inverse[a, a] * inverse[b, b] + inverse[a, b] ** 2
            else:
                _afford(len(a))
                part = numeric.inverse_diagonal(likelihood.information(matrix, a, b, job), job)
            found[order[keys.searchsorted(pair_keys(vertices[a], vertices[b], layout.size))]] += sign * part
    return found
