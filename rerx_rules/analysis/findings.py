"""What `check` reports."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

from rerx_rules.language import nodes as n
from rerx_rules.language.words import format_name, format_value

Severity: TypeAlias = Literal["error", "warning", "note"]

CODES = (
    "assertion-failed",
    "test-failed",
    "undecided",
    "never-fires",
    "gap",
    "always-true",
    "never-true",
    "redundant-condition",
    "redundant-rule",
    "unused-input",
    "unused-definition",
    "outcome-order",
    "repeated-line",
    "double-negative",
    "against-odds",
    "overlap",
)


@dataclass(frozen=True)
class Finding:
    """`title` is that of the assertion or test concerned, and `others` are the other rules involved."""

    code: str
    severity: Severity
    message: str
    rule: str | None = None
    line: int | None = None
    witnesses: tuple[dict[str, n.Value | None], ...] = ()
    title: str | None = None
    others: tuple[str, ...] = ()


def line_of(node: n.Node) -> int | None:
    return node.span.line if node.span else None


def describe_row(row: Mapping[str, n.Value | None]) -> str:
    return ", ".join(
        f"{format_name(name)} {'is missing' if value is None else f'= {format_value(value)}'}"
        for name, value in row.items()
    )


def describe_decision(outcome: n.Value | None, rule: str | None) -> str:
    return ("no outcome" if outcome is None else format_value(outcome)) + ("" if rule is None else f" by `{rule}`")
