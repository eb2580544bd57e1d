"""Tetrad's graph text, which causal-learn prints too."""

import re

from ...errors import GraphError
from ..parts import Edge, Parts, kind_by_other_tools

_TOKENS = {"->": "-->", "<->": "<->", "--": "---", "o->": "o->", "o-o": "o-o", "--o": "--o"}
_SYMBOLS = {token: symbol for symbol, token in _TOKENS.items()} | {"<--": "<-", "<-o": "<-o", "o--": "o--"}
# A bootstrap lists the pairs that only some resamples joined.
_NULL_EDGE = "..."
_BRACKETS = {"latent": "()", "selected": "[]"}
_ROLES = {brackets: role for role, brackets in _BRACKETS.items()}
_UNFIT = re.compile(r"[\s;,]|^$|^\(.*\)$|^\[.*\]$|^//")
_SECTION = re.compile(r"(graph [a-z ]++):(.*)|[a-z ]+ triples\b.*|/knowledge\b.*", re.I)
_EDGE = re.compile(r"(?:\d+\.?\s+)?(\S+)\s+([-<o.][-.][->o.])\s+(\S+)(?:\s+(?:dd|pd|nl|pl)\b)*\s*(?:\[.*)?")
_ATTRIBUTE = re.compile(r"(kind|learned):\s*(\w+)")


def parse(text: str, kind: str | None) -> Parts:
    """The edges end at the next heading, or at other text after an empty line. Null edges are no edges."""
    parts, section, known, previous = Parts(), None, set(), ""
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        after_gap, previous = not previous, line
        if heading := _SECTION.fullmatch(line):
            section, line = (heading[1] or "other").lower(), (heading[2] or "").strip()
        if not line or line.startswith("//"):
            continue
        if section == "graph nodes":
            for name in re.findall(r"[^\s;,]+", line):
                if role := _ROLES.get(name[0] + name[-1]):
                    parts.set_role(name := name[1:-1], role)
                parts.nodes.append(name)
                known.add(name)
        elif section == "graph edges":
            if after_gap and _SYMBOLS.keys().isdisjoint(line.split()) and not re.match(r"\d+\.\s", line):
                section = "other"
            elif edge := _edge(line, number, known):
                parts.edges.append(edge)
        elif section == "graph attributes" and (stated := _ATTRIBUTE.fullmatch(line)):
            setattr(parts, stated[1], stated[2])
    if section is None:
        raise GraphError("a Tetrad graph starts with the line 'Graph Nodes:'")
    parts.kind = parts.kind or kind_by_other_tools(parts.edges)
    return parts


def _edge(line: str, number: int, known: set[str]) -> Edge | None:
    found = _EDGE.fullmatch(line)
    if not found or (found[2] not in _SYMBOLS and found[2] != _NULL_EDGE):
        raise GraphError(f"line {number}: cannot read {line[:80]!r}; an edge is written as '1. X --> Y'")
    a, b = (name[1:-1] if name[0] + name[-1] in _ROLES else name for name in found.group(1, 3))
    for name in a, b:
        if name not in known:
            raise GraphError(f"line {number}: {name!r} is not listed under 'Graph Nodes:'")
    return None if found[2] == _NULL_EDGE else (a, _SYMBOLS[found[2]], b)


def render(parts: Parts) -> str:
    """The kind is an attribute of the graph, written only if the edges alone would be read as another."""
    parts.refuse_labels(
        lambda v: _UNFIT.search(v) or _SECTION.fullmatch(v),
        "Tetrad's names have no spaces, ';' or ',', and no brackets around them",
    )
    nodes = (v.join(_BRACKETS[parts.roles[v]]) if v in parts.roles else v for v in parts.nodes)
    lines = ["Graph Nodes:", ";".join(nodes), "", "Graph Edges:"]
    lines += [f"{i}. {a} {_TOKENS[symbol]} {b}" for i, (a, symbol, b) in enumerate(parts.edges, 1)]
    attributes = [f"kind: {parts.kind}"] if parts.kind != kind_by_other_tools(parts.edges) else []
    attributes += [f"learned: {parts.learned}"] if parts.learned else []
    if attributes:
        lines += ["", "Graph Attributes:", *attributes]
    return "\n".join([*lines, ""])
