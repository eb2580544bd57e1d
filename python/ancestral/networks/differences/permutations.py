"""The ways in which the rows could have fallen to the two sides, if the sides were alike.

What moves is a bundle of rows. A permutation then costs a sum over about a hundred bundles, however many the
rows are, and the test stays exact, because bundles of like rows are as exchangeable as rows are. The rows of
a group stay in one bundle. A group with rows on both sides has a bundle on each, and those two only swap.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_BUNDLES = 80
# The smaller side keeps at least this many bundles, or all its groups.
_FEWEST_ON_A_SIDE = 30
_FIRST, _SECOND, _BOTH = 1, 2, 3


class Permutations(NamedTuple):
    """Bundles, and their places in each arrangement. The first arrangement is the one observed.

    Attributes
    ----------
    bundles
        The bundle of each row.
    contrasts
        For each arrangement, the weights that turn the bundles' sums into the second side's mean less the
        first's, scaled to variance 1 for independent rows of variance 1.
    distinct
        How many arrangements there are to draw from.
    """

    bundles: NDArray[np.int64]
    contrasts: NDArray[np.float64]
    distinct: int


def permutations_of(
    is_second: NDArray[np.bool_], groups: NDArray[np.int64], count: int, seed: int
) -> Permutations:
    """`count` random arrangements, after the observed one."""
    random = np.random.default_rng(seed)
    groups = np.unique(groups, return_inverse=True)[1]
    places = np.zeros(groups.max() + 1, np.int64)
    np.bitwise_or.at(places, groups, np.where(is_second, _SECOND, _FIRST))
    members = [np.flatnonzero(places == place) for place in (_FIRST, _SECOND, _BOTH)]
    firsts, seconds, paired = map(len, members)
    size = max(
        1,
        min((firsts + seconds + 2 * paired) / _BUNDLES, (min(firsts, seconds) + paired) / _FEWEST_ON_A_SIDE),
    )
    firsts, seconds, paired = (math.ceil(len(some) / size) for some in members)

    # The bundles in order: of the first side alone, of the second alone, then the paired ones of each.
    lone, bundle_of_group = firsts + seconds, np.zeros_like(places)
    for some, start, number in zip(members, (0, firsts, lone), (firsts, seconds, paired), strict=True):
        bundle_of_group[random.permutation(some)] = start + np.arange(len(some)) % max(number, 1)
    bundles = bundle_of_group[groups] + paired * (is_second & (places[groups] == _BOTH))

    observed = np.arange(lone) >= firsts
    shuffled = np.vstack([observed, random.permuted(np.tile(observed, (count, 1)), axis=1)])
    swapped = np.vstack([np.zeros(paired, bool), random.random((count, paired)) < 0.5])
    on_second = np.hstack([shuffled, swapped, ~swapped])
    n, second = len(bundles), (on_second @ np.bincount(bundles))[:, None]
    contrasts = np.where(on_second, 1 / second, -1 / (n - second)) * np.sqrt(second * (n - second) / n)
    return Permutations(bundles, contrasts, math.comb(lone, firsts) * 2**paired)
