"""The user's sample weights, as rows to learn from and how much evidence each one is."""

from typing import Any

import numpy as np

from rerx_rules.extraction.arrays import Floats, Rows
from rerx_rules.language.errors import DataError

# In so small a table one row, or the order of the rows, can sway the rules.
FEW_ROWS = 200
_LARGEST_MEAN_COUNT = 10


def weighted_rows(sample_weight: Any, count: int) -> tuple[Rows, Floats]:
    """The positions of the rows that have any weight, and their weights.

    Small whole numbers count rows. Any others, such as balances, are scaled to a mean of 1, or chance would pass every
    test of significance. Only a few rows are really repeated, since a row's copy is no fair test of what it taught.
    """
    if sample_weight is None:
        return np.arange(count), np.ones(count)
    weights = _checked(sample_weight, count)
    rows = np.flatnonzero(weights)
    weights = weights[rows]
    if (weights % 1).any() or weights.mean() > _LARGEST_MEAN_COUNT:
        return rows, weights / weights.mean()
    if weights.sum() <= FEW_ROWS:
        return rows.repeat(weights.astype(np.intp)), np.ones(int(weights.sum()))
    return rows, weights


def _checked(sample_weight: Any, count: int) -> Floats:
    try:
        weights = np.asarray(sample_weight, dtype=np.float64)
    except (TypeError, ValueError):
        raise DataError("the weights must all be numbers") from None
    if weights.shape != (count,):
        raise DataError(f"the data has {count:,} rows, but the weights have the shape {weights.shape}")
    if (faults := ~np.isfinite(weights) | (weights < 0)).any():
        row = int(faults.argmax())
        found = "missing" if np.isnan(weights[row]) else f"{weights[row]:g}"
        raise DataError(f"the weight of row {row + 1} is {found}; each must be a finite number, zero or more")
    if not weights.any():
        raise DataError("every weight is zero, so there are no rows to learn from")
    return weights
