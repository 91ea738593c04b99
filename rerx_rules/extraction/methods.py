"""Extraction by the name of a method, as the command line does it."""

from typing import Any

import pandas as pd

from rerx_rules.extraction.auto import RuleClassifier
from rerx_rules.extraction.base import PolicyClassifier
from rerx_rules.extraction.ensemble import EnsembleReRXClassifier
from rerx_rules.extraction.intake import as_frame, known_columns
from rerx_rules.extraction.rerx import ReRXClassifier
from rerx_rules.extraction.scorecard import ScorecardClassifier
from rerx_rules.language.errors import DataError, RerxError, did_you_mean

METHODS: dict[str, type[PolicyClassifier]] = {
    estimator.method: estimator
    for estimator in (RuleClassifier, ReRXClassifier, EnsembleReRXClassifier, ScorecardClassifier)
}
_MOST_NUMERIC_CLASSES = 20


def extract(
    data: pd.DataFrame,
    target: str,
    *,
    method: str = "auto",
    task: str | None = None,
    weight: str | None = None,
    **settings: Any,
) -> PolicyClassifier:
    """Learn rules for the column `target` from the others, and return the fitted estimator.

    `weight` names a column of sample weights, and `settings` are the arguments of the method's estimator. A numeric
    target holds classes if it has at most 20 values, all whole, or if `task` is "classify".
    """
    if method not in METHODS:
        raise RerxError(f"there is no method `{method}`, only {', '.join(METHODS)}{did_you_mean(method, METHODS)}")
    estimator = METHODS[method]()
    for name in settings:
        if name not in (accepted := estimator.get_params()):
            hint = f"; `{able[0]}` has" if (able := methods_with(name)) else did_you_mean(name, accepted)
            raise RerxError(f"the method `{method}` has no setting `{name}`{hint}")
    frame = as_frame(data)
    name = _one_column(frame, target, "to use as the target")
    _require_classes(frame[name], task)
    estimator.set_params(**settings)
    columns = frame.drop(columns=name)
    if weight is None:
        return estimator.fit(columns, frame[name])
    weight = _one_column(columns, weight, "to use as the weights")
    return estimator.fit(columns.drop(columns=weight), frame[name], sample_weight=columns[weight])


def methods_with(setting: str) -> list[str]:
    return [method for method, estimator in METHODS.items() if setting in estimator().get_params()]


def _one_column(frame: pd.DataFrame, wanted: object, purpose: str) -> str:
    (name,) = known_columns([wanted], frame, purpose)
    if isinstance(frame[name], pd.DataFrame):
        raise DataError(f"two columns are named `{name}`; rename one")
    return name


def _require_classes(target: pd.Series, task: str | None) -> None:
    if task not in (None, "classify", "regress"):
        raise RerxError(f"the task is `classify` or `regress`, not `{task}`")
    if task == "regress":
        raise RerxError(f"none of the methods ({', '.join(METHODS)}) does regression; they learn classes")
    values = target.dropna().drop_duplicates()
    if task is not None or values.empty:
        return
    numbers = pd.to_numeric(values.astype(str), errors="coerce")
    if numbers.notna().all() and (len(values) > _MOST_NUMERIC_CLASSES or (numbers % 1).any()):
        resemblance = "a quantity"
    elif len(values) > max(_MOST_NUMERIC_CLASSES, len(target) / 2):
        resemblance = "an identifier"
    else:
        return
    raise DataError(
        f"the target `{target.name}` looks like {resemblance} ({len(values):,} different values), but the methods learn"
        " classes; if its values are classes, set the task to `classify`"
    )
