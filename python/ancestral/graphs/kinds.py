"""The ways to read a graph's edges."""

from __future__ import annotations

from enum import StrEnum

from ..errors import GraphError, listing
from .marks import MARKS


class Kind(StrEnum):
    """Users pass and see the values, to which the members are equal."""

    DAG = "dag"
    UNDIRECTED = "undirected"
    MAG = "mag"
    PAG = "pag"
    CPDAG = "cpdag"
    SKELETON = "skeleton"

    @classmethod
    def named(cls, name: object) -> Kind:
        """The kind that a user named."""
        if not isinstance(name, str) or name not in _SYMBOLS:
            raise GraphError(f"kind must be one of {listing(kind.value for kind in cls)}, not {name!r}")
        return cls(name)

    @property
    def symbols(self) -> frozenset[str]:
        """The edges that a graph of this kind may have."""
        return _SYMBOLS[self]

    @property
    def is_undirected(self) -> bool:
        """Whether every edge is a plain line."""
        return self in (Kind.UNDIRECTED, Kind.SKELETON)

    @property
    def is_class(self) -> bool:
        """Whether the graph stands for a class of equivalent graphs, of which `representative` gives one."""
        return self in (Kind.PAG, Kind.CPDAG)

    @property
    def has_unconfounded_arrows(self) -> bool:
        """Whether every ``a -> b`` rules out a common cause that the graph does not show."""
        return self in (Kind.DAG, Kind.CPDAG)


_SYMBOLS: dict[str, frozenset[str]] = {
    Kind.DAG: frozenset({"->"}),
    Kind.UNDIRECTED: frozenset({"--"}),
    Kind.MAG: frozenset({"->", "<->", "--"}),
    Kind.PAG: frozenset(MARKS),
    Kind.CPDAG: frozenset({"->", "--"}),
    Kind.SKELETON: frozenset({"--"}),
}
