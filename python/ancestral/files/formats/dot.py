"""Graphviz's DOT."""

import re

from ...errors import GraphError
from ...graphs.kinds import Kind
from ...graphs.marks import ARROW, CIRCLE, MARKS, SYMBOLS, TAIL
from ..cells import number
from ..parts import Parts, Value, role_in, take_labels
from .statements import Attributes, parse_statements, quoted

_SHAPES = {TAIL: "none", ARROW: "normal", CIRCLE: "odot"}
_MARKS = {shape: mark for mark, shape in _SHAPES.items()} | {"dot": CIRCLE}
_MARKS |= dict.fromkeys(["vee", "open", "empty", "onormal"], ARROW)
_LOOKS = {"latent": "style=dashed", "selected": "peripheries=2"}
# Graphviz expands entities and escapes in what it shows, and shows a number for a name that starts with %.
_LABEL_ESCAPES = str.maketrans({"&": "&amp;", "\\": "\\\\", '"': '\\"'})
# Graphviz reads strings of up to 16,384 bytes, and escaping makes a label up to five times as long.
_LONGEST_NAME = 3_000
# An ID that a program made up, as igraph and causal-learn do. The name is then in the label.
_COUNTER = re.compile(r"(n|node)?\d+", re.IGNORECASE)


def parse(text: str, kind: str | None) -> Parts:
    """The marks follow ``dir``, ``arrowhead`` and ``arrowtail``. A vertex is its ID, or a number's label."""
    found = parse_statements(text, ("graph", "digraph"), ("->", "--"), dot=True)
    if found.type is None:
        raise GraphError("DOT starts with 'graph {' or 'digraph {'")
    are_counted = all(map(_COUNTER.fullmatch, found.nodes))
    label = take_labels(found.nodes, ["label"] if are_counted and len(found.nodes) > 1 else [])
    edges = [(label[a], _symbol(a, line, b, given), label[b]) for a, line, b, given in found.edges]
    roles = {label[v]: role for v, given in found.nodes.items() if given and (role := role_in(given))}
    weights: list[Value] = [number(given.get("weight") or "", ".") for *_, given in found.edges]
    evidence = {"weight": weights} if any(weights) else {}
    return Parts(
        list(label.values()),
        edges,
        roles,
        found.options.get("kind"),
        evidence,
        learned=found.options.get("learned"),
    )


def _symbol(a: str, connector: str, b: str, attributes: Attributes) -> str:
    if not attributes:
        return connector
    direction = attributes.get("dir") or ("forward" if connector == "->" else "none")
    tail = (attributes.get("arrowtail") or "normal") if direction in ("back", "both") else "none"
    head = (attributes.get("arrowhead") or "normal") if direction in ("forward", "both") else "none"
    for shape in tail, head:
        if shape not in _MARKS:
            raise GraphError(f"the edge between {a!r} and {b!r} ends in {shape!r}; use normal, none or odot")
    return SYMBOLS[_MARKS[tail], _MARKS[head]]


def _needs_label(node: str) -> bool:
    return "&" in node or "\\" in node or node.startswith("%")


def render(parts: Parts) -> str:
    """Latent vertices are dashed, and selected ones have two outlines."""
    parts.refuse_labels(
        lambda v: "\r" in v or len(v.encode()) > _LONGEST_NAME, "it is too long or holds a control code"
    )
    name = {node: quoted(node) for node in parts.nodes}
    plain = "--" if Kind.named(parts.kind).is_undirected else "->"
    ends = {s: f" [dir=both, arrowtail={_SHAPES[a]}, arrowhead={_SHAPES[b]}]" for s, (a, b) in MARKS.items()}
    ends[plain] = ""
    lines = ["graph {" if plain == "--" else "digraph {", f'  kind="{parts.kind}";']
    if parts.learned:
        lines.append(f'  learned="{parts.learned}";')
    if any(map(_needs_label, parts.nodes)):
        lines.append('  node [label="\\N"];')  # or Graphviz's library would leave the other labels empty
    for node in parts.nodes:
        role = parts.roles.get(node)
        attributes = [f"role={role}", _LOOKS[role]] if role else []
        if _needs_label(node):
            attributes.append(f'label="{node.translate(_LABEL_ESCAPES)}"')
        lines.append(f"  {name[node]} [{', '.join(attributes)}];" if attributes else f"  {name[node]};")
    lines += [f"  {name[a]} {plain} {name[b]}{ends[symbol]};" for a, symbol, b in parts.edges]
    return "\n".join([*lines, "}\n"])
