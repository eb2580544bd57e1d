"""Tetrad's graph text, which causal-learn prints too."""

import re

from ...errors import GraphError
from ..parts import Parts

_TOKENS = {"->": "-->", "<->": "<->", "--": "---", "o->": "o->", "o-o": "o-o", "--o": "--o"}
_SYMBOLS = {token: symbol for symbol, token in _TOKENS.items()} | {"<--": "<-", "<-o": "<-o", "o--": "o--"}
_BRACKETS = {"latent": "()", "selected": "[]"}
_ROLES = {brackets: role for role, brackets in _BRACKETS.items()}
_UNFIT = re.compile(r"[\s;,\0]|^$|^\(.*\)$|^\[.*\]$|^//")
_SECTION = re.compile(r"(graph [a-z ]++|[a-z]++ triples[^:]*+):(.*)", re.I)
_EDGE_NOTES = re.compile(r"(?:(?:dd|pd|nl|pl)\b\s*)*(?:\[.*)?")


def parse(text: str, kind: str | None) -> Parts:
    """Sections other than the nodes and the edges are passed over."""
    parts, section, known = Parts(), None, set()
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if heading := _SECTION.fullmatch(line):
            section, line = heading[1].lower(), heading[2].strip()
        if not line or line.startswith("//"):
            continue
        if section == "graph nodes":
            for name in re.findall(r"[^\s;,]+", line):
                if role := _ROLES.get(name[0] + name[-1]):
                    parts.set_role(name := name[1:-1], role)
                parts.nodes.append(name)
                known.add(name)
        elif section == "graph edges":
            parts.edges.append(_edge(line, number, known))
    if section is None:
        raise GraphError("a Tetrad graph starts with the line 'Graph Nodes:'")
    return parts


def _edge(line: str, number: int, known: set[str]) -> tuple[str, str, str]:
    words = line.split()
    if len(words) > 1 and words[1] not in _SYMBOLS and words[0].removesuffix(".").isdigit():
        del words[0]
    if len(words) < 3 or words[1] not in _SYMBOLS or not _EDGE_NOTES.fullmatch(" ".join(words[3:])):
        raise GraphError(f"line {number}: cannot read {line[:80]!r}; an edge is written as '1. X --> Y'")
    a, b = (name[1:-1] if name[0] + name[-1] in _ROLES else name for name in words[0:3:2])
    for name in a, b:
        if name not in known:
            raise GraphError(f"line {number}: {name!r} is not listed under 'Graph Nodes:'")
    return a, _SYMBOLS[words[1]], b


def render(parts: Parts) -> str:
    """The format has no place for the kind."""
    parts.refuse_labels(
        _UNFIT.search, "Tetrad's names have no spaces, ';' or ',', and no brackets around them"
    )
    nodes = (v.join(_BRACKETS[parts.roles[v]]) if v in parts.roles else v for v in parts.nodes)
    edges = (f"{i}. {a} {_TOKENS[symbol]} {b}\n" for i, (a, symbol, b) in enumerate(parts.edges, 1))
    return f"Graph Nodes:\n{';'.join(nodes)}\n\nGraph Edges:\n{''.join(edges)}"
