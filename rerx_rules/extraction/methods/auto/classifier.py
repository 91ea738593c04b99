"""The default method: tries the others on the training data and keeps the one that serves best."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import entropy
from threadpoolctl import threadpool_limits

from rerx_rules.extraction.methods.auto.selection import Selection, choose
from rerx_rules.extraction.methods.auto.trials import HeldOut, cross_validation_splits, thinned
from rerx_rules.extraction.methods.base import PolicyClassifier
from rerx_rules.extraction.methods.rerx.classifier import ReRXClassifier
from rerx_rules.extraction.methods.scorecard import ScorecardClassifier
from rerx_rules.extraction.preparing.dataset import Dataset
from rerx_rules.extraction.progress import Progress
from rerx_rules.extraction.settings import require_whole
from rerx_rules.extraction.writing.finishing import finish
from rerx_rules.language import nodes as n
from rerx_rules.language.errors import DataError

_HALVINGS = 3
_WIDE_NETWORK = 6
_FOLDS = 5
_MANY_ROWS, _FOLDS_FOR_MANY_ROWS = 10_000, 3


@dataclass(kw_only=True, repr=False, eq=False)
class RuleClassifier(ScorecardClassifier):
    """Chooses a method and a size by cross-validation. After `fit`, `policy_` is the whole model.

    `selection_` has the figures behind the choice, beside those of gradient boosting.

    Parameters
    ----------
    folds : for the cross-validation; by default five, or three for more than 10,000 rows.

    The others are those of `ScorecardClassifier`.
    """

    method = "auto"
    has_plot = True

    folds: int | None = None

    def __sklearn_tags__(self) -> Any:
        return PolicyClassifier.__sklearn_tags__(self)

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.folds is not None:
            require_whole("folds", self.folds, 2)

    def _learn(self, data: Dataset, rng: np.random.Generator, progress: Progress) -> n.Policy:
        lists, (side_rng,) = self._rule_lists(data), rng.spawn(1)
        self.selection_ = self._select(thinned(data, side_rng), lists, side_rng, progress)
        chosen = self.selection_.chosen
        if chosen.method in lists:
            return lists[chosen.method]._learn(data, rng, Progress())
        return self.drafts(data, rng, [chosen.limit or 0])[0]

    def _heading(self, rows: int, *, is_weighted: bool = False) -> list[str]:
        return [*super()._heading(rows, is_weighted=is_weighted), f"It chose: {self.selection_.chosen.method}."]

    def _rule_lists(self, data: Dataset) -> dict[str, PolicyClassifier]:
        if any(attribute.direction for attribute in data.attributes):
            if len(data.classes) > 2:
                raise DataError("only a scorecard can keep to directions, and it needs a target of two classes")
            return {}
        settings: dict[str, Any] = {"max_conditions": self.max_conditions, "split_continuous": True}
        lists: dict[str, PolicyClassifier] = {"rerx": ReRXClassifier(**settings)}
        # A wide network is slow to prune. With two classes, the scorecard already finds the ranges that it would.
        if len(data.classes) > 2:
            lists[f"rerx, {_WIDE_NETWORK} hidden units"] = ReRXClassifier(hidden_units=_WIDE_NETWORK, **settings)
        return lists

    def _select(
        self, data: Dataset, lists: dict[str, PolicyClassifier], rng: np.random.Generator, progress: Progress
    ) -> Selection:
        limit = self.max_conditions
        sizes = [limit >> k for k in range(_HALVINGS + 1) if not k or limit >> k > 1] if len(data.classes) == 2 else []
        methods = [*(HeldOut("scorecard", size) for size in sizes), *(HeldOut(name, limit) for name in lists)]
        reference = HeldOut("gradient boosting", None)
        folds = self.folds or (_FOLDS_FOR_MANY_ROWS if len(data.labels) > _MANY_ROWS else _FOLDS)
        splits = list(cross_validation_splits(data, folds, rng))
        for number, (train, test) in enumerate(splits, 1):
            progress.say(f"Comparing methods: fold {number} of {len(splits)}")
            drafts = self.drafts(train, rng, sizes) if sizes else []
            drafts += [estimator._learn(train, rng, Progress()) for estimator in lists.values()]
            for method, draft in zip(methods, drafts, strict=True):
                method.add_policy(finish(draft, train, train.rows, []), test)
            with threadpool_limits(limits=1, user_api="openmp"):
                reference.add_boosting(train, test, int(rng.integers(2**31)))
        labels, weights = (
            np.concatenate([getattr(test, name) for _, test in splits]) for name in ("labels", "weights")
        )
        trials = tuple(method.trial(labels, weights, data.costs) for method in methods)
        chosen = choose(trials, weights, float(entropy(data.counts(data.rows))))
        return Selection(trials, chosen, reference.trial(labels, weights, data.costs), len(splits), len(data.labels))
