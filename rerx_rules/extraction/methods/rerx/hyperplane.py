"""The boundary of a one-unit network, as a short weighted sum in the user's units."""

from dataclasses import replace

import numpy as np

from rerx_rules.extraction.arrays import Rows
from rerx_rules.extraction.networks.training import PrunedNetwork
from rerx_rules.extraction.preparing.dataset import Dataset
from rerx_rules.extraction.rounding import shortest_between, significant
from rerx_rules.extraction.trees.growing import counts_below_cuts, information
from rerx_rules.extraction.trees.splits import Hyperplane, Threshold

# Rounding may move this share of the rows across the boundary, provided that it adds no errors.
_MOVABLE = 0.01
_MOST_DIGITS = 6


def boundary(pruned: PrunedNetwork, data: Dataset, rows: Rows) -> Hyperplane | Threshold | None:
    """The best cut of `rows` along the hidden unit's net input, if the network has any input left."""
    if not (terms := pruned.terms(0)):
        return None

    def rounded(digits: int) -> tuple[Hyperplane, float]:
        short = tuple((significant(value, digits), feature.attribute) for value, feature in terms)
        return _best_cut(Hyperplane(short), data, rows)

    exact, fewest_errors = rounded(_MOST_DIGITS)
    if len(terms) == 1:
        attribute = terms[0][1].attribute
        return Threshold(attribute, exact.cut, above=True, if_missing=attribute.fill > exact.cut)
    for plane, errors in map(rounded, range(1, _MOST_DIGITS)):
        if errors <= fewest_errors and np.mean(plane.holds(rows) != exact.holds(rows)) <= _MOVABLE:
            return plane
    return exact


def _best_cut(plane: Hyperplane, data: Dataset, rows: Rows) -> tuple[Hyperplane, float]:
    """The cut with the fewest errors, and among those the purest sides."""
    distinct, below = counts_below_cuts(data, rows, plane.sums(rows))
    if not len(below):
        return plane, np.inf
    total = data.counts(rows)
    above = total - below
    errors = total.sum() - below.max(axis=1) - above.max(axis=1)
    best = np.lexsort([information(below) + information(above), errors])[0]
    return replace(plane, cut=shortest_between(distinct[best], distinct[best + 1])), errors[best]
