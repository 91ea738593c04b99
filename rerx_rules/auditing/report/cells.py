"""Columns that several of the report's tables share."""

from collections.abc import Sequence

from rerx_rules.auditing.report.document import Bar, Cell, Rich
from rerx_rules.auditing.report.plots import scale_for
from rerx_rules.auditing.report.words import with_interval
from rerx_rules.metrics.intervals import Share
from rerx_rules.phrases import NOTHING, between, part, percent

BAD_RATE = "Bad rate (95% interval)"


def count_cell(count: int | None) -> str:
    return NOTHING if count is None else f"{count:,}"


def share_cell(count: int, total: int, *, top: float = 1, muted: bool = False) -> Cell:
    return Rich(part(count, total), bar=Bar(count / total, top, muted=muted)) if total else NOTHING


def stacked_cell(rate: Share) -> Cell:
    """For a wide table: the interval goes beneath."""
    return Rich(percent(rate.rate), between(rate.interval) if rate.interval else None)


def rate_cells(rates: Sequence[Share | None]) -> list[Cell]:
    """Rates with their intervals, drawn on one scale."""
    top = scale_for(max((rate.interval[1] for rate in rates if rate and rate.interval), default=1))
    return [
        Rich(with_interval(rate), bar=Bar(rate.rate, top, rate.interval))
        if rate and rate.rate is not None
        else ("none observed" if rate else NOTHING)
        for rate in rates
    ]


def bad_rate_columns(rates: Sequence[Share | None]) -> dict[str, Sequence[Cell]]:
    """No columns where there is no bad class."""
    if not any(rates):
        return {}
    return {
        "Observed": [count_cell(rate.total if rate else None) for rate in rates],
        "Bad": [count_cell(rate.count if rate else None) for rate in rates],
        BAD_RATE: rate_cells(rates),
    }
