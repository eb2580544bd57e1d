"""The accuracy and error rates of `recover` on simulated networks, and its edges on pure noise."""

import warnings

import numpy as np

import ancestral as an
from simulate import FAMILIES, NOISE, f1, network_rows, pairs_of, with_factors

SIZES = ((500, 80), (500, 250), (100, 1000))
SEEDS = range(20, 24)
RATES = (None, 0.01, 0.05, 0.1, 0.2)


def row(*cells: object) -> None:
    print("| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |")


def table(*headings: object) -> None:
    print()
    row(*headings)
    print("|---" * len(headings) + "|")


def main() -> None:
    cases = {
        (family, size): [network_rows(family, *size, seed) for seed in SEEDS]
        for family in FAMILIES
        for size in SIZES
    }
    sizes = [f"p = {p}, n = {n:,}" for p, n in SIZES]

    def mean(measure, size, families=FAMILIES, spoil=lambda rows: rows, **options):
        chosen = [case for family in families for case in cases[family, size]]
        return np.mean(
            [measure(pairs_of(an.recover(spoil(rows), **options).graph), true) for rows, true in chosen]
        )

    table("F1", *sizes)
    for family in FAMILIES:
        row(family, *(mean(f1, size, [family]) for size in SIZES))
    row("all", *(mean(f1, size) for size in SIZES))
    row("all, lognormal margins", *(mean(f1, size, spoil=np.exp) for size in SIZES))
    for factors in "auto", 0:
        scores = (
            mean(f1, size, spoil=lambda rows: with_factors(rows, 3, 0), factors=factors) for size in SIZES
        )
        row(f"all, three hidden factors, `factors={factors!r}`", *scores)

    table("Share of false edges", *sizes)
    for rate in RATES:
        shares = (
            mean(lambda found, true: len(found - true) / max(len(found), 1), size, fdr=rate) for size in SIZES
        )
        row("default" if rate is None else f"`fdr={rate}`", *shares)

    table("Edges per vertex on noise, n = 100", "p = 15", "p = 400", "p = 5,000")
    rng = np.random.default_rng(0)
    with warnings.catch_warnings(action="ignore", category=an.DataWarning):
        for kind, draw in NOISE.items():
            rates = (
                np.mean([len(an.recover(draw(rng, (100, p))).graph.edges) for _ in range(repeats)]) / p
                for p, repeats in ((15, 1000), (400, 30), (5000, 3))
            )
            row(kind, *(f"{rate:.4f}" for rate in rates))


if __name__ == "__main__":
    main()
