"""Several rule sets to one."""

from collections.abc import Sequence
from typing import Literal

from rerx_rules.analysis.combine import IntegrationNote, Report, align, concatenate, with_runnable_tests
from rerx_rules.analysis.paper import drop_as_in_paper
from rerx_rules.language import nodes as n
from rerx_rules.language.errors import RerxError


def integrate(
    policies: Sequence[n.Policy], *, strategy: Literal["paper"], report: Report = lambda note: None
) -> n.Policy:
    """One policy from several, earlier ones first. `report` is called with each thing dropped, and why."""
    if not policies:
        raise RerxError("there are no policies to integrate")
    if strategy != "paper":
        raise RerxError(f"unknown strategy `{strategy}`")
    aligned = drop_as_in_paper(align(policies, report), report)
    for number in [number for number, policy in enumerate(aligned, 1) if policy.otherwise][1:]:
        message = f"dropped the `otherwise` of file {number}: only the first default is kept"
        report(IntegrationNote("default", message, n.DEFAULT_RULE, dropped=True))
    return with_runnable_tests(concatenate(aligned), report)
