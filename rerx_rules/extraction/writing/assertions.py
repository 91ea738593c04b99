"""Directions as assertions, and proving what a policy asserts."""

from rerx_rules.analysis.checking.promises import check_promises
from rerx_rules.analysis.findings import Finding
from rerx_rules.analysis.solver.policies import SymbolicPolicy
from rerx_rules.analysis.solver.prover import Prover
from rerx_rules.analysis.solver.witnesses import Replay
from rerx_rules.extraction.preparing.dataset import Attribute
from rerx_rules.language import nodes as n
from rerx_rules.language.errors import RerxError

_SECONDS_TO_PROVE = 60


def direction_assertion(attribute: Attribute) -> n.TrendAssertion:
    subject = attribute.name if attribute.type == "boolean" else f"more {attribute.name}"
    if attribute.direction > 0:
        return n.TrendAssertion(f"{subject} never hurts", "never worsens with", n.Name(attribute.name))
    return n.TrendAssertion(f"{subject} never helps", "never improves with", n.Name(attribute.name))


def failed_promises(policy: n.Policy) -> list[Finding]:
    """The assertions and tests that are false, or that cannot be proved in time."""
    if not policy.promises:
        return []
    symbolic = SymbolicPolicy.over_valid_rows(policy, Prover(_SECONDS_TO_PROVE))
    return [finding for finding in check_promises(symbolic, Replay(policy)) if finding.severity == "error"]


def prove_assertions(policy: n.Policy) -> None:
    if failures := failed_promises(policy):
        raise RerxError(f"the rules that were learned cannot be used: the {failures[0].message}")
