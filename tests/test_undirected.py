import math
import random
from itertools import combinations

import numpy as np
import pytest

import ancestral as an
from baseline import graphs as plain
from graph_cases import EFFORT, built

SLIDES = an.Covariance(
    [[4, -1, -1, -1], [-1, 2, 0, 0], [-1, 0, 2, 0], [-1, 0, 0, 2]], n=math.inf, names=[1, 2, 3, 4]
)


def random_graphs(count, largest):
    for seed in range(count * EFFORT):
        rng = random.Random(seed)
        size, density = rng.randint(2, largest), rng.uniform(0.2, 0.8)
        pairs = [pair for pair in combinations(range(size), 2) if rng.random() < density]
        yield plain.from_edges(range(size), [(a, "--", b) for a, b in pairs])


def precision_of(graph, seed=0):
    rng, matrix = np.random.default_rng(seed), np.zeros((len(graph), len(graph)))
    for a, _, b in plain.to_edges(graph):
        matrix[a, b] = matrix[b, a] = rng.uniform(0.5, 1) * rng.choice([-1, 1])
    matrix += np.eye(len(graph)) * (0.3 - np.linalg.eigvalsh(matrix)[0])
    scales = 10.0 ** rng.integers(-4, 5, len(graph))
    return matrix * np.outer(scales, scales)


def exact(precision):
    return an.Covariance(np.linalg.inv(precision), n=math.inf)


def ring(size):
    return plain.from_edges(range(size), [(v, "--", (v + 1) % size) for v in range(size)])


def test_separability_orders_and_t_sets():
    for graph in random_graphs(150, 8):
        ours, orders = built(graph), [0]
        for u, v in combinations(graph, 2):
            others = set(graph) - {u, v}
            assert ours.between(u, v) == {
                w
                for w in others
                if not plain.m_separated(graph, u, w, {v}) and not plain.m_separated(graph, w, v, {u})
            }
            if v not in graph[u]:
                orders.append(
                    len(next(s for s in plain.subsets(others) if plain.m_separated(graph, u, v, s)))
                )
                assert ours.separability_order(u, v) == orders[-1]
        assert ours.separability_order() == max(orders)


@pytest.mark.parametrize(
    ("edges", "arguments", "message"),
    [
        ("a -- b", "ab", "adjacent"),
        ("a -- b", "a", "two vertices"),
        ("a -- b", "aa", "twice"),
        ("a -> b", "", "'a' -> 'b'"),
    ],
)
def test_an_undefined_order_is_refused(edges, arguments, message):
    with pytest.raises(an.GraphError, match=message):
        an.Graph(edges).separability_order(*arguments)


def test_the_slides_matrix():
    assert an.covariance_graph(SLIDES) == an.Graph([(1, "--", v) for v in (2, 3, 4)])
    assert an.covariance_graph(SLIDES, bidirected=True).m_separated(2, 3)
    assert len(an.concentration_graph(SLIDES).edges) == 6
    assert an.perfect_markov_violation(SLIDES) == (2, 3, frozenset())
    ((path, length, weight),) = an.path_decomposition(SLIDES, 2, 3, of="precision").itertuples(index=False)
    assert (path, length, weight) == ((2, 1, 3), 2, pytest.approx(0.1))


def test_path_weights_follow_the_formula_and_sum_to_the_entry():
    for seed, graph in enumerate(random_graphs(40, 7)):
        matrix = precision_of(graph, seed)
        assert an.concentration_graph(exact(matrix)) == built(graph, kind="undirected")
        assert an.perfect_markov_violation(exact(matrix)) is None
        for table in (
            an.path_decomposition(exact(matrix), 0, 1),
            an.path_decomposition(an.Covariance(matrix, n=50), 0, 1, of="precision"),
        ):
            assert sorted(map(list, table["path"])) == sorted(plain.paths(graph, [0], 1))
            assert table["weight"].sum() == pytest.approx(
                np.linalg.inv(matrix)[0, 1], abs=1e-9 / math.sqrt(matrix[0, 0] * matrix[1, 1])
            )
            for path, length, weight in table.itertuples(index=False):
                rest = [v for v in graph if v not in path]
                ratio = np.linalg.det(matrix[np.ix_(rest, rest)]) / np.linalg.det(matrix)
                assert weight == pytest.approx(
                    (-1) ** length * matrix[path[:-1], path[1:]].prod() * ratio, rel=1e-6, abs=0
                )


