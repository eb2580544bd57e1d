"""`recover` as a covariance estimator in scikit-learn's style. It works without scikit-learn."""

from __future__ import annotations

import inspect
import math
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._core import numeric
from ..data.covariance import Covariance
from ..data.frames import as_frame
from ..data.table import read_table
from ..errors import DataError, listing
from ..models import fit
from ..models.matrices import Root
from ..runtime import Job, afford, interruptible
from .recovery import recover


class NetworkEstimator:
    """A sparse precision matrix with nothing to tune; it can stand where ``GraphicalLassoCV`` does.

    `recover` chooses the graph, and maximum likelihood under that graph gives the entries.

    Parameters
    ----------
    fdr, test, threads
        As for `recover`.
    shrinkage
        The share by which correlations are drawn towards zero before the fit, so that it exists for any
        graph and for duplicate columns. The default, 1 / (n + 1), has the weight of one observation.

    Attributes
    ----------
    precision_, covariance_, location_
        Arrays in column order.
    sparse_precision_
        The precision matrix as a SciPy sparse array.
    graph_, result_
        The graph, and the whole result of `recover`.

    Examples
    --------
    >>> import ancestral as an
    >>> rows = an.Model.random(an.Graph("a -- b, b -- c")).sample(500)
    >>> estimator = NetworkEstimator().fit(rows)
    >>> (estimator.precision_ != 0).astype(int).tolist()
    [[1, 1, 0], [1, 1, 1], [0, 1, 1]]
    """

    def __init__(
        self,
        *,
        fdr: float | None = None,
        test: str = "auto",
        shrinkage: float | None = None,
        threads: int | None = None,
    ) -> None:
        self.fdr, self.test, self.shrinkage, self.threads = fdr, test, shrinkage, threads

    def fit(self, X: Any, y: object = None) -> Self:
        """Learn the graph and its parameters from rows of observations. `y` is not used."""
        rows = read_table(X)
        n, p = rows.values.shape
        shrinkage = 1 / (n + 1) if self.shrinkage is None else self.shrinkage
        if not (isinstance(shrinkage, Real) and 0 <= float(shrinkage) <= 1):
            raise DataError(f"shrinkage must be a share from 0 to 1, not {shrinkage!r}")
        if (constant := np.ptp(rows.values, axis=0) == 0).any():
            names = listing(rows.names[v] for v in np.flatnonzero(constant))
            raise DataError(f"a constant column has no precision; drop {names}")
        afford(
            40.0 * p * p, f"the covariance of {p:,} variables", "use recover() and fit(), which are sparse"
        )
        # Factors are part of the covariance that is to be estimated, so none is removed.
        result = recover(X, fdr=self.fdr, test=self.test, factors=0, threads=self.threads)
        matrix = interruptible(
            lambda: np.atleast_2d(np.cov(rows.values, rowvar=False)), long=(n + 1000) * p * p > 1e10
        )
        variances = matrix.diagonal().copy()
        matrix *= 1 - shrinkage
        np.fill_diagonal(matrix, variances)
        model = fit(
            result.graph.relabeled({}), Covariance._unchecked(matrix, n, rows.names), threads=self.threads
        ).model
        for stale in "covariance_", "precision_", "feature_names_in_":
            vars(self).pop(stale, None)
        self.result_, self.graph_, self.n_features_in_ = result, result.graph, p
        self.location_: NDArray[np.float64] = rows.values.mean(axis=0, dtype=np.float64)
        self.sparse_precision_ = model.precision()
        if all(isinstance(name, str) for name in rows.names):
            self.feature_names_in_ = np.array(rows.names, dtype=object)
        return self

    @cached_property
    def precision_(self) -> NDArray[np.float64]:
        """The precision matrix, which is zero off the graph."""
        return np.asarray(self.sparse_precision_.toarray())

    @cached_property
    def covariance_(self) -> NDArray[np.float64]:
        """The inverse of `precision_`."""
        with Job(self.graph_.nodes, self.threads) as job:
            return numeric.inverse(self.precision_, 0, job)

    def get_precision(self) -> NDArray[np.float64]:
        """`precision_`."""
        return self.precision_

    def mahalanobis(self, X: Any) -> NDArray[np.float64]:
        """Each row's squared Mahalanobis distance from `location_`. A frame is matched by label."""
        if not hasattr(self, "location_"):
            raise DataError("this NetworkEstimator is not fitted yet; call fit() first")
        by_label = as_frame(X) is not None and hasattr(self, "feature_names_in_")
        values = read_table(X, self.graph_.nodes if by_label else None).numbers()
        if values.shape[1] != self.n_features_in_ or not np.isfinite(values).all():
            raise DataError(
                f"the rows must hold {self.n_features_in_} finite numbers each, as those of fit() did"
            )
        centered = values - self.location_
        return np.asarray(((centered @ self.sparse_precision_) * centered).sum(axis=1))

    def score(self, X_test: Any, y: object = None) -> float:
        """The mean Gaussian log-likelihood of new rows. `y` is not used."""
        distance = self.mahalanobis(X_test).mean()
        log_determinant = Root(self.sparse_precision_.tocsc(), "the precision").log_determinant
        return float(log_determinant - distance - len(self.location_) * math.log(math.tau)) / 2

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        """Change some of the constructor's arguments."""
        if unknown := sorted(params.keys() - self.get_params().keys()):
            raise DataError(f"there is no parameter {listing(unknown)}, only {listing(self.get_params())}")
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    def __repr__(self) -> str:
        defaults = type(self)().get_params()
        changed = (
            f"{name}={value!r}" for name, value in self.get_params().items() if value != defaults[name]
        )
        return f"{type(self).__name__}({', '.join(changed)})"
