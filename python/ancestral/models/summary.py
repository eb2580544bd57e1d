"""Tables of estimates as text."""

from __future__ import annotations

import math
from itertools import zip_longest
from typing import TYPE_CHECKING

from ..graphs.graph import Graph

if TYPE_CHECKING:
    import pandas as pd

_SECTIONS = {
    "coefficient": "Coefficients",
    "error covariance": "Error covariances",
    "error variance": "Error variances",
    "concentration": "Concentrations",
}
_NOT_VISIBLE = (
    "† Not visible: a hidden common cause may be part of this coefficient, so it need not be a causal effect."
)


def parameter_lines(table: pd.DataFrame, level: float, mag: Graph | None = None) -> list[str]:
    """A fit's table, a section for each kind of parameter. Flags the edges of `mag` that aren't visible."""
    rows, flagged = [["", "estimate", "std. error", "z", "p", f"{100 * level:g}% interval"]], False
    for kind, title in _SECTIONS.items():
        section = table[table["kind"] == kind]
        rows += [[title]] * (len(section) > 0)
        for source, edge, target, _, estimate, error, z, p_value, lower, upper in section.to_numpy().tolist():
            hidden = edge == "->" and mag is not None and not mag.is_visible(source, target)
            flagged |= hidden
            name = f"{source}" if source == target else f"{source} {edge} {target}"
            test = (
                ["", ""] if math.isnan(z) else [f"{z:.2f}", "<0.001" if p_value < 0.001 else f"{p_value:.3f}"]
            )
            numbers = [f"{estimate:#.4g}", f"{error:#.4g}", *test, f"[{lower:#.4g}, {upper:#.4g}]"]
            rows.append([f"  {name}{' †' * hidden}", *numbers])
    return [*_aligned(rows), "", *[_NOT_VISIBLE] * flagged]


def _aligned(rows: list[list[str]]) -> list[str]:
    """The first column to the left and the others to the right."""
    first, *widths = (max(map(len, column)) for column in zip_longest(*rows, fillvalue=""))
    return ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip() for name, *cells in rows]
