"""What is known about a graph before the data are seen."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeAlias

from .. import _core
from ..errors import GraphError, listing
from ..graphs.structure import Vertices, as_labels, checked_labels
from ..labels import Label
from ..preparation.variables import Variables
from ..runtime import Job

Pair: TypeAlias = tuple[Label, Label]


@dataclass(frozen=True, init=False)
class Knowledge:
    """What `fci`, `rfci` and `search` may take as given.

    A cause is an ancestor, not always a parent. Statements about causes assume that there is no selection.

    Parameters
    ----------
    tiers : sequence of sequences of labels
        Groups of variables, earliest first. No variable causes one of an earlier group. A variable in no
        group is free.
    not_causes : sequence of pairs
        Pairs ``(a, b)``: a does not cause b. An edge between them has an arrowhead at a.
    causes : sequence of pairs
        Pairs ``(a, b)``: a causes b. An edge between them is ``a -> b``.
    not_adjacent : sequence of pairs
        Pairs that no edge joins.
    adjacent : sequence of pairs
        Pairs that an edge joins, whatever its marks.
    exogenous : label or sequence of labels
        Variables that nothing causes or confounds, such as a randomized treatment. Every edge at one points
        away from it, and no two of them are adjacent.

    Raises
    ------
    GraphError
        If the statements contradict each other.

    See Also
    --------
    search, fci, rfci

    Examples
    --------
    >>> import ancestral as an
    >>> an.Knowledge(tiers=[["age", "sex"], "dose"], exogenous="sex").tiers
    (('age', 'sex'), ('dose',))
    """

    tiers: tuple[tuple[Label, ...], ...]
    not_causes: tuple[Pair, ...]
    causes: tuple[Pair, ...]
    not_adjacent: tuple[Pair, ...]
    adjacent: tuple[Pair, ...] = ()
    exogenous: tuple[Label, ...] = ()

    def __init__(
        self,
        tiers: Iterable[Vertices] = (),
        not_causes: Iterable[Sequence[Label]] = (),
        causes: Iterable[Sequence[Label]] = (),
        not_adjacent: Iterable[Sequence[Label]] = (),
        *,
        adjacent: Iterable[Sequence[Label]] = (),
        exogenous: Vertices = (),
    ) -> None:
        vars(self).update(
            tiers=tuple(checked_labels(as_labels(tier)) for tier in as_labels(tiers)),
            not_causes=_pairs(not_causes, "not_causes"),
            causes=_pairs(causes, "causes"),
            not_adjacent=_pairs(not_adjacent, "not_adjacent"),
            adjacent=_pairs(adjacent, "adjacent"),
            exogenous=checked_labels(as_labels(exogenous)),
        )
        self._native(self._mentioned())

    def rules_out(self, cause: Label, effect: Label) -> bool:
        """Whether the statements imply that `cause` does not cause `effect`.

        Parameters
        ----------
        cause, effect : label

        Returns
        -------
        bool

        Examples
        --------
        >>> import ancestral as an
        >>> an.Knowledge(tiers=["age", "dose"]).rules_out("dose", "age")
        True
        """
        labels = [*dict.fromkeys([cause, effect, *self._mentioned()])]
        return self._native(labels).cause_forbidden(0, labels.index(effect))

    def _mentioned(self) -> list[Label]:
        pairs = chain(*self.not_causes, *self.causes, *self.not_adjacent, *self.adjacent)
        return [*dict.fromkeys(chain(*self.tiers, pairs, self.exogenous))]

    def _native(
        self, labels: Sequence[Label], copies: Mapping[Label, int] = {}
    ) -> _core.search.NativeKnowledge:
        """The statements that concern only `labels` and the `copies` of them, by position."""
        index = {label: v for v, label in enumerate(labels)} | dict(copies)
        # A variable and its copies share the earliest of their tiers.
        placed: set[int] = set()
        tiers = []
        for tier in self.tiers:
            tiers.append([index[label] for label in tier if label in index])
            if copies:
                tiers[-1] = [v for v in tiers[-1] if v not in placed]
                placed.update(tiers[-1])

        def numbered(pairs: tuple[Pair, ...]) -> list[tuple[int, int]]:
            present = [(a, b) for a, b in pairs if a in index and b in index]
            # A pair of copies is dropped. A label paired with itself stays, for the core to refuse.
            return [(index[a], index[b]) for a, b in present if a == b or index[a] != index[b]]

        not_causes, causes, not_adjacent, adjacent = map(
            numbered, (self.not_causes, self.causes, self.not_adjacent, self.adjacent)
        )
        exogenous = [index[label] for label in self.exogenous if label in index]
        return _core.search.NativeKnowledge(
            tiers, not_causes, causes, not_adjacent, adjacent, exogenous, Job(labels)
        )


def native_knowledge(
    knowledge: Knowledge | None, variables: Variables, more: Sequence[Label] = ()
) -> _core.search.NativeKnowledge:
    """The core's form of `knowledge`. What is said of a duplicate column holds for its vertex.

    `more` are further vertices, of which it says nothing.
    """
    if knowledge is None:
        knowledge = Knowledge()
    if not isinstance(knowledge, Knowledge):
        raise GraphError(f"knowledge must be a Knowledge, not {type(knowledge).__name__}")
    names, present = variables.names, {*variables.names}
    if unknown := [label for label in knowledge._mentioned() if label not in present]:
        raise GraphError(f"the knowledge names {listing(unknown)}, but the variables are {listing(names)}")
    copies = {names[column]: v for v, found in variables.copies.items() for column, _ in found}
    return knowledge._native((*variables.labels, *more), copies)


def _pairs(given: Iterable[Sequence[Label]], name: str) -> tuple[Pair, ...]:
    pairs = []
    for item in as_labels(given):
        ends = checked_labels(as_labels(item))
        if len(ends) != 2 or (name.endswith("causes") and isinstance(item, set | frozenset)):
            raise GraphError(f"{name} takes a list of pairs, such as [('a', 'b')]; {item!r} is not a pair")
        pairs.append((ends[0], ends[1]))
    return tuple(pairs)
