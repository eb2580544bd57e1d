"""`ranking()` beside its peers, with each set left out in turn: `python benches/ranking.py FOLDER PEERS`.

FOLDER is as for published.py. PEERS is a JSON file with, for each set's name, each peer's area. A set's
figure is the area of `ranking()` over that of its best peer. The forms that are compared differ in the ridge
penalty, in the two weights of the probability, and in whether one of the four ranks is dropped. A set that
is left out gets the form with the best geometric mean on the others. A second table has, for simulated
Gaussian data, the area of `ranking()` over that of the probabilities alone.
"""

import itertools
import json
import sys
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
from scipy.stats import gmean

import ancestral as an
from accuracy import row, table
from ancestral.networks import ranking
from published import area, known_pairs
from simulate import FAMILIES, network_rows

# Pairs beyond these add next to nothing to an area.
TOP = 1_000_000
SHIPPED = ranking._RIDGE, ranking._LEAST_TRUST, ranking._FURTHER_TRUST, None
FORMS = [
    SHIPPED,
    *((*numbers, None) for numbers in itertools.product((3, 9, 27), (0, 0.25, 1), (2, 4, 8))),
    *((*SHIPPED[:3], dropped) for dropped in range(4)),
]


def areas(path):
    stored = np.load(path)
    known, counted = known_pairs(stored)
    found = an.recover(stored["X"].astype(float), regulators=stored["regulators"].tolist() or None)
    for ridge, least, further, dropped in FORMS:

        def ranks(values, calls=itertools.count(), dropped=dropped, plain=ranking._ranks):  # noqa: B008
            return plain(values) * (np.inf if next(calls) == dropped else 1)

        form = {"_RIDGE": ridge, "_LEAST_TRUST": least, "_FURTHER_TRUST": further, "_ranks": ranks}
        with mock.patch.multiple(ranking, **form):
            ranked = found.ranking(TOP)
        ends = ranked.source.to_numpy(int), ranked.target.to_numpy(int)
        yield area(known[ends][counted[ends]], np.triu(known & counted, 1).sum())


def beside_probability(family, rows):
    data, true = network_rows(family, 400, rows, 0)
    found = an.recover(data, fdr=1 - 1e-9)
    orders = found.ranking(), found.table().sort_values("score", ascending=False)
    fused, plain = ([pair in true for pair in zip(t.source, t.target, strict=True)] for t in orders)
    return area(fused, len(true)) / area(plain, len(true))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    warnings.simplefilter("ignore", an.DataWarning)
    peers = json.loads(Path(sys.argv[2]).read_text())
    ratios = np.array([[*areas(Path(sys.argv[1]) / f"{name}.npz")] for name in peers])
    ratios /= [[max(theirs.values())] for theirs in peers.values()]
    left_out = [own[np.argmax(gmean(np.delete(ratios, i, axis=0)))] for i, own in enumerate(ratios)]
    table("Set", "As shipped", "Left out")
    for name, *figures in zip(peers, ratios[:, 0], left_out, strict=True):
        row(name, *figures)
    row("Geometric mean", gmean(ratios[:, 0]), gmean(left_out))
    table("Family, 400 variables", "100 rows", "200 rows", "800 rows")
    for family in FAMILIES:
        row(family, *(beside_probability(family, rows) for rows in (100, 200, 800)))
