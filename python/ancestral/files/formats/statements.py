"""The grammar that DOT and dagitty share: chains of vertices and groups, with attributes in brackets."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeAlias

from ...errors import GraphError

Attributes: TypeAlias = dict[str, str]

MOST_NESTED = 50
MOST_EDGES = 5_000_000

_TOKEN = re.compile(
    r"""(?:\s++|//.*|\#.*|/\*(?s:.*?)(?:\*/|\Z))*+
    ( "(?:[^"\\]++|\\(?s:.))*+"?      # a quoted name, or one that is left open
    | @-- | [<@]-[>@]? | --@? | ->    # a connector
    | (?:-(?=[\d.]))?[\w.]++          # a plain name or a number
    | <(?:[^<>]++|<[^<>]*+>)*+>       # DOT's HTML string
    | \S | \Z )""",
    re.VERBOSE,
)
_NAME = re.compile(r'-?[\w.]|<(?!-[>@]?\Z).|"(?:[^"\\]++|\\.)*+"', re.DOTALL)
_ESCAPE = re.compile(r'\\(["\\])|\\\n')
# Graphviz keeps a backslash in a name as it stands, so one is doubled only where it would start an escape.
_TO_ESCAPE = re.compile(r'"|\\(?=["\'\\\n]|\Z)')
_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_DEFAULTS = ("graph", "node", "edge")
_RESERVED = (*_DEFAULTS, "subgraph", "digraph", "strict", "dag", "mag", "pag", "pdag")


def quoted(name: str) -> str:
    """A name as one token."""
    if _PLAIN.fullmatch(name) and name.lower() not in _RESERVED:
        return name
    return '"' + _TO_ESCAPE.sub(r"\\\g<0>", name) + '"'


@dataclass
class Statements:
    """What a text says. `type` is the word before the outer braces."""

    type: str | None = None
    options: Attributes = field(default_factory=dict)
    nodes: dict[str, Attributes] = field(default_factory=dict)
    edges: list[tuple[str, str, str, Attributes]] = field(default_factory=list)


def parse_statements(
    text: str, types: Collection[str], connectors: Collection[str], *, dot: bool
) -> Statements:
    """Read a text whose wrapper, if it has one, starts with one of `types`.

    Only `dot` has keywords, ports and lists such as ``a, b``. dagitty reserves just ``graph``, for options.
    """
    return _Parser(text, connectors, dot).document(types)


class _Parser:
    def __init__(self, text: str, connectors: Collection[str], dot: bool) -> None:
        self.text, self.connectors, self.dot = text, connectors, dot
        self.tokens: list[str] = [*_TOKEN.findall(text), "", ""]
        self.at = 0
        self.found = Statements()

    def document(self, types: Collection[str]) -> Statements:
        start = 1 if self.tokens[0].lower() == "strict" else 0
        word, after = self.tokens[start].lower(), self.tokens[start + 1 : start + 3]
        if word in types and "{" in after and (after[0] == "{" or _NAME.match(after[0])):
            self.found.type = word
            self.at = self.tokens.index("{", start) + 1
        self._block({"graph": self.found.options, "node": {}, "edge": {}}, 0)
        if self.found.type:
            self._expect("}")
            self._take(";")
        self._expect("")
        return self.found

    def _block(self, defaults: dict[str, Attributes], depth: int) -> list[str]:
        """Read statements up to a closing brace, and return the vertices that they name."""
        members: list[str] = []
        while (token := self.tokens[self.at]) not in ("}", ""):
            following = self.tokens[self.at + 1]
            if token in (";", ","):
                self.at += 1
            elif following == "=":
                key = self._name()
                self.at += 1
                defaults["graph"][key] = self._name()
            elif following == "[" and (token.lower() in _DEFAULTS if self.dot else token == "graph"):
                self.at += 1
                defaults[token.lower()].update(self._attributes())
            else:
                members += self._chain(defaults, depth)
        return list(dict.fromkeys(members))

    def _chain(self, defaults: dict[str, Attributes], depth: int) -> list[str]:
        left = self._operand(defaults, depth)
        members, attributes = list(left), dict(defaults["edge"])
        if self.tokens[self.at] not in self.connectors:
            attributes = self._attributes()
            for name in members:
                self.found.nodes[name].update(attributes)
            return members
        while (connector := self.tokens[self.at]) in self.connectors:
            self.at += 1
            right = self._operand(defaults, depth)
            if len(left) * len(right) > 1 and len(self.found.edges) + len(left) * len(right) > MOST_EDGES:
                raise self._error(f"groups may make at most {MOST_EDGES:,} edges")
            self.found.edges += [(a, connector, b, attributes) for a in left for b in right]
            members += right
            left = right
        attributes.update(self._attributes())
        return members

    def _operand(self, defaults: dict[str, Attributes], depth: int) -> list[str]:
        if self.dot and self.tokens[self.at].lower() == "subgraph":
            self.at += 1 if self.tokens[self.at + 1] == "{" else 2
        if self._take("{"):
            if depth >= MOST_NESTED:
                raise self._error(f"groups may be nested at most {MOST_NESTED} deep")
            members = self._block({key: dict(values) for key, values in defaults.items()}, depth + 1)
            self._expect("}")
            return members
        members = [self._vertex(defaults)]
        while self.dot and self.tokens[self.at] == "," and _NAME.match(self.tokens[self.at + 1]):
            self.at += 1
            members.append(self._vertex(defaults))
        return members

    def _vertex(self, defaults: dict[str, Attributes]) -> str:
        name = self._name()
        while self.tokens[self.at] == ":" and self.dot:
            self.at += 1
            self._name()  # a port
        if name not in self.found.nodes:
            self.found.nodes[name] = dict(defaults["node"])
        return name

    def _attributes(self) -> Attributes:
        attributes = {}
        while self._take("["):
            while not self._take("]"):
                key = self._name()
                attributes[key] = self._name() if self._take("=") else "true"
                if not self._take(","):
                    self._take(";")
        return attributes

    def _name(self) -> str:
        """A name. Quoted pieces that are joined by ``+`` make one."""
        name = ""
        while True:
            token = self.tokens[self.at]
            if not _NAME.match(token):
                raise self._error(f"expected a name but found {repr(token[:40]) if token else 'the end'}")
            self.at += 1
            name += _ESCAPE.sub(r"\1", token[1:-1]) if token[0] in '"<' else token
            if self.tokens[self.at] != "+" or not self.tokens[self.at + 1].startswith('"'):
                return name
            self.at += 1

    def _take(self, token: str) -> bool:
        if self.tokens[self.at] != token:
            return False
        self.at += 1
        return True

    def _expect(self, token: str) -> None:
        if not self._take(token):
            wanted, got = (repr(t[:40]) if t else "the end" for t in (token, self.tokens[self.at]))
            raise self._error(f"expected {wanted} but found {got}")

    def _error(self, complaint: str) -> GraphError:
        match = next(islice(_TOKEN.finditer(self.text), self.at, None), None)
        line = self.text.count("\n", 0, match.start(1) if match else len(self.text)) + 1
        return GraphError(f"line {line}: {complaint}")
