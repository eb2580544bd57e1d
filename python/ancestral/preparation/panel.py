from __future__ import annotations

import numpy as np


def without_bias_of_means(matrix, sheet, columns):
    return matrix, np.ones(len(columns))
