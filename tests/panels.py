"""Series with known links, for the tests of lags and levels."""

import numpy as np
import pandas as pd

SERIES = [*"abcde"]
LINKS = {(f"{a}_lag1", b) for a, b in [*zip(SERIES, SERIES, strict=True), "ab", "cd"]}


def panel(people, occasions, seed, *, carry=0.4, together=0.0, spread=1.0):
    """Five series in which a drives b, and c drives d, one step later. People's levels are correlated.

    `carry` is each one's slope on its own past, and `together` that of e's innovation on d's. `spread` scales
    the levels.
    """
    rng = np.random.default_rng(seed)
    step = carry * np.eye(5)
    step[0, 1], step[2, 3] = 0.35, -0.35
    rows = rng.standard_normal((occasions + 20, people, 5))
    rows[..., 4] += together * rows[..., 3]
    for t in range(1, len(rows)):
        rows[t] += rows[t - 1] @ step
    rows = rows[20:] + spread * (
        0.8 * rng.standard_normal((people, 5)) + 0.7 * rng.standard_normal((people, 1))
    )
    return pd.DataFrame(rows.reshape(-1, 5), columns=SERIES).assign(id=np.tile(np.arange(people), occasions))


def into_present(graph):
    """The edges with an end in the present, each with its earlier end first."""
    pairs = (sorted((a, b), key=lambda name: ("_lag" not in name, name)) for a, _, b in graph.edges)
    return {(a, b) for a, b in pairs if "_lag" not in b}
