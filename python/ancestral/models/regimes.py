"""Rows that were pooled from several experimental conditions, and what each one intervenes on."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data.covariance import Covariance
from ..data.covariates import aligned, covariate_labels
from ..data.frames import as_frame
from ..errors import DataError, listing
from ..graphs.graph import Graph
from ..graphs.oracle import Oracle
from ..graphs.origin import regimes_of
from ..graphs.structure import as_labels, checked_labels
from ..labels import Label
from ..preparation.options import AUTOMATIC
from ..preparation.own_units import OwnUnits
from ..preparation.prepared import Prepared
from ..runtime import afford
from .sample import Floats

# The learners' defaults for pooled rows. A regime's rows stand together and lie apart from the others', and
# that must not be taken for autocorrelation or for outliers.
POOLED = replace(AUTOMATIC, rows="independent")
# The covariance within a regime is shrunk to that within all, as if by so many rows. That keeps it regular
# where a regime is small, or holds a variable constant.
_BORROWED_ROWS = 1.0


class RegimeMoments(NamedTuple):
    """For each regime, its share of the rows, and the means and covariance of some columns in it."""

    shares: Floats
    means: Floats
    covariances: Floats

    def pooled(self, chosen: Any = slice(None), some: Sequence[int] | None = None) -> Floats:
        """The covariance of `some` columns over the rows of the `chosen` regimes; all by default."""
        columns = np.arange(self.means.shape[1]) if some is None else np.array(some)
        weights, means = self.shares[chosen] / self.shares[chosen].sum(), self.means[chosen][:, columns]
        within = self.covariances[:, columns[:, None], columns][chosen]
        means = means - weights @ means
        return np.asarray(np.tensordot(weights, within, 1) + (weights * means.T) @ means)

    def standardized(self) -> RegimeMoments:
        """The same for columns whose mean is 0 and whose variance is 1 over all rows."""
        scales = np.sqrt(self.pooled().diagonal())
        means = (self.means - self.shares @ self.means) / scales
        return RegimeMoments(self.shares, means, self.covariances / scales / scales[:, None])


@dataclass(frozen=True, eq=False)
class Regimes:
    """The regime of each row.

    Attributes
    ----------
    names
        The regimes' values.
    codes
        For each given row, the position of its regime.
    targets
        For each regime, the variables that it intervenes on; None if they are unknown.
    reached
        For each regime, the variables whose equations in a MAG it changes: its targets, and any that an
        inducing path leads to. A learner fills it in where the targets are unknown.
    column
        The label under which the data held the regimes, if they did.
    """

    names: tuple[Any, ...]
    codes: NDArray[np.int64]
    targets: tuple[tuple[Label, ...] | None, ...]
    reached: tuple[tuple[Label, ...] | None, ...]
    column: Label | None = None

    def without_targets_in(self, variables: Collection[Label]) -> list[int]:
        """The regimes that intervene on none of these, as far as is known or was learned."""
        pairs = enumerate(zip(self.targets, self.reached, strict=True))
        return [
            r
            for r, (known, found) in pairs
            if {*((found if known is None else known) or ())}.isdisjoint(variables)
        ]

    def labels(self, variables: Collection[Label]) -> list[str]:
        """A vertex for each regime, unlike those of the variables."""
        return fresh_labels([f"regime {name}" for name in self.names], variables)

    def among(self, rows: NDArray[np.int64]) -> tuple[Regimes, NDArray[np.int64]]:
        """Without the regimes that none of these rows has, and the rows' new codes."""
        present, codes = np.unique(self.codes[rows], return_inverse=True)
        names, targets, reached = (
            tuple(values[r] for r in present) for values in (self.names, self.targets, self.reached)
        )
        renumbered = np.where(np.isin(self.codes, present), present.searchsorted(self.codes), -1)
        return Regimes(names, renumbered, targets, reached, self.column), codes

    def moments(self, values: Floats, codes: NDArray[np.int64]) -> RegimeMoments:
        """Of the standardized columns. Every regime must have a row."""
        count, width = len(self.names), values.shape[1]
        afford(
            32.0 * count * width**2,
            f"the covariances of {width:,} columns in each of {count:,} regimes",
            "take fewer variables, or merge the regimes that have the same targets",
        )
        sizes = np.bincount(codes)
        means, scatters = np.empty((count, width)), np.empty((count, width, width))
        for r, rows in enumerate(np.split(np.argsort(codes, kind="stable"), sizes.cumsum()[:-1])):
            means[r] = values[rows].mean(axis=0)
            centered = values[rows] - means[r]
            scatters[r] = centered.T @ centered
        # The last term is for a variable that is constant in every regime, such as a setting.
        within = (scatters.sum(axis=0) + np.diag(values.var(axis=0))) / len(values)
        scatters += _BORROWED_ROWS * within
        scatters /= (sizes - 1 + _BORROWED_ROWS)[:, None, None]
        return RegimeMoments(sizes / len(values), means, scatters).standardized()


