"""m-separation, Form-MAG and PAGs, beside ciflypy, dagitty and the pure-Python baseline."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

import ancestral as an
from baseline import graphs as plain
from baseline import orientation
from graph_families import random_dag, random_queries
from harness import peer, report, seconds

CIFLY = """
import json, sys, time, ciflypy
edges, queries = json.load(open(sys.argv[1]))
rules = ciflypy.Ruletable('''EDGES --> <--
SETS X, Z
START <-- AT X
OUTPUT ...
--> | <-- | current in Z
... | ... | current not in Z''', table_as_string=True)
graph, times = ciflypy.Graph({"-->": [(a, b) for a, _, b in edges]}, rules), []
for _ in range(5):
    start = time.perf_counter()
    answers = [y not in ciflypy.reach(graph, {"X": x, "Z": given}, rules) for x, y, given in queries]
    times.append(time.perf_counter() - start)
print(json.dumps([min(times), answers]))
"""

DAGITTY = """
graph <- dagitty::dagitty(paste(readLines(commandArgs(TRUE)[1]), collapse = "\\n"))
cat(min(replicate(3, system.time(dagitty::toMAG(graph))[["elapsed"]])))
"""


def separation(p: int, folder: Path) -> None:
    edges, queries = random_dag(p), random_queries(p, 20_000)
    graph = an.Graph(edges, range(p))
    (folder / "queries.json").write_text(json.dumps([edges, queries]))
    theirs, answers = peer(CIFLY, folder / "queries.json")
    assert graph.m_separated_many(queries) == answers
    single = seconds(lambda: [graph.m_separated(x, y, given) for x, y, given in queries])
    batch = seconds(lambda: graph.m_separated_many(queries))
    for name, ours, target in ("m_separated", single, 3), ("m_separated_many", batch, 10):
        report(
            f"`{name}`, {p:,} vertices, a query",
            ours / len(queries),
            "ciflypy",
            theirs / len(queries),
            target,
        )


def with_latents(observed: int, **options: int) -> an.Graph:
    total = observed + observed // 10
    return an.Graph(random_dag(total, **options), range(total), latent=range(observed, total))


def projection(folder: Path) -> None:
    dag = with_latents(500)
    dag.write(folder / "dag.txt", format="dagitty")
    theirs = peer(DAGITTY, folder / "dag.txt", language="R")
    for call in dag.to_mag, dag.to_pag:
        report(
            f"`{call.__name__}`, 500 observed and 50 latent", seconds(call), "dagitty `toMAG`", theirs, 100
        )


def operations(dag: an.Graph) -> dict[str, Callable[[], object]]:
    mag = dag.to_mag()
    other = mag.to_pag().representative()
    return {
        "to_mag": dag.to_mag,
        "to_pag": dag.to_pag,
        "is_mag": mag.is_mag,
        "is_equivalent": lambda: mag.is_equivalent(other),
    }


def growth() -> None:
    for shape, options in ("random", {}), ("deep", {"span": 6, "degree": 4}):
        small, large = (operations(with_latents(p, **options)) for p in (1000, 100_000))
        for name in small:
            scaled = 100 * seconds(small[name], 0.2)
            report(
                f"`{name}`, {shape}, 100,000 vertices",
                seconds(large[name], 0.7),
                "100 times 1,000 vertices",
                scaled,
            )


def baseline() -> None:
    dag, queries = with_latents(200), random_queries(200, 200)
    ours = operations(dag) | {"m_separated": lambda: [dag.m_separated(*query) for query in queries]}
    graph, mag, other = (
        plain.from_edges(g.nodes, g.edges) for g in (dag, dag.to_mag(), dag.to_pag().representative())
    )
    theirs = {
        "m_separated": lambda: [plain.m_separated(graph, *query) for query in queries],
        "to_mag": lambda: plain.to_mag(graph, dag.latent),
        "to_pag": lambda: orientation.to_pag(plain.to_mag(graph, dag.latent)),
        "is_mag": lambda: plain.is_mag(mag),
        "is_equivalent": lambda: orientation.is_equivalent(mag, other),
    }
    for name, work in theirs.items():
        report(f"`{name}`, 200 vertices", seconds(ours[name]), "pure Python", seconds(work, 0.5))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        separation(100, Path(folder))
        separation(10_000, Path(folder))
        projection(Path(folder))
    growth()
    baseline()


if __name__ == "__main__":
    main()
