"""Which outcomes approve an applicant, and which one declines."""

from dataclasses import replace

import numpy as np

from rerx_rules.engine.decide import Decisions
from rerx_rules.engine.probabilities import classes_of
from rerx_rules.language import nodes as n
from rerx_rules.language.arguments import require_policy
from rerx_rules.language.errors import RerxError


def declining_outcome(policy: n.Policy) -> str:
    require_policy(policy)
    if not policy.adverse or not policy.outcomes or policy.outcomes[0] in policy.adverse:
        raise RerxError("moving the cut-off needs an `adverse` item that names the worse outcomes, and not the best")
    return max(policy.adverse, key=policy.outcomes.index)


def approving_outcomes(policy: n.Policy) -> list[str]:
    """The best outcome, and any other class that is not adverse. A referral is not an approval."""
    best, *others = policy.outcomes or ()
    return [best, *(name for name in others if name in classes_of(policy) and name not in policy.adverse)]


def approved_rows(decisions: Decisions) -> np.ndarray:
    return np.asarray(decisions.outcomes().isin(approving_outcomes(decisions.policy)))


def with_outcome(verdict: n.Verdict, outcome: str) -> n.Verdict:
    """A reason that was written for another outcome no longer applies."""
    return verdict if verdict.value == n.Text(outcome) else replace(verdict, value=n.Text(outcome), because=None)
