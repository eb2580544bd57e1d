"""Data in which no edge is true: each column is shuffled by itself, among rows that are alike by design."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.table import Table
from ..errors import DataError
from ..preparation.covariates import has_levels
from ..preparation.prepared import Prepared
from ..preparation.survey import Floats, Indices
from ..runtime import Job

# A sparse matrix is shuffled so many cells at a time.
_CELLS = 2**22


def shuffled(data: Prepared, seed: int, regimes: Indices | None = None) -> tuple[Table, str]:
    """The table, and a sentence on how it was shuffled."""
    if (table := data.table) is None:
        raise DataError("a negative control shuffles rows, and these data have none that the library reads")
    rng, groups = np.random.default_rng(seed), data.groups
    depth = data.depth(Job(()))
    values, sizes, types = table.values, table.depth, table.types
    if depth is not None and not depth.is_closed:
        # Normalized rows would lose what shows them to be counts.
        values, sizes = depth.as_counts(values), depth.logs_and_sizes(values, sizes)[1]
        types = types if table.is_sparse else {**types, **dict.fromkeys(depth.columns.tolist(), "amount")}
    designs = [("groups", groups), ("regimes", regimes), *_levels_of_covariates(table)]
    strata, kept = _strata(values.shape[0], designs, None if data.is_serial else sizes)
    members = np.split(np.argsort(strata, kind="stable"), np.bincount(strata).cumsum()[:-1])
    if table.is_sparse:
        from scipy import sparse

        parts = np.array_split(np.arange(values.shape[1]), 1 + math.prod(values.shape) // _CELLS)
        blocks = (values[:, part].toarray() for part in parts if len(part))
        values = sparse.hstack([sparse.csc_array(_within(b, members, False, rng)) for b in blocks], "csc")
    else:
        values = _within(values, members, data.is_serial, rng)
        if groups is not None:
            _exchange_groups(values, groups, data.options.level == "between", rng)
    if table.depth is not None:
        # A cell now has the depth of some other row of its stratum.
        table = replace(table, depth=(np.bincount(strata, table.depth) / np.bincount(strata))[strata])
    how = "shifted around in time" if data.is_serial else "shuffled"
    note = f"Each column was {how} by itself{' within ' * bool(kept)}{' and '.join(kept)}."
    return replace(table, values=values, types=types, lags={}, series=None), note


def _levels_of_covariates(table: Table) -> Iterator[tuple[str, Indices]]:
    """The finest first."""
    columns = [] if table.covariates is None else [c for _, c in table.covariates.items() if has_levels(c)]
    for column in sorted(columns, key=lambda column: (-column.nunique(), str(column.name))):
        yield f"the levels of {column.name!r}", column.factorize(use_na_sentinel=False)[0]


def _strata(n: int, designs: list[tuple[str, Any]], sizes: Floats | None) -> tuple[Indices, list[str]]:
    """A code for each row, and what was crossed to make them.

    The means of strata with m rows keep a part in m of every correlation. The analysis removes those of the
    first design, so only the others must leave strata of 2√n rows, in which that part is lost in chance.
    """
    strata, kept, least = np.zeros(n, np.int64), list[str](), 2 * math.sqrt(n)
    for name, codes in designs:
        if codes is not None:
            finer = np.unique(strata * (n + 1) + codes, return_inverse=True)[1]
            if finer.max() > strata.max() and (not kept or n / (finer.max() + 1) >= least):
                strata, kept = finer, [*kept, name]
    if sizes is not None:
        counts, places = np.bincount(strata), np.empty(n, np.int64)
        places[np.lexsort((sizes, strata))] = np.arange(n) - np.repeat(counts.cumsum() - counts, counts)
        bins = places * np.maximum(counts // least, 1).astype(np.int64)[strata] // counts[strata]
        if bins.any():
            strata, kept = np.unique(strata * n + bins, return_inverse=True)[1], [*kept, "rows of like depth"]
    return strata, kept


def _within(
    values: NDArray[Any], members: list[Indices], is_serial: bool, rng: np.random.Generator
) -> NDArray[Any]:
    moved, p = np.empty_like(values), values.shape[1]
    for rows in members:
        if is_serial:
            # In one long series the shifts are evenly spaced, since columns with the same one stay related.
            turns = rng.permutation(p) / p if len(members) == 1 else rng.random(p)
            places = (np.arange(len(rows))[:, None] + np.asarray(turns * len(rows), np.int64)) % len(rows)
            moved[rows] = np.take_along_axis(values[rows], places, axis=0)
        else:
            moved[rows] = rng.permuted(values[rows], axis=0)
    return moved


def _exchange_groups(values: NDArray[Any], groups: Indices, is_all: bool, rng: np.random.Generator) -> None:
    """Where edges rest on the groups' means, each group of a column takes the values of another."""
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    starts = sizes.cumsum() - sizes
    places = np.arange(len(groups)) - np.repeat(starts, sizes)
    for column in values.T:
        by_group = column[order]
        varies = np.fmin.reduceat(by_group, starts) < np.fmax.reduceat(by_group, starts)
        if is_all or not varies.any():
            donors = np.repeat(rng.permutation(len(sizes)), sizes)
            column[order] = by_group[starts[donors] + places % sizes[donors]]
