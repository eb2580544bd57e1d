"""The errors and the warning that the library raises."""

from collections.abc import Iterable


class DataError(ValueError):
    """The data, or an option about them, cannot be used. The message names the cause."""


class GraphError(ValueError):
    """A graph, or a query about it, is not valid. The message names the vertex or edge."""


class DataWarning(UserWarning):
    """Some columns were set aside or merged. The result's ``notes`` say the same."""


def listing(labels: Iterable[object], most: int = 8) -> str:
    """The first few labels for a message, and how many more there are."""
    labels = list(labels)
    shown = ", ".join(map(repr, labels[:most]))
    return shown if len(labels) <= most else f"{shown} and {len(labels) - most:,} more"
