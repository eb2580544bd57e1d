"""Tables of estimates as text."""

from __future__ import annotations

import math
from itertools import zip_longest
from typing import TYPE_CHECKING

from ..graphs.graph import Graph
from ..labels import Label

if TYPE_CHECKING:
    import pandas as pd

_SECTIONS = {
    "coefficient": "Coefficients",
    "error covariance": "Error covariances",
    "error variance": "Error variances",
    "concentration": "Concentrations",
}
_STRONGEST = 30
_NOT_VISIBLE = (
    "† Not visible: a hidden common cause may be part of this coefficient, so it need not be a causal effect."
)


def parameter_lines(table: pd.DataFrame, level: float, mag: Graph | None = None) -> list[str]:
    """A fit's table, a section for each kind of parameter. Flags the edges of `mag` that aren't visible."""
    rows = [["", "estimate", "std. error", "z", "p", f"{100 * level:g}% interval", "standardized"]]
    footnotes: list[str] = []
    for kind, title in _SECTIONS.items():
        section = table[table["kind"] == kind]
        if len(section):
            rows.append([title])
        for row in section.to_dict("records"):
            name = _name(row["source"], row["edge"], row["target"])
            if row["edge"] == "->" and mag is not None and not mag.is_visible(row["source"], row["target"]):
                name, footnotes = f"{name} †", [_NOT_VISIBLE]
            estimate = [f"{row['estimate']:#.4g}", f"{row['standard_error']:#.4g}"]
            interval = f"[{row['lower']:#.4g}, {row['upper']:#.4g}]"
            rows.append(
                [name, *estimate, *_test(row["z"], row["p_value"]), interval, f"{row['standardized']:.3f}"]
            )
    return [*_aligned(rows), "", *footnotes]


def strongest_lines(table: pd.DataFrame) -> list[str]:
    """The strongest edges of a table that has no standard errors."""
    edges = table[table["source"] != table["target"]]
    strongest = edges.loc[edges["standardized"].abs().nlargest(_STRONGEST).index]
    rows = [["", "estimate", "standardized"]]
    for row in strongest.to_dict("records"):
        name = _name(row["source"], row["edge"], row["target"])
        rows.append([name, f"{row['estimate']:#.4g}", f"{row['standardized']:.3f}"])
    closing = (
        f"These are the strongest of {len(edges):,} edges. table() has them all, with standard errors, which "
        "take far longer than the fit."
    )
    return [*_aligned(rows), "", closing]


def _name(source: Label, edge: str, target: Label) -> str:
    return f"  {source}" if source == target else f"  {source} {edge} {target}"


def _test(z: float, p_value: float) -> list[str]:
    if math.isnan(z):
        return ["", ""]
    return [f"{z:.2f}", "<0.001" if p_value < 0.001 else f"{p_value:.3f}"]


def _aligned(rows: list[list[str]]) -> list[str]:
    """The first column to the left and the others to the right."""
    first, *widths = (max(map(len, column)) for column in zip_longest(*rows, fillvalue=""))
    return ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip() for name, *cells in rows]
