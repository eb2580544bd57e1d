"""`fit` beside R's ggm and the pure-Python baseline, and its growth with the number of variables."""

import tempfile

import numpy as np

import ancestral as an
from ancestral.graphs.core import from_core, to_core
from baseline import models as baseline
from designs import covariance_of, random_mag
from harness import peer, report, seconds

GGM = """
library(ggm); folder <- commandArgs(TRUE)[1]
read <- function(name) { m <- as.matrix(read.table(file.path(folder, name))); rownames(m) <- colnames(m); m }
A <- read("A"); S <- read("S"); runs <- if (nrow(S) < 50) 50 else 1
time <- system.time(for (i in 1:runs) fit <- fitAncestralGraph(A, S, 1000))[["elapsed"]]
cat(sprintf("[%g, %.10g]\\n", time / runs, fit$dev))
"""


def case(p):
    graph = random_mag(p, 1, degree=2.5, bidirected=0.2, undirected=0.3 if p < 50 else 0.1)
    return graph, an.Model.random(graph).sample(1000)


def fresh_deviance(graph, data):
    """Nothing that the graph has cached is reused."""
    return an.fit(from_core(graph.nodes, to_core(graph), "mag"), data).deviance


def main():
    for p, target in (10, 20), (200, 200), (500, 1000):
        graph, rows = case(p)
        data = covariance_of(rows)
        ours = seconds(lambda graph=graph, data=data: fresh_deviance(graph, data), most=200)
        with tempfile.TemporaryDirectory() as folder:
            np.savetxt(f"{folder}/A", graph.to_matrix("ggm"))
            np.savetxt(f"{folder}/S", data.matrix * 0.999)
            theirs, deviance = peer(GGM, folder, language="R")
        assert abs(deviance / fresh_deviance(graph, data) - 1) < 1e-6
        report(f"`fit`, p = {p}", ours, "ggm", theirs, target)
    for p in 10, 60:
        graph, rows = case(p)
        data = covariance_of(rows)
        ours = seconds(lambda graph=graph, data=data: fresh_deviance(graph, data), most=200)
        theirs = seconds(
            lambda graph=graph, data=data: baseline.deviance(graph.edges, data.matrix.tolist(), 1000)
        )
        report(f"`fit`, p = {p}", ours, "pure Python", theirs)
    times = []
    for p in 1000, 10_000:
        graph = random_mag(p, 1, degree=2, bidirected=0.2, undirected=0)
        rows = an.Model.random(graph).sample(500).to_numpy()
        times.append(seconds(lambda graph=graph, rows=rows: an.fit(graph, rows).bic))
    report("`fit` from 500 rows, p = 10,000", times[1], "ten times p = 1,000", 10 * times[0])


if __name__ == "__main__":
    main()
