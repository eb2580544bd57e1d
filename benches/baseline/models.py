"""Iterative conditional and proportional fitting on whole matrices, in plain Python."""

import math


def inverse(matrix):
    """The inverse of a positive definite matrix and its log determinant, by Gauss-Jordan elimination."""
    size = len(matrix)
    rows = [[*row, *(float(i == j) for j in range(size))] for i, row in enumerate(matrix)]
    log_determinant = 0.0
    for i in range(size):
        pivot = rows[i][i]
        log_determinant += math.log(pivot)
        rows[i] = [entry / pivot for entry in rows[i]]
        for j in range(size):
            if j != i and (factor := rows[j][i]):
                rows[j] = [entry - factor * other for entry, other in zip(rows[j], rows[i], strict=True)]
    return [row[size:] for row in rows], log_determinant


def dot(left, right):
    return sum(a * b for a, b in zip(left, right, strict=True))


def product(left, right):
    columns = [*zip(*right, strict=True)]
    return [[dot(row, column) for column in columns] for row in left]


def sandwich(outer, inner):
    """outer inner outerᵀ"""
    return [[dot(row, other) for other in outer] for row in product(outer, inner)]


def among(matrix, vertices):
    return [[matrix[a][b] for b in vertices] for a in vertices]


def identity(size):
    return [[float(i == j) for j in range(size)] for i in range(size)]


def fit_undirected(sample, pairs, tolerance):
    """The implied covariance, by fitting the margin of each edge in turn."""
    size = len(sample)
    concentration = [[(i == j) / sample[i][i] for j in range(size)] for i in range(size)]
    change = math.inf
    while change > tolerance:
        change = 0.0
        for pair in pairs:
            wanted, _ = inverse(among(sample, pair))
            present, _ = inverse(among(inverse(concentration)[0], pair))
            for i, j in (0, 0), (0, 1), (1, 0), (1, 1):
                concentration[pair[i]][pair[j]] += wanted[i][j] - present[i][j]
                change += abs(wanted[i][j] - present[i][j])
    return inverse(concentration)[0]


def deviance(edges, sample, n, tolerance=1e-9):
    """The deviance of an ancestral graph, given as triples on the vertices 0 … p - 1."""
    size = len(sample)
    parents = [[a for a, kind, b in edges if (kind, b) == ("->", v)] for v in range(size)]
    spouses = [[a + b - v for a, kind, b in edges if kind == "<->" and v in (a, b)] for v in range(size)]
    undirected = sorted({v for a, kind, b in edges if kind == "--" for v in (a, b)})
    pairs = [(undirected.index(a), undirected.index(b)) for a, kind, b in edges if kind == "--"]
    omega = [[(i == j) * sample[i][i] for j in range(size)] for i in range(size)]
    for a, row in zip(undirected, fit_undirected(among(sample, undirected), pairs, tolerance), strict=True):
        for b, entry in zip(undirected, row, strict=True):
            omega[a][b] = entry

    unit, to_errors, change = identity(size), identity(size), math.inf
    while change > tolerance:
        change = 0.0
        for v in (v for v in range(size) if parents[v] or spouses[v]):
            others = [u for u in range(size) if u != v]
            precision = inverse(among(omega, others))[0] if spouses[v] else []
            positions = [others.index(u) for u in spouses[v]]
            pseudo = product([precision[i] for i in positions], [to_errors[u] for u in others])
            *gram, last = sandwich([*(unit[u] for u in parents[v]), *pseudo, unit[v]], sample)
            weights = [dot(row, last[:-1]) for row in inverse([row[:-1] for row in gram])[0]]
            covariances = weights[len(parents[v]) :]
            for u, weight in zip(parents[v], weights, strict=False):
                change += abs(to_errors[v][u] + weight)
                to_errors[v][u] = -weight
            for u, weight in zip(spouses[v], covariances, strict=True):
                change += abs(omega[v][u] - weight)
                omega[v][u] = omega[u][v] = weight
            explained = dot(covariances, [dot(row, covariances) for row in among(precision, positions)])
            omega[v][v] = last[-1] - dot(weights, last[:-1]) + explained

    precision, log_determinant = inverse(omega)
    trace = sum(map(dot, precision, sandwich(to_errors, sample)))
    return n * (log_determinant + trace - inverse(sample)[1] - size)
