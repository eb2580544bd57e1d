"""Tables with a row for each variable, as biologists keep them, and the columns there that are no samples."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, Self

from ..errors import DataError, listing
from .cells import MOST_TITLES, OTU_HEADER, Table, is_number
from .delimited import Delimited
from .layout import Layout

# Headers of columns that describe a gene, a peak or a taxon, and may hold numbers.
_ANNOTATION = re.compile(
    r"chr|chrom|chromosome|strand|(gene|transcript|effective|eff|tx|chrom)?(start|end|stop|length|width)"
    r"|(start|end)?pos(ition)?|(entrez|ncbi)(gene)?(id)?|(gene|locus|tax|taxon|probe)id|gc(content)?"
    r"|description|taxonomy|mz|retentiontime"
)
# Headers of a column whose rows are variables.
_VARIABLE = re.compile(
    r"(ensembl|hgnc|hugo)?(gene|symbol|probe|probeset|transcript|feature|protein|metabolite|otu|asv)s?"
    r"(id|name|symbol)?|idref"
)
_GENE_ID = re.compile(r"ENS[A-Z]*[GT]\d{11}(\.\d+)?|\d+(_[a-z])?_at|ILMN_\d+|AT[1-5]G\d{5}|FBgn\d{7}")
# The first cells of the headers of featureCounts, cBioPortal and OTU tables.
_KNOWN_HEADERS = (["geneid", "chr", "start"], ["hugo_symbol", "entrez_gene_id"], [OTU_HEADER])
_GEO_START, _GEO_END = "\n!series_matrix_table_begin", "!series_matrix_table_end"


class Annotations(dict[str, dict[Any, Any]]):
    """For each column that describes the variables, its value by label. ``pandas.DataFrame`` takes it.

    pandas copies a frame's ``attrs`` at every step, which for thousands of genes must not copy this.
    """

    def __deepcopy__(self, memo: object) -> Self:
        return self


def _letters(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name)).lower()


def annotation_positions(headers: Iterable[object]) -> list[int]:
    """The columns whose headers show that they describe the variables and are no samples."""
    spelled = list(map(_letters, headers))
    # Elsewhere than in mass spectrometry, these may well be the names of samples.
    of_peaks = ("rt", "mass") if "mz" in spelled else ()
    return [j for j, name in enumerate(spelled) if _ANNOTATION.fullmatch(name) or name in of_peaks]


def note_on_annotations(names: Iterable[str]) -> str:
    """What to report of such columns."""
    return f"The file's columns {listing(names)} describe the variables, and are no samples."


def names_variables(header: object) -> bool:
    """Whether a column's header is one like ``gene_id`` or ``probe``."""
    return _VARIABLE.fullmatch(_letters(header)) is not None


def rows_look_like_variables(corner: object, row_names: Sequence[Any]) -> bool:
    """Whether some rows are named as genes and the like are."""
    ids = sum(_GENE_ID.fullmatch(str(name)) is not None for name in row_names)
    return names_variables(corner) or 2 * ids > len(row_names)


def _has_known_header(table: Table) -> bool:
    """Whether one of `_KNOWN_HEADERS` comes before the first row with numbers."""
    for row in islice(table.rows(), MOST_TITLES):
        start = [cell.lower() for cell in row.cells[:3]]
        if any(start[: len(known)] == known for known in _KNOWN_HEADERS):
            return True
        if not table.is_comment(row) and any(map(is_number, row.cells[1:])):
            break
    return False


def with_declared_layout(table: Table, layout: Layout) -> Layout:
    """`layout`, completed by what the formats GCT, GEO, featureCounts, cBioPortal and OTU table prescribe."""
    head = list(islice(table.rows(), 2))
    skip = header_rows = annotations = shape = None
    if len(head) == 2 and head[0].cells in (["#1.2"], ["#1.3"]) and all(map(str.isdecimal, head[1].cells)):
        # GCT: the numbers of rows and samples, then in version 1.3 of annotations of each.
        annotations, about_samples = map(int, head[1].cells[2:]) if len(head[1].cells) == 4 else (1, 0)
        skip, header_rows = head[1].line, 1 + about_samples
        if len(head[1].cells) > 1:
            shape = int(head[1].cells[0]), 1 + annotations + int(head[1].cells[1])
    elif head and head[0].cells[0].startswith("!") and isinstance(table, Delimited):
        if (at := table.text.find(_GEO_START)) < 0:
            return layout
        if table.text.rfind(_GEO_END) < at:
            raise DataError(f"it is cut short: the line {_GEO_END} is missing")
        skip, header_rows = table.text.count("\n", 0, at) + 2, 1
    elif not _has_known_header(table):
        return layout
    return replace(
        layout,
        transpose=layout.transpose is not False,
        row_names=True if layout.row_names is None else layout.row_names,
        skip=skip if layout.skip is None else layout.skip,
        header=header_rows if layout.header is None else layout.header,
        annotations=annotations,
        shape=shape if layout.skip is None and layout.header is None else None,
    )
