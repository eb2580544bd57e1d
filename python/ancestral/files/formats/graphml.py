"""GraphML, for Cytoscape and Gephi."""

import re
from html import escape
from xml.etree import ElementTree

from ...errors import GraphError
from ..parts import ROLES, Parts

_UNFIT = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_BLANKS = {ord(blank): f"&#{ord(blank)};" for blank in "\t\n\r"}
# Ctrl-C is seen between pieces of this many characters.
_PIECE = 1 << 18
_TYPES = {float: "double", int: "long"}


def parse(text: str, kind: str | None) -> Parts:
    """A vertex is its ``name`` or ``label`` if all have distinct ones, and otherwise its ID."""
    if "<!ENTITY" in text:
        raise GraphError("GraphML that declares entities is not read")
    try:
        root = ElementTree.fromstringlist([text[at : at + _PIECE] for at in range(0, len(text), _PIECE)])
    except (ElementTree.ParseError, ValueError) as cause:
        raise GraphError(f"it is not well-formed XML: {cause}") from None
    space = root.tag.removesuffix("graphml")
    graphs = list(root.iter(space + "graph"))
    if len(graphs) != 1 or graphs[0].find(space + "hyperedge") is not None:
        raise GraphError("GraphML must hold one graph, with no nested graphs and no hyperedges")
    keys = {key.get("id"): key.get("attr.name") for key in root.findall(space + "key")}

    def data(element: ElementTree.Element) -> dict[str | None, str]:
        return {keys.get(item.get("key")): item.text or "" for item in element.findall(space + "data")}

    nodes = {node.get("id"): data(node) for node in graphs[0].findall(space + "node")}
    name = _names(nodes)
    roles = {name[node]: values["role"] for node, values in nodes.items() if values.get("role") in ROLES}
    parts = Parts(list(name.values()), [], roles, data(graphs[0]).get("kind"))
    directed = "false" if graphs[0].get("edgedefault") == "undirected" else "true"
    for edge in graphs[0].findall(space + "edge"):
        a, b = edge.get("source"), edge.get("target")
        if a not in name or b not in name:
            raise GraphError(f"the edge from {a!r} to {b!r} ends at a node that is not listed")
        plain = "->" if edge.get("directed", directed) in ("true", "1") else "--"
        parts.edges.append((name[a], data(edge).get("edge", plain), name[b]))
    return parts


def _names(nodes: dict[str | None, dict[str | None, str]]) -> dict[str | None, str]:
    if None in nodes:
        raise GraphError("a node has no id")
    for key in "name", "label":
        names = {node: values[key] for node, values in nodes.items() if key in values}
        if len(set(names.values())) == len(nodes):
            return names
    return {node: str(node) for node in nodes}


def _escaped(value: object) -> str:
    return escape(str(value)).translate(_BLANKS)


def render(parts: Parts) -> str:
    """Each edge has its symbol in the attribute ``edge``, and its evidence in further ones."""
    parts.refuse_labels(_UNFIT.search, "XML has no control codes")
    name = {node: _escaped(node) for node in parts.nodes}
    keys = [("kind", "graph", "string"), ("name", "node", "string"), ("role", "node", "string")]
    keys.append(("edge", "edge", "string"))
    symbols = {symbol: f'<data key="edge">{escape(symbol)}</data>' for _, symbol, _ in parts.edges}
    details = [symbols[symbol] for _, symbol, _ in parts.edges]
    for column, values in parts.evidence.items():
        sample = next((value for value in values if value is not None), "")
        keys.append((key := _escaped(column), "edge", _TYPES.get(type(sample), "string")))
        for i, value in enumerate(values):
            details[i] += "" if value is None else f'<data key="{key}">{_escaped(value)}</data>'
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
    ]
    lines += [
        f'  <key id="{key}" for="{of}" attr.name="{key}" attr.type="{type_}"/>' for key, of, type_ in keys
    ]
    lines.append(f'  <graph edgedefault="{"un" * (parts.kind in ("undirected", "skeleton"))}directed">')
    lines.append(f'    <data key="kind">{parts.kind}</data>')
    for node, label in name.items():
        role = f'<data key="role">{parts.roles[node]}</data>' if node in parts.roles else ""
        lines.append(f'    <node id="{label}"><data key="name">{label}</data>{role}</node>')
    for (a, _, b), detail in zip(parts.edges, details, strict=True):
        lines.append(f'    <edge source="{name[a]}" target="{name[b]}">{detail}</edge>')
    return "\n".join([*lines, "  </graph>", "</graphml>\n"])
