"""Training and pruning a network on a dataset, to learn which of its features matter."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rerx_rules.extraction.arrays import Rows, sample_of
from rerx_rules.extraction.networks.encoding import Encoding
from rerx_rules.extraction.networks.network import Examples, Network, Penalty, class_targets, train
from rerx_rules.extraction.networks.pruning import prune
from rerx_rules.extraction.preparing.dataset import Dataset
from rerx_rules.extraction.preparing.features import Feature
from rerx_rules.extraction.progress import Progress

# More rows than this hardly change which connections survive.
MOST_TRAINING_ROWS = 20_000
_MOST_DEFAULT_UNITS = 5


@dataclass(frozen=True)
class PrunedNetwork:
    """A network with only the features that survived pruning, whose outputs stand for `classes`."""

    network: Network
    encoding: Encoding
    classes: Rows

    @classmethod
    def of(cls, network: Network, encoding: Encoding, classes: Rows) -> "PrunedNetwork":
        """Leaves out the features that have no connection left."""
        live = network.live_inputs
        features = tuple(encoding.features[index] for index in live)
        kept = Encoding(features, encoding.centres[live], encoding.scales[live])
        return cls(replace(network, hidden=network.hidden[live]), kept, classes)

    def classify(self, rows: Rows) -> Rows:
        return self.classes[self.network.classify(self.encoding.inputs(rows))]

    def terms(self, unit: int) -> list[tuple[float, Feature]]:
        """A hidden unit's sum in the user's units, up to a factor.

        The weightiest term comes first and is positive. The smallest coefficient is 1, so that most are whole.
        """
        weights = self.network.hidden[:, unit]
        order = np.argsort(-np.abs(weights), kind="stable")[: np.count_nonzero(weights)]
        if not len(order):
            return []
        coefficients = (weights / self.encoding.scales)[order]
        coefficients /= np.abs(coefficients).min() * np.sign(coefficients[0])
        return list(zip(coefficients.tolist(), (self.encoding.features[index] for index in order), strict=True))


@dataclass(frozen=True)
class NetworkTrainer:
    data: Dataset
    rng: np.random.Generator
    progress: Progress
    penalty: Penalty = field(default_factory=Penalty)

    def fit(
        self, features: Sequence[Feature], rows: Rows, units: int | None = None, max_inputs: int | None = None
    ) -> PrunedNetwork:
        """Train and prune. By default two classes get one hidden unit, and more classes one each, up to five."""
        rows = sample_of(rows, MOST_TRAINING_ROWS, self.rng)
        encoding = Encoding.fit(features, rows)
        classes, labels = np.unique(self.data.labels[rows], return_inverse=True)
        examples = Examples(encoding.inputs(rows), class_targets(labels, len(classes)), self.data.weights[rows])
        outputs = examples.targets.shape[1]
        full = Network.random(len(encoding.features), units or min(outputs, _MOST_DEFAULT_UNITS), outputs, self.rng)

        def report(network: Network) -> None:
            self.progress.tick(
                f"pruning on {len(rows):,} rows: {network.connections} of {full.connections} connections"
            )

        trained = train(full, examples, self.penalty)
        network = prune(
            trained, examples, self.penalty, columns=encoding.attributes, max_inputs=max_inputs, on_step=report
        )
        return PrunedNetwork.of(network, encoding, classes)
