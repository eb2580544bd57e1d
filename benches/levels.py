"""Error rates within groups, between them and across occasions, beside scikit-learn's lassos.

The peer gets the rows less their group's mean, and the groups' means. Across occasions it is a lasso of each
centered variable on the centered past, and within them the graphical lasso of its residuals.
"""

import warnings
from collections import Counter, defaultdict
from contextlib import suppress

import numpy as np
import pandas as pd
from sklearn.covariance import GraphicalLassoCV
from sklearn.linear_model import LassoCV

import ancestral as an

SEEDS = range(7100, 7120)
P = 8
NAMES = [f"v{j}" for j in range(P)]


def signed(rng, low, high, size=None):
    return rng.uniform(low, high, size) * rng.choice([-1, 1], size)


def forest(rng, shape, *, only_pairs=False):
    """Standardized rows whose concentration graph is a random tree or three pairs; and its edges."""
    order, rows = rng.permutation(P), rng.standard_normal((*shape, P))
    places = [(0, 1), (2, 3), (4, 5)] if only_pairs else [(rng.integers(k), k) for k in range(1, P - 1)]
    for a, b in order[np.array(places)]:
        r = signed(rng, 0.3, 0.6)
        rows[..., b] = r * rows[..., a] + np.sqrt(1 - r * r) * rows[..., b]
    return rows, {frozenset(pair) for pair in order[np.array(places)].tolist()}


def joined(pairs):
    return {frozenset(map(NAMES.index, pair)) for pair in pairs if {*pair} <= {*NAMES}}


def recovered(rows, level):
    """None if the data are refused."""
    with suppress(an.DataError):
        return joined(edge[::2] for edge in an.recover(rows, groups="id", level=level).graph.edges)


def graphical_lasso(rows):
    precision = GraphicalLassoCV().fit(np.asarray(rows / rows.std(axis=0))).precision_
    return {*map(frozenset, np.argwhere(np.triu(abs(precision) > 1e-8, 1)).tolist())}


def centered(rows):
    return (rows.drop(columns="id") - rows.groupby("id").transform("mean")).to_numpy()


def groups(rng, count, size):
    """For each level: the true edges, ours and the peer's. Sizes vary by half either way."""
    ids = np.arange(count).repeat(rng.integers(size // 2, size + size // 2 + 1, count))
    (within, true_within), (between, true_between) = forest(rng, ids.shape), forest(rng, (count,))
    rows = pd.DataFrame(within + between[ids], columns=NAMES).assign(id=ids)
    yield "within", true_within, recovered(rows, "within"), graphical_lasso(centered(rows))
    yield "between", true_between, recovered(rows, "between"), graphical_lasso(rows.groupby("id").mean())


def diaries(rng, people, occasions, missed):
    """Each variable carries on by 0.2 to 0.6, and six links of 0.2 to 0.35 lead from one to another."""
    order, step = rng.permutation(P), np.diag(rng.uniform(0.2, 0.6, P))
    links = {*map(tuple, order[rng.permutation(np.transpose(np.triu_indices(P, 1)))[:6]].tolist())}
    step[tuple(np.transpose([*links]))] = signed(rng, 0.2, 0.35, 6)
    values, true_within = forest(rng, (occasions + 30, people), only_pairs=True)
    for t in range(1, len(values)):
        values[t] += values[t - 1] @ step
    levels, true_between = forest(rng, (people,))
    day, person = np.divmod(np.arange(occasions * people), people)
    rows = pd.DataFrame((values[30:] + levels).reshape(-1, P), columns=NAMES).assign(id=person, day=day)
    rows = rows[rng.random(len(rows)) >= missed]
    data, knowledge = an.lagged(rows, groups="id", time="day")
    now, past = np.hsplit(centered(data[[*NAMES, *(f"{name}_lag1" for name in NAMES), "id"]]), 2)
    slopes = np.transpose([LassoCV().fit(past, column).coef_ for column in now.T])
    try:
        pairs = [sorted(edge[::2], key=len) for edge in an.search(data, knowledge).graph.edges]
    except an.DataError:
        pairs = None
    across = {
        (int(b[1]), int(a[1])) for a, b in pairs or () if a in NAMES and b not in NAMES and a[1] != b[1]
    }
    peer = {(a, b) for a, b in np.argwhere(slopes).tolist() if a != b}
    yield "across occasions", links, pairs and across, peer
    yield "within them", true_within, pairs and joined(pairs), graphical_lasso(now - past @ slopes)
    rows = rows.drop(columns="day")
    yield (
        "between people",
        true_between,
        recovered(rows, "between"),
        graphical_lasso(rows.groupby("id").mean()),
    )


DESIGNS = {
    "50 groups of 20": (groups, 50, 20),
    "300 groups of 4": (groups, 300, 4),
    "50 people, 50 days": (diaries, 50, 50, 0),
    "100 people, 14 days, a fifth missed": (diaries, 100, 14, 0.2),
    "500 people, 5 waves": (diaries, 500, 5, 0),
    "1,500 people, 3 waves": (diaries, 1500, 3, 0),
}


def main():
    warnings.simplefilter("ignore")
    print("| Design | Network | Found | False | Peer: found | False |\n|---|---|---|---|---|---|")
    for title, (design, *sizes) in DESIGNS.items():
        counts = defaultdict(lambda: (Counter(), Counter()))
        for seed in SEEDS:
            for level, true, *answers in design(np.random.default_rng(seed), *sizes):
                for count, found in zip(counts[level], answers, strict=True):
                    if found is None:
                        count.update(refused=1)
                    else:
                        count.update(true=len(true), found=len(found), hit=len(found & true))
        for level, both in counts.items():
            cells = [f"{c['hit'] / c['true']:.0%} | {1 - c['hit'] / c['found']:.0%}" for c in both]
            refused = f" ({both[0]['refused']} refused)" if both[0]["refused"] else ""
            print(f"| {title} | {level}{refused} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
