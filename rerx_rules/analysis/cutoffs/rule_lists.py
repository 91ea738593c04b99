"""A list of rules has no threshold to move, so whole rules change sides."""

from rerx_rules.analysis.cutoffs.outcomes import approving_outcomes, with_outcome
from rerx_rules.engine.probabilities import classes_of
from rerx_rules.language import nodes as n
from rerx_rules.language.errors import RerxError
from rerx_rules.language.rewrite import rewrite_rules
from rerx_rules.language.walk import flatten


def adverse_shares(policy: n.Policy) -> dict[int, float]:
    """The adverse share of each rule that has `seen` counts, by its place. Any other rule stays as it was written."""
    if not set(policy.adverse) & set(classes_of(policy)):
        raise RerxError("moving the cut-off needs an `odds` item, or `seen` counts that name an adverse outcome")
    return {
        place: sum(count for name, count in arm.verdict.seen if name in policy.adverse) / total
        for place, arm in enumerate(flatten(policy))
        if (total := sum(count for _, count in arm.verdict.seen))
    }


def approval_for(policy: n.Policy, place: int) -> str:
    verdict = flatten(policy)[place].verdict
    return max(
        approving_outcomes(policy), key=lambda name: (verdict.value == n.Text(name), dict(verdict.seen).get(name, 0))
    )


def relabelled(policy: n.Policy, chosen: dict[int, str]) -> n.Policy:
    verdicts = (
        with_outcome(arm.verdict, chosen[place]) if place in chosen else arm.verdict
        for place, arm in enumerate(flatten(policy))
    )
    return rewrite_rules(policy, verdict=lambda _: next(verdicts))
