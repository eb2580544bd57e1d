"""The errors and the warning that the library raises."""

import sys
import warnings
from collections.abc import Iterable
from contextvars import ContextVar
from types import FrameType

# While this holds a list, warnings go there instead, so that many resamples can warn once.
held_warnings: ContextVar[list[str] | None] = ContextVar("held_warnings", default=None)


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


def warned(note: str) -> str:
    """Issue `note` as a warning from the user's own line, and return it."""
    if (held := held_warnings.get()) is not None:
        held.append(note)
        return note
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("ancestral."):
        level, frame = level + 1, frame.f_back
    warnings.warn(note, DataWarning, stacklevel=level)
    return note
