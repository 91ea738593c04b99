"""Figures and names as the report writes them, in plain text."""

from collections.abc import Iterable, Sequence

from rerx_rules.metrics.intervals import Share

NOTHING = "–"
MISSING = "(missing)"
NO_RULE = "(no rule)"
_MOST_NAMED = 6


def percent(rate: float | None) -> str:
    """Only none and all are written as 0% and 100%."""
    if rate is None:
        return NOTHING
    return "<0.1%" if 1e-12 < rate < 0.0005 else ">99.9%" if 0.9995 <= rate < 1 - 1e-12 else f"{rate:.1%}"


def part(count: int, total: int) -> str:
    return percent(count / total if total else None)


def between(interval: tuple[float, float] | None, form: str | None = None) -> str:
    ends = [percent(end) if form is None else format(end, form) for end in interval or ()]
    return " to ".join(ends) or NOTHING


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


def counted(count: int, noun: str = "row") -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def quoted(text: object) -> str:
    return f"“{text}”"


def series(parts: Iterable[str], conjunction: str = "and") -> str:
    listed = list(parts)
    if len(listed) > _MOST_NAMED + 1:
        listed[_MOST_NAMED:] = [f"{len(listed) - _MOST_NAMED:,} more"]
    return f" {conjunction} ".join(filter(None, [", ".join(listed[:-1]), *listed[-1:]]))


def approval_label(approving: Sequence[str]) -> str:
    """Of several outcomes that are not adverse, one may be a referral."""
    return "Approved" if len(approving) == 1 else "Not adverse"


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
