"""Finding each row's arm."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rerx_rules.engine.columns import Codes, Mask
from rerx_rules.engine.evaluator import Evaluator
from rerx_rules.language import nodes as n

_RULES_BETWEEN_COUNTS = 4


def first_matches(policy: n.Policy, evaluator: Evaluator, arm: Codes) -> None:
    """Adds to `arm` the number of arms that each row gets past, which takes no scattered writes."""
    undecided = np.ones(evaluator.size, bool)
    for done, rule in enumerate(policy.rules, 1):
        for matched in _rule_matches([rule], evaluator, None):
            np.greater(undecided, matched, out=undecided)
            arm += undecided.view(np.uint8)
        rules_left = len(policy.rules) - done
        # Gathering the undecided rows pays only if there are more rules left than columns to gather.
        is_worth_a_look = done % _RULES_BETWEEN_COUNTS == 0 and rules_left > len(policy.inputs)
        if is_worth_a_look and np.count_nonzero(undecided) < evaluator.size / 4:
            rows = np.flatnonzero(undecided)
            rest = arm[rows]
            first_matches(replace(policy, rules=policy.rules[done:]), evaluator.on_rows(rows), rest)
            arm[rows] = rest
            return


def arm_matches(block: n.Policy | n.Block, evaluator: Evaluator, within: Mask | None = None) -> Iterator[Mask]:
    """For each arm in order, the rows that meet its conditions, whether or not an earlier arm takes them."""
    yield from _rule_matches(block.rules, evaluator, within)
    if block.otherwise is not None:
        yield np.ones(evaluator.size, bool) if within is None else within


def _rule_matches(rules: Sequence[n.Rule], evaluator: Evaluator, within: Mask | None) -> Iterator[Mask]:
    for rule in rules:
        matched = evaluator.where(rule.condition)
        matched = matched if within is None else matched & within
        if isinstance(rule.result, n.Block):
            yield from arm_matches(rule.result, evaluator, matched)
        else:
            yield matched
