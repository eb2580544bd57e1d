"""GraphML, for Cytoscape, Gephi, igraph and yEd."""

import math
import re
from collections.abc import Callable, Iterable
from functools import partial
from html import escape
from typing import Any
from xml.etree import ElementTree

from ...errors import GraphError
from ...graphs.evidence import column_with_role
from ...graphs.kinds import Kind
from ...graphs.marks import ARROW, SYMBOLS, TAIL
from ..parts import ROLES, Parts, Value, role_in, take_labels

_UNFIT = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_BLANKS = {ord(blank): f"&#{ord(blank)};" for blank in "\t\n\r"}
_YED = "{http://www.yworks.com/xml/graphml}"
# Ctrl-C is seen between pieces of this many characters.
_PIECE = 1 << 18


def _number(parse: Callable[[str], float], text: str) -> Value:
    """A cell that is declared a number. One that is not stays text."""
    try:
        return parse(text)
    except ValueError:
        return text or None


_READERS: dict[str | None, Callable[[str], Value]] = {
    **dict.fromkeys(["int", "long"], partial(_number, int)),
    **dict.fromkeys(["float", "double"], partial(_number, float)),
    "boolean": lambda text: text.strip().lower() in ("true", "1"),
}


class _Keys:
    """A document's declarations of attributes: their names, types and defaults."""

    def __init__(self, root: ElementTree.Element, namespace: str) -> None:
        self._data_tag = namespace + "data"
        self._keys: dict[str | None, tuple[str, Callable[[str], Value]]] = {}
        self._defaults: dict[str, dict[str, Value]] = {"graph": {}, "node": {}, "edge": {}}
        for key in root.findall(namespace + "key"):
            if (name := key.get("attr.name")) is None:
                continue  # an editor's own drawing instructions
            reader = _READERS.get(key.get("attr.type"), str)
            self._keys[key.get("id")] = name, reader
            if (default := key.findtext(namespace + "default")) is not None:
                for owner, defaults in self._defaults.items():
                    if key.get("for", "all") in (owner, "all"):
                        defaults[name] = reader(default)

    def attributes(self, element: ElementTree.Element, owner: str) -> dict[str, Value]:
        """The attributes of a graph, a node or an edge, by name."""
        found = self._defaults[owner].copy()
        for item in element:
            if item.tag == self._data_tag and (key := self._keys.get(item.get("key"))):
                name, reader = key
                found[name] = reader(item.text or "")
            elif owner == "node" and (drawn := item.findtext(f".//{_YED}NodeLabel", "").strip()):
                found.setdefault("label", drawn)
        return found


def parse(text: str, kind: str | None) -> Parts:
    """A vertex is its ``name`` or ``label`` if all have distinct ones, and otherwise its ID."""
    if "<!ENTITY" in text:
        raise GraphError("GraphML that declares entities is not read")
    try:
        root = ElementTree.fromstringlist([text[at : at + _PIECE] for at in range(0, len(text), _PIECE)])
    except (ElementTree.ParseError, ValueError) as cause:
        raise GraphError(f"it is not well-formed XML: {cause}") from None
    namespace = root.tag.removesuffix("graphml")
    graphs = list(root.iter(namespace + "graph"))
    if len(graphs) != 1 or graphs[0].find(namespace + "hyperedge") is not None:
        raise GraphError("GraphML must hold one graph, with no nested graphs and no hyperedges")
    graph, keys = graphs[0], _Keys(root, namespace)

    nodes = {node.get("id", ""): keys.attributes(node, "node") for node in graph.findall(namespace + "node")}
    if any("id" not in node.attrib for node in graph.findall(namespace + "node")):
        raise GraphError("a node has no id")
    label = take_labels(nodes, ("name", "label", "Name", "Label"))
    stated = {name: str(value) for name, value in keys.attributes(graph, "graph").items() if value}
    parts = Parts(
        list(label.values()),
        kind=stated.get("kind"),
        preparation=stated.get("preparation"),
        learned=stated.get("learned"),
    )
    for node, attributes in nodes.items():
        if attributes and (role := role_in(attributes)):
            parts.roles[label[node]] = role
        for name, value in attributes.items():
            if name not in ROLES and not (name == "role" and value in ROLES):
                parts.variables.setdefault(name, {})[label[node]] = value

    directed = "false" if graph.get("edgedefault") == "undirected" else "true"
    details = []
    for edge in graph.findall(namespace + "edge"):
        a, b = edge.get("source"), edge.get("target")
        if a not in label or b not in label:
            raise GraphError(f"the edge from {a!r} to {b!r} ends at a node that is not listed")
        details.append(keys.attributes(edge, "edge"))
        plain = _drawn_symbol(edge) or ("->" if edge.get("directed", directed) in ("true", "1") else "--")
        parts.edges.append((label[a], str(details[-1].pop("edge", plain)), label[b]))
    names = dict.fromkeys(name for detail in details for name in detail)
    parts.evidence = {name: [detail.get(name) for detail in details] for name in names}
    if "weight" in parts.evidence and parts.evidence["weight"] == _weights(parts.evidence):
        del parts.evidence["weight"]  # `render` added it
    return parts


