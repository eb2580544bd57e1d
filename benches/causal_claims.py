"""How often the causal claims of a learned graph are wrong, on Gaussian data that meet every assumption.

`causal_claims.py` runs `search` and `fci` on ten problems of each design. Options choose others.

- `a -> b` is wrong if a is no ancestor of b, and `a <-> b` if either is an ancestor of the other. An edge is
  sure if its support is at least 0.9.
- An effect is real if it is over 0.1 in standard units. It is a false zero if its interval is the point 0,
  and shown if it is identified with an interval that holds the truth and not 0.
- Coverage is that of the 95% intervals of identified effects. Most true effects are 0, which is easy to
  cover, so it is given for the real ones too. The last column is for effects that are not identified.
"""

import argparse
from collections import Counter
from itertools import permutations

import numpy as np

import ancestral as an
from simulate import random_pairs

# The observed and the hidden variables, the range of the coefficients, and the rows.
DESIGNS = {
    "weak, n = 500": (10, 2, (0.1, 0.5), 500),
    "weak, n = 2,000": (10, 2, (0.1, 0.5), 2000),
    "weak, nothing hidden": (10, 0, (0.1, 0.5), 2000),
    "strong, n = 1,000": (10, 2, (0.3, 0.9), 1000),
    "strong, 30 variables": (30, 5, (0.3, 0.9), 1000),
}
# Effects are asked for among this many of the variables.
ASKED = 10
# Each column's title, and the counts whose ratio it shows.
COLUMNS = {
    "Illegal": ("illegal", "graphs"),
    "Wrong `->`": ("wrong ->", "->"),
    "Wrong `<->`": ("wrong <->", "<->"),
    "Wrong if sure": ("wrong sure", "sure"),
    "False zeros": ("false zero", "real"),
    "Shown": ("shown", "real"),
    "Coverage": ("covered", "intervals"),
    "Of real effects": ("real covered", "real intervals"),
    "If not identified": ("open covered", "open intervals"),
}


def problem(seed, observed, hidden, sizes, n):
    """Rows, and the total effects [outcome, cause]. The mean degree is 3; a hidden cause has 3 children."""
    rng = np.random.default_rng([seed, observed, hidden, n])
    order = rng.permutation(observed)
    edges = [(order[a], order[b]) for a, b in sorted(random_pairs(observed, 3 * observed // 2, rng))]
    for source in range(observed, observed + hidden):
        edges += [(source, child) for child in rng.choice(observed, 3, replace=False)]
    slopes = np.zeros((observed + hidden, observed + hidden))
    for a, b in edges:
        slopes[b, a] = rng.uniform(*sizes) * rng.choice([-1, 1])
    effects = np.linalg.inv(np.eye(len(slopes)) - slopes)[:observed]
    return rng.standard_normal((n, len(slopes))) @ effects.T, effects[:, :observed].round(12)


def edge_counts(result, effects):
    counts = Counter(graphs=1, illegal=int(not result.graph.is_pag()))
    table = result.table()
    supports = table["support"] if "support" in table else [0] * len(table)
    for a, symbol, b, support in zip(table.source, table.edge, table.target, supports, strict=True):
        if symbol in ("->", "<->"):
            is_wrong = effects[b, a] == 0 if symbol == "->" else effects[a, b] != 0 or effects[b, a] != 0
            for name in [symbol, "sure"] if support >= 0.9 else [symbol]:
                counts.update({name: 1, f"wrong {name}": int(is_wrong)})
    return counts


def effect_counts(result, effects, deviations):
    counts = Counter()
    for x, y in permutations(range(ASKED), 2):
        true, found = effects[y, x], result.effect(x, y)
        low, high = found.interval
        is_real, is_covered = int(abs(true) * deviations[x] / deviations[y] > 0.1), int(low <= true <= high)
        counts["real"] += is_real
        if low == high:
            counts["false zero"] += is_real
        elif found.identified:
            counts.update(intervals=1, covered=is_covered, shown=is_real * is_covered * int(low * high > 0))
            counts.update({"real intervals": is_real, "real covered": is_real * is_covered})
        elif not np.isnan(low):
            counts.update({"open intervals": 1, "open covered": is_covered})
    return counts


def print_row(name, counts):
    cells = [
        f"{counts[part] / counts[whole]:.0%} of {counts[whole]:,}" if counts[whole] else ""
        for part, whole in COLUMNS.values()
    ]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("learners", nargs="*", default=["search", "fci"])
    parser.add_argument("--problems", type=int, default=10, help="of each design")
    parser.add_argument("--first-seed", type=int, default=5000)
    arguments = parser.parse_args()
    print(f"| | {' | '.join(COLUMNS)} |\n{'|---' * (len(COLUMNS) + 1)}|")
    for learner in arguments.learners:
        total = Counter()
        for name, design in DESIGNS.items():
            counts = Counter()
            for seed in range(arguments.first_seed, arguments.first_seed + arguments.problems):
                rows, effects = problem(seed, *design)
                result = getattr(an, learner)(rows)
                counts += edge_counts(result, effects) + effect_counts(result, effects, rows.std(0))
            print_row(f"`{learner}`, {name}", counts)
            total += counts
        print_row(f"**`{learner}`**", total)


if __name__ == "__main__":
    main()
