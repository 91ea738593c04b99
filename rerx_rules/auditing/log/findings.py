"""What a replay has to report, in bounded memory."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

MOST_LISTED = 100

# Neither is a sign that anything was changed.
NOTICES = ("torn", "reasons-of-another-release")


@dataclass(frozen=True)
class LogFinding:
    """`line` counts the file's lines from 1. `kept` has the kept columns of the decision on it, if there is one."""

    code: str
    line: int
    message: str
    kept: dict[str, Any] = field(default_factory=dict)


class Findings:
    """Counts every finding, and lists the first of each code."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.listed: list[LogFinding] = []

    def add(self, code: str, line: int, message: str, kept: dict[str, Any] | None = None) -> None:
        self.counts[code] += 1
        if self.counts[code] <= MOST_LISTED:
            self.listed.append(LogFinding(code, line, message, kept or {}))
