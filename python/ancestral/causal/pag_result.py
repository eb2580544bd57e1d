"""What `fci` and `rfci` return."""

from __future__ import annotations

from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..errors import GraphError
from ..labels import Label
from ..preparation.prepared import Prepared
from ..results.result import Result

if TYPE_CHECKING:
    import pandas as pd

    from .._core.fci import Discovery

# Bounds the search for a MAG that has the marks which knowledge added.
_EFFORT = 200_000


class PagResult(Result):
    """The result of `fci` or `rfci`.

    In its table, ``p_value`` is the largest that the edge met, and ``partial_correlation`` is that test's.

    Attributes
    ----------
    ambiguous
        The unshielded triples ``(a, b, c)`` at which the tests left it open whether b is a collider.
    """

    def __init__(
        self, problem: Prepared, found: Discovery, method: str, notes: list[str], informed: bool
    ) -> None:
        self._variables, self._method = problem.variables, method
        graph, evidence = self._variables.graph(
            "pag", *found["graph"].arrays(), problem.evidence(found["weakest"])
        )
        super().__init__(graph, evidence, problem, [*problem.notes, *notes])
        self._informed = informed
        labels = self._variables.labels
        self.ambiguous = tuple((labels[a], labels[b], labels[c]) for a, b, c in found["ambiguous"])
        self._pairs, self._sizes, self._sets = found["pairs"], found["sizes"], found["sets"]
        self._outcomes = problem.evidence(found["outcomes"])

    @property
    def is_legal(self) -> bool:
        """Whether the graph is a PAG; with knowledge of causes, whether a MAG with its marks was found."""
        return self.why_illegal is None

    @cached_property
    def why_illegal(self) -> str | None:
        """None, or a sentence that names the offending edge or path."""
        try:
            if self._informed:
                self.graph._first_member(_EFFORT)
            else:
                self.graph.check_pag()
        except GraphError as error:
            # The remedy after the semicolon is meant for graphs that people typed.
            return str(error).rsplit("; ", 1)[0].removeprefix("the graph is not a PAG: ")
        return None

    @property
    def notes(self) -> tuple[str, ...]:
        """Whatever was set aside, transformed or cut short, and why the graph is no PAG if it is none."""
        return self._notes + (f"This is not a legal PAG: {self.why_illegal}.",) * (not self.is_legal)

    @notes.setter
    def notes(self, notes: tuple[str, ...]) -> None:
        self._notes = notes

    @cached_property
    def _keys(self) -> NDArray[np.int64]:
        return np.asarray(self._pairs @ np.array([len(self._variables.labels), 1]), np.int64)

    @cached_property
    def _ends(self) -> NDArray[np.int64]:
        return np.maximum(self._sizes, 0).cumsum(dtype=np.int64)

    def separator(self, x: Label, y: Label) -> frozenset[Label] | None:
        """The set given which `x` and `y` tested independent.

        None if they are adjacent, or if only knowledge parts them.
        """
        return self._variables.separator(x, y, self._separator)

    def _separator(self, a: int, b: int) -> list[int] | None:
        labels = self._variables.labels
        key = min(a, b) * len(labels) + max(a, b)
        row = int(self._keys.searchsorted(key))
        if row == len(self._keys) or self._keys[row] != key:
            return None if labels[b] in self.graph.adjacent(labels[a]) else []
        end, size = self._ends[row], self._sizes[row]
        return None if size < 0 else self._sets[end - size : end].tolist()

    def separations(self) -> pd.DataFrame:
        """A row for each pair that is dependent given nothing but not adjacent.

        The columns are ``source``, ``target``, the separator ``given`` and the evidence of that test.
        """
        import pandas as pd

        labels = pd.Index(self._variables.labels)
        members = labels[self._sets].tolist()
        spans = zip(self._ends.tolist(), self._sizes.tolist(), strict=True)
        given = [None if size < 0 else frozenset(members[end - size : end]) for end, size in spans]
        a, b = self._pairs.T
        return pd.DataFrame({"source": labels[a], "target": labels[b], "given": given, **self._outcomes})

    def _findings(self) -> list[str]:
        counts = Counter(symbol for _, symbol, _ in self.graph.edges)
        kinds = ", ".join(f"{count:,} {symbol}" for symbol, count in counts.most_common())
        lines = [f"{self._method}: {self._edge_count()}" + (f" ({kinds})" if kinds else "")]
        if self.ambiguous:
            lines.append(f"Triples left undecided: {len(self.ambiguous):,}")
        return lines + ["The graph is a legal PAG."] * self.is_legal
