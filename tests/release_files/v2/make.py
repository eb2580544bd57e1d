"""Wrote the files of this folder with version 0.2.0. They are never rewritten."""

import json
import pickle
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import ancestral as an
from ancestral.files.names import FORMATS
from release_files.cases import GRAPHS

FOLDER = Path(__file__).parent


def study():
    """a and b cause x, which causes y; the rows come from four sites."""
    rng = np.random.default_rng(0)
    site, (a, b, e, f) = rng.integers(4, size=400), rng.standard_normal((4, 400))
    x = a + b + 0.5 * site + e
    return pd.DataFrame({"a": a, "b": b, "x": x, "y": 0.6 * x + f, "site": [f"s{k}" for k in site]})


def results(rows):
    numbers, knowledge = rows.drop(columns="site"), an.Knowledge([["a", "b"], ["x", "y"]])
    return {
        "recover": an.recover(numbers),
        "recover_covariates": an.recover(rows, covariates="site", fdr=0.1),
        "recover_values": an.recover(numbers, covariates=rows.site, groups=np.arange(400) // 2),
        "upc": an.upc(numbers, test="rank"),
        "skeleton": an.skeleton(numbers),
        "search": an.search(numbers),
        "search_knowledge": an.search(rows, knowledge, covariates="site"),
        "search_nominal": an.search(rows),
        "search_penalty": an.search(numbers, penalty=1),
        "search_cpdag": an.search(numbers, hidden=False),
        "fci": an.fci(numbers),
        "rfci": an.rfci(numbers, knowledge=knowledge),
        "bootstrap": an.bootstrap(an.recover, numbers, 10),
        "difference": an.difference(numbers[:200], numbers[200:].assign(y=lambda d: d.y - 1.5 * d.x)),
    }


def drawn_files():
    files = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, graph in GRAPHS.items():
            for form in FORMATS:
                path = Path(folder) / f"{name}.{form}"
                try:
                    graph.write(path, form)
                    kind = an.read_graph(path, form).kind
                except (an.GraphError, an.DataError):
                    continue
                files[path.name] = {"format": form, "text": path.read_bytes().decode(), "kind": kind}
    return files


if __name__ == "__main__":
    assert an.__version__ == "0.2.0"
    rows, facts = study(), {}
    learned = results(rows)
    for name, result in learned.items():
        facts[name] = {"edges": result.graph.edges, "nodes": result.graph.nodes, "kind": result.graph.kind}
        if name.startswith(("search", "fci", "rfci")):
            found = an.effect(result.graph, rows, "x", "y")
            facts[name]["effect"] = [found.estimate, *found.interval]
    for name in "recover", "search", "fci", "bootstrap", "difference":
        for ending in "csv", "graphml":
            learned[name].write(FOLDER / f"{name}.{ending}")
    graphs = {name: result.graph for name, result in learned.items()}
    (FOLDER / "learned.pickle").write_bytes(pickle.dumps(graphs))
    (FOLDER / "learned.json").write_text(json.dumps(facts) + "\n")
    (FOLDER / "graphs.pickle").write_bytes(pickle.dumps(GRAPHS))
    (FOLDER / "graphs.json").write_text(json.dumps(drawn_files(), indent=0) + "\n")
