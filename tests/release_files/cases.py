"""The graphs whose files, as version 0.1.0 wrote them, are in this folder. The files are never rewritten."""

from itertools import pairwise

from ancestral import Graph

AWKWARD = [
    "a b",
    'say "x"',
    "it's",
    "é λ",
    "<b>&amp;</b>",
    "a,b;c",
    "NA",
    "007",
    "=1+1",
    "'=x",
    "#1",
    "-dose",
]
AWKWARD += ["{x}", "[y]", "Node", "edge", "subgraph", "source", " padded ", "-", "->", "%x", "//", "+A1/B1"]

GRAPHS = {
    "dag": Graph("a -> c, b -> c, c -> d, e"),
    "hidden": Graph("u -> x, u -> y, x -> s, y -> s, z", latent="u", selected="s"),
    "undirected": Graph("a -- b, b -- c, d"),
    "skeleton": Graph("a -- c, b -- c", kind="skeleton"),
    "mag": Graph("b -> a, d -> c, a <-> c, d -- e"),
    "selection": Graph("a -- b, b -> c, d -> c"),
    "pag": Graph("b -> a, a <-> c, d -- e, f o-> c, f o-o g, e --o g, h"),
    "empty": Graph(nodes=["a", "b-1", "c"]),
    "labels": Graph([(a, "o->", b) for a, b in pairwise(AWKWARD)]),
    "escapes": Graph([("back\\slash", "--", "end\\"), ("two\nlines", "--", "tab\there")]),
}
