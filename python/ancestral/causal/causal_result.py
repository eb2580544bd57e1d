"""What the results of `search`, `fci` and `rfci` have in common."""

from __future__ import annotations

from ..labels import Label
from ..models.effects import Effect
from ..results.result import Result
from .effect import effect


class CausalResult(Result):
    """A learned graph whose marks say what may cause what."""

    def effect(self, x: Label, y: Label, *, level: float = 0.95) -> Effect:
        """The total causal effect of `x` on `y` in the result's own data, over all the plausible graphs.

        For `search` these are its sampled models. For `fci` and `rfci` they are learned from 50 random halves
        of the rows, which the first call takes the time for. Effects are assumed to be linear.

        Parameters
        ----------
        x, y : label
            The cause and the outcome.
        level : float, default 0.95
            The confidence level of the interval.

        Returns
        -------
        Effect
            Its ``readings`` say how much support each possible answer has.

        See Also
        --------
        ancestral.effect : The same on other data, or for a graph that you drew.

        Examples
        --------
        >>> import ancestral as an
        >>> truth = an.Graph("a -> x, b -> x, x -> y")
        >>> found = an.fci(an.Model.random(truth, seed=1).sample(5000, seed=0))
        >>> found.effect("x", "y").identified, found.effect("a", "x").identified
        (True, False)
        """
        return effect(self, x, y, level=level)
