"""Re-RX as a scikit-learn classifier."""

from dataclasses import dataclass

import numpy as np

from rerx_rules.extraction.arrays import Rows
from rerx_rules.extraction.methods.base import OPTIONS, PolicyClassifier
from rerx_rules.extraction.methods.rerx.recursion import Recursion
from rerx_rules.extraction.networks.training import NetworkTrainer
from rerx_rules.extraction.preparing.dataset import Dataset
from rerx_rules.extraction.progress import Progress
from rerx_rules.extraction.settings import require_hidden_units, require_share
from rerx_rules.extraction.trees.tree import Tree, classify
from rerx_rules.extraction.writing.phrasing import as_draft
from rerx_rules.language import nodes as n

# The search for an approval rate: a bisection on the logarithm of the adverse class's weight.
_STEEPEST_TILT = 5.0
_MOST_TILTS = 6
_NEAR_ENOUGH = 0.01


@dataclass(kw_only=True, repr=False, eq=False)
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
    costs : what a wrong decision costs on a row of each class, as in `{"bad": 5}`; 1 for any other.
    approval_rate : the share of the training rows to approve, as nearly as the rules allow.
    never_hurts, never_helps : names of columns with a direction. Re-RX refuses them; `ScorecardClassifier` does not.
    special : for each column, the codes that are not quantities, as in `{"months": [-7, -9]}`.
    categorical : names of numeric columns that hold codes.
    ignore : names of columns to leave out.
    random_state : the same data and seed give the same policy.
    verbose : report progress on standard error.
    """

    method = "rerx"
    honours = OPTIONS - {"directions"}

    split_continuous: bool = False
    min_support: float = 0.05
    max_error: float = 0.05
    hidden_units: int | None = None

    def _check_settings(self) -> None:
        super()._check_settings()
        require_share("min_support", self.min_support)
        require_share("max_error", self.max_error)
        require_hidden_units(self.hidden_units)

    def _learn(self, data: Dataset, rng: np.random.Generator, progress: Progress) -> n.Policy:
        progress.say(f"Learning from {len(data.labels):,} rows")
        return as_draft(self._tree(self._trainer(data, rng, progress), data.rows), data.classes)

    def _trainer(self, data: Dataset, rng: np.random.Generator, progress: Progress) -> NetworkTrainer:
        """A tree only splits near its own boundary, so the classes are weighted to put that where it is wanted."""
        if self.approval_rate is None:
            return NetworkTrainer(data.weighted_by(data.costs), rng, progress)
        seed, is_adverse = rng.integers(2**31), np.array(data.classes) == data.adverse

        def tilted(tilt: float) -> NetworkTrainer:
            return NetworkTrainer(data.weighted_by(np.exp(tilt * is_adverse)), np.random.default_rng(seed), progress)

        misses, low, high = {}, -_STEEPEST_TILT, _STEEPEST_TILT
        for _ in range(_MOST_TILTS):
            tilt = (low + high) / 2
            declined = is_adverse[classify(self._tree(tilted(tilt), data.rows), data)]
            surplus = np.average(~declined, weights=data.weights) - self.approval_rate
            misses[tilt] = abs(surplus)
            if misses[tilt] <= _NEAR_ENOUGH:
                break
            low, high = (tilt, high) if surplus > 0 else (low, tilt)
        return tilted(min(misses, key=misses.__getitem__))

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
