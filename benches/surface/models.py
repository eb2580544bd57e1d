"""Models and their fits."""

import numpy as np

import ancestral as an
from designs import covariance_of, hidden_dag, random_mag

from . import family, timed


@family("A MAG with edges of all kinds, on 2p + 100 rows, by variables", 100)
def models(p):
    graph = random_mag(p, 9, degree=2.4, bidirected=0.25, undirected=0.1)
    model = an.Model.random(graph, 9)
    rows, exact = model.sample(2 * p + 100, 9).to_numpy(), model.covariance
    data, fit, turned = covariance_of(rows), an.fit(graph, rows), an.fit(graph.to_pag(), rows)
    dag = an.Graph([edge for edge in graph.edges if edge[1] == "->"], graph.nodes)
    chain = an.Graph([edge for edge in graph.edges if edge[1] != "<->"], graph.nodes)
    x, _, y = dag.edges[-1]
    cov = "floor: `numpy.cov`", timed(lambda: np.cov(rows.T))
    inverse = "floor: `numpy.linalg.inv`", timed(lambda: np.linalg.inv(data.matrix))
    draw = "floor: as many normal draws", lambda: np.random.default_rng(0).standard_normal((1000, p))
    yield "`fit`, `.bic`", lambda: an.fit(graph, rows).bic, *cov
    yield "`fit`, `.summary()`", lambda: an.fit(graph, data).summary(), *inverse
    if p <= 100:  # they are refused for a million absent edges
        yield "`fit`, `.modification_indices()`", lambda: an.fit(graph, data).modification_indices(), *inverse
    yield "`independence_tests`", lambda: an.independence_tests(graph, data), *inverse
    yield "`fit_chain_graph`", lambda: an.fit_chain_graph(chain, data).bic, *inverse
    yield "`likelihood_ratio_test`", lambda: an.likelihood_ratio_test(fit, turned), *inverse
    yield "`effect`", lambda: an.effect(dag, rows, x, y), *cov
    yield "`edge_exclusion_deviances`", lambda: an.edge_exclusion_deviances(data), *inverse
    yield "`Model.random`, `.covariance`", lambda: an.Model.random(graph).covariance, *inverse
    yield "`Model.from_covariance`", lambda: an.Model.from_covariance(graph, exact), *inverse
    yield "`Model.precision`", model.precision, *inverse
    yield "`Model.sample`, 1,000 rows", lambda: model.sample(1000), *draw


@family("Sparse models on 100 rows, by variables", 400)
def wide_models(p):
    undirected, dag = random_mag(p, 9, undirected=1), random_mag(p, 9, bidirected=0, undirected=0)
    rows, directed_rows = (an.Model.random(graph).sample(100).to_numpy() for graph in (undirected, dag))
    inverse = "floor: `numpy.linalg.inv`", timed(lambda: np.linalg.inv(np.eye(p)))
    yield "`fit`, undirected", lambda: an.fit(undirected, rows).model.precision(), *inverse
    yield "`fit`, a DAG, `.parameters`", lambda: an.fit(dag, directed_rows).parameters, *inverse


@family("Forward selection on 20p rows, by variables", 20)
def selection(p):
    rows, _ = hidden_dag(p, p // 6, 2.5, 20 * p, 9)
    data = covariance_of(rows)
    graph = an.forward_selection(data).graph
    refits = "floor: a `fit` for each step", graph.edge_count * timed(lambda: an.fit(graph, data))
    yield "`forward_selection`", lambda: an.forward_selection(data), *refits
