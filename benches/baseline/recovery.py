"""Partial correlation, the PC-stable skeleton and uPC, from their definitions.

A test is a function `independent(x, y, given)`, and a graph is a set of pairs `(a, b)` with `a < b`.
"""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import combinations

Matrix = Sequence[Sequence[float]]
Independent = Callable[[int, int, Sequence[int]], bool]
Pairs = set[tuple[int, int]]

CROWDED = 32


def correlation_matrix(rows: Matrix) -> list[list[float]]:
    units = []
    for column in zip(*rows, strict=True):
        mean = sum(column) / len(column)
        length = math.sqrt(sum((x - mean) ** 2 for x in column))
        units.append([(x - mean) / length for x in column])
    return [[sum(x * y for x, y in zip(a, b, strict=True)) for b in units] for a in units]


def partial_correlation(matrix: Matrix, x: int, y: int, given: Sequence[int]) -> float:
    """Eliminates the given variables from the covariance matrix, one by one."""
    order = [x, y, *given]
    left = [[matrix[a][b] for b in order] for a in order]
    while len(left) > 2:
        last = left.pop()
        left = [[row[j] - row[-1] * last[j] / last[-1] for j in range(len(left))] for row in left]
    return left[0][1] / math.sqrt(left[0][0] * left[1][1])


def p_value(r: float, n: float, order: int) -> float:
    return math.erfc(math.sqrt(n - order - 3) * abs(math.atanh(r)) / math.sqrt(2))


def fisher_z(matrix: Matrix, n: float, alpha: float) -> Independent:
    def independent(x: int, y: int, given: Sequence[int]) -> bool:
        if n - len(given) - 3 <= 0:
            return False
        r = partial_correlation(matrix, x, y, given)
        return abs(r) < 1e-10 if math.isinf(n) else p_value(r, n, len(given)) >= alpha

    return independent


def k_graph(p: int, independent: Independent, k: int) -> Pairs:
    def separated(x: int, y: int) -> bool:
        return any(independent(x, y, s) for s in combinations(set(range(p)) - {x, y}, k))

    return {pair for pair in combinations(range(p), 2) if not separated(*pair)}


def neighbors(p: int, graph: Pairs) -> list[set[int]]:
    around: list[set[int]] = [set() for _ in range(p)]
    for a, b in graph:
        around[a].add(b)
        around[b].add(a)
    return around


def skeleton(p: int, independent: Independent, max_order: int | None = None) -> Pairs:
    graph = k_graph(p, independent, 0)
    for k in range(1, p if max_order is None else max_order + 1):
        around = neighbors(p, graph)
        graph = {
            (u, v)
            for u, v in graph
            if not any(independent(u, v, s) for end in (u, v) for s in combinations(around[end] - {u, v}, k))
        }
    return graph


def reach(around: Sequence[set[int]], start: int, allowed: Collection[int]) -> set[int]:
    seen, frontier = {start}, [start]
    while frontier:
        new = {w for w in around[frontier.pop()] if w in allowed} - seen
        seen |= new
        frontier += new
    return seen


def is_t_set(around: Sequence[set[int]], u: int, v: int, given: Iterable[int]) -> bool:
    """Whether every member reaches u without v, and v without u, within the set."""
    members = set(given)
    return members <= reach(around, u, members) and members <= reach(around, v, members)


def upc(p: int, independent: Independent, t_set_rule: bool = True) -> list[Pairs]:
    """The graph after each order."""
    levels = [k_graph(p, independent, 0)]
    marginal = neighbors(p, levels[0])
    while True:
        k, around = len(levels), neighbors(p, levels[-1])
        first = neighbors(p, levels[1]) if k > 1 else [set() for _ in range(p)]
        unsettled, removed = False, set()
        for u, v in levels[-1]:
            # A neighbor of one end is in the edge's block if it reaches the other end without the first.
            sides = [
                (around[end] - {other}) & reach(around, other, set(range(p)) - {end})
                for end, other in ((u, v), (v, u))
                if len(first[end]) <= CROWDED or (len(first[end]), end) < (len(first[other]), other)
            ]
            if min(map(len, sides)) < k:
                continue
            unsettled = True
            sets = (s for side in sides for s in combinations(side, k))
            if any(independent(u, v, s) for s in sets if not t_set_rule or is_t_set(marginal, u, v, s)):
                removed.add((u, v))
        if not unsettled:
            return levels
        levels.append(levels[-1] - removed)
