"""`recover` as a covariance estimator in scikit-learn's style. It works without scikit-learn."""

from __future__ import annotations

import inspect
import math
from collections.abc import Mapping
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._core import numeric
from ..data.arrays import as_array
from ..data.covariance import Covariance
from ..data.covariates import covariate_labels
from ..data.frames import as_frame
from ..data.table import Table, read_table
from ..errors import DataError, listing
from ..graphs.graph import Graph
from ..labels import Label
from ..models import fit
from ..models.matrices import Root
from ..preparation.options import AUTOMATIC, LearnerOptions, Options
from ..preparation.prepare import enter
from ..preparation.prepared import Prepared
from ..runtime import Job, afford, interruptible
from .recovery import Recovery, recover
from .scoring import coded_like, distances_and_densities, residuals_like

# Factors are part of the covariance that is to be estimated, so none is removed unless that is asked for.
_DEFAULTS = Options(factors=0).over(AUTOMATIC)


class NetworkEstimator:
    """A sparse precision matrix with nothing to tune; it can stand where ``GraphicalLassoCV`` does.

    `recover` chooses the graph, and maximum likelihood under that graph gives the entries.

    Parameters
    ----------
    fdr : float, optional
        As for `recover`.
    shrinkage : float, optional
        The share by which correlations are drawn towards zero before the fit, so that it exists for any
        graph and for duplicate columns. The default, 1 / (n + 1), has the weight of one observation.
    test, missing, covariates, factors, groups, rows, level, types, depth, layer, missing_values
        As for `prepare`, but no factors are removed by default. With scores or logs only the graph is learned
        from those: the matrices are always in the columns' own units. They are those of what is left after
        covariates, depth, factors and serial dependence; with groups, those of the chosen level.
    threads : int, optional
        By default one for each processor.

    Attributes
    ----------
    precision_ : numpy.ndarray
        In column order, and zero off the graph.
    covariance_ : numpy.ndarray
        Its inverse.
    location_ : numpy.ndarray
        The columns' means.
    sparse_precision_ : scipy.sparse.sparray
        The precision matrix.
    graph_ : Graph
        The graph that was chosen.
    result_ : Recovery
        The whole result of `recover`.

    See Also
    --------
    recover, fit : The same in two steps, with no p x p matrix.

    Examples
    --------
    >>> import ancestral as an
    >>> rows = an.Model.random(an.Graph("a -- b, b -- c")).sample(500)
    >>> estimator = an.NetworkEstimator().fit(rows)
    >>> (estimator.precision_ != 0).astype(int).tolist()
    [[1, 1, 0], [1, 1, 1], [0, 1, 1]]
    """

    def __init__(
        self,
        *,
        fdr: float | None = None,
        shrinkage: float | None = None,
        test: str | None = "auto",
        missing: str | None = None,
        covariates: Any = None,
        factors: int | str | None = None,
        groups: Any = None,
        rows: str | None = None,
        level: str | None = None,
        types: Mapping[Any, str] | None = None,
        depth: Any = None,
        layer: str | None = None,
        missing_values: Any = None,
        threads: int | None = None,
    ) -> None:
        self.fdr, self.shrinkage, self.threads = fdr, shrinkage, threads
        self.test, self.missing, self.covariates = test, missing, covariates
        self.factors, self.groups, self.rows, self.level = factors, groups, rows, level
        self.types, self.depth, self.layer, self.missing_values = types, depth, layer, missing_values

    def fit(self, X: Any, y: object = None) -> Self:
        """Learn the graph and its parameters.

        Parameters
        ----------
        X : array, frame, sparse matrix, AnnData or Prepared
            A row for each observation. No column may be constant or nominal.
        y : None
            Not used.

        Returns
        -------
        NetworkEstimator
            Itself, with the attributes that end in an underscore.

        Examples
        --------
        >>> import ancestral as an
        >>> rows = an.Model.random(an.Graph("a -- b, b -- c")).sample(500)
        >>> an.NetworkEstimator().fit(rows).graph_.edges
        (('a', '--', 'b'), ('b', '--', 'c'))
        """
        data = self._prepared(X)
        if data.nominal:
            raise DataError(
                f"a nominal column has no precision; adjust for {listing(data.nominal)} with covariates="
            )
        names = data.names
        afford(
            40.0 * len(names) ** 2, f"the covariance of {len(names):,} variables", "use recover() and fit()"
        )
        shrinkage = 1 / (data.n + 1) if self.shrinkage is None else self.shrinkage
        if not (isinstance(shrinkage, Real) and 0 <= float(shrinkage) <= 1):
            raise DataError(f"shrinkage must be a share from 0 to 1, not {shrinkage!r}")
        columns = interruptible(
            lambda: data.own_units(names, has_cause=False), long=(data.n + 1000) * len(names) ** 2 > 1e10
        )
        matrix, variances = columns.covariance, columns.covariance.diagonal().copy()
        if not variances.all():
            raise DataError(
                "a constant column has no precision; drop "
                f"{listing(np.compress(variances == 0, names).tolist())}"
            )
        result = recover(data, fdr=self.fdr, threads=self.threads)
        matrix *= 1 - shrinkage
        np.fill_diagonal(matrix, variances)
        # The matrix is adjusted already, so it is fitted to a graph that remembers nothing.
        drawn = Graph(result.graph.edges, names, kind="undirected")
        model = fit(drawn, Covariance._unchecked(matrix, data.n, names), threads=self.threads).model
        for stale in "covariance_", "precision_", "feature_names_in_":
            vars(self).pop(stale, None)
        self.result_: Recovery = result
        self._table: Table | None = data._source if isinstance(data._source, Table) else None
        self.graph_: Graph = result.graph
        self.n_features_in_: int = len(names)
        self.location_: NDArray[np.float64] = columns.means
        self.sparse_precision_: Any = model.precision()
        if all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)
        return self

    def _prepared(self, X: Any) -> Prepared:
        shared = {
            name: value for name, value in self.get_params().items() if name in LearnerOptions.__annotations__
        }
        if isinstance(X, Prepared) and self.test == "auto":
            del shared["test"]
        # scikit-learn's checks look for these words.
        n, p = (2, 1) if isinstance(X, Prepared | Covariance) else _shape(X)
        if p == 0:
            raise DataError(
                f"found 0 feature(s) (shape=({n}, 0)) while a minimum of 1 is required; give some columns"
            )
        if n == 1:
            raise DataError("too few rows: the data have only 1 sample")
        return enter(X, Options(**shared), Job((), self.threads), _DEFAULTS)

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
        """The fitted precision matrix.

        Returns
        -------
        numpy.ndarray
            `precision_`.

        Examples
        --------
        >>> import ancestral as an
        >>> rows = an.Model.random(an.Graph("a -- b, b -- c")).sample(500)
        >>> float(an.NetworkEstimator().fit(rows).get_precision()[0, 2])
        0.0
        """
        return self.precision_

    def mahalanobis(
        self, X: Any, *, covariates: Any = None, groups: Any = None, depth: Any = None
    ) -> NDArray[np.float64]:
        """Each row's squared Mahalanobis distance from `location_`, or from its regression on the covariates.

        With groups it is that of the row's departure from its group's mean among these rows, or at
        ``level="between"`` that of the mean.

        Parameters
        ----------
        X : array or frame
            Rows with the columns that `fit` was given. A frame is matched by label. A row with missing values
            is judged by the cells that it has.
        covariates, groups, depth : labels or values, optional
            Those of these rows. They are needed if the estimator's were values and not columns of the data.

        Returns
        -------
        numpy.ndarray
            One for each row. For Gaussian rows their mean is near the number of variables.

        Examples
        --------
        >>> import ancestral as an
        >>> rows = an.Model.random(an.Graph("a -- b, b -- c")).sample(500)
        >>> round(an.NetworkEstimator().fit(rows).mahalanobis(rows).mean())
        3
        """
        return self._distances_and_densities(X, covariates=covariates, groups=groups, depth=depth)[0]

    def score(
        self, X_test: Any, y: object = None, *, covariates: Any = None, groups: Any = None, depth: Any = None
    ) -> float:
        """The mean Gaussian log-likelihood of new rows.

        Parameters
        ----------
        X_test : array or frame
            As for `mahalanobis`. A row with missing values has the density of the cells that it has.
        y : None
            Not used.
        covariates, groups, depth : labels or values, optional
            Those of these rows. They are needed if the estimator's were values and not columns of the data.

        Returns
        -------
        float
            Higher is better.

        Examples
        --------
        >>> import ancestral as an
        >>> rows = an.Model.random(an.Graph("a -- b, b -- c")).sample(500)
        >>> estimator = an.NetworkEstimator().fit(rows[:400])
        >>> estimator.score(rows[400:]) > estimator.score(2 * rows[400:])
        True
        """
        sides = {"covariates": covariates, "groups": groups, "depth": depth}
        return float(self._distances_and_densities(X_test, **sides)[1].mean())

    def _distances_and_densities(self, X: Any, **sides: Any) -> tuple[NDArray[np.float64], ...]:
        if not hasattr(self, "location_"):
            raise DataError("this NetworkEstimator is not fitted yet; call fit() first")
        precision = self.sparse_precision_.tocsc()
        log_determinant = Root(precision, "the precision").log_determinant
        return distances_and_densities(self._residuals(X, sides), precision, log_determinant)

    def _residuals(self, X: Any, sides: dict[str, Any]) -> NDArray[np.float64]:
        """Rows less their means, or less what is expected from their covariates, depth and groups."""
        options, fitted = self.result_.data.options, self._table
        for option in sides:
            if sides[option] is None:
                sides[option] = _as_labels(getattr(options, option), fitted)
        is_labelled = as_frame(X) is not None or hasattr(X, "var_names")
        columns = self.graph_.nodes if is_labelled and hasattr(self, "feature_names_in_") else None
        table = read_table(X, columns, **options.reading() | sides)
        if len(table.names) != self.n_features_in_:
            raise DataError(
                f"X has {len(table.names)} features, but NetworkEstimator is expecting "
                f"{self.n_features_in_} features as input"
            )
        values = coded_like(table, fitted or table)
        if np.isinf(values).any() or (options.missing == "error" and np.isnan(values).any()):
            raise DataError(
                "the rows must hold finite numbers, with no NaN or inf; leave out those that do not"
            )
        for option in sides:
            if getattr(table, option) is not None and getattr(fitted, option, None) is None:
                raise DataError(f"this NetworkEstimator was fitted without {option}; leave them out")
        if fitted is None or all(getattr(fitted, option) is None for option in sides):
            return values - self.location_
        return residuals_like(values, table, fitted, options.level)

    def error_norm(
        self, comp_cov: Any, norm: str = "frobenius", scaling: bool = True, squared: bool = True
    ) -> float:
        """How far `covariance_` is from another covariance matrix.

        Parameters
        ----------
        comp_cov : array
            In column order.
        norm : {"frobenius", "spectral"}, default "frobenius"
            The norm of the difference.
        scaling : bool, default True
            Whether the squared norm is divided by the number of variables.
        squared : bool, default True
            Whether that is returned, or its root.

        Returns
        -------
        float
            0 for equal matrices.

        Examples
        --------
        >>> import ancestral as an
        >>> rows = an.Model.random(an.Graph("a -- b, b -- c")).sample(500)
        >>> an.NetworkEstimator().fit(rows).error_norm(rows.cov()) < 0.01
        True
        """
        if norm not in ("frobenius", "spectral"):
            raise DataError(f"norm must be 'frobenius' or 'spectral', not {norm!r}")
        if np.shape(comp_cov) != self.covariance_.shape:
            raise DataError(f"comp_cov must have shape {self.covariance_.shape}, not {np.shape(comp_cov)}")
        gap = np.asarray(comp_cov) - self.covariance_
        error = np.linalg.norm(gap, "fro" if norm == "frobenius" else 2) ** 2
        error /= self.n_features_in_ if scaling else 1
        return float(error if squared else math.sqrt(error))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments.

        Parameters
        ----------
        deep : bool, default True
            Not used, since no argument is an estimator.

        Returns
        -------
        dict
            Their values by name.

        Examples
        --------
        >>> import ancestral as an
        >>> an.NetworkEstimator(fdr=0.1).get_params()["fdr"]
        0.1
        """
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        """Change some of the constructor's arguments.

        Parameters
        ----------
        **params
            Their new values, for the next `fit`.

        Returns
        -------
        NetworkEstimator
            Itself.

        Examples
        --------
        >>> import ancestral as an
        >>> an.NetworkEstimator().set_params(fdr=0.1)
        NetworkEstimator(fdr=0.1)
        """
        if unknown := sorted(params.keys() - self.get_params().keys()):
            raise DataError(f"there is no parameter {listing(unknown)}, only {listing(self.get_params())}")
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            input_tags=InputTags(sparse=True, allow_nan=self.missing != "error"),
        )

    def __repr__(self) -> str:
        defaults = type(self)().get_params()
        changed = (
            f"{name}={value!r}" for name, value in self.get_params().items() if value is not defaults[name]
        )
        return f"{type(self).__name__}({', '.join(changed)})"


def _as_labels(given: Any, fitted: Table | None) -> list[Label] | None:
    """The columns that an option such as ``covariates=`` named; None if it gave values, or nothing."""
    if given is None or fitted is None:
        return None
    sides = [name for side in (fitted.covariates, fitted.groups) if side is not None for name in side.columns]
    return covariate_labels(given, [*fitted.names, *sides], fitted.values.shape[0])


def _shape(X: Any) -> tuple[int, ...]:
    return tuple(X.shape if len(getattr(X, "shape", ())) == 2 else as_array(X).shape)
