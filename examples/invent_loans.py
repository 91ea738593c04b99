"""Writes the invented loans that the manual uses. No real person is behind any row."""

from pathlib import Path

import numpy as np
import pandas as pd

NEVER_LATE, NO_RECORD = -7, -9


def invent(count: int, first_id: int, seed: int, usual_term: float = 24) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    age = rng.gamma(3, 7, count).clip(0, 60).astype(int) + 19
    income = (rng.lognormal(7.4 + np.minimum(age, 45) / 80, 0.4)).round(-1)
    lateness = rng.choice([NEVER_LATE, NO_RECORD, 0], count, p=[0.55, 0.05, 0.4])
    loans = pd.DataFrame(
        {
            "id": [f"{number:05}" for number in range(first_id, first_id + count)],
            "age": age,
            "sex": rng.choice(["female", "male"], count),
            "income": income.astype(int),
            "debt": (income * rng.beta(2, 5, count)).round(-1).astype(int),
            "months": 6 * (rng.gamma(4, usual_term / 24, count).round().clip(1, 12).astype(int)),
            "checking": rng.choice(["none", "overdrawn", "low", "high"], count, p=[0.2, 0.15, 0.35, 0.3]),
            "months_since_late": np.where(lateness < 0, lateness, rng.integers(0, 48, count)),
        }
    )
    risk = (
        -2.9
        + 2.2 * (loans.debt > 0.5 * income)
        + 1.0 * (income < 2000)
        + 1.1 * (loans.months > 30)
        + loans.checking.map({"none": 0.6, "overdrawn": 1.8, "low": 0.4, "high": -0.6})
        + 1.7 * loans.months_since_late.between(0, 11)
    )
    return loans.assign(status=np.where(risk + rng.logistic(size=count) > 0, "bad", "good"))


if __name__ == "__main__":
    folder = Path(__file__).parent
    invent(1200, 1, seed=0).to_csv(folder / "loans.csv", index=False)
    invent(600, 1201, seed=1, usual_term=30).to_csv(folder / "later_loans.csv", index=False)
    invent(20, 1801, seed=2).drop(columns="status").to_csv(folder / "applications.csv", index=False)
