import warnings

import numpy as np
import pandas as pd

from rerx_rules.extraction.preparing.intake import read_dataset
from rerx_rules.extraction.preparing.suspects import warn_of_suspects
from tests.support.applications import applications


def suspects(X, y):
    with warnings.catch_warnings(record=True, action="always") as caught:
        warn_of_suspects(read_dataset(X, y.to_numpy()))
    return {str(each.message).split("`")[1]: "leak" in str(each.message) for each in caught}


def test_identifiers_and_leaks_are_pointed_out():
    X, y = applications()
    rng, is_bad = np.random.default_rng(1), (y == "bad").to_numpy()
    identifiers = {
        "row": rng.permutation(len(X)) + 1000,
        "loan_id": rng.integers(10**9, size=len(X)),
        "key": [f"K{row}" for row in X.index],
    }
    leaks = {
        "status": np.where(is_bad, rng.choice(["late", "lost"], len(X)), rng.choice(["paid", "live"], len(X))),
        "days_late": np.where(is_bad, 90, 0) + rng.random(len(X)) * 80,
        "recovered": np.where(is_bad & (rng.random(len(X)) < 0.7), rng.random(len(X)), np.nan),
    }
    found = suspects(X.assign(**identifiers, **leaks, amount=rng.integers(10**6, size=len(X))), y)
    assert found == dict.fromkeys(identifiers, False) | dict.fromkeys(leaks, True)


def test_public_data_raises_no_alarm(shared):
    for path in sorted((shared / "data").glob("*.csv")):
        frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
        assert not suspects(frame.iloc[:, :-1], frame.iloc[:, -1]), path.name
