"""Stata, SPSS and SAS files, which declare what their columns and codes mean."""

import os
import re
from collections import Counter
from typing import IO, Any

import numpy as np
import pandas as pd

from ..errors import DataError, listing
from ..extras import require
from .access import FilePath, last_bytes, open_seekable, suffix
from .layout import Layout, Reading

# For each ending, the program and pyreadstat's function for it.
SURVEYS = {
    ".dta": ("Stata", "read_dta"),
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS", "read_xport"),
}
# A value label that stands for no answer. It may follow its code, and a remark may follow it.
_NO_ANSWER = re.compile(
    r"[\W\d]*((i )?(do ?n.?t|do not) know|dk|can.?t (choose|say)|no (answer|response|opinion|data)|n/a|iap"
    r"|(refus(ed|al)|declined?|prefer not)( to (answer|say))?|(system.)?missing( (data|values?))?|unknown"
    r"|not (applicable|answered|asked|ascertained|available|stated|sure)|inapplicable|does not apply|skipped)"
    r"\s*(([-/,;:.(]|or\b).*)?",
    re.IGNORECASE,
)
# A SAS transport file is made of records of this many bytes.
_RECORD = 80


def read_survey(path: FilePath, layout: Layout, encoding: str | None) -> Reading:
    """The rows, with the file's missing values, its levels and its descriptions of the variables."""
    require("survey")
    import pyreadstat

    program, function = SURVEYS[suffix(path)]
    with open_seekable(path) as file:
        try:
            frame, about = getattr(pyreadstat, function)(file, encoding=encoding)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OSError) as cause:
            is_of_text = isinstance(cause, UnicodeError) or "encoding" in str(cause)
            advice = "; name its encoding with encoding=" if is_of_text else ""
            raise DataError(f"it cannot be read as a file of {program}: {cause}{advice}") from cause
        if _is_cut_short(file, suffix(path)):
            raise DataError("it is cut short")
    reading = Reading(frame.mask(frame.isin(["", *layout.missing_numbers])))
    if any(about.column_labels):
        reading.variables["description"] = [label or None for label in about.column_labels]
    labels = _mask_non_answers(reading, about.variable_value_labels, layout.missing_words)
    _label_levels(reading, labels, about.variable_measure)
    return reading


def _is_cut_short(file: IO[bytes], ending: str) -> bool:
    """pyreadstat does not miss the last rows of a transport file, nor the value labels that end Stata's."""
    if ending == ".xpt":
        return file.seek(0, os.SEEK_END) % _RECORD > 0
    file.seek(0)
    return file.read(11) == b"<stata_dta>" and b"</stata_dta>" not in last_bytes(file, _RECORD)


def _mask_non_answers(
    reading: Reading, labels: dict[str, dict[Any, str]], marks: tuple[str, ...]
) -> dict[str, dict[Any, str]]:
    """Make the codes missing whose labels say so, or are among `marks`, and return the other labels.

    A "don't know" between two answers is the middle of their scale, and stays.
    """
    remaining, masked, columns = {}, dict[str, None](), []
    for name, levels in labels.items():
        column = reading.frame[name]
        absent = {code for code, label in levels.items() if _NO_ANSWER.fullmatch(label)}
        answers = levels.keys() - absent
        absent = {code for code in absent if isinstance(code, str) or not {code - 1, code + 1} <= answers}
        absent |= {code for code, label in levels.items() if label in marks}
        if (found := column.isin(absent)).any():
            masked |= dict.fromkeys(levels[code] for code in column[found].unique())
            columns.append(name)
            reading.frame[name] = column.mask(found)
        remaining[name] = {code: label for code, label in levels.items() if code not in absent}
    if columns:
        reading.notes.append(
            f"The codes labelled {listing(masked)} were read as missing in {listing(columns)}."
        )
    return remaining


def _label_levels(reading: Reading, labels: dict[str, dict[Any, str]], measures: dict[str, str]) -> None:
    """Make categories of the columns in which every code has a label of its own.

    The file's measurement level says whether they are ordered. Where it has none, they are if several columns
    share the labels, as a questionnaire's items do. Two levels are always ordered, which changes nothing.
    """
    uses = Counter(frozenset(levels.items()) for levels in labels.values())
    nominal, broken = [], []
    for name, levels in labels.items():
        codes = sorted(reading.frame[name].dropna().unique())
        if not codes or len({levels[code] for code in codes if code in levels}) < len(codes):
            continue
        is_shared = measures.get(name) != "nominal" and uses[frozenset(levels.items())] > 1
        ordered = measures.get(name) in ("ordinal", "scale") or len(codes) <= 2 or is_shared
        if ordered and len(codes) > 2 and _has_code_apart(codes, levels):
            broken.append(name)
            continue
        reading.frame[name] = pd.Categorical(reading.frame[name], codes, ordered).rename_categories(levels)
        if not ordered:
            nominal.append(name)
    # SPSS calls any column with few values nominal until it is told otherwise, so that alone proves little.
    bare = [name for name, column in reading.frame.items() if measures.get(str(name)) == "nominal"]
    bare = [
        name for name in bare if reading.frame[name].dtype.kind == "f" and reading.frame[name].nunique() > 2
    ]
    for names, note in (
        (nominal, "The labelled codes of {} were read as levels without an order."),
        (bare, "The file calls {} nominal, but does not label all their codes, which were read as numbers."),
        (
            broken,
            "A code of {} lies off its scale and was kept; if it is no answer, list it in missing_values=.",
        ),
    ):
        if names:
            reading.notes.append(note.format(listing(names)))


def _has_code_apart(codes: list[Any], levels: dict[Any, str]) -> bool:
    """Whether a code in use lies apart from a scale that counts in ones, as 9 does from 1 to 5."""
    if isinstance(codes[0], str):
        return False
    scale = np.sort([code for code in levels if not isinstance(code, str)])
    runs = np.split(scale, np.flatnonzero(np.diff(scale) != 1) + 1)
    longest = max(runs, key=len)
    return len(longest) > 1 and not np.isin(codes, longest).all()
