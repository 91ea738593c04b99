"""Holding a changed policy to the assertions and tests that held before."""

from collections import Counter

from rerx_rules.extraction.writing.assertions import failed_promises
from rerx_rules.language import nodes as n


class Guard:
    def __init__(self, old: n.Policy) -> None:
        self.doubts = failed_promises(old)
        """What the old file already fails or leaves unproved."""
        self._titles = Counter(finding.title for finding in self.doubts)

    def objection(self, policy: n.Policy) -> str | None:
        """Why `policy` may not be written, if it may not. What can no longer be proved counts as broken."""
        allowed = self._titles.copy()
        for finding in failed_promises(policy):
            allowed[finding.title] -= 1
            if allowed[finding.title] < 0:
                return f"with it, {finding.message}"
        return None
