"""How often `Result.intervals` covers the true partial correlation, beside Fisher's plain interval."""

import numpy as np

import ancestral as an

# Variables, rows, mean degree, and the range of the sizes of the partial correlations.
DESIGNS = [
    (300, 150, 2, (0.1, 0.4)),
    (500, 70, 2, (0.2, 0.45)),
    (100, 500, 4, (0.05, 0.25)),
    (25, 2000, 10, (0.01, 0.15)),
]


def network(p, degree, sizes, rng):
    """Partial correlations on a random graph, shrunk if they must be to make a distribution."""
    entries = rng.uniform(*sizes, (p, p)) * rng.choice([-1, 1], (p, p)) * (rng.random((p, p)) < degree / p)
    partial = np.triu(entries, 1) + np.triu(entries, 1).T
    return partial * min(1, 0.95 / np.linalg.eigvalsh(partial)[-1])


def coverage(p, n, degree, sizes, seeds):
    """The shares covered: of all edges found, of the weaker half, and of all by the plain interval."""
    rows = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        partial = network(p, degree, sizes, rng)
        data = rng.multivariate_normal(np.zeros(p), np.linalg.inv(np.eye(p) - partial), n)
        found = an.recover(data).intervals()
        truth, estimates = partial[found["source"], found["target"]], found["partial_correlation"]
        covered = (found["lower"] <= truth) & (truth <= found["upper"])
        plain = abs(np.arctanh(estimates) - np.arctanh(truth)) * np.sqrt(n - 3) < 1.96
        rows += zip(covered, abs(estimates) < abs(estimates).median(), plain, strict=True)
    covered, is_weak, plain = np.array(rows).T
    return covered.mean(), covered[is_weak].mean(), plain.mean()


if __name__ == "__main__":
    print("| Variables x rows | 95% intervals cover | The weaker half | Fisher's |\n|---|---|---|---|")
    for design in DESIGNS:
        shares = " | ".join(f"{share:.1%}" for share in coverage(*design, range(100, 106)))
        print(f"| {design[0]} x {design[1]:,} | {shares} |", flush=True)
