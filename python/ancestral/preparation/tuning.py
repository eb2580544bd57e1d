"""The tuned numbers of the preparation, each with its source.

A pair of numbers is a `ramp`: the step is off at the first and whole at the second, so that no one row or
column tips it. "Simulation" means that a few values were tried on the cases of ``benches/awkward_data.py``,
and "real tables" on R data sets that ``benches/real_tables.py`` leaves out. The other files have only sizes
of blocks, counts of iterations and tolerances. The sandwich estimator and the search for common factors have
their numbers in the core.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

# All stages.

CHANCE = 3.0  # Standard errors within which a figure is taken for chance. The usual rule.
ROWS_PER_COLUMN = 2  # From here on the correlation matrix is steady enough to correct. Simulation.
ROWS_FOR_RESIDUALS = 3  # From here on a regression on all other columns leaves each row its own. Simulation.
MOST_INVERTED = 2000  # Columns whose matrix may be inverted. Limits the cost.
PROBES = 256  # Columns by which the rows are judged. Limits the cost.
RIDGE = 0.01  # Keeps a near-exact relation from ruling every residual. Real tables.
NEIGHBORS = 12  # The most predictors of a probe in wide data. Limits the cost.

# Column types.

ROWS_PER_LEVEL = 4  # Values that repeat this often on average can be levels. Real tables.
MOST_LEVELS = 1000  # Of a nominal variable, each of which is a column. Limits the cost.
CODE_DEVIATIONS = 2.5  # A code lies beyond a column's other values by so many of their deviations,
CODE_RANGE = 0.6  # and by this share of their range. Real tables.
SHARING_A_CODE = 3  # Columns of one scale that must share a code of one digit. Real tables.
ROUNDED = 0.006  # The most of a column's variance that can be rounding. Real tables.
ODDS_OF_A_MATCH = 50  # Equal columns are copies if the odds are this much against a match by chance.

# Depth.

FEWEST_COUNTS = 8  # Among fewer columns a shared depth cannot be told from edges. Real tables.
FEWEST_PARTS = 5  # Fewer parts of a fixed total are a linear relation. Simulation.
FIXED_TOTAL = 0.005  # Rounding may move a total by this part of it: whole percentages of a few parts.
PROPORTIONAL = 0.5  # The median elasticity to depth that counts must have: nearer to 1 than to 0.
DISPERSION = 0.9  # The least variance over the mean, given depth. Poisson counts have 1. Real tables.
SCATTER = 0.004  # For each column, how far correlations given depth may scatter beyond chance. Real tables.
MOST_SCATTER = 0.15  # The most that this allows. Real tables.
NOISY_COUNT = 5  # A column with a lower mean is mostly noise, and has less say in the depth. Simulation.

# Margins.

SKEWNESS, KURTOSIS = 0.25, 0.5  # Less changes no correlation that matters. Simulation.
MOST_SKEWED = 0.88  # The share of the largest possible skewness that a few normal values seldom pass.
FAR_FROM_NORMAL = 1.6, 2.4  # For one column, in multiples of those or of chance. Clean data stay under it.
SUSPECT_SHARE = 0.03, 0.1  # The share of columns beyond chance from which all are scored. Simulation.
NULL_QUARTILE = 0.7, 0.35  # The lower quartile of z²: 0.1 if no pair has an edge, 0.45 if half have.
NULL_MEDIAN = 0.22, 0.3  # The median of z², which is 0.455 or more unless outliers rule the correlations.
RELIABLE = 0.98  # Scores that keep this much of a normal variable need no latent correlation.
SPARSER = 0.02, 0.06  # The share of the edges that cuts, or columns without scores, must save. Real tables.
VARIANCE_KEPT = 0.25  # A correction for noise leaves every direction this much of its variance. Simulation.

# Rows.

MOST_LAGS = 12  # A year of months.
ROWS_PER_LAG = 6  # In shorter series a lag cannot be told from the series' mean. Simulation.
COMMON = 0.25  # The filter takes the autocorrelation that all but this share of columns have. Real tables.
PERSISTENT = 0.2, 0.3  # Autoregressions whose coefficients sum to less cost few rows. Real tables.
UNIT_ROOT = 30, 20  # n (1 - φ), for which Dickey and Fuller's test with a trend has 29 at 1% and 21 at 5%.
EVIDENCE_KEPT = 0.65, 0.9  # What the filter must leave of the evidence for dependence. Simulation.
EVIDENCE_GAINED = 2.5, 4.0  # The same, if only the columns and not their residuals call for it. Simulation.
UNEVEN = 2.5, 1.5  # A filter that spreads the rows' variances this much more has met runs, and no series.
REPLICATE = 0.3  # Rows whose residuals share this much of their variance are replicates. Simulation.
UNEQUAL = 0.03  # Row variances that add less than this to that of a correlation are left. Simulation.

# The spectral step.

FACTOR_COLUMNS = 26, 50  # Among fewer columns a factor cannot be told from a dense graph. Simulation.
ITEM_SHARE = 0.7, 0.3  # The traits behind a questionnaire's items are what its network shows.
WIDE, MOST_TRIMMED = 100, 2.5  # Trimming ends at min(p / 100, 2.5) rows a column, where modules stand out.
INFLATED = 1.1, 1.2  # The variance of correlations, over chance, from which rows are examined. Simulation.
UNEXPLAINED = 1.25, 1.45  # The F statistic of the components: 1 in a sparse graph, 2 with weak factors.
LOST, LOST_GAP = 0.1, 3.0  # A lost direction has less variance than this, and the others so many times more.
SPREAD = 10  # It is spread over so many columns. A total and its parts are not.


def ramp(value: Any, ends: tuple[float, float]) -> NDArray[np.float64]:
    """0 up to the first of the `ends`, 1 from the second on, and a straight line between."""
    return np.asarray(np.clip((value - ends[0]) / (ends[1] - ends[0]), 0, 1))


def beyond_chance(estimate: float, chance: float) -> float:
    """The nonnegative garrote: 0 for an estimate within `chance` of 0, and nearly itself far beyond."""
    return estimate - chance**2 / estimate if abs(estimate) > chance else 0.0