def test_a_violation_that_shows_only_given_a_set():
    matrix = np.diag([1, 1, 1.2, 1, 1])
    for (a, b), value in {
        (0, 1): 0.3,
        (1, 2): 0.3,
        (0, 3): 0.3,
        (2, 3): -0.3,
        (0, 4): 0.2,
        (2, 4): 0.2,
    }.items():
        matrix[a, b] = matrix[b, a] = value
    assert an.perfect_markov_violation(exact(matrix), max_order=0) is None
    x, y, given = an.perfect_markov_violation(exact(matrix))
    assert len(given) == 1 and abs(an.partial_correlation(exact(matrix), x, y, given).r) < 1e-12
    assert not an.concentration_graph(exact(matrix)).m_separated(x, y, given)


def test_correlations_that_fade_along_a_long_path_are_no_violation():
    matrix = precision_of(ring(300))
    assert an.concentration_graph(exact(matrix)) == built(ring(300))
    assert an.perfect_markov_violation(exact(matrix), max_order=0) is None
    with pytest.raises(an.DataError, match="max_order=0"):
        an.perfect_markov_violation(exact(matrix))


def test_a_sample_is_tested():
    rows = np.random.default_rng(1).multivariate_normal(np.zeros(3), [[4, 2, 1], [2, 4, 2], [1, 2, 4]], 2000)
    assert an.concentration_graph(rows).edges == ((0, "--", 1), (1, "--", 2))
    assert len(an.covariance_graph(rows).edges) == 3
    assert an.path_decomposition(rows, 0, 2)["weight"].sum() == pytest.approx(np.cov(rows.T)[0, 2])


def test_a_listing_that_would_never_end_is_refused():
    with pytest.raises(an.DataError, match="more than 200,000 paths"):
        an.path_decomposition(np.random.default_rng(0).standard_normal((200, 60)), 0, 1)


def test_a_matrix_without_an_inverse_is_refused_by_name():
    rows = np.random.default_rng(0).standard_normal((50, 5))
    for column, message in (
        (rows[:, 1] + rows[:, 3], "1, 3, 5 are linearly"),
        (np.ones(50), "constant.*leave out 5"),
    ):
        with pytest.raises(an.DataError, match=message):
            an.concentration_graph(np.column_stack([rows, column]))
    with pytest.raises(an.DataError, match="recover"):
        an.concentration_graph(rows[:5])


@pytest.mark.parametrize("noise", [1, 1e-3], ids=["begun in float32", "too close for float32"])
def test_a_large_block_meets_the_likelihood_equations(noise):
    size, random = 1050, np.random.default_rng(0)
    graph = an.Graph([(v, "--", (v + step) % size) for v in range(size) for step in (1, 35)], range(size))
    rows = random.standard_normal((80, size)) + 0.3 * random.standard_normal((80, 1))
    rows[:, 1] = rows[:, 0] + noise * rows[:, 1]
    fit = an.fit(graph, rows)
    precision = fit.model.precision().toarray()
    misfit = np.linalg.inv(precision) - np.cov(rows.T, bias=True)
    assert fit.converged
    assert abs(misfit[precision != 0]).max() < 1e-6
    assert fit.log_likelihood == pytest.approx(
        40 * (np.linalg.slogdet(precision)[1] - size * np.log(2 * np.pi * np.e))
    )
