"""A file of pairs of variables."""

from __future__ import annotations

import csv
import io

import click

from ..errors import DataError
from .inputs import Study


def load_pairs(name: str, study: Study, encoding: str) -> list[tuple[str, str]]:
    """The columns ``source`` and ``target``, or else the first two. It may list more than the data have."""
    from ..files.access import naming, read_text

    with naming(name, DataError):
        text = read_text(name, encoding)
        rows = [*csv.reader(io.StringIO(text), delimiter="\t" if "\t" in text.partition("\n")[0] else ",")]
        rows = [[cell.strip() for cell in row] for row in rows if row]
        a, b = 0, 1
        if rows and {"source", "target"} <= {*rows[0]}:
            a, b, rows = rows[0].index("source"), rows[0].index("target"), rows[1:]
        if short := [row for row in rows if len(row) <= max(a, b)]:
            raise DataError(
                f"each line needs two names with a comma or tab between them, and one has {short[0]}"
            )
        known = {*study.names}
        pairs = [(row[a], row[b]) for row in rows if row[a] in known and row[b] in known]
        if rows and not pairs:
            raise DataError(f"none of its lines, such as {rows[0][:3]}, names two variables")
    if absent := len(rows) - len(pairs):
        click.echo(f"Warning: {absent:,} of the lines of {name} name a variable that the data lack", err=True)
    return pairs
