"""`difference`: planted changes, its level and power on awkward rows, and its time beside one `recover`."""

import sys
import time
import warnings

import numpy as np

import ancestral as an

KINDS = ("removed", "reversed", "added")


def planted(p, n, changes, kinds, seed, sizes=(0.35, 0.5)):
    """Two samples of a sparse network of which `changes` pairs differ, each at variables of its own."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(p)
    changed = order[: 2 * changes].reshape(-1, 2)
    shared = np.zeros((p, p))
    for v in range(1, p):  # a tree whose edges leave room for a changed one at every variable
        shared[v, rng.integers(max(v - 3, 0), v)] = rng.uniform(0.2, 0.35) * rng.choice([-1, 1])
    shared += shared.T
    shared[changed[:, 0], changed[:, 1]] = shared[changed[:, 1], changed[:, 0]] = 0
    room = np.where(np.isin(np.arange(p), changed), 0.45, 0.95) / np.maximum(abs(shared).sum(axis=1), 1e-9)
    shared *= np.minimum(1, np.minimum.outer(room, room))
    first, second = shared.copy(), shared.copy()
    for (a, b), kind in zip(changed, np.resize(kinds, changes), strict=True):
        size = rng.uniform(*sizes) * rng.choice([-1, 1])
        before, after = {"removed": (size, 0), "reversed": (size, -size), "added": (0, size)}[kind]
        first[a, b] = first[b, a] = before
        second[a, b] = second[b, a] = after
    samples = [
        np.linalg.solve(np.linalg.cholesky(np.eye(p) - partial).T, rng.standard_normal((p, n))).T
        for partial in (first, second)
    ]
    return *samples, {frozenset(pair) for pair in changed.tolist()}


def rewired(p, n, changes, factor, seed, sizes=(0.4, 0.7)):
    """Two samples of a random tree. In the second, `changes` correlations are multiplied by `factor`."""
    rng = np.random.default_rng(seed)
    parents = rng.integers(np.maximum(np.arange(p), 1))
    weights = np.tile(rng.uniform(*sizes, p) * rng.choice([-1, 1], p), (2, 1))
    changed = rng.choice(np.arange(1, p), changes, replace=False)
    weights[1, changed] *= factor
    samples = rng.standard_normal((2, n, p))
    for v in range(1, p):
        weight = weights[:, v, None]
        samples[..., v] = weight * samples[..., parents[v]] + np.sqrt(1 - weight**2) * samples[..., v]
    return *samples, {frozenset((v, int(parents[v]))) for v in changed.tolist()}


def scored(result, truth):
    """F1, and the share of false pairs."""
    found = {frozenset((a, b)) for a, _, b in result.graph.edges}
    return 2 * len(found & truth) / (len(found) + len(truth)), len(found - truth) / max(len(found), 1)


def accuracy(seeds):
    print("| 20 changes among 600 variables, 200 rows a side | F1 | False share |\n|---|---|---|")
    designs = {
        "Partial correlations of 0.35 to 0.5 are removed, reversed or added": (planted, KINDS),
        "They are all removed": (planted, ["removed"]),
        "A tree's correlations of 0.4 to 0.7 are cut": (rewired, 0),
        "They are reversed": (rewired, -1),
    }
    for name, (draw, change) in designs.items():
        cases = (draw(600, 200, 20, change, seed) for seed in seeds)
        f1, false = np.mean([scored(an.difference(*samples), truth) for *samples, truth in cases], axis=0)
        print(f"| {name} | {f1:.2f} | {false:.2f} |", flush=True)
    alike = [an.difference(*planted(200, 200, 0, KINDS, seed)[:2]) for seed in range(100, 140)]
    print(
        f"\nOf {len(alike)} pairs of like samples, {sum(r.graph.edge_count > 0 for r in alike)} have an edge"
    )


def chains(rng, n, p, link=0.5):
    """Chains of four variables. `link` is the correlation of the first two; all other links have 0.5."""
    rows = rng.standard_normal((n, p))
    for v in range(p):
        weight = link if v == 1 else 0.5 * (v % 4 > 0)
        rows[:, v] = weight * rows[:, v - 1] + np.sqrt(1 - weight**2) * rows[:, v]
    return rows


def in_runs(rng, n, p, link, length=6):
    """Half the variance is that of subjects, whose rows stand together."""
    subjects = np.sort(rng.integers(n // length, size=n))
    return chains(rng, n, p, link) + chains(rng, n // length, p, link)[subjects]


def serial(rng, n, p, link, memories=(0.3, 0.9)):
    """The columns' autocorrelations cycle through `memories`, a chain at a time."""
    rows, memory = chains(rng, n + 50, p, link), np.resize(np.repeat(memories, 4), p)
    for t in range(1, len(rows)):
        rows[t] += memory * rows[t - 1]
    return rows[50:]


