"""Readers, writers, pictures and commands. The files are made in the working folder."""

import subprocess
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pyreadstat
from scipy import io

import ancestral as an
from counts import cells
from harness import seconds
from simulate import dag_rows

from . import family, timed

ENDINGS = ("csv", "txt", "tetrad", "dagitty", "dot")
COMMANDS = (
    *(f"{name} a.csv -o {name}.csv" for name in ("recover", "upc", "skeleton", "fci", "rfci", "search")),
    *(
        "difference a.csv b.csv",
        "prepare a.csv",
        "fit recover.csv a.csv",
        "effect fci.csv a.csv g0 g1 --known",
    ),
    *("variables recover.csv", "convert recover.csv a.graphml", "plot recover.csv a.png"),
)


def rows(n, p):
    return pd.DataFrame(dag_rows(p, n, 0, degree=2)[0]).add_prefix("g")


def save_csv(frame, path):
    np.savetxt(path, frame, "%.7g", ",", header=",".join(frame.columns), comments="")


def reader(format, path, against, theirs):
    return f"`read_data`, {format}", partial(an.read_data, path), f"floor: {against}", partial(theirs, path)


@family("Tables of 100 rows, by columns", 2000)
def wide_tables(p):
    frame = rows(100, p)
    save_csv(frame, "a.csv")
    frame.to_parquet("a.parquet")
    frame.to_feather("a.feather")
    np.save("a.npy", frame)
    yield reader("CSV", "a.csv", "pandas", pd.read_csv)
    yield reader("Parquet", "a.parquet", "pandas", pd.read_parquet)
    yield reader("Feather", "a.feather", "pandas", pd.read_feather)
    yield reader(".npy", "a.npy", "`numpy.load`", np.load)


@family("Tables of 25 columns, and counts of 8,000 genes, by rows", 2000)
def tall_tables(n):
    frame, counts = rows(n, 25), cells(n, 8000)
    save_csv(frame, "a.csv")
    frame.to_excel("a.xlsx", index=False)
    pyreadstat.write_sav(frame, "a.sav")
    yield reader("CSV", "a.csv", "pandas", pd.read_csv)
    yield reader("Excel", "a.xlsx", "pandas with calamine", partial(pd.read_excel, engine="calamine"))
    yield reader("SPSS", "a.sav", "pyreadstat", pyreadstat.read_sav)
    io.mmwrite("matrix.mtx", counts.T.astype(int))
    Path("genes.tsv").write_text("".join(f"id{j}\tg{j}\n" for j in range(counts.shape[1])))
    yield reader("10x", "matrix.mtx", "SciPy", io.mmread)
    if find_spec("anndata"):
        import anndata

        with anndata.settings.override(allow_write_nullable_strings=True):
            anndata.AnnData(counts).write_h5ad("a.h5ad")
        yield reader(".h5ad", "a.h5ad", "anndata", anndata.read_h5ad)


@family("Covariances and knowledge, by variables", 100)
def square_tables(p):
    matrix = rows(2000, p).cov()
    save_csv(matrix, "a.csv")
    Path("tiers.txt").write_text(f"/knowledge\naddtemporal\n1* {' '.join(matrix[::2].index)}\n2 g1\n")
    pandas = "floor: pandas reading the matrix", timed(lambda: pd.read_csv("a.csv"))
    yield "`read_covariance`", lambda: an.read_covariance("a.csv", 2000), *pandas
    yield "`read_knowledge`, a tier without edges", lambda: an.read_knowledge("tiers.txt"), *pandas


@family("Graph files and pictures, by vertices", 4000)
def graph_files(p):
    parents = np.random.default_rng(p).integers(1, 30, (p, 2)).cumsum(axis=1).tolist()
    graph = an.Graph([(f"g{v - step}", "->", f"g{v}") for v in range(p) for step in parents[v] if step <= v])
    peer = graph.to_networkx()
    write = "floor: networkx's edge list", timed(lambda: nx.write_edgelist(peer, "peer"))
    read = "floor: networkx's edge list", timed(lambda: nx.read_edgelist("peer", create_using=nx.DiGraph))
    slowest = max(timed(partial(graph.write, f"a.{ending}")) for ending in ENDINGS)
    yield "`write`, the slowest text format", slowest, *write
    slowest = max(timed(partial(an.read_graph, f"a.{ending}")) for ending in ENDINGS)
    yield "`read_graph`, the slowest text format", slowest, *read
    yield (
        "`write`, GraphML",
        partial(graph.write, "a.graphml"),
        "networkx",
        partial(nx.write_graphml, peer, "b"),
    )
    yield (
        "`read_graph`, GraphML",
        partial(an.read_graph, "a.graphml"),
        "networkx",
        partial(nx.read_graphml, "b"),
    )
    yield "`plot`", partial(graph.plot, path="a.png"), *read


def python(*arguments):
    """The time of a process."""
    return seconds(
        partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True), 1, 3
    )


@family("Commands on 200 rows, by columns", 50)
def commands(p):
    frame = rows(400, p)
    save_csv(frame[:200], "a.csv")
    save_csv(frame[200:], "b.csv")
    floor = "floor: Python reading it with pandas", python("-c", "import pandas; pandas.read_csv('a.csv')")
    for command in "--help", *COMMANDS:
        yield f"`ancestral {command.split()[0]}`", python("-m", "ancestral", *command.split()), *floor
