"""Moving the line between yes and no: to a target approval rate, or to a band that is referred to a person."""

import math
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from rerx_rules.analysis.checking.promises import check_promises
from rerx_rules.analysis.solver.policies import SymbolicPolicy
from rerx_rules.analysis.solver.prover import Prover, UndecidedError
from rerx_rules.analysis.solver.witnesses import Replay
from rerx_rules.engine.columns import Floats
from rerx_rules.engine.decide import Decisions, decide_table
from rerx_rules.engine.probabilities import classes_of
from rerx_rules.language import nodes as n
from rerx_rules.language.errors import DataError, RerxError
from rerx_rules.language.labels import class_text
from rerx_rules.language.rewrite import rewrite_rules, unused_name
from rerx_rules.language.walk import all_rules, flatten

_SECONDS_TO_PROVE = 60
_NOTICEABLE_MISS = 0.01
_HEADING = " Cut-off: "
_STALE = n.Comment(f"{_HEADING}the `seen` counts of the cut-off rules date from before it was moved.")


def with_refer_band(
    policy: n.Policy,
    low: float,
    high: float,
    *,
    outcome: str = "refer",
    data: Any = None,
    target: Any = None,
    sample_weight: Any = None,
) -> n.Policy:
    """Approve where the adverse class has a probability below `low`, decline above `high`, and otherwise refer.

    `data` and `target`, the training rows and their classes, let a scorecard's `seen` be counted again.
    """
    require_band(low, high)
    decline = _decline(policy)
    if outcome in (policy.adverse + (policy.outcomes or ())[:1]) or outcome in classes_of(policy):
        raise RerxError(f'"{outcome}" already has a meaning in the policy; give the band another outcome')
    if (data is None) != (target is None):
        raise RerxError("counting `seen` again takes both the data and the target")
    outcomes = [name for name in policy.outcomes or () if name != outcome]
    outcomes.insert(min(map(outcomes.index, policy.adverse)), outcome)
    moved = replace(policy, outcomes=tuple(outcomes))
    if (odds := policy.odds) is not None:
        steps = [(math.floor(_points_at(odds, low)) + 1, outcomes[0]), (math.ceil(_points_at(odds, high)), outcome)]
        moved = _recounted(_with_cut_offs(moved, odds.score, steps), data, target, sample_weight)
    else:
        chosen = {
            place: _approval(policy, place) if risk < low else outcome if risk <= high else decline
            for place, risk in _risks(policy).items()
        }
        moved = _relabelled(moved, chosen)
    if all(arm.verdict.value != n.Text(outcome) for arm in flatten(moved)):
        warnings.warn(f"no row can have a probability from {low:g} to {high:g}, so none is referred", stacklevel=2)
    return _finished(moved, f"rows are referred where the probability of the adverse class is {low:g} to {high:g}.")


def with_approval_rate(
    policy: n.Policy, data: Any, rate: float, *, target: Any = None, sample_weight: Any = None
) -> n.Policy:
    """Approve the safest rows of `data`, in the share nearest to `rate` that the score or the rules allow.

    `target`, the classes of those rows, lets a scorecard's `seen` be counted again.
    """
    require_rate(rate)
    decline, decisions = _decline(policy), decide_table(policy, data)
    if not len(decisions.arm):
        raise DataError("an approval rate needs some rows to measure it on")
    shares = _weights(sample_weight, len(decisions.arm))
    shares = shares / shares.sum()
    if (odds := policy.odds) is not None:
        fixed = len(flatten(replace(policy, rules=_split_rules(policy, odds.score)[0], otherwise=None)))
        movable = decisions.valid & (decisions.arm >= fixed)
        wanted = rate - shares @ (_approved(decisions) & ~movable)
        cut_off = _lowest_approved(np.floor(decisions.shown(odds.score)[movable]), shares[movable], wanted)
        moved = _with_cut_offs(policy, odds.score, [(cut_off, (policy.outcomes or ())[0])])
        moved = _recounted(moved, data, target, sample_weight)
    else:
        risks = _risks(policy)
        wanted = rate - shares @ (_approved(decisions) & ~np.isin(decisions.arm, list(risks)))
        sizes = np.bincount(decisions.arm, shares, len(decisions.arms))[list(risks)].astype(np.float64)
        least = _lowest_approved(-np.array(list(risks.values())), sizes, wanted)
        moved = _relabelled(policy, {at: _approval(policy, at) if -r >= least else decline for at, r in risks.items()})
    reached = float(shares @ _approved(decide_table(moved, data)))
    if abs(reached - rate) > _NOTICEABLE_MISS:
        warnings.warn(f"the nearest approval rate to {rate:.1%} that these rules allow is {reached:.1%}", stacklevel=2)
    return _finished(moved, f"set to approve {rate:.1%}; it approves {reached:.1%} of the rows that it was set on.")


