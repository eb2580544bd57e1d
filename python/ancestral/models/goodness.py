"""The figures that every fitted model has, whatever its graph."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np

from .sample import Floats, Sample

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

    The fit indices are lavaan's, with the empty graph as the baseline. They are NaN where the deviance is,
    and for a factor model that was fitted through its MAG.

    Attributes
    ----------
    converged : bool
        Whether every iteration reached its limit.
    """

    # Whether the graph stands for a stricter model, to which its fit indices would be too kind.
    _is_looser = False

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
        return times_rows(self._discrepancy, self.n)

    @property
    def p_value(self) -> float:
        """The chi-square tail of the deviance. A small value rejects the model."""
        return math.nan if self._is_looser and not self.df else chi_square_tail(self.deviance, self.df)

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

    @property
    def rmsea(self) -> float:
        """The root mean square error of approximation, √(max(deviance - df, 0) / (n df)). Lower is better."""
        return math.sqrt(self._excess(self._discrepancy, self.df) / max(self.df, 1))

    @property
    def rmsea_interval(self) -> tuple[float, float]:
        """The 90% interval of `rmsea`, from the noncentral chi-square distribution."""
        from scipy.special import chndtrinc

        if self.df == 0 or math.isinf(self.n) or math.isnan(self.rmsea):
            return self.rmsea, self.rmsea

        def limit(share_below: float) -> float:
            if 1 - self.p_value <= share_below:
                return 0.0
            return math.sqrt(chndtrinc(self.deviance, self.df, share_below) / (self.n * self.df))

        return limit(0.95), limit(0.05)

    @property
    def cfi(self) -> float:
        """The comparative fit index: the share of the empty graph's misfit beyond chance that is gone."""
        own = self._excess(self._discrepancy, self.df)
        empty = self._excess(-self._sample.saturated, self.df + self._edges)
        return 1.0 if own == 0 else 1 - own / max(own, empty)

    @property
    def tli(self) -> float:
        """The Tucker-Lewis index: as `cfi`, for each degree of freedom. It can pass 1."""
        if self.df == 0 or self._is_looser:
            return self.cfi
        empty = -self._sample.saturated / (self.df + self._edges) - 1 / self.n
        return 1 - (self._discrepancy / self.df - 1 / self.n) / empty if empty else 1.0

    @cached_property
    def srmr(self) -> float:
        """The root mean square of the covariances' residuals, in the sample's standard deviations."""
        if math.isnan(self.deviance) or self._is_looser:
            return math.nan
        size = len(self._sample.names)
        residuals = self._sample.correlations(np.arange(size)) - self._implied()
        squares = np.vdot(residuals, residuals) + np.vdot(residuals.diagonal(), residuals.diagonal())
        return math.sqrt(squares / (size * (size + 1)))

    @property
    def _singularity(self) -> str:
        """Why there is no saturated model."""
        return self._sample.singularity

    def _implied(self) -> Floats:
        """The implied covariance of the variables, scaled by the sample's standard deviations."""
        raise NotImplementedError

    @property
    def _discrepancy(self) -> float:
        """The deviance for each observation."""
        discrepancy = self._objective - self._sample.saturated
        is_saturated = self.df == 0 and self.converged
        return 0.0 if is_saturated and not math.isnan(discrepancy) else discrepancy

    def _excess(self, discrepancy: float, df: int) -> float:
        """What a discrepancy has over its mean under the model."""
        excess = math.nan if self._is_looser else discrepancy - df / self.n
        return 0.0 if excess <= _EXACT else excess

    def __getstate__(self) -> dict[str, Any]:
        """A pickle has no data, so it takes along the figure that needs them."""
        return vars(self) | {"srmr": self.srmr}

    def _headline(self, title: str) -> list[str]:
        """The first lines of a summary."""
        source = "The exact covariance" if math.isinf(self.n) else f"{self.n:,} observations"
        lines = [f"{source} of {len(self._sample.names):,} variables: {title}, fitted by maximum likelihood"]
        if not self.converged:
            lines.append("NOT CONVERGED: the figures below are not those of the maximum")
        if math.isnan(self.deviance):
            lines.append(f"No deviance or p-value: {self._singularity}")
        else:
            lower, upper = self.rmsea_interval
            lines += [
                f"Deviance {self.deviance:,.3f} on {self.df:,} df, p = {self.p_value:.3g}",
                f"RMSEA {self.rmsea:.3f} (90% interval {lower:.3f} to {upper:.3f}), CFI {self.cfi:.3f}, "
                f"TLI {self.tli:.3f}, SRMR {self.srmr:.3f}",
            ]
        lines.append(
            f"Log-likelihood {self.log_likelihood:,.3f}, {self.dimension:,} parameters, "
            f"BIC {self.bic:,.3f}, AIC {self.aic:,.3f}"
        )
        return lines

    def __repr__(self) -> str:
        state = "" if self.converged else ", not converged"
        size = f"{len(self._sample.names):,} variables, {self.dimension:,} parameters"
        return f"<{type(self).__name__}: {size}, BIC {self.bic:,.3f}{state}>"
