"""The flags for rows that were pooled from experiments."""

from __future__ import annotations

from typing import Any

import click

from ..errors import DataError
from .inputs import Study, describing, split_names
from .options import Flag, Options, take, together

_SECTION = "Experiments"

regime_options = together(
    click.option("--regimes", cls=Flag, section=_SECTION, metavar="COLUMN", help="Each row's condition."),
    click.option(
        "--target",
        "targets",
        cls=Flag,
        section=_SECTION,
        nargs=2,
        metavar="REGIME A,B",
        multiple=True,
        help="All that a regime intervenes on. search learns the targets of the others.",
    ),
    click.option(
        "--control",
        cls=Flag,
        section=_SECTION,
        metavar="REGIME",
        multiple=True,
        help="A regime without targets.",
    ),
    click.option(
        "--named-targets",
        cls=Flag,
        section=_SECTION,
        is_flag=True,
        help="A regime that has the name of a variable targets that variable, as in a screen.",
    ),
)


def regime_columns(options: Options) -> list[str]:
    """The column that `load_study` must provide, if there is one."""
    return [options["regimes"]] if options.get("regimes") else []


def load_regimes(options: Options, study: Study) -> dict[str, Any]:
    """``regimes=`` and ``targets=``, as far as they were given. Their flags are taken out of `options`."""
    are_named, flags = options.pop("named_targets", False), take(options, "regimes", "targets", "control")
    targets: dict[str, list[str]] = {}
    if (column := flags.get("regimes")) is None:
        if flags or are_named:
            raise DataError("target=, control= and named_targets= need regimes=")
        return {}
    if are_named:
        rows = describing(study.data)
        names = {*map(str, rows[column])} if column in getattr(rows, "columns", ()) else set()
        targets = {name: [name] for name in study.names if name in names}
    targets |= {name: [] for name in flags.get("control", ())}
    for name, labels in flags.get("targets", ()):
        targets[name] = [*targets.get(name, ()), *split_names([labels], study.names)]
    return {"regimes": column, "targets": targets}
