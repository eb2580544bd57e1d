"""The F1 of `recover` beside huge's neighborhood lasso, on the designs of accuracy.py."""

import tempfile
from pathlib import Path

import numpy as np

import ancestral as an
from accuracy import SEEDS, row, table
from harness import peer
from simulate import FAMILIES, dag_rows, f1, network_rows, pairs_of

# Prints the F1 of the default selection, and of the best penalty on the path.
HUGE = """
suppressMessages(library(huge)); folder <- commandArgs(TRUE)[1]; set.seed(1)
read <- function(name) as.matrix(read.csv(file.path(folder, name), header = FALSE))
rows <- read("rows.csv"); true <- read("true.csv") + 1
f1 <- function(graph) 2 * sum(graph[true] != 0) / (sum(graph != 0) / 2 + nrow(true))
path <- huge(rows, method = "mb", nlambda = 20, lambda.min.ratio = 0.15, verbose = FALSE)
cat("[", f1(huge.select(path, verbose = FALSE)$refit), ",", max(sapply(path$path, f1)), "]")
"""


def scores(rows, true):
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "rows.csv"), rows, delimiter=",")
        np.savetxt(Path(folder, "true.csv"), sorted(true), delimiter=",", fmt="%d")
        return f1(pairs_of(an.recover(rows).graph), true), *peer(HUGE, folder, language="R")


def main() -> None:
    table("Design, p = 500", "`recover`", "huge", "huge at its best penalty")
    for n in 80, 250:
        cases = [network_rows(family, 500, n, SEEDS[0]) for family in FAMILIES]
        row(f"Nine sparse families, n = {n}", *np.mean([scores(*case) for case in cases], axis=0))
    for n in 80, 400:
        row(f"DAG of degree 5, n = {n}", *map(float, scores(*dag_rows(500, n, SEEDS[0], degree=5))))


if __name__ == "__main__":
    main()
