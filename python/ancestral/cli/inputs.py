"""Reading what a command is given: data, knowledge and graphs."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import click

from ..errors import DataError, DataWarning, GraphError, listing
from ..files.access import FilePath, read_start, rereadable, suffix
from .options import PREPARATION, Options, given, take

if TYPE_CHECKING:
    import pandas as pd

    from ..causal.knowledge import Knowledge
    from ..files.parts import Parts
    from ..graphs.graph import Graph

_LAYOUT = (
    *("transpose", "drop", "missing_values", "repeated", "header", "header_rows", "row_names", "names_from"),
    *("comments", "separator", "decimal", "skip"),
)
_PAIRS = ("causes", "not_causes", "adjacent", "not_adjacent")


def split_names(texts: Iterable[str], known: Collection[str] = ()) -> list[str]:
    """The names in lists such as ``a,b``. A `known` name may itself hold a comma."""
    return [name for text in texts for name in ([text] if text in known else map(str.strip, text.split(",")))]


@dataclass
class Study:
    """The data of a command, with labels as text."""

    # A frame, an AnnData or a Covariance.
    data: Any
    # The options of `prepare` that were given.
    preparation: Options
    # That the past comes first, if the data were lagged.
    order_in_time: Knowledge | None = None

    @property
    def names(self) -> list[str]:
        """The columns."""
        return _names_of(self.data)


def _names_of(data: Any) -> list[str]:
    if _is_anndata(data):
        return list(data.var_names)
    return list(data.columns if hasattr(data, "iloc") else data.names)


def _is_anndata(data: Any) -> bool:
    return hasattr(data, "obs_names") and not hasattr(data, "iloc")


def load_study(name: str, options: Options, further: Iterable[str] = ()) -> Study:
    """Read the data. The flags on reading and preparing them are taken out of `options`.

    `further` names other columns that the command needs, which may be in the table of observations.
    """
    encoding = options.get("encoding") or "utf-8"
    # The reader leaves the matrix of an AnnData as it is, so its marks go to `prepare`.
    marks = take(options, "missing_values").get("missing_values", ()) if suffix(name) == ".h5ad" else ()
    path, reading = rereadable(name), dict(options)
    data = _load(path, options)
    if options["lags"] and options["time"] not in (None, *_names_of(data)) and not options["observations"]:
        # A first column of distinct dates was taken for the names of the rows.
        data = _load(path, reading | {"row_names": False}) if hasattr(data, "iloc") else data
    preparation, timing = take(options, *PREPARATION), take(options, "lags", "time")
    known = {*_names_of(data)}
    preparation |= _declarations(options, _names_of(data), split_names(marks))
    needed = [*further, *filter(None, [timing.get("time"), preparation.get("depth")])]
    for option in "covariates", "groups":
        if option in preparation:
            preparation[option] = split_names(preparation[option], known)
            needed += preparation[option]
    if observations := options.pop("observations"):
        data = _with_observations(
            data, observations, [label for label in needed if label not in known], encoding
        )
    if not timing:
        return Study(data, preparation)
    if "lags" not in timing:
        raise DataError("time= is for lags=; give that too")
    if "depth" in preparation or _is_anndata(data):
        raise DataError("lags= is for a table of measurements, not for an AnnData or counts with depth=")
    from .. import lagged

    sides: Options = {option: preparation.get(option) for option in ("groups", "covariates")}
    lagged_data, order = lagged(data, **sides, **timing)
    return Study(lagged_data, preparation, order)


def _declarations(options: Options, names: list[str], marks: list[str]) -> Options:
    """``types=`` and ``missing_values=``, whose flags leave `options`. `marks` hold in all columns."""
    types = {name: kind for text, kind in options.pop("types") for name in split_names([text], names)}
    by_column = dict.fromkeys(names, marks) if marks and options["missing_values_in"] else {}
    for text, own in options.pop("missing_values_in"):
        for name in split_names([text], names):
            by_column[name] = [*by_column.get(name, ()), *split_names([own])]
    return given({"types": types or None, "missing_values": by_column or marks or None})


def _load(path: FilePath, options: Options) -> Any:
    from ..data.covariance import Covariance
    from ..files.covariances import read_covariance
    from ..files.squares import states_sample_size
    from ..files.tables import read_data

    layout, source = take(options, *_LAYOUT), take(options, "encoding", "sheet")
    n, is_covariance = options.pop("n"), options.pop("covariance")
    if not (is_covariance or layout):
        is_covariance = states_sample_size(read_start(path, source.get("encoding", "utf-8")))
    if is_covariance or n is not None:
        if layout:
            raise DataError(f"{next(iter(layout))}= is for rows of observations, not for a covariance table")
        found = read_covariance(path, n, **source)
        is_named = all(isinstance(label, str) for label in found.names)
        return found if is_named else Covariance(found.matrix, n=found.n, names=list(map(str, found.names)))

    for flag, option in ("header_rows", "header"), ("names_from", "row_names"):
        if flag in layout:
            layout[option] = layout.pop(flag)
    for option in "drop", "missing_values":
        layout[option] = split_names(layout.get(option, ()))
    if layout.get("separator") == "\\t":
        layout["separator"] = "\t"
    # In Python a doubt about the orientation is a warning, since one can look at the frame. Here one cannot.
    with warnings.catch_warnings(action="error", category=DataWarning):
        try:
            data = read_data(path, **layout, **source)
        except DataWarning as doubt:
            raise DataError(str(doubt)) from None
    return data if _is_anndata(data) else data.set_axis(data.columns.astype(str), axis=1)


def _with_observations(data: Any, name: str, labels: list[str], encoding: str) -> Any:
    """The data with some columns of another table, matched by the names of the rows, or else by position."""
    import pandas as pd

    from ..files.tables import read_data

    if not (_is_anndata(data) or hasattr(data, "iloc")):
        raise DataError("observations= is for rows of observations, not for a covariance table")
    table, index = read_data(rereadable(name), False, encoding=encoding), describing(data).index
    if absent := [label for label in labels if label not in table and label not in describing(data)]:
        raise DataError(f"neither the data nor {name} have {listing(absent)}; {name} has {listing(table)}")
    table = table[[label for label in dict.fromkeys(labels) if label in table]]
    if isinstance(index, pd.RangeIndex) or isinstance(table.index, pd.RangeIndex):
        if len(table) != len(index):
            raise DataError(
                f"{name} has {len(table):,} rows and the data {len(index):,}; name the rows of both"
            )
    else:
        table = table.set_axis(table.index.astype(str))
        if table.index.has_duplicates:
            raise DataError(f"{name} has several rows named {listing(table.index[table.index.duplicated()])}")
        if unknown := [row for row in index.astype(str) if row not in table.index]:
            raise DataError(f"{name} has no row for {listing(unknown)}")
        table = table.loc[index.astype(str)]
    columns = {str(label): column.array for label, column in table.items()}
    if not _is_anndata(data):
        return data.assign(**columns)
    data.obs = data.obs.assign(**columns)
    return data


def describing(data: Any) -> pd.DataFrame:
    """The frame whose columns may describe the rows: the data's own, or an AnnData's ``obs``."""
    frame: pd.DataFrame = data.obs if _is_anndata(data) else data
    return frame


def two_sides(data: Any, by: str) -> tuple[tuple[Any, Any], str]:
    """The rows at each of the two values of a column, without that column; and a note on which is which."""
    if not (_is_anndata(data) or hasattr(data, "iloc")):
        raise DataError("by= needs rows of observations")
    if by not in describing(data):
        raise DataError(f"the data have no column {by!r}; they have {listing(describing(data))}")
    column = describing(data)[by]
    values = column.dropna().drop_duplicates().sort_values().tolist()
    if len(values) != 2:
        raise DataError(f"by= needs a column with two values, and {by!r} has {listing(values) or 'none'}")
    rest = data if _is_anndata(data) else data.drop(columns=by)
    first, second = (rest[column.isin([value]).to_numpy()] for value in values)
    shown = [f"{value:g}" if isinstance(value, float) else repr(value) for value in values]
    note = f"Note: On the first side {by!r} is {shown[0]}, and on the second {shown[1]}."
    if absent := int(column.isna().sum()):
        note += f" The {absent:,} rows without a value were left out."
    return (first, second), note


def load_knowledge(options: Options, study: Study, encoding: str) -> Knowledge | None:
    """What the flags, a file of Tetrad and the lags say together. The flags are taken out of `options`."""
    from ..causal.knowledge import Knowledge
    from ..files.knowledge import read_knowledge

    known, flags = {*study.names}, take(options, "tiers", "exogenous", *_PAIRS)
    sources = [] if study.order_in_time is None else [study.order_in_time]
    if flags:
        flags["tiers"] = [split_names([text], known) for text in flags.get("tiers", ())]
        flags["exogenous"] = split_names(flags.get("exogenous", ()), known)
        sources.append(Knowledge(**flags))
    if name := options.pop("knowledge"):
        sources.append(read_knowledge(rereadable(name), study.names, encoding=encoding))
    if sum(bool(source.tiers) for source in sources) > 1:
        raise GraphError("tiers may come from only one of tiers=, knowledge= and lags=")
    if len(sources) < 2:
        return sources[0] if sources else None
    statements = [field.name for field in fields(Knowledge)]
    return Knowledge(**{name: [item for s in sources for item in getattr(s, name)] for name in statements})


def load_regulators(texts: Iterable[str], study: Study, encoding: str) -> list[str]:
    """Labels in lists, or in files with one on each line. A file may list more than the data have."""
    from ..files.access import naming, read_text

    known, labels = {*study.names}, []
    for text in texts:
        if text in known or not os.path.exists(text):
            labels += split_names([text], known)
            continue
        with naming(text, DataError):
            listed = [
                line.strip().strip('"') for line in read_text(text, encoding).split("\n") if line.strip()
            ]
            if not (present := [label for label in listed if label in known]):
                raise DataError(f"none of its lines, {listing(listed, 3)}, names a variable")
        if absent := [label for label in listed if label not in known]:
            click.echo(f"Warning: {text} lists {listing(absent, 3)}, which the data lack", err=True)
        labels += present
    return list(dict.fromkeys(labels))


def load_graph(text_or_name: str, options: Options) -> tuple[Graph, Parts]:
    """The graph in a file or of typed edges, and what else is said of it. Its flags leave `options`."""
    from ..files.graphs import read_graph_and_parts
    from ..files.parts import Parts
    from ..graphs.graph import Graph

    format, kind = options.pop("source_format", None), options.pop("kind", None)
    if not os.path.exists(text_or_name) and re.search(r"->|<-|--|o-o", text_or_name):
        graph = Graph(text_or_name, kind=kind)
        return graph, Parts.of(graph)
    return read_graph_and_parts(
        rereadable(text_or_name), format, kind, str, options.get("encoding") or "utf-8"
    )
