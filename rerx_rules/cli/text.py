"""Figures as a terminal report writes them."""


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.4g}"
