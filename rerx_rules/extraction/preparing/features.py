"""The numbers that networks and trees see of each attribute."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rerx_rules.extraction.arrays import Floats, Rows
from rerx_rules.extraction.preparing.dataset import Attribute

# Rarer categories share the baseline, so that a column of identifiers cannot become thousands of inputs.
_MOST_LEVELS = 50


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
