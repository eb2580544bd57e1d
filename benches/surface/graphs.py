"""The graph class."""

import pickle
from itertools import islice

import networkx as nx

import ancestral as an
from ancestral.graphs.core import from_core, to_core
from graph_families import random_dag, random_queries

from . import family, timed

RELATIONS = ("adjacent", "parents", "children", "spouses", "neighbors")
ANCESTRY = ("ancestors", "descendants", "anterior", "possible_ancestors", "possible_descendants")


def fresh(graph):
    """The same graph with nothing cached."""
    return from_core(graph.nodes, to_core(graph), graph.kind)


def pickled(graph):
    return pickle.loads(pickle.dumps(graph))


def both(p):
    """Triples, our graph and networkx's, and a vertex with one of its distant ancestors."""
    edges = [(f"v{a}", symbol, f"v{b}") for a, symbol, b in random_dag(p, seed=8, degree=4, span=p // 3)]
    dag = an.Graph(edges)
    hidden = {*dag.nodes[::12]}
    v = max((v for v in dag.nodes[:200] if v not in hidden), key=lambda label: len(dag.ancestors(label)))
    u = min(dag.ancestors(v) - dag.parents(v) - hidden - {v})
    return edges, dag, nx.DiGraph(edge[::2] for edge in edges), u, v


@family("A DAG of mean degree 4, by vertices", 2000)
def structure(p):
    edges, dag, theirs, u, v = both(p)
    pairs, text, half = [*theirs.edges], ", ".join(map(" ".join, edges)), dag.nodes[::2]
    parsed = "networkx", lambda: nx.parse_edgelist(map(" ".join, pairs), create_using=nx.DiGraph)
    copy = "floor: networkx's `copy`", timed(theirs.copy)
    ancestors = "networkx's `ancestors`", timed(lambda: nx.ancestors(theirs, v))
    yield "`Graph` of triples", lambda: an.Graph(edges), "networkx", lambda: nx.DiGraph(pairs)
    yield "`Graph` of text", lambda: an.Graph(text), *parsed
    yield "`hash` and `==`", lambda: {fresh(dag)} == {dag}, *copy
    yield "pickling", lambda: pickled(dag), "networkx", lambda: pickled(theirs)
    yield "`subgraph` and `relabeled`", lambda: (dag.subgraph(half), dag.relabeled(str.upper)), *copy
    for names in RELATIONS, ANCESTRY:
        slowest = max(timed(lambda name=name: getattr(dag, name)(v)) for name in names)
        yield f"`{names[0]}` and the like, the slowest", slowest, *ancestors
    order = "networkx", lambda: [*nx.topological_sort(theirs)]
    yield "`is_dag` and `topological_order`", lambda: (dag.is_dag(), dag.topological_order()), *order
    yield "`to_sparse`", dag.to_sparse, "networkx", lambda: nx.to_scipy_sparse_array(theirs)
    yield "`to_networkx` and `from_networkx`", lambda: an.Graph.from_networkx(dag.to_networkx()), *copy

    mag, nodes = dag.to_mag(latent=dag.nodes[::12]), dag.nodes
    queries = [(nodes[x], nodes[y], {nodes[w] for w in z}) for x, y, z in random_queries(len(nodes), 5)]
    search = "networkx's `is_d_separator`", timed(lambda: nx.is_d_separator(theirs, u, v, set()))
    yield "`m_separated`", lambda: dag.m_separated(u, v), *search
    yield "`m_separated_many`, 5", lambda: dag.m_separated_many(queries), *search
    yield "`connecting_path`", lambda: dag.connecting_path(u, v), *search
    yield "`inducing_path` and `is_visible`", lambda: (mag.inducing_path(u, v), mag.is_visible(u, v)), *search
    yield "`is_adjustment_set`", lambda: dag.is_adjustment_set(u, v, ()), *search
    minimal = "networkx's minimal separator", timed(lambda: nx.find_minimal_d_separator(theirs, u, v))
    yield "`separator`, `minimum=True`", lambda: dag.separator(u, v, minimum=True), *minimal
    yield "`adjustment_set`", lambda: dag.adjustment_set(u, v), *minimal
    yield "`optimal_adjustment_set`", lambda: dag.optimal_adjustment_set(u, v), *minimal
    yield "`instruments`", lambda: dag.instruments(u, v), *minimal
    undirected, their_undirected = an.Graph((a, "--", b) for a, _, b in edges), theirs.to_undirected()
    component = "floor: one search by networkx", lambda: nx.node_connected_component(their_undirected, u)
    yield "`between`", lambda: undirected.between(u, v), *component
    yield "`separability_order`", undirected.separability_order, *component


@family("Its MAG and PAG, with a twelfth of the vertices hidden", 2000)
def classes(p):
    edges, dag, *_ = both(p)
    hidden, pairs = an.Graph(edges, latent=dag.nodes[::12]), [edge[::2] for edge in edges]
    mag, pag = hidden.to_mag(), hidden.to_pag()
    build = "floor: networkx building the DAG", timed(lambda: nx.DiGraph(pairs))
    yield (
        "`districts`, `is_ancestral`, `is_mag`",
        lambda: (mag.districts(), mag.is_ancestral(), mag.is_mag()),
        *build,
    )
    yield "`to_cpdag`", dag.to_cpdag, *build
    yield "`to_mag`", hidden.to_mag, *build
    yield "`to_pag`", hidden.to_pag, *build
    yield "`is_pag`", pag.is_pag, *build
    yield "`is_equivalent`", lambda: mag.is_equivalent(hidden), *build
    yield "`representative`", lambda: fresh(pag).representative(), *build
    yield "`members`, 3", lambda: [*islice(pag.members(), 3)], *build
    yield "`compare`", lambda: an.compare(pag, mag), *build


@family("Work on all pairs, by vertices", 100)
def all_pairs(p):
    dag = an.Graph(random_dag(p, seed=8, degree=4), range(p))
    pag, theirs = dag.to_pag(), dag.to_networkx()
    x, _, y = dag.edges[0]
    floor = "floor: a tuple for each pair", timed(lambda: [(a, b) for a in range(p) for b in range(a)])
    yield "`completed`", dag.completed, *floor
    yield "`independences`", dag.independences, *floor
    yield "`ancestral_facts`", pag.ancestral_facts, *floor
    yield "`adjustment_sets`", lambda: dag.adjustment_sets(x, y), *floor
    matrix = "networkx", lambda: nx.from_pandas_adjacency(nx.to_pandas_adjacency(theirs), nx.DiGraph)
    yield "`to_matrix` and `from_matrix`", lambda: an.Graph.from_matrix(dag.to_matrix("ggm"), "ggm"), *matrix
