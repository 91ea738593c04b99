"""Several rule sets to one."""

from collections.abc import Sequence
from typing import Literal

from rerx_rules.analysis.integrating.combine import align, concatenate, with_runnable_tests
from rerx_rules.analysis.integrating.exact import integrate_exactly
from rerx_rules.analysis.integrating.paper import drop_as_in_paper
from rerx_rules.analysis.notes import IntegrationNote, Report
from rerx_rules.analysis.usage import without_orphaned_definitions
from rerx_rules.language import nodes as n
from rerx_rules.language.errors import RerxError


def integrate(
    policies: Sequence[n.Policy],
    *,
    strategy: Literal["exact", "paper"] = "exact",
    defaults: Literal["last"] | None = None,
    timeout: float = 60,
    report: Report = lambda note: None,
) -> n.Policy:
    """One policy from several, earlier ones first. `report` is called with each rule dropped and each conflict.

    `exact` decides as the first policy that gives an outcome, and drops only rules proved within `timeout` seconds
    never to fire. `defaults="last"`, which `paper` implies, tries every rule before the first top-level default.
    """
    if isinstance(policies, n.Policy):
        raise RerxError("`policies` is a list, as in rx.integrate([first, second])")
    if not policies:
        raise RerxError("there are no policies to integrate")
    if strategy not in ("exact", "paper"):
        raise RerxError(f"unknown strategy `{strategy}`: choose `exact` or `paper`")
    if defaults not in (None, "last"):
        raise RerxError(f"`defaults` is `last` or left out, not `{defaults}`")
    aligned = align(policies, report)
    if strategy == "paper":
        policy = concatenate(drop_as_in_paper(aligned, report))
    else:
        policy = integrate_exactly(aligned, report, defaults_last=defaults == "last", timeout=timeout)
    for number in [number for number, each in enumerate(aligned, 1) if each.otherwise][1:]:
        message = f"dropped the `otherwise` of file {number}: only the first default is kept"
        report(IntegrationNote("default", message, n.DEFAULT_RULE, dropped=True))
    return with_runnable_tests(without_orphaned_definitions(policy, concatenate(aligned), report), report)
