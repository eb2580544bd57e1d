"""Every public function for models and the search, on a small and a large input and at ten times the size."""

import numpy as np

import ancestral as an
from designs import covariance_of, hidden_dag, random_mag
from harness import report, seconds


def mixed(p):
    graph = random_mag(p, 9, degree=2.4, bidirected=0.25, undirected=0.1)
    model = an.Model.random(graph, 9)
    return graph, model, model.sample(2 * p + 100, 9).to_numpy()


def floors(p):
    """Each function beside the NumPy call that does the least that it must."""
    graph, model, rows = mixed(p)
    matrix, data = np.cov(rows.T), covariance_of(rows)
    exact = model.covariance
    fit = an.fit(graph, rows)
    turned = an.fit(graph.to_pag(), rows)
    dag = an.Graph([edge for edge in graph.edges if edge[1] == "->"], graph.nodes)
    chain = an.Graph([edge for edge in graph.edges if edge[1] != "<->"], graph.nodes)
    x, _, y = dag.edges[-1]
    cov, inv = ("np.cov", lambda: np.cov(rows.T)), ("np.linalg.inv", lambda: np.linalg.inv(matrix))
    draw = "standard_normal", lambda: np.random.default_rng(0).standard_normal((1000, p))
    return {
        "fit": (lambda: an.fit(graph, rows).bic, *cov),
        "fit, deviance": (lambda: an.fit(graph, data).deviance, *inv),
        "fit, summary": (lambda: an.fit(graph, data).summary(), *inv),
        "fit_chain_graph": (lambda: an.fit_chain_graph(chain, data).bic, *inv),
        "likelihood_ratio_test": (lambda: an.likelihood_ratio_test(fit, turned), *inv),
        "effect": (lambda: an.effect(dag, rows, x, y), *cov),
        "edge_exclusion_deviances": (lambda: an.edge_exclusion_deviances(data), *inv),
        "Model.random, covariance": (lambda: an.Model.random(graph).covariance, *inv),
        "Model.from_covariance": (lambda: an.Model.from_covariance(graph, exact), *inv),
        "Model.precision": (model.precision, *inv),
        "Model.sample": (lambda: model.sample(1000), *draw),
    }


def main():
    for p in 12, 120, 1200:
        for name, (ours, floor, theirs) in floors(p).items():
            report(f"{name}, p = {p}", seconds(ours, 0.2, 5), floor, seconds(theirs, 0.1, 3))
    for name, work, sizes in (
        ("forward_selection", an.forward_selection, (6, 60)),
        ("search", an.search, (12, 120, 1200)),
        ("search, model_table", lambda rows: an.search(rows).model_table(), (12, 120)),
    ):
        for p in sizes:
            rows, _ = hidden_dag(p, p // 6, 2.5, 700, 9)
            ours = seconds(lambda work=work, rows=rows: work(rows), 0.2, 3)
            report(f"{name}, p = {p}", ours, "np.cov", seconds(lambda rows=rows: np.cov(rows.T), 0.1, 3))
    for p in 400, 4000:
        graph = random_mag(p, 9, undirected=1)
        rows = an.Model.random(graph).sample(100).to_numpy()
        ours = seconds(lambda graph=graph, rows=rows: an.fit(graph, rows).model.precision(), 0.2, 3)
        floor = seconds(lambda p=p: np.linalg.inv(np.eye(p)), 0.1, 3)
        report(f"fit, undirected, 100 rows, p = {p}", ours, "np.linalg.inv", floor)


if __name__ == "__main__":
    main()
