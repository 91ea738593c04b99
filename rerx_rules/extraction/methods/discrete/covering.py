"""Choosing, from the rules that a network suggests, a short first-match list that decides as it does."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from rerx_rules.extraction.arrays import Floats, Mask, Rows
from rerx_rules.extraction.networks.indicators import Test
from rerx_rules.extraction.writing.phrasing import condition_of, unique_name
from rerx_rules.language import nodes as n
from rerx_rules.language.build import all_of
from rerx_rules.language.size import conditions_in

# In rows: a condition has to bring the list at least this much nearer to the network.
_CONDITION_PRICE = 0.5
# A row that a rule gets wrong is lost for good, so lists are also tried that count it this many times over.
_CAUTIONS = (1, 3, 100)


@dataclass(frozen=True, eq=False)
class Premise:
    """A condition, the rows of which it `holds`, and the test that names it unless it is a count."""

    condition: n.Expression
    holds: Mask
    lead: Test

    @classmethod
    def of(cls, test: Test, rows: Rows) -> "Premise":
        return cls(condition_of(test), test.holds(rows), test)

    @classmethod
    def joining(cls, parts: Sequence["Premise"]) -> "Premise":
        holds = np.logical_and.reduce([part.holds for part in parts])
        return cls(all_of(part.condition for part in parts), holds, parts[0].lead)

    @cached_property
    def size(self) -> int:
        return conditions_in(self.condition, defaultdict(lambda: "boolean"))


@dataclass(frozen=True)
class RuleList:
    rules: tuple[tuple[Premise, int], ...]
    default: int

    @property
    def size(self) -> int:
        return sum(premise.size for premise, _ in self.rules)

    def errors(self, labels: Rows, weights: Floats) -> float:
        decided = np.full(len(labels), self.default)
        for premise, label in reversed(self.rules):
            decided[premise.holds] = label
        return float(weights @ (decided != labels))

    def as_draft(self, classes: Sequence[str]) -> n.Policy:
        taken: set[str] = set()
        verdicts = [n.Verdict(n.Text(name)) for name in classes]
        rules = tuple(
            n.Rule(unique_name(premise.condition, premise.lead, taken), premise.condition, verdicts[label])
            for premise, label in self.rules
        )
        return n.Policy(inputs=(), outcomes=tuple(classes), rules=rules, otherwise=verdicts[self.default])


def cover(premises: Sequence[Premise], answers: Rows, weights: Floats, budget: int) -> RuleList:
    """The best of several greedy lists of at most `budget` conditions, judged against the network's `answers`."""
    shares = np.eye(answers.max() + 1)[answers] * weights[:, None]
    shortest = {
        premise.holds.tobytes(): premise
        for premise in sorted(premises, key=lambda premise: -premise.size)
        if premise.size <= budget
    }
    pool = list(reversed(shortest.values()))
    defaults = [int(label) for label in np.argsort(-shares.sum(axis=0), kind="stable")[:3]]
    holds = np.array([premise.holds for premise in pool], dtype=np.float64)
    lists = [RuleList((), defaults[0])]
    if pool:
        lists += [_greedy(pool, holds, shares, budget, *way) for way in product(defaults, _CAUTIONS, (True, False))]
    return min(lists, key=lambda each: each.errors(answers, weights) + _CONDITION_PRICE * each.size)


def _greedy(
    pool: Sequence[Premise], holds: Floats, shares: Floats, budget: int, default: int, caution: int, thrifty: bool
) -> RuleList:
    """Add the rule that gains most over the default, or if `thrifty` most for each condition, while any gains."""
    sizes = np.array([[premise.size] for premise in pool])
    covered, undecided = holds @ shares, np.ones(len(shares), dtype=bool)
    rules: list[tuple[Premise, int]] = []
    while True:
        wrong = covered.sum(axis=1, keepdims=True) - covered
        gains = covered - covered[:, [default]] - (caution - 1) * wrong - _CONDITION_PRICE * sizes
        gains = np.where(sizes <= budget, gains / (sizes if thrifty else 1), 0)
        index, label = divmod(int(gains.argmax()), gains.shape[1])
        if gains[index, label] <= 0:
            return RuleList(tuple(rules), default)
        rules.append((pool[index], label))
        budget -= pool[index].size
        taken = undecided & pool[index].holds
        covered -= holds[:, taken] @ shares[taken]
        undecided &= ~taken
