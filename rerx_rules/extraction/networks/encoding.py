"""Features as a network's inputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rerx_rules.extraction.arrays import Floats, Rows
from rerx_rules.extraction.preparing.dataset import Attribute
from rerx_rules.extraction.preparing.features import Feature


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

    @property
    def attributes(self) -> list[Attribute]:
        """The one behind each input."""
        return [feature.attribute for feature in self.features]

    def inputs(self, rows: Rows) -> Floats:
        matrix = np.empty((len(rows), len(self.features)), order="F")
        for index, feature in enumerate(self.features):
            matrix[:, index] = (feature.column(rows) - self.centres[index]) / self.scales[index]
        return matrix
