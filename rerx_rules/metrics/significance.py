"""Judging many tests at once."""

from collections.abc import Sequence

import numpy as np

LEVEL = 0.05


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that, if nothing is amiss, the chance that any falls to a level is at most that level."""
    values = np.array(p_values, float)
    order = values.argsort()
    values[order] = np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1)).clip(max=1)
    return list(map(float, values))
