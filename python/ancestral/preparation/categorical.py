"""Categorical data for the G² test."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import independence
from ..data.frames import level_codes
from ..data.table import Table
from ..errors import DataError
from ..labels import label_order
from .duplicates import grouped
from .intake import incomplete_rows
from .vertices import Vertices, variables_of

# The core's code for a missing value; levels take the codes below it.
_MISSING = 255


def categorical_vertices(table: Table, missing: str | None) -> Vertices:
    """Every distinct value is a level. Tests use their complete rows, stratified by the covariates."""
    import pandas as pd

    frame = pd.DataFrame(table.values.toarray() if table.is_sparse else table.values, columns=[*table.names])
    columns = [*frame.items(), *(() if table.covariates is None else table.covariates.items())]
    codes = np.array([_codes(name, column) for name, column in columns], np.uint8)
    codes = codes.reshape(len(columns), len(frame))
    dropped, note = incomplete_rows(codes.T == _MISSING, [name for name, _ in columns], missing)
    codes, strata = np.split(codes[:, ~dropped], [len(table.names)])
    order = np.array(label_order(table.names), dtype=np.int64)
    varies = np.array([len(np.unique(row[row != _MISSING])) > 1 for row in codes[order]], dtype=bool)
    varying, firsts = order[varies], dict[bytes, int]()
    originals = np.array([firsts.setdefault(_pattern(codes[j]), j) for j in varying], dtype=np.int64)
    own = originals == varying
    copies = grouped(originals[~own], varying[~own], np.full((~own).sum(), np.nan))
    return Vertices(
        variables_of(table.names, varying[own], copies),
        independence.Test.categorical(np.vstack([codes[varying[own]], strata]), len(strata)),
        codes.shape[1],
        codes.shape[1],
        (*table.notes, "The test is G² for categorical variables.", *filter(None, [note])),
        aside=(("Constant columns", order[~varies]),),
    )


def _codes(name: object, column: Any) -> NDArray[np.float64]:
    codes, levels = level_codes(column)
    if not levels:
        raise DataError(f"column {name!r} has no values at all; drop it")
    if len(levels) > min(_MISSING, max(len(column) // 2, 10)):
        raise DataError(
            f"column {name!r} has {len(levels)} levels in {len(column)} rows, too many for a categorical "
            "test; group its values or drop it"
        )
    return np.nan_to_num(codes, nan=_MISSING)


def _pattern(codes: NDArray[np.uint8]) -> bytes:
    """The same for columns that differ only in the names of their levels."""
    _, firsts, inverse = np.unique(codes, return_index=True, return_inverse=True)
    in_order_of_appearance = firsts.argsort().argsort()[inverse]
    return np.where(codes == _MISSING, _MISSING, in_order_of_appearance).astype(np.uint8).tobytes()
