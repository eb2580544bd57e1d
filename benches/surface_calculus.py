"""Every public function of graphs and FCI at three sizes, beside networkx or a floor.

A floor is the least that any Python code must do, so ours is expected to be the slower there.
"""

import math
import pickle
import sys
from collections.abc import Callable, Iterator
from itertools import islice

import networkx as nx
import numpy as np

import ancestral as an
from graph_families import random_dag, random_queries
from harness import report, seconds
from simulate import dag_rows

Work = Callable[[], object]
Case = tuple[str, Work, str, Work]


def fresh(graph: an.Graph) -> an.Graph:
    """The same graph with nothing cached."""
    return an.Graph._from_native(graph.nodes, graph._native, graph.kind, graph.latent)


def graphs(p: int) -> Iterator[Case]:
    edges = [(f"v{a}", symbol, f"v{b}") for a, symbol, b in random_dag(p, seed=8, degree=4, span=p // 3)]
    pairs, text = [edge[::2] for edge in edges], ", ".join(map(" ".join, edges))
    dag, theirs = an.Graph(edges), nx.DiGraph(pairs)
    hidden = an.Graph(edges, latent=dag.nodes[::12])
    mag, pag = hidden.to_mag(), hidden.to_pag()
    undirected, their_undirected = an.Graph((a, "--", b) for a, b in pairs), nx.Graph(pairs)
    v = max(mag.nodes[:200], key=lambda label: len(dag.ancestors(label)))
    u = min(dag.ancestors(v) - dag.parents(v) - hidden.latent - {v})
    queries = [
        (dag.nodes[x], dag.nodes[y], {dag.nodes[w] for w in z})
        for x, y, z in random_queries(len(dag.nodes), 5)
    ]
    build = "networkx, building it", lambda: nx.DiGraph(pairs)
    search = "networkx `is_d_separator`", lambda: nx.is_d_separator(theirs, u, v, set())
    acyclic = "networkx, acyclicity", lambda: nx.is_directed_acyclic_graph(theirs)
    separate = "networkx `find_minimal_d_separator`", lambda: nx.find_minimal_d_separator(theirs, u, v)

    yield "Graph(triples)", lambda: an.Graph(edges), *build
    yield (
        "Graph(text)",
        lambda: an.Graph(text),
        "networkx `parse_edgelist`",
        lambda: nx.parse_edgelist(map(" ".join, pairs), create_using=nx.DiGraph),
    )
    yield "edges", lambda: fresh(dag).edges, "networkx", lambda: list(theirs.edges)
    yield "hash, ==", lambda: {fresh(dag)} == {dag}, "floor: a set of the edges", lambda: frozenset(edges)
    yield (
        "pickle",
        lambda: pickle.loads(pickle.dumps(dag)),
        "networkx",
        lambda: pickle.loads(pickle.dumps(theirs)),
    )
    yield "parents", lambda: dag.parents(v), "networkx", lambda: frozenset(theirs.predecessors(v))
    yield "ancestors", lambda: dag.ancestors(v), "networkx", lambda: nx.ancestors(theirs, v)
    yield (
        "districts",
        mag.districts,
        "floor: a set for each vertex",
        lambda: [frozenset([w]) for w in mag.nodes],
    )
    yield "is_dag", dag.is_dag, *acyclic
    yield "is_ancestral", mag.is_ancestral, *acyclic
    yield "is_mag", mag.is_mag, *acyclic
    yield (
        "m_separated_many",
        lambda: dag.m_separated_many(queries),
        "networkx",
        lambda: [nx.is_d_separator(theirs, *q) for q in queries],
    )
    yield "connecting_path", lambda: dag.connecting_path(u, v), *search
    yield "inducing_path", lambda: mag.inducing_path(u, v), *search
    yield "separator", lambda: dag.separator(u, v), *separate
    yield "separator(minimum=True)", lambda: dag.separator(u, v, minimum=True), *separate
    yield "is_adjustment_set", lambda: dag.is_adjustment_set(u, v, ()), *search
    yield "adjustment_set", lambda: dag.adjustment_set(u, v), *separate
    yield "is_visible", lambda: mag.is_visible(u, v), *search
    yield "to_mag", hidden.to_mag, *build
    yield "to_pag", hidden.to_pag, *build
    yield "is_pag", pag.is_pag, *build
    yield "is_equivalent", lambda: mag.is_equivalent(hidden), *build
    yield "representative", lambda: fresh(pag).representative(), *build
    yield (
        "members, 3",
        lambda: [*islice(pag.members(), 3)],
        "networkx, building 3",
        lambda: [nx.DiGraph(pairs) for _ in "123"],
    )
    yield (
        "compare",
        lambda: an.compare(pag, mag),
        "floor: two sets of edges",
        lambda: {*pag.edges} & {*mag.edges},
    )
    yield (
        "between",
        lambda: undirected.between(u, v),
        "networkx, one search",
        lambda: nx.node_connected_component(their_undirected, u),
    )
    if p <= 5000:
        yield (
            "separability_order(u, v)",
            lambda: undirected.separability_order(u, v),
            "networkx",
            lambda: nx.node_connectivity(their_undirected, u, v),
        )
    yield "separability_order()", undirected.separability_order, *build


def all_pairs(p: int) -> Iterator[Case]:
    dag = an.Graph(random_dag(p, seed=8, degree=4), range(p))
    pag = dag.to_pag()
    floor = "floor: a tuple for each pair", lambda: [(a, b) for a in range(p) for b in range(a)]
    yield "completed", dag.completed, *floor
    yield "independences", dag.independences, *floor
    yield "ancestral_facts", pag.ancestral_facts, *floor


def matrices(p: int) -> Iterator[Case]:
    rows = dag_rows(p, 1500, seed=8, degree=2.5)[0]
    ring = np.eye(p) + 0.45 * (np.roll(np.eye(p), 1, 0) + np.roll(np.eye(p), -1, 0))
    exact, found = an.Covariance(np.linalg.inv(ring), n=math.inf), an.fci(rows)
    tiers = an.Knowledge([range(p // 2), range(p // 2, p)])
    inverse = "floor: `numpy.linalg.inv`", lambda: np.linalg.inv(ring)
    adjacencies = "floor: `skeleton`", lambda: an.skeleton(rows)
    yield (
        "covariance_graph",
        lambda: an.covariance_graph(rows),
        "floor: `numpy.corrcoef`",
        lambda: np.corrcoef(rows.T),
    )
    yield "concentration_graph", lambda: an.concentration_graph(exact), *inverse
    yield "path_decomposition", lambda: an.path_decomposition(exact, 0, 3), *inverse
    yield "perfect_markov_violation", lambda: an.perfect_markov_violation(exact, max_order=0), *inverse
    yield "fci", lambda: an.fci(rows), *adjacencies
    yield "rfci", lambda: an.rfci(rows), *adjacencies
    yield (
        "fci with arbitrary tiers",
        lambda: an.fci(rows, knowledge=tiers),
        "`fci` without",
        lambda: an.fci(rows),
    )
    yield "separations", found.separations, *adjacencies


FAMILIES = {graphs: (50, 5000, 50_000), all_pairs: (10, 70, 700), matrices: (10, 100, 1000)}


def main(*chosen: str) -> None:
    for family, sizes in FAMILIES.items():
        for p in sizes if not chosen or family.__name__ in chosen else ():
            for name, ours, against, theirs in family(p):
                report(f"`{name}`, {p:,} vertices", seconds(ours, 0.05), against, seconds(theirs, 0.05))


if __name__ == "__main__":
    main(*sys.argv[1:])
