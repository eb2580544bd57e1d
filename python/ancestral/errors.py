"""The errors and the warning that the library raises."""

import sys
import warnings
from collections.abc import Iterable
from contextvars import ContextVar
from types import FrameType

# While this holds a list, warnings go there instead, so that many resamples can warn once.
held_warnings: ContextVar[list[str] | None] = ContextVar("held_warnings", default=None)


class DataError(ValueError):
    """The data, or an option about them, cannot be used. The message names the cause.

    See Also
    --------
    GraphError : For graphs. Both are a `ValueError`.

    Examples
    --------
    >>> import ancestral as an
    >>> try:
    ...     an.recover(an.datasets.moth(), fdr=2)
    ... except an.DataError as error:
    ...     print(error)
    fdr must be a number between 0 and 1, not 2
    """


class GraphError(ValueError):
    """A graph, or a query about it, is not valid. The message names the vertex or edge.

    See Also
    --------
    DataError : For data. Both are a `ValueError`.

    Examples
    --------
    >>> import ancestral as an
    >>> try:
    ...     an.Graph("a -> b").parents("c")
    ... except an.GraphError as error:
    ...     print("'c'" in str(error))
    True
    """


class DataWarning(UserWarning):
    """Some columns were set aside or merged, or a file's orientation is in doubt.

    See Also
    --------
    Result : Its ``notes`` say all that was done to the data.

    Examples
    --------
    >>> import warnings, ancestral as an
    >>> with warnings.catch_warnings(action="ignore", category=an.DataWarning):
    ...     data = an.prepare([[0.1, 1.2, 7], [0.5, 0.3, 7], [1.4, 0.9, 7], [0.8, 2.2, 7], [1.1, 1.7, 7]])
    >>> data.columns.loc[2, "set_aside"]
    'constant'
    """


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
