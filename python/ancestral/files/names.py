"""The names of the graph formats, and the file endings that imply them."""

from ..errors import GraphError, listing
from .access import FilePath, suffix

MATRIX_FORMATS = ("pcalg", "ggm", "causal-learn", "adjacency")
FORMATS = ("csv", "tsv", "text", "tetrad", "dagitty", "dot", "graphml", *MATRIX_FORMATS)
# These also hold the edges' evidence and the variables' columns.
DETAILED_FORMATS = ("csv", "tsv", "graphml")
ENDINGS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".txt": "text",
    ".tetrad": "tetrad",
    ".dagitty": "dagitty",
    ".dag": "dagitty",
    ".dot": "dot",
    ".gv": "dot",
    ".graphml": "graphml",
}
PICTURES = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".tif", ".tiff", ".eps", ".webp", ".html")


def check_picture_ending(path: FilePath) -> None:
    """Refuse a file name that implies no picture format."""
    if suffix(path) not in PICTURES:
        raise GraphError(f"cannot tell a picture format from {str(path)!r}; end it in {', '.join(PICTURES)}")


def checked_format(format: str) -> str:
    """The name of a format, or an error that lists them."""
    if format not in FORMATS:
        raise GraphError(f"the format must be one of {listing(FORMATS, len(FORMATS))}, not {format!r}")
    return format


def format_to_write(path: FilePath, format: str | None) -> str:
    """The named format, or else the one that the file's ending implies."""
    if format is None and suffix(path) not in ENDINGS:
        raise GraphError(
            f"cannot tell a format from {str(path)!r}; name one, or end it in {', '.join(ENDINGS)}"
        )
    return ENDINGS[suffix(path)] if format is None else checked_format(format)
