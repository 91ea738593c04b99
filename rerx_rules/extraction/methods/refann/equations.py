"""A regression network as rules: a named sum for each hidden unit, and an equation for each region of the sums."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rerx_rules.extraction.arrays import Floats, Rows
from rerx_rules.extraction.methods.refann.pieces import Pieces
from rerx_rules.extraction.preparing.features import Feature
from rerx_rules.extraction.rounding import significant
from rerx_rules.extraction.writing.sums import define_sum
from rerx_rules.language import nodes as n
from rerx_rules.language.build import linear

_PIECE_NAMES = {2: ("low", "high"), 3: ("low", "middle", "high")}
MOST_DIGITS = 8
# The share by which each of the two roundings, of the sums and of the slopes, may raise the squared error.
ROUNDING_LOSS = 0.01


def short_constant(value: float, spread: float) -> float:
    """To a hundredth of `spread`, or finer."""
    return round(float(value), 2 - math.floor(math.log10(spread))) + 0.0 if spread else float(value)


def rounded(weights: Floats, digits: int) -> Floats:
    return np.array([significant(weight, digits) for weight in weights.flat]).reshape(weights.shape)


def sum_definitions(
    features: Sequence[Feature], weights: Floats, taken: Collection[str]
) -> tuple[list[str], tuple[n.Definition, ...]]:
    """The name of each unit's sum, and what defines them."""
    names: list[str] = []
    definitions: list[n.Definition] = []
    for unit, column in enumerate(weights.T, 1):
        terms = [(float(weight), feature) for weight, feature in zip(column, features, strict=True) if weight]
        definitions += define_sum("index" if weights.shape[1] == 1 else f"index{unit}", terms, taken)
        names.append(definitions[-1].name)
    return names, tuple(definitions)


@dataclass(frozen=True)
class Regions:
    """A region with no training rows gets no rule: a neighbour's equation serves it."""

    pieces: Pieces
    names: Sequence[str]

    def block(self) -> n.Block:
        return self._block(np.arange(len(self.pieces.target)), 0, ())

    def _block(self, rows: Rows, unit: int, path: tuple[str, ...]) -> n.Block:
        if unit == len(self.names):
            return n.Block((), n.Verdict(self._equation(rows)))
        *bounded, (last_name, _, last_rows) = self._occupied(rows, unit)
        rules = []
        for name, top, inside in bounded:
            inner = self._block(inside, unit + 1, (*path, name))
            result = inner.otherwise if inner.otherwise and not inner.rules else inner
            condition = n.Compare(n.Name(self.names[unit]), "<=", n.Number(top))
            rules.append(n.Rule("_".join([*path, name]), condition, result))
        rest = self._block(last_rows, unit + 1, (*path, last_name) if bounded else path)
        return n.Block((*rules, *rest.rules), rest.otherwise)

    def _occupied(self, rows: Rows, unit: int) -> Iterator[tuple[str, float, Rows]]:
        tops = [*(place for owner, place in self.pieces.knots if owner == unit), math.inf]
        piece = np.searchsorted(tops, self.pieces.sums[rows, unit])
        for index in np.unique(piece):
            word = _PIECE_NAMES.get(len(tops), ("any",))[index]
            yield f"{self.names[unit]}_{word}", tops[index], rows[piece == index]

    def _equation(self, rows: Rows) -> n.Expression:
        (fitted, error), sums, target = self.pieces.fitted(), self.pieces.sums[rows], self.pieces.target[rows]
        exact = fitted[: len(self.names)].copy()
        for change, (unit, place) in zip(fitted[len(exact) :], self.pieces.knots, strict=True):
            exact[unit] += change * (sums[0, unit] > place)
        allowed = ROUNDING_LOSS * error + 1e-12 * self.pieces.target.var()
        options = (rounded(exact, digits) for digits in range(2, MOST_DIGITS))
        slopes = next((each for each in options if np.var(sums @ (each - exact)) <= allowed), exact)
        intercept = short_constant(float(np.mean(target - sums @ slopes)), math.sqrt(allowed / ROUNDING_LOSS))
        return linear(zip(slopes, map(n.Name, self.names), strict=True), intercept)
