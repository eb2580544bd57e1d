"""`search` on real data and on other people's simulators, from `shared/data/causal` beside the clone.

An arrow `a -> b` is sure if its support is 0.9 or more, and wrong if a is no ancestor of b. A link is a pair
whose `direct` is 0.5 or more. Lags count as their variables, and edges among the lags are left out.
"""

import json
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import ancestral as an

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "data" / "causal"
SETS = {
    "chamber": "Light tunnel",
    "rivers": "River gauges",
    "finance": "Simulated markets",
    "syntren": "SynTReN",
    "gp_anm": "Nonlinear additive noise",
    "bn_discrete": "Categorical networks",
}


def searched(stored, case, facts):
    frame = pd.DataFrame(stored[case].astype(float), columns=facts["names"])
    if "lags" in facts:
        return an.search(*an.lagged(frame, facts["lags"]))
    if "targets" in facts:
        return an.search(frame, regimes=stored[f"{case}__regime"], targets=dict(enumerate(facts["targets"])))
    return an.search(frame.astype(int).astype(str) if facts.get("discrete") else frame)


def counts(result, edges):
    causes = {}
    for a, b in edges:
        causes.setdefault(b, set()).add(a)

    def ancestors(v):
        found, pending = set(), [v]
        while pending:
            pending += (new := causes.get(pending.pop(), set()) - found)
            found |= new
        return found

    table = result.table()
    table = table[~(table.source.str.contains("_lag") & table.target.str.contains("_lag"))]
    table = table.assign(**{end: table[end].str.split("_lag").str[0] for end in ("source", "target")})
    table = table[table.source != table.target]
    sure, links = (
        {*map(tuple, table.query(rule)[["source", "target"]].to_numpy())}
        for rule in ("edge == '->' and support >= 0.9", "direct >= 0.5")
    )
    links, true = ({frozenset(pair) for pair in pairs if len({*pair}) > 1} for pairs in (links, edges))
    wrong = sum(a not in ancestors(b) for a, b in sure)
    return Counter(sure=len(sure), wrong=wrong, hit=len(links & true), both=len(links) + len(true))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Data | Tables | Sure arrows | Wrong | F1 of links | Largest discount |\n" + "|---" * 6 + "|")
    for name, title in SETS.items():
        stored, results = np.load(FOLDER / f"{name}.npz"), {}
        for case, facts in json.loads(str(stored["meta"]))["cases"].items():
            result = searched(stored, case, facts)
            heading = f"{title}, six regimes" if "targets" in facts else title
            results.setdefault(heading, []).append((counts(result, facts["edges"]), result.discount))
        for heading, found in results.items():
            total = sum((count for count, _ in found), Counter())
            figures = f"{total['sure']} | {total['wrong']} | {2 * total['hit'] / total['both']:.2f}"
            print(f"| {heading} | {len(found)} | {figures} | {max(d for _, d in found):.1f} |", flush=True)
