"""Loan applications with a known risk."""

import numpy as np
import pandas as pd


def applications(rows=900, offset=-1.0, seed=0):
    """Recent arrears are risky. The code -7, never late, is the safest of all, and -9, no record, is not."""
    rng = np.random.default_rng(seed)
    months = rng.choice([-7, -9, np.nan, *range(24)], rows, p=[0.3, 0.12, 0.1, *[0.02] * 24])
    X = pd.DataFrame({"income": rng.normal(30, 10, rows).round(1), "months": months, "owner": rng.random(rows) < 0.5})
    arrears = np.select([months == -7, months == -9, months < 8], [-2, 2, 2], -0.5)
    risk = offset + arrears - (X["income"] - 30) / 12 - X["owner"] + rng.logistic(size=rows)
    return X, pd.Series(np.where(risk > 0, "bad", "good"))
