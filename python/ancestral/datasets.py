"""Small published data sets."""

import numpy as np

from .data.covariance import Covariance

__all__ = ["moth"]


def moth() -> Covariance:
    """Noctuid moths caught in a light trap, and the night's weather (Cochran 1938).

    These are the two-digit correlations and the variances printed by Richardson and Spirtes (1999), with an
    effective sample size of 72. The variables are `min` (the night's minimum temperature), `max` (the
    previous day's maximum), `wind` (average speed), `rain`, `cloud` (the percentage of starlight obscured)
    and `moth`, which is log(1 + the number caught).

    Returns
    -------
    Covariance
        The matrix of the six variables, which every function takes in place of rows.

    Examples
    --------
    >>> import ancestral as an
    >>> an.datasets.moth().names
    ('min', 'max', 'wind', 'rain', 'cloud', 'moth')
    """
    correlations = np.array(
        [
            [1.00, 0.40, 0.37, 0.18, -0.46, 0.29],
            [0.40, 1.00, 0.02, -0.09, 0.02, 0.22],
            [0.37, 0.02, 1.00, 0.05, -0.13, -0.24],
            [0.18, -0.09, 0.05, 1.00, -0.47, 0.11],
            [-0.46, 0.02, -0.13, -0.47, 1.00, -0.37],
            [0.29, 0.22, -0.24, 0.11, -0.37, 1.00],
        ]
    )
    deviations = np.sqrt([14.03, 14.54, 2.07, 17.11, 7.87, 3.55])
    names = ("min", "max", "wind", "rain", "cloud", "moth")
    return Covariance(correlations * np.outer(deviations, deviations), n=72, names=names)