def _drawn_symbol(edge: ElementTree.Element) -> str | None:
    """yEd calls every graph directed, and says apart which ends have arrowheads."""
    if (arrows := edge.find(f".//{_YED}Arrows")) is None:
        return None
    tail, head = (TAIL if arrows.get(end, "none") == "none" else ARROW for end in ("source", "target"))
    return SYMBOLS[tail, head]


def _weights(evidence: dict[str, Any]) -> list[Value] | None:
    """The ``weight`` of Gephi, igraph and networkx: the size of the signed column, and 0 if it is unknown."""
    signed = column_with_role(
        {name: cells for name, cells in evidence.items() if name.lower() != "weight"}, "weight"
    )
    if signed is None:
        return None
    return [float(abs(value)) if isinstance(value, int | float) else 0.0 for value in evidence[signed]]


def _escaped(text: str) -> str:
    if text.isprintable():
        return escape(text)
    return escape(_UNFIT.sub("\ufffd", text)).translate(_BLANKS)


def _spelled(value: Value) -> str:
    """A value as Java spells it, on whose types GraphML's rest."""
    if isinstance(value, float):
        return repr(value) if math.isfinite(value) else "Infinity" if value > 0 else "-Infinity"
    return str(value).lower() if isinstance(value, bool) else _escaped(str(value))


def _type_of(values: Iterable[Value]) -> str:
    types = {type(value) for value in values if value is not None}
    if types == {bool}:
        return "boolean"
    if types == {int}:
        return "long"
    return "double" if types in ({float}, {int, float}) else "string"


def render(parts: Parts) -> str:
    """Each edge has its symbol in the attribute ``edge``, and its evidence and ``weight`` in further ones."""
    parts.refuse_labels(_UNFIT.search, "XML has no control codes")
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
    ]

    def declare(owner: str, columns: dict[str, list[Value]]) -> list[str]:
        """Add a key for each column, and return the data elements of each row."""
        cells = []
        for position, (name, values) in enumerate(columns.items()):
            key, type_name = f"{owner}{position}", _type_of(values)
            lines.append(
                f'  <key id="{key}" for="{owner}" attr.name="{_escaped(name)}" attr.type="{type_name}"/>'
            )
            cells.append(["" if v is None else f'<data key="{key}">{_spelled(v)}</data>' for v in values])
        return list(map("".join, zip(*cells, strict=True)))

    (of_graph,) = declare(
        "graph", {"kind": [parts.kind], "preparation": [parts.preparation], "learned": [parts.learned]}
    )
    variables = {name: list(map(values.get, parts.nodes)) for name, values in parts.variables.items()}
    of_nodes = declare(
        "node", {"name": [*parts.nodes], "role": [*map(parts.roles.get, parts.nodes)], **variables}
    )
    columns: dict[str, list[Value]] = {"edge": [symbol for _, symbol, _ in parts.edges], **parts.evidence}
    if weights := _weights(parts.evidence):
        columns.setdefault("weight", weights)
    of_edges = declare("edge", columns)

    ids = {node: _escaped(node) for node in parts.nodes}
    default = "undirected" if Kind.named(parts.kind).is_undirected else "directed"
    lines += [f'  <graph edgedefault="{default}">', f"    {of_graph}"]
    for node, data in zip(parts.nodes, of_nodes, strict=True):
        lines.append(f'    <node id="{ids[node]}">{data}</node>')
    for (a, _, b), data in zip(parts.edges, of_edges, strict=True):
        lines.append(f'    <edge source="{ids[a]}" target="{ids[b]}">{data}</edge>')
    return "\n".join([*lines, "  </graph>", "</graphml>\n"])
