"""Each hidden unit's curve as at most three straight pieces, with knots and slopes fitted by least squares."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rerx_rules.extraction.arrays import Floats
from rerx_rules.extraction.networks.network import LEAST_NOISE
from rerx_rules.extraction.rounding import shortest_between

Knot = tuple[int, float]
"""A unit, and the value of its sum at which the slope changes."""

_KNOTS_PER_UNIT = 2
_PLACES = 40
_SWEEPS = 3
# An outer piece carries on beyond the data, so its slope must rest on some rows.
_FEWEST_ROWS = 5


@dataclass(frozen=True)
class Pieces:
    """`sums` is rows by units. The fit to `target` is continuous, and linear in the sums between the knots."""

    sums: Floats
    target: Floats
    knots: tuple[Knot, ...] = ()

    def fitted(self) -> tuple[Floats, float]:
        """Each unit's first slope, then the change of slope at each knot; and the mean squared error."""
        hinges = [np.maximum(self.sums[:, unit] - place, 0) for unit, place in self.knots]
        basis = np.column_stack([self.sums, *hinges])
        basis, target = basis - basis.mean(axis=0), self.target - self.target.mean()
        slopes = np.linalg.lstsq(basis.T @ basis, basis.T @ target, rcond=None)[0]
        return slopes, float(np.mean((basis @ slopes - target) ** 2))

    def error(self) -> float:
        return self.fitted()[1]

    def with_knots(self, knots: tuple[Knot, ...]) -> "Pieces":
        return Pieces(self.sums, self.target, tuple(sorted(knots)))

    def without(self, knot: Knot) -> "Pieces":
        return self.with_knots(tuple(each for each in self.knots if each != knot))


def ever_fewer_pieces(sums: Floats, target: Floats) -> Iterator[Pieces]:
    """The fit with every knot that explains more than chance would, then with one fewer, and so on to none."""
    places = [_places(column) for column in sums.T]
    pieces = Pieces(sums, target)
    for unit in [*range(len(places))] * _KNOTS_PER_UNIT:
        pieces = _with_best_knot(pieces, unit, places[unit])
    pieces, floor, is_needed = _settled(pieces, places), LEAST_NOISE * target.var(), False
    # The Bayesian criterion's price for a knot's place and slope, as a ratio of errors.
    price = math.exp(2 * math.log(len(target)) / len(target))
    while pieces.knots:
        fewer = _settled(min(map(pieces.without, pieces.knots), key=Pieces.error), places)
        if is_needed := is_needed or fewer.error() + floor > price * (pieces.error() + floor):
            yield pieces
        pieces = fewer
    yield pieces


def _places(sums: Floats) -> list[float]:
    """Short numbers spread by rank and by value, since a skewed sum may bend where rows are few."""
    inner = np.sort(sums)[_FEWEST_ROWS - 1 : 1 - _FEWEST_ROWS]
    if len(inner) < 2:
        return []
    marks = np.union1d(np.quantile(inner, np.linspace(0, 1, _PLACES)), np.linspace(inner[0], inner[-1], _PLACES))
    return [shortest_between(low, high) for low, high in pairwise(marks)]


def _with_best_knot(pieces: Pieces, unit: int, places: list[float]) -> Pieces:
    sums, taken = pieces.sums[:, unit], [place for owner, place in pieces.knots if owner == unit]
    options = [
        pieces.with_knots((*pieces.knots, (unit, place)))
        for place in places
        if all(np.count_nonzero((sums > place) != (sums > other)) >= _FEWEST_ROWS for other in taken)
    ]
    return min(options, key=Pieces.error, default=pieces)


def _settled(pieces: Pieces, places: list[list[float]]) -> Pieces:
    """Each knot in turn moves to its best place, given the others."""
    for _ in range(_SWEEPS):
        before = pieces.knots
        for knot in before:
            pieces = _with_best_knot(pieces.without(knot), knot[0], places[knot[0]])
        if pieces.knots == before:
            break
    return pieces
