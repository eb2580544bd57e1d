"""Writes fit_indices.json: lavaan's fit indices, standardized estimates and modification indices.

The models are seeded random MAGs and DAGs, fitted to data from themselves and from other graphs. Needs
Rscript with lavaan.
"""

import json
import tempfile
from pathlib import Path

import numpy as np

import ancestral as an
from designs import random_mag
from harness import peer

N = 150
R = """
suppressMessages(library(lavaan))
folder <- commandArgs(TRUE)[1]; n <- as.numeric(commandArgs(TRUE)[2])
S <- as.matrix(read.csv(file.path(folder, "S.csv"))); rownames(S) <- colnames(S)
own <- readLines(file.path(folder, "own.txt")); new <- readLines(file.path(folder, "new.txt"))
fit <- lavaan(c(own, sub(" v", " 0*v", new)), sample.cov = S, sample.nobs = n, fixed.x = FALSE,
              sample.cov.rescale = FALSE)
name <- function(table) paste(table$lhs, table$op, table$rhs)
pick <- function(table, terms, column) {
  turned <- ifelse(table$op == "~~", paste(table$rhs, table$op, table$lhs), "")
  c(table[[column]], table[[column]])[match(terms, c(name(table), turned))]
}
numbers <- function(x) paste0("[", paste(ifelse(is.na(x), "null", sprintf("%.8g", x)), collapse = ","), "]")
indices <- fitMeasures(fit, c("rmsea", "rmsea.ci.lower", "rmsea.ci.upper", "cfi", "tli", "srmr"))
changes <- modindices(fit)
cat(sprintf('{"indices": %s, "standardized": %s, "statistics": %s, "expected": %s}\\n', numbers(indices),
            numbers(pick(standardizedSolution(fit), own, "est.std")),
            numbers(pick(changes, new, "mi")), numbers(pick(changes, new, "epc"))))
"""


def term(a, edge, b):
    return f"v{b} ~ v{a}" if edge == "->" else f"v{a} ~~ v{b}"


def answer(seed):
    size = 5 + seed % 3
    graph = random_mag(size, seed, degree=2.5, bidirected=0.5 * (seed % 2), undirected=0)
    truth = graph if seed % 4 < 2 else random_mag(size, 100 + seed, degree=2, undirected=0)
    rows = an.Model.random(truth, seed).sample(N, seed)[list(graph.nodes)].to_numpy()
    matrix = np.cov(rows, rowvar=False, bias=True).round(4)
    apart = [(a, b) for a in graph.nodes for b in graph.nodes if a != b and b not in graph.adjacent(a)]
    new = [(a, "->", b) for a, b in apart] + [(a, "<->", b) for a, b in apart if a < b]
    with tempfile.TemporaryDirectory() as folder:
        header = ",".join(f"v{v}" for v in graph.nodes)
        np.savetxt(f"{folder}/S.csv", matrix, delimiter=",", header=header, comments="")
        for name, edges in ("own", [*graph.edges, *((v, "<->", v) for v in graph.nodes)]), ("new", new):
            Path(folder, f"{name}.txt").write_text("".join(f"{term(*edge)}\n" for edge in edges))
        found = peer(R, folder, N, language="R")
    return {"edges": graph.edges, "new": new, "n": N, "matrix": matrix.tolist(), **found}


if __name__ == "__main__":
    lines = [json.dumps(answer(seed), separators=(",", ":")) for seed in range(12)]
    Path(__file__).with_name("fit_indices.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")
