"""Whether the network, or a variable, is more strongly connected on one side.

These are the tests of global and node strength of the Network Comparison Test (van Borkulo and others 2023).
A strength is a sum of the sizes of partial correlations. The edges, and the regressions on their neighbors,
are those of all the rows together, which no permutation changes. So no network is learned again.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...runtime import Job
from .partials import residuals_of_pair
from .scan import Floats, Pairs, Scan
from .significance import share_at_least


class Strengths(NamedTuple):
    """The sides' overall strengths, the p-value of their difference, and each vertex's figures."""

    overall: tuple[float, float]
    p_value: float
    columns: dict[str, Floats]


def strengths_of(scan: Scan, edges: Pairs, excess: Floats, job: Job) -> Strengths:
    """`excess` is the variance of each edge's observed change over that which the permutations give it."""
    p = len(scan.values)
    observed, changes = np.zeros((2, p)), np.zeros((p, len(scan.contrasts)))
    for edge, ends in enumerate(np.column_stack([edges.a, edges.b])):
        if (residuals := residuals_of_pair(scan.values, scan.neighbors, ends)) is not None:
            sizes = abs(scan.correlations(*residuals))
            # Noise adds more to the sizes on the smaller side, so chance is not centered on 0.
            change = sizes[1] - sizes[0] - np.mean(sizes[1] - sizes[0])
            change[0] /= np.sqrt(excess[edge])
            observed[:, ends] += sizes[:, :1]
            changes[ends] += change
        job.report("strengths", edge + 1, len(excess))
    overall = abs(changes.sum(axis=0))
    z = abs(changes) / (changes.std(axis=1, keepdims=True) + 1e-300)
    columns = {
        "strength_first": observed[0],
        "strength_second": observed[1],
        "strength_p_value": np.array([share_at_least(own, own[:1])[0] for own in z]),
        # By the largest of all variables in each arrangement (Westfall and Young 1993).
        "strength_p_adjusted": share_at_least(z.max(axis=0), z[:, 0]),
    }
    first, second = (observed.sum(axis=1) / 2).tolist()
    return Strengths((first, second), float(share_at_least(overall, overall[:1])[0]), columns)
