"""A network's hidden units as named sums, in the user's units and with short coefficients."""

from dataclasses import dataclass

import numpy as np

from rerx_rules.extraction.networks.training import PrunedNetwork
from rerx_rules.extraction.preparing.dataset import Attribute, Dataset
from rerx_rules.extraction.preparing.features import Feature
from rerx_rules.extraction.rounding import significant
from rerx_rules.extraction.writing.sums import define_sum
from rerx_rules.language import nodes as n


@dataclass(frozen=True)
class Unit:
    """`feature` orders the rows as the unit's activation does, and `definitions` say how a rule file computes it."""

    feature: Feature
    definitions: tuple[n.Definition, ...] = ()


def units_of(pruned: PrunedNetwork, data: Dataset, digits: int) -> list[Unit]:
    """One for each hidden unit left. A unit with a single input is that input."""
    units: list[Unit] = []
    for terms in map(pruned.terms, range(pruned.network.hidden.shape[1])):
        if len(terms) > 1:
            short = [(significant(value, digits), feature) for value, feature in terms]
            units.append(_sum(f"unit{len(units) + 1}", short, data))
        elif terms and (unit := Unit(terms[0][1])) not in units:
            units.append(unit)
    return units


def _sum(name: str, terms: list[tuple[float, Feature]], data: Dataset) -> Unit:
    definitions = define_sum(name, terms, data.frame.columns)
    # Added in the file's order, so that they round as the engine's do.
    numbers = sum(weight * feature.column(data.rows) for weight, feature in terms if feature.kind == "value")
    points = sum(weight * feature.column(data.rows) for weight, feature in terms if feature.kind != "value")
    return Unit(Feature(Attribute(definitions[-1].name, "number", np.asarray(numbers + points)), "value"), definitions)