def fresh_labels(wanted: Sequence[str], taken: Collection[Label]) -> list[str]:
    """The wanted labels, with primes where they would repeat each other or those taken."""
    used, labels = {*taken}, []
    for label in wanted:
        while label in used:
            label += "'"
        used.add(label)
        labels.append(label)
    return labels


def split_regimes(data: Any, regimes: Any, targets: Any) -> tuple[Any, Regimes | None]:
    """The data without a column that `regimes` names, and the regimes."""
    import pandas as pd

    if regimes is None or isinstance(regimes, Regimes):
        if targets is not None:
            raise DataError("targets= needs regimes=, which says what regime each row belongs to")
        return data, regimes
    data, values, column = _regime_values(data, regimes)
    if values.isna().any():
        row = values.isna().to_numpy().argmax()
        raise DataError(f"regimes= has no value in row {row} (from 0); name its regime, or drop the row")
    codes, found = pd.factorize(values.astype(object))
    order = np.argsort([str(name) for name in found], kind="stable")
    names = tuple(name.item() if isinstance(name, np.generic) else name for name in found[order])
    if len(names) > max(len(codes) / 3, 1):
        raise DataError(
            f"regimes= has {len(names):,} values in {len(codes):,} rows; a regime is a condition that many "
            "rows share, so keep a dose that varies from row to row as a variable"
        )
    known = _targets_by_regime(names, {} if targets is None else targets, _variables(data))
    return data, Regimes(names, np.argsort(order)[codes], known, known, column)


def regimes_for(graph: Graph, data: Any, regimes: Any, targets: Any) -> tuple[Any, Regimes | None]:
    """As `split_regimes`, for a model of `graph`. By default they are those that it was learned with."""
    if (remembered := regimes_of(graph)) is None:
        data, found = split_regimes(data, regimes, targets)
    else:
        learned = Regimes(**remembered)
        if regimes is None and learned.column in _side_labels(data):
            regimes = learned.column
        elif regimes is None:
            if _row_count(data) != len(learned.codes):
                raise DataError(
                    "the graph was learned from pooled regimes, and these are other rows; say which regime "
                    "each belongs to with regimes="
                )
            regimes = np.array(learned.names, dtype=object)[learned.codes]
        data, found = split_regimes(data, regimes, targets)
        assert found is not None
        earlier = dict(
            zip(map(str, learned.names), zip(learned.targets, learned.reached, strict=True), strict=True)
        )
        pairs = [
            earlier.get(str(name), (None, None)) if given is None else (given, given)
            for name, given in zip(found.names, found.targets, strict=True)
        ]
        found = replace(found, targets=tuple(a for a, _ in pairs), reached=tuple(b for _, b in pairs))
    if found is not None and None in found.reached:
        unknown = [name for name, given in zip(found.names, found.reached, strict=True) if given is None]
        raise DataError(
            f"targets= must have every regime, with [] for a control, and lacks {listing(unknown)}"
        )
    return data, found


def _side_labels(data: Any) -> list[Any]:
    """The columns that could hold regimes."""
    frame = as_frame(data)
    return [*getattr(data, "obs", ())] if frame is None else frame.columns.tolist()


def _row_count(data: Any) -> int:
    count = None
    if isinstance(data, Prepared):
        count = data.row_count
    elif not isinstance(data, Covariance | Oracle):
        frame = as_frame(data)
        count = (np.shape(data) or (None,))[0] if frame is None else len(frame)
    if count is None:
        raise DataError("regimes= needs rows, which a Covariance or an Oracle does not have")
    return count


