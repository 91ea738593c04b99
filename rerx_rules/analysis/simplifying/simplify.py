"""The same decisions in fewer conditions."""

from rerx_rules.analysis.notes import Report
from rerx_rules.analysis.simplifying.definitions import with_shorter_definitions
from rerx_rules.analysis.simplifying.dropping import without_needless_rules
from rerx_rules.analysis.simplifying.proofs import Proofs
from rerx_rules.analysis.simplifying.tightening import with_tighter_rules
from rerx_rules.analysis.usage import without_orphaned_definitions
from rerx_rules.language import nodes as n


def simplify(policy: n.Policy, *, timeout: float = 60, report: Report = lambda note: None) -> n.Policy:
    """A policy with the same outcome on every row, and no more conditions. `report` is called with each step.

    Every step is proved. What is not proved within `timeout` seconds stays as it is, and is reported as `undecided`.
    """
    return _simplified(policy, Proofs(policy, timeout, report, keep_apart=False), report)


def simplify_each_rule(policy: n.Policy) -> n.Policy:
    """Like `simplify`, but no row moves from one rule to another."""
    return _simplified(policy, Proofs(policy, 60, lambda note: None, keep_apart=True), lambda note: None)


def _simplified(written: n.Policy, proofs: Proofs, report: Report) -> n.Policy:
    policy, passes = written, (without_needless_rules, with_tighter_rules, with_shorter_definitions)
    # A pass need not see a policy again once it has left that policy unchanged.
    turn = unchanged = 0
    while unchanged < len(passes) and proofs.has_time():
        before, policy = policy, passes[turn % len(passes)](policy, proofs)
        turn, unchanged = turn + 1, unchanged + 1 if policy == before else 0
    if not proofs.is_complete:
        proofs.note("undecided", "some steps were undecided and not taken; a longer timeout may shorten the rules more")
    return without_orphaned_definitions(policy, written, report)
