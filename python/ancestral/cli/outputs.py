"""Where results go. Every destination is checked before the work starts."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

from ..errors import DataError
from ..extras import require
from ..files.access import check_writable, suffix, write_text
from ..files.formulas import guarded
from ..files.names import DETAILED_FORMATS, PICTURES, format_to_write
from .messages import with_flags

if TYPE_CHECKING:
    import pandas as pd

    from ..graphs.graph import Graph

_SEPARATORS = {".csv": ",", ".tsv": "\t", "": ","}


def is_picture(name: str) -> bool:
    """Whether a file's ending is that of a picture, or of the page for a browser."""
    return suffix(name) in PICTURES


def is_table(name: str) -> bool:
    """Whether a file's ending is that of a table. Without an ending it is CSV."""
    return suffix(name) in _SEPARATORS


def _cell(value: Any) -> Any:
    """Several labels, such as an adjustment set, stand in one cell with commas between them."""
    if isinstance(value, set | frozenset):
        value = sorted(map(str, value))
    return guarded(", ".join(map(str, value)) if isinstance(value, list | tuple) else value)


class Outputs:
    """What a command is to write. No text is written until all of it is ready."""

    def __init__(self, inputs: Iterable[str | None]) -> None:
        self._inputs = [name for name in inputs if name and os.path.isfile(name)]
        self._claimed: set[str] = set()
        self.texts: dict[str, str] = {}
        self.pictures: list[str] = []

    def claim(self, name: str) -> None:
        """Refuse a destination that cannot be written, is an input, or is given twice."""
        place = name if name == "-" else str(check_writable(name))
        if name != "-" and os.path.exists(place) and any(os.path.samefile(place, i) for i in self._inputs):
            raise DataError(f"{name} is an input; write to another file")
        if place in self._claimed:
            raise DataError(f"{'standard output' if name == '-' else name} is given for two outputs")
        self._claimed.add(place)
        if is_picture(name):
            require("html" if suffix(name) == ".html" else "plot")
            self.pictures.append(name)

    def claim_tables(self, *names: str | None) -> None:
        """`claim`, for those of the destinations of tables that were given."""
        for name in filter(None, names):
            if not is_table(name):
                raise DataError(f"cannot tell how to write a table to {name!r}; end it in .csv or .tsv")
            self.claim(name)

    def claim_graphs(self, names: Sequence[str], format: str | None) -> dict[str, str]:
        """`claim`, and return the format of each destination that is no picture."""
        names = list(dict.fromkeys(names)) or ["-"]
        for name in names:
            self.claim(name)
        return {
            name: format_to_write(name, format or (None if suffix(name) else "csv"))
            for name in names
            if not is_picture(name)
        }

    def add_table(self, name: str, frame: pd.DataFrame, index: str | None = None) -> None:
        """A table whose text no spreadsheet will run. With `index`, the row names come first under it."""
        frame = frame.copy() if index is None else frame.reset_index(names=index, allow_duplicates=True)
        for position, (label, column) in enumerate(frame.items()):
            if label != "edge" and column.dtype.kind == "O":
                frame.isetitem(position, column.astype(object).map(_cell).array)
        header = [_cell(str(label)) for label in frame.columns]
        self.texts[name] = frame.to_csv(
            sep=_SEPARATORS[suffix(name)], header=header, index=False, lineterminator="\n"
        )

    def add_graph(
        self,
        formats: dict[str, str],
        graph: Graph,
        table: pd.DataFrame,
        variables: Callable[[], pd.DataFrame | None],
    ) -> None:
        """A graph in each format. `variables` is called only if one of them can hold its columns."""
        from ..files.graphs import graph_text

        for name, format in formats.items():
            self.texts[name] = graph_text(
                graph, format, table, variables() if format in DETAILED_FORMATS else None
            )

    def write(self, plot: Callable[..., object] | None = None) -> None:
        """Write the texts, where ``-`` is standard output, and then draw the pictures."""
        for name, text in self.texts.items():
            if name == "-":
                sys.stdout.buffer.write(text.encode())
                sys.stdout.buffer.flush()
            else:
                write_text(name, text)
        if plot is not None:
            for name in self.pictures:
                plot(path=name)


def report(summary: str) -> None:
    """Show a summary on standard error, with flags in place of Python's options."""
    click.echo(with_flags(summary, click.get_current_context().command), err=True)
