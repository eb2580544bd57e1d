"""The relations among a graph's vertices."""

from ..labels import Label
from .structure import Structure, Vertices


class Relations(Structure):
    """Each relation takes one vertex or several. In a PAG it follows only the marks that are shown."""

    def _related(self, of: Vertices, relation: str, *, closed: bool = False) -> frozenset[Label]:
        return self._labels(self._native.related(self._vertices(of), relation, closed))

    def parents(self, v: Vertices) -> frozenset[Label]:
        """Every u with ``u -> v``."""
        return self._related(v, "parent")

    def children(self, v: Vertices) -> frozenset[Label]:
        """Every u with ``v -> u``."""
        return self._related(v, "child")

    def spouses(self, v: Vertices) -> frozenset[Label]:
        """Every u with ``u <-> v``."""
        return self._related(v, "spouse")

    def neighbors(self, v: Vertices) -> frozenset[Label]:
        """Every u with ``u -- v``. See `adjacent` for edges of any type."""
        return self._related(v, "neighbor")

    def adjacent(self, v: Vertices) -> frozenset[Label]:
        """Every u that an edge of any type joins to v."""
        return self._related(v, "adjacent")

    def ancestors(self, v: Vertices) -> frozenset[Label]:
        """v itself, and every u with a directed path to v."""
        return self._related(v, "parent", closed=True)

    def descendants(self, v: Vertices) -> frozenset[Label]:
        """v itself, and every u with a directed path from v."""
        return self._related(v, "child", closed=True)

    def anterior(self, v: Vertices) -> frozenset[Label]:
        """v itself, and every u with a path to v whose edges are undirected or point towards v."""
        return self._related(v, "anterior", closed=True)

    def districts(self) -> list[frozenset[Label]]:
        """The sets that bidirected edges connect. Every vertex is in one of them."""
        return [*map(self._labels, self._native.districts())]
