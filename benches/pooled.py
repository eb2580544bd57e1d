"""`search` on pooled experiments: simulated drugs, a simulated screen of genes, and the data of Sachs et al.

An arrow `a -> b` is sure if its support is 0.9 or more, and wrong if a is no ancestor of b.
`pooled.py drugs`, `screen` or `sachs` runs one part.
"""

import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import ancestral as an
from simulate import random_pairs

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# The conditions of Sachs et al. (2005) in the order of their rows, with the rows and the target of each
# reagent.
SACHS = {
    "cd3cd28": (853, []),
    "icam2": (902, []),
    "akt inhibitor": (911, ["akt"]),
    "g0076": (723, ["pkc"]),
    "psitectorigenin": (810, ["pip2"]),
    "u0126": (799, ["mek"]),
    "ly294002": (848, ["akt"]),
    "pma": (913, ["pkc"]),
    "b2camp": (707, ["pka"]),
}


def claims(result, truth):
    """Counts of the sure arrows, and of the direct links that are found, true, and both."""
    table = result.table()
    sure = table[(table.edge == "->") & (table.support >= 0.9)]
    right = sum(b in truth.descendants(a) for a, b in zip(sure.source, sure.target, strict=True))
    direct = table[table.direct >= 0.5]
    found = {frozenset(pair) for pair in zip(direct.source, direct.target, strict=True)}
    true = {frozenset((a, b)) for a, _, b in truth.edges if a not in truth.latent}
    return Counter(
        right=right, wrong=len(sure) - right, found=len(found), true=len(true), hit=len(found & true)
    )


def row(title, count, more=""):
    f1 = 2 * count["hit"] / (count["found"] + count["true"])
    print(f"| {title} | {count['right']} | {count['wrong']} | {f1:.2f} | {more} |", flush=True)


def system(rng, observed, hidden, degree, children, sizes):
    """The coefficients [cause, effect] of a random DAG whose last variables are hidden, and the DAG."""
    order = rng.permutation(observed)
    pairs = [(order[a], order[b]) for a, b in sorted(random_pairs(observed, degree * observed // 2, rng))]
    pairs += [(observed + h, v) for h in range(hidden) for v in rng.choice(observed, children, replace=False)]
    slopes = np.zeros((observed + hidden, observed + hidden))
    slopes[tuple(np.transpose(pairs))] = rng.uniform(*sizes, len(pairs)) * rng.choice([-1, 1], len(pairs))
    names = [f"x{v}" for v in range(len(slopes))]
    return slopes, an.Graph([(names[a], "->", names[b]) for a, b in pairs], names, latent=names[observed:])


def rows_under(rng, slopes, n, target=None, *, keeps=1.0, shift=0.0, spread=1.0):
    """The target keeps a share of its coefficients, and its error gets another mean and deviation."""
    own, errors = slopes.copy(), rng.standard_normal((n, len(slopes)))
    if target is not None:
        own[:, target] *= keeps
        errors[:, target] = shift + spread * errors[:, target]
    return errors @ np.linalg.inv(np.eye(len(own)) - own)


def drugs(seeds=range(10), observed=15, regimes=6, n=300):
    """A control and five drugs with one target each, beside as many rows without any."""
    kinds = {
        "No experiment": {},
        "Shifts": {"shift": 1.0},
        "Set at random": {"keeps": 0.0, "spread": 1.5},
        "Weakened, and shifted": {"keeps": 0.3, "shift": -1.0},
    }
    for kind, change in kinds.items():
        for are_known in (True, False) if change else (False,):
            count = Counter()
            for seed in seeds:
                rng = np.random.default_rng([seed, 23])
                slopes, truth = system(rng, observed, 2, 3, 3, (0.3, 0.9))
                aims = [None, *rng.choice(observed, regimes - 1, replace=False)]
                values = np.vstack([rows_under(rng, slopes, n, aim, **change) for aim in aims])
                frame = pd.DataFrame(values, columns=truth.nodes).iloc[:, :observed]
                true = {r: [] if aim is None else [f"x{aim}"] for r, aim in enumerate(aims)}
                design = {"regimes": np.repeat([*true], n), "targets": true if are_known else {0: []}}
                result = an.search(frame, **design if change else {})
                count += claims(result, truth)
                for regime, target, *_ in result.targets.query("support >= 0.9 and not known").to_numpy():
                    count["targets", target in true[regime]] += 1
            real, false = count["targets", True], count["targets", False]
            learned = f"{real} of {len(seeds) * (regimes - 1)}, and {false} false"
            title = kind + ("" if not change else ", targets known" if are_known else ", targets unknown")
            row(title, count, learned if change and not are_known else "")


def screen(genes=100, cells=50_000, seed=0):
    """Poisson counts of log-linear expression, with unequal depth. A knockout leaves about a twentieth."""
    rng = np.random.default_rng([seed, 24])
    slopes, truth = system(rng, genes, 3, 3, 4, (0.3, 0.7))
    names, n = [*truth.nodes[:genes]], cells // (genes + 10)
    parts = [rows_under(rng, slopes, n, v, keeps=0.0, shift=-6.0) for v in range(genes)]
    levels = np.vstack([*parts, rows_under(rng, slopes, cells - n * genes)])[:, :genes]
    guides = [*np.repeat(names, n), *["control"] * (cells - n * genes)]
    depth = rng.lognormal(0, 0.3, (cells, 1))
    counts = pd.DataFrame(
        rng.poisson(depth * rng.lognormal(2, 0.7, genes) * np.exp(0.5 * levels)), columns=names
    )
    start = time.perf_counter()
    result = an.search(counts, regimes=guides, targets={"control": []} | {name: [name] for name in names})
    row(
        f"Screen of {genes} genes, {cells:,} cells",
        claims(result, truth),
        f"{time.perf_counter() - start:.0f} s",
    )
    return result


def sachs():
    """Against the consensus network, whose cycle among the lipids makes each an ancestor of the others."""
    frame, edges = (pd.read_csv(DATA / f"sachs_{name}.csv") for name in ("continuous", "consensus"))
    truth = an.Graph([(a, "->", b) for a, b in edges.to_numpy()], kind="mag")
    conditions = np.repeat([*SACHS], [rows for rows, _ in SACHS.values()])
    row("Sachs, pooled without regimes", claims(an.search(frame), truth))
    known = {name: targets for name, (_, targets) in SACHS.items()}
    row("Sachs, the reagents' targets", claims(an.search(frame, regimes=conditions, targets=known), truth))
    row(
        "Sachs, targets unknown", claims(an.search(frame, regimes=conditions, targets={"cd3cd28": []}), truth)
    )


if __name__ == "__main__":
    print(
        "| Data | Sure arrows right | Wrong | F1 of direct links | Sure targets, or time |\n"
        + "|---" * 5
        + "|"
    )
    for part in drugs, screen, sachs:
        if sys.argv[1:] in ([], [part.__name__]):
            part()