def require_rate(rate: object) -> None:
    if not isinstance(rate, Real) or not 0 < float(rate) < 1:
        raise RerxError(f"the approval rate must be a share between 0 and 1, such as 0.7, not {rate!r}")


def require_band(low: object, high: object) -> None:
    if not (isinstance(low, Real) and isinstance(high, Real) and 0 < float(low) < float(high) < 1):
        raise RerxError(f"a refer band is two probabilities between 0 and 1, the lower first, not {low!r} and {high!r}")


def _decline(policy: n.Policy) -> str:
    if not policy.adverse or not policy.outcomes or policy.outcomes[0] in policy.adverse:
        raise RerxError("moving the cut-off needs an `adverse` item that names the worse outcomes, and not the best")
    return max(policy.adverse, key=policy.outcomes.index)


def _approvals(policy: n.Policy) -> list[str]:
    """The best outcome, and any other class that is not adverse. A referral is not an approval."""
    best, *others = policy.outcomes or ()
    return [best, *(name for name in others if name in classes_of(policy) and name not in policy.adverse)]


def _approved(decisions: Decisions) -> np.ndarray:
    return np.asarray(decisions.outcomes().isin(_approvals(decisions.policy)))


def _weights(sample_weight: Any, count: int) -> Floats:
    weights = np.ones(count) if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != (count,) or not np.isfinite(weights).all() or (weights < 0).any() or not weights.any():
        raise DataError("the weights must be one finite number for each row, none negative and not all zero")
    return weights


def _lowest_approved(merits: Floats, shares: Floats, wanted: float) -> float:
    """The merit at and above which the shares add up most nearly to `wanted`. Ties stay together."""
    distinct, groups = np.unique(merits, return_inverse=True)
    at_least = np.bincount(groups, shares)[::-1].cumsum()[::-1]
    choices = np.append(distinct, distinct.max(initial=0) + 1)
    return float(choices[np.abs(np.append(at_least, 0) - wanted).argmin()])


def _risks(policy: n.Policy) -> dict[int, float]:
    """The adverse share of each rule that has `seen` counts, by its place. Any other rule stays as it was written."""
    if not set(policy.adverse) & set(classes_of(policy)):
        raise RerxError("moving the cut-off needs an `odds` item, or `seen` counts that name an adverse outcome")
    return {
        place: sum(count for name, count in arm.verdict.seen if name in policy.adverse) / total
        for place, arm in enumerate(flatten(policy))
        if (total := sum(count for _, count in arm.verdict.seen))
    }


def _approval(policy: n.Policy, place: int) -> str:
    verdict = flatten(policy)[place].verdict
    return max(_approvals(policy), key=lambda name: (verdict.value == n.Text(name), dict(verdict.seen).get(name, 0)))


def _giving(verdict: n.Verdict, outcome: str) -> n.Verdict:
    """A reason that was written for another outcome no longer applies."""
    return verdict if verdict.value == n.Text(outcome) else replace(verdict, value=n.Text(outcome), because=None)


def _relabelled(policy: n.Policy, chosen: dict[int, str]) -> n.Policy:
    verdicts = (
        _giving(arm.verdict, chosen[place]) if place in chosen else arm.verdict
        for place, arm in enumerate(flatten(policy))
    )
    return rewrite_rules(policy, verdict=lambda _: next(verdicts))


def _points_at(odds: n.Odds, risk: float) -> float:
    return round(odds.at + odds.doubling * math.log2((1 - risk) / risk / odds.ratio), 9)


def _split_rules(policy: n.Policy, score: str) -> tuple[tuple[n.Rule, ...], tuple[n.Rule, ...]]:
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


