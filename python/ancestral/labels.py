"""Vertex labels."""

from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import Any, TypeAlias

Label: TypeAlias = str | int


def label_order(labels: Sequence[Label]) -> list[int]:
    """Positions sorted by label, integers first. Ties follow this order, never the order of columns."""
    if len({*map(type, labels)}) == 1:
        return sorted(range(len(labels)), key=labels.__getitem__)
    return sorted(range(len(labels)), key=lambda i: (isinstance(labels[i], str), labels[i]))


def plain_labels(labels: Iterable[Any], refusal: Callable[[object], Exception]) -> tuple[Label, ...]:
    """The labels as plain strings and integers. For any other, raises what `refusal` makes of it."""

    def plain(label: object) -> Label:
        if isinstance(label, str):
            return str.__str__(label)
        if isinstance(label, Integral) and not isinstance(label, bool):
            return int(label)
        raise refusal(label)

    labels = tuple(labels)
    return labels if {*map(type, labels)} <= {str, int} else tuple(map(plain, labels))
