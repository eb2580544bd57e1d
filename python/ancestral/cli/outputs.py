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
from ..files.names import FORMATS, PICTURES, format_to_write
from .inputs import Decorator, together

if TYPE_CHECKING:
    from ..graphs.graph import Graph


def output_option(help: str) -> Decorator:
    """``-o``, which may be repeated."""
    return click.option("-o", "--output", "outputs", metavar="FILE", multiple=True, help=help)


graph_outputs = together(
    output_option(
        "Where to write; may be repeated. The ending names the format: .csv .tsv .txt .tetrad .dagitty .dot "
        ".graphml, or a picture in .png .svg .pdf.  [default: CSV on standard output]"
    ),
    click.option(
        "--to",
        "--format",
        "format",
        type=click.Choice(FORMATS),
        metavar="FORMAT",
        help=f"Overrides the ending: {', '.join(FORMATS)}.",
    ),
)


def is_picture(name: str) -> bool:
    """Whether a file's ending is that of a picture."""
    return suffix(name) in PICTURES


def check_outputs(
    outputs: Iterable[str], inputs: Iterable[str | None], check_ending: Callable[[str], object]
) -> None:
    """Refuse destinations that cannot be written, or that would overwrite an input."""
    sources = [name for name in inputs if name and os.path.isfile(name)]
    for name in (name for name in outputs if name != "-"):
        target = check_writable(name)
        if target.exists() and any(map(target.samefile, sources)):
            raise DataError(f"{name} is an input; write to another file")
        if is_picture(name):
            require("plot")
        else:
            check_ending(name)


def check_graph_outputs(outputs: Iterable[str], source: str, format: str | None) -> None:
    """`check_outputs` for a command that writes a graph."""
    check_outputs(outputs, [source], lambda name: _format(name, format))


def _format(name: str, format: str | None) -> str:
    return format_to_write(name, format or (None if suffix(name) else "csv"))


def emit(texts: dict[str, str], pictures: Iterable[str], plot: Callable[..., object]) -> None:
    """Write the texts, where ``-`` is standard output, and then draw the pictures."""
    for name, text in texts.items():
        if name == "-":
            sys.stdout.buffer.write(text.encode())
            sys.stdout.buffer.flush()
        else:
            write_text(name, text)
    for name in pictures:
        plot(path=name)


def emit_graph(
    graph: Graph,
    tables: tuple[Any, ...],
    outputs: Sequence[str],
    format: str | None,
    plot: Callable[..., object],
) -> None:
    """Write a graph to each destination. No text is written unless every format can hold it."""
    from ..files.graphs import graph_text

    names = [name for name in outputs or ["-"] if not is_picture(name)]
    texts = {name: graph_text(graph, _format(name, format), *tables) for name in names}
    emit(texts, filter(is_picture, outputs), plot)
