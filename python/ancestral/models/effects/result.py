"""What `effect` returns."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ...labels import Label

if TYPE_CHECKING:
    import pandas as pd

NO_INTERVAL = (math.nan, math.nan)


class Reading(NamedTuple):
    """What some of the possible graphs say about an effect.

    Attributes
    ----------
    verdict : str
        ``"effect"``: x is a cause of y, and adjustment gives the effect. ``"effect if unconfounded"``: the
        same, provided that no hidden cause lies behind the edges out of x, or that they point as in this
        reading. ``"no effect"``: x is no cause of y. ``"unknown"``: no adjustment gives the effect.
    support : float
        The share of the possible graphs that read so. It is no calibrated probability: where the graph leaves
        the effect open, the ways to direct its edges count equally.
    adjustment_set : frozenset or None
        The covariates of the regression; None if there was none.
    estimate : float
    interval : tuple of float
        It takes the reading as true.

    See Also
    --------
    Effect : Holds them.

    Examples
    --------
    >>> import ancestral as an
    >>> found = an.effect(an.Graph("max -- min", kind="cpdag"), an.datasets.moth(), "max", "min")
    >>> sorted((reading.verdict, reading.support) for reading in found.readings)
    [('effect if unconfounded', 0.5), ('no effect', 0.5)]
    """

    verdict: str
    support: float
    adjustment_set: frozenset[Label] | None = None
    estimate: float = math.nan
    interval: tuple[float, float] = NO_INTERVAL


@dataclass(frozen=True)
class Effect:
    """The change in the mean of `y` when `x` is raised by one unit; the result of `effect`.

    Attributes
    ----------
    x, y : label
    identified : bool
        Whether the graph determines the effect; for a learned graph, the plausible ones must also agree
        with it on whether there is one.
    reason : str
        How the answer was reached, or why there is none.
    adjustment_set : frozenset or None
        The covariates of the regression, or of the best supported one; None if there was none.
    estimate, standard_error, p_value : float
        NaN if the effect is not identified. A learned graph that finds no effect gives only the estimate 0.
    interval : tuple of float
        For a learned graph it spans the readings, identified or not. For a drawn one it is NaN unless the
        effect is identified.
    interval_if_cause : tuple of float
        The same, but over only those readings in which `x` is a cause of `y`: how large the effect is, apart
        from the doubt whether there is one.
    level : float
        The intervals' confidence level.
    instruments : frozenset
        Those that were used, if no adjustment would do.
    readings : tuple of Reading
        The possible answers, the best supported first. `table` has them as a frame.
    units : tuple of str
        For `x` or `y` if it is categorical, a sentence on what one unit of it is.
    notes : tuple of str
        What was done to the data, a sentence each. The effect is in the columns' own units all the same.
    range : tuple of float
        The least and the greatest of their estimates.

    See Also
    --------
    effect : Makes one.

    Examples
    --------
    >>> import ancestral as an
    >>> found = an.effect(an.Graph("max -- min", kind="cpdag"), an.datasets.moth(), "max", "min")
    >>> found.identified, [round(end, 2) for end in found.range]
    (False, [0.0, 0.39])
    """

    x: Label
    y: Label
    identified: bool
    reason: str
    adjustment_set: frozenset[Label] | None = None
    estimate: float = math.nan
    standard_error: float = math.nan
    interval: tuple[float, float] = NO_INTERVAL
    p_value: float = math.nan
    level: float = 0.95
    instruments: frozenset[Label] = frozenset()
    readings: tuple[Reading, ...] = ()
    interval_if_cause: tuple[float, float] = NO_INTERVAL
    units: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def range(self) -> tuple[float, float]:
        """The least and the greatest estimate of the readings."""
        return _range(self.readings)

    def table(self) -> pd.DataFrame:
        """A row for each reading.

        Returns
        -------
        pandas.DataFrame
            The attributes of `Reading`, with the interval in the columns ``low`` and ``high``.

        Examples
        --------
        >>> import ancestral as an
        >>> found = an.effect(an.Graph("max -- min", kind="cpdag"), an.datasets.moth(), "max", "min")
        >>> sorted(found.table().verdict)
        ['effect if unconfounded', 'no effect']
        """
        import pandas as pd

        rows = [(r.verdict, r.support, r.estimate, *r.interval, r.adjustment_set) for r in self.readings]
        return pd.DataFrame(rows, columns=["verdict", "support", "estimate", "low", "high", "adjustment_set"])

    def summary(self) -> str:
        """The answer in a sentence, and a line for each verdict if there are several readings.

        Returns
        -------
        str

        Examples
        --------
        >>> import ancestral as an
        >>> print(an.effect(an.Graph("max -> min"), an.datasets.moth(), "min", "max").summary())
        The total effect of 'min' on 'max' is 0: the graph has no causal path.
        """
        subject = f"The total effect of {self.x!r} on {self.y!r}"
        low, high = self.interval
        interval = f"{100 * self.level:g}% interval {low:.4g} to {high:.4g}"
        if not self.identified:
            lines = [f"{subject} is not identified: {self.reason}."]
            if not math.isnan(low):
                lines.append(f"Over the readings below it has the {interval}.")
        elif self.adjustment_set is not None:
            figures = f"{self.estimate:.4g} ({interval}, p = {self.p_value:.3g})"
            lines = [f"{subject} is {figures}, {self.reason}."]
        elif low == high:
            lines = [f"{subject} is 0: {self.reason}."]
        else:
            lines = [f"No effect of {self.x!r} on {self.y!r} was found ({interval}): {self.reason}."]
        if len(self.readings) > 1 or not self.identified:
            lines += self._verdict_lines()
        if low <= 0 <= high and self.estimate != 0 and math.prod(self.interval_if_cause) > 0:
            least, most = self.interval_if_cause
            lines.append(
                f"The doubt is whether {self.x!r} is a cause at all, since confounding or the reverse "
                f"direction may explain the association. If it is, the interval is {least:.4g} to {most:.4g}."
            )
        return "\n".join([*lines, *self.units, *(f"Note: {note}" for note in self.notes)])

    def _verdict_lines(self) -> list[str]:
        grouped: dict[str, list[Reading]] = {}
        for reading in self.readings:
            grouped.setdefault(reading.verdict, []).append(reading)
        lines = []
        for verdict, readings in sorted(grouped.items(), key=lambda item: -_support(item[1])):
            support = _support(readings)
            line = (
                f"  support {support:.2f}: {verdict}"
                if support >= 0.005
                else f"  support under 0.01: {verdict}"
            )
            if readings[0].adjustment_set is not None:
                line += ", " + " to ".join(dict.fromkeys(f"{end:.3g}" for end in _range(readings)))
            lines.append(line)
        return lines

    def __repr__(self) -> str:
        return f"<{self.summary()}>"


def _support(readings: list[Reading]) -> float:
    return sum(reading.support for reading in readings)


def _range(readings: Sequence[Reading]) -> tuple[float, float]:
    estimates = [reading.estimate for reading in readings if not math.isnan(reading.estimate)]
    return (min(estimates), max(estimates)) if estimates else NO_INTERVAL
