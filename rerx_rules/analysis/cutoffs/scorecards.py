"""The rules that compare a score with its cut-offs."""

import math
from collections.abc import Sequence
from dataclasses import replace

from rerx_rules.analysis.cutoffs.counts import keeping_totals
from rerx_rules.analysis.cutoffs.outcomes import declining_outcome, with_outcome
from rerx_rules.analysis.solver.policies import SymbolicPolicy
from rerx_rules.analysis.solver.prover import Prover, UndecidedError
from rerx_rules.language import nodes as n
from rerx_rules.language.errors import RerxError
from rerx_rules.language.rewrite import unused_name
from rerx_rules.language.walk import all_rules

SECONDS_TO_PROVE = 60


def points_at(odds: n.Odds, risk: float) -> float:
    return round(odds.at + odds.doubling * math.log2((1 - risk) / risk / odds.ratio), 9)


def split_rules(policy: n.Policy, score: str) -> tuple[tuple[n.Rule, ...], tuple[n.Rule, ...]]:
    """The rules that stay, and then the cut-off rules, each of which only compares the score with a number."""

    def is_cut_off(rule: n.Rule) -> bool:
        test = rule.condition
        return isinstance(test, n.Compare) and test.left == n.Name(score) and isinstance(test.right, n.Number)

    first = next((place for place, rule in enumerate(policy.rules) if is_cut_off(rule)), len(policy.rules))
    for rule in policy.rules[first:]:
        if not is_cut_off(rule) or isinstance(rule.result, n.Block):
            raise RerxError(
                f"the cut-offs on `{score}` must be the last rules, with no block; `{rule.name}` is in the way"
            )
    return policy.rules[:first], policy.rules[first:]


def with_cut_offs(policy: n.Policy, score: str, steps: Sequence[tuple[float, str]]) -> n.Policy:
    """Each step is the least score for an outcome, best first. A step that no row can reach is left out."""
    kept, old = split_rules(policy, score)
    taken, decline = {rule.name for rule in all_rules(policy)}, declining_outcome(policy)
    rules = []
    for (least, outcome), name in zip(steps, ("passes_cut_off", "in_refer_band"), strict=False):
        test = n.Compare(n.Name(score), ">=", n.Number(float(least)))
        same = [rule for rule in old if isinstance(rule.result, n.Verdict) and rule.result.value == n.Text(outcome)]
        fresh = n.Rule(unused_name(name, taken), test, n.Verdict(n.Text(outcome)))
        rules.append(replace(same[0], condition=test) if same else fresh)
    otherwise = with_outcome(policy.otherwise or n.Verdict(n.Text(decline)), decline)
    moved = replace(policy, rules=(*kept, *rules), otherwise=otherwise)
    symbolic = SymbolicPolicy.over_valid_rows(moved, Prover(SECONDS_TO_PROVE))
    places = range(len(symbolic.arms) - len(rules) - 1, len(symbolic.arms))
    live = [symbolic.arms[place] for place in places if _can_fire(symbolic, place)] or [symbolic.arms[-1]]
    moved = replace(moved, rules=(*kept, *(arm.path[0] for arm in live[:-1])), otherwise=live[-1].verdict)
    return keeping_totals(moved, policy)


def _can_fire(symbolic: SymbolicPolicy, place: int) -> bool:
    try:
        return symbolic.prover.possible(symbolic.reached[place], symbolic.matches[place])
    except UndecidedError:
        return True
