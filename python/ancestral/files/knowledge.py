"""Tetrad's knowledge files."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import combinations, product

from ..causal.knowledge import Knowledge
from ..errors import GraphError
from ..graphs.graph import Graph
from ..labels import Label
from .access import FilePath, naming, read_text
from .squares import KNOWLEDGE_LINE

_SECTIONS = ("addtemporal", "forbiddirect", "requiredirect", "forbiddengroup", "requiredgroup")
_TIER = re.compile(r"(\d+)([-*]*)(?:\s+(.*))?")

Pair = tuple[Label, Label]


def read_knowledge(
    path: FilePath, variables: Iterable[Label] | None = None, *, encoding: str = "utf-8"
) -> Knowledge:
    """Read tiers, forbidden edges and required edges from a knowledge file of Tetrad.

    Tetrad speaks of single edges, and `Knowledge` of causes along any path. A required edge ``a b`` becomes
    ``causes`` and ``adjacent``. A forbidden one becomes ``not_causes``, as Tetrad's own FCI reads it, or
    ``not_adjacent`` if the opposite edge is ruled out too.

    Parameters
    ----------
    path : str or path-like
        A file with the sections ``addtemporal``, ``forbiddirect``, ``requiredirect``, ``forbiddengroup`` or
        ``requiredgroup``. They may follow a covariance matrix, after the line ``/knowledge``.
    variables : list of labels, optional
        The data's variables, which names with the wildcard ``*`` need.
    encoding : str, default "utf-8"
        That of the file.

    Returns
    -------
    Knowledge
        For the ``knowledge`` of `search`, `fci` or `rfci`.

    Raises
    ------
    GraphError
        If a line cannot be read, or the statements contradict each other.

    See Also
    --------
    Knowledge : State the same in Python.

    Examples
    --------
    >>> from pathlib import Path
    >>> import ancestral as an
    >>> _ = Path("known.txt").write_text("/knowledge\\naddtemporal\\n1* age sex\\n2 dose\\n")
    >>> known = an.read_knowledge("known.txt")
    >>> known.tiers, known.not_adjacent
    ((('age', 'sex'), ('dose',)), (('age', 'sex'),))
    """
    with naming(path, GraphError):
        statements = _Statements(read_text(path, encoding), None if variables is None else list(variables))
        return statements.knowledge()


class _Statements:
    """What a file says, in Tetrad's terms."""

    def __init__(self, text: str, variables: list[Label] | None) -> None:
        start = KNOWLEDGE_LINE.search(text)
        self._variables = variables
        self._by_commas = start is not None and "comma" in start[1].lower()
        self.tiers: dict[int, list[Label]] = {}
        # A tier's flags: * forbids edges inside it, and - those that skip the next tier.
        self.flags: dict[int, str] = {}
        self.forbidden: list[Pair] = []
        self.required: list[Pair] = []

        skipped = text.count("\n", 0, start.end()) + 1 if start else 0
        section, sources = None, None
        for number, line in enumerate(map(str.strip, text.split("\n")[skipped:]), skipped + 1):
            if not line or line.startswith(("//", "#")):
                continue
            pairs = self.forbidden if section in ("forbiddirect", "forbiddengroup") else self.required
            if line.lower() in _SECTIONS and sources is None:
                section = line.lower()
            elif section == "addtemporal" and (tier := _TIER.fullmatch(line)):
                position = int(tier[1])
                self.tiers.setdefault(position, []).extend(self._labels(self._names(tier[3] or "")))
                self.flags[position] = self.flags.get(position, "") + tier[2]
            elif section in ("forbiddirect", "requiredirect") and len(names := self._names(line)) == 2:
                pairs += product(self._labels(names[:1]), self._labels(names[1:]))
            elif section in ("forbiddengroup", "requiredgroup") and line.lower() not in _SECTIONS:
                # A line of causes, then a line of effects.
                labels = list(self._labels(self._names(line)))
                pairs += product(sources or (), labels)
                sources = labels if sources is None else None
            else:
                raise GraphError(
                    f"line {number}: cannot read {line[:60]!r}; under addtemporal a line is '1 a b c', under "
                    "forbiddirect and requiredirect 'a b', and a group has a line of causes, then of effects"
                )
        if section is None or sources is not None:
            raise GraphError(
                "it has no knowledge" if section is None else "its last group has no line of effects"
            )

    def _names(self, line: str) -> list[str]:
        separator = "," if self._by_commas else " "
        cells = next(csv.reader([line.replace("\t", " ")], delimiter=separator, skipinitialspace=True), [])
        return [cell.strip() for cell in cells if cell.strip()]

    def _labels(self, names: list[str]) -> Iterator[Label]:
        for name in names:
            if "*" not in name:
                yield name
                continue
            if self._variables is None:
                raise GraphError(f"{name!r} has a wildcard; give the data's variables as variables=")
            pattern = re.compile(".*".join(map(re.escape, name.split("*"))))
            if not (matches := [label for label in self._variables if pattern.fullmatch(str(label))]):
                raise GraphError(f"{name!r} matches no variable")
            yield from matches

    def knowledge(self) -> Knowledge:
        """The statements as causes and adjacencies."""
        forbidden = list(self.forbidden)
        for position, flags in self.flags.items():
            members = self.tiers[position]
            if "*" in flags:
                forbidden += [pair for a, b in combinations(members, 2) for pair in ((a, b), (b, a))]
            if "-" in flags:
                distant = [v for later, tier in self.tiers.items() if later > position + 1 for v in tier]
                forbidden += product(members, distant)
        required = dict.fromkeys((a, b) for a, b in self.required if a != b)
        banned = dict.fromkeys(pair for pair in forbidden if pair[0] != pair[1] and pair not in required)
        tier_of = {label: position for position, tier in self.tiers.items() for label in tier}
        effects = _descendants(required)
        not_causes, not_adjacent = [], dict[frozenset[Label], Pair]()
        for a, b in banned:
            is_earlier = a in tier_of and b in tier_of and tier_of[a] < tier_of[b]
            if (b, a) in banned or is_earlier or b in effects.get(a, ()):
                not_adjacent.setdefault(frozenset((a, b)), (a, b))
            else:
                not_causes.append((a, b))
        return Knowledge(
            tiers=[self.tiers[position] for position in sorted(self.tiers) if self.tiers[position]],
            not_causes=not_causes,
            causes=list(required),
            not_adjacent=list(not_adjacent.values()),
            adjacent=list(required),
        )


def _descendants(arrows: Iterable[Pair]) -> dict[Label, frozenset[Label]]:
    graph = Graph([(a, "->", b) for a, b in arrows], kind="dag")
    return {label: graph.descendants(label) for label in graph.nodes}
