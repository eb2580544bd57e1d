"""The labels of columns."""

from collections import Counter
from collections.abc import Iterable, Sequence
from numbers import Integral

from ..errors import DataError, listing
from ..labels import Label, plain_labels


def checked_names(labels: Iterable[object]) -> tuple[Label, ...]:
    """The labels as plain strings and integers, all different. A wavelength like 400.5 becomes its text."""
    given = list(labels)
    if float in {*map(type, given)}:
        given = [_from_float(label) if isinstance(label, float) else label for label in given]
    names = plain_labels(given, _refusal)
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise DataError(f"more than one column is named {listing(repeated)}; give each column its own name")
    return names


def _from_float(label: float) -> Label:
    return int(label) if label.is_integer() else str(label)


def _refusal(label: object) -> DataError:
    return DataError(f"the column label {label!r} is neither a string nor an integer; rename the column")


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
