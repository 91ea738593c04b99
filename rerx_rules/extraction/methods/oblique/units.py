"""A network's hidden units as named sums, in the user's units and with short coefficients."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from rerx_rules.extraction.networks.encoding import Feature, PrunedNetwork
from rerx_rules.extraction.preparing.dataset import Attribute, Dataset
from rerx_rules.extraction.rounding import significant
from rerx_rules.language import nodes as n
from rerx_rules.language.build import linear, one_of


@dataclass(frozen=True)
class Unit:
    """`feature` orders the rows as the unit's activation does, and `definitions` say how a rule file computes it."""

    feature: Feature
    definitions: tuple[n.Definition, ...] = ()


def units_of(pruned: PrunedNetwork, data: Dataset, digits: int) -> list[Unit]:
    """One for each hidden unit left. A unit with a single input is that input."""
    units: list[Unit] = []
    for weights in pruned.network.hidden.T:
        order = np.argsort(-np.abs(weights), kind="stable")[: np.count_nonzero(weights)]
        features = [pruned.encoding.features[index] for index in order]
        if len(features) > 1:
            # The weightiest term is positive, and the smallest coefficient is 1 so that most are whole.
            exact = (weights / pruned.encoding.scales)[order]
            exact /= np.abs(exact).min() * np.sign(exact[0])
            terms = [(significant(value, digits), feature) for value, feature in zip(exact, features, strict=True)]
            units.append(_sum(f"unit{len(units) + 1}", terms, data))
        elif features and Unit(features[0]) not in units:
            units.append(Unit(features[0]))
    return units


def _sum(name: str, terms: list[tuple[float, Feature]], data: Dataset) -> Unit:
    """Numbers are multiplied; categories and gaps earn points in a score. Both are added in the file's order."""
    numbers = [(weight, feature) for weight, feature in terms if feature.kind == "value"]
    flags = [(weight, feature) for weight, feature in terms if feature.kind != "value"]
    values = sum(weight * feature.column(data.rows) for weight, feature in numbers) + sum(
        weight * feature.column(data.rows) for weight, feature in flags
    )
    name = _unused(name, data.frame.columns)
    score = _unused(f"{name}_points", data.frame.columns) if numbers else name
    addends = [(weight, _number(feature.attribute)) for weight, feature in numbers]
    definitions: list[n.Definition] = []
    if flags:
        definitions.append(n.Score(score, 0.0, tuple(_line(weight, flag) for weight, flag in flags)))
        addends.append((1.0, n.Name(score)))
    if numbers:
        definitions.append(n.Let(name, linear(addends)))
    return Unit(Feature(Attribute(name, "number", np.asarray(values)), "value"), tuple(definitions))


def _number(attribute: Attribute) -> n.Expression:
    name = n.Name(attribute.name)
    return n.Fill(name, attribute.fill) if attribute.optional else name


def _line(weight: float, flag: Feature) -> n.ScoreLine:
    return n.ScoreLine("add" if weight > 0 else "subtract", abs(weight), _test(flag))


def _test(flag: Feature) -> n.Expression:
    name = n.Name(flag.attribute.name)
    if flag.kind == "missing":
        return n.IsMissing(name)
    # Only the second of two levels is an input, and for a boolean that is `true`.
    return name if flag.attribute.type == "boolean" else one_of(name, flag.attribute.named(frozenset([flag.level])))


def _unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name