def _regime_values(data: Any, regimes: Any) -> tuple[Any, Any, Label | None]:
    """The data without the regimes, those as a series, and the label of their column."""
    import pandas as pd

    rows, frame = _row_count(data), as_frame(data)
    if frame is None and isinstance(data, np.ndarray) and isinstance(regimes, int):
        frame = pd.DataFrame(data)
    described = getattr(data, "obs", None) if frame is None else frame
    available = [] if described is None else described.columns.tolist()
    if (labels := covariate_labels(regimes, available, rows)) is None:
        side = aligned(regimes, rows, getattr(described, "index", None), "regimes")
    elif described is not None and all(label in available for label in labels):
        side = described[labels]
        data = data if frame is None else frame.drop(columns=labels)
    else:
        raise DataError(
            f"regimes= must name a column of the data, or have a value for each of the {rows:,} rows; "
            f"there is no column {listing(labels)}"
        )
    if side.shape[1] != 1:
        raise DataError("regimes= must be one column, with a value for each condition; join several into one")
    return data, side.iloc[:, 0], labels[0] if labels else None


def _targets_by_regime(
    names: Sequence[Any], targets: Any, variables: set[Label]
) -> tuple[tuple[Label, ...] | None, ...]:
    """A regime may be named by its text, as on a command line."""
    if not isinstance(targets, Mapping):
        raise DataError(
            "targets must be a dict from regime to variables, such as {'control': [], 'drug': ['x']}"
        )
    places = {str(name): r for r, name in enumerate(names)} | {name: r for r, name in enumerate(names)}
    if absent := [name for name in targets if name not in places]:
        raise DataError(f"targets= names {listing(absent)}, but the regimes are {listing(names)}")
    known: list[tuple[Label, ...] | None] = [None] * len(names)
    for name, labels in targets.items():
        known[places[name]] = None if labels is None else (*dict.fromkeys(checked_labels(as_labels(labels))),)
    for name, labels in zip(names, known, strict=True):
        if absent := [label for label in labels or () if label not in variables]:
            raise DataError(
                f"the regime {name!r} targets {listing(absent)}, which the data lack; search learns what "
                "a regime does to the variables if it is left out of targets="
            )
    return tuple(known)


def _variables(data: Any) -> set[Label]:
    if isinstance(data, Prepared):
        return {*data.names}
    if (frame := as_frame(data)) is not None:
        return {*frame.columns}
    return {*(data.var_names if hasattr(data, "var_names") else range(np.shape(data)[-1]))}


class WithinRegimes:
    """Prepared data for a regression on the rows of some regimes, each of which has its own intercept.

    If some are `contrasted`, all share one intercept, and the label of each of those is its indicator.
    """

    def __init__(
        self, data: Prepared, regimes: Regimes, kept: Sequence[int], contrasted: Mapping[Label, int] = {}
    ) -> None:
        self._data, self._codes, self._kept, self._contrasted = data, regimes.codes, kept, contrasted

    def own_units(self, labels: Sequence[Label]) -> OwnUnits:
        own = self._data.own_units([label for label in labels if label not in self._contrasted])
        assert own.values is not None and own.source_rows is not None
        is_kept = np.isin(self._codes[own.source_rows], self._kept)
        values, codes, positions = (
            own.values[is_kept],
            self._codes[own.source_rows][is_kept],
            {**own.positions},
        )
        for label in (label for label in labels if label in self._contrasted):
            positions[label] = [values.shape[1]]
            values = np.column_stack([values, codes == self._contrasted[label]])
        _, strata, sizes = np.unique(codes * (not self._contrasted), return_inverse=True, return_counts=True)
        sums = np.zeros((len(sizes), values.shape[1]))
        np.add.at(sums, strata, values)
        values = values - (sums / sizes[:, None])[strata]
        return replace(
            own,
            positions=positions,
            values=values,
            covariance=values.T @ values / max(len(values) - 1, 1),
            rows=own.rows * is_kept.mean() - len(sizes) + 1,
            groups=None if own.groups is None else own.groups[is_kept],
            source_rows=own.source_rows[is_kept],
        )
