"""The ancestral relations that all the MAGs of a class share."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..labels import Label
from ..runtime import afford, interruptible
from .structure import Structure

if TYPE_CHECKING:
    import pandas as pd

# By the core's codes.
_NOT_ANCESTOR, _ANCESTOR, _UNDETERMINED = range(3)
_ANSWERS = (False, True, None)
_WORDS = ("is not an ancestor of", "is an ancestor of", "may be an ancestor of")
_MOST_SHOWN = 20
_PAIR_BYTES = 150


class AncestralFacts:
    """``facts[a, b]`` is True if a is an ancestor of b in every member of the class, False if it is in
    none, and otherwise None.

    An undirected edge leaves ancestry open, so False also means that a is anterior to b in no member. It
    then holds in every DAG, with any latent and selected vertices, that has the class's separations.

    See Also
    --------
    Graph.ancestral_facts : Makes one.

    Examples
    --------
    >>> import ancestral as an
    >>> an.Graph("a o-> c, b o-> c, c -> d").ancestral_facts().ancestors
    frozenset({('c', 'd')})
    """

    def __init__(self, pag: Structure, codes: NDArray[np.uint8]) -> None:
        self._pag = pag
        self._codes = codes.reshape(len(pag.nodes), len(pag.nodes))

    def __getitem__(self, pair: tuple[Label, Label]) -> bool | None:
        a, b = pair
        return _ANSWERS[self._codes.item(self._pag._vertex(a), self._pag._vertex(b))]

    @property
    def ancestors(self) -> frozenset[tuple[Label, Label]]:
        """The pairs (a, b) of different vertices in which a is an ancestor of b."""
        return self._pairs(_ANCESTOR)

    @property
    def non_ancestors(self) -> frozenset[tuple[Label, Label]]:
        """The pairs (a, b) in which a is not an ancestor of b."""
        return self._pairs(_NOT_ANCESTOR)

    @property
    def undetermined(self) -> frozenset[tuple[Label, Label]]:
        """The other pairs."""
        return self._pairs(_UNDETERMINED)

    def _pairs(self, code: int) -> frozenset[tuple[Label, Label]]:
        nodes, chosen = self._pag.nodes, self._codes == code
        afford(
            int(np.count_nonzero(chosen)) * _PAIR_BYTES, "the set of pairs", "look pairs up as facts[a, b]"
        )
        rows = enumerate(np.flatnonzero(row).tolist() for row in chosen)
        return frozenset((nodes[a], nodes[b]) for a, row in rows for b in row if a != b)

    def table(self) -> pd.DataFrame:
        """The facts as a frame.

        Returns
        -------
        pandas.DataFrame
            A row for each ordered pair: ``source``, ``fact`` in words, and ``target``.

        Examples
        --------
        >>> import ancestral as an
        >>> an.Graph("a -> c, b -> c").to_pag().ancestral_facts().table().shape
        (6, 3)
        """
        import pandas as pd

        afford(self._codes.size * _PAIR_BYTES / 3, "the table of pairs", "look pairs up as facts[a, b]")

        def table() -> pd.DataFrame:
            a, b = np.nonzero(~np.eye(len(self._codes), dtype=bool))
            nodes, words = pd.Index(self._pag.nodes), pd.Index(_WORDS)
            facts = pd.Categorical.from_codes(self._codes[a, b], words)
            return pd.DataFrame({"source": nodes[a], "fact": facts, "target": nodes[b]}, copy=False)

        return interruptible(table, long=self._codes.size > 10_000_000)

    def __repr__(self) -> str:
        nodes = self._pag.nodes
        if len(nodes) > _MOST_SHOWN:
            return f"<AncestralFacts of {len(nodes):,} vertices>"
        lines = []
        for code in _ANCESTOR, _NOT_ANCESTOR:
            for a, row in zip(nodes, self._codes, strict=True):
                if others := [str(b) for b, fact in zip(nodes, row, strict=True) if fact == code and b != a]:
                    lines.append(f"{a} {_WORDS[code]} {', '.join(others)}")
        return "\n".join(lines) or "No ancestral relation is determined."
