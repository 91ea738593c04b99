"""Re-RX as a scikit-learn classifier."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rerx_rules.extraction.base import DEFAULT_MAX_CONDITIONS, PolicyClassifier, require_share, require_whole
from rerx_rules.extraction.dataset import Dataset, Rows
from rerx_rules.extraction.encoding import NetworkTrainer
from rerx_rules.extraction.phrasing import as_draft
from rerx_rules.extraction.progress import Progress
from rerx_rules.extraction.recursion import Recursion
from rerx_rules.extraction.tree import Tree
from rerx_rules.language import nodes as n


class ReRXClassifier(PolicyClassifier):
    """Recursive rule extraction from pruned neural networks. After `fit`, `policy_` is the whole model.

    Parameters
    ----------
    max_conditions : the policy never has more conditions than this.
    split_continuous : let the tree put thresholds on continuous columns, which otherwise appear only in hyperplanes.
    min_support, max_error : a rule is refined if it covers more than `min_support` of the rows (δ1) and is wrong on
        more than `max_error` of those (δ2).
    hidden_units : by default one for two classes, and otherwise one for each class, up to five.
    adverse : the class for which a person is owed reasons. Invalid rows take it too.
    categorical : names of numeric columns that hold codes.
    ignore : names of columns to leave out.
    random_state : the same data and seed give the same policy.
    verbose : report progress on standard error.
    """

    method = "rerx"

    def __init__(
        self,
        *,
        max_conditions: int = DEFAULT_MAX_CONDITIONS,
        split_continuous: bool = False,
        min_support: float = 0.05,
        max_error: float = 0.05,
        hidden_units: int | None = None,
        adverse: object = None,
        categorical: Sequence[str] | None = None,
        ignore: Sequence[str] | None = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.max_conditions = max_conditions
        self.split_continuous = split_continuous
        self.min_support = min_support
        self.max_error = max_error
        self.hidden_units = hidden_units
        self.adverse = adverse
        self.categorical = categorical
        self.ignore = ignore
        self.random_state = random_state
        self.verbose = verbose

    def _check_settings(self) -> None:
        super()._check_settings()
        require_share("min_support", self.min_support)
        require_share("max_error", self.max_error)
        if self.hidden_units is not None:
            require_whole("hidden_units", self.hidden_units, 1)

    def _learn(self, data: Dataset, rng: np.random.Generator, progress: Progress) -> n.Policy:
        progress.say(f"Learning from {len(data.labels):,} rows")
        return as_draft(self._tree(NetworkTrainer(data, rng, progress), data.rows), data.classes)

    def _tree(self, trainer: NetworkTrainer, rows: Rows) -> Tree:
        return Recursion(
            trainer,
            rows,
            self.max_conditions,
            self.min_support,
            self.max_error,
            self.split_continuous,
            self.hidden_units,
        ).tree()
