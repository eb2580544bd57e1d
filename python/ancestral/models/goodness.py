"""The figures that every fitted model has, whatever its graph."""

from __future__ import annotations

import math

import numpy as np

from .sample import Sample

# A discrepancy below this is rounding error.
_EXACT = 1e-10


def chi_square_tail(statistic: float, df: int) -> float:
    """The p-value of a likelihood ratio statistic. On no degrees of freedom there is nothing to reject."""
    from scipy.special import chdtrc

    return 1.0 if df == 0 and not math.isnan(statistic) else float(chdtrc(df, statistic))


def times_rows(discrepancy: float, n: float) -> float:
    """A deviance from a discrepancy, which rounding may have left just below zero."""
    return 0.0 if discrepancy <= (_EXACT if math.isinf(n) else 0) else n * discrepancy


class Goodness:
    """How well a model with one parameter on each vertex and edge fits a sample.

    Attributes
    ----------
    converged
        Whether every iteration reached its limit.
    """

    def __init__(self, edges: int, sample: Sample, objective: float, converged: bool = True) -> None:
        self._edges, self.converged = edges, converged
        self._sample, self._objective = sample, objective

    @property
    def n(self) -> float:
        """The number of observations."""
        return self._sample.n

    @property
    def dimension(self) -> int:
        """The number of parameters: vertices and edges. Means are not counted."""
        return len(self._sample.names) + self._edges

    @property
    def df(self) -> int:
        """The degrees of freedom of the deviance: the number of pairs that have no edge."""
        return math.comb(len(self._sample.names) + 1, 2) - self.dimension

    @property
    def deviance(self) -> float:
        """Twice the log-likelihood ratio of the saturated model to this one; NaN if that has no estimate."""
        discrepancy = self._objective - self._sample.saturated
        return times_rows(discrepancy if self.df or not self.converged else 0 * abs(discrepancy), self.n)

    @property
    def p_value(self) -> float:
        """The chi-square tail of the deviance. A small value rejects the model."""
        return chi_square_tail(self.deviance, self.df)

    @property
    def log_likelihood(self) -> float:
        """The maximized log-likelihood; NaN for an exact covariance."""
        constant = len(self._sample.names) * (1 + math.log(2 * math.pi))
        scale = 2 * float(np.log(self._sample.deviations).sum())
        return math.nan if math.isinf(self.n) else -self.n / 2 * (self._objective + scale + constant)

    @property
    def bic(self) -> float:
        """-2 `log_likelihood` + ln(n) `dimension`. Lower is better."""
        return -2 * self.log_likelihood + math.log(self.n) * self.dimension

    @property
    def aic(self) -> float:
        """-2 `log_likelihood` + 2 `dimension`. Lower is better."""
        return -2 * self.log_likelihood + 2 * self.dimension

    def _headline(self, title: str) -> list[str]:
        """The first lines of a summary."""
        source = "The exact covariance" if math.isinf(self.n) else f"{self.n:,} observations"
        if math.isnan(self.deviance):
            test = f"No deviance or p-value: {self._sample.singularity}"
        else:
            test = f"Deviance {self.deviance:,.3f} on {self.df:,} df, p = {self.p_value:.3g}"
        return [
            f"{source} of {len(self._sample.names):,} variables: {title}, fitted by maximum likelihood",
            *["NOT CONVERGED: the figures below are not those of the maximum"] * (not self.converged),
            test,
            f"Log-likelihood {self.log_likelihood:,.3f}, {self.dimension:,} parameters, "
            f"BIC {self.bic:,.3f}, AIC {self.aic:,.3f}",
        ]

    def __repr__(self) -> str:
        state = "" if self.converged else ", not converged"
        size = f"{len(self._sample.names):,} variables, {self.dimension:,} parameters"
        return f"<{type(self).__name__}: {size}, BIC {self.bic:,.3f}{state}>"
