"""The PAG of a MAG by Zhang's (2008) ten rules, as his paper states them."""

from itertools import combinations, pairwise, permutations

from .graphs import ARROW, CIRCLE, TAIL, collider, directed, paths


def to_pag(mag):
    pag = {v: dict.fromkeys(mag[v], CIRCLE) for v in mag}
    for b in mag:
        for a, c in combinations(mag[b], 2):
            if c not in mag[a] and collider(mag, a, b, c):
                pag[b][a] = pag[b][c] = ARROW
    for rules in (_rules_1_to_4, _rule_5, _rules_6_and_7, _rules_8_to_10):
        while marks := [(a, b, mark) for a, b, mark in rules(pag, mag) if pag[a][b] == CIRCLE]:
            for a, b, mark in marks:
                pag[a][b] = mark
    return pag


def is_equivalent(first, second):
    return to_pag(first) == to_pag(second)


def _triples(pag):
    return ((a, b, c) for b in pag for a, c in permutations(pag[b], 2))


def _rules_1_to_4(pag, mag):
    for a, b, c in _triples(pag):
        if c not in pag[a]:
            if pag[b][a] == ARROW and pag[b][c] == CIRCLE:
                yield from [(b, c, TAIL), (c, b, ARROW)]
            if collider(pag, a, b, c):
                yield from ((b, d, ARROW) for d in pag[b] if pag[d].get(a) == pag[d].get(c) == CIRCLE)
            continue
        if pag[b][a] == pag[c][b] == ARROW and TAIL in (pag[a][b], pag[b][c]):
            yield c, a, ARROW
        if pag[b][c] == CIRCLE and _is_discriminated(pag, a, b, c):
            yield c, b, ARROW
            yield from [(b, a, ARROW), (b, c, ARROW)] if collider(mag, a, b, c) else [(b, c, TAIL)]


def _is_discriminated(pag, a, b, c):
    def passable(u, v, w):
        return collider(pag, u, v, w) and directed(pag, v, c)

    return any(any(paths(pag, [b, a], far, passable)) for far in pag if far != c and far not in pag[c])


def _uncovered(pag, start, end, allowed):
    if allowed(*start):
        yield from paths(pag, list(start), end, lambda a, b, c: c not in pag[a] and allowed(b, c))


def _rule_5(pag, _):
    def circle(a, b):
        return pag[a][b] == pag[b][a] == CIRCLE

    for b, a, c in _triples(pag):
        if circle(a, b) and c not in pag[b]:
            for path in _uncovered(pag, (a, c), b, circle):
                if path[-2] not in pag[a]:
                    yield from ((*ends, TAIL) for pair in pairwise([*path, a]) for ends in permutations(pair))


def _rules_6_and_7(pag, _):
    for a, b, c in _triples(pag):
        if pag[a][b] == TAIL and (pag[b][a] == TAIL or (pag[b][a] == CIRCLE and c not in pag[a])):
            yield b, c, TAIL


def _rules_8_to_10(pag, _):
    def seconds(a, end):
        def possible(u, v):
            return pag[u][v] != ARROW and pag[v][u] != TAIL

        return [b for b in pag[a] if any(_uncovered(pag, (a, b), end, possible))]

    partly = [(a, c) for a in pag for c in pag[a] if (pag[a][c], pag[c][a]) == (CIRCLE, ARROW)]
    for a, c in partly:
        parents = [b for b in pag[c] if directed(pag, b, c)]
        forks = ((u, v) for b, d in combinations(parents, 2) for u in seconds(a, b) for v in seconds(a, d))
        if (
            any(pag[a].get(b) == TAIL and pag[b][a] != TAIL for b in parents)
            or any(b != c and b not in pag[c] for b in seconds(a, c))
            or any(u != v and v not in pag[u] for u, v in forks)
        ):
            yield a, c, TAIL
