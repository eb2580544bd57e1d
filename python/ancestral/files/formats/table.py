"""The edge table: ``source,edge,target``, then any evidence, then what is known of each end."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice

from ...errors import GraphError
from ...graphs.kinds import Kind
from ...graphs.marks import EDGE_SYMBOLS
from ..cells import MOST_TITLES, Row, is_number, number
from ..delimited import Delimited
from ..formulas import guarded, is_signed_word, unguarded
from ..parts import EDGE_COLUMNS, ROLES, Parts, Value

_TRUTH = {"True": True, "False": False}
# Gephi's column ``Type``.
_GEPHI = {"directed": "->", "undirected": "--"}
# Columns that speak of the whole table. ``guard`` is `_SIGNS` if a label like ``-dose`` got an apostrophe.
_STATEMENTS, _SIGNS = ("kind", "preparation", "learned", "guard"), "signs"


def find_header(text: str) -> tuple[Delimited, Row] | None:
    """The table and its header, if the text is an edge table."""
    for line_number, line in enumerate(islice(re.finditer(r"(.*)\n?", text), MOST_TITLES), 1):
        for separator in ",\t;| ":
            cells = [cell.strip(' "').lower() for cell in line[1][:1000].split(separator)]
            named = {"source", "target"} <= {*cells} or {"from", "to"} <= {*cells}
            parted = separator != " " or tuple(cells[:3]) == EDGE_COLUMNS
            if named and parted and EDGE_SYMBOLS.isdisjoint(line[1].split()):
                table = Delimited(text, separator)
                return table, next(table.rows(line_number - 1))
    return None


def parse(text: str, kind: str | None) -> Parts:
    """A row without a target is a vertex, whose edge cell may say ``latent`` or ``selected``."""
    if (found := find_header(text)) is None:
        raise GraphError("an edge table needs the header source,edge,target; for a matrix, name its coding")
    table, (header_line, names) = found
    header = [name.lower() for name in names]
    ends = ("source", "target") if "source" in header and "target" in header else ("from", "to")
    if not {*ends} <= {*header}:
        raise GraphError(f"line {header_line}: a quote in the header is left open")
    # A column that the table lacks is read from an empty cell that is put after each row.
    own = [header.index(name) if name in header else -1 for name in (*ends, "edge", *_STATEMENTS)]
    at_source, at_target, at_edge, at_kind, at_preparation, at_learned, at_guard = own
    rows = list(table.rows(header_line, trim=not text.startswith('"source"')))
    for line, cells in rows:
        if len(cells) > len(header):
            raise GraphError(
                f"line {line} has more cells than the header; put quotes around labels with commas"
            )
        cells += [""] * (len(header) + 1 - len(cells))
    guards_signs = _stated(rows, at_guard) == _SIGNS
    # Gephi calls edges directed unless it is told otherwise, so the caller may overrule that.
    at_type = (
        header.index("type") if "type" in header and not (kind and Kind.named(kind).is_undirected) else -1
    )
    if at_edge < 0 and rows and all(cells[at_type].lower() in _GEPHI for _, cells in rows):
        own.append(at_edge := at_type)
        for _, cells in rows:
            cells[at_edge] = _GEPHI[cells[at_edge].lower()]
    plain = "" if at_edge >= 0 else _implied_edge(ends, kind)
    further = {unguarded(name): j for j, name in enumerate(names) if name and j not in own}

    parts = Parts(
        kind=_stated(rows, at_kind),
        preparation=_stated(rows, at_preparation),
        learned=_stated(rows, at_learned),
    )
    edge_rows, vertex_rows = [], []
    for row in rows:
        cells = row.cells
        for end in at_source, at_target:
            if cells[end].startswith("'") and (guards_signs or not is_signed_word(cells[end])):
                cells[end] = unguarded(cells[end])
        source, symbol, target = cells[at_source], cells[at_edge] or plain, cells[at_target]
        if source and target and symbol in EDGE_SYMBOLS:
            parts.edges.append((source, symbol, target))
            parts.nodes += source, target
            edge_rows.append(cells)
        elif source and not target and symbol in (plain, *ROLES):
            parts.nodes.append(source)
            vertex_rows.append(row)
            if symbol in ROLES:
                parts.set_role(source, symbol)
        else:
            raise GraphError(
                f"line {row.line}: cannot read {source!r}, {symbol!r}, {target!r}; a row has two labels and "
                "one of ->, <->, --, o->, o-o, --o, or a source alone"
            )

    for name in [name.removeprefix("source_") for name in further if name.startswith("source_")]:
        if f"target_{name}" in further:
            of_source, of_target = further[f"source_{name}"], further[f"target_{name}"]
            stated = [(cells[at_source], cells[of_source]) for _, cells in rows]
            stated += [(cells[at_target], cells[of_target]) for cells in edge_rows]
            cell_of = dict(stated)
            if len(cell_of) == len({*stated}):  # each vertex has one value, so the columns describe vertices
                parts.variables[name] = dict(zip(cell_of, _typed(list(cell_of.values())), strict=True))
                del further[f"source_{name}"], further[f"target_{name}"]
    for line, cells in vertex_rows:
        if any(is_number(cells[j]) for j in further.values()):
            raise GraphError(
                f"line {line} has evidence but no target; name the edge's other end, or remove it"
            )
    parts.evidence = {name: _typed([cells[j] for cells in edge_rows]) for name, j in further.items()}
    return parts


def _stated(rows: list[Row], column: int) -> str | None:
    """The last cell of a column that is not empty. A sorted table may have it on any row."""
    return None if column < 0 else next((cells[column] for _, cells in reversed(rows) if cells[column]), None)


def _typed(cells: list[str]) -> list[Value]:
    """A column as whole numbers, numbers or truth values if it is all of one of these, else as text."""
    filled = [cell for cell in cells if cell not in ("", "NA")]
    with suppress(ValueError):
        if all(str(int(cell)) == cell for cell in filled):
            return [None if cell in ("", "NA") else int(cell) for cell in cells]
        return [unguarded(cell) or None for cell in cells]  # codes such as 007
    for decimal in ".", ",":
        if all(number(cell, decimal) is not None for cell in filled):
            return [number(cell, decimal) for cell in cells]
    if _TRUTH.keys() >= {*filled}:
        return [_TRUTH.get(cell) for cell in cells]
    return [unguarded(cell) or None for cell in cells]


def _implied_edge(ends: tuple[str, str], kind: str | None) -> str:
    if kind is None and ends[0] == "source":
        raise GraphError("the table has no edge column; add one, or give kind='undirected' or kind='dag'")
    return "--" if kind is not None and Kind.named(kind).is_undirected else "->"


def delimited_text(rows: Iterable[Sequence[Value]], separator: str, *, quote_all: bool = False) -> str:
    """Rows as CSV or TSV. Their text must be `guarded` already."""
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=separator,
        lineterminator="\n",
        quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL,
    ).writerows(rows)
    return text.getvalue()


def render(parts: Parts, separator: str = ",") -> str:
    """A ``kind`` column is added only if the edges alone would be read as another kind."""
    parts.refuse_labels(
        lambda v: not v.strip() or "\r" in v or len(v) >= csv.field_size_limit(),
        "it is blank or too long, or holds a control code",
    )
    vertices = dict.fromkeys(parts.isolated(), "") | parts.roles
    sources = [a for a, _, _ in parts.edges] + list(vertices)
    symbols = [symbol for _, symbol, _ in parts.edges] + list(vertices.values())
    targets = [b for _, _, b in parts.edges] + [""] * len(vertices)
    further = {name: values + [None] * len(vertices) for name, values in parts.evidence.items()}
    for name, values in parts.variables.items():
        further[f"source_{name}"] = list(map(values.get, sources))
        further[f"target_{name}"] = list(map(values.get, targets))
    if parts.kind != parts.implied_kind():
        further["kind"] = [parts.kind] * len(sources)
    if parts.preparation and sources:
        further["preparation"] = [parts.preparation, *[None] * (len(sources) - 1)]
    if parts.learned:
        further["learned"] = [parts.learned] * len(sources)
    label = {node: guarded(node) for node in parts.nodes}
    if any(is_signed_word(node) for node, cell in label.items() if cell != node):
        further["guard"] = [_SIGNS] * len(sources)
    columns: list[Iterable[Value]] = [map(label.get, sources), symbols, map(label.get, targets)]
    columns += [map(guarded, values) for values in further.values()]
    rows = [[*EDGE_COLUMNS, *map(guarded, further)], *zip(*columns, strict=True)]
    return delimited_text(rows, separator, quote_all=any(node != node.strip() for node in parts.nodes))
