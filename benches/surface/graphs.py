"""The graph class."""

import pickle
from itertools import islice

import networkx as nx

import ancestral as an
from graph_families import random_dag, random_queries

from . import family, timed


def fresh(graph):
    """The same graph with nothing cached."""
    return an.Graph._from_native(graph.nodes, graph._native, graph.kind, graph.latent)


def both(p):
    """Triples, our graph and networkx's, and a vertex with one of its distant ancestors."""
    edges = [(f"v{a}", symbol, f"v{b}") for a, symbol, b in random_dag(p, seed=8, degree=4, span=p // 3)]
    dag = an.Graph(edges)
    hidden = {*dag.nodes[::12]}
    v = max((v for v in dag.nodes[:200] if v not in hidden), key=lambda label: len(dag.ancestors(label)))
    u = min(dag.ancestors(v) - dag.parents(v) - hidden - {v})
    return edges, dag, nx.DiGraph(edge[::2] for edge in edges), u, v


@family("Building and reading a DAG of mean degree 4, by vertices", 50, 5000, 50_000)
def structure(p):
    edges, dag, theirs, _, v = both(p)
    pairs, text, unread = [*theirs.edges], ", ".join(map(" ".join, edges)), fresh(dag)
    parsed = "networkx", lambda: nx.parse_edgelist(map(" ".join, pairs), create_using=nx.DiGraph)
    yield "`Graph` of triples", lambda: an.Graph(edges), "networkx", lambda: nx.DiGraph(pairs)
    yield "`Graph` of text", lambda: an.Graph(text), *parsed
    yield (
        "`.edges`, first use",
        lambda: (vars(unread).pop("_edges", 0), unread.edges),
        "networkx",
        lambda: [*theirs.edges],
    )
    yield (
        "`hash` and `==`",
        lambda: {fresh(dag)} == {dag},
        "floor: a set of the edges",
        lambda: frozenset(edges),
    )
    yield (
        "pickling",
        lambda: pickle.loads(pickle.dumps(dag)),
        "networkx",
        lambda: pickle.loads(pickle.dumps(theirs)),
    )
    yield "`parents`", lambda: dag.parents(v), "networkx", lambda: frozenset(theirs.predecessors(v))
    yield "`ancestors`", lambda: dag.ancestors(v), "networkx", lambda: nx.ancestors(theirs, v)
    yield "`is_dag`", dag.is_dag, "networkx", lambda: nx.is_directed_acyclic_graph(theirs)
    yield "`to_sparse`", dag.to_sparse, "networkx", lambda: nx.to_scipy_sparse_array(theirs)
    yield "`to_networkx`", dag.to_networkx, "floor: networkx's `copy`", theirs.copy
    yield "`from_networkx`", lambda: an.Graph.from_networkx(theirs), "floor: networkx's `copy`", theirs.copy


@family("Separation in that DAG", 50, 5000, 50_000)
def separation(p):
    edges, dag, theirs, u, v = both(p)
    mag, nodes = dag.to_mag(latent=dag.nodes[::12]), dag.nodes
    undirected, their_undirected = an.Graph((a, "--", b) for a, _, b in edges), theirs.to_undirected()
    queries = [(nodes[x], nodes[y], {nodes[w] for w in z}) for x, y, z in random_queries(len(nodes), 5)]
    search = "networkx's `is_d_separator`", timed(lambda: nx.is_d_separator(theirs, u, v, set()))
    minimal = (
        "networkx's `find_minimal_d_separator`",
        timed(lambda: nx.find_minimal_d_separator(theirs, u, v)),
    )
    yield "`m_separated`", lambda: dag.m_separated(u, v), *search
    yield (
        "`m_separated_many`, 5",
        lambda: dag.m_separated_many(queries),
        search[0],
        lambda: [nx.is_d_separator(theirs, *query) for query in queries],
    )
    yield "`connecting_path`", lambda: dag.connecting_path(u, v), *search
    yield "`inducing_path`", lambda: mag.inducing_path(u, v), *search
    yield "`is_adjustment_set`", lambda: dag.is_adjustment_set(u, v, ()), *search
    yield "`is_visible`", lambda: mag.is_visible(u, v), *search
    yield "`separator`", lambda: dag.separator(u, v), *minimal
    yield "`separator`, `minimum=True`", lambda: dag.separator(u, v, minimum=True), *minimal
    yield "`adjustment_set`", lambda: dag.adjustment_set(u, v), *minimal
    component = "floor: one search by networkx", lambda: nx.node_connected_component(their_undirected, u)
    yield "`between`", lambda: undirected.between(u, v), *component
    yield "`separability_order()`", undirected.separability_order, *component
    connectivity = "networkx's `node_connectivity`", lambda: nx.node_connectivity(their_undirected, u, v)
    yield "`separability_order(u, v)`", lambda: undirected.separability_order(u, v), *connectivity


@family("Its MAG and PAG, with a twelfth of the vertices hidden", 50, 5000, 50_000)
def classes(p):
    edges, dag, *_ = both(p)
    hidden, pairs = an.Graph(edges, latent=dag.nodes[::12]), [edge[::2] for edge in edges]
    mag, pag = hidden.to_mag(), hidden.to_pag()
    build = "floor: networkx building the DAG", timed(lambda: nx.DiGraph(pairs))
    yield "`districts`", mag.districts, *build
    yield "`is_ancestral`", mag.is_ancestral, *build
    yield "`is_mag`", mag.is_mag, *build
    yield "`to_mag`", hidden.to_mag, *build
    yield "`to_pag`", hidden.to_pag, *build
    yield "`is_pag`", pag.is_pag, *build
    yield "`is_equivalent`", lambda: mag.is_equivalent(hidden), *build
    yield "`representative`", lambda: fresh(pag).representative(), *build
    yield "`members`, 3", lambda: [*islice(pag.members(), 3)], *build
    yield "`compare`", lambda: an.compare(pag, mag), *build


@family("Work on all pairs, by vertices", 10, 100, 1000)
def all_pairs(p):
    dag, dense = (an.Graph(random_dag(p, seed=8, degree=degree), range(p)) for degree in (4, 0.4 * p))
    pag, matrix, theirs = dag.to_pag(), dag.to_matrix("adjacency"), dag.to_networkx()
    floor = "floor: a tuple for each pair", timed(lambda: [(a, b) for a in range(p) for b in range(a)])
    yield "`completed`", dag.completed, *floor
    yield "`independences`", dag.independences, *floor
    yield "`ancestral_facts`", pag.ancestral_facts, *floor
    yield "`to_pag`, 40% of the pairs joined", dense.to_pag, *floor
    yield "`to_matrix`", lambda: dag.to_matrix("pcalg"), "networkx", lambda: nx.to_pandas_adjacency(theirs)
    read = "networkx", lambda: nx.from_pandas_adjacency(matrix, nx.DiGraph)
    yield "`from_matrix`", lambda: an.Graph.from_matrix(matrix, "adjacency"), *read
