"""The scorecard's time to fit, against optbinning's, and as the rows grow tenfold."""

import numpy as np
import pandas as pd
from optbinning import BinningProcess, Scorecard
from protocol import data_folder, least_seconds, print_table, read
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import rerx_rules as rx


def against_optbinning(name: str, X: pd.DataFrame, y: pd.Series) -> list[str]:
    text = [column for column in X if X[column].dtype.kind not in "if"]
    plain, is_last = X.astype(dict.fromkeys(text, object)), (y == y.max()).astype(int)

    def peer() -> None:
        Scorecard(BinningProcess(list(X), categorical_variables=text), LogisticRegression()).fit(plain, is_last)

    ours, theirs = least_seconds([lambda: rx.ScorecardClassifier().fit(X, y), peer], rounds=3)
    return [name, f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.2f}"]


def growth(X: pd.DataFrame, y: pd.Series):
    before = None
    for count in (1_000, 10_000, 100_000, 1_000_000):
        rows = np.random.default_rng(0).integers(len(X), size=count)
        sample, labels = X.iloc[rows], y.iloc[rows]
        (seconds,) = least_seconds([lambda a=sample, b=labels: rx.ScorecardClassifier().fit(a, b)], rounds=2)
        yield [f"{count:,}", f"{seconds:.2f}", f"{seconds / before:.1f}" if before else ""]
        before = seconds


if __name__ == "__main__":
    folder = data_folder(__doc__)
    threadpool_limits(1)
    names = ["german", "card", "breast_cancer", "hmeq", "taiwan", "adult"]
    print_table(["Data", "Ours, s", "optbinning, s", "Ratio"], (against_optbinning(n, *read(folder, n)) for n in names))
    print()
    print_table(["Rows drawn from taiwan", "Seconds", "Ratio to a tenth as many"], growth(*read(folder, "taiwan")))