def answers(rows, shift=0.0, cuts=(-0.3, 0.6, 1.4)):
    return np.digitize(rows + shift, cuts).astype(float)


def with_trait(rng, n, p, link):
    return 0.8 * chains(rng, n, p, link) + 0.6 * rng.standard_normal((n, 1))


def by_first(rows):
    return rows[np.argsort(rows[:, 0])]


# Each draws two sides. They are alike if `link` is 0.5.
DESIGNS = {
    "Independent rows": lambda rng, link: (chains(rng, 200, 16), chains(rng, 200, 16, link)),
    "Sorted by a column": lambda rng, link: (
        by_first(chains(rng, 200, 16)),
        by_first(chains(rng, 200, 16, link)),
    ),
    "Runs of about 6 rows": lambda rng, link: (in_runs(rng, 150, 16, 0.5), in_runs(rng, 300, 16, link)),
    "Runs of about 25 rows": lambda rng, link: (
        in_runs(rng, 400, 16, 0.5, 25),
        in_runs(rng, 400, 16, link, 25),
    ),
    "Series, autocorrelations 0.3 and 0.9": lambda rng, link: (
        serial(rng, 300, 16, 0.5),
        serial(rng, 300, 16, link),
    ),
    "A quarter of the columns serial": lambda rng, link: tuple(
        serial(rng, 300, 16, own, (0, 0, 0, 0.9)) for own in (0.5, link)
    ),
    "Four levels": lambda rng, link: (answers(chains(rng, 400, 16)), answers(chains(rng, 400, 16, link))),
    "Four levels, one side lower": lambda rng, link: (
        answers(chains(rng, 600, 16)),
        answers(chains(rng, 600, 16, link), -1.2),
    ),
    "The lower side is small": lambda rng, link: (
        answers(chains(rng, 1000, 16)),
        answers(chains(rng, 200, 16, link), -1.2),
    ),
    "Yes/no, one side lower": lambda rng, link: (
        answers(chains(rng, 800, 16), 0, [0]),
        answers(chains(rng, 800, 16, link), -1, [0]),
    ),
    "32 items of a trait, one side lower": lambda rng, link: (
        answers(with_trait(rng, 800, 32, 0.5)),
        answers(with_trait(rng, 800, 32, link), -1.2),
    ),
}


def level_and_power(like_seeds, unlike_seeds, designs=DESIGNS):
    print("| Rows | Any difference | Overall strength | Some variable's strength | Power: cut link found |")
    print("|---|---|---|---|---|")
    warnings.simplefilter("ignore", an.DataWarning)
    for name, draw in designs.items():
        alike, unlike = (
            [
                an.difference(*draw(np.random.default_rng(seed), link), permutations=99, threads=1)
                for seed in seeds
            ]
            for link, seeds in ((0.5, like_seeds), (0, unlike_seeds))
        )
        p_values = [
            (r.p_value, r.strength_p_value, r.variables()["strength_p_adjusted"].min()) for r in alike
        ]
        shares = (
            *np.mean(np.array(p_values) <= 0.05, axis=0),
            np.mean([(0, "--", 1) in r.graph.edges for r in unlike]),
        )
        print(f"| {name} | {' | '.join(f'{share:.2f}' for share in shares)} |", flush=True)


def speed():
    first, second, _ = planted(4000, 1000, 20, KINDS, 0)
    times = []
    for work in lambda: an.recover(np.vstack([first, second])), lambda: an.difference(first, second):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    one, both = times
    print(f"2,000 x 4,000: recover {one:.1f} s, difference {both:.1f} s, {both / one:.1f} times as long")


if __name__ == "__main__":
    if "speed" not in sys.argv[1:]:
        accuracy(range(100, 105))
        level_and_power(range(7000, 7200), range(6000, 6040))
    if "accuracy" not in sys.argv[1:]:
        speed()
