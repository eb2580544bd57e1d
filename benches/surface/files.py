"""Readers, writers, pictures and commands. The files are made in the working folder."""

import io
import subprocess
import sys
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.image import imread

import ancestral as an
from harness import seconds

from . import family, timed


def rows(n, p):
    """Chains of ten correlated columns."""
    values = np.random.default_rng(p).standard_normal((n, p))
    for j in range(1, 10):
        values[:, j::10] += 0.7 * values[:, j - 1 :: 10][:, : len(range(j, p, 10))]
    return pd.DataFrame(values, columns=[f"g{j}" for j in range(p)])


def dag(p):
    parents = np.random.default_rng(p).integers(1, min(30, p // 3), (p, 2)).cumsum(axis=1).tolist()
    edges = [(f"g{v - d}", "->", f"g{v}") for v in range(p) for d in parents[v] if d <= v]
    return an.Graph(edges, [f"g{v}" for v in range(p)])


def save_csv(frame, path):
    np.savetxt(path, frame, "%.7g", ",", header=",".join(frame.columns), comments="")


def read_csv(shape):
    save_csv(rows(*shape), "a.csv")
    return "`read_data`, CSV", lambda: an.read_data("a.csv"), "floor: pandas", lambda: pd.read_csv("a.csv")


@family("Wide tables, by rows and columns", (50, 10), (100, 2000), (100, 20_000))
def wide_tables(shape):
    yield read_csv(shape)
    rows(*shape).to_parquet("a.parquet")
    np.save("a.npy", rows(*shape))
    yield (
        "`read_data`, Parquet",
        lambda: an.read_data("a.parquet"),
        "floor: pandas",
        lambda: pd.read_parquet("a.parquet"),
    )
    yield "`read_data`, .npy", lambda: an.read_data("a.npy"), "floor: `numpy.load`", lambda: np.load("a.npy")


@family("Tall tables", (200, 20), (20_000, 20), (200_000, 20))
def tall_tables(shape):
    yield read_csv(shape)


@family("Square tables, by variables", 10, 100, 320)
def square_tables(p):
    rows(p, p).to_excel("a.xlsx", index=False)
    save_csv(rows(2000, p).cov(), "cov.csv")
    calamine = "floor: pandas with calamine", lambda: pd.read_excel("a.xlsx", engine="calamine")
    yield "`read_data`, Excel", lambda: an.read_data("a.xlsx"), *calamine
    pandas = "floor: pandas, then `Covariance`", lambda: an.Covariance(pd.read_csv("cov.csv"), n=2000)
    yield "`read_covariance`", lambda: an.read_covariance("cov.csv", 2000), *pandas


@family("Graph files, by vertices", 20, 3000, 30_000)
def graph_files(p):
    graph = dag(p)
    peer = graph.to_networkx()
    write, read = (
        timed(lambda: nx.write_edgelist(peer, "peer")),
        timed(lambda: nx.read_edgelist("peer", create_using=nx.DiGraph)),
    )
    for ending in "csv", "txt", "tetrad", "dagitty", "dot":
        yield f"`write`, .{ending}", partial(graph.write, f"a.{ending}"), "floor: networkx's edge list", write
        yield (
            f"`read_graph`, .{ending}",
            partial(an.read_graph, f"a.{ending}"),
            "floor: networkx's edge list",
            read,
        )
    yield (
        "`write`, .graphml",
        lambda: graph.write("a.graphml"),
        "networkx",
        lambda: nx.write_graphml(peer, "peer"),
    )
    yield (
        "`read_graph`, .graphml",
        lambda: an.read_graph("a.graphml"),
        "networkx",
        lambda: nx.read_graphml("peer"),
    )


def draw_with_networkx(graph, inches, dpi):
    figure = Figure(figsize=inches)
    nx.draw_networkx(graph, ax=figure.add_subplot(), with_labels=len(graph) <= 100, node_size=20)
    figure.savefig(io.BytesIO(), dpi=dpi)


def picture(name, subject, against):
    ours = partial(subject.plot, path="a.png")
    inches = ours().figure.get_size_inches()
    graph, dpi = getattr(subject, "graph", subject).to_networkx(), imread("a.png").shape[1] / inches[0]
    return name, ours, against, partial(draw_with_networkx, graph, inches, dpi)


@family("Pictures, by vertices", 20, 200, 2000)
def pictures(p):
    network, peer = an.recover(rows(200, p)), "networkx, as many pixels"
    yield picture("`plot`, a network", network.graph, peer)
    yield picture("`plot`, a DAG", dag(p), peer)
    yield picture("`plot`, a result with its signs and legend", network, f"floor: {peer}")


def python(*arguments):
    """The time of a process."""
    return seconds(
        partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True), 1, 9
    )


@family("Commands on 200 rows, by columns", 10, 200, 2000)
def commands(p):
    save_csv(rows(200, p), "a.csv")
    if p == 10:
        numpy = "`import numpy`", python("-c", "import numpy")
        yield "`import ancestral`", python("-c", "import ancestral"), *numpy
        yield "`ancestral --help`", python("-m", "ancestral", "--help"), *numpy
    floor = (
        "floor: Python reading the data with pandas",
        python("-c", "import pandas; pandas.read_csv('a.csv')"),
    )
    learners = (
        f"{name} a.csv -o {name}.csv" for name in ("recover", "upc", "skeleton", "fci", "rfci", "search")
    )
    for command in (
        *learners,
        "fit recover.csv a.csv",
        "convert recover.csv a.graphml",
        "plot recover.csv a.png",
    ):
        yield f"`ancestral {command.split()[0]}`", python("-m", "ancestral", *command.split()), *floor
