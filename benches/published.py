"""`recover` on published benchmarks with known edges: `python benches/published.py FOLDER`.

Each .npz file in the folder holds `X` (rows by variables), `gold` (the known edges, as pairs of column
numbers, regulator first) and `regulators` (column numbers; may be empty). Sources of such data:

- DREAM4 multifactorial (Marbach et al. 2010): the R package KBoost
- B. subtilis (Arrieta-Ortiz et al. 2015): github.com/flatironinstitute/inferelator
- SynTReN (Van den Bulcke et al. 2006) and Rogers and Girolami 2005: the R package grndata
- SERGIO (Dibaeinia and Sinha 2020): github.com/PayamDiba/SERGIO
- NetSim (Smith et al. 2011): github.com/M-Nauta/TCDF
- Sachs et al. 2005: github.com/cmu-phil/example-causal-datasets

Directions are ignored. Where there are regulators, a pair counts as in DREAM5: if one end has a known
target, and the other a known edge.
"""

import sys
import warnings
from pathlib import Path

import numpy as np

import ancestral as an
from accuracy import row, table
from simulate import pairs_of


def area(is_true, total):
    """The area under the precision-recall curve of pairs in their ranked order."""
    places = np.flatnonzero(is_true) + 1
    return float((np.arange(1, len(places) + 1) / places).sum() / total)


def known_pairs(stored):
    """Two symmetric matrices: the pairs that are known edges, and those that count."""
    gold, p = stored["gold"], stored["X"].shape[1]
    known, counted = np.zeros((2, p, p), bool)
    known[tuple(gold.T)] = True
    counted[np.ix_(np.unique(gold[:, 0]), np.unique(gold)) if stored["regulators"].size else ...] = True
    return known | known.T, counted | counted.T


def measure(path):
    stored = np.load(path)
    rows, regulators = stored["X"].astype(float), stored["regulators"].tolist()
    known, counted = known_pairs(stored)

    def verdicts(pairs):
        ends = pairs.source.to_numpy(int), pairs.target.to_numpy(int)
        return known[ends][counted[ends]]

    found = an.recover(rows, regulators=regulators or None)
    a, b = np.nonzero(np.triu(counted, 1))
    plain = np.argsort(-np.nan_to_num(abs(np.corrcoef(rows.T)[a, b])))
    chosen, total = verdicts(found.table()), known[a, b].sum()
    areas = area(verdicts(found.ranking()), total), area(known[a, b][plain], total)
    precision = chosen.sum() / max(len(chosen), 1)
    return "{:,} x {:,}".format(*rows.shape), *areas, len(chosen), precision, sure_edges_lost(rows, found)


def sure_edges_lost(rows, found):
    """The share of the edges above 0.99 that go when a row is left out, as a mean over three rows."""
    sure = found.table().query("probability > 0.99")
    sure = {*zip(sure.source, sure.target, strict=True)}
    subsets = (np.delete(rows, len(rows) * k // 3, axis=0) for k in range(3))
    graphs = (an.recover(subset, regulators=found.regulators).graph for subset in subsets)
    lost = np.mean([len(sure - pairs_of(graph)) for graph in graphs])
    return f"{lost / max(len(sure), 1):.1%} of {len(sure):,}"


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    warnings.simplefilter("ignore", an.DataWarning)
    areas = "Area of `ranking()`", "Of plain correlation"
    table("Set", "Size", *areas, "Chosen edges", "Their precision", "Sure edges lost")
    for path in sorted(Path(sys.argv[1]).glob("*.npz")):
        row(path.stem, *measure(path))
