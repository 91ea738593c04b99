"""Everything that can be proved wrong, or pointless, about one policy."""

from collections.abc import Iterable, Iterator

from rerx_rules.analysis.checking.conditions import ConditionChecker
from rerx_rules.analysis.checking.promises import check_promises
from rerx_rules.analysis.checking.rules import RunnersUp, check_fires, check_gap, check_overlaps, line_of_arm
from rerx_rules.analysis.checking.slips import find_slips
from rerx_rules.analysis.findings import Finding, line_of
from rerx_rules.analysis.solver.policies import SymbolicPolicy
from rerx_rules.analysis.solver.prover import Prover, UndecidedError
from rerx_rules.analysis.solver.witnesses import Replay
from rerx_rules.analysis.usage import unused_items
from rerx_rules.language import nodes as n
from rerx_rules.language.kinds import kinds_of_names
from rerx_rules.language.walk import definition_expressions


def check(policy: n.Policy, *, timeout: float = 60, overlaps: bool = False) -> list[Finding]:
    """The findings, in file order. An assertion or test with no finding of the severity "error" is proved or passed.

    What is not settled within `timeout` seconds is reported as `undecided`. `overlaps` adds a note for each pair of
    rules whose order decides some outcome.
    """
    symbolic, replay = SymbolicPolicy.over_valid_rows(policy, Prover(timeout)), Replay(policy)
    arms = list(enumerate(symbolic.arms))
    findings = [*check_promises(symbolic, replay), *_settled(check_gap(symbolic, replay), "some rows get no rule")]
    dead = [
        finding
        for index, arm in arms
        for finding in _settled(check_fires(symbolic, index), f"`{arm.name}` can fire", arm.name, line_of_arm(arm))
    ]
    passed_over = {finding.rule for finding in dead}
    findings += [*dead, *_unused(policy), *find_slips(policy), *_conditions(symbolic, passed_over)]
    runners_up = RunnersUp(symbolic, {finding.rule for finding in dead if finding.code == "never-fires"})
    for index, arm in arms:
        place = arm.name, line_of_arm(arm)
        if arm.name not in passed_over:
            findings += _settled(runners_up.check(index), f"`{arm.name}` is needed", *place)
        if overlaps:
            findings += _settled(check_overlaps(symbolic, replay, index), f"`{arm.name}` overlaps another rule", *place)
    return sorted(findings, key=lambda finding: finding.line or 0)


def _settled(
    findings: Iterable[Finding], question: str, rule: str | None = None, line: int | None = None
) -> Iterator[Finding]:
    try:
        yield from findings
    except UndecidedError as reason:
        yield Finding("undecided", "warning", f"could not tell whether {question}: {reason}", rule, line)


def _conditions(symbolic: SymbolicPolicy, passed_over: set[str | None]) -> Iterator[Finding]:
    kinds = kinds_of_names(symbolic.policy)
    for definition in symbolic.policy.definitions:
        is_score = isinstance(definition, n.Score)
        for condition in definition_expressions(definition) if is_score or kinds[definition.name] == "boolean" else ():
            found = ConditionChecker(symbolic, None).condition(condition, True if is_score else None)
            yield from _settled(found, f"`{definition.name}` needs all its conditions", None, line_of(condition))
    first_arm: dict[str, int] = {}
    checked = set()
    for index, arm in enumerate(symbolic.arms):
        for depth, rule in enumerate(arm.path, 1):
            first_arm.setdefault(rule.name, index)
            if arm.name not in passed_over and rule.name not in checked:
                checked.add(rule.name)
                found = ConditionChecker(symbolic, rule.name).rule(
                    arm.path[:depth], symbolic.reached[first_arm[rule.name]]
                )
                yield from _settled(found, f"`{rule.name}` needs all its conditions", rule.name, line_of(rule))


def _unused(policy: n.Policy) -> Iterator[Finding]:
    for item in unused_items(policy):
        code = "unused-input" if isinstance(item, n.Input) else "unused-definition"
        yield Finding(code, "warning", f"no rule uses `{item.name}`", line=line_of(item))
