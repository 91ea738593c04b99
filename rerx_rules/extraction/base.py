"""What every rule classifier shares: reading the data, and predicting from the policy alone."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from rerx_rules.engine.decide import Decisions, decide_table
from rerx_rules.engine.probabilities import probabilities_of
from rerx_rules.extraction.dataset import Dataset
from rerx_rules.extraction.finishing import finish
from rerx_rules.extraction.intake import as_frame, read_dataset, read_labels
from rerx_rules.extraction.network import Floats
from rerx_rules.extraction.progress import Progress
from rerx_rules.language import nodes as n
from rerx_rules.language.errors import DataError, RerxError
from rerx_rules.language.labels import class_text

DEFAULT_MAX_CONDITIONS = 32

# These show in the file itself, or make no difference to it.
_UNLISTED_SETTINGS = {"adverse", "categorical", "ignore", "verbose"}


def require_whole(name: str, value: Any, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise RerxError(f"{name} must be a whole number of at least {least}, not {value!r}")


def require_share(name: str, value: Any, *, zero: bool = True) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1 or not (zero or value):
        raise RerxError(f"{name} must be {'from 0 to' if zero else 'above 0 and at most'} 1, not {value!r}")


class PolicyClassifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A subclass stores its arguments, and drafts rules in `_learn`."""

    method: str
    max_conditions: int
    adverse: object
    categorical: Sequence[str] | None
    ignore: Sequence[str] | None
    random_state: Any
    verbose: bool

    @abstractmethod
    def _learn(self, data: Dataset, rng: np.random.Generator, progress: Progress) -> n.Policy:
        """Rules and definitions within `max_conditions`, for `finish` to complete."""

    def _check_settings(self) -> None:
        require_whole("max_conditions", self.max_conditions, 0)

    def fit(self, X: Any, y: Any) -> Self:
        """Learn `policy_` from a DataFrame or an array, and one class label for each of its rows."""
        self._check_settings()
        labels, frame = read_labels(y), as_frame(X)
        data = read_dataset(frame, labels, adverse=self.adverse, categorical=self.categorical, ignore=self.ignore)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        # The matrices are too small to share out, and threads would make the sums depend on the machine.
        with threadpool_limits(limits=1, user_api="blas"):
            draft = self._learn(data, rng, Progress(self.verbose))
        self.policy_ = finish(draft, data, data.rows, self._heading(len(frame)))
        self.classes_ = np.unique(labels)
        self.n_features_in_ = frame.shape[1]
        self._columns = list(frame.columns)
        if hasattr(X, "columns"):
            self.feature_names_in_ = np.array(self._columns, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The policy's outcome for each row, as one of the labels given to `fit`."""
        decisions = self._decide(X)
        decisions.warn_of_invalid_rows()
        return np.asarray(self.classes_[decisions.outcomes().set_categories(self._class_texts()).codes])

    def predict_proba(self, X: Any) -> Floats:
        """The policy's probabilities, in the order of `classes_`."""
        decisions = self._decide(X)
        decisions.warn_of_invalid_rows()
        return np.array(probabilities_of(decisions)[self._class_texts()], dtype=np.float64)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _class_texts(self) -> list[str]:
        return [class_text(label) for label in self.classes_]

    def _decide(self, X: Any) -> Decisions:
        """Columns go by name where both `fit` and this call have names, and otherwise by position."""
        check_is_fitted(self, "policy_")
        frame = as_frame(X)
        if hasattr(X, "columns") and hasattr(self, "feature_names_in_"):
            return decide_table(self.policy_, frame)
        if frame.shape[1] != self.n_features_in_:
            expected = f"{type(self).__name__} is expecting {self.n_features_in_} features as input"
            raise DataError(f"X has {frame.shape[1]} features, but {expected}")
        return decide_table(self.policy_, frame.set_axis(self._columns, axis="columns"))

    def _heading(self, rows: int) -> list[str]:
        settings = [
            f"{name}={value if value is None or isinstance(value, Real) else type(value).__name__}"
            for name, value in self.get_params().items()
            if name not in _UNLISTED_SETTINGS
        ]
        return [f"Extracted from {rows} rows by the method {self.method}.", f"Settings: {', '.join(settings)}"]
