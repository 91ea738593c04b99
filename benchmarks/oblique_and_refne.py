"""Accuracy and size of oblique rules, and how well REFNE's rules follow their ensemble on unseen rows."""

import warnings

import pandas as pd
from protocol import cross_validate, data_folder, folds, print_table, read, reloaded, score

from rerx_rules import InvalidRowsWarning, ObliqueClassifier, RefneClassifier

SEEDS = range(5)


def oblique(X: pd.DataFrame, y: pd.Series, seed: int) -> pd.DataFrame:
    return cross_validate(ObliqueClassifier(random_state=seed), X, y)


def refne(X: pd.DataFrame, y: pd.Series, seed: int) -> pd.DataFrame:
    figures = []
    for X_train, y_train, X_test, y_test in folds(X, y):
        model = RefneClassifier(random_state=seed).fit(X_train, y_train)
        with warnings.catch_warnings(action="ignore", category=InvalidRowsWarning):
            agreement = (model.predict(X_test) == model.oracle_.predict(X_test)).mean()
        figures.append(score(reloaded(model.policy_), X_test, y_test) | {"agreement": agreement})
    return pd.DataFrame(figures)


def summary(runs: list[pd.DataFrame]) -> list[str]:
    """The median over the seeds of the mean over the folds."""
    median = pd.DataFrame(run.mean() for run in runs).median()
    agreement = f"{median['agreement']:.3f}" if "agreement" in median else ""
    return [f"{median['accuracy']:.3f}", f"{median['rules']:.1f}", f"{median['conditions']:.1f}", agreement]


if __name__ == "__main__":
    folder = data_folder(__doc__)
    print_table(
        ["Data", "Method", "Accuracy", "Rules", "Conditions", "Agreement with the ensemble"],
        (
            [name, method.__name__, *summary([method(*read(folder, name), seed) for seed in SEEDS])]
            for name, method in [("iris", oblique), ("breast_cancer", oblique), ("german", refne)]
        ),
    )
