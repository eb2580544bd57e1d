"""The options that every function shares, and their two sets of defaults."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypedDict

from ..errors import DataError, listing
from ..labels import Label
from ..options import checked_count

_TESTS = ("auto", "categorical", "gaussian", "pearson", "rank")
# The options that say something of rows or cells.
OF_ROWS = "groups", "level", "types", "depth", "layer", "missing_values"


class SharedOptions(TypedDict, total=False):
    """The keywords of `prepare`, for functions that pass them on."""

    test: str | Callable[..., Any] | None
    missing: str | None
    covariates: Any
    factors: int | str | None
    groups: Any
    rows: str | None
    types: Mapping[Any, str] | None
    depth: Any
    layer: str | None
    missing_values: Any


class LearnerOptions(SharedOptions, total=False):
    """Those of a learner. In `effect` and others, ``level`` is that of the intervals."""

    level: str | None


@dataclass(frozen=True, eq=False)
class Options:
    """As in `prepare`. None stands for the default.

    Three values of `test` are only used inside. "linear" keeps the columns but reads their missing-value
    codes; "pcalg" is "pearson" unless all columns are categorical; and "levels" is G², chosen because they
    are. So is one of `rows`: "as given" leaves them, but lets an effect's error allow for their order.
    """

    test: str | Callable[..., Any] | None = None
    missing: str | None = None
    covariates: Any = None
    factors: int | str | None = None
    groups: Any = None
    rows: str | None = None
    level: str | None = None
    types: Mapping[Any, str] | None = None
    depth: Any = None
    layer: str | None = None
    missing_values: Any = None

    def check(self) -> None:
        """Refuse values that a user may not give."""
        if not callable(self.test):
            _check_choice("test", self.test, _TESTS, "a function or ")
        _check_choice("missing", self.missing, ("use", "drop", "testwise", "error"))
        _check_choice("rows", self.rows, ("auto", "independent"))
        _check_choice("level", self.level, ("within", "between"))
        if not self.finds_factors:
            checked_count('factors, unless "auto",', self.factors)

    @property
    def finds_factors(self) -> bool:
        return isinstance(self.factors, str) and self.factors == "auto"

    def given(self) -> dict[str, Any]:
        """Those that are not None."""
        return {name: value for name, value in vars(self).items() if value is not None}

    def reading(self) -> dict[str, Any]:
        """Those that `read_table` takes."""
        names = "covariates", "groups", "types", "depth", "layer", "missing_values"
        return {name: getattr(self, name) for name in names}

    def over(self, defaults: Options) -> Options:
        """These options, with `defaults` where none was given."""
        return replace(defaults, **self.given())

    def refuse(self, source: str, *names: str) -> None:
        """Stop at any of these options that asks for something."""
        for name in names:
            value = getattr(self, name)
            if value is not None and not (isinstance(value, str | int) and value in _IDLE.get(name, ())):
                raise DataError(f"{name}= does not apply to {source}; leave it out")


class Use(NamedTuple):
    """What data are prepared for: a model keeps duplicates apart, and may need `only` some variables."""

    for_model: bool = False
    only: Sequence[Label] | None = None


_IDLE: dict[str, tuple[object, ...]] = {
    "test": ("auto", "linear", "pcalg"),
    "missing": ("use",),
    "factors": (0, "auto"),
}

# The defaults of the learners, of models on a graph that the user drew, and of what reproduces pcalg.
AUTOMATIC = Options(test="auto", missing="use", factors="auto", rows="auto")
LINEAR = Options(test="linear", missing="use", factors=0, rows="as given")
AS_PCALG = replace(LINEAR, test="pcalg", rows="independent")


def _check_choice(name: str, value: object, choices: tuple[str, ...], other: str = "") -> None:
    if value is not None and not (isinstance(value, str) and value in choices):
        raise DataError(f"{name} must be {other}one of {listing(choices)}, not {name}={value!r}")
