"""Figures and names as the report writes them, in plain text."""

from collections.abc import Sequence

from rerx_rules.metrics.intervals import Share
from rerx_rules.phrases import NOTHING, between, percent

MISSING = "(missing)"


def with_interval(share: Share) -> str:
    return NOTHING if share.rate is None else f"{percent(share.rate)} ({between(share.interval)})"


def number(value: float | None, digits: int = 4) -> str:
    if value is None:
        return NOTHING
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:,.{digits}g}"


def span(low: float, high: float) -> str:
    return " to ".join(dict.fromkeys([number(low, 5), number(high, 5)]))


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def quoted(text: object) -> str:
    return f"“{text}”"


def approval_label(approving: Sequence[str]) -> str:
    """Of several outcomes that are not adverse, one may be a referral."""
    return "Approved" if len(approving) == 1 else "Not adverse"


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
