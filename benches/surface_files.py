"""Times the readers, writers, pictures, estimator, bootstrap and commands, each beside a peer or a floor.

Each runs on a small input, a large one and one ten times as large. Name sections to run only those.
"""

import io
import subprocess
import sys
import tempfile
import warnings
from contextlib import chdir
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.image import imread

import ancestral as an
from harness import report, seconds


def compare(work, ours, against, theirs, target=None):
    report(work, seconds(ours, 0.6, 7), against, seconds(theirs, 0.6, 7), target)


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


def tables():
    for n, p in (50, 10), (100, 2_000), (100, 20_000), (20_000, 20), (200_000, 20):
        frame, shape = rows(n, p), f"{n:,} x {p:,}"
        save_csv(frame, "a.csv")
        compare(
            f"`read_data`, CSV, {shape}",
            lambda: an.read_data("a.csv"),
            "pandas",
            lambda: pd.read_csv("a.csv"),
        )
        if n <= 100:
            frame.to_parquet("a.parquet")
            np.save("a.npy", frame)
            compare(
                f"`read_data`, Parquet, {shape}",
                lambda: an.read_data("a.parquet"),
                "pandas",
                lambda: pd.read_parquet("a.parquet"),
            )
            compare(
                f"`read_data`, .npy, {shape}",
                lambda: an.read_data("a.npy"),
                "`numpy.load` (floor)",
                lambda: np.load("a.npy"),
            )
    for n, p in (50, 10), (100, 100), (100, 1_000):
        rows(n, p).to_excel("a.xlsx", index=False)
        compare(
            f"`read_data`, Excel, {n} x {p:,}",
            lambda: an.read_data("a.xlsx"),
            "pandas with calamine",
            lambda: pd.read_excel("a.xlsx", engine="calamine"),
        )
    for p in 10, 300, 950:
        save_csv(rows(2_000, p).cov(), "cov.csv")
        compare(
            f"`read_covariance`, {p} x {p}",
            lambda: an.read_covariance("cov.csv", 2_000),
            "pandas, then `Covariance`",
            lambda: an.Covariance(pd.read_csv("cov.csv"), n=2_000),
        )


def graph_files():
    for p in 20, 3_000, 30_000:
        graph = dag(p)
        peer = graph.to_networkx()
        edge_list = (
            lambda g=peer: nx.write_edgelist(g, "peer"),
            lambda: nx.read_edgelist("peer", create_using=nx.DiGraph),
        )
        graphml = (lambda g=peer: nx.write_graphml(g, "peer"), lambda: nx.read_graphml("peer"))
        for ending in "csv", "txt", "tetrad", "dagitty", "dot", "graphml":
            against, (write, read) = (
                ("networkx", graphml) if ending == "graphml" else ("networkx's edge list", edge_list)
            )
            path = f"graph.{ending}"
            compare(f"`write`, .{ending}, {p:,} vertices", partial(graph.write, path), against, write)
            compare(f"`read_graph`, .{ending}, {p:,} vertices", partial(an.read_graph, path), against, read)


def conversions():
    for p in 20, 500, 5_000:
        graph, size = dag(p), f"{p:,} vertices"
        peer, matrix = graph.to_networkx(), graph.to_matrix("adjacency")
        for name, ours, theirs in (
            ("to_matrix", partial(graph.to_matrix, "pcalg"), partial(nx.to_pandas_adjacency, peer)),
            (
                "from_matrix",
                partial(an.Graph.from_matrix, matrix, "adjacency"),
                partial(nx.from_pandas_adjacency, matrix, nx.DiGraph),
            ),
            ("to_sparse", graph.to_sparse, partial(nx.to_scipy_sparse_array, peer)),
            ("to_networkx", graph.to_networkx, peer.copy),
            ("from_networkx", partial(an.Graph.from_networkx, peer), peer.copy),
        ):
            compare(
                f"`{name}`, {size}", ours, "networkx's copy" if "networkx" in name else "networkx", theirs
            )


def draw_with_networkx(graph, inches, dpi):
    figure = Figure(figsize=inches)
    nx.draw_networkx(graph, ax=figure.add_subplot(), with_labels=len(graph) <= 100, node_size=20)
    figure.savefig(io.BytesIO(), dpi=dpi)


def pictures():
    subjects = {f"a DAG of {p}": dag(p) for p in (8, 80)}
    subjects |= {f"a network of {p:,}": an.recover(rows(200, p)) for p in (200, 2_000)}
    for name, subject in subjects.items():
        ours = partial(subject.plot, path="a.png")
        inches = ours().figure.get_size_inches()
        graph, dpi = getattr(subject, "graph", subject).to_networkx(), imread("a.png").shape[1] / inches[0]
        compare(
            f"`plot`, {name}",
            ours,
            "networkx, as many pixels",
            partial(draw_with_networkx, graph, inches, dpi),
        )


def estimator():
    from sklearn.covariance import GraphicalLassoCV

    for p in 10, 100, 1_000:
        data = rows(200, p).to_numpy()
        against, peer = (
            ("`GraphicalLassoCV`", GraphicalLassoCV().fit) if p <= 100 else ("`recover` (floor)", an.recover)
        )
        with warnings.catch_warnings(action="ignore"):
            compare(
                f"`NetworkEstimator.fit`, 200 x {p:,}",
                partial(an.NetworkEstimator().fit, data),
                against,
                partial(peer, data),
            )


def bootstrap():
    for p in 10, 300, 3_000:
        data = rows(200, p)
        compare(
            f"`bootstrap` of `recover`, 20 resamples, 200 x {p:,}",
            partial(an.bootstrap, an.recover, data, 20),
            "20 runs (floor)",
            lambda part=data[:126]: [an.recover(part) for _ in range(20)],
        )


def python(*arguments):
    return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)


def commands():
    numpy = python("-c", "import numpy")
    compare("`import ancestral`", python("-c", "import ancestral"), "`import numpy`", numpy, 1 / 1.5)
    compare("`ancestral --help`", python("-m", "ancestral", "--help"), "`import numpy`", numpy)
    for p in 10, 200, 2_000:
        save_csv(rows(200, p), "a.csv")
        floor = seconds(python("-c", "import pandas; pandas.read_csv('a.csv')"), 1.5)
        for command in (
            *(
                f"{name} a.csv -o {name}.csv"
                for name in ("recover", "upc", "skeleton", "fci", "rfci", "search")
            ),
            "fit recover.csv a.csv",
            "convert recover.csv a.graphml",
            "plot recover.csv a.png",
        ):
            ours = seconds(python("-m", "ancestral", *command.split()), 0.5)
            report(
                f"`ancestral {command.split()[0]}`, 200 x {p:,}",
                ours,
                "Python reading the data with pandas (floor)",
                floor,
            )


SECTIONS = (tables, graph_files, conversions, pictures, estimator, bootstrap, commands)


def main(names=()):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for section in SECTIONS:
            if not names or section.__name__ in names:
                section()


if __name__ == "__main__":
    main(sys.argv[1:])
