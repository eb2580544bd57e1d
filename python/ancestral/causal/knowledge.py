"""What is known about a graph before the data are seen."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeAlias

from .._core import fci
from ..errors import GraphError, listing
from ..graphs.structure import Vertices, as_labels, checked_labels
from ..labels import Label
from ..runtime import Job

Pair: TypeAlias = tuple[Label, Label]


@dataclass(frozen=True, init=False)
class Knowledge:
    """What `fci`, `rfci` and `search` may take as given.

    A cause is an ancestor, not always a parent. Statements about causes assume that there is no selection.

    Parameters
    ----------
    tiers
        Groups of variables, earliest first. No variable causes one of an earlier group. A variable in no
        group is free.
    not_causes
        Pairs ``(a, b)``: a does not cause b. An edge between them has an arrowhead at a.
    causes
        Pairs ``(a, b)``: a causes b. An edge between them is ``a -> b``.
    not_adjacent
        Pairs that no edge joins.

    Raises
    ------
    GraphError
        If the statements contradict each other.

    Examples
    --------
    >>> Knowledge(tiers=[["age", "sex"], "dose"], not_adjacent=[("age", "sex")]).tiers
    (('age', 'sex'), ('dose',))
    """

    tiers: tuple[tuple[Label, ...], ...]
    not_causes: tuple[Pair, ...]
    causes: tuple[Pair, ...]
    not_adjacent: tuple[Pair, ...]

    def __init__(
        self,
        tiers: Iterable[Vertices] = (),
        not_causes: Iterable[Sequence[Label]] = (),
        causes: Iterable[Sequence[Label]] = (),
        not_adjacent: Iterable[Sequence[Label]] = (),
    ) -> None:
        vars(self).update(
            tiers=tuple(checked_labels(as_labels(tier)) for tier in as_labels(tiers)),
            not_causes=_pairs(not_causes, "not_causes"),
            causes=_pairs(causes, "causes"),
            not_adjacent=_pairs(not_adjacent, "not_adjacent"),
        )
        self._native(self._mentioned())

    def _mentioned(self) -> list[Label]:
        return [*dict.fromkeys(chain(*self.tiers, *self.not_causes, *self.causes, *self.not_adjacent))]

    def _native(self, labels: Sequence[Label]) -> fci.NativeKnowledge:
        """The statements that concern only `labels`, by position."""
        index = {label: v for v, label in enumerate(labels)}
        tiers = [[index[label] for label in tier if label in index] for tier in self.tiers]
        not_causes, causes, not_adjacent = (
            [(index[a], index[b]) for a, b in pairs if a in index and b in index]
            for pairs in (self.not_causes, self.causes, self.not_adjacent)
        )
        return fci.NativeKnowledge(tiers, not_causes, causes, not_adjacent, Job(labels))


def native_knowledge(
    knowledge: Knowledge | None, learned: Sequence[Label], columns: Collection[Label]
) -> fci.NativeKnowledge:
    """The core's form of `knowledge`, on the `learned` variables. It may also mention other `columns`."""
    if knowledge is None:
        knowledge = Knowledge()
    if not isinstance(knowledge, Knowledge):
        raise GraphError(f"knowledge must be a Knowledge, not {type(knowledge).__name__}")
    present = {*columns}
    if unknown := [label for label in knowledge._mentioned() if label not in present]:
        raise GraphError(f"the knowledge names {listing(unknown)}, but the variables are {listing(columns)}")
    return knowledge._native(learned)


def _pairs(given: Iterable[Sequence[Label]], name: str) -> tuple[Pair, ...]:
    pairs = []
    for item in as_labels(given):
        ends = checked_labels(as_labels(item))
        if len(ends) != 2 or (name != "not_adjacent" and isinstance(item, set | frozenset)):
            raise GraphError(f"{name} takes a list of pairs, such as [('a', 'b')]; {item!r} is not a pair")
        pairs.append((ends[0], ends[1]))
    return tuple(pairs)
