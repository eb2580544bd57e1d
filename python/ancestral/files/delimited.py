"""Delimited text: how its cells are written, its first rows, and all its numbers."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby, islice, zip_longest

from .._core import tables
from ..errors import DataError, listing
from ..runtime import Job
from .cells import MISSING, Cells, Dialect, Row, Table, is_number, is_word, starts_like_comment

_SEPARATORS = "\t;,|"
_QUOTED_CELL = re.compile(r'(?<![^\n\t;,| ])"(?:[^"]++|"")*+"')
# Numbers as a table with thousands marks has them: with a mark, and too small for one.
_THOUSANDS, _HUNDREDS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}"), re.compile(r"[-+]?[1-9][0-9]{0,2}")
# The dialect is judged from this many lines, or fewer if they are long. Only their starts are split.
_SAMPLE_LINES, _SAMPLE_CHARACTERS, _SAMPLE_WIDTH = 100, 1_000_000, 200


class Delimited(Table):
    """Delimited text, whose separator and decimal mark are found unless they are given."""

    def __init__(
        self,
        text: str,
        separator: str | None = None,
        decimal: str | None = None,
        missing: Iterable[str] = (),
        comments: bool | None = None,
    ) -> None:
        if separator is not None and not (len(separator) == 1 and separator.isascii()):
            raise DataError(f"the separator must be one ASCII character, not {separator!r}")
        sample = _sample(line for line in _lines(text) if not starts_like_comment(line))
        if comments is False or not sample:
            sample = _sample(_lines(text))
        separator = separator or _separator(_QUOTED_CELL.sub("quoted", "".join(sample)).split("\n"))
        self.text = text.replace("\t", " ") if separator == " " else text
        decimal = decimal or _decimal_mark(_split(sample, separator), separator)
        self.dialect = Dialect(separator, decimal, MISSING.union(missing), comments)

    def rows(self, skip: int = 0, *, trim: bool = True) -> Iterator[Row]:
        """The rows that are not empty, after the first `skip` lines. Cells lose outer blanks if `trim`."""
        lines = islice(_lines(self.text), skip, None)
        reader = csv.reader(lines, delimiter=self.dialect.separator, skipinitialspace=True)
        try:
            for cells in reader:
                if trim:
                    cells = list(map(str.strip, cells))
                while cells and not cells[-1].strip():
                    cells.pop()
                if cells:
                    yield Row(skip + reader.line_num, cells)
        except csv.Error as cause:
            raise DataError(f"line {skip + reader.line_num}: {cause}; is a quote left open?") from None

    def cells(self, skip: int, width: int, margin: int = 0) -> Cells:
        last = self.text[self.text.rfind("\n") + 1 :]
        if (
            last.count('"') % 2
            and last.rpartition('"')[0].endswith(self.dialect.separator)
            and last[-1] != '"'
        ):
            raise DataError("it is cut short: its last line ends inside quotes")
        with Job(()) as job:
            return Cells(*tables.split(job, self.text, skip, self.dialect, width, margin))

    def refuse_doubtful_mark(self) -> None:
        """Stop if what would be read as the decimal mark may as well part thousands.

        That is so if it always stands as in 1.234, and either a column has whole numbers like 880 beside
        those, or the mark is a point between semicolons, which go with decimal commas.
        """
        mark, separator = self.dialect.decimal, self.dialect.separator
        if mark not in self.text:
            return
        lines = _sample(_lines(self.text)) + _sample(line for line in _lines(self.text) if mark in line)
        rows = [_split([line], separator)[: -1 if len(line) > _SAMPLE_WIDTH else None] for line in lines]
        columns = list(zip_longest(*(row for row in rows if any(map(is_number, row))), fillvalue=""))
        marked = [[cell for cell in column if mark in cell and is_number(cell)] for column in columns]
        if not all(_THOUSANDS.fullmatch(cell) for cells in marked for cell in cells):
            return
        for column, cells in zip(columns, marked, strict=True):
            if cells and ((mark, separator) == (".", ";") or any(map(_HUNDREDS.fullmatch, column))):
                raise DataError(
                    f"the mark in {cells[0]!r} may be decimal or part thousands; give the decimal mark with "
                    "decimal='.' or decimal=','"
                )

    def ends_in_text(self, row: Row) -> bool:
        return self._line(row).endswith('"')

    def ends_in_gap(self, row: Row) -> bool:
        return self._line(row).endswith(self.dialect.separator)

    def _line(self, row: Row) -> str:
        return next(islice(_lines(self.text), row.line - 1, None)).rstrip(" \n")


def _lines(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def _sample(lines: Iterable[str]) -> list[str]:
    sample, characters = [], 0
    for line in islice(filter(str.strip, lines), _SAMPLE_LINES):
        sample.append(line)
        characters += len(line)
        if characters > _SAMPLE_CHARACTERS and len(sample) > 3:
            break
    return sample


def _split(lines: list[str], separator: str) -> list[str]:
    """The cells at the start of the lines, all in one list."""
    starts = [line[:_SAMPLE_WIDTH] for line in lines]
    if separator == " ":
        starts = [line.replace("\t", " ").strip() for line in starts]
    rows = (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in starts)
    return [cell.strip() for row in rows for cell in row]


class _Candidate:
    """How well a mark would do as the separator of some lines, which have no quoted cells."""

    def __init__(self, mark: str, lines: list[str]) -> None:
        self.mark = mark
        counts = [len(line.split()) - 1 if mark == " " else line.count(mark) for line in lines]
        self.is_common = 2 * sum(count > 0 for count in counts) >= len(counts)
        usual, times = Counter(counts).most_common(1)[0]
        self.is_even = usual > 0 and 2 * times > len(counts)
        # The longest stretch of lines that it splits into equally many cells.
        stretches = groupby(zip(counts, lines, strict=True), key=lambda pair: pair[0])
        self.stretch = max(
            ([line for _, line in pairs] for count, pairs in stretches if count), key=len, default=[]
        )
        self.cells = _split(lines[len(lines) // 2 :], mark) if self.is_common else []
        self.words = sum(map(is_word, self.cells))

    def rank(self) -> tuple[int, bool, int]:
        """An even split comes first. Then tabs, which are never part of a cell; then the fewest words."""
        return len(self.stretch) if self.is_even else 0, self.is_even and self.mark == "\t", -self.words


def _separator(lines: list[str]) -> str:
    """The mark that splits the lines most evenly. Blanks serve where no mark does, or numbers stay joined."""
    if not (lines := [line for line in lines if line.strip()]):
        return ","
    blank = _Candidate(" ", lines)
    marks = {mark: found for mark in _SEPARATORS if (found := _Candidate(mark, lines)).is_common}
    if comma := marks.get(","):
        rivals = [rival.mark for rival in (*marks.values(), blank) if rival.is_common and rival is not comma]
        judged = comma.stretch if comma.is_even else lines[len(lines) // 2 :]
        if any(_commas_are_decimal(_split(judged, rival)) for rival in rivals):
            del marks[","]
    if not marks:
        return " " if len(lines[-1].split()) > 1 else ","
    best = max(marks.values(), key=_Candidate.rank)
    tied = [found.mark for found in marks.values() if found.rank() == best.rank()]
    if best.is_even and len(tied) > 1:
        raise DataError(f"each of {listing(tied)} splits its lines evenly; say which with separator=")
    if best.mark == ";" or len(best.stretch) == len(lines) or blank.words >= best.words:
        return best.mark
    # Even lines start with a header if the mark is their separator, and a header has no numbers to join.
    cells = _split(best.stretch[:1], best.mark) if best.is_even else best.cells
    joined = any(len(parts) > 1 and all(map(is_number, parts[-2:])) for parts in map(str.split, cells))
    return " " if joined else best.mark


def _commas_are_decimal(cells: list[str]) -> bool:
    return all(is_number(cell) and not cell.endswith(",") for cell in cells if "," in cell)


def _decimal_mark(cells: list[str], separator: str) -> str:
    numbers = [cell for cell in cells if ("," in cell or "." in cell) and is_number(cell)]
    commas = [cell for cell in numbers if "," in cell]
    undecided = separator != ";" and all(map(_THOUSANDS.fullmatch, commas))
    return "," if 2 * len(commas) > len(numbers) and not undecided else "."
