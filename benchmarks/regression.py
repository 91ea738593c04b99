"""REFANN's error and size on the cpu data, beside ridge regression and gradient boosting on the same folds."""

import pandas as pd
from protocol import data_folder, print_table, read, reloaded
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import KFold

import rerx_rules as rx

SEEDS = range(5)
LEARNERS = {"refann": rx.RefannRegressor, "ridge": Ridge, "gradient boosting": HistGradientBoostingRegressor}
COLUMNS = {"RMSE": ".1f", "Rules": ".1f", "Conditions": ".1f", "Connections": ".1f", "Fidelity": ".3f"}


def figures(model, X: pd.DataFrame, y: pd.Series) -> dict[str, float]:
    if not hasattr(model, "policy_"):
        return {"RMSE": root_mean_squared_error(y, model.predict(X))}
    policy = reloaded(model.policy_)
    error = root_mean_squared_error(y, rx.decide(policy, X)["outcome"])
    sizes = rx.count_rules(policy), rx.count_conditions(policy), model.connections_
    return dict(zip(COLUMNS, [error, *sizes, model.fidelity_], strict=True))


def mean_over_folds(model, X: pd.DataFrame, y: pd.Series) -> pd.Series:
    return pd.DataFrame(
        figures(model.fit(X.iloc[train], y.iloc[train]), X.iloc[test], y.iloc[test])
        for train, test in KFold(5, shuffle=True, random_state=0).split(X)
    ).mean()


def main() -> None:
    X, y = read(data_folder(__doc__), "cpu")
    rows = []
    for name, learner in LEARNERS.items():
        medians = pd.DataFrame(mean_over_folds(learner(random_state=seed), X, y) for seed in SEEDS).median()
        rows.append([name, *(format(medians[key], form) if key in medians else "" for key, form in COLUMNS.items())])
    print_table(["Learner", *COLUMNS], rows)


if __name__ == "__main__":
    main()
