"""Attributes as a network's inputs, and the pruned network that says which of them matter."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from rerx_rules.extraction.arrays import Floats, Mask, Rows
from rerx_rules.extraction.networks.network import Examples, Network, Penalty, class_targets, train
from rerx_rules.extraction.networks.pruning import prune
from rerx_rules.extraction.preparing.dataset import Attribute, Dataset
from rerx_rules.extraction.progress import Progress

# Rarer categories share the baseline, so that a column of identifiers cannot become thousands of inputs.
_MOST_LEVELS = 50
# More rows than this hardly change which connections survive.
_MOST_TRAINING_ROWS = 20_000
_MOST_DEFAULT_UNITS = 5


@dataclass(frozen=True)
class Feature:
    """One input of a network: an attribute's value, whether it is missing, or whether it is one `level`.

    With a special `code`, the kind "missing" asks for that code instead.
    """

    attribute: Attribute
    kind: Literal["value", "missing", "level"]
    level: int = 0
    code: float | None = None

    @property
    def is_discrete(self) -> bool:
        return self.kind != "value" or self.attribute.two_valued

    def column(self, rows: Rows) -> Floats:
        values = self.attribute.values[rows]
        if self.kind == "value":
            return np.where(np.isnan(values), self.attribute.fill, values)
        holds = self.attribute.holds_gap(self.code)[rows] if self.kind == "missing" else values == self.level
        return np.asarray(holds, dtype=np.float64)


def features_of(attributes: Sequence[Attribute]) -> list[Feature]:
    features = []
    for attribute in attributes:
        if attribute.levels is None:
            features.append(Feature(attribute, "value"))
        else:
            features.extend(Feature(attribute, "level", level) for level in _common_levels(attribute))
        if attribute.optional:
            features.append(Feature(attribute, "missing"))
        features.extend(Feature(attribute, "missing", code=code) for code in attribute.special)
    return features


def _common_levels(attribute: Attribute) -> list[int]:
    counts = np.bincount(attribute.values[~np.isnan(attribute.values)].astype(np.intp))
    if len(counts) <= 2:
        return list(range(1, len(counts)))
    return sorted(int(level) for level in np.argsort(-counts, kind="stable")[:_MOST_LEVELS] if counts[level] > 1)


@dataclass(frozen=True)
class Encoding:
    """The features that vary over some rows, centred. Values are scaled to unit variance; indicators are not."""

    features: tuple[Feature, ...]
    centres: Floats
    scales: Floats

    @classmethod
    def fit(cls, features: Sequence[Feature], rows: Rows) -> "Encoding":
        kept, centres, scales = [], [], []
        for feature in features:
            column = feature.column(rows)
            if extent := np.ptp(column):
                kept.append(feature)
                centres.append(column.mean())
                scales.append(extent if feature.is_discrete else extent * (column / extent).std())
        return cls(tuple(kept), np.array(centres), np.array(scales))

    def inputs(self, rows: Rows) -> Floats:
        matrix = np.empty((len(rows), len(self.features)), order="F")
        for index, feature in enumerate(self.features):
            matrix[:, index] = (feature.column(rows) - self.centres[index]) / self.scales[index]
        return matrix


@dataclass(frozen=True)
class PrunedNetwork:
    """A network with only the features that survived pruning, whose outputs stand for `classes`."""

    network: Network
    encoding: Encoding
    classes: Rows

    def is_right(self, data: Dataset, rows: Rows) -> Mask:
        return np.asarray(self.classes[self.network.classify(self.encoding.inputs(rows))] == data.labels[rows])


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
        if len(rows) > _MOST_TRAINING_ROWS:
            rows = np.sort(self.rng.choice(rows, _MOST_TRAINING_ROWS, replace=False))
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
        columns = [feature.attribute for feature in encoding.features]
        net = prune(trained, examples, self.penalty, columns=columns, max_inputs=max_inputs, on_step=report)
        live = net.live_inputs
        return PrunedNetwork(
            Network(net.hidden[live], net.hidden_bias, net.output, net.output_bias),
            Encoding(tuple(encoding.features[index] for index in live), encoding.centres[live], encoding.scales[live]),
            classes,
        )
