"""The marks at the ends of an edge, by the core's codes, and the symbols that show them."""

TAIL, ARROW, CIRCLE = range(3)
# Each edge's symbol, with its marks at the source and the target.
MARKS = {
    "->": (TAIL, ARROW),
    "<->": (ARROW, ARROW),
    "--": (TAIL, TAIL),
    "o->": (CIRCLE, ARROW),
    "o-o": (CIRCLE, CIRCLE),
    "--o": (TAIL, CIRCLE),
}
SYMBOLS = {marks: symbol for symbol, marks in MARKS.items()} | {
    (ARROW, TAIL): "<-",
    (ARROW, CIRCLE): "<-o",
    (CIRCLE, TAIL): "o--",
}
EDGE_SYMBOLS = frozenset(SYMBOLS.values())
