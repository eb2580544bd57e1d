"""What the caller says about a table, and what a reader hands back."""

from __future__ import annotations

from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..errors import DataError, listing
from ..labels import Label

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Layout:
    """The options of `read_data` that concern rows and columns. None leaves one to be found."""

    transpose: bool | None = None
    header: bool | int | None = None
    row_names: bool | str | None = None
    skip: int | None = None
    drop: tuple[Label, ...] = ()
    missing_words: tuple[str, ...] = ()
    missing_numbers: tuple[float, ...] = ()
    # The decimal mark, if it was given. The other mark may then part thousands.
    decimal: str | None = None
    # What the file itself declares: how many columns after the row names are annotations, and how many rows
    # and columns stand under the header.
    annotations: int | None = None
    shape: tuple[int, int] | None = None

    def check_dropped(self, *present: Iterable[Any]) -> None:
        """Refuse to drop what is in none of the lists of names."""
        names = [name for some in present for name in some] if self.drop else []
        known: Container[str] = {*map(str, names)}
        if unknown := [name for name in self.drop if str(name) not in known]:
            raise DataError(f"it has no {listing(unknown)} to drop; its columns are {listing(names)}")

    def kept(self, names: Iterable[Any]) -> list[int]:
        """The positions of the names that are not dropped."""
        dropped = {*map(str, self.drop)}
        return [position for position, name in enumerate(names) if str(name) not in dropped]


@dataclass
class Reading:
    """A table with a column for each variable, and what else its file said."""

    frame: pd.DataFrame
    # What was passed over or taken for names, a sentence each.
    notes: list[str] = field(default_factory=list)
    # Columns that describe the variables, with a value for each in order.
    variables: dict[str, list[Any]] = field(default_factory=dict)
    # The header of the column that names the rows.
    corner: str = ""
