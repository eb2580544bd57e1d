"""What `fci` and `rfci` return."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..errors import GraphError, listing
from ..graphs.graph import Graph
from ..graphs.kinds import Kind
from ..labels import Label
from ..models.effects import remember_plausible
from ..preparation.prepared import Prepared
from .causal_result import CausalResult
from .fci_runs import ResampledGraphs, Settings
from .knowledge import Knowledge

if TYPE_CHECKING:
    import pandas as pd

    from .._core.fci import Discovery


class PagResult(CausalResult):
    """The result of `fci` or `rfci`.

    In its table, ``p_value`` is the largest that the edge met, and ``partial_correlation`` is that test's.

    Attributes
    ----------
    graph : Graph
        The legal PAG nearest to what the tests said, with the marks that the knowledge adds.
    raw_graph : Graph
        What the orientation rules alone made of the tests, as other programs give it. It may be no PAG.
    ambiguous : tuple
        The unshielded triples ``(a, b, c)`` at which the vote on whether b is a collider was tied.
    given_up : tuple
        Those that the tests called colliders, and that contradicted better evidence or the knowledge.
    knowledge : Knowledge or None

    See Also
    --------
    fci, rfci : They make one.

    Examples
    --------
    >>> import ancestral as an
    >>> found = an.fci(an.datasets.moth(), alpha=0.05)
    >>> found.graph == found.raw_graph, sorted(found.separator("max", "wind"))
    (True, [])
    """

    def __init__(
        self,
        data: Prepared,
        found: Discovery,
        settings: Settings,
        knowledge: Knowledge | None,
        plausible: ResampledGraphs | None,
    ) -> None:
        self._variables, labels = data.variables, data.variables.labels
        self._method = f"{settings.method} at alpha {settings.alpha:g}"
        graph, evidence = self._variables.graph(
            Kind.PAG, *found["graph"].arrays(), data.evidence(found["weakest"])
        )
        super().__init__(graph, evidence, data, [*data.notes, *_notes(found, settings, labels)], knowledge)
        if plausible is not None:
            remember_plausible(graph, knowledge, plausible)
        self.ambiguous, self.given_up = (
            tuple((labels[a], labels[b], labels[c]) for a, b, c in triples)
            for triples in (found["ambiguous"], found["given_up"])
        )
        self._raw_edges = None if found["by_rules"] == found["graph"] else found["by_rules"].arrays()
        self._pairs, self._sizes, self._sets = found["pairs"], found["sizes"], found["sets"]
        self._outcomes = data.evidence(found["outcomes"])

    @cached_property
    def raw_graph(self) -> Graph:
        """What the orientation rules alone made of the tests."""
        return self.graph if self._raw_edges is None else self._variables.graph(Kind.PAG, *self._raw_edges)[0]

    @property
    def is_legal(self) -> bool:
        """Whether some MAG has all the marks of `graph`. Only `rfci` on an `Oracle` can leave it false."""
        return self.why_illegal is None

    @cached_property
    def why_illegal(self) -> str | None:
        """None, or a sentence that names the offending edge or path."""
        if self.data.oracle is None:
            return None
        try:
            self.graph.representative()
        except GraphError as error:
            # The remedy after the semicolon is meant for graphs that people typed.
            return str(error).rsplit("; ", 1)[0].removeprefix("the graph is not a PAG: ")
        return None

    @cached_property
    def _keys(self) -> NDArray[np.int64]:
        return np.asarray(self._pairs @ np.array([len(self._variables.labels), 1]), np.int64)

    @cached_property
    def _ends(self) -> NDArray[np.int64]:
        return np.maximum(self._sizes, 0).cumsum(dtype=np.int64)

    def separator(self, x: Label, y: Label) -> frozenset[Label] | None:
        """The set given which `x` and `y` tested independent.

        Parameters
        ----------
        x, y : label

        Returns
        -------
        frozenset or None
            None if they are adjacent, or if only knowledge parts them.

        Examples
        --------
        >>> import ancestral as an
        >>> an.fci(an.Oracle(an.Graph("a -> b -> c"))).separator("a", "c")
        frozenset({'b'})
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

        Returns
        -------
        pandas.DataFrame
            ``source``, ``target``, the separator ``given`` and the evidence of that test.

        Examples
        --------
        >>> import ancestral as an
        >>> an.fci(an.Oracle(an.Graph("a -> b -> c"))).separations().given.tolist()
        [frozenset({'b'})]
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
        if self._raw_edges is not None:
            changed = len({*self.graph.edges} - {*self.raw_graph.edges})
            lines.append(
                f"This is the nearest legal PAG. The rules alone give none: {changed:,} of the edges have "
                "other marks in raw_graph."
            )
        return lines


def _notes(found: Discovery, settings: Settings, labels: tuple[Label, ...]) -> Iterator[str]:
    more = "at the budget of work; budget=10 allows ten times as much"
    if (last := found["cut_short"]) is not None:
        if found["over_budget"]:
            yield f"Some edges may be false, as tests stopped after order {last}, {more}."
        else:
            reason = "at max_order" if last == settings.max_order else "for lack of rows"
            yield f"Tests stopped after order {last}, {reason}."
    if found["votes_skipped"]:
        yield f"Colliders were decided by the first separator, as votes stopped {more}."
    if bounded := found["bounded"]:
        if (most := found["bound_by_budget"]) is not None:
            yield f"The Possible-D-SEP stage stopped at {most} candidates, {more}."
        else:
            yield (
                f"The Possible-D-SEP stage reached its bound of {settings.max_candidates} candidates on "
                f"{bounded:,} of the edges; max_candidates= raises it."
            )
    if unmet := [(labels[a], labels[b]) for a, b in found["unmet"]]:
        yield f"The data leave no path for these known causes: {listing(unmet)}."
