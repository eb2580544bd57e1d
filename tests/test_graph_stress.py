"""Graphs that are huge, dense or lopsided; endless listings; Ctrl-C; several threads."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, islice

import numpy as np
import pytest

import ancestral as an
from ctrl_c import stopped_by
from graph_families import random_dag, random_queries


def chain(size, symbol="->", **options):
    return an.Graph(((v, symbol, v + 1) for v in range(size - 1)), **options)


def complete(size, symbol):
    return an.Graph((a, symbol, b) for a, b in combinations(range(size), 2))


def test_a_chain_of_a_million_vertices():
    last = 999_999
    graph = chain(last + 1)
    assert repr(graph) == "<Graph of kind 'dag': 1,000,000 vertices, 999,999 edges>"
    assert (
        graph.is_mag() and graph.m_separated(0, last, 7) and len(graph.connecting_path(0, last)) == last + 1
    )
    assert graph.separator(0, last, minimum=True) == {1} and graph.adjustment_set(0, last) == frozenset()
    assert graph.to_mag(latent=range(1, last)).edges == ((0, "->", last),)
    assert graph.to_pag().children(range(5)) == frozenset()


@pytest.mark.parametrize("symbol", ["->", "<->", "--"])
def test_long_chains_cycles_and_hubs(symbol):
    size = 50_000
    ring = an.Graph([*chain(size, symbol).edges, (0, symbol, size - 1)])
    stars = (
        an.Graph((0, s, v) for v in range(1, size)) for s in (["->", "<-"] if symbol == "->" else [symbol])
    )
    for graph in chain(size, symbol), ring, *stars:
        pag = graph.to_pag()
        assert graph.is_mag() and pag.is_pag() and pag.representative().is_equivalent(graph)
        if symbol == "--":
            assert graph.separability_order() == (2 if graph is ring else 1)


@pytest.mark.parametrize("symbol", ["->", "<->", "--"])
def test_complete_graphs(symbol):
    graph = complete(300, symbol)
    assert graph.is_mag() and graph.to_pag() == complete(300, "o-o") and graph.independences() == []
    assert graph.completed().edges == graph.edges and graph.separator(0, 1) is None
    assert len(graph.to_mag(latent=range(100), selected=299).edges) == 199 * 198 // 2


def test_graphs_with_no_vertex_or_one():
    for graph in an.Graph(), an.Graph(nodes="a"):
        assert graph.is_mag() and graph.is_pag() and graph.separability_order() == 0
        assert list(graph.to_pag().members()) == [graph.completed()] and graph.ancestral_facts().table().empty
        assert an.fci(an.Oracle(graph)).graph == graph.to_pag()


def test_results_too_large_for_memory_are_refused():
    star = an.Graph((0, "->", v) for v in range(1, 400_000))
    for call in lambda: star.to_mag(latent=0), star.completed, star.independences, star.ancestral_facts:
        with pytest.raises(an.DataError, match="GB"):
            call()


def test_an_endless_class_is_lazy_and_bounded():
    pag = complete(25, "o-o")
    assert len(set(islice(pag.members(), 500))) == 500
    with pytest.raises(an.GraphError, match="more than 1,000 members"):
        list(pag.members(limit=1000))


def ladder(size):
    rails = [(v, "--", v + 2) for v in range(size - 2)]
    return an.Graph(rails + [(v, "--", v + 1) for v in range(0, size, 2)])


def long_calls():
    deep = chain(200_000)
    yield lambda: deep.m_separated_many([(0, 199_999, ())] * 200_000)
    yield ladder(100_000).separability_order
    yield chain(1500).independences
    yield lambda: sum(1 for _ in complete(25, "o-o").members(limit=None))
    rows = np.random.default_rng(0).standard_normal((100, 40))
    yield lambda: an.path_decomposition(rows, 0, 1, limit=10**9)
    star = an.Oracle(an.Graph((0, "->", v) for v in range(1, 45)))
    yield lambda: an.fci(star)


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
def test_ctrl_c_stops_long_calls():
    for call in long_calls():
        with stopped_by(signal.pthread_kill, threading.get_ident(), signal.SIGINT):
            call()


def test_several_threads_share_a_graph():
    def work(graph):
        queries = random_queries(2000, 2000)
        lazily = [graph.m_separated(x, y, iter(given)) for x, y, given in queries]
        return (
            lazily,
            graph.m_separated_many(queries),
            graph.to_pag(latent=range(100)),
            graph.representative(),
        )

    alone, shared = (an.Graph(random_dag(2000), range(2000)) for _ in range(2))
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, [shared] * 6)) == [work(alone)] * 6
