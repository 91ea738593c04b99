"""Short numbers for people to read."""

import math

import numpy as np

from rerx_rules.extraction.arrays import Floats


def significant(value: float, digits: int) -> float:
    return float(f"{value:.{digits - 1}e}")


def shortest_between(low: float, high: float) -> float:
    """The number with the fewest digits in [low, high), nearest the middle: `x <= it` parts `low` from `high`."""
    if low <= 0 < high:
        return 0.0
    middle = low / 2 + high / 2
    for digits in range(1, 18):
        for candidate in (significant(middle, digits), significant(low, digits)):
            if low <= candidate < high:
                return candidate
    return float(low)


def typical(values: Floats) -> float:
    """The median of the values that are present, to three digits."""
    present = values[~np.isnan(values)]
    median = float(np.quantile(present, 0.5, method="lower")) if len(present) else math.nan
    return significant(median, 3)