def _with_cut_offs(policy: n.Policy, score: str, steps: Sequence[tuple[float, str]]) -> n.Policy:
    """Each step is the least score for an outcome, best first. A step that no row can reach is left out."""
    kept, old = _split_rules(policy, score)
    taken, decline = {rule.name for rule in all_rules(policy)}, _decline(policy)
    rules = []
    for (least, outcome), name in zip(steps, ("passes_cut_off", "in_refer_band"), strict=False):
        test = n.Compare(n.Name(score), ">=", n.Number(float(least)))
        same = [rule for rule in old if isinstance(rule.result, n.Verdict) and rule.result.value == n.Text(outcome)]
        fresh = n.Rule(unused_name(name, taken), test, n.Verdict(n.Text(outcome)))
        rules.append(replace(same[0], condition=test) if same else fresh)
    otherwise = _giving(policy.otherwise or n.Verdict(n.Text(decline)), decline)
    moved = replace(policy, rules=(*kept, *rules), otherwise=otherwise)
    symbolic = SymbolicPolicy.over_valid_rows(moved, Prover(_SECONDS_TO_PROVE))
    places = range(len(symbolic.arms) - len(rules) - 1, len(symbolic.arms))
    live = [symbolic.arms[place] for place in places if _can_fire(symbolic, place)] or [symbolic.arms[-1]]
    moved = replace(moved, rules=(*kept, *(arm.path[0] for arm in live[:-1])), otherwise=live[-1].verdict)
    return _keeping_totals(moved, policy)


def _can_fire(symbolic: SymbolicPolicy, place: int) -> bool:
    try:
        return symbolic.prover.possible(symbolic.reached[place], symbolic.matches[place])
    except UndecidedError:
        return True


def _keeping_totals(moved: n.Policy, policy: n.Policy) -> n.Policy:
    """An invalid row's probabilities are the pooled counts, so those of a dropped rule pass to the default."""
    assert moved.otherwise is not None
    left: Counter[str] = Counter()
    for arm in flatten(policy):
        left.update(dict(arm.verdict.seen))
    for arm in flatten(moved)[:-1]:
        left.subtract(dict(arm.verdict.seen))
    seen = tuple((name, round(float(count), 9)) for name, count in left.items()) if +left else ()
    return replace(moved, otherwise=replace(moved.otherwise, seen=seen))


def _recounted(policy: n.Policy, data: Any, target: Any, sample_weight: Any) -> n.Policy:
    comments = tuple(comment for comment in policy.comments if comment.text != _STALE.text)
    if target is None:
        is_counted = any(arm.verdict.seen for arm in flatten(policy))
        return replace(policy, comments=(*comments, _STALE) if is_counted else comments)
    decisions, classes = decide_table(policy, data), classes_of(policy)
    labels, distinct = pd.factorize(pd.Series(target), use_na_sentinel=False)
    texts = [class_text(label) for label in distinct]
    if len(labels) != len(decisions.arm) or not set(texts) <= set(classes):
        raise DataError(f"the target must hold one of the classes {', '.join(classes)} for each row of the data")
    counts = np.zeros((len(decisions.arms) + 2, len(classes)))
    columns = np.array([classes.index(text) for text in texts])[labels]
    np.add.at(counts, (decisions.arm, columns), _weights(sample_weight, len(labels)))
    return with_counts(replace(policy, comments=comments), classes, counts)


def with_counts(policy: n.Policy, classes: Sequence[str], counts: Floats) -> n.Policy:
    """`counts` has a row for each rule, in order, and a column for each class."""
    seen = (tuple(zip(classes, row.tolist(), strict=True)) if row.any() else () for row in counts.round(4))
    return rewrite_rules(policy, verdict=lambda verdict: replace(verdict, seen=next(seen)))


def _finished(policy: n.Policy, heading: str) -> n.Policy:
    if policy.promises:
        symbolic = SymbolicPolicy.over_valid_rows(policy, Prover(_SECONDS_TO_PROVE))
        for finding in check_promises(symbolic, Replay(policy)):
            if finding.severity == "error":
                warnings.warn(f"with the new cut-off, the {finding.message}", stacklevel=3)
    comments = [each for each in policy.comments if not each.text.startswith(_HEADING) or each.text == _STALE.text]
    return replace(policy, comments=(*comments, n.Comment(_HEADING + heading)))
