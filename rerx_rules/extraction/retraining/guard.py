"""Holding a changed policy to the assertions and tests that held before."""

from collections import Counter

from rerx_rules.analysis.checking.promises import check_promises
from rerx_rules.analysis.findings import Finding
from rerx_rules.analysis.solver.policies import SymbolicPolicy
from rerx_rules.analysis.solver.prover import Prover
from rerx_rules.analysis.solver.witnesses import Replay
from rerx_rules.language import nodes as n

_SECONDS_TO_PROVE = 60


class Guard:
    def __init__(self, old: n.Policy) -> None:
        self.doubts = _failures(old)
        """What the old file already fails or leaves unproved."""
        self._titles = Counter(finding.title for finding in self.doubts)

    def objection(self, policy: n.Policy) -> str | None:
        """Why `policy` may not be written, if it may not. What can no longer be proved counts as broken."""
        allowed = self._titles.copy()
        for finding in _failures(policy):
            allowed[finding.title] -= 1
            if allowed[finding.title] < 0:
                return f"with it, {finding.message}"
        return None


def _failures(policy: n.Policy) -> list[Finding]:
    if not policy.promises:
        return []
    symbolic = SymbolicPolicy.over_valid_rows(policy, Prover(_SECONDS_TO_PROVE))
    return [finding for finding in check_promises(symbolic, Replay(policy)) if finding.severity == "error"]
