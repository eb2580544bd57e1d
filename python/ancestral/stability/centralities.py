"""How much the variables' centralities and modules change from resample to resample."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ..labels import Label, label_order
from ..results.network import CENTRALITIES, Network
from ..runtime import Job, afford
from .resampling import Outcome

_TAIL = 0.025
# Epskamp, Borsboom and Fried's rule, as bootnet applies it: 95% of the correlations are at least 0.7.
_WORST_SHARE, _STABLE = 0.05, 0.7


class Centralities:
    """Those of every resample's network, for the variables `nodes` but those that `copies` marks."""

    def __init__(
        self,
        outcomes: Sequence[Outcome],
        nodes: Sequence[Label],
        copies: NDArray[np.bool_],
        threads: int | None,
        job: Job,
    ) -> None:
        afford(80.0 * len(outcomes) * len(nodes), "the centralities of all resamples", "draw fewer")
        order = np.array(label_order(nodes), np.int64)
        self._networks = [
            Network(nodes, order[found.a], order[found.b], found.weights, copies) for found in outcomes
        ]
        measured, quiet = [], Job(nodes, threads, progress=False)
        for network in self._networks:
            measured.append(network.centralities(quiet))
            job.report("centralities", len(measured), len(outcomes))
        self._values = {name: np.array([own[name] for own in measured], float) for name in CENTRALITIES}

    def ranges(self) -> dict[str, NDArray[np.float64]]:
        """For each centrality and variable, the ends of the middle 95% of the resamples."""
        return {
            f"{name}_{end}": np.quantile(values, share, axis=0)
            for name, values in self._values.items()
            for end, share in (("low", _TAIL), ("high", 1 - _TAIL))
        }

    def module_frequencies(
        self, modules: NDArray[np.int64], resolution: float, job: Job
    ) -> NDArray[np.float64]:
        """The share of the resamples in which each variable is in the counterpart of its module.

        A module's counterpart is the one that shares most with it, as a part of the two together.
        """
        hits = np.zeros(len(modules))
        for done, network in enumerate(self._networks, 1):
            own = network.modules(resolution)
            both = csr_array(((modules > 0) * (own > 0) * 1.0, (modules, own))).tocoo()
            both.data /= np.bincount(modules)[both.row] + np.bincount(own)[both.col] - both.data
            counterparts = np.ravel(both.tocsr().argmax(axis=1))
            hits += (own == counterparts[modules]) & (own > 0)
            job.report("modules", done, len(self._networks))
        return np.where(modules > 0, hits / len(self._networks), np.nan)

    def agreement(self) -> pd.DataFrame:
        """For each centrality, how each resample's values correlate with the mean of the others'."""
        rows = {}
        for name, values in self._values.items():
            correlations = _row_correlations(values, values.sum(axis=0) - values)
            lowest = np.quantile(correlations, _WORST_SHARE)
            rows[name] = np.median(correlations), lowest, bool(lowest >= _STABLE)
        return pd.DataFrame.from_dict(rows, orient="index", columns=["correlation", "lowest", "stable"])


def _row_correlations(first: NDArray[np.float64], second: NDArray[np.float64]) -> NDArray[np.float64]:
    """0 where all variables have one value, since that ranks none of them."""
    first, second = (rows - rows.mean(axis=1, keepdims=True) for rows in (first, second))
    sizes = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return np.asarray((first * second).sum(axis=1) / np.where(sizes > 1e-24, sizes, np.inf))
