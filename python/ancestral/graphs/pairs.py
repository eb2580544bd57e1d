"""Unordered pairs of vertices as single numbers, for sorting, counting and looking up."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def pair_keys(a: NDArray[Any], b: NDArray[Any], vertices: int) -> NDArray[Any]:
    """The keys sort as a graph's edges do, and ``divmod(key, vertices)`` is the lower end and the higher."""
    return np.asarray(np.minimum(a, b) * vertices + np.maximum(a, b))
