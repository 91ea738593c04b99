"""The Re-RX algorithm of Setiono, Baesens and Mues."""

from collections.abc import Sequence
from dataclasses import dataclass

from rerx_rules.extraction.arrays import Rows
from rerx_rules.extraction.methods.rerx.hyperplane import boundary
from rerx_rules.extraction.networks.training import NetworkTrainer
from rerx_rules.extraction.preparing.features import Feature, features_of
from rerx_rules.extraction.trees.growing import grow_stump, grow_tree
from rerx_rules.extraction.trees.tree import Branch, Leaf, Tree, cost, majority, prune_tree, within_size

# The errors that one more condition has to save.
_PRICE_OF_CONDITION = 1.5


@dataclass(frozen=True)
class Recursion:
    """Re-RX on `rows`. A rule is refined if its support exceeds `min_support` (δ1) and its error `max_error` (δ2)."""

    trainer: NetworkTrainer
    rows: Rows
    max_conditions: int
    min_support: float
    max_error: float
    split_continuous: bool
    hidden_units: int | None

    def tree(self) -> Tree:
        data = self.trainer.data
        tree = self._extract(self.rows, features_of(data.attributes), self.max_conditions)
        return within_size(prune_tree(tree, data, self.rows, _PRICE_OF_CONDITION), data, self.rows, self.max_conditions)

    def _extract(self, rows: Rows, features: Sequence[Feature], room: int) -> Tree:
        """`room` is the number of conditions that the rules above have left."""
        data = self.trainer.data
        pruned = self.trainer.fit(features, rows, self.hidden_units)
        surviving = pruned.encoding.features
        splittable = [feature for feature in surviving if feature.is_discrete or self.split_continuous]
        # The rows that the network gets right may all be of one class, which leaves the tree nothing to learn.
        for examples in (rows[pruned.classify(rows) == data.labels[rows]], rows):
            tree = grow_tree(data, examples, splittable)
            if isinstance(tree, Branch):
                return self._refine(tree, rows, surviving, room)
        options = [self._hyperplanes(rows, surviving, room, cuts=len(pruned.classes) - 1)]
        # A category that changes no majority by itself may still mark out where a hyperplane works.
        if isinstance(stump := grow_stump(data, rows, splittable), Branch):
            options.append(prune_tree(self._refine(stump, rows, surviving, room), data, rows, _PRICE_OF_CONDITION))
        return min(options, key=lambda option: cost(option, data, rows, _PRICE_OF_CONDITION))

    def _refine(self, tree: Tree, rows: Rows, features: Sequence[Feature], room: int) -> Tree:
        if isinstance(tree, Leaf):
            return self._extract(rows, features, room) if room > 0 and self._needs_refining(rows) else tree
        yes, no = tree.part(rows)
        return Branch(
            tree.question,
            self._refine(tree.yes, yes, features, room - 1),
            self._refine(tree.no, no, features, room - 1),
        )

    def _needs_refining(self, rows: Rows) -> bool:
        data = self.trainer.data
        counts = data.counts(rows)
        support = counts.sum() / data.weights[self.rows].sum()
        return bool(support > self.min_support and counts.sum() - counts.max() > self.max_error * counts.sum())

    def _hyperplanes(self, rows: Rows, features: Sequence[Feature], room: int, cuts: int) -> Tree:
        """One hyperplane parts two classes. More classes may take more `cuts`, one inside another."""
        data = self.trainer.data
        continuous = [feature for feature in features if not feature.is_discrete]
        if not continuous or cuts < 1 or room < 1:
            return majority(data, rows)
        pruned = self.trainer.fit(continuous, rows, units=1, max_inputs=room)
        question = boundary(pruned, data, rows)
        if question is None:
            return majority(data, rows)
        holds = question.holds(rows)
        room -= len(pruned.encoding.features)
        yes, no = (
            self._hyperplanes(side, continuous, room, cuts - 1 if self._needs_refining(side) else 0)
            for side in (rows[holds], rows[~holds])
        )
        return Branch(question, yes, no)
