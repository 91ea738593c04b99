"""Errors of numeric predictions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class RegressionErrors:
    """The relative forms divide by the error of always predicting these rows' mean; None if that is zero."""

    rmse: float
    mae: float
    relative_rmse: float | None
    relative_mae: float | None


def regression_errors(actual: ArrayLike, predicted: ArrayLike) -> RegressionErrors:
    values = np.asarray(actual, float)
    misses = np.abs(values - np.asarray(predicted, float))
    rmse, mae = float(np.sqrt(np.mean(misses**2))), float(misses.mean())
    if values.min() == values.max():
        return RegressionErrors(rmse, mae, None, None)
    return RegressionErrors(rmse, mae, rmse / float(values.std()), mae / float(np.abs(values - values.mean()).mean()))
