"""The labels of columns."""

from collections import Counter
from collections.abc import Iterable, Sequence
from numbers import Integral

from ..errors import DataError, listing
from ..labels import Label


def checked_names(labels: Iterable[object]) -> tuple[Label, ...]:
    """The labels as plain strings and integers, all different."""
    names = tuple(label if type(label) is str or type(label) is int else _plain(label) for label in labels)
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise DataError(f"more than one column is named {listing(repeated)}; give each column its own name")
    return names


def _plain(label: object) -> Label:
    if isinstance(label, str):
        return str(label)
    if isinstance(label, Integral) and not isinstance(label, bool):
        return int(label)
    raise DataError(f"the column label {label!r} is neither a string nor an integer; rename the column")


def positions(names: Sequence[Label], wanted: Iterable[Label]) -> list[int]:
    """Where each wanted label stands among `names`."""
    index, wanted = {name: position for position, name in enumerate(names)}, list(wanted)
    try:
        return [index[label] for label in wanted]
    except (KeyError, TypeError):
        absent = [label for label in wanted if not isinstance(label, str | Integral) or label not in index]
        raise DataError(
            f"the data have no column {listing(absent)}; their columns are {listing(names)}"
        ) from None
