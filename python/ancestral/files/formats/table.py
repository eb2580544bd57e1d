"""The edge table: ``source,edge,target``, then any evidence."""

import csv
import io
import re
from itertools import islice

from ...errors import GraphError
from ...graphs.marks import EDGE_SYMBOLS
from ..delimited import COMMENT_MARKS, Delimited, Row
from ..parts import ROLES, Parts, cautious_kind

_MOST_TITLES = 50
# A spreadsheet would run these labels as formulas; an apostrophe before them keeps them text.
_FORMULA = re.compile(r"'*+\s*+(?:[=@]|[-+].*[(|!*+])", re.DOTALL)


def find_header(text: str) -> tuple[Delimited, Row] | None:
    """The table and its header in lower case, if the text is an edge table."""
    for number, line in enumerate(islice(re.finditer(r"(.*)\n?", text), _MOST_TITLES), 1):
        for separator in ",\t;| ":
            cells = [cell.strip(' "').lower() for cell in line[1][:1000].split(separator)]
            named = {"source", "target"} <= {*cells} or {"from", "to"} <= {*cells}
            parted = separator != " " or cells[:3] == ["source", "edge", "target"]
            if named and parted and EDGE_SYMBOLS.isdisjoint(line[1].split()):
                return Delimited(text, separator, "."), Row(number, cells)
    return None


def parse(text: str, kind: str | None) -> Parts:
    """A row without a target is a vertex, whose edge cell may say ``latent`` or ``selected``."""
    if (found := find_header(text)) is None:
        raise GraphError("an edge table needs the header source,edge,target; for a matrix, name its coding")
    table, (header_line, header) = found
    ends = ("source", "target") if "source" in header and "target" in header else ("from", "to")
    at_source, at_target = map(header.index, ends)
    at_edge, at_kind = (header.index(name) if name in header else -1 for name in ("edge", "kind"))
    plain = "" if at_edge >= 0 else _implied_edge(ends, kind)
    parts, rows = Parts(), []
    for line, cells in table.rows(header_line, trim=not text.startswith('"source"')):
        if len(cells) > len(header):
            raise GraphError(
                f"line {line} has more cells than the header; put quotes around labels with commas"
            )
        cells += [""] * (len(header) + 1 - len(cells))
        source, symbol, target = (
            _unguarded(cells[at_source]),
            cells[at_edge] or plain,
            _unguarded(cells[at_target]),
        )
        parts.kind = cells[at_kind] or parts.kind
        if source and target and symbol in EDGE_SYMBOLS:
            parts.edges.append((source, symbol, target))
            parts.nodes += source, target
            rows.append(cells)
        elif source and not target and symbol in (plain, *ROLES):
            parts.nodes.append(source)
            if symbol in ROLES:
                parts.set_role(source, symbol)
        else:
            raise GraphError(
                f"line {line}: cannot read {source!r}, {symbol!r}, {target!r}; a row has two labels and "
                "one of ->, <->, --, o->, o-o, --o, or a source alone"
            )
    more = [j for j, name in enumerate(header) if name and name not in ("edge", "kind", *ends)]
    parts.evidence = {header[j]: _typed([row[j] for row in rows]) for j in more}
    return parts


def _typed(cells: list[str]) -> list[object]:
    """A column as numbers if it is all numbers."""
    try:
        return [float(cell) if cell else None for cell in cells]
    except ValueError:
        return [cell or None for cell in cells]


def _implied_edge(ends: tuple[str, str], kind: str | None) -> str:
    if kind is None and ends[0] == "source":
        raise GraphError("the table has no edge column; add one, or give kind='undirected' or kind='dag'")
    return "--" if kind in ("undirected", "skeleton") else "->"


def is_fragile(label: str) -> bool:
    """Whether a label at the start of a row would be lost, trimmed, taken for a comment or run."""
    trimmed = label != label.strip() or not label or not label.isprintable()
    return trimmed or label.startswith(COMMENT_MARKS) or _FORMULA.match(label) is not None


def guarded(label: object) -> str:
    """A label that a spreadsheet will show as text."""
    return f"'{label}" if _FORMULA.match(str(label)) else str(label)


def _unguarded(label: str) -> str:
    return label[1:] if label[:1] == "'" and _FORMULA.match(label) else label


def render(parts: Parts, separator: str = ",") -> str:
    """A ``kind`` column is added only if the edges alone would be read as another kind."""
    parts.refuse_labels(
        lambda v: not v.strip() or "\r" in v or "\0" in v, "it is blank or holds a control code"
    )
    guard = {label: guarded(label) for label in parts.nodes}
    header = ["source", "edge", "target", *parts.evidence]
    edges = [(guard[a], symbol, guard[b]) for a, symbol, b in parts.edges]
    vertices = dict.fromkeys(parts.isolated(), "") | parts.roles
    rows: list[tuple[object, ...]] = [*edges]
    if parts.evidence:
        rows = [
            edge + more for edge, more in zip(edges, zip(*parts.evidence.values(), strict=True), strict=True)
        ]
    rows += [(guard[v], role, *[None] * (len(header) - 2)) for v, role in vertices.items()]
    if parts.kind != cautious_kind(symbol for _, symbol, _ in edges):
        header.append("kind")
        rows = [(*row, parts.kind) for row in rows]
    padded = any(label != label.strip() for label in parts.nodes)
    text = io.StringIO()
    csv.writer(
        text, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_ALL if padded else csv.QUOTE_MINIMAL
    ).writerows([header, *rows])
    return text.getvalue()
