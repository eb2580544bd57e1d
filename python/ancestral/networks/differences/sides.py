"""The prepared rows, without what differs between the sides in each column by itself."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import DataError, listing, warned
from ...preparation.prepared import Prepared
from ...runtime import afford
from .scan import Floats
from .stacking import Stacked
from .thresholds import is_answered_differently, with_like_thresholds

_FEWEST_ROWS = 8
# The sides' variances differ by chance within this many standard errors.
_CHANCE_SCALE = 2
# Thresholds are made alike by a regression on all columns, which needs this many rows for each.
_ROWS_PER_COLUMN = 2


class Sides(NamedTuple):
    """What is compared.

    Attributes
    ----------
    values
        A row for each vertex, with mean square 1, or 0 if it cannot be compared.
    is_second
        The side of each observation.
    is_shifted
        The vertices whose levels the sides use differently.
    """

    values: Floats
    is_second: NDArray[np.bool_]
    is_shifted: NDArray[np.bool_]
    notes: list[str]


def check_sizes(is_second: NDArray[np.bool_]) -> None:
    for name, size in ("first", (~is_second).sum()), ("second", is_second.sum()):
        if size < _FEWEST_ROWS:
            raise DataError(
                f"too few rows: each side needs {_FEWEST_ROWS} that can be used, and {name} has {size}"
            )


def sides_of(data: Prepared, both: Stacked) -> Sides:
    treated, is_second, labels = data.values(), both.is_second[data.source_rows], data.variables.labels
    assert treated is not None
    check_sizes(is_second)
    afford(40.0 * treated.size, "the residuals of both sides", "compare fewer variables")
    is_flat, notes = np.zeros(len(labels), bool), []
    for side in False, True:
        # The preparation may have given a constant column a little variation.
        was_constant = _is_constant(both.table.values[both.is_second == side])
        is_flat |= (treated[is_second == side].std(axis=0) < 1e-8) | was_constant[data.variables.columns]
    if (~is_flat).sum() < 2:
        raise DataError("a difference in dependence needs two numeric variables that vary on both sides")
    if is_flat.any():
        flat = listing(labels[v] for v in np.flatnonzero(is_flat))
        notes.append(warned(f"Columns that are constant on one side are not compared: {flat}."))
    is_shifted = np.zeros(len(labels), bool)
    if not both.table.is_sparse and (is_cut := _is_cut(data) & ~is_flat).any():
        given = both.table.values[np.ix_(data.source_rows, data.variables.columns)]
        is_shifted[is_cut] = [is_answered_differently(column, is_second) for column in given.T[is_cut]]
    if is_shifted.any():
        shifted = listing(labels[v] for v in np.flatnonzero(is_shifted))
        note = f"The sides use the levels of {shifted} differently"
        if len(treated) < _ROWS_PER_COLUMN * len(labels):
            notes.append(warned(f"{note}, which changes correlations. The rows are too few to allow for it."))
        else:
            marginal, varied = data.marginal_values(), np.flatnonzero(~is_flat)
            assert marginal is not None
            answers = {k: given[:, v] for k, v in enumerate(varied.tolist()) if is_cut[v]}
            treated[:, varied] = with_like_thresholds(
                treated[:, varied], marginal[:, varied], answers, is_second
            )
            notes.append(f"{note}. What that alone does to their correlations was taken out.")
    values = np.ascontiguousarray(treated.T)
    for side in False, True:
        values[:, is_second == side] -= values[:, is_second == side].mean(axis=1, keepdims=True)
    values[is_flat] = 0
    values[~is_flat] = _on_one_scale(values[~is_flat], is_second)
    return Sides(values, is_second, is_shifted, notes)


def _is_cut(data: Prepared) -> NDArray[np.bool_]:
    """The vertices that have a few ordered levels. The means of groups have none."""
    has_levels = data.columns["type"].isin(["ordinal", "yes/no"]).to_numpy()[data.variables.columns]
    return np.asarray(has_levels & (data.options.test == "auto") & (data.options.level != "between"))


def _on_one_scale(values: Floats, is_second: NDArray[np.bool_]) -> Floats:
    """Centered rows with mean square 1, whose sides' scales differ no more than by chance.

    A chance difference stays, since removing it would set the observed arrangement apart from the others.
    """
    log_ratio, noise = np.zeros(len(values)), np.zeros(len(values))
    for sign, side in (-1, ~is_second), (1, is_second):
        squares = values[:, side] ** 2
        variance = squares.mean(axis=1)
        log_ratio += sign * np.log(variance)
        noise += squares.var(axis=1) / variance**2 / side.sum()
    beyond_chance = (1 - _CHANCE_SCALE**2 * noise / np.maximum(log_ratio**2, 1e-12)).clip(0)
    values = values * np.where(is_second, np.exp(-beyond_chance * log_ratio / 2)[:, None], 1)
    return np.asarray(values / np.sqrt((values**2).mean(axis=1, keepdims=True)))


def _is_constant(values: Any) -> NDArray[np.bool_]:
    """For each column of a dense or sparse matrix, whether it has at most one value."""
    if isinstance(values, np.ndarray):
        return np.asarray(~(np.fmin.reduce(values) < np.fmax.reduce(values)))
    return np.ravel((values.max(axis=0) - values.min(axis=0)).toarray() == 0)
