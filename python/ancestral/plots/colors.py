"""The fills of vertices, from a value for each."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex

from .scene import PLAIN_FILL

# Light enough to write on. The first six stay apart with any kind of color vision.
PALETTE = (
    *("#f2b84b", "#7cc4ee", "#5fc4a0", "#dd9fc3", "#f3ec7a", "#a9a3e6", "#ee9372", "#b5d96b", "#c9a98a"),
    *("#8fe0e0", "#f7c9d4", "#7f9fd6", "#c4b43c", "#c77fd9", "#ffd9a8", "#8aab7f", "#e0707f", "#c9dcf7"),
    *("#4fb0b8", "#d4f0c0"),
)
_MOST_LEVELS_OF_NUMBERS, _STEPS_IN_KEY = 7, 5


def module_fills(modules: pd.Series) -> tuple[list[str], dict[str, str]]:
    """Each vertex's fill, and the key. A module has its color in every part of the network that is drawn."""
    colors = dict(enumerate(PALETTE, 1))
    key = {f"module {number}": colors[number] for number in np.unique(modules) if number in colors}
    return [colors.get(number, PLAIN_FILL) for number in modules], key


def value_fills(values: pd.Series) -> tuple[list[str], dict[str, str]]:
    """Each vertex's fill, and the key: shades for a quantity, and else a color for each level."""
    if pd.api.types.is_numeric_dtype(values):
        numbers = values.astype(float).replace([-np.inf, np.inf], np.nan)
        if numbers.nunique() > _MOST_LEVELS_OF_NUMBERS or (numbers.nunique() > 1 and (numbers % 1).any()):
            return _shades(numbers, "" if values.name is None else f"{values.name} ")
    commonest = values.dropna().astype(str).value_counts().index[: len(PALETTE)]
    key = dict(zip(sorted(commonest), PALETTE, strict=False))
    fills = values.astype(str).map(key).where(values.notna()).fillna(PLAIN_FILL).tolist()
    return fills, key | ({"other": PLAIN_FILL} if PLAIN_FILL in fills and "other" not in key else {})


def _shades(numbers: pd.Series, name: str) -> tuple[list[str], dict[str, str]]:
    """Numbers of both signs are shaded from zero outwards, in the colors of the edges' signs."""
    low, high = numbers.min(), numbers.max()
    if low < 0 < high:
        high = max(-low, high)
        low, shades = -high, colormaps["RdBu_r"](np.linspace(0.15, 0.85, 64))
    else:
        shades = colormaps["YlGn"](np.linspace(0.03, 0.7, 64))
    colors = [to_hex(shade) for shade in shades]

    def fill(number: float) -> str:
        return PLAIN_FILL if np.isnan(number) else colors[round(63 * (number - low) / (high - low))]

    key = {f"{name}{step:.3g}": fill(step) for step in np.linspace(low, high, _STEPS_IN_KEY)}
    return list(map(fill, numbers)), key
