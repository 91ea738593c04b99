"""What the methods that put one pruned network into words have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rerx_rules.engine.decide import decide_table
from rerx_rules.extraction.methods.base import PolicyClassifier
from rerx_rules.extraction.networks.training import PrunedNetwork
from rerx_rules.extraction.plots.network_sketch import NetworkSketch
from rerx_rules.extraction.preparing.dataset import Dataset
from rerx_rules.extraction.progress import Progress
from rerx_rules.extraction.settings import require_hidden_units
from rerx_rules.language import nodes as n


@dataclass(kw_only=True, repr=False, eq=False)
class NetworkRuleClassifier(PolicyClassifier):
    """After `fit`, `connections_` counts what pruning left of the network, and `fidelity_` is the share of the
    training rows on which the policy gives the network's class. `network_.plot(path)` draws it."""

    has_plot = True

    hidden_units: int | None = None

    @abstractmethod
    def _explain(self, data: Dataset, rng: np.random.Generator, progress: Progress) -> tuple[n.Policy, PrunedNetwork]:
        """A draft within `max_conditions`, and the network that it describes."""

    def _check_settings(self) -> None:
        super()._check_settings()
        require_hidden_units(self.hidden_units)

    def _learn(self, data: Dataset, rng: np.random.Generator, progress: Progress) -> n.Policy:
        draft, self._pruned = self._explain(data, rng, progress)
        return draft

    def _finished(self, draft: n.Policy, data: Dataset, heading: Sequence[str]) -> n.Policy:
        policy, pruned = super()._finished(draft, data, heading), self._pruned
        del self._pruned
        by_network = pruned.classify(data.rows)
        by_rules = decide_table(policy, data.frame).outcomes().codes
        self.network_ = NetworkSketch.of_classifier(pruned, data)
        self.connections_ = pruned.network.connections
        self.fidelity_ = float(np.average(by_rules == by_network, weights=data.weights))
        return policy
