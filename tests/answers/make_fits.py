"""Writes fits.json: what R's ggm and lavaan find for seeded random MAGs. Needs Rscript with both."""

import json
import tempfile
from pathlib import Path

import numpy as np

import ancestral as an
from designs import random_mag
from harness import peer

N = 300
R = """
suppressMessages({library(ggm); library(lavaan)})
folder <- commandArgs(TRUE)[1]; n <- as.numeric(commandArgs(TRUE)[2])
S <- as.matrix(read.csv(file.path(folder, "S.csv"))); rownames(S) <- colnames(S)
edges <- read.csv(file.path(folder, "edges.csv"))
A <- 0 * S
for (i in seq_len(nrow(edges))) with(edges[i, ], {
  A[a, b] <<- c("->" = 1, "--" = 10, "<->" = 100)[[edge]]
  if (edge != "->") A[b, a] <<- A[a, b]
})
fit <- fitAncestralGraph(A, S, n, tol = 1e-12)
K <- 0 * S; u <- rowSums(A == 10) > 0
if (any(u)) K[u, u] <- solve(fit$Shat[u, u])
# Between errors, and for every vertex without an undirected edge.
O <- fit$Bhat %*% fit$Shat %*% t(fit$Bhat); dimnames(O) <- dimnames(S); dimnames(fit$Bhat) <- dimnames(S)
on_edges <- mapply(function(a, edge, b) switch(edge, "->" = -fit$Bhat[b, a], "--" = K[a, b], O[a, b]),
                   edges$a, edges$edge, edges$b)
errors <- NULL
if (!any(u)) {
  terms <- c(ifelse(edges$edge == "->", paste(edges$b, "~", edges$a), paste(edges$a, "~~", edges$b)),
             paste(colnames(S), "~~", colnames(S)))
  sem <- lavaan(paste(terms, collapse = "\\n"), sample.cov = S, sample.nobs = n, sample.cov.rescale = FALSE,
                fixed.x = FALSE)
  errors <- parTable(sem)$se[seq_along(terms)]
}
numbers <- function(x) paste0("[", paste(sprintf("%.10g", x), collapse = ","), "]")
cat(sprintf('{"deviance": %.10g, "estimates": %s, "standard_errors": %s}\\n', fit$dev,
            numbers(c(on_edges, ifelse(u, diag(K), diag(O)))), numbers(errors)))
"""


def cases(count, undirected):
    seed = 0
    while count:
        seed += 1
        graph = random_mag(7 + seed % 6, seed, degree=3.5, bidirected=0.5, undirected=undirected)
        if len({edge for _, edge, _ in graph.edges}) == 2 + bool(undirected):
            count -= 1
            rows = an.Model.random(graph, seed).sample(N, seed)
            yield graph, np.cov(rows.to_numpy(), rowvar=False, bias=True).round(4)


def answer(graph, matrix):
    with tempfile.TemporaryDirectory() as folder:
        header = ",".join(f"v{v}" for v in graph.nodes)
        np.savetxt(f"{folder}/S.csv", matrix, delimiter=",", header=header, comments="")
        lines = ["a,edge,b", *(f"v{a},{edge},v{b}" for a, edge, b in graph.edges)]
        Path(folder, "edges.csv").write_text("\n".join(lines) + "\n")
        found = peer(R, folder, N, language="R")
    return {"edges": graph.edges, "n": N, "upper": matrix[np.triu_indices(len(matrix))].tolist(), **found}


if __name__ == "__main__":
    answers = [answer(*case) for case in [*cases(50, 0.45), *cases(20, 0)]]
    lines = [json.dumps(one, separators=(",", ":")) for one in answers]
    Path(__file__).with_name("fits.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")
