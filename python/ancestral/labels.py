"""Vertex labels."""

from collections.abc import Sequence
from typing import TypeAlias

Label: TypeAlias = str | int


def label_order(labels: Sequence[Label]) -> list[int]:
    """Positions sorted by label, integers first. Ties follow this order, never the order of columns."""
    return sorted(range(len(labels)), key=lambda i: (isinstance(labels[i], str), labels[i]))
