"""Rules from generated instances that another model labels, after REFNE (Zhou, Jiang and Chen, 2003)."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

from rerx_rules.engine.decide import decide_table
from rerx_rules.extraction.arrays import Rows
from rerx_rules.extraction.methods.base import PolicyClassifier
from rerx_rules.extraction.methods.refne.instances import generate_instances, shaped_like
from rerx_rules.extraction.methods.refne.trimming import without_slivers, witnessed
from rerx_rules.extraction.methods.refne.voting import VotingNetworks, train_voters
from rerx_rules.extraction.methods.scorecard import ScorecardClassifier
from rerx_rules.extraction.networks.training import NetworkTrainer
from rerx_rules.extraction.plots.network_sketch import NetworkSketch
from rerx_rules.extraction.preparing.dataset import Dataset
from rerx_rules.extraction.preparing.features import Feature, features_of
from rerx_rules.extraction.preparing.intake import as_frame, read_labels
from rerx_rules.extraction.progress import Progress
from rerx_rules.extraction.settings import require_hidden_units, require_whole
from rerx_rules.extraction.trees.growing import grow_tree
from rerx_rules.extraction.trees.tree import classify, prune_tree, within_size
from rerx_rules.extraction.writing.finishing import with_declarations
from rerx_rules.extraction.writing.phrasing import as_draft
from rerx_rules.language import nodes as n
from rerx_rules.language.errors import RerxError
from rerx_rules.language.labels import class_text

# A condition must win this share of the instances over to the oracle's class.
_PRICE = 0.001
_CLEAR_GAIN = 0.02


@dataclass(kw_only=True, repr=False, eq=False)
class RefneClassifier(PolicyClassifier):
    """Rules that imitate a vote of `n_networks` pruned networks, or the fitted classifier `oracle`.

    After `fit`, `oracle_` is the model imitated, `fidelity_` is the share of the training rows on which the policy
    agrees with it, and `connections_` counts what pruning left of all the networks (`None` with an `oracle`).
    """

    method = "refne"
    honours = frozenset({"sample_weight"})
    has_plot = True

    oracle: Any = None
    n_networks: int = 5
    hidden_units: int | None = None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The oracle is never refitted, so its parameters are not this estimator's."""
        return dict(super().get_params(deep=False))

    def __sklearn_clone__(self) -> Self:
        """A clone shares the oracle, which would otherwise lose what it has learnt."""
        bare = copy.copy(self).set_params(oracle=None)
        twin: Self = super(RefneClassifier, bare).__sklearn_clone__().set_params(oracle=self.oracle)
        return twin

    def _check_settings(self) -> None:
        super()._check_settings()
        require_whole("n_networks", self.n_networks, 1)
        require_hidden_units(self.hidden_units)
        if self.oracle is not None and not hasattr(self.oracle, "predict"):
            raise RerxError(f"the oracle must be a fitted classifier with a `predict` method, not {self.oracle!r}")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """The rules follow the oracle; `y` trains the networks, names the classes and gives the `seen` counts."""
        self._given = X, y
        try:
            super().fit(X, y, sample_weight)
        finally:
            del self._given
        weights = None if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
        by_rules = np.asarray(self._decide(X).outcomes(), dtype=object)
        self.fidelity_ = float(np.average(by_rules == self._ask(X), weights=weights))
        return self

    def _learn(self, data: Dataset, rng: np.random.Generator, progress: Progress) -> n.Policy:
        features = self._appoint_oracle(data, rng, progress)
        instances = generate_instances(data, rng)
        progress.say(f"labelling {len(instances.frame):,} instances")
        answers = self._ask(shaped_like(self._given[0], instances.frame, rng))
        instances = replace(instances, labels=_positions(answers, data.classes))
        renewed = dict(zip(data.attributes, instances.attributes, strict=True))
        rows, features = instances.rows, [replace(each, attribute=renewed[each.attribute]) for each in features]
        tree = witnessed(grow_tree(instances, rows, features), data.rows)
        tree = within_size(tree, instances, rows, self.max_conditions)
        tree = prune_tree(tree, instances, rows, _PRICE * instances.weights.sum())
        tree = without_slivers(tree, data, data.rows)
        agreement = instances.accuracy(classify(tree, instances))
        return self._better_score(instances, agreement, rng) or as_draft(tree, data.classes)

    def _better_score(self, instances: Dataset, to_beat: float, rng: np.random.Generator) -> n.Policy | None:
        """An oracle that adds up many small effects takes a vast tree, but only a short score."""
        if len(instances.classes) != 2 or not instances.counts(instances.rows).all() or to_beat > 1 - _CLEAR_GAIN:
            return None
        # Its odds would be those of the oracle's answers, not of the classes.
        draft = replace(ScorecardClassifier().drafts(instances, rng, [self.max_conditions])[0], odds=None)
        decided = decide_table(with_declarations(draft, instances.attributes), instances.frame).outcomes().codes
        return draft if draft.rules and instances.accuracy(decided) > to_beat + _CLEAR_GAIN else None

    def _appoint_oracle(self, data: Dataset, rng: np.random.Generator, progress: Progress) -> list[Feature]:
        """Returns the features on which its answers can depend."""
        features = features_of(data.attributes)
        self.connections_: int | None = None
        if hasattr(self, "network_"):
            delattr(self, "network_")
        self.oracle_ = self.oracle
        if self.oracle is not None:
            return features
        X, y = self._given
        voters = train_voters(NetworkTrainer(data, rng, progress), self.n_networks, self.hidden_units)
        labels = np.unique(read_labels(np.ravel(y) if np.ndim(np.asarray(y)) > 1 else y))
        texts = [class_text(label) for label in labels]
        self.oracle_ = VotingNetworks(voters, labels[[texts.index(each) for each in data.classes]], list(as_frame(X)))
        self.connections_ = sum(voter.network.connections for voter in voters)
        self.network_ = NetworkSketch.of_classifier(voters[0], data)
        live = {feature for voter in voters for feature in voter.encoding.features}
        return [feature for feature in features if feature in live]

    def _ask(self, table: Any) -> np.ndarray:
        """The oracle's class for each row, as text."""
        try:
            answers = np.ravel(self.oracle_.predict(table))
        except NotFittedError as error:
            raise RerxError("the oracle is not fitted; fit it first, or leave it out to use networks") from error
        distinct, positions = np.unique(answers, return_inverse=True)
        return np.array([class_text(answer) for answer in distinct], dtype=object)[positions]


def _positions(answers: np.ndarray, classes: Sequence[str]) -> Rows:
    positions = pd.Index(classes).get_indexer(pd.Index(answers))
    if (positions < 0).any():
        known = ", ".join(f'"{each}"' for each in classes)
        raise RerxError(f'the oracle predicts "{answers[positions.argmin()]}", but the target\'s classes are {known}')
    return np.asarray(positions, dtype=np.intp)
