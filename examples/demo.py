"""Recovers a simulated network of 5,000 variables from 200 rows, and compares it with the truth."""

import time

import numpy as np

import ancestral as an

VARIABLES, ROWS = 5_000, 200


def simulate(variables: int, rows: int, seed: int = 0):
    """A random tree and a sample from it: each variable is an earlier one, weighted, plus noise."""
    random = np.random.default_rng(seed)
    data, edges = random.standard_normal((variables, rows)), []
    for child in range(1, variables):
        parent = int(random.integers(child))
        weight = random.uniform(0.25, 0.7) * random.choice([-1, 1])
        data[child] = weight * data[parent] + np.sqrt(1 - weight**2) * data[child]
        edges.append((parent, "--", child))
    return an.Graph(edges), data.T


def main() -> None:
    truth, data = simulate(VARIABLES, ROWS)
    recover = an.recover
    start = time.perf_counter()
    result = recover(data)
    seconds = time.perf_counter() - start
    found, true = ({frozenset((a, b)) for a, _, b in graph.edges} for graph in (result.graph, truth))
    right = len(found & true)
    print(result.summary())
    print(f"Time: {seconds:.2f} s")
    print(f"Found {right:,} of the {len(true):,} true edges, and {len(found) - right:,} false ones")
    precision, recall, f1 = right / len(found), right / len(true), 2 * right / (len(found) + len(true))
    print(f"Precision {precision:.2f}, recall {recall:.2f}, F1 {f1:.2f}")


if __name__ == "__main__":
    main()
